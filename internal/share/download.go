package share

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
	"revalidate/internal/snapshot"
)

// The shared cache holds bundles of receipts. Checks are spread over a few by
// their names, so that any number of units costs two round trips.
const bundleCount = 8

// bundle is one of those, as it was downloaded.
type bundle struct {
	packed []byte
	// units has the receipts of each unit, newest first.
	units map[depgraph.Ref][]cache.SharedReceipt
}

func bundleOf(check string) int { return int(depgraph.SumFields(check)[0]) % bundleCount }

func bundleKey(n int) string {
	return fmt.Sprintf("receipts, format %s, on %s/%s, part %d of %d", cache.Format, runtime.GOOS, runtime.GOARCH, n, bundleCount)
}

func unpack(packed []byte) bundle {
	b := bundle{packed, map[depgraph.Ref][]cache.SharedReceipt{}}
	entries, _ := cache.Unpack(packed) // damage is a miss
	for _, e := range entries {
		ref := depgraph.Ref{Check: e.Receipt.Check, Unit: e.Receipt.Unit}
		b.units[ref] = append(b.units[ref], e)
	}
	return b
}

// download fetches a bundle. The store keeps a copy of a large one, which spares fetching it again while it is unchanged.
func (s *Server) download(n int) bundle {
	client, err := s.Client()
	var packed []byte
	if copyName := s.URL + " " + bundleKey(n); err == nil {
		known := []byte(s.store.LoadIndex(copyName))
		if packed, err = client.Get(s.ctx, bundleKey(n), known); len(packed) > 16<<10 && !bytes.Equal(packed, known) {
			s.store.SaveIndex(copyName, packed)
		}
	}
	s.Unavailable(err)
	return unpack(packed)
}

// Fetch finds the shared passes that hold for stale units of some checks, and stores them. It takes only
// those that visible leaves in a history, and calls found for each check that has any, from several goroutines.
func (s *Server) Fetch(snap *snapshot.Snapshot, checks []*depgraph.CheckPlan, mode depgraph.Mode, visible func(depgraph.History) depgraph.History, found func(*depgraph.CheckPlan, []*depgraph.Receipt)) {
	checks = slices.DeleteFunc(slices.Clone(checks), func(c *depgraph.CheckPlan) bool {
		return !slices.ContainsFunc(c.Units, func(u depgraph.UnitPlan) bool { return c.MayUseShared(&u, mode) })
	})
	for _, c := range checks {
		go s.bundles[bundleOf(c.Name)]()
	}
	parallel.Each(len(checks), 1, func(i int) {
		c := checks[i]
		passes := make([]*depgraph.Receipt, len(c.Units))
		parallel.Each(len(c.Units), 16, func(n int) {
			if c.MayUseShared(&c.Units[n], mode) {
				passes[n] = s.passFor(snap, depgraph.Ref{Check: c.Name, Unit: c.Units[n].Name}, mode.Gate, visible)
			}
		})
		if passes = slices.DeleteFunc(passes, func(r *depgraph.Receipt) bool { return r == nil }); len(passes) > 0 {
			found(c, passes)
		}
	})
}

// History returns the shared passes of a unit. A nil server has none.
func (s *Server) History(unit depgraph.Ref) depgraph.History {
	return func(yield func(*depgraph.Receipt) bool) {
		if s == nil {
			return
		}
		for _, e := range s.bundles[bundleOf(unit.Check)]().units[unit] {
			if !yield(e.Receipt) {
				return
			}
		}
	}
}

// passFor returns the newest shared pass of a unit that holds here, or nil. The gate takes none that passed only alone.
func (s *Server) passFor(snap *snapshot.Snapshot, unit depgraph.Ref, gate bool, visible func(depgraph.History) depgraph.History) *depgraph.Receipt {
	entries := s.bundles[bundleOf(unit.Check)]().units[unit]
	for shared := range visible(s.History(unit)) {
		r, e := *shared, entries[slices.IndexFunc(entries, func(e cache.SharedReceipt) bool { return e.Receipt == shared })]
		if gate && r.Apart || !snap.Holds(&r) || lacksProducts(snap, &r) {
			continue
		}
		if hash, err := contentHash(snap, &r); err != nil || hash != e.InputsHash {
			continue
		}
		r.Origin = strings.TrimPrefix(depgraph.ShardOf(shared)+", by way of ", ", by way of ") + "the shared cache at " + s.URL
		batch := cache.Batch{Receipts: []*depgraph.Receipt{&r}}
		if len(e.Log) > 0 {
			batch.Logs = [][]byte{e.Log}
		}
		snap.Source.Journal.Add(batch)
		return &r
	}
	return nil
}

// lacksProducts reports whether a run left files that are not here, and that the checks which need it may read.
func lacksProducts(snap *snapshot.Snapshot, r *depgraph.Receipt) bool {
	if len(snap.Source.Project.Checks[r.Check].Users) == 0 {
		return false
	}
	for o := range r.Observations() {
		if built, ok := o.Input.Qualifier.(depgraph.Built); ok {
			if now, err := snap.Digest(depgraph.Input{Kind: depgraph.File, Name: o.Input.Name}); err != nil || now != built.Content {
				return true
			}
		}
	}
	return false
}
