package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/engine"
)

func (a *app) challengeCommand() *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:     "challenge NAME",
		Short:   "Damage a commitment's regions in a scratch copy, and expect its checks to fail",
		Example: "  revalidate challenge refund-rounding",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := ask(a, engine.Open, func(e *engine.Engine) (*engine.Challenge, error) {
				defer showProgress(&o)()
				return e.Challenge(cmd.Context(), args[0], o)
			})
			if err != nil {
				return err
			}
			return verdict(a.printer().Challenge(c), c.OK())
		},
	}
	jobsFlag(cmd, &o)
	return cmd
}
