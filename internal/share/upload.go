package share

import (
	"context"
	"maps"
	"slices"
	"sync"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/snapshot"
)

// A bundle keeps this many receipts of a unit and of all its units, and this much of each log.
const (
	maxPerUnit   = 8
	maxPerBundle = 200_000
	maxLog       = 8 << 10
)

// Upload writes the passes of a plan to the shared cache, and takes out those that this machine has seen fail.
func (s *Server) Upload(snap *snapshot.Snapshot, plan *depgraph.Plan) {
	client, err := s.Client()
	if s.report("nothing was shared", err); err != nil {
		return
	}
	withheld := &withheld{}
	var byBundle [bundleCount][]*depgraph.CheckPlan
	for c := range plan.All() {
		if !c.Uncached {
			byBundle[bundleOf(c.Name)] = append(byBundle[bundleOf(c.Name)], c)
		}
	}
	var wg sync.WaitGroup
	for n, checks := range byBundle {
		if len(checks) > 0 {
			wg.Go(func() {
				err := client.Update(context.WithoutCancel(s.ctx), bundleKey(n), s.bundles[n]().packed, func(old []byte) []byte { return merge(snap, unpack(old), checks, withheld) })
				s.report("not all receipts were shared", err)
			})
		}
	}
	wg.Wait()
	if notice := withheld.notice.Load(); notice != nil {
		s.notify(*notice)
	}
}

// merge returns a bundle with the verdicts of some checks taken in, or nil if it has them all.
func merge(snap *snapshot.Snapshot, b bundle, checks []*depgraph.CheckPlan, withheld *withheld) []byte {
	changed := false
	for _, c := range checks {
		for i := range c.Units {
			u := &c.Units[i]
			ref, d := depgraph.Ref{Check: c.Name, Unit: u.Name}, u.Decision
			entries := b.units[ref]
			if d.State == depgraph.Failed || d.State == depgraph.Passed && d.Receipt.Flaky {
				b.units[ref] = slices.DeleteFunc(entries, func(e cache.SharedReceipt) bool { return snap.Holds(e.Receipt) })
				changed = changed || len(b.units[ref]) < len(entries)
			} else if e, ok := newEntry(snap, u, entries); ok && !withheld.add(snap, e.Receipt) {
				entries = slices.DeleteFunc(entries, func(old cache.SharedReceipt) bool { return old.InputsHash == e.InputsHash })
				b.units[ref], changed = append([]cache.SharedReceipt{e}, entries[:min(len(entries), maxPerUnit-1)]...), true
			}
		}
	}
	if !changed {
		return nil
	}
	all := slices.Concat(slices.Collect(maps.Values(b.units))...)
	slices.SortStableFunc(all, func(a, b cache.SharedReceipt) int { return b.Receipt.Time.Compare(a.Receipt.Time) })
	return cache.Pack(all[:min(len(all), maxPerBundle)])
}

// newEntry returns a unit's pass as it is shared, unless it is among the entries already.
func newEntry(snap *snapshot.Snapshot, u *depgraph.UnitPlan, entries []cache.SharedReceipt) (cache.SharedReceipt, bool) {
	if u.State() != depgraph.Passed {
		return cache.SharedReceipt{}, false
	}
	r := *u.Decision.Receipt
	r.Unit, r.Origin = u.Name, depgraph.ShardOf(&r) // a portable receipt may have been another unit's
	r.SetID()
	if slices.ContainsFunc(entries, func(e cache.SharedReceipt) bool { return e.Receipt.ID == r.ID && (r.Apart || !e.Receipt.Apart) }) {
		return cache.SharedReceipt{}, false
	}
	hash, err := contentHash(snap, &r)
	log, _ := snap.Source.Store.Log(&r) // the verdict stands without it
	return cache.SharedReceipt{Receipt: &r, InputsHash: hash, Log: log[max(0, len(log)-maxLog):]}, err == nil
}
