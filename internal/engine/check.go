package engine

import (
	"context"
	"sync"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/project"
	"revalidate/internal/record"
	"revalidate/internal/result"
	"revalidate/internal/sched"
)

// checkTask runs the stale units of one check in one round.
type checkTask struct {
	runner   *runner
	check    *project.Check
	plan     *depgraph.CheckPlan
	recorder *record.Check
	// queued is how many of its units the display of progress expects.
	queued int
	// ran says that it, or a check that it waits for, has run. Those that wait for it must then look again.
	ran bool
	// mu guards the Runs of the plan against a checker that reads the history of another batch.
	mu sync.Mutex
}

// run takes the check's locks and runs its units. It calls yield before it waits for a lock, the cluster or the store.
func (t *checkTask) run(needsRan bool, yield func()) {
	r, c := t.runner, t.runner.command
	source := c.snapshot.Source
	defer r.tell(result.Event{Kind: result.Saved, Name: t.check.Name})
	if needsRan {
		t.ran = true
		c.recorder.FilesMayHaveChanged()
		snap := source.Take()
		c.planner.Update(snap, c.plan, t.plan)
		if r.server != nil {
			r.fetchShared(snap, t.plan)
		}
	}
	// A need that has just run is still stale in the plan, so this check then waits for the next round.
	c.plan.Block(t.plan, false)
	if !t.plan.HasWork() || r.starting.Err() != nil {
		t.expect(0)
		return
	}
	t.ran = true
	if t.onCluster() {
		yield()
	}
	unlock, waited, err := t.lock(yield)
	if err != nil {
		t.expect(0)
		return
	}
	defer unlock()
	if c.planner.ReloadIfOthersRan(t.plan, waited) {
		c.recorder.WritesUnseen()
		c.planner.Update(source.Take(), c.plan, t.plan)
		c.plan.Block(t.plan, false)
	}
	units := t.unitsToRun()
	t.expect(len(units))
	if len(units) == 0 {
		return
	}
	t.recorder = c.recorder.Check(t.check, t.plan)
	t.runUnits(units)
	t.recorder = nil // it holds a reading of every declared file, and the task lives as long as the round
	c.tools.ForgetUnsaved()
	// Only the lock has to wait for the store, so the next check starts meanwhile.
	yield()
	source.Journal.Flush()
}

// expect tells the display of progress how many units are to run.
func (t *checkTask) expect(units int) {
	t.runner.tell(result.Event{Kind: result.Queued, Name: t.check.Name, Count: units - t.queued})
}

func (t *checkTask) onCluster() bool {
	return t.check.Remote && t.runner.command.options.Remote.Exec && t.runner.server != nil
}

// lock takes the check's own lock, so that commands which start together share the work, and then
// the one that its config names. No lock is held while waiting for another check, so none can deadlock.
func (t *checkTask) lock(yield func()) (unlock func(), waited bool, err error) {
	r, source := t.runner, t.runner.command.snapshot.Source
	names := []string{"check\x00" + source.Workspace.Root() + "\x00" + t.check.Name}
	if t.check.Lock != "" {
		names = append(names, "lock\x00"+t.check.Lock)
	}
	unlock, err = sched.LockAll(r.starting, source.Store, names, func() {
		waited = true
		yield()
		r.tell(result.Event{Kind: result.Waiting, Name: t.check.Name})
	})
	if waited {
		r.command.recorder.FilesMayHaveChanged()
		r.tell(result.Event{Kind: result.Finished, Name: t.check.Name})
	}
	return unlock, waited, err
}

// unitsToRun returns the units to run now: first those that failed last time, then the rest, each in order of name.
func (t *checkTask) unitsToRun() []depgraph.Unit {
	var failed, others []depgraph.Unit
	for u := range t.plan.Runnable() {
		t.plan.StartRun(u)
		switch {
		// How long a build took says little: its cache may have been cold, and keeps what a stopped build did.
		case t.runner.budget.Limited() && !u.Auxiliary && !t.runner.budget.Fits(t.expectedTime(u)):
			u.Run.Add(depgraph.Stopped(u.Name, checkers.ErrBudget))
		case u.FailedLast():
			failed = append(failed, u.Unit)
		default:
			others = append(others, u.Unit)
		}
	}
	return append(failed, others...)
}

// expectedTime takes a unit that a budget stopped to need twice what it got. A
// failure's time does not count against a unit that passed in less, since it may have hung.
func (t *checkTask) expectedTime(u *depgraph.UnitPlan) (usual time.Duration) {
	c := t.runner.command
	if u.Last != nil {
		usual = u.Last.Duration
	}
	if pass := depgraph.LastPass(c.planner.History(t.plan, u)); pass != nil {
		usual = min(usual, pass.Duration)
	}
	attempt, _ := c.snapshot.Source.Store.LastInconclusiveRun(t.check.Name, u.Name)
	return max(usual, 2*attempt.Stopped)
}

// runUnits runs units in batches, between the check's setup and its teardown.
func (t *checkTask) runUnits(units []depgraph.Unit) {
	r, f := t.runner, t.setUp(units)
	ready := f.err == nil
	if ready {
		slots := r.cores
		if t.onCluster() {
			slots = r.cluster
		}
		sched.Each(r.ctx, slots, t.check.Lock != "", t.check.Checker.Batches(units), func(units []depgraph.Unit) { t.runBatch(units, slots, f) })
	}
	f.tearDown()
	for _, u := range units {
		switch run := t.plan.Runs[u.Name]; {
		case r.ctx.Err() != nil && run.Rounds == 0:
			run.Add(depgraph.Stopped(u.Name, context.Cause(r.ctx)))
		case !ready:
			run.Add(t.recorder.NoVerdict(r.command.snapshot.Source, u.Name, f.log, depgraph.ErrorReason(f.err)))
		}
	}
	if f.err != nil && r.command.options.FailFast {
		r.stop(errFailFast)
	}
}
