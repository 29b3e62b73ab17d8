package main

import (
	"slices"

	"github.com/spf13/cobra"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/gate"
	"revalidate/internal/query"
	"revalidate/internal/report"
	"revalidate/internal/result"
)

func (a *app) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "why NAME|ADDRESS",
		Short:   "Say what changed under a check, test or commitment, or what rests on a file or region",
		Long:    whyHelp + "\n\n" + namesHelp,
		Example: "  revalidate why lint\n  revalidate why tests/test_refund.py::test_half_even\n  revalidate why 'billing/refund.py#round_refund'",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withEngine(a, (*report.Printer).Why, func(e *engine.Engine) (*result.Explanation, error) { return query.Why(cmd.Context(), e, args[0]) })
		},
	}
}

func (a *app) logCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "log NAME",
		Short:   "Print the full output of a check or unit",
		Long:    logHelp + "\n\n" + namesHelp,
		Example: "  revalidate log tests\n  revalidate log TestRound",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withEngine(a, printLogs, func(e *engine.Engine) ([]result.Log, error) { return query.Logs(cmd.Context(), e, args[0]) })
		},
	}
}

// printLogs prints logs, and fails the command if none of them was found.
func printLogs(p *report.Printer, logs []result.Log) error {
	return failUnless(slices.ContainsFunc(logs, func(l result.Log) bool { return l.Found }), p.Logs(logs))
}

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
			if !replay {
				return withEngine(a, requireOK((*report.Printer).Receipt), func(e *engine.Engine) (*result.Inspection, error) {
					return query.Inspect(cmd.Context(), e, nil, id)
				})
			}
			return withEngine(a, printState, func(e *engine.Engine) (*engine.State, error) {
				r, err := query.Find(e, id)
				if err != nil {
					return nil, err
				}
				o := engine.Options{Names: []string{depgraph.Ref{Check: r.Check, Unit: r.Unit}.String()}, Force: true}
				defer a.showProgress(&o)()
				return e.Run(cmd.Context(), o)
			})
		},
	}
	cmd.Flags().BoolVar(&replay, "replay", false, "run its unit again, on the files as they are now")
	return cmd
}

func (a *app) regionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "regions FILE",
		Short:   "List the regions of a file",
		Example: "  revalidate regions README.md",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := query.OpenFiles(a.request())
			if err != nil {
				return err
			}
			file, regions, err := files.Regions(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			a.notices = files.Notices
			return a.printer().Regions(file, regions)
		},
	}
}

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show ADDRESS",
		Short:   "Print a region",
		Example: "  revalidate show 'deploy.yaml#/server/port'",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := query.OpenFiles(a.request())
			if err != nil {
				return err
			}
			observation, text, err := files.Show(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			a.notices = files.Notices
			return a.printer().Show(observation, text)
		},
	}
}

func (a *app) graphCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:     "graph",
		Short:   "Print the graph of commitments, checks and declared inputs",
		Example: "  revalidate graph | dot -Tsvg > graph.svg\n  revalidate graph --format mermaid",
		Args:    arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if format != "dot" && format != "mermaid" && format != "json" {
				return usageError(cmd, "--format takes dot, mermaid or json")
			}
			a.json = a.json || format == "json"
			write := func(p *report.Printer, g *depgraph.Graph) error { return p.Graph(g, format == "mermaid") }
			return withEngine(a, write, func(e *engine.Engine) (*depgraph.Graph, error) { return e.Project.Graph(), nil })
		},
	}
	cmd.Flags().StringVar(&format, "format", "dot", "dot, mermaid or json")
	return cmd
}

func (a *app) affectedCommand() *cobra.Command {
	var base string
	cmd := &cobra.Command{
		Use:     "affected [ADDRESS...]",
		Short:   "List the regions, units and commitments that a diff or some addresses touch",
		Long:    affectedHelp,
		Example: "  revalidate affected --base origin/main\n  revalidate affected 'billing/refund.go#Round'",
		RunE: func(cmd *cobra.Command, addresses []string) error {
			if base != "" && len(addresses) > 0 {
				return usageError(cmd, "give --base or addresses, not both")
			}
			return withEngine(a, (*report.Printer).Impact, func(e *engine.Engine) (_ *result.Impact, err error) {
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
		},
	}
	cmd.Flags().StringVar(&base, "base", "", "compare with the merge base of `REF` (default: CI's base, or the default branch)")
	return cmd
}

// address turns an address from the command line into one that is relative to the workspace's root.
func (a *app) address(written string) (string, error) {
	files, err := query.OpenFiles(a.request())
	if err != nil {
		return "", err
	}
	return files.Address(written)
}
