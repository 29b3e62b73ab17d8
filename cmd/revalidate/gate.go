package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/gate"
	"revalidate/internal/report"
)

func (a *app) gateCommand() *cobra.Command {
	var o gate.Options
	var files report.Files
	cmd := &cobra.Command{
		Use:   "gate [NAME...]",
		Short: "Pass only if everything holds and no check was weakened since the base",
		Long: "gate is run for CI. It also runs manual checks and remembered failures, and runs tests together as\n" +
			"their plain runner would. On GitHub and GitLab it finds the base by itself.",
		Example: "  revalidate gate\n  revalidate gate --base origin/main --junit junit.xml --sarif checks.sarif",
		RunE: func(cmd *cobra.Command, names []string) error {
			if o.Names = names; o.Jobs < 0 {
				return usageError(cmd, "--jobs cannot be negative")
			}
			e, done, err := gate.Open(a.request())
			if err != nil {
				return err
			}
			return a.publish(done, files, func() (*engine.State, error) {
				defer showProgress(&o.Options)()
				return gate.Run(cmd.Context(), e, o)
			})
		},
	}
	selectionFlags(cmd, &o.Options)
	jobsFlag(cmd, &o.Options)
	reportFlags(cmd, &files)
	remoteFlags(cmd, &o.Options)
	flags := cmd.Flags()
	flags.StringVar(&o.Ref, "base", "", "compare with the merge base of `REF`")
	flags.BoolVar(&o.RequireReceipts, "require-receipts", false, "assume nothing to be unaffected")
	flags.BoolVar(&o.FailFlaky, "fail-flaky", false, "fail if a unit has both passed and failed on the same inputs")
	flags.BoolVar(&o.FailFast, "fail-fast", false, "stop at the first failure")
	flags.BoolVar(&o.Force, "force", false, "rerun even what holds")
	return cmd
}
