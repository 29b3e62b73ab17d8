package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/agent/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "mcp",
		Short:   "Serve the Model Context Protocol on standard input and output",
		Example: "  revalidate install mcp    # has agents start `revalidate mcp`",
		Args:    arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.json = false // standard output is the protocol's
			return mcp.Serve(cmd.Context(), a.request(), version())
		},
	}
}
