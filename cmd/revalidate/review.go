package main

import (
	"time"

	"github.com/spf13/cobra"

	"revalidate/depgraph"
	"revalidate/internal/challenge"
	"revalidate/internal/engine"
	"revalidate/internal/report"
	"revalidate/internal/result"
)

func (a *app) approveCommand() *cobra.Command {
	var base, by string
	cmd := &cobra.Command{
		Use:     "approve NAME|ADDRESS...",
		Short:   "Record that you accept a changed check, test, commitment or protected file as it is now",
		Long:    approveHelp,
		Example: "  revalidate approve lint\n  revalidate approve tests:tests/test_refund.py::test_half_even\n  revalidate approve tests/acceptance/refund_test.go",
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 {
				return usageError(cmd, "name what to approve; `revalidate gate --base REF` lists what needs it")
			}
			return withEngine(a, (*report.Printer).Decided, func(e *engine.Engine) (*result.Decided, error) {
				return e.Approvals().Approve(cmd.Context(), names, base, by, a.address)
			})
		},
	}
	cmd.Flags().StringVar(&base, "base", "", "look for what was removed at the merge base of `REF` (default: that of the default branch)")
	byFlag(cmd, &by)
	return cmd
}

func (a *app) waiveCommand() *cobra.Command {
	var w depgraph.Waiver
	cmd := &cobra.Command{
		Use:     "waive NAME --reason TEXT --until DATE",
		Short:   "Let a commitment, check or unit fall short until a day",
		Long:    waiveHelp,
		Example: "  revalidate waive refund-rounding --reason 'The bank changes its rules' --until 2027-03-01",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			w.Name = args[0]
			return withEngine(a, (*report.Printer).Decided, func(e *engine.Engine) (*result.Decided, error) {
				return e.Approvals().Waive(cmd.Context(), w, func() ([]result.Unit, error) {
					s, err := e.Status(cmd.Context(), engine.Options{Names: []string{w.Name}, ConfigNames: true})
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

func (a *app) auditCommand() *cobra.Command {
	var o engine.Options
	var sample int
	cmd := &cobra.Command{
		Use:     "audit [NAME...]",
		Short:   "Rerun units whose receipts hold, and report other verdicts and undeclared reads",
		Long:    auditHelp,
		Example: "  revalidate audit\n  revalidate audit --sample 20",
		RunE: func(cmd *cobra.Command, names []string) error {
			if o.Names = names; cmd.Flags().Changed("sample") && sample < 1 {
				return usageError(cmd, "--sample must be at least 1")
			}
			return withEngine(a, requireOK((*report.Printer).Audit), func(e *engine.Engine) (*result.Audit, error) {
				defer a.showProgress(&o)()
				return challenge.Audit(cmd.Context(), e, o, sample)
			})
		},
	}
	selectionFlags(cmd, &o)
	jobsFlag(cmd, &o)
	cmd.Flags().IntVar(&sample, "sample", 0, "rerun only `N` units, picked at random")
	return cmd
}

func (a *app) challengeCommand() *cobra.Command {
	var o engine.Options
	var base string
	var budget time.Duration
	cmd := &cobra.Command{
		Use:     "challenge NAME | --base REF",
		Short:   "Damage a commitment's regions, or the changed lines, in a scratch copy, and expect the checks to fail",
		Long:    challengeHelp,
		Example: "  revalidate challenge refund-rounding\n  revalidate challenge --base main --budget 2m",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case base != "" && len(args) == 0 && budget > 0:
				o.Budget = budget
				return withEngine(a, requireOK((*report.Printer).Mutation), func(e *engine.Engine) (*result.Mutation, error) {
					return challenge.Changes(cmd.Context(), e, base, o)
				})
			case base != "" || len(args) != 1 || cmd.Flags().Changed("budget"):
				return usageError(cmd, "name one commitment, or else give --base REF and, if you like, a --budget above zero")
			}
			return withEngine(a, requireOK((*report.Printer).Challenge), func(e *engine.Engine) (*result.Challenge, error) {
				defer a.showProgress(&o)()
				return challenge.Commitment(cmd.Context(), e, args[0], o)
			})
		},
	}
	jobsFlag(cmd, &o)
	cmd.Flags().StringVar(&base, "base", "", "damage the lines that have changed since the merge base of `REF`")
	cmd.Flags().DurationVar(&budget, "budget", 5*time.Minute, "with --base, stop after this `TIME`")
	return cmd
}

func byFlag(cmd *cobra.Command, by *string) {
	cmd.Flags().StringVar(by, "by", "", "record this `NAME` (default: git's author)")
}
