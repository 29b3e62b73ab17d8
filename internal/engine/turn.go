package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"revalidate/depgraph"
)

// turn runs the stale units of one check. It calls yield before it waits for a lock, the cluster or the store.
func (s *session) turn(t *checkRun, yield func()) {
	taken := 0
	defer func() { s.tell(Event{Kind: Queued, Name: t.Name, Count: taken - t.queued}) }()
	if s.needsRan(t) {
		// Its own dependants must look again too, whether or not it runs.
		t.ran = true
		s.markQuiet()
		w := s.now()
		w.assess(t)
		w.borrow([]*checkRun{t})
	}
	if s.block(t, false); !t.hasWork() || s.ctx.Err() != nil {
		return
	}
	if s.onCluster(t) {
		yield()
	}
	t.ran = true

	// The check's lock makes runs that start together share the work. No lock is
	// held while waiting for another check, and these two are always taken in this order.
	locks := []string{"check\x00" + s.ws.Root() + "\x00" + t.Name}
	if t.Lock != "" {
		locks = append(locks, "lock\x00"+t.Lock)
	}
	for _, name := range locks {
		waited := false
		unlock, err := s.store.Lock(s.ctx, name, func() {
			if yield(); !waited {
				waited = true
				s.tell(Event{Kind: Waiting, Name: t.Name})
			}
		})
		if waited {
			s.markQuiet()
			s.tell(Event{Kind: Finished, Name: t.Name})
		}
		if err != nil {
			return
		}
		defer unlock()
	}
	if s.othersRan(t) {
		t.shelf = nil
		s.writes.unknown.Store(true)
		s.now().assess(t)
		s.block(t, false)
	}
	if units := s.takeUp(t); len(units) > 0 {
		s.tell(Event{Kind: Queued, Name: t.Name, Count: len(units) - t.queued})
		taken, t.queued = len(units), len(units)
		s.runUnits(t, units)
		s.probes.expire()
		// Only the lock has to wait for the store, so the next check starts meanwhile.
		yield()
		s.journal.flush()
	}
}

// othersRan reports whether another process has recorded one of the check's stale units since they were loaded.
func (s *session) othersRan(t *checkRun) bool {
	var names []string
	for i := range t.units {
		if t.runnable(&t.units[i]) {
			names = append(names, t.units[i].Name)
		}
	}
	shelf := s.store.Load(t.Name, names...)
	return slices.ContainsFunc(names, func(name string) bool {
		was, is := newest(t.shelf.History(name)), newest(shelf.History(name))
		return is != nil && (was == nil || !was.Time.Equal(is.Time))
	})
}

// takeUp returns the units to run now, those that failed last time first.
func (s *session) takeUp(t *checkRun) []depgraph.Unit {
	var failed, others []depgraph.Unit
	for i := range t.units {
		u := &t.units[i]
		if !t.runnable(u) {
			continue
		}
		last := newest(t.history(u))
		if u.runs == nil {
			if u.runs = (&runs{why: u.decision.Reasons}); u.decision.Receipt != nil && u.decision.Receipt.Verdict == depgraph.Fail {
				u.runs.retried = u.decision.Receipt
			}
			if t.runs == nil {
				t.runs = map[string]*runs{}
			}
			t.runs[u.Name] = u.runs
			u.runs.expect(last)
		}
		switch left, limited := s.TimeLeft(); {
		// How long a build took says little: its cache may have been cold, and keeps what a stopped one did.
		case limited && !u.Auxiliary && s.expectedTime(t, u, last) > left:
			u.runs.cutShort(errBudget)
		case last != nil && last.Verdict == depgraph.Fail:
			failed = append(failed, u.Unit)
		default:
			others = append(others, u.Unit)
		}
	}
	// Units of one file stay together, so that a batch names the file once.
	return append(failed, others...)
}

