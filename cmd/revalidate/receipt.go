package main

import (
	"github.com/spf13/cobra"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/result"
)

func (a *app) receiptCommand() *cobra.Command {
	var replay bool
	cmd := &cobra.Command{
		Use:     "receipt ID",
		Short:   "Show a receipt; exit 0 only if it exists, passed and holds",
		Example: "  revalidate receipt rv:9f2c41d07a3b\n  revalidate receipt rv:9f2c41d07a3b --replay",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := depgraph.ParseReceiptID(args[0])
			if err != nil {
				return err
			}
			if replay {
				return a.report(func(e *engine.Engine) (*engine.State, error) {
					r, err := query.Find(e, id)
					if err != nil {
						return nil, err
					}
					o := engine.Options{Names: []string{depgraph.Ref{Check: r.Check, Unit: r.Unit}.String()}, Force: true}
					defer showProgress(&o)()
					return e.Run(cmd.Context(), o)
				})
			}
			i, err := ask(a, engine.Open, func(e *engine.Engine) (*result.Inspection, error) { return query.Inspect(cmd.Context(), e, nil, id) })
			if err != nil {
				return err
			}
			return verdict(a.printer().Receipt(i), i.OK())
		},
	}
	cmd.Flags().BoolVar(&replay, "replay", false, "run its unit again, on the files as they are now")
	return cmd
}
