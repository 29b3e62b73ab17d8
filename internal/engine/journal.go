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
	store  *cache.Store
	saving sync.Mutex // keeps batches in order, and makes flush return only once all is saved

	mu      sync.Mutex
	pending cache.Batch
	timer   *time.Timer
	members map[depgraph.Digest]bool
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
	j.add(func(b *cache.Batch) {
		if j.members == nil {
			j.members = map[depgraph.Digest]bool{}
		}
		if !j.members[d] && !d.Absent() {
			j.members[d] = true
			b.Members = append(b.Members, &depgraph.Manifest{Digest: d, Observations: members()})
		}
	})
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
