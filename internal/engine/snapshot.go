package engine

import (
	"context"

	"revalidate/depgraph"
)

// Snapshot is the status of everything, kept open so that further questions
// are answered for the same state of the workspace.
type Snapshot struct {
	*Result
	// World is that state, and Judge decides on it.
	World depgraph.World
	Judge *depgraph.Judge

	world *world
}

// Snapshot assesses every unit and commitment. It runs no check. The caller must Close the snapshot.
func (e *Engine) Snapshot(ctx context.Context) (*Snapshot, error) {
	s, w, err := e.begin(ctx, Options{})
	if err != nil {
		return nil, err
	}
	return &Snapshot{s.result(w), w, w.judge, w}, nil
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
	case s.world.byName[r.Check] == nil:
		return orphaned(r), nil
	}
	return s.world.inspect(r), nil
}
