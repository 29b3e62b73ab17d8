// Package follow stops a running batch when one of its inputs is edited. `watch` and the hooks' background runs use it.
//
// Its caller tells it of edits. It stats files, reads the config and sets timers.
package follow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/project"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// Edits stops a running batch when one of its inputs is saved, since its result would be discarded.
// That only saves time: the engine finds such an edit after the run in any case.
type Edits struct {
	ws    *workspace.Workspace
	watch func(dir string)

	mu      sync.Mutex
	running map[*batch]bool
	// redefined has the checks that were stopped because their definition in the config changed.
	redefined map[string]bool
	// duringLastTry says that an input was edited during a check's last try. Checks
	// run one at a time by then, so the edit was not made by another check.
	duringLastTry bool
}

const (
	// A batch is stopped once its inputs have been left alone for stopDelay, so
	// that it does not start again in the middle of a burst of saves.
	stopDelay = 60 * time.Millisecond
	// untracedDelay takes its place for a batch that may be making the edits itself.
	untracedDelay = 500 * time.Millisecond
)

var errEdited = errors.New("one of its inputs was edited")

// New returns the Edits of a workspace. watch is called with a folder before a running check reads a file in it.
func New(ws *workspace.Workspace, watch func(dir string)) *Edits {
	e := &Edits{ws: ws, watch: watch}
	e.Reset()
	return e
}

// Reset prepares for another run.
func (e *Edits) Reset() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running, e.redefined, e.duringLastTry = map[*batch]bool{}, map[string]bool{}, false
}

// Seen reports whether the last run had a check redefined, and an input edited during a last try.
func (e *Edits) Seen() (redefined, duringLastTry bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.redefined) > 0, e.duringLastTry
}

// Saved stops each running batch that declares or has read the file at rel or, if that is the config, whose check it redefines.
func (e *Edits) Saved(rel string) {
	e.mu.Lock()
	running := slices.Collect(maps.Keys(e.running))
	e.mu.Unlock()
	for _, b := range running {
		if rel == config.FileName {
			time.AfterFunc(stopDelay, func() { e.stopIfRedefined(b) })
		}
		if b.invalidatedBy(rel) {
			e.mu.Lock()
			e.duringLastTry = e.duringLastTry || b.Round >= depgraph.MaxRounds
			e.mu.Unlock()
			b.stopSoon(rel)
		}
	}
}

func (e *Edits) stopIfRedefined(b *batch) {
	now, err := project.Load(e.ws)
	if err != nil || len(now.Checks) == 0 || b.Check.SameIn(now.Config) { // a config that does not load may be half written
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running[b] {
		e.redefined[b.Check.Name] = true
		b.stopFor(config.FileName)
	}
}

// Follow registers a batch that is about to run. It is the value of [engine.Options.Follow].
func (e *Edits) Follow(ctx context.Context, running engine.Running) (context.Context, engine.Follower) {
	b := &batch{Running: running, edits: e, untraced: running.Attempt.Untraced || running.Check.Setup != "", read: map[string]bool{}, saved: map[string]bool{}}
	b.ctx, b.stop = context.WithCancelCause(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running[b] = true; e.redefined[b.Check.Name] {
		b.stopFor(config.FileName)
	}
	return b.ctx, b
}

// batch is a running batch, with the files that it has used so far.
type batch struct {
	engine.Running
	edits *Edits
	ctx   context.Context
	stop  context.CancelCauseFunc
	// untraced says that an edit may be its own, or its setup's, since those writes are not seen.
	untraced bool

	mu sync.Mutex
	// read has, by absolute path, true for a file that it read and false for one that it writes itself.
	read map[string]bool
	// saved has its inputs that were edited, and stoppedFor those that caused it to be stopped.
	saved      map[string]bool
	stoppedFor []depgraph.Input
	timer      *time.Timer
}

func (b *batch) Reads(abs string) {
	// Git rewrites its files without changing what they mean.
	rel, _ := b.edits.ws.Relative(abs)
	if b.edits.ws.InStore(rel) || strings.Contains("/"+rel, "/.git/") {
		return
	}
	dir, _ := workspace.Split(rel)
	b.edits.watch(dir)
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, used := b.read[abs]; !used {
		b.read[abs] = true
	}
}

func (b *batch) Writes(abs string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.read[abs] = false
}

func (b *batch) End() []depgraph.Input {
	b.edits.mu.Lock()
	delete(b.edits.running, b)
	b.edits.mu.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop(nil)
	return b.stoppedFor
}

// invalidatedBy reports whether a change at rel is reason to stop. An untraced batch is
// stopped in the first round only, so that one which rewrites its inputs gets to its end.
func (b *batch) invalidatedBy(rel string) bool {
	abs := b.edits.ws.Absolute(rel)
	if st, _ := stamp.Of(abs); st.Kind != stamp.Absent && st.Changed < b.Attempt.Start || b.untraced && b.Round > 1 {
		return false
	}
	declared := b.Attempt.Declares(rel)
	b.mu.Lock()
	defer b.mu.Unlock()
	read, used := b.read[abs]
	return read || !used && declared
}

func (b *batch) stopSoon(rel string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delay := stopDelay
	if b.untraced {
		delay = untracedDelay
	}
	if b.saved[rel] = true; b.timer != nil {
		b.timer.Stop()
	}
	b.timer = time.AfterFunc(delay, func() {
		b.mu.Lock()
		saved := slices.Collect(maps.Keys(b.saved))
		b.mu.Unlock()
		// To stop a check that has emptied or removed a file in order to write it anew would lose that file.
		if !b.untraced || !slices.ContainsFunc(saved, func(rel string) bool {
			st, _ := stamp.Of(b.edits.ws.Absolute(rel))
			return st.Size == 0
		}) {
			b.stopFor(saved...)
		}
	})
}

func (b *batch) stopFor(files ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return // it has ended
	}
	for _, rel := range files {
		b.stoppedFor = append(b.stoppedFor, depgraph.Input{Kind: depgraph.File, Name: rel})
	}
	b.stop(errEdited)
}
