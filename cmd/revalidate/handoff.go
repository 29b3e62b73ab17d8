package main

import (
	"github.com/spf13/cobra"

	"revalidate/internal/agent/handoff"
	"revalidate/internal/engine"
)

func (a *app) handoffCommand() *cobra.Command {
	var base, detail string
	cmd := &cobra.Command{
		Use:     "handoff",
		Short:   "Say where the work stands, for whoever takes it over",
		Long:    "handoff runs no check. It is built from receipts, git and notes, and by default bounded to 6000 bytes.",
		Example: "  revalidate handoff\n  revalidate handoff --detail trace --base origin/main --json",
		Args:    arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			level, err := handoff.ParseDetail(detail)
			if err != nil {
				return usageError(cmd, err.Error())
			}
			if !cmd.Flags().Changed("max-bytes") {
				a.maxBytes = handoff.DefaultMaxBytes
			}
			h, err := ask(a, engine.Open, func(e *engine.Engine) (*handoff.Handoff, error) { return handoff.Make(cmd.Context(), e, base) })
			if err != nil {
				return err
			}
			return h.Print(a.printer(), level)
		},
	}
	cmd.Flags().StringVar(&base, "base", "", "compare with the merge base of `REF` (default: that of the default branch)")
	cmd.Flags().StringVar(&detail, "detail", string(handoff.Structured), "summary, structured or trace")
	return cmd
}
