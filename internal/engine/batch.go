package engine

import (
	"context"
	"errors"
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/executor"
	"revalidate/internal/record"
	"revalidate/internal/result"
	"revalidate/internal/sched"
	"revalidate/internal/trace"
)

// runBatch runs units on a slot that it holds, and those that do not pass again while the check has retries.
func (t *checkTask) runBatch(units []depgraph.Unit, slots sched.Slots, f *fixture) {
	r := t.runner
	for _, u := range units {
		t.plan.Runs[u.Name].Rounds++
	}
	event := result.Event{Kind: result.Started, Name: depgraph.Ref{Check: t.check.Name, Unit: units[0].Name}.String(), Count: len(units)}
	r.tell(event)
	for try := 0; try <= t.check.Retries && len(units) > 0 && r.ctx.Err() == nil; try++ {
		b := t.newBatch(units, slots)
		b.watch.Sockets = f.files.Sockets
		b.run()
		units = b.notPassing()
		if !f.postpone(b) {
			b.record()
		}
	}
	event.Kind, event.Failed = result.Finished, len(units)
	r.tell(event)
	if r.command.options.FailFast && slices.ContainsFunc(units, func(u depgraph.Unit) bool { return t.plan.Runs[u.Name].Ending != depgraph.EndedVoid }) {
		r.stop(errFailFast)
	}
}

// batch is one call of a checker, and that checker's [checkers.Host].
type batch struct {
	task    *checkTask
	attempt *record.Attempt
	cores   sched.Cores
	// watch tells the command's Follower of reads and writes.
	watch trace.Watch
	ended record.Ended
}

// planned returns the plans of some units. One that a checker ran without being asked joins the command's runs.
func (t *checkTask) planned(units []depgraph.Unit) []*depgraph.UnitPlan {
	t.mu.Lock()
	defer t.mu.Unlock()
	planned := make([]*depgraph.UnitPlan, len(units))
	for i, u := range units {
		planned[i] = t.plan.Join(u)
	}
	return planned
}

func (t *checkTask) newBatch(units []depgraph.Unit, slots sched.Slots) *batch {
	b := &batch{task: t, attempt: t.recorder.Begin(t.runner.command.snapshot.Source.Take(), t.planned(units))}
	if t.check.Lock == "" { // a check with a lock runs one process at a time
		b.cores.Slots, b.cores.MayLend = slots, t.runner.mayLend
	}
	return b
}

// run calls the checker.
func (b *batch) run() {
	t, units := b.task, b.attempt.Ready
	if len(units) == 0 {
		return
	}
	ctx, options := t.runner.ctx, t.runner.command.options
	if options.Follow != nil {
		var follower Follower
		ctx, follower = options.Follow(ctx, Running{t.check, b.attempt, t.plan.Runs[units[0].Name].Rounds})
		b.watch.OnLook, b.watch.OnWrite = follower.Reads, follower.Writes
		defer func() { b.ended.Edited = follower.End() }()
	}
	b.ended.Results = t.check.Checker.Run(ctx, checkers.Job{
		Workspace: b.attempt.Before, Host: b, Units: units, Dir: t.check.DirFor(units[0]), Together: options.Gate,
		All: t.plan.Selected.All && t.plan.Share == nil, Shard: t.plan.Share != nil,
		Untraced: !t.check.Trace || trace.Unavailable() != "", Start: b.attempt.Start,
	})
	for _, r := range b.ended.Results {
		b.attempt.Include(t.planned(r.Units))
	}
}

// notPassing returns the units that ran and did not pass.
func (b *batch) notPassing() (units []depgraph.Unit) {
	for _, r := range b.ended.Results {
		if r.Verdict != depgraph.Pass && r.Verdict != depgraph.Skip && !r.Unstarted() && !errors.Is(r.Err, checkers.ErrGone) {
			units = append(units, r.Units...)
		}
	}
	return units
}

// record writes the receipts, and enters the outcomes in the plan.
func (b *batch) record() {
	t := b.task
	b.ended.Stopped = context.Cause(t.runner.ctx)
	outcomes := b.attempt.Finish(b.ended)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range outcomes {
		t.plan.Runs[o.Unit].Add(o)
	}
}

func (b *batch) Exec(ctx context.Context, c checkers.Command) (*checkers.Process, error) {
	r := b.task.runner
	job, where := executor.Job{Command: c, Timeout: b.task.check.Timeout}, executor.Executor(r.command.local)
	if b.task.onCluster() {
		job.Declared = b.attempt.Declared(c.For)
		where = &executor.Cluster{URL: r.server.URL, Client: r.server.Client, Failed: r.server.Unavailable, Local: r.command.local, Cores: r.cores}
	}
	if c.Lends {
		job.Activity = new(trace.Activity)
		defer b.cores.Lend(job.Activity)()
	}
	return b.attempt.Exec(ctx, where, job, b.watch)
}

func (b *batch) Core(ctx context.Context, c checkers.Claim) (release func(), ok bool) {
	return b.cores.Take(ctx, c.Rank, c.Borrow)
}

func (b *batch) Guard(inputs ...depgraph.Input) { b.attempt.Guard(inputs...) }

func (b *batch) History(unit string) depgraph.History {
	t, u := b.task, &depgraph.UnitPlan{Unit: depgraph.Unit{Name: unit}}
	t.mu.Lock()
	defer t.mu.Unlock()
	if run := t.plan.Runs[unit]; run != nil {
		u.Run = &depgraph.Run{Receipts: run.Receipts} // a copy, since another batch may add to it
	}
	return t.runner.command.planner.History(t.plan, u)
}
