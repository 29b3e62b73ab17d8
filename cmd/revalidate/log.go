package main

import (
	"slices"

	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/result"
)

func (a *app) logCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "log NAME",
		Short:   "Print the full output of a check or unit",
		Example: "  revalidate log tests",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			logs, err := ask(a, engine.Open, func(e *engine.Engine) ([]result.Log, error) { return query.Logs(cmd.Context(), e, args[0]) })
			if err != nil {
				return err
			}
			return verdict(a.printer().Logs(logs), slices.ContainsFunc(logs, func(l result.Log) bool { return l.Found }))
		},
	}
}