// expectedTime takes a unit that a budget stopped to need twice what it got. It does
// not hold a failure's time against one that passed in less: it may have hung.
func (s *session) expectedTime(t *checkRun, u *unit, last *depgraph.Receipt) time.Duration {
	var usual time.Duration
	if last != nil {
		usual = last.Duration
	}
	if pass := depgraph.LastPass(t.history(u)); pass != nil {
		usual = min(usual, pass.Duration)
	}
	attempt, _ := s.store.LastAttempt(t.Name, u.Name)
	return max(usual, 2*attempt.Stopped)
}

// expect prepares for a run like the last. Git rewrites its index and a build
// touches its binary without changing either, which only a reading from before the run can show.
func (r *runs) expect(last *depgraph.Receipt) {
	if last == nil {
		return
	}
	for o := range last.Observations() {
		if o.Input.Kind == depgraph.Git || o.Input.Kind == depgraph.File && last.Unit == "" {
			r.suspects = append(r.suspects, o.Input)
		}
		r.blind = r.blind || o.Input.Kind == depgraph.Glob && o.Input.Name == "**"
	}
}

func (r *runs) cutShort(cause error) {
	r.state, r.problem = depgraph.Stale, []depgraph.Reason{{Kind: depgraph.CutShort, Message: cause.Error()}}
}

// runUnits runs units between the check's setup and teardown.
func (s *session) runUnits(t *checkRun, units []depgraph.Unit) {
	defer func() { t.baseline = nil }()
	fixture := s.setUp(t)
	var waiting []*attempt // for the teardown, which shows what was only a fixture
	ready := fixture.err == nil
	if ready {
		var mu sync.Mutex
		s.runBatches(t, units, func(a *attempt) {
			if t.Teardown == "" {
				a.conclude(nil)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			waiting = append(waiting, a)
		})
	}
	made := fixture.tearDown(waiting)
	for _, a := range waiting {
		for i := range a.results {
			if r := &a.results[i]; fixture.err != nil && r.Verdict != depgraph.Fail {
				r.Verdict, r.Err, r.Log = 0, fixture.err, slices.Concat(r.Log, fixture.log)
			}
		}
		a.conclude(made)
	}
	for _, u := range units {
		switch r := t.runs[u.Name]; {
		case s.ctx.Err() != nil && r.rounds == 0:
			r.cutShort(context.Cause(s.ctx))
		case !ready:
			s.noVerdict(t, t.find(u.Name), fixture.log, errorReason(fixture.err))
		}
	}
	if fixture.err != nil && s.FailFast {
		s.cancel(errFailFast)
	}
}

// runBatches runs each batch on a free core, and again as long as it has retries.
func (s *session) runBatches(t *checkRun, units []depgraph.Unit, done func(*attempt)) {
	var wg sync.WaitGroup
	defer wg.Wait()
	slots := s.slotsFor(t)
	for _, batch := range t.checker.Batches(units) {
		select {
		case slots <- struct{}{}:
		case <-s.ctx.Done():
			return
		}
		wg.Go(func() {
			defer func() { <-slots }()
			if s.ctx.Err() != nil {
				return
			}
			for _, u := range batch {
				t.runs[u.Name].rounds++
			}
			name := fullName(t.Name, batch[0].Name)
			s.tell(Event{Kind: Started, Name: name, Count: len(batch)})
			left := batch
			for try := 0; try <= t.Retries && len(left) > 0 && s.ctx.Err() == nil; try++ {
				a := s.attempt(t, left)
				left = a.notPassing()
				done(a)
			}
			s.tell(Event{Kind: Finished, Name: name, Count: len(batch), Failed: len(left)})
			if s.FailFast && slices.ContainsFunc(left, func(u depgraph.Unit) bool { return !t.runs[u.Name].moved() }) {
				s.cancel(errFailFast)
			}
		})
		if t.Lock != "" {
			wg.Wait()
		}
	}
}

// moved reports whether the latest run counts for nothing because its inputs changed under it.
func (r *runs) moved() bool { return r.state == "" && len(r.problem) > 0 }
