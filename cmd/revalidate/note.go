package main

import (
	"strings"

	"github.com/spf13/cobra"

	"revalidate/internal/agent/notes"
)

func (a *app) noteCommand() *cobra.Command {
	var r notes.Request
	var draft notes.Draft
	cmd := &cobra.Command{
		Use:   "note --kind KIND TEXT",
		Short: "Add to the handoff what only the author knows",
		Example: "  revalidate note --kind next 'Round still truncates negative amounts' --about billing/refund.go#Round\n" +
			"  revalidate note --kind done 'Refunds are rounded' --receipt rv:9f2c41d07a3b\n  revalidate note --list",
		RunE: func(cmd *cobra.Command, words []string) error {
			if draft.Text = strings.Join(words, " "); len(words) > 0 || draft.Kind != "" {
				r.Add = &draft
			} else if !r.List && !r.Clear && len(r.Remove) == 0 {
				return usageError(cmd, "give a --kind and a text, or --list, --remove or --clear")
			}
			outcome, err := notes.Do(cmd.Context(), a.request(), r)
			if err != nil {
				return err
			}
			return outcome.Print(a.printer())
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&draft.Kind), "kind", "", "the `KIND`: "+notes.KindNames())
	flags.StringSliceVar(&draft.Receipts, "receipt", nil, "the `ID` of a receipt that backs it")
	flags.StringArrayVar(&draft.About, "about", nil, "an `ADDRESS`; the note is stale once that changes")
	flags.BoolVar(&r.List, "list", false, "list the notes")
	flags.StringSliceVar(&r.Remove, "remove", nil, "remove the note with this `ID`")
	flags.BoolVar(&r.Clear, "clear", false, "remove all notes")
	return cmd
}
