package engine

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
)

// The shared cache holds bundles of receipts. Checks are spread over a few by
// their names, so that any number of units costs two round trips.
const shardCount = 8

// A bundle keeps this many receipts of a unit and of all its units, and this much of each log.
const (
	sharedPerUnit  = 8
	sharedPerShard = 200_000
	sharedLog      = 8 << 10
)

// shard is a bundle as it was fetched.
type shard struct {
	packed []byte
	// units has the receipts of each unit, newest first.
	units map[depgraph.Ref][]cache.Sealed
}

func shardOf(check string) int { return int(depgraph.SumFields(check)[0]) % shardCount }

func shardKey(n int) string {
	return fmt.Sprintf("receipts, format %s, on %s/%s, part %d of %d", cache.Format, runtime.GOOS, runtime.GOARCH, n, shardCount)
}

func unpackShard(packed []byte) shard {
	sh := shard{packed, map[depgraph.Ref][]cache.Sealed{}}
	entries, _ := cache.Unpack(packed) // damage is a miss
	for _, e := range entries {
		ref := depgraph.Ref{Check: e.Receipt.Check, Unit: e.Receipt.Unit}
		sh.units[ref] = append(sh.units[ref], e)
	}
	return sh
}

func (s *session) fetchShard(n int) shard {
	client, err := s.server.client()
	var packed []byte
	if copyName := s.server.url + " " + shardKey(n); err == nil {
		known := []byte(s.store.LoadIndex(copyName))
		if packed, err = client.Get(s.ctx, shardKey(n), known); len(packed) > 16<<10 && !bytes.Equal(packed, known) {
			s.store.SaveIndex(copyName, packed)
		}
	}
	s.serverFailed("checks run on this machine", err)
	return unpackShard(packed)
}

// mayBorrow reports whether a shared pass could stand for a unit. None overrules a verdict from this machine.
func (s *session) mayBorrow(t *checkRun, u *unit) bool {
	d := u.decision
	return d.State == depgraph.Stale && u.runs == nil && t.Cache && (!s.Force || !t.selected.has(u.Name)) &&
		(d.Receipt == nil || d.Reasons[0].Kind == depgraph.Together)
}

// borrow takes from the shared cache the passes that hold for stale units of the checks.
func (w *world) borrow(checks []*checkRun) {
	if w.server == nil {
		return
	}
	checks = slices.DeleteFunc(slices.Clone(checks), func(t *checkRun) bool {
		return !slices.ContainsFunc(t.units, func(u unit) bool { return w.mayBorrow(t, &u) })
	})
	for _, t := range checks {
		go w.server.shards[shardOf(t.Name)]()
	}
	parallel.Each(len(checks), 1, func(i int) {
		t := checks[i]
		found := make([]*depgraph.Receipt, len(t.units))
		parallel.Each(len(t.units), 16, func(n int) { found[n] = w.borrowFor(t, &t.units[n]) })
		for _, r := range found {
			if r != nil && t.borrowed == nil {
				t.borrowed = map[string]*depgraph.Receipt{}
			}
			if r != nil {
				t.borrowed[r.Unit] = r
			}
		}
		if t.borrowed != nil {
			w.decideAll(t)
		}
	})
}

func (w *world) borrowFor(t *checkRun, u *unit) *depgraph.Receipt {
	if !w.mayBorrow(t, u) {
		return nil
	}
	for _, e := range w.server.shards[shardOf(t.Name)]().units[depgraph.Ref{Check: t.Name, Unit: u.Name}] {
		r := *e.Receipt
		if w.Gate != nil && r.Apart || !w.judge.Holds(&r) || w.lacksProducts(&r) {
			continue
		}
		if seal, err := w.seal(t, &r); err != nil || seal != e.Seal {
			continue
		}
		r.Origin = "the shared cache at " + w.server.url
		w.journal.add(func(b *cache.Batch) {
			if b.Receipts = append(b.Receipts, &r); len(e.Log) > 0 {
				b.Logs = append(b.Logs, e.Log)
			}
		})
		return &r
	}
	return nil
}

// lacksProducts reports whether a run left files that are not here, and that the checks which need it may read.
func (w *world) lacksProducts(r *depgraph.Receipt) bool {
	for o := range r.Observations() {
		if built, ok := o.Input.Qualifier.(depgraph.Built); ok {
			if now, err := w.view.Digest(depgraph.Input{Kind: depgraph.File, Name: o.Input.Name}); err != nil || now != built.Content {
				return true
			}
		}
	}
	return false
}

// share writes the passes that hold to the shared cache, and takes out those that this machine has seen fail.
func (w *world) share() {
	if w.server == nil || !w.Remote.Write || w.interrupted() {
		return
	}
	client, err := w.server.client()
	if w.serverFailed("nothing was shared", err); err != nil {
		return
	}
	var byShard [shardCount][]*checkRun
	for _, t := range w.chosen {
		if t.Cache {
			byShard[shardOf(t.Name)] = append(byShard[shardOf(t.Name)], t)
		}
	}
	var wg sync.WaitGroup
	for n, checks := range byShard {
		if len(checks) > 0 {
			wg.Go(func() {
				err := client.Update(context.WithoutCancel(w.ctx), shardKey(n), w.server.shards[n]().packed, func(old []byte) []byte { return w.merged(unpackShard(old), checks) })
				w.serverFailed("not all receipts were shared", err)
			})
		}
	}
	wg.Wait()
}

// merged returns a bundle with the verdicts of the checks taken in, or nil if it has them all.
func (w *world) merged(sh shard, checks []*checkRun) []byte {
	changed := false
	for _, t := range checks {
		for i := range t.units {
			ref, d := depgraph.Ref{Check: t.Name, Unit: t.units[i].Name}, t.units[i].decision
			entries := sh.units[ref]
			if d.State == depgraph.Failed || d.State == depgraph.Passed && d.Receipt.Flaky {
				sh.units[ref] = slices.DeleteFunc(entries, func(e cache.Sealed) bool { return w.judge.Holds(e.Receipt) })
				changed = changed || len(sh.units[ref]) < len(entries)
			} else if e, ok := w.sealed(t, &t.units[i], entries); ok {
				entries = slices.DeleteFunc(entries, func(old cache.Sealed) bool { return old.Seal == e.Seal })
				sh.units[ref], changed = append([]cache.Sealed{e}, entries[:min(len(entries), sharedPerUnit-1)]...), true
			}
		}
	}
	if !changed {
		return nil
	}
	all := slices.Concat(slices.Collect(maps.Values(sh.units))...)
	slices.SortStableFunc(all, func(a, b cache.Sealed) int { return b.Receipt.Time.Compare(a.Receipt.Time) })
	return cache.Pack(all[:min(len(all), sharedPerShard)])
}

// sealed returns a unit's pass as it is shared, unless it is among the entries already.
func (w *world) sealed(t *checkRun, u *unit, entries []cache.Sealed) (cache.Sealed, bool) {
	if u.state() != depgraph.Passed {
		return cache.Sealed{}, false
	}
	r := *u.decision.Receipt
	r.Unit, r.Origin = u.Name, "" // a portable receipt may have been another unit's
	r.SetID()
	if slices.ContainsFunc(entries, func(e cache.Sealed) bool { return e.Receipt.ID == r.ID && (r.Apart || !e.Receipt.Apart) }) {
		return cache.Sealed{}, false
	}
	seal, err := w.seal(t, &r)
	log, _ := w.store.Log(&r) // the verdict stands without it
	return cache.Sealed{Receipt: &r, Seal: seal, Log: log[max(0, len(log)-sharedLog):]}, err == nil
}
