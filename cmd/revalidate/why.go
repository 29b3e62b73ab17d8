package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/result"
)

func (a *app) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "why NAME",
		Short:   "Say what changed under a check, unit or commitment, or what it rests on",
		Example: "  revalidate why lint\n  revalidate why 'prose:README.md#install'",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			x, err := ask(a, engine.Open, func(e *engine.Engine) (*result.Explanation, error) { return query.Why(cmd.Context(), e, args[0]) })
			if err != nil {
				return err
			}
			return a.printer().Why(x)
		},
	}
}
