package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/engine"
)

func (a *app) statusCommand() *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:     "status [NAME...]",
		Short:   "Say what holds and what is stale, without running a check",
		Example: "  revalidate status\n  revalidate status --tag fast --json",
		RunE: func(cmd *cobra.Command, names []string) error {
			o.Names = names
			return a.report(func(e *engine.Engine) (*engine.State, error) { return e.Status(cmd.Context(), o) })
		},
	}
	selectionFlags(cmd, &o)
	return cmd
}
