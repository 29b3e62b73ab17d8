package cache

import (
	"sync"
	"sync/atomic"
	"time"

	"revalidate/depgraph"
)

// flushDelay is how long a record waits for others to share its transaction, and so how much a crash can lose.
const flushDelay = 100 * time.Millisecond

// Journal collects records and saves them in batches. It is safe for concurrent use.
type Journal struct {
	store   *Store
	members sync.Map   // the digests whose members were added
	saving  sync.Mutex // keeps batches in order, and makes Flush return only once all is saved
	used    atomic.Bool

	mu      sync.Mutex
	pending Batch
}

// NewJournal returns a journal that saves to store.
func NewJournal(store *Store) *Journal { return &Journal{store: store} }

// Add queues records. They are saved shortly, or by the next Flush.
func (j *Journal) Add(b Batch) {
	j.used.Store(true)
	j.mu.Lock()
	defer j.mu.Unlock()
	p := &j.pending
	if p.empty() {
		time.AfterFunc(flushDelay, j.Flush)
	}
	p.Receipts, p.Members, p.Logs = append(p.Receipts, b.Receipts...), append(p.Members, b.Members...), append(p.Logs, b.Logs...)
	p.Inconclusive, p.Memos = append(p.Inconclusive, b.Inconclusive...), append(p.Memos, b.Memos...)
}

// AddMembers queues the members that a composite input had with this digest. It calls members only for a new digest.
func (j *Journal) AddMembers(d depgraph.Digest, members func() []depgraph.Observation) {
	if _, added := j.members.LoadOrStore(d, true); !added && !d.Absent() {
		j.Add(Batch{Members: []*depgraph.Manifest{{Digest: d, Observations: members()}}})
	}
}

// Used reports whether anything was ever added.
func (j *Journal) Used() bool { return j.used.Load() }

// Flush saves all that is queued.
func (j *Journal) Flush() {
	j.saving.Lock()
	defer j.saving.Unlock()
	j.mu.Lock()
	batch := j.pending
	j.pending = Batch{}
	j.mu.Unlock()
	j.store.Save(batch)
}
