package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/result"
)

func (a *app) cacheCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cache",
		Short:   "Look after the store",
		Example: "  revalidate cache info",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, "usage: revalidate cache info|gc|verify|clear")
		},
	}
	type action func(*cobra.Command, *engine.Engine) error
	add := func(name, short string, open func(engine.Request) (*engine.Engine, error), act action) *cobra.Command {
		sub := &cobra.Command{
			Use: name, Short: short, Example: "  revalidate cache " + name, Args: arguments(0),
			RunE: func(cmd *cobra.Command, _ []string) error {
				info, err := ask(a, open, func(e *engine.Engine) (result.Store, error) {
					if act != nil {
						if err := act(cmd, e); err != nil {
							return result.Store{}, err
						}
					}
					return e.StoreInfo()
				})
				if err != nil {
					return err
				}
				return verdict(a.printer().Store(info), name != "verify" || info.Intact())
			},
		}
		cmd.AddCommand(sub)
		return sub
	}
	add("info", "Say where the store is and what it holds", engine.OpenStore, nil)
	add("verify", "Check every record and discard the damaged ones; exit 1 if there were any", engine.OpenStore, nil)
	add("clear", "Remove all receipts and logs", engine.OpenStore, func(_ *cobra.Command, e *engine.Engine) error { return e.Store.Clear() })
	var maxSize string
	gc := add("gc", "Shrink the store, oldest first, keeping the verdicts that hold", engine.Open, func(cmd *cobra.Command, e *engine.Engine) (err error) {
		var limit int64
		if maxSize != "" {
			if limit, err = engine.ParseSize(maxSize); err != nil {
				return err
			}
		}
		return e.Shrink(cmd.Context(), limit)
	})
	gc.Flags().StringVar(&maxSize, "max-size", "", "shrink to this `SIZE`, such as 100MB (default: $REVALIDATE_CACHE_SIZE, or 1GiB)")
	return cmd
}
