package engine

import (
	"sync"
	"time"

	"revalidate/cache"
	"revalidate/depgraph"
)

// flushDelay is how long a result waits for others to share its transaction, and so how much a crash can lose.
const flushDelay = 100 * time.Millisecond

// journal collects results on their way into the store.
type journal struct {
	store   *cache.Store
	members sync.Map   // the digests whose members are saved
	saving  sync.Mutex // keeps batches in order, and makes flush return only once all is saved

	mu      sync.Mutex
	pending cache.Batch
	timer   *time.Timer
	grew    bool
}

func (j *journal) add(change func(*cache.Batch)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.pending)
	if j.grew = true; j.timer == nil {
		j.timer = time.AfterFunc(flushDelay, j.flush)
	}
}

// addMembers saves what a composite input stood for, once in a session.
func (j *journal) addMembers(d depgraph.Digest, members func() []depgraph.Observation) {
	if _, saved := j.members.LoadOrStore(d, true); !saved && !d.Absent() {
		m := &depgraph.Manifest{Digest: d, Observations: members()}
		j.add(func(b *cache.Batch) { b.Members = append(b.Members, m) })
	}
}

func (j *journal) flush() {
	j.saving.Lock()
	defer j.saving.Unlock()
	j.mu.Lock()
	batch := j.pending
	if j.pending = (cache.Batch{}); j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
	j.mu.Unlock()
	j.store.Save(batch)
}
