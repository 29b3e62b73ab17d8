package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/report"
	"revalidate/internal/watch"
)

func (a *app) watchCommand() *cobra.Command {
	var o engine.Options
	cmd := &cobra.Command{
		Use:     "watch [NAME...]",
		Short:   "Rerun what is stale after each save",
		Example: "  revalidate watch\n  revalidate watch --skip slow --json",
		RunE: func(cmd *cobra.Command, names []string) error {
			if o.Names = names; o.Jobs < 0 {
				return usageError(cmd, "--jobs cannot be negative")
			}
			var size report.Size
			if !a.json && isTerminal(os.Stdout) {
				size = sizeOf(os.Stdout)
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
