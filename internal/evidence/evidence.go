package evidence

import (
	"context"
	"slices"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/approval"
	"revalidate/internal/engine"
	"revalidate/internal/project"
	"revalidate/internal/snapshot"
	"revalidate/internal/testindex"
	"revalidate/internal/trial"
)

// Request describes a change.
type Request struct {
	Edits []testindex.Edit
	// Diff, if set, finds the receipts that held before the edits.
	Diff *depgraph.Diff
	// HadSpec reports whether the config had a table with `from` before. If not, nothing is claimed of its requirements yet.
	HadSpec func(table string) bool
	// Options bound what runs, by their jobs and their budget.
	Options engine.Options
	// Reuse takes the remarks of an earlier review of the very same files, and NoRun starts nothing if there was none.
	Reuse, NoRun bool
	// RequireTested names untested functions even if some tests have no verdict.
	RequireTested bool
}

// Since returns the request for the changes since a base.
func Since(base *snapshot.Base, now *snapshot.Snapshot) Request {
	r := Request{Diff: now.Since(base), HadSpec: func(table string) bool { return base.Config.Spec(table) != nil }}
	for _, c := range r.Diff.Changes() {
		r.Edits = append(r.Edits, EditSince(base, c))
	}
	return r
}

// EditSince returns the edit to a file that was as a base has it.
func EditSince(base *snapshot.Base, c depgraph.Change) testindex.Edit {
	return testindex.Edit{Path: c.Path, Kind: c.Kind, Was: func() ([]byte, error) {
		data, _, err := base.File(c.Path)
		return data, err
	}}
}

// review is one call of Review.
type review struct {
	Request
	ctx   context.Context
	e     *engine.Engine
	state *engine.State
	// now and before are the files after and before the change.
	now, before testindex.Files
	versions    map[string]*versions
	specs       []specChange
	states      approval.States
	deadline    time.Time
	// copy is made when something has to run, and changed has the files in it that are not as in the workspace.
	copy    *trial.Copy
	changed map[string]bool
}

func newReview(e *engine.Engine, s *engine.State, request Request) *review {
	view := s.Snapshot.Files()
	r := &review{
		Request: request, e: e, state: s, versions: map[string]*versions{}, changed: map[string]bool{}, states: approval.States{Project: e.Project, View: view},
		now: testindex.Files{View: view}, before: testindex.Files{View: view, Undone: map[string]testindex.Edit{}},
	}
	for _, edit := range r.Edits {
		r.before.Undone[edit.Path] = edit
	}
	return r
}

// Review adds to a state what the three questions show. The state's Approvals must be those that came with the change.
func Review(ctx context.Context, e *engine.Engine, s *engine.State, request Request) {
	if len(request.Edits) == 0 || s.Interrupted {
		return
	}
	r := newReview(e, s, request)
	r.ctx = ctx
	if r.Options.Budget > 0 {
		r.deadline = time.Now().Add(r.Options.Budget)
	}
	defer func() {
		if r.copy != nil {
			r.copy.Close()
		}
	}()
	r.compareSpecs()
	for plan := range s.Plan.All() {
		switch check := e.Project.Checks[plan.Name]; {
		case plan.Idle || plan.Unlisted || !plan.Wanted.All:
		case isTester(check):
			r.add(depgraph.OfTest, r.oldTests(check, plan))
		default:
			r.add(depgraph.OfScript, r.oldScripts(check, plan))
		}
	}
	r.judgeRequirements()
	r.add("", r.suppressions())
	r.findUntested()
	slices.SortFunc(s.Remarks, depgraph.Remark.Compare)
	s.Interrupted = ctx.Err() != nil
}

func isTester(c *project.Check) bool {
	_, is := c.Suite()
	return is
}

// add adds remarks to the result. One that needs an approval, and has none, is also an unapproved change.
func (r *review) add(kind depgraph.SubjectKind, remarks []depgraph.Remark) {
	for _, remark := range remarks {
		if remark.NeedsApproval {
			w := depgraph.Weakening{
				Subject: depgraph.Subject{Kind: kind, Name: depgraph.Ref{Check: remark.Check, Unit: remark.Unit}.String()},
				Change:  depgraph.ReasonKind(remark.Kind), Details: []string{remark.Message}, File: remark.File, Line: remark.Line,
			}
			if remark.Kind == depgraph.ChangedExpectation {
				w.Change = depgraph.Changed
			}
			if remark.Case != "" {
				w.Details[0] = remark.Case + ": " + remark.Message
			}
			remark.NeedsApproval = !r.require(w)
		}
		r.state.Remarks = append(r.state.Remarks, remark)
	}
}

// require reports whether a weakening is approved, and otherwise adds it to the unapproved changes.
func (r *review) require(w depgraph.Weakening) bool {
	if r.approved(w.Subject, string(w.Change)) {
		return true
	}
	w.State = r.stateOf(w.Subject)
	r.state.Unapproved = append(r.state.Unapproved, w)
	return false
}

// approved reports whether an approval that came with the change has a subject as it is now. That approval then says what it covers.
func (r *review) approved(s depgraph.Subject, covers string) bool {
	ref := depgraph.ParseRef(s.Name)
	for i := range r.state.Approvals {
		a := &r.state.Approvals[i]
		given := depgraph.ParseRef(a.Name)
		if (a.Subject == s || a.Kind == depgraph.OfTest && s.Kind == a.Kind && given.Check == ref.Check && approval.NamesTest(given, ref.Unit)) && a.State == r.stateOf(a.Subject) {
			if !slices.Contains(a.Covers, covers) {
				a.Covers = append(a.Covers, covers)
			}
			return true
		}
	}
	return false
}

func (r *review) stateOf(s depgraph.Subject) string {
	state, _ := snapshot.Once(r.state.Snapshot, s, func() (string, error) { return r.states.Of(s), nil })
	return state
}
