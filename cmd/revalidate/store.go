package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/report"
	"revalidate/internal/result"
)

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
