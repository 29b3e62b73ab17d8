// Package handoff describes the state of unfinished work, for whoever takes it over.
//
// It reads receipts, commits, files and notes through the engine. It runs no check, and reads no clock or variable.
package handoff

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/agent/notes"
	"revalidate/internal/approval"
	"revalidate/internal/engine"
	"revalidate/internal/evidence"
	"revalidate/internal/record"
	"revalidate/internal/report"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
)

// Handoff is the state of the work. Each list has its most important entries first.
type Handoff struct {
	OK bool `json:"ok"`
	// Base is the commit that changes are counted from. It is empty without git.
	Base    string `json:"base"`
	Summary string `json:"summary"`
	Next    string `json:"next"`

	Failures    []failure         `json:"failures"`
	Evidence    []depgraph.Remark `json:"evidence,omitempty"`
	Untested    []string          `json:"untested,omitempty"`
	Notes       []notes.Entry     `json:"notes"`
	Commitments []commitment      `json:"commitments"`
	Waivers     []string          `json:"waivers,omitempty"`
	Checks      []check           `json:"checks"`
	Changes     []change          `json:"changes"`
	Undone      []attempt         `json:"undone"`
	Scratch     []string          `json:"scratch"`
	Runs        []run             `json:"runs,omitempty"`

	// Omitted counts, by list, the entries that did not fit.
	Omitted map[string]int `json:"omitted,omitempty"`
	// unread has a message for each note that could not be read.
	unread []string
}

type failure struct {
	Unit    string         `json:"unit"`
	State   depgraph.State `json:"state"`
	Receipt string         `json:"receipt,omitempty"`
	// New says whether the unit passed before the change. It is nil if no receipt shows that.
	New       *bool    `json:"new"`
	Evidence  []string `json:"evidence,omitempty"`
	SincePass []string `json:"changed_since_pass,omitempty"`
	Breaks    []string `json:"breaks,omitempty"`
}

type commitment struct {
	Name      string         `json:"name"`
	State     depgraph.State `json:"state"`
	Statement string         `json:"statement"`
	Reasons   []string       `json:"reasons,omitempty"`
}

type check struct {
	Name string `json:"name"`
	// Current says that all its units ran after the last change to their inputs.
	Current bool                   `json:"current"`
	States  map[depgraph.State]int `json:"states"`
	Reasons []string               `json:"reasons,omitempty"`
}

// Make builds the handoff. It compares with the merge base of ref or, if that is empty, of the default branch.
func Make(ctx context.Context, e *engine.Engine, ref string) (*Handoff, error) {
	s, err := e.Status(ctx, engine.Options{})
	if err != nil {
		return nil, err
	}
	h := &Handoff{}
	var diff *depgraph.Diff
	if base, err := snapshot.OpenMergeBase(e.Workspace, ref); err == nil {
		defer base.Close()
		change := evidence.Since(base, s.Snapshot)
		h.Base, diff = base.Commit.ID[:12], change.Diff
		h.addChanges(s, diff, base)
		review(ctx, e, s, change, base)
	} else if ref != "" {
		return nil, err
	} else {
		h.addUncheckedChanges(s)
	}
	h.Summary, h.Next = report.Brief().Summary(s.Result)
	h.OK, h.Evidence, h.Untested = s.OK(), s.Remarks, report.Map(s.Untested, func(u result.Untested) string { return u.Address })
	for _, w := range s.Unapproved {
		if w.Kind == depgraph.OfCommitment {
			h.Evidence = append(h.Evidence, depgraph.Remark{Kind: depgraph.RemarkKind(w.Change), File: w.File, Line: w.Line, Message: w.String(), NeedsApproval: true})
		}
	}
	h.addUnits(s, diff)
	h.addCommitments(s)
	h.addHistory(s)
	h.Notes, h.unread = notes.Read(ctx, e, s)
	slices.SortStableFunc(h.Notes, func(a, b notes.Entry) int {
		return slices.Index(notes.Kinds(), a.Kind) - slices.Index(notes.Kinds(), b.Kind)
	})
	h.Notes = report.Partition(h.Notes, func(n notes.Entry) bool { return n.State == notes.Stale })
	return h, nil
}

