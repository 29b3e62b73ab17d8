package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/engine"
	"revalidate/internal/gate"
	"revalidate/internal/query"
	"revalidate/internal/result"
)

func (a *app) affectedCommand() *cobra.Command {
	var base string
	cmd := &cobra.Command{
		Use:     "affected [ADDRESS...]",
		Short:   "List the regions, units and commitments that a diff or some addresses touch",
		Example: "  revalidate affected --base origin/main\n  revalidate affected 'billing/refund.go#Round'",
		RunE: func(cmd *cobra.Command, addresses []string) error {
			if base != "" && len(addresses) > 0 {
				return usageError(cmd, "give --base or addresses, not both")
			}
			impact, err := ask(a, engine.Open, func(e *engine.Engine) (_ *result.Impact, err error) {
				if len(addresses) == 0 {
					return gate.Affected(cmd.Context(), e, base)
				}
				for i := range addresses {
					if addresses[i], err = a.address(addresses[i]); err != nil {
						return nil, err
					}
				}
				return query.AffectedBy(cmd.Context(), e, addresses)
			})
			if err != nil {
				return err
			}
			return a.printer().Impact(impact)
		},
	}
	cmd.Flags().StringVar(&base, "base", "", "compare with the merge base of `REF` (default: CI's base, or the default branch)")
	return cmd
}

// address returns an address of the command line as one from the workspace's root.
func (a *app) address(written string) (string, error) {
	files, err := query.OpenFiles(a.request())
	if err != nil {
		return "", err
	}
	return files.Address(written)
}
