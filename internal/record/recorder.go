// Package record turns a checker's results into receipts. It notes how the inputs
// stand before a run, confirms afterwards that none moved, and writes the receipt.
//
// It reads files and their metadata, compares change times with the system's
// clock, and writes to the store. It also has the commands of `tools` run, to learn what they read.
package record

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// Recorder knows what the checks of one command write in the workspace, as they do so. It is safe for concurrent use.
type Recorder struct {
	workspace *workspace.Workspace
	// Audit has undeclared reads collected for every check that declares inputs.
	Audit bool
	// Shard, if set, begins the origin of each receipt.
	Shard string

	// began is when the command began. No file that was saved before then has so late a time.
	began stamp.Time
	// settled is a time after the last change that is known to come before the next run.
	settled atomic.Int64
	// unseen says that something may have written to files without being traced.
	unseen atomic.Bool

	mu       sync.Mutex
	written  map[string]bool
	creators map[string]*process
}

// New returns the recorder for a command that begins now.
func New(ws *workspace.Workspace) *Recorder {
	r := &Recorder{workspace: ws, began: stamp.Time(time.Now().UnixNano()), written: map[string]bool{}, creators: map[string]*process{}}
	r.FilesMayHaveChanged()
	return r
}

// FilesMayHaveChanged makes the next run wait until the changes made so far cannot be mistaken for changes during it.
func (r *Recorder) FilesMayHaveChanged() { r.settled.Store(time.Now().UnixNano()) }

// WritesUnseen notes that files may have changed in ways that no trace shows.
func (r *Recorder) WritesUnseen() {
	r.unseen.Store(true)
	r.FilesMayHaveChanged()
}

// startTime waits until all that was changed so far, and at newest, can be told from what is changed from here on.
func (r *Recorder) startTime(newest stamp.Time) stamp.Time {
	// An odd number is never a whole second, which would be taken for the time of a coarse file system.
	return stamp.WaitPast(max(newest.Latest(), stamp.Time(r.settled.Load())) | 1)
}

// TakeWrites returns the files that checks changed since the last call, and whether there may be more.
func (r *Recorder) TakeWrites() (written []string, unseen bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	written = slices.Collect(maps.Keys(r.written))
	clear(r.written)
	clear(r.creators)
	return written, r.unseen.Swap(false)
}

// aboutToWrite notes which process creates a file.
func (r *Recorder) aboutToWrite(abs string, p *process) {
	if st, _ := stamp.Of(abs); st.Kind == stamp.Absent {
		rel, _ := r.workspace.Relative(abs)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.creators[rel] = p
	}
}

func (r *Recorder) wrote(rel string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.written[rel] = true
}

// createdAlongside reports whether a file was created by another process that ran at the same time as p.
func (r *Recorder) createdAlongside(rel string, p *process) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	creator := r.creators[rel]
	if creator == nil || creator == p {
		return false
	}
	ended := creator.ended.Load()
	return ended == 0 || ended >= p.began
}
