package engine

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
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// Edits carries news of saved files into a run, so that a check whose result is
// void already does not run to its end. Nothing rests on it: a run that is not
// told finds out afterwards. The zero value is ready for use.
type Edits struct {
	// Watch, if set, is told of a folder before a running check reads a file in it.
	Watch func(dir string)

	mu      sync.Mutex
	running map[*attempt]bool
	// redefined has the checks that were stopped because the config no longer defines them so.
	redefined map[string]bool
	outrun    bool
}

const (
	// A check is stopped once its inputs have been left alone for stopDelay, so
	// that it does not start again in the middle of a burst of saves.
	stopDelay = 60 * time.Millisecond
	// doubtfulDelay takes its place for a check that may be making the edits itself.
	doubtfulDelay = 500 * time.Millisecond
)

var errEdited = errors.New("one of its inputs was edited")

// exposure is what a running attempt depends on so far.
type exposure struct {
	attempt *attempt
	ctx     context.Context
	stop    context.CancelCauseFunc
	// round counts the times that its units were started in this session.
	round int
	// doubtful says that an edit may be its own, or its setup's, since those writes are not traced.
	doubtful bool

	mu sync.Mutex
	// paths has true for a file that it looked at, and false for one that it writes itself.
	paths map[string]bool
	// saved has its inputs that were edited, and by those for whose sake it was stopped.
	saved map[string]bool
	by    []depgraph.Input
	timer *time.Timer
}

// Reset prepares for another run.
func (e *Edits) Reset() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.redefined, e.outrun = nil, false
}

// Redefined reports whether a check was given up because its definition changed.
func (e *Edits) Redefined() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.redefined) > 0
}

// Outrun reports whether an input was edited during a check's last try. Checks
// run one at a time by then, so that is nothing that they did to each other.
func (e *Edits) Outrun() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.outrun
}

// Saved stops each running check that declares or has read the file at rel or, if that is the config, that it redefines.
func (e *Edits) Saved(rel string) {
	e.mu.Lock()
	running := slices.Collect(maps.Keys(e.running))
	e.mu.Unlock()
	for _, a := range running {
		if rel == config.FileName {
			time.AfterFunc(stopDelay, func() { e.reconsider(a) })
		}
		if x := a.exposure; x.voidedBy(rel) {
			e.mu.Lock()
			e.outrun = e.outrun || x.round >= maxRounds
			e.mu.Unlock()
			x.stopSoon(rel)
		}
	}
}

// reconsider gives up a running check if the config now defines it otherwise, or not at all.
func (e *Edits) reconsider(a *attempt) {
	now, err := Open(a.ws.Root())
	if err != nil || len(now.checks) == 0 { // it may be half written
		return
	}
	if c := now.checks[a.check.Name]; c != nil && c.definitionDigest() == a.check.definitionDigest() {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running[a] {
		if e.redefined == nil {
			e.redefined = map[string]bool{}
		}
		e.redefined[a.check.Name] = true
		a.exposure.stopFor(config.FileName)
	}
}

// follow returns the context for an attempt's run, and what to call after it.
func (e *Edits) follow(a *attempt) (context.Context, func()) {
	if e == nil {
		return a.ctx, func() {}
	}
	ctx, stop := context.WithCancelCause(a.ctx)
	runs := a.check.runs[a.units[0].Name]
	a.exposure = &exposure{
		attempt: a, ctx: ctx, stop: stop, paths: map[string]bool{}, saved: map[string]bool{}, round: runs.rounds,
		doubtful: !a.check.Trace || trace.Unavailable() != "" || runs.blind || a.check.Setup != "",
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running == nil {
		e.running = map[*attempt]bool{}
	}
	if e.running[a] = true; e.redefined[a.check.Name] {
		a.exposure.stopFor(config.FileName)
	}
	return ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.running, a)
		stop(nil)
	}
}

func (x *exposure) note(abs string, looked bool) {
	if x == nil {
		return
	}
	a := x.attempt
	if rel, _ := a.ws.Relative(abs); looked {
		// Git rewrites its files without changing what they mean.
		if a.ws.InStore(rel) || strings.Contains("/"+rel, "/.git/") {
			return
		}
		if dir, _ := workspace.Split(rel); a.Edits.Watch != nil {
			a.Edits.Watch(dir)
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if _, touched := x.paths[abs]; !looked || !touched {
		x.paths[abs] = looked
	}
}

// voidedBy reports whether a change at rel is reason to stop. A doubtful attempt is
// stopped in the first round only, so that one which rewrites its inputs gets to its end.
func (x *exposure) voidedBy(rel string) bool {
	a := x.attempt
	abs := a.ws.Absolute(rel)
	if st, _ := stamp.Of(abs); st.Kind != stamp.Absent && st.Changed < a.start || x.doubtful && x.round > 1 {
		return false
	}
	declared := a.declares(rel)
	x.mu.Lock()
	defer x.mu.Unlock()
	looked, touched := x.paths[abs]
	return looked || !touched && declared
}

func (x *exposure) stopSoon(rel string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delay := stopDelay
	if x.doubtful {
		delay = doubtfulDelay
	}
	if x.saved[rel] = true; x.timer != nil {
		x.timer.Stop()
	}
	x.timer = time.AfterFunc(delay, func() {
		x.mu.Lock()
		saved := slices.Collect(maps.Keys(x.saved))
		x.mu.Unlock()
		// To stop a check that has emptied or removed a file in order to write it anew would lose that file.
		if !x.doubtful || !slices.ContainsFunc(saved, func(rel string) bool {
			st, _ := stamp.Of(x.attempt.ws.Absolute(rel))
			return st.Size == 0
		}) {
			x.stopFor(saved...)
		}
	})
}

func (x *exposure) stopFor(files ...string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ctx.Err() != nil {
		return // it is over
	}
	for _, rel := range files {
		x.by = append(x.by, depgraph.Input{Kind: depgraph.File, Name: rel})
	}
	x.stop(errEdited)
}

// edited returns the files for whose sake the attempt was stopped.
func (x *exposure) edited() []depgraph.Input {
	if x == nil {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.by)
}

// baselines returns all that was noted before the run.
func (a *attempt) baselines() []*baseline {
	a.mu.Lock()
	defer a.mu.Unlock()
	all := slices.Concat([]*baseline{a.common}, a.guards, slices.Collect(maps.Values(a.each)))
	if a.whole != nil {
		all = append(all, a.whole)
	}
	return all
}

func (a *attempt) declares(rel string) bool {
	return slices.ContainsFunc(a.baselines(), func(b *baseline) bool { return b.files[rel] != nil })
}
