package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"revalidate/depgraph"
	"revalidate/internal/agent/handoff"
	"revalidate/internal/agent/hook"
	"revalidate/internal/agent/notes"
	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/report"
	"revalidate/internal/result"
)

type selection struct {
	Names []string `json:"names,omitempty" jsonschema:"checks, units (check:unit, globs allowed), test files, test ids or commitments; all by default"`
	Tags  []string `json:"tags,omitempty" jsonschema:"select the checks with these tags"`
	Skip  []string `json:"skip,omitempty" jsonschema:"leave out the checks with these tags or names"`
}

func (s selection) options() engine.Options {
	return engine.Options{Names: s.Names, Tags: s.Tags, Skip: s.Skip}
}

type runInput struct {
	selection
	Retry  bool   `json:"retry,omitempty" jsonschema:"rerun remembered failures although nothing changed"`
	Force  bool   `json:"force,omitempty" jsonschema:"rerun even what holds"`
	Budget string `json:"budget,omitempty" jsonschema:"stop after this time, such as 20s, and leave the rest stale"`
}

type nameInput struct {
	Name string `json:"name" jsonschema:"a check, a unit (check:unit), a test file, a test id or a commitment"`
}

type logInput struct {
	nameInput
	MaxBytes int `json:"max_bytes,omitempty" jsonschema:"how much to return, from the end; 8000 by default"`
}

type regionsInput struct {
	File string `json:"file" jsonschema:"a path in the workspace"`
}

type receiptInput struct {
	ID string `json:"id" jsonschema:"rv: and 12 hex digits"`
}

type handoffInput struct {
	Detail   string `json:"detail,omitempty" jsonschema:"summary, structured (the default) or trace"`
	Base     string `json:"base,omitempty" jsonschema:"a git ref to compare with; the default branch by default"`
	MaxBytes int    `json:"max_bytes,omitempty" jsonschema:"6000 by default"`
}

type noteInput struct {
	Kind    string `json:"kind" jsonschema:"understanding, done, evidence, failure, uncertainty, rollback or next"`
	Text    string `json:"text"`
	Receipt string `json:"receipt,omitempty" jsonschema:"the id of a receipt that backs it"`
	About   string `json:"about,omitempty" jsonschema:"a file or region (path#selector); the note is stale once that changes"`
}

func readOnly(name, description string) *sdk.Tool {
	return &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}}
}

func (s *server) addTools() {
	add(s, &sdk.Tool{
		Name: "run", Annotations: &sdk.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(false)},
		Description: "Run the project's checks whose inputs changed, and reuse the verdicts of all others. Call it after editing and before you say that work is done. " +
			"ok is true only if everything holds. A failure comes with its place, what changed since it passed and the commitments that it breaks.",
	}, s.run)
	add(s, readOnly("status", "Say which checks and commitments hold and which are stale, and so what run would do. It runs no check."),
		func(ctx context.Context, _ *sdk.CallToolRequest, in selection) (answer, error) {
			return withEngine(s, func(e *engine.Engine) (*engine.State, error) { return e.Status(ctx, in.options()) }, printState)
		})
	add(s, readOnly("why", "Say what changed under a check, unit or commitment, or what its verdict rests on. Given a file or path#selector, list the units that rest on it."),
		func(ctx context.Context, _ *sdk.CallToolRequest, in nameInput) (answer, error) {
			return withEngine(s, func(e *engine.Engine) (*result.Explanation, error) { return query.Why(ctx, e, in.Name) }, (*report.Printer).Why)
		})
	add(s, readOnly("log", "Return the output of a check or unit, failures first. Use it when the report of a failure is not enough."), s.log)
	add(s, readOnly("regions", "List the addressable parts of a file (functions, sections, keys, slides), for use in checks, commitments and notes."), s.regions)
	add(s, readOnly("receipt", "Look up a receipt. ok is true only if it exists, passed and still holds for the files as they are now."),
		func(ctx context.Context, _ *sdk.CallToolRequest, in receiptInput) (answer, error) {
			id, err := depgraph.ParseReceiptID(in.ID)
			if err != nil {
				return nil, err
			}
			return withEngine(s, func(e *engine.Engine) (*result.Inspection, error) { return query.Inspect(ctx, e, nil, id) }, (*report.Printer).Receipt)
		})
	add(s, readOnly("handoff", "Say where unfinished work stands: failures, notes, commitments, what changed since the base, attempts that were undone, and the next command. Read it before taking over."), s.handoff)
	add(s, &sdk.Tool{
		Name: "note", Annotations: &sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)},
		Description: "Add to the handoff what only you know. A note shows as unverified unless a receipt that holds backs it.",
	}, s.note)
}

