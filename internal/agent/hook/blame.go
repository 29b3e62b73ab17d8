package hook

import (
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/engine"
)

// blame tells what a conversation's edits touched from what was so already. In doubt, they touched it.
type blame struct {
	*origin
	snapshot *engine.Snapshot
	changes  []engine.Change
	reach    *engine.Reach
	// redefined has the checks and commitments that are new or were changed.
	redefined map[string]bool
	// If the edited files were as committed, atBase can clear the regions in them
	// that stayed the same. dirty is the reach of the other edited files.
	base   *engine.Base
	atBase *depgraph.Judge
	dirty  *engine.Reach
}

// blame returns the blame for a snapshot. The caller must close it.
func (c *conversation) blame(s *engine.Snapshot, before *depgraph.Terms) *blame {
	b := &blame{origin: c.origin(), snapshot: s, redefined: map[string]bool{}}
	now, _ := c.Inventory() // what is left out counts as removed
	b.changes = now.Since(b.Files)
	for _, rel := range b.Edited {
		b.changes = append(b.changes, engine.Change{Path: rel, Kind: depgraph.Added})
	}
	if b.Commit != "" {
		b.base, _ = c.OpenBase(b.Commit) // without it, whole files count
	}
	switch {
	case b.Blind && b.base != nil && b.Files == nil:
		b.changes = b.base.Changes()
	case b.Blind && b.base != nil:
		b.changes = append(b.changes, b.base.Changes()...)
	case b.Blind:
		b.changes = append(b.changes, now.Since(nil)...)
	}
	if b.reach = s.Reach(b.changes); b.base != nil {
		b.atBase = s.JudgeAt(b.base)
		b.dirty = s.Reach(slices.DeleteFunc(slices.Clone(b.changes), func(change engine.Change) bool {
			committed, err := b.base.View.Digest(depgraph.Input{Kind: depgraph.File, Name: change.Path})
			return b.Blind || slices.Contains(b.Edited, change.Path) || err == nil && committed == b.Files[change.Path]
		}))
	}
	if after, err := c.Terms(); err == nil && before != nil {
		states := map[depgraph.Subject]string{}
		for _, t := range before.Terms {
			states[t.Subject] = t.State()
		}
		for _, t := range after.Terms {
			b.redefined[t.Name] = b.redefined[t.Name] || states[t.Subject] != t.State()
		}
	}
	return b
}

func (b *blame) close() {
	if b.base != nil {
		b.base.Close()
	}
}

func (b *blame) anyEdit() bool { return len(b.changes)+len(b.Touched) > 0 }

// unit reports whether the edits touched a unit that is not passing.
func (b *blame) unit(u *engine.UnitResult) bool {
	lacked := b.Lacking[u.Name()]
	switch {
	case u.State == depgraph.Failed && b.Failures[u.Receipt.ID]:
		return false
	case b.Touched[u.Name()] || b.redefined[u.Check]:
		return true
	case u.State == depgraph.Failed && (lacked || !slices.ContainsFunc(u.SincePass, isEdit)):
		for o := range u.Receipt.Observations() {
			if b.reach.Has(o.Input) && !b.clears(o) {
				return true
			}
		}
		return false
	case u.State == depgraph.Failed:
		return true // it passed at the origin, and what has changed may be a file that git ignores
	}
	// A unit that could reach a verdict before, and now cannot, may have read anything on the way.
	return slices.ContainsFunc(b.snapshot.Inputs(u), b.reach.Has) || b.anyEdit() && !lacked && u.State != depgraph.Blocked
}

// clears reports whether an observation in an edited file is as it was at the origin.
func (b *blame) clears(o depgraph.Observation) bool {
	return b.base != nil && !b.dirty.Has(o.Input) && b.atBase.Holds(&depgraph.Receipt{Inputs: []depgraph.Observation{o}})
}

// commitment reports whether the edits touched a commitment that falls short by itself, and not through its units.
func (b *blame) commitment(c *engine.CommitmentResult) bool {
	if b.redefined[c.Name] || !b.Lacking[c.Name] && b.anyEdit() {
		return true
	}
	return slices.ContainsFunc(b.snapshot.About(c.Name), func(in depgraph.Input) bool {
		digest, err := b.snapshot.World.Digest(in)
		return b.reach.Has(in) && (err != nil || !b.clears(depgraph.Observation{Input: in, Digest: digest}))
	})
}
