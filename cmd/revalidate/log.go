package main

import (
	"slices"

	"github.com/spf13/cobra"

	"revalidate/internal/engine"
)

func (a *app) logCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "log NAME",
		Short:   "Print the full output of a check or unit",
		Example: "  revalidate log tests",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			logs, err := ask(a, engine.Open, func(e *engine.Engine) ([]engine.Log, error) { return e.Logs(cmd.Context(), args[0]) })
			if err != nil {
				return err
			}
			return verdict(a.printer().Logs(logs), slices.ContainsFunc(logs, func(l engine.Log) bool { return l.Found }))
		},
	}
}
