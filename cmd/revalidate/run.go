package main

import (
	"os"

	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/report"
)

func (a *app) runCommand() *cobra.Command {
	var o engine.Options
	var files report.Files
	cmd := &cobra.Command{
		Use:     "run [NAME...]",
		Short:   "Rerun what is stale",
		Example: "  revalidate run\n  revalidate run lint 'prose:docs/*' --retry",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, names []string) error {
			o.Names = names
			if o.Jobs < 0 || o.Budget < 0 {
				return usageError(cmd, "--jobs and --budget cannot be negative")
			}
			e, err := engine.Open(a.request())
			if err != nil {
				return err
			}
			return a.publish(e.Close, files, func() (*engine.State, error) {
				defer showProgress(&o)()
				return e.Run(cmd.Context(), o)
			})
		},
	}
	selectionFlags(cmd, &o)
	jobsFlag(cmd, &o)
	reportFlags(cmd, &files)
	remoteFlags(cmd, &o)
	cmd.Flags().BoolVar(&o.Force, "force", false, "rerun even what holds")
	cmd.Flags().BoolVar(&o.Retry, "retry", false, "rerun remembered failures")
	cmd.Flags().BoolVar(&o.FailFast, "fail-fast", false, "stop at the first failure")
	cmd.Flags().DurationVar(&o.Budget, "budget", 0, "stop after this `TIME`, such as 20s, and leave the rest stale")
	return cmd
}

func selectionFlags(cmd *cobra.Command, o *engine.Options) {
	cmd.Flags().StringSliceVar(&o.Tags, "tag", nil, "select the checks with this `TAG`")
	cmd.Flags().StringSliceVar(&o.Skip, "skip", nil, "leave out the checks with this `TAG` or name")
}

func remoteFlags(cmd *cobra.Command, o *engine.Options) {
	cmd.Flags().BoolVar(&o.Remote.Write, "remote-write", false, "write passes to the shared cache")
	cmd.Flags().BoolVar(&o.Remote.Exec, "remote-exec", false, "run the checks that have remote = true on the cluster")
}

func jobsFlag(cmd *cobra.Command, o *engine.Options) {
	cmd.Flags().IntVarP(&o.Jobs, "jobs", "j", 0, "run `N` processes at once (default: one for each core)")
}

// report prints a result, and fails unless it holds.
func (a *app) report(get func(*engine.Engine) (*engine.State, error)) error {
	s, err := ask(a, engine.Open, get)
	if err != nil {
		return err
	}
	return verdict(a.printer().Result(s.Result), s.OK())
}

// showProgress draws the run on a terminal until the returned function is called.
func showProgress(o *engine.Options) (stop func()) {
	if !isTerminal(os.Stderr) {
		return func() {}
	}
	progress := report.NewProgress(os.Stderr, sizeOf(os.Stderr))
	o.Progress = progress.Update
	return progress.Stop
}
