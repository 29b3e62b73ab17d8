package main

import (
	"time"

	"github.com/spf13/cobra"

	"revalidate/internal/daemon"
	"revalidate/internal/engine"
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
		d, err := a.daemon()
		if err == nil {
			err = d.Start(cmd.Context(), []string{"daemon", "serve", "--idle", idle.String()})
		}
		if err != nil {
			return workspace.DaemonStatus{}, err
		}
		// The daemon watches only what it has been asked about. A broken config is for the next command to report.
		if warm, err := engine.Open(a.request()); err == nil {
			_, _ = warm.Status(cmd.Context(), engine.Options{})
			a.notices = warm.Close()
		}
		return d.Status()
	})
	add("stop", "Stop the daemon", func(*cobra.Command) (workspace.DaemonStatus, error) {
		d, err := a.daemon()
		if err == nil {
			err = d.Stop()
		}
		return workspace.DaemonStatus{}, err
	})
	add("status", "Say whether a daemon is running; exit 1 if not", func(*cobra.Command) (workspace.DaemonStatus, error) {
		d, err := a.daemon()
		if err != nil {
			return workspace.DaemonStatus{}, err
		}
		return d.Status()
	})
	serve := &cobra.Command{
		Use: "serve", Hidden: true, Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, err := a.daemon()
			if err != nil {
				return err
			}
			return d.Serve(cmd.Context(), idle)
		},
	}
	for _, c := range []*cobra.Command{start, serve} {
		c.Flags().DurationVar(&idle, "idle", 2*time.Hour, "exit after this `TIME` without a question")
	}
	cmd.AddCommand(serve)
	return cmd
}

func (a *app) daemon() (daemon.Daemon, error) {
	e, err := engine.OpenStore(a.request())
	if err != nil {
		return daemon.Daemon{}, err
	}
	return daemon.Daemon{Workspace: e.Workspace, Store: e.Store}, nil
}
