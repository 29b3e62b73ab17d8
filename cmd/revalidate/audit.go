package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/challenge"
	"revalidate/internal/engine"
	"revalidate/internal/result"
)

func (a *app) auditCommand() *cobra.Command {
	var o engine.Options
	var sample int
	cmd := &cobra.Command{
		Use:     "audit [NAME...]",
		Short:   "Rerun units whose receipts hold, and report other verdicts and undeclared reads",
		Example: "  revalidate audit\n  revalidate audit --sample 20",
		RunE: func(cmd *cobra.Command, names []string) error {
			if o.Names = names; cmd.Flags().Changed("sample") && sample < 1 {
				return usageError(cmd, "--sample must be at least 1")
			}
			audit, err := ask(a, engine.Open, func(e *engine.Engine) (*result.Audit, error) {
				defer showProgress(&o)()
				return challenge.Audit(cmd.Context(), e, o, sample)
			})
			if err != nil {
				return err
			}
			return verdict(a.printer().Audit(audit), audit.OK())
		},
	}
	selectionFlags(cmd, &o)
	jobsFlag(cmd, &o)
	cmd.Flags().IntVar(&sample, "sample", 0, "rerun only `N` units, picked at random")
	return cmd
}