// review adds to a state what is known of the evidence since a base, without running anything.
func review(ctx context.Context, e *engine.Engine, s *engine.State, request evidence.Request, base *snapshot.Base) {
	request.Reuse, request.NoRun = true, true
	if len(request.Edits) > 0 {
		changes, _ := approval.CompareWithBase(e.Workspace, e.Project.Config, base, "") // without them, nothing counts as approved
		s.Approvals = changes.Approvals
	}
	evidence.Review(ctx, e, s, request)
}

func (h *Handoff) addUnits(s *engine.State, diff *depgraph.Diff) {
	for i := range s.Units {
		u := &s.Units[i]
		if len(h.Checks) == 0 || h.Checks[len(h.Checks)-1].Name != u.Check {
			h.Checks = append(h.Checks, check{Name: u.Check, Current: true, States: map[depgraph.State]int{}})
		}
		c := &h.Checks[len(h.Checks)-1]
		if c.States[shown(u)]++; u.Receipt == nil && c.Current {
			c.Current, c.Reasons = false, report.Brief().Reasons(u.Reasons)
			if attempt, _ := record.LastInconclusiveRun(s.Snapshot.Source, u.Check, u.Unit); attempt.Message != "" {
				c.Reasons = append(c.Reasons, "its last run gave no verdict: "+report.Clip(report.Plain(attempt.Message), 200))
			}
		}
		if u.Failure != nil {
			h.Failures = append(h.Failures, failureOf(s, u, diff))
		}
	}
	h.Failures = report.Partition(h.Failures, func(f failure) bool { return f.New != nil && !*f.New })
	h.Checks = report.Partition(h.Checks, func(c check) bool { return c.Current })
}

func shown(u *result.Unit) depgraph.State {
	if u.Skipped() {
		return depgraph.Skipped
	}
	return u.State
}

func failureOf(s *engine.State, u *result.Unit, diff *depgraph.Diff) failure {
	f := failure{Unit: u.Name(), State: u.State, Evidence: report.Brief().Evidence(u.Failure, 2)}
	f.Breaks = report.Map(u.Breaks, func(broken result.Statement) string { return broken.Name })
	if u.State == depgraph.Errored {
		f.Evidence = report.Brief().Reasons(u.Reasons)
		return f
	}
	if f.Receipt, f.SincePass = u.Receipt.ID.String(), inputsOf(u.SincePass); len(u.SincePass) > 0 {
		f.New = new(true)
	}
	if diff != nil {
		if before := diff.ReceiptBefore(s.Planner.Stored(u.Check, u.Unit)); before != nil {
			f.New = new(before.Verdict != depgraph.Fail)
		}
	}
	return f
}

// inputsOf returns the first few inputs that reasons name.
func inputsOf(reasons []depgraph.Reason) []string {
	const few = 5
	inputs := report.Map(reasons[:min(len(reasons), few)], func(r depgraph.Reason) string { return r.Input })
	if len(reasons) > few {
		inputs = append(inputs, fmt.Sprintf("and %d more", len(reasons)-few))
	}
	return inputs
}

func (h *Handoff) addCommitments(s *engine.State) {
	h.Waivers = report.Map(s.Waivers, depgraph.Waiver.String)
	for _, c := range s.Commitments {
		if c.Optional && len(c.Tests) == 0 { // the summary counts these
			continue
		}
		h.Commitments = append(h.Commitments, commitment{c.Name, c.State, report.Clip(strings.Join(strings.Fields(c.Text), " "), 120), report.Brief().Reasons(c.Reasons)})
	}
	h.Commitments = report.Partition(h.Commitments, func(c commitment) bool { return c.State == depgraph.Verified })
}
