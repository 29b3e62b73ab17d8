package hook

import (
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/approval"
	"revalidate/internal/engine"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
)

// blame tells the problems that a conversation's edits may have caused from those that were there before.
type blame struct {
	origin *origin
	state  *engine.State
	impact *depgraph.Impact
	// anyEdit says that the conversation has changed something.
	anyEdit bool
}

// blame returns the blame for a state. before are the terms at the origin, if they are known. The caller must call done.
func (c *conversation) blame(s *engine.State, before *depgraph.Terms) (b *blame, done func()) {
	ws, o := c.engine.Workspace, c.origin()
	var base *snapshot.Base
	if done = func() {}; o.Commit != "" {
		if base, _ = snapshot.OpenBase(ws, o.Commit); base != nil { // without it, whole files count
			done = base.Close
		}
	}
	now := takeInventory(ws)
	changes := now.since(o.Files)
	for _, rel := range o.Edited {
		changes = append(changes, depgraph.Change{Path: rel, Kind: depgraph.Added})
	}
	switch {
	case o.Blind && base != nil && o.Files == nil:
		changes = base.Commit.Changes(ws.View())
	case o.Blind && base != nil:
		changes = append(changes, base.Commit.Changes(ws.View())...)
	case o.Blind:
		changes = append(changes, now.since(nil)...)
	}
	// The commit tells what an edited file held only if the file was as committed at the origin.
	var uncommitted []depgraph.Change
	for _, change := range changes {
		if base != nil && !o.Blind && !slices.Contains(o.Edited, change.Path) {
			if committed, err := base.Commit.View.Digest(depgraph.Input{Kind: depgraph.File, Name: change.Path}); err != nil || committed != o.Files[change.Path] {
				uncommitted = append(uncommitted, change)
			}
		}
	}
	diff, redefined := s.Snapshot.Diff(func() []depgraph.Change { return changes }, base, uncommitted), c.redefined(before)
	impact := s.Planner.Impact(s.Snapshot, s.Plan, diff, base, func(n depgraph.Node) bool { return redefined[n.Name] })
	return &blame{o, s, impact, len(changes)+len(o.Touched) > 0}, done
}

// redefined returns the names of the checks and commitments that are new or changed since some terms.
func (c *conversation) redefined(before *depgraph.Terms) map[string]bool {
	after, err := approval.Terms(c.engine.Workspace, c.engine.Project.Config)
	if err != nil || before == nil {
		return nil
	}
	states, names := map[depgraph.Subject]string{}, map[string]bool{}
	for _, t := range before.Terms {
		states[t.Subject] = t.State()
	}
	for _, t := range after.Terms {
		names[t.Name] = names[t.Name] || states[t.Subject] != t.State()
	}
	return names
}

// unit reports whether the edits may be why a unit is not passing.
func (b *blame) unit(u *result.Unit) bool {
	heldBefore := !b.origin.Lacking[u.Name()]
	switch {
	case u.State == depgraph.Failed && b.origin.Failures[u.Receipt.ID]:
		return false
	case b.origin.Touched[u.Name()] || b.impact.Unit(b.state.Planned(u)).Touched():
		return true
	case u.State == depgraph.Failed: // what has changed may be a file that git ignores
		return heldBefore && slices.ContainsFunc(u.SincePass, isEdit)
	}
	// A unit that could reach a verdict before, and now cannot, may have read anything on the way.
	return b.anyEdit && heldBefore && u.State != depgraph.Blocked
}

// commitment reports whether the edits may be why a commitment falls short by itself, and not through its units.
func (b *blame) commitment(c *result.Commitment) bool {
	return b.anyEdit && !b.origin.Lacking[c.Name] || b.impact.Directly(c.Name).Touched()
}
