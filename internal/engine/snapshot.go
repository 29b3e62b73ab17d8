package engine

import (
	"cmp"
	"context"
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/workspace/git"
)

// Snapshot is a result, kept open so that further questions
// are answered for the same state of the workspace.
type Snapshot struct {
	*Result
	// World is that state, and Judge decides on it.
	World depgraph.World
	Judge *depgraph.Judge

	world *world
}

// Snapshot is like [Engine.Status]. The caller must Close the snapshot.
func (e *Engine) Snapshot(ctx context.Context, o Options) (*Snapshot, error) {
	_, w, err := e.begin(ctx, o)
	if err != nil {
		return nil, err
	}
	return w.snapshot(), nil
}

func (w *world) snapshot() *Snapshot {
	r := w.result(w)
	w.journal.flush()
	return &Snapshot{r, w, w.judge, w}
}

// Close ends the snapshot's session.
func (s *Snapshot) Close() { s.world.end() }

// History returns the receipts that one of the snapshot's units has under its own name.
func (s *Snapshot) History(u *UnitResult) depgraph.History {
	return s.world.byName[u.Check].shelf.History(u.Unit)
}

// Inspect is like [Engine.Inspect].
func (s *Snapshot) Inspect(id depgraph.ReceiptID) (*Inspection, error) {
	r, err := s.world.findReceipt(id)
	switch {
	case err != nil:
		return nil, err
	case s.world.checks[r.Check] == nil:
		return orphaned(r), nil
	case s.world.byName[r.Check] == nil:
		return s.world.Inspect(s.world.ctx, id)
	}
	return s.world.inspect(r), nil
}

// NoVerdict says why a unit's latest run gave no verdict. It is empty if that run gave one.
func (s *Snapshot) NoVerdict(u *UnitResult) string {
	attempt, _ := s.world.store.LastAttempt(u.Check, u.Unit)
	return attempt.Message
}

// TroubleOf returns what a failing receipt says, whether or not it holds.
func (s *Snapshot) TroubleOf(r *depgraph.Receipt) *Trouble {
	log, _ := s.world.outputOf(r) // the findings stand without it
	return &Trouble{Findings: s.world.findingsOf(r), Log: tailOf(log)}
}

// Inputs returns what a unit is known to rest on in the workspace: what it declares, and what it read when it last ran.
func (s *Snapshot) Inputs(r *UnitResult) []depgraph.Input {
	t := s.world.byName[r.Check]
	u := t.find(r.Unit)
	own, _ := t.declareUnit(s.world.view, u.Unit) // the rest of its entries still count
	var inputs []depgraph.Input
	for _, d := range slices.Concat(t.declareCheck(s.world.view).inputs, own.inputs) {
		if onDisk(d.Kind) {
			inputs = append(inputs, d.Input)
		}
	}
	if last := cmp.Or(u.decision.Receipt, newest(t.history(u))); last != nil {
		for o := range last.Observations() {
			inputs = append(inputs, o.Input)
		}
	}
	return inputs
}

// About returns the files and regions that a commitment is about, whether or not they exist.
func (s *Snapshot) About(name string) []depgraph.Input {
	return s.world.subjects(s.world.config.Commitment(name))
}

// Prefix returns the way from the top of the repository to the workspace, or "".
func (s *Snapshot) Prefix() string {
	repo, err := git.Open(s.world.Root())
	if err != nil {
		return ""
	}
	defer repo.Close()
	return repo.Prefix
}

// WaitsOnLeftOut reports whether a unit is blocked only by checks that this command does not run.
func (s *Snapshot) WaitsOnLeftOut(u *UnitResult) bool {
	return u.State == depgraph.Blocked && !slices.ContainsFunc(u.Reasons, func(r depgraph.Reason) bool {
		ref := depgraph.ParseRef(r.Input)
		i := slices.IndexFunc(s.Units, func(need UnitResult) bool { return need.Check == ref.Check && need.Unit == ref.Unit })
		return i < 0 || !s.Units[i].LeftOut && !s.WaitsOnLeftOut(&s.Units[i])
	})
}

// JudgeAt returns a judge of the files at a base, with today's config, tools and variables.
func (s *Snapshot) JudgeAt(base *Base) *depgraph.Judge { return s.world.at(base).judge }
