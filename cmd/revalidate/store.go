package main

import (
	"context"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"revalidate/internal/daemon"
	"revalidate/internal/engine"
	"revalidate/internal/report"
	"revalidate/internal/result"
	"revalidate/internal/workspace"
)

// commandGroup returns a command that only holds subcommands.
func commandGroup(name, short, example, choices string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Example: "  revalidate " + name + " " + example,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, "usage: revalidate "+name+" "+choices)
		},
	}
}

// addSubcommand adds a command without arguments to a group, and returns it.
func addSubcommand(group *cobra.Command, name, short string, run func(context.Context) error) *cobra.Command {
	sub := &cobra.Command{
		Use: name, Short: short, Example: "  revalidate " + group.Use + " " + name, Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context()) },
	}
	group.AddCommand(sub)
	return sub
}

func (a *app) cacheCommand() *cobra.Command {
	cmd := commandGroup("cache", "Look after the store", "info", "info|gc|verify|clear|merge")
	cmd.Long = cacheHelp
	add := func(name, short string, open func(engine.Request) (*engine.Engine, error), act func(context.Context, *engine.Engine) error) *cobra.Command {
		write := func(p *report.Printer, info result.Store) error {
			return failUnless(name != "verify" || info.Intact(), p.Store(info))
		}
		return addSubcommand(cmd, name, short, func(ctx context.Context) error {
			return withOpened(a, open, write, func(e *engine.Engine) (result.Store, error) {
				if err := act(ctx, e); err != nil {
					return result.Store{}, err
				}
				return e.StoreInfo()
			})
		})
	}
	nothing := func(context.Context, *engine.Engine) error { return nil }
	add("info", "Say where the store is and what it holds", engine.OpenStore, nothing)
	add("verify", "Check every record and discard the damaged ones; exit 1 if there were any", engine.OpenStore, nothing)
	add("clear", "Remove all receipts and logs", engine.OpenStore, func(_ context.Context, e *engine.Engine) error { return e.Store.Clear() })
	var dirs []string
	merge := add("merge", "Add the receipts of other stores, such as those of shards", engine.OpenStore, func(_ context.Context, e *engine.Engine) error {
		for _, dir := range dirs {
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(a.dir, dir)
			}
			if err := e.Store.Merge(dir); err != nil {
				return err
			}
		}
		return nil
	})
	merge.Use, merge.Long, merge.Example = "merge DIR...", mergeHelp, "  revalidate cache merge shards/*"
	merge.Args = func(cmd *cobra.Command, args []string) error {
		if dirs = args; len(args) == 0 {
			return usageError(cmd, "name the stores to merge")
		}
		return nil
	}
	var maxSize string
	gc := add("gc", "Shrink the store, oldest first, keeping the verdicts that hold", engine.Open, func(ctx context.Context, e *engine.Engine) error {
		limit, err := engine.ParseSize(maxSize)
		if err != nil && maxSize != "" { // without the flag the limit is zero, which stands for the usual one
			return err
		}
		return e.Shrink(ctx, limit)
	})
	gc.Flags().StringVar(&maxSize, "max-size", "", "shrink to this `SIZE`, such as 100MB (default: $REVALIDATE_CACHE_SIZE, or 1GiB)")
	return cmd
}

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
