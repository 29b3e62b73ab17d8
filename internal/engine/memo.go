package engine

import (
	"time"

	"revalidate/cache"
	"revalidate/depgraph"
)

// memoCheck is the name under which checkers' values are kept, each as the log of a receipt.
const memoCheck = ":memos"

func (w *world) Remember(name string, inputs []depgraph.Input, compute func() ([]byte, error)) ([]byte, error) {
	seal := func(w *world) (*depgraph.Receipt, error) {
		r := &depgraph.Receipt{Check: memoCheck, Unit: name, Verdict: depgraph.Pass, Time: time.Now()}
		observations := make([]depgraph.Observation, len(inputs))
		for i, in := range inputs {
			d, err := w.Digest(in)
			if err != nil {
				return nil, err
			}
			observations[i] = depgraph.Observation{Input: in, Digest: d}
		}
		r.Inputs = []depgraph.Observation{{Input: depgraph.Input{Kind: depgraph.Fact, Name: name}, Digest: depgraph.NewManifest(observations).Digest}}
		r.SetID()
		return r, nil
	}
	wanted, err := seal(w)
	if err != nil {
		return nil, err
	}
	if value, known := w.memos.Load(wanted.Inputs[0]); known {
		return value.([]byte), nil
	}
	for r := range w.store.Load(memoCheck, name).History(name) {
		if r.Inputs[0] == wanted.Inputs[0] {
			if value, err := w.store.Log(r); err == nil {
				w.memos.Store(wanted.Inputs[0], value)
				return value, nil
			}
		}
	}
	guard := &attempt{world: w.now()}
	guard.Guard(inputs...)
	value, err := compute()
	if now, _ := seal(guard.world); err != nil || now == nil || now.ID != wanted.ID || len(guard.breached()) > 0 {
		return value, err
	}
	w.memos.Store(wanted.Inputs[0], value)
	w.journal.add(func(b *cache.Batch) {
		if b.Receipts = append(b.Receipts, wanted); len(value) > 0 {
			wanted.Log, b.Logs = depgraph.Sum(value), append(b.Logs, value)
		}
	})
	return value, nil
}

// keptKey is the key of a kept value among the session's memos.
type keptKey string

func (w *world) Keep(name string, value []byte) {
	r := &depgraph.Receipt{Check: memoCheck, Unit: name, Verdict: depgraph.Pass, Log: depgraph.Sum(value), Time: time.Now()}
	r.Inputs = []depgraph.Observation{{Input: depgraph.Input{Kind: depgraph.Fact, Name: name}, Digest: r.Log}}
	r.SetID()
	w.memos.Store(keptKey(name), value)
	w.writes.unknown.Store(true)
	w.journal.add(func(b *cache.Batch) { b.Receipts, b.Logs = append(b.Receipts, r), append(b.Logs, value) })
}

func (w *world) Kept(name string) []byte {
	if value, known := w.memos.Load(keptKey(name)); known {
		return value.([]byte)
	}
	r := newest(w.store.Load(memoCheck, name).History(name))
	if r == nil {
		return nil
	}
	value, _ := w.store.Log(r) // a lost value is none
	return value
}
