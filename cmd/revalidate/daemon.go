package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"revalidate/internal/daemon"
	"revalidate/internal/engine"
	"revalidate/internal/workspace"
)

func (a *app) daemonCommand() *cobra.Command {
	cmd := commandGroup("daemon", "Keep the file index hot, so that commands need not scan", "start", "start|stop|status")
	cmd.Long = daemonHelp
	add := func(name, short string, act func(context.Context, daemon.Daemon) error) *cobra.Command {
		return addSubcommand(cmd, name, short, func(ctx context.Context) error {
			e, err := engine.OpenStore(a.request())
			if err != nil {
				return err
			}
			return act(ctx, daemon.Daemon{Workspace: e.Workspace, Store: e.Store})
		})
	}
	var idle time.Duration
	start := add("start", "Start the daemon, and return when it is ready", func(ctx context.Context, d daemon.Daemon) error {
		if err := d.Start(ctx, []string{"daemon", "serve", "--idle", idle.String()}); err != nil {
			return err
		}
		// The daemon watches only what it has been asked about. A broken config is for the next command to report.
		if warm, err := engine.Open(a.request()); err == nil {
			_, _ = warm.Status(ctx, engine.Options{})
			a.notices = warm.Close()
		}
		return a.printDaemonStatus(ctx, d)
	})
	start.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if idle <= 0 {
			return usageError(cmd, "--idle must be positive")
		}
		return nil
	}
	add("stop", "Stop the daemon", func(_ context.Context, d daemon.Daemon) error {
		if err := d.Stop(); err != nil {
			return err
		}
		return a.printer().Daemon(workspace.DaemonStatus{})
	})
	add("status", "Say whether a daemon is running; exit 1 if not", a.printDaemonStatus)
	serve := add("serve", "", func(ctx context.Context, d daemon.Daemon) error { return d.Serve(ctx, idle) })
	serve.Hidden, serve.Example = true, ""
	for _, c := range []*cobra.Command{start, serve} {
		c.Flags().DurationVar(&idle, "idle", 2*time.Hour, "exit after this `TIME` without a question")
	}
	return cmd
}

// printDaemonStatus prints the status, and fails the command unless a daemon is running.
func (a *app) printDaemonStatus(_ context.Context, d daemon.Daemon) error {
	status, err := d.Status()
	if err != nil {
		return err
	}
	return failUnless(status.Running, a.printer().Daemon(status))
}
