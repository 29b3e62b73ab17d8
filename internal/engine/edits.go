package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
)

// Edits carries news of saved files into a run, so that a check whose result is
// void already does not run to its end. Nothing rests on it: a run that is not
// told finds out afterwards. The zero value is ready for use.
type Edits struct {
	mu      sync.Mutex
	running map[*attempt]bool
}

var errEdited = errors.New("one of its inputs was edited")

// exposure is what a running attempt depends on so far.
type exposure struct {
	stop context.CancelCauseFunc

	mu sync.Mutex
	// paths has true for a file that it looked at, and false for one that it writes itself.
	paths map[string]bool
	by    []depgraph.Input
}

// Saved stops each running check that declares or has read the file at rel.
func (e *Edits) Saved(rel string) {
	e.mu.Lock()
	running := slices.Collect(maps.Keys(e.running))
	e.mu.Unlock()
	for _, a := range running {
		abs, x := a.ws.Absolute(rel), a.exposure
		if st, _ := stamp.Of(abs); st.Kind != stamp.Absent && st.Changed < a.start {
			continue // old news
		}
		declared := a.declares(rel)
		x.mu.Lock()
		if looked, touched := x.paths[abs]; looked || !touched && declared {
			x.by = append(x.by, depgraph.Input{Kind: depgraph.File, Name: rel})
			x.stop(errEdited)
		}
		x.mu.Unlock()
	}
}

// follow returns the context for an attempt's run, and what to call after it.
func (e *Edits) follow(a *attempt) (context.Context, func()) {
	if e == nil {
		return a.ctx, func() {}
	}
	ctx, stop := context.WithCancelCause(a.ctx)
	a.exposure = &exposure{stop: stop, paths: map[string]bool{}}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running == nil {
		e.running = map[*attempt]bool{}
	}
	e.running[a] = true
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
	x.mu.Lock()
	defer x.mu.Unlock()
	if _, touched := x.paths[abs]; !looked || !touched {
		x.paths[abs] = looked
	}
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
	return slices.ContainsFunc(a.baselines(), func(b *baseline) bool { return b.files[rel] })
}
