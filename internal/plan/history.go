package plan

import (
	"cmp"
	"path"
	"slices"

	"revalidate/cache"
	"revalidate/depgraph"
)

// receipts are those of one check that were there before the command made any.
type receipts struct {
	stored *cache.LoadedReceipts
	// shared has, by unit, the pass that was taken from the shared cache.
	shared map[string]*depgraph.Receipt
	// byContent has the stored receipts of portable units by the digest of their subject, newest first.
	byContent map[depgraph.Digest][]*depgraph.Receipt
}

// History returns a unit's receipts: this command's, one from the shared cache,
// those for the same content at other addresses, and then its stored ones.
func (p *Planner) History(c *depgraph.CheckPlan, u *depgraph.UnitPlan) depgraph.History {
	known := p.receipts[c.Name]
	stored, shared := p.Visible(known.stored.History(u.Name)), known.shared[u.Name]
	if u.Run == nil && !u.Portable && shared == nil {
		return stored
	}
	return func(yield func(*depgraph.Receipt) bool) {
		if u.Run != nil {
			for _, r := range u.Run.Receipts {
				if !yield(r) {
					return
				}
			}
		}
		if shared != nil && !yield(shared) {
			return
		}
		for r := range p.Visible(slices.Values(known.byContent[u.Content])) {
			if from := r.Inputs[0].Input; from.Kind == u.Subject.Kind && path.Ext(from.Name) == path.Ext(u.Subject.Name) && !yield(r.MovedTo(u.Unit)) {
				return
			}
		}
		stored(yield)
	}
}

// Hide leaves some receipts out of every history, until StopHiding is called.
func (p *Planner) Hide(hidden func(*depgraph.Receipt) bool) { p.hidden = hidden }

// StopHiding reports whether any receipt was hidden. The units then have to be decided again.
func (p *Planner) StopHiding() bool {
	p.hidden = nil
	return p.hid.Load()
}

// Visible returns a history without the receipts that are hidden.
func (p *Planner) Visible(history depgraph.History) depgraph.History {
	if p.hidden == nil {
		return history
	}
	return func(yield func(*depgraph.Receipt) bool) {
		for r := range history {
			if p.hidden(r) {
				p.hid.Store(true)
			} else if !yield(r) {
				return
			}
		}
	}
}

// Stored returns the receipts that a unit had under its own name when the command began.
func (p *Planner) Stored(check, unit string) depgraph.History {
	return p.receipts[check].stored.History(unit)
}

// Receipt returns the one that holds for a unit, or else its newest, or nil.
func (p *Planner) Receipt(c *depgraph.CheckPlan, u *depgraph.UnitPlan) *depgraph.Receipt {
	if u.Decision.Receipt != nil {
		return u.Decision.Receipt
	}
	return depgraph.Newest(p.History(c, u))
}

// AddShared takes in passes from the shared cache. The check's units then have to be decided again.
func (p *Planner) AddShared(c *depgraph.CheckPlan, passes []*depgraph.Receipt) {
	known := p.receipts[c.Name]
	if known.shared == nil {
		known.shared = map[string]*depgraph.Receipt{}
	}
	for _, r := range passes {
		known.shared[r.Unit] = r
	}
}

// ReloadIfOthersRan reports whether another process has recorded one of a check's
// runnable units since they were loaded. If so, the next Update loads them again.
// A command that waited for the check's lock assumes so, since the other may have listed units that it does not know.
func (p *Planner) ReloadIfOthersRan(c *depgraph.CheckPlan, waited bool) bool {
	var names []string
	for u := range c.Runnable() {
		names = append(names, u.Name)
	}
	known, now := p.receipts[c.Name], p.source.Store.Load(c.Name, names...)
	othersRan := waited || slices.ContainsFunc(names, func(name string) bool {
		was, is := depgraph.Newest(known.stored.History(name)), depgraph.Newest(now.History(name))
		return is != nil && (was == nil || !was.Time.Equal(is.Time))
	})
	if othersRan {
		known.stored = nil
	}
	return othersRan
}

func (r *receipts) indexByContent() {
	r.byContent = map[depgraph.Digest][]*depgraph.Receipt{}
	for _, name := range r.stored.Units() {
		for receipt := range r.stored.History(name) {
			// The first input of a portable receipt is its subject.
			if len(receipt.Inputs) > 0 && receipt.Inputs[0].Input.Address() == name {
				r.byContent[receipt.Inputs[0].Digest] = append(r.byContent[receipt.Inputs[0].Digest], receipt)
			}
		}
	}
	for _, same := range r.byContent {
		slices.SortFunc(same, func(a, b *depgraph.Receipt) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Unit, b.Unit)) })
	}
}
