package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/result"
)

func (a *app) approveCommand() *cobra.Command {
	var base, by string
	cmd := &cobra.Command{
		Use:     "approve NAME|ADDRESS...",
		Short:   "Record that you accept a changed check, commitment or protected file as it is now",
		Example: "  revalidate approve lint\n  revalidate approve tests/acceptance/refund_test.go",
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				return usageError(cmd, "name what to approve; `revalidate gate --base REF` lists what needs it")
			}
			return a.decide(func(e *engine.Engine) (*result.Decided, error) {
				return e.Approvals().Approve(cmd.Context(), names, base, by, a.address)
			})
		},
	}
	cmd.Flags().StringVar(&base, "base", "", "look for what was removed at the merge base of `REF` (default: that of the default branch)")
	byFlag(cmd, &by)
	return cmd
}

func byFlag(cmd *cobra.Command, by *string) {
	cmd.Flags().StringVar(by, "by", "", "record this `NAME` (default: git's author)")
}

func (a *app) decide(do func(*engine.Engine) (*result.Decided, error)) error {
	decided, err := ask(a, engine.Open, do)
	if err != nil {
		return err
	}
	return a.printer().Decided(decided)
}
