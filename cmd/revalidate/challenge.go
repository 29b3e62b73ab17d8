package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/challenge"
	"revalidate/internal/engine"
	"revalidate/internal/result"
)

func (a *app) challengeCommand() *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:     "challenge NAME",
		Short:   "Damage a commitment's regions in a scratch copy, and expect its checks to fail",
		Example: "  revalidate challenge refund-rounding",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := ask(a, engine.Open, func(e *engine.Engine) (*result.Challenge, error) {
				defer showProgress(&o)()
				return challenge.Commitment(cmd.Context(), e, args[0], o)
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