func printState(p *report.Printer, s *engine.State) error { return p.Result(s.Result) }

func (s *server) run(ctx context.Context, request *sdk.CallToolRequest, in runInput) (_ answer, err error) {
	o := in.options()
	o.Retry, o.Force, o.Progress = in.Retry, in.Force, progress(ctx, request)
	if o.Budget, err = time.ParseDuration(cmp.Or(in.Budget, "0")); err != nil || o.Budget < 0 {
		return nil, fmt.Errorf("the budget %q is not a time; write one like 20s", in.Budget)
	}
	var missing []string
	run := func(e *engine.Engine) (*engine.State, error) {
		missing = slices.DeleteFunc(hook.Variables(e), func(name string) bool { _, set := s.request.Env.Lookup(name); return set })
		return e.Run(ctx, o)
	}
	return withEngine(s, run, func(p *report.Printer, state *engine.State) error {
		if !state.OK() && len(missing) > 0 {
			p.Notices = append(p.Notices, "the host gave this server fewer variables than its hooks, so the checks ran without "+report.JoinFirst(missing, 8)+
				"; if they need those, run `revalidate` in the shell, and have the user pass them on (for Codex, with env_vars in .codex/config.toml)")
		}
		return printState(p, state)
	})
}

func (s *server) log(ctx context.Context, _ *sdk.CallToolRequest, in logInput) (answer, error) {
	return withEngine(s, func(e *engine.Engine) ([]result.Log, error) {
		logs, err := query.Logs(ctx, e, in.Name)
		room := cmp.Or(max(0, in.MaxBytes), 8000)
		for i := range logs {
			if cut := len(logs[i].Output) - room; cut > 0 {
				logs[i].Output = fmt.Appendf(nil, "[%d bytes cut; name one unit, or raise max_bytes]\n%s", cut, logs[i].Output[cut:])
				return logs[:i+1], err
			}
			room -= len(logs[i].Output)
		}
		return logs, err
	}, (*report.Printer).Logs)
}

func (s *server) regions(ctx context.Context, _ *sdk.CallToolRequest, in regionsInput) (answer, error) {
	files, err := query.OpenFiles(s.request)
	if err != nil {
		return nil, err
	}
	file, regions, err := files.Regions(ctx, in.File)
	return func(p *report.Printer) error { return p.Regions(file, regions) }, err
}

func (s *server) handoff(ctx context.Context, _ *sdk.CallToolRequest, in handoffInput) (answer, error) {
	detail, err := handoff.ParseDetail(cmp.Or(in.Detail, string(handoff.Structured)))
	if err != nil {
		return nil, err
	}
	return withEngine(s, func(e *engine.Engine) (*handoff.Handoff, error) { return handoff.Make(ctx, e, in.Base) }, func(p *report.Printer, h *handoff.Handoff) error {
		p.MaxBytes = cmp.Or(max(0, in.MaxBytes), handoff.DefaultMaxBytes)
		return h.Print(p, detail)
	})
}

func (s *server) note(ctx context.Context, _ *sdk.CallToolRequest, in noteInput) (answer, error) {
	draft := &notes.Draft{Kind: notes.Kind(in.Kind), Text: in.Text, Receipts: strings.Fields(in.Receipt)}
	if in.About != "" {
		draft.About = []string{in.About}
	}
	outcome, err := notes.Do(ctx, s.request, notes.Request{Add: draft})
	return outcome.Print, err
}
