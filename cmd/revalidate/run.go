package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/gate"
	"revalidate/internal/report"
	"revalidate/internal/watch"
)

func (a *app) runCommand() *cobra.Command {
	var o engine.Options
	var files report.Files
	cmd := &cobra.Command{
		Use:     "run [NAME...]",
		Short:   "Rerun what is stale",
		Long:    runHelp + "\n\n" + namesHelp,
		Example: "  revalidate run\n  revalidate run lint 'prose:docs/*' --retry\n  revalidate run tests/test_refund.py::test_half_even",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, names []string) error {
			o.Names = names
			if a.lacksCommitIndex() {
				return errNoCommitIndex
			}
			e, err := engine.Open(a.request())
			if err != nil {
				return err
			}
			return a.runAndReport(e.Close, files, func() (*engine.State, error) {
				defer a.showProgress(&o)()
				return e.Run(cmd.Context(), o)
			})
		},
	}
	runFlags(cmd, &o, &files)
	cmd.Flags().BoolVar(&o.Retry, "retry", false, "rerun remembered failures")
	cmd.Flags().DurationVar(&o.Budget, "budget", 0, "stop after this `TIME`, such as 20s, and leave the rest stale")
	return cmd
}

func (a *app) gateCommand() *cobra.Command {
	var o gate.Options
	var files report.Files
	cmd := &cobra.Command{
		Use:     "gate [NAME...]",
		Short:   "Pass only if everything holds and no check or test was weakened since the base",
		Long:    gateHelp,
		Example: "  revalidate gate\n  revalidate gate --base origin/main --junit junit.xml --sarif checks.sarif",
		RunE: func(cmd *cobra.Command, names []string) error {
			o.Names = names
			e, closeEngine, err := gate.Open(a.request())
			if err != nil {
				return err
			}
			return a.runAndReport(closeEngine, files, func() (*engine.State, error) {
				defer a.showProgress(&o.Options)()
				return gate.Run(cmd.Context(), e, o)
			})
		},
	}
	runFlags(cmd, &o.Options, &files)
	cmd.Flags().StringVar(&o.Ref, "base", "", "compare with the merge base of `REF`")
	cmd.Flags().BoolVar(&o.RequireReceipts, "require-receipts", false, "assume nothing to be unaffected")
	cmd.Flags().BoolVar(&o.RequireTested, "require-tested", false, "fail if no passing test executed a changed function")
	cmd.Flags().BoolVar(&o.FailFlaky, "fail-flaky", false, "fail if a unit has both passed and failed on the same inputs")
	return cmd
}

func (a *app) watchCommand() *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:     "watch [NAME...]",
		Short:   "Rerun what is stale after each save",
		Long:    watchHelp,
		Example: "  revalidate watch\n  revalidate watch --skip slow --json",
		RunE: func(cmd *cobra.Command, names []string) error {
			o.Names = names
			var size report.Size
			if !a.json {
				size = a.terminal(os.Stdout)
			}
			display := a.printer().Watch(size)
			defer display.Close()
			if size != nil {
				context.AfterFunc(cmd.Context(), display.Close) // at once, since a second Ctrl-C ends the process
				watch.FollowTerminal(display.Suspend, display.Resume)
			}
			return watch.Watch(cmd.Context(), a.request(), o, display)
		},
	}
	selectionFlags(cmd, &o)
	jobsFlag(cmd, &o)
	return cmd
}

func (a *app) statusCommand() *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:     "status [NAME...]",
		Short:   "Say what holds and what is stale, without running a check",
		Long:    statusHelp + "\n\n" + namesHelp,
		Example: "  revalidate status\n  revalidate status --tag fast --json",
		RunE: func(cmd *cobra.Command, names []string) error {
			o.Names = names
			return withEngine(a, printState, func(e *engine.Engine) (*engine.State, error) {
				s, err := e.Status(cmd.Context(), o)
				if err == nil {
					e.NoteUntraced(s)
				}
				return s, err
			})
		},
	}
	selectionFlags(cmd, &o)
	return cmd
}

func (a *app) reportCommand() *cobra.Command {
	var o engine.Options
	var files report.Files
	cmd := &cobra.Command{
		Use:     "report [NAME...] --html FILE",
		Short:   "Write where everything stands as one page, or for other programs, without running a check",
		Long:    reportHelp,
		Example: "  revalidate report --html evidence.html",
		RunE: func(cmd *cobra.Command, names []string) error {
			if o.Names = names; files == (report.Files{}) {
				return usageError(cmd, "name a file with --html, --junit or --sarif")
			}
			return withEngine(a, (*report.Printer).Written, func(e *engine.Engine) ([]string, error) {
				s, err := e.Status(cmd.Context(), o)
				if err != nil {
					return nil, err
				}
				return a.writeFiles(files, s)
			})
		},
	}
	selectionFlags(cmd, &o)
	reportFlags(cmd, &files)
	return cmd
}

func selectionFlags(cmd *cobra.Command, o *engine.Options) {
	cmd.Flags().StringSliceVar(&o.Tags, "tag", nil, "select the checks with this `TAG`")
	cmd.Flags().StringSliceVar(&o.Skip, "skip", nil, "leave out the checks with this `TAG` or name")
}

func jobsFlag(cmd *cobra.Command, o *engine.Options) {
	cmd.Flags().IntVarP(&o.Jobs, "jobs", "j", 0, "run `N` processes at once (default: one for each core)")
}

func reportFlags(cmd *cobra.Command, files *report.Files) {
	cmd.Flags().StringVar(&files.JUnit, "junit", "", "write JUnit XML to `FILE`")
	cmd.Flags().StringVar(&files.SARIF, "sarif", "", "write SARIF to `FILE`")
	cmd.Flags().StringVar(&files.HTML, "html", "", "write a self-contained page to `FILE`")
}

// runFlags adds the flags that `run` and `gate` share.
func runFlags(cmd *cobra.Command, o *engine.Options, files *report.Files) {
	selectionFlags(cmd, o)
	jobsFlag(cmd, o)
	reportFlags(cmd, files)
	cmd.Flags().BoolVar(&o.Remote.Write, "remote-write", false, "write passes to the shared cache")
	cmd.Flags().BoolVar(&o.Remote.Exec, "remote-exec", false, "run the checks that have remote = true on the cluster")
	cmd.Flags().BoolVar(&o.Force, "force", false, "rerun even what holds")
	cmd.Flags().BoolVar(&o.FailFast, "fail-fast", false, "stop at the first failure")
	cmd.Flags().Func("shard", "run only part `I/N` of the stale units, such as 2/4", func(text string) (err error) {
		o.Shard, err = depgraph.ParseShard(text)
		return err
	})
}
