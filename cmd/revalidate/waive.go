package main

import (
	"github.com/spf13/cobra"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/result"
)

func (a *app) waiveCommand() *cobra.Command {
	var w depgraph.Waiver
	cmd := &cobra.Command{
		Use:     "waive NAME --reason TEXT --until DATE",
		Short:   "Let a commitment, check or unit fall short until a day",
		Example: "  revalidate waive refund-rounding --reason 'The bank changes its rules' --until 2027-03-01",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w.Name = args[0]
			return a.decide(func(e *engine.Engine) (*result.Decided, error) {
				return e.Approvals().Waive(cmd.Context(), w, func() ([]result.Unit, error) {
					s, err := e.Status(cmd.Context(), engine.Options{Names: []string{w.Name}})
					if err != nil {
						return nil, err
					}
					return s.Units, nil
				})
			})
		},
	}
	cmd.Flags().StringVar(&w.Reason, "reason", "", "why, as `TEXT`")
	cmd.Flags().StringVar(&w.Until, "until", "", "the last `DATE`, as YYYY-MM-DD in UTC")
	byFlag(cmd, &w.By)
	return cmd
}
