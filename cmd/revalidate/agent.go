package main

import (
	"os"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"revalidate/internal/agent/handoff"
	"revalidate/internal/agent/hook"
	"revalidate/internal/agent/host"
	"revalidate/internal/agent/mcp"
	"revalidate/internal/agent/notes"
	"revalidate/internal/engine"
	"revalidate/internal/report"
)

func (a *app) hookCommand() *cobra.Command {
	var async bool
	cmd := &cobra.Command{
		Use:   "hook HOST [EVENT]",
		Short: "Answer a call of an agent's host; `install` sets this up",
		Long: "hook reads the host's payload on standard input and answers with one JSON object, in the host's\n" +
			"format and with exit code 0. EVENT is needed only if the payload names none.",
		Example:            `  echo '{"hook_event_name": "Stop", "session_id": "trial"}' | revalidate hook claude`,
		ValidArgs:          host.Names(),
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			debug.SetTraceback("crash") // so a crash ends with a signal, and not with the exit code 2 that blocks the agent
			args = append(args, "", "")
			h := host.Named(args[0])
			if h == nil { // the exit code is 1, since some hosts take 2 as an order to block
				return failUnless(false, a.printer().Problem(usageError(cmd, "name one of: "+strings.Join(host.Names(), ", "))))
			}
			err := hook.Answer(cmd.Context(), hook.Invocation{Host: h, Event: args[1], Async: async}, a.request(), hook.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
			return failUnless(err == nil, nil)
		},
	}
	cmd.Flags().BoolVar(&async, "async", false, "wait for the news of checks that the hook after an edit left running")
	return cmd
}

// workerCommand is the process that a hook starts to run checks in the background.
func (a *app) workerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "hook-worker CONVERSATION RUN", Hidden: true, Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := strconv.Atoi(args[1])
			if err != nil {
				return err
			}
			return hook.Work(cmd.Context(), a.request(), args[0], run)
		},
	}
}

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "mcp",
		Short:   "Serve the Model Context Protocol on standard input and output",
		Example: "  revalidate install mcp    # has agents start `revalidate mcp`",
		Args:    arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.json = false // the protocol uses standard output, so an error must not go there
			return mcp.Serve(cmd.Context(), a.request(), version())
		},
	}
}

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
			write := func(p *report.Printer, h *handoff.Handoff) error { return h.Print(p, level) }
			return withEngine(a, write, func(e *engine.Engine) (*handoff.Handoff, error) { return handoff.Make(cmd.Context(), e, base) })
		},
	}
	cmd.Flags().StringVar(&base, "base", "", "compare with the merge base of `REF` (default: that of the default branch)")
	cmd.Flags().StringVar(&detail, "detail", string(handoff.Structured), "summary, structured or trace")
	return cmd
}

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
