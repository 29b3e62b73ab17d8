package notes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"revalidate/cache/notefiles"
	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/query"
	"revalidate/internal/report"
	"revalidate/internal/workspace"
)

// State says how far a note can be trusted.
type State string

// The states of a note.
const (
	Backed     State = "backed"     // every receipt that it names holds, and has the verdict that its kind calls for
	Unverified State = "unverified" // no receipt backs it
	Stale      State = "stale"      // something that it is about has changed
)

// Entry is a note with its state.
type Entry struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	Kind     Kind      `json:"kind"`
	Text     string    `json:"text"`
	About    []string  `json:"about,omitempty"`
	Receipts []string  `json:"receipts,omitempty"`
	State    State     `json:"state"`
	// Reasons are plain phrases: what backs it, what fails to, or what has changed.
	Reasons []string `json:"reasons,omitempty"`
}

// Read returns the notes of a workspace, newest first, each with its state according to s.
// unread has a message for each note that could not be read.
func Read(ctx context.Context, e *engine.Engine, s *engine.State) (entries []Entry, unread []string) {
	v := verifier{ctx, e, e.Workspace.View(), func() (*engine.State, error) { return s, nil }}
	return v.all(notefiles.Of(e.Workspace))
}

// FailuresSince returns the notes of a failure that were written after a time, newest first and without their state.
func FailuresSince(e *engine.Engine, t time.Time) (entries []Entry) {
	all, _ := readAll(notefiles.Of(e.Workspace)) // the handoff names those that cannot be read
	for _, n := range all {
		if n.Kind == Failure && n.Time.After(t) {
			entries = append(entries, Entry{ID: n.id, Time: n.Time, Kind: n.Kind, Text: e.Secrets.String(n.Text), Receipts: n.Receipts})
		}
	}
	return entries
}

// verifier decides the state of notes. It calls state only for a note that names a receipt.
type verifier struct {
	ctx    context.Context
	engine *engine.Engine
	view   *workspace.View
	state  func() (*engine.State, error)
}

func (v verifier) all(f notefiles.Folders) ([]Entry, []string) {
	notes, unread := readAll(f)
	return report.Map(notes, v.entry), unread
}

func (v verifier) entry(n *note) Entry {
	e := Entry{ID: n.id, Time: n.Time.UTC().Truncate(time.Second), Kind: n.Kind, Text: v.engine.Secrets.String(n.Text), Receipts: n.Receipts, State: Unverified}
	var changes []depgraph.Reason
	for _, about := range n.About {
		e.About = append(e.About, about.Address)
		switch now, err := v.view.Digest(v.view.Resolve(about.Address)); {
		case err != nil:
			changes = append(changes, depgraph.Reason{Kind: depgraph.Unreadable, Input: about.Address, Message: err.Error()})
		case now.Absent():
			changes = append(changes, depgraph.Reason{Kind: depgraph.Removed, Input: about.Address})
		case now.String() != about.Digest:
			changes = append(changes, depgraph.Reason{Kind: depgraph.Changed, Input: about.Address})
		}
	}
	if len(changes) > 0 {
		e.State, e.Reasons = Stale, report.Brief().Reasons(changes)
	} else if len(n.Receipts) > 0 {
		e.State, e.Reasons = v.checkReceipts(n)
	}
	e.Reasons = report.Map(e.Reasons, report.Plain)
	return e
}

// checkReceipts returns the state of a note that names receipts, and the reasons for it.
func (v verifier) checkReceipts(n *note) (State, []string) {
	s, err := v.state()
	if err != nil {
		return Unverified, []string{"its receipts cannot be judged while the config does not load"}
	}
	var backing, problems []string
	var passes []depgraph.Evidence
	for _, id := range n.Receipts {
		r, err := v.validReceipt(s, id, n.Kind)
		if err != nil {
			problems = append(problems, err.Error())
			continue
		}
		backing = append(backing, describeVerdict(r)+" in "+id)
		if r.Verdict == depgraph.Pass {
			passes = append(passes, depgraph.Evidence{Decision: depgraph.Decision{State: depgraph.Passed, Receipt: r}})
		}
	}
	if len(problems) == 0 && len(passes) > 0 {
		problems = v.uncovered(s, n, passes)
	}
	if len(problems) > 0 {
		return Unverified, problems
	}
	return Backed, backing
}

// validReceipt returns a receipt if it holds and has the verdict that a note of this kind needs:
// a failure for a note of a failure, and a pass for any other.
func (v verifier) validReceipt(s *engine.State, text string, kind Kind) (*depgraph.Receipt, error) {
	id, err := depgraph.ParseReceiptID(text)
	if err != nil {
		return nil, err
	}
	i, err := query.Inspect(v.ctx, v.engine, s, id)
	wanted := depgraph.Pass
	if kind == Failure {
		wanted = depgraph.Fail
	}
	switch {
	case errors.Is(err, query.ErrNoReceipt):
		return nil, fmt.Errorf("%s is not in the store", id)
	case err != nil:
		return nil, err
	case !i.Holds:
		return nil, fmt.Errorf("%s no longer holds (%s)", id, strings.Join(report.Brief().Reasons(i.Reasons), "; "))
	case i.Verdict != wanted:
		return nil, fmt.Errorf("%s says that %s", id, describeVerdict(i.Receipt))
	}
	return i.Receipt, nil
}

func describeVerdict(r *depgraph.Receipt) string {
	name := depgraph.Ref{Check: r.Check, Unit: r.Unit}.String()
	switch r.Verdict {
	case depgraph.Pass:
		return name + " passed"
	case depgraph.Skip:
		return name + " was skipped"
	default:
		return name + " failed"
	}
}

// uncovered applies the rule for commitments to a note: its passes must have read everything that it is about.
func (v verifier) uncovered(s *engine.State, n *note, passes []depgraph.Evidence) []string {
	claim := depgraph.Claim{Evidence: passes}
	for _, about := range n.About {
		matches, err := v.view.Matches(v.view.Resolve(about.Address))
		if err != nil {
			return []string{err.Error()}
		}
		claim.About = slices.Concat(claim.About, matches)
	}
	missed := report.Map(s.Snapshot.Decider.DecideCommitment(claim).Reasons, func(r depgraph.Reason) string { return r.Input })
	if len(missed) == 0 {
		return nil
	}
	return []string{"its receipts did not look at " + report.JoinFirst(missed, 1)}
}
