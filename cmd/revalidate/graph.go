package main

import (
	"github.com/spf13/cobra"

	"revalidate/depgraph"
	"revalidate/internal/engine"
)

func (a *app) graphCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "graph",
		Short:   "Print the graph of commitments, checks and declared inputs",
		Example: "  revalidate graph | dot -Tsvg > graph.svg\n  revalidate graph --format mermaid",
		Args:    arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if format != "dot" && format != "mermaid" && format != "json" {
				return usageError(cmd, "--format takes dot, mermaid or json")
			}
			a.json = a.json || format == "json"
			g, err := ask(a, engine.Open, func(e *engine.Engine) (*depgraph.Graph, error) { return e.Project.Graph(), nil })
			if err != nil {
				return err
			}
			return a.printer().Graph(g, format == "mermaid")
		},
	}
	cmd.Flags().StringVar(&format, "format", "dot", "dot, mermaid or json")
	return cmd
}
