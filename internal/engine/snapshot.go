package engine

import (
	"context"

	"revalidate/depgraph"
	"revalidate/internal/workspace"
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

// NoVerdict says why a unit's latest run gave no verdict. It is empty if that run gave one.
func (s *Snapshot) NoVerdict(u *UnitResult) string {
	attempt, _ := s.world.store.LastAttempt(u.Check, u.Unit)
	return attempt.Message
}

// JudgeAt returns a judge of other files, such as those of a commit, with today's config and tools.
func (s *Snapshot) JudgeAt(view *workspace.View) *depgraph.Judge {
	return depgraph.NewJudge(otherFiles{s.world.look(view), s.world})
}

// otherFiles leaves tools to the present, since their commands can run nowhere else.
type otherFiles struct {
	*world
	present *world
}

func (o otherFiles) Digest(in depgraph.Input) (depgraph.Digest, error) {
	if in.Kind == depgraph.Tool {
		return o.present.Digest(in)
	}
	return o.world.Digest(in)
}
