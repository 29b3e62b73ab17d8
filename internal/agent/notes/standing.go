package notes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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
	Unverified State = "unverified" // it is only its author's word
	Stale      State = "stale"      // something that it is about has changed
)

// Entry is a note and where it stands.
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

// Read returns the notes of a workspace, newest first, as they stand in a state of it.
// unread has a sentence for each note that could not be read.
func Read(ctx context.Context, e *engine.Engine, s *engine.State) (entries []Entry, unread []string) {
	j := judge{ctx, e, e.Workspace.View(), func() (*engine.State, error) { return s, nil }}
	return j.all(bookOf(e.Workspace))
}

// judge decides where notes stand. It asks for the state only for those that name a receipt.
type judge struct {
	ctx    context.Context
	engine *engine.Engine
	view   *workspace.View
	state  func() (*engine.State, error)
}

func (j judge) all(b book) ([]Entry, []string) {
	notes, unread := b.read()
	entries := make([]Entry, len(notes))
	for i, n := range notes {
		entries[i] = j.entry(n)
	}
	return entries, unread
}

func (j judge) entry(n *note) Entry {
	e := Entry{ID: n.id, Time: n.Time.UTC().Truncate(time.Second), Kind: n.Kind, Text: n.Text, Receipts: n.Receipts, State: Unverified}
	var changes []depgraph.Reason
	for _, about := range n.About {
		e.About = append(e.About, about.Address)
		switch now, err := j.view.Digest(j.view.Resolve(about.Address)); {
		case err != nil:
			changes = append(changes, depgraph.Reason{Kind: depgraph.Unreadable, Input: about.Address, Message: err.Error()})
		case now.Absent():
			changes = append(changes, depgraph.Reason{Kind: depgraph.Removed, Input: about.Address})
		case now.String() != about.Digest:
			changes = append(changes, depgraph.Reason{Kind: depgraph.Changed, Input: about.Address})
		}
	}
	if len(changes) > 0 {
		e.State, e.Reasons = Stale, phrases(changes)
	} else if len(n.Receipts) > 0 {
		e.State, e.Reasons = j.weigh(n)
	}
	for i, reason := range e.Reasons {
		e.Reasons[i] = report.Plain(reason)
	}
	return e
}

func phrases(reasons []depgraph.Reason) []string {
	return (&report.Printer{MaxBytes: 1}).Reasons(reasons)
}

// weigh decides on a note that names receipts.
func (j judge) weigh(n *note) (State, []string) {
	s, err := j.state()
	if err != nil {
		return Unverified, []string{"its receipts cannot be judged while the config does not load"}
	}
	var backing, lacking []string
	var passes []depgraph.Evidence
	for _, id := range n.Receipts {
		r, err := j.backer(s, id, n.Kind)
		if err != nil {
			lacking = append(lacking, err.Error())
			continue
		}
		backing = append(backing, outcome(r)+" in "+id)
		if r.Verdict == depgraph.Pass {
			passes = append(passes, depgraph.Evidence{Decision: depgraph.Decision{State: depgraph.Passed, Receipt: r}})
		}
	}
	if len(lacking) == 0 && len(passes) > 0 {
		lacking = j.uncovered(s, n, passes)
	}
	if len(lacking) > 0 {
		return Unverified, lacking
	}
	return Backed, backing
}

// backer returns a receipt if it can back a note of this kind. Only a note of a failure is backed by one.
func (j judge) backer(s *engine.State, text string, kind Kind) (*depgraph.Receipt, error) {
	id, err := depgraph.ParseReceiptID(text)
	if err != nil {
		return nil, err
	}
	i, err := query.Inspect(j.ctx, j.engine, s, id)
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
		return nil, fmt.Errorf("%s no longer holds (%s)", id, strings.Join(phrases(i.Reasons), "; "))
	case i.Verdict != wanted:
		return nil, fmt.Errorf("%s says that %s", id, outcome(i.Receipt))
	}
	return i.Receipt, nil
}

func outcome(r *depgraph.Receipt) string {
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

// uncovered holds a note to the rule for commitments: its passes must have looked at all that it is about.
func (j judge) uncovered(s *engine.State, n *note, passes []depgraph.Evidence) []string {
	claim := depgraph.Claim{Evidence: passes}
	for _, about := range n.About {
		matches, err := j.view.Matches(j.view.Resolve(about.Address))
		if err != nil {
			return []string{err.Error()}
		}
		claim.About = slices.Concat(claim.About, matches)
	}
	switch missed := s.Snapshot.Decider.DecideCommitment(claim).Reasons; len(missed) {
	case 0:
		return nil
	case 1:
		return []string{"its receipts did not look at " + missed[0].Input}
	default:
		return []string{fmt.Sprintf("its receipts did not look at %s and %d more", missed[0].Input, len(missed)-1)}
	}
}
