package main

import (
	"time"

	"github.com/spf13/cobra"

	"revalidate/internal/watch"
	"revalidate/internal/workspace"
)

func (a *app) daemonCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "daemon",
		Short:   "Keep the file index hot, so that commands need not scan",
		Example: "  revalidate daemon start",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, "usage: revalidate daemon start|stop|status")
		},
	}
	add := func(name, short string, act func(*cobra.Command) (workspace.DaemonStatus, error)) *cobra.Command {
		sub := &cobra.Command{
			Use: name, Short: short, Example: "  revalidate daemon " + name, Args: arguments(0),
			RunE: func(cmd *cobra.Command, _ []string) error {
				status, err := act(cmd)
				if err != nil {
					return err
				}
				return verdict(a.printer().Daemon(status), status.Running || name == "stop")
			},
		}
		cmd.AddCommand(sub)
		return sub
	}
	var idle time.Duration
	start := add("start", "Start the daemon, and return when it is ready", func(cmd *cobra.Command) (workspace.DaemonStatus, error) {
		if idle <= 0 {
			return workspace.DaemonStatus{}, usageError(cmd, "--idle must be positive")
		}
		status, notices, err := watch.StartDaemon(cmd.Context(), a.dir, []string{"daemon", "serve", "--idle", idle.String()})
		a.notices = notices
		return status, err
	})
	add("stop", "Stop the daemon", func(*cobra.Command) (workspace.DaemonStatus, error) {
		return workspace.DaemonStatus{}, watch.StopDaemon(a.dir)
	})
	add("status", "Say whether a daemon is running; exit 1 if not", func(*cobra.Command) (workspace.DaemonStatus, error) {
		return watch.DaemonStatus(a.dir)
	})
	serve := &cobra.Command{
		Use: "serve", Hidden: true, Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return watch.Serve(cmd.Context(), a.dir, idle) },
	}
	for _, c := range []*cobra.Command{start, serve} {
		c.Flags().DurationVar(&idle, "idle", 2*time.Hour, "exit after this `TIME` without a question")
	}
	cmd.AddCommand(serve)
	return cmd
}
