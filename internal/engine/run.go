package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/trace"
)

// Why a run stops early.
var (
	errFailFast = errors.New("another check failed, and --fail-fast is set")
	errBudget   = checkers.ErrBudget
)

// Status reports where the selected units and commitments stand. It runs no check.
func (e *Engine) Status(ctx context.Context, o Options) (*Result, error) {
	return closed(e.Snapshot(ctx, o))
}

// Run runs the selected units that are stale, and reports where all stand afterwards.
func (e *Engine) Run(ctx context.Context, o Options) (*Result, error) {
	return closed(e.Settle(ctx, o))
}

func closed(s *Snapshot, err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	s.Close()
	return s.Result, nil
}

// Settle is like [Engine.Run]. The caller must Close the snapshot.
func (e *Engine) Settle(ctx context.Context, o Options) (*Snapshot, error) {
	began := time.Now()
	o.prepare = sync.OnceFunc(func() { go trace.Unavailable() })
	s, w, err := e.begin(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := s.findServer(); err != nil {
		s.end()
		return nil, err
	}
	defer s.server.close()
	if s.Proceed == nil || !slices.ContainsFunc(s.chosen, (*checkRun).hasWork) || s.Proceed(s.result(w)) {
		w = s.settle(w, began)
	}
	for s.Gate != nil && s.ctx.Err() == nil && w.requireEvidence() {
		s.assessAll(w)
		w = s.settle(w, time.Now())
	}
	s.journal.flush()
	w.share()
	return w.snapshot(), nil
}

func (e *Engine) begin(ctx context.Context, o Options) (*session, *world, error) {
	s := e.newSession(ctx, o)
	w := s.now()
	if err := cmp.Or(s.loadDecisions(), s.choose(w)); err != nil {
		s.end()
		return nil, nil, err
	}
	s.assessAll(w)
	return s, w, nil
}

// end saves what is left, and keeps the store within its size.
func (s *session) end() {
	s.cancel(nil)
	s.journal.flush()
	if !s.executed || !s.journal.grew {
		return
	}
	if !s.ws.HasDaemon() {
		s.ws.Settle()
	}
	if s.store.Size() > s.limit {
		_ = s.Collect(context.Background(), 0) // the next run tries again
	}
}

// maxSessionRounds ends a session in which new units never stop appearing.
const maxSessionRounds = 2 * maxRounds

// settle runs rounds until nothing is stale, and returns the world that the decisions then hold for.
//
// A later round takes what was edited meanwhile, or disturbed by a check beside
// it. So that this does not happen again, it runs one check at a time.
func (s *session) settle(w *world, began time.Time) *world {
	scan := time.Since(began)
	s.executed = true
	if s.Budget > 0 {
		s.deadline = began.Add(s.Budget)
		defer time.AfterFunc(s.Budget-scan, func() { s.cancel(errBudget) }).Stop()
	}
	if s.server != nil {
		w.borrow(s.chosen)
		s.blockAll()
		s.journal.flush()
	}
	for round := 0; round < maxSessionRounds && s.ctx.Err() == nil && slices.ContainsFunc(s.chosen, (*checkRun).hasWork); round++ {
		started, width := time.Now(), s.Jobs
		if round > 0 {
			width = 1
			s.markQuiet()
		}
		if round == maxRounds-1 {
			s.slots, s.jobsByDefault = make(chan struct{}, 1), false
		}
		s.schedule(width)
		// Looking at every file again at most doubles the cost of a round that
		// took longer than a scan. A shorter one is reported as of its start,
		// plus whatever its checks are known to have written.
		w = s.reassess(w, time.Since(started) > scan)
	}
	// What is still stale is not going to run, so nothing may count on it.
	if s.ctx.Err() == nil {
		for _, t := range s.chosen {
			s.block(t, false)
		}
	}
	return w
}

func (s *session) reassess(w *world, rescan bool) *world {
	written, unknown := s.writes.drain()
	view, looked := w.view.After(written)
	if rescan || unknown {
		view = s.ws.View()
	}
	// A check that has run may have shown that it reads what another left behind.
	looked = looked || slices.ContainsFunc(s.chosen, func(t *checkRun) bool { return t.ran && len(s.after[t.Name]) > 0 })
	if w = s.look(view); rescan || unknown || looked {
		s.assessAll(w)
		return w
	}
	for _, t := range s.chosen {
		if t.ran {
			w.decideAgain(t)
		}
	}
	s.blockAll()
	return w
}

// decideAgain decides on the units that this session has taken up.
func (w *world) decideAgain(t *checkRun) {
	flaws := sync.OnceValue(func() []depgraph.Reason { return w.flaws(t.declareCheck(w.view).inputs) })
	for name := range t.runs {
		if u := t.find(name); u != nil {
			w.decide(t, u, flaws)
		}
	}
}

func (t *checkRun) hasWork() bool {
	for i := range t.units {
		if t.runnable(&t.units[i]) {
			return true
		}
	}
	return false
}

func (t *checkRun) runnable(u *unit) bool {
	if t.idle || u.state() != depgraph.Stale || t.confined && !t.selected.has(u.Name) {
		return false
	}
	// A manual check costs too much to repeat unasked, and what was cut short stays so.
	return u.runs == nil || u.runs.state == "" && (!t.Manual || u.runs.rounds == 0)
}

// schedule gives every check its turn, after those that it needs, with up to width at work.
func (s *session) schedule(width int) {
	names := make([]string, len(s.chosen))
	for i, t := range s.chosen {
		names[i], t.ran, t.queued = t.Name, false, 0
		for n := range t.units {
			if t.runnable(&t.units[n]) {
				t.queued++
			}
		}
		s.tell(Event{Kind: Queued, Name: t.Name, Count: t.queued})
	}
	order, ready := depgraph.NewOrder(names, s.after)
	s.prioritize(ready)
	type event struct {
		name string // empty: a check gives up its place, to wait for a lock
		held bool   // it still held its place when it finished
	}
	events := make(chan event)
	for active, left := 0, len(names); left > 0; {
		if len(ready) > 0 && active < width {
			t := s.byName[ready[0]]
			ready = ready[1:]
			if !t.hasWork() && !s.needsRan(t) {
				ready, left = append(ready, order.Finish(t.Name)...), left-1
				continue
			}
			active++
			go func() {
				held := true
				s.turn(t, func() {
					if held {
						held = false
						events <- event{held: true}
					}
				})
				events <- event{t.Name, held}
			}()
			continue
		}
		e := <-events
		if e.held {
			active--
		}
		if e.name != "" {
			ready, left = append(ready, order.Finish(e.name)...), left-1
		}
	}
}

func (s *session) needsRan(t *checkRun) bool {
	return slices.ContainsFunc(s.after[t.Name], func(name string) bool { return s.byName[name].ran })
}

// prioritize puts the checks that failed last time first. On a budget the quick
// ones come next; otherwise the slow ones do, so that they do not finish last and alone.
func (s *session) prioritize(names []string) {
	type rank struct {
		passed int
		cost   time.Duration
	}
	ranks := map[string]rank{}
	for _, name := range names {
		t, r := s.byName[name], rank{passed: 1}
		for i := range t.units {
			if !t.runnable(&t.units[i]) {
				continue
			}
			if last := newest(t.history(&t.units[i])); last != nil {
				if r.cost += last.Duration; last.Verdict == depgraph.Fail {
					r.passed = 0
				}
			}
		}
		// Small differences are noise, and would only make the order unrepeatable.
		if r.cost = r.cost.Truncate(time.Second / 4); s.Budget == 0 {
			r.cost = -r.cost
		}
		ranks[name] = r
	}
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(ranks[a].passed, ranks[b].passed), cmp.Compare(ranks[a].cost, ranks[b].cost))
	})
}
