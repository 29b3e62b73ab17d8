package engine

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/result"
	"revalidate/internal/sched"
	"revalidate/internal/share"
	"revalidate/internal/snapshot"
	"revalidate/internal/trace"
)

var errFailFast = errors.New("another check failed, and --fail-fast is set")

// interrupted reports whether a run was stopped from outside, and not by its own options.
func interrupted(ctx context.Context) bool {
	cause := context.Cause(ctx)
	return cause != nil && !errors.Is(cause, errFailFast) && !errors.Is(cause, checkers.ErrBudget)
}

// roundLimit ends a run in which new units never stop appearing. Each link in a chain of needs takes a round of its own.
func roundLimit(plan *depgraph.Plan) int {
	limit := 2 * depgraph.MaxRounds
	for c := range plan.All() {
		limit += min(1, len(c.After))
	}
	return limit
}

// remoteJobs bounds the commands that are on the cluster at once.
const remoteJobs = 64

// runner executes the plan of a command.
type runner struct {
	command *command
	ctx     context.Context
	stop    context.CancelCauseFunc
	// starting ends with ctx at the latest. No check starts after that.
	starting context.Context
	budget   sched.Budget
	// cores bounds the processes on this machine. mayLend allows more while some sleep, unless the user gave a number.
	cores   sched.Slots
	mayLend bool
	// server is nil if there is none, and cluster bounds the commands there.
	server  *share.Server
	cluster sched.Slots
}

var errConfigMoved = errors.New(config.FileName + " changed while the checks ran, so their verdicts may not be those that it asks for; run again")

// Run runs the selected units that are stale, and reports where all stand afterwards.
// If the config changes meanwhile, it goes on with the new one.
func (e *Engine) Run(ctx context.Context, o Options) (*State, error) {
	for try := 1; ; try++ {
		s, err := e.runOnce(ctx, o)
		// A caller that follows the run watches the config itself.
		if err != nil || !s.ranChecks() || ctx.Err() != nil || o.Follow != nil {
			return s, err
		}
		now, err := config.Load(e.Workspace.Root())
		switch {
		case err != nil:
			return nil, err
		case now.Digest == e.Project.Config.Digest:
			return s, nil
		case o.Gate || o.Audit != nil || o.Budget > 0 || try == depgraph.MaxRounds: // these have judged or spent something by the old one
			return nil, errConfigMoved
		}
		e.Project.Close()
		if err := e.LoadConfig(); err != nil {
			return nil, err
		}
	}
}

func (s *State) ranChecks() bool {
	return slices.ContainsFunc(s.Plan.Order, func(name string) bool { return len(s.Plan.Checks[name].Runs) > 0 })
}

func (e *Engine) runOnce(ctx context.Context, o Options) (*State, error) {
	began := time.Now()
	defer e.Workspace.ParseUntil(ctx) // neither --fail-fast nor the budget outlasts the run
	ctx, stop := context.WithCancelCause(ctx)
	e.stops = append(e.stops, func() { stop(nil) })
	c, err := e.newCommand(ctx, o)
	if err != nil {
		return nil, err
	}
	// Setting up the tracer takes a moment, which can pass while the rest is planned.
	c.planner.ExpectRun = sync.OnceFunc(func() { go trace.Unavailable() })
	r := &runner{command: c, ctx: ctx, stop: stop, cores: make(sched.Slots, runtime.GOMAXPROCS(0)), mayLend: true, cluster: make(sched.Slots, remoteJobs)}
	if r.starting = ctx; o.Starting != nil {
		starting, end := context.WithCancel(ctx)
		defer end()
		defer context.AfterFunc(o.Starting, end)()
		r.starting = starting
	}
	if o.Jobs > 0 {
		r.cores, r.mayLend = make(sched.Slots, o.Jobs), false
	}
	if o.Audit == nil {
		notify := func(notice string) { e.notices = append(e.notices, notice) }
		if r.server, err = share.Open(ctx, e.Project.Config.Remote, e.Request.Env, o.Remote, e.Store, notify); err != nil {
			return nil, err
		}
		defer r.server.Close()
	}
	c.snapshot.Source.WillRun = func(name string) bool {
		// The shared cache is asked for units by name, and shards divide them. A run that has left a check unlisted is not tried again.
		check := c.plan.Checks[name]
		return check != nil && check.Selected.All && !check.Idle && r.server == nil && o.Shard.Count == 0 && (len(check.Runs) == 0 || ctx.Err() != nil)
	}
	if o.Shard.Count > 0 {
		c.hideSiblingShards()
	}
	if err := c.makePlan(); err != nil {
		return nil, err
	}
	if o.Shard.Count > 0 {
		r.split()
	}

	if o.Proceed != nil && c.plan.HasWork() && !o.Proceed(c.state()) {
		return c.state(), nil
	}

	// A new store changes the workspace's folder, which must not seem to happen while a check runs.
	if e.ran = true; c.plan.HasWork() && e.Store.Create() {
		c.recorder.FilesMayHaveChanged()
	}
	r.execute(time.Since(began))
	for ctx.Err() == nil && c.planner.RequireEvidence(c.snapshot, c.plan) {
		c.planner.UpdateAll(c.snapshot, c.plan)
		r.execute(0)
	}
	if e.journal.Flush(); r.server != nil && o.Remote.Write && !interrupted(ctx) {
		r.server.Upload(c.snapshot, c.plan)
	}
	s := c.state()
	s.Executed = true
	return s, nil
}

// execute runs rounds until nothing is left to run. planning is how long the first plan took.
//
// A later round takes the units whose needs have run, and those whose inputs were edited meanwhile or
// changed by a check beside them. So that this does not happen again, it runs one check at a time.
func (r *runner) execute(planning time.Duration) {
	c := r.command
	if limit := c.options.Budget; limit > 0 {
		var stopTimer func()
		r.budget, stopTimer = sched.NewBudget(limit-planning, func() { r.stop(checkers.ErrBudget) })
		defer stopTimer()
	}
	if r.server != nil {
		r.fetchAllShared()
	}
	for round, limit := 1, roundLimit(c.plan); round <= limit && r.starting.Err() == nil && c.plan.HasWork(); round++ {
		began, width := time.Now(), cap(r.cores)
		if round > 1 {
			width = 1
			c.recorder.FilesMayHaveChanged()
		}
		if round == depgraph.MaxRounds { // a unit's last try, so not even the batches of one check run side by side
			r.cores, r.mayLend = make(sched.Slots, 1), false
		}
		ran := r.round(width)
		// Looking at every file again at most doubles the cost of a round that took longer than planning.
		// A shorter one is reported as of its start, plus whatever its checks are known to have written.
		r.replan(ran, time.Since(began) > planning)
	}
	// What is still stale is not going to run, so nothing may count on it.
	if r.starting.Err() == nil {
		c.plan.BlockAll(false)
	}
}

// round runs every check once, after those that it needs. It returns the checks that may have run.
func (r *runner) round(width int) (ran []*depgraph.CheckPlan) {
	plan := r.command.plan
	byName, tasks := make(map[string]*checkTask, len(plan.Order)), make([]sched.Task, 0, len(plan.Order))
	for c := range plan.All() {
		t := &checkTask{runner: r, plan: c, check: r.command.snapshot.Source.Project.Checks[c.Name]}
		needsRan := func() bool { return slices.ContainsFunc(c.After, func(name string) bool { return byName[name].ran }) }
		task := sched.Task{
			Name: c.Name, After: c.After,
			Needed: func() bool { return c.HasWork() || needsRan() },
			Run:    func(yield func()) { t.run(needsRan(), yield) },
		}
		for u := range c.Runnable() {
			if t.queued++; u.Last != nil {
				task.Cost, task.Urgent = task.Cost+u.Last.Duration, task.Urgent || u.FailedLast()
			}
		}
		r.tell(result.Event{Kind: result.Queued, Name: c.Name, Count: t.queued})
		byName[c.Name], tasks = t, append(tasks, task)
	}
	sched.Run(tasks, width, r.budget.Limited())
	for c := range plan.All() {
		if byName[c.Name].ran {
			ran = append(ran, c)
		}
	}
	return ran
}

// replan takes the snapshot after a round and updates the plan. Without rescan, it reads only what checks wrote.
func (r *runner) replan(ran []*depgraph.CheckPlan, rescan bool) {
	c, source := r.command, r.command.snapshot.Source
	written, unseen := c.recorder.TakeWrites()
	view, wasRead := c.snapshot.Files().After(written)
	if relist := source.TakeRelist(); rescan || unseen || relist {
		view, wasRead = source.Workspace.View(), true
	}
	c.snapshot = source.Of(view)
	// A check that has run may have shown that it reads what another left behind.
	if wasRead || slices.ContainsFunc(ran, func(c *depgraph.CheckPlan) bool { return len(c.After) > 0 }) {
		c.planner.UpdateAll(c.snapshot, c.plan)
		return
	}
	for _, check := range ran {
		c.planner.DecideRuns(c.snapshot, c.plan, check)
	}
	c.plan.BlockAll(true)
}

// fetchAllShared is fetchShared for the whole plan.
func (r *runner) fetchAllShared() {
	c := r.command
	c.mergeShards(r.server)
	r.fetchShared(c.snapshot, slices.Collect(c.plan.All())...)
	c.plan.BlockAll(true)
	c.snapshot.Source.Journal.Flush()
}

// fetchShared lets passes from the shared cache stand for stale units of some checks.
func (r *runner) fetchShared(snap *snapshot.Snapshot, checks ...*depgraph.CheckPlan) {
	planner := r.command.planner
	r.server.Fetch(snap, checks, planner.Mode, planner.Visible, func(c *depgraph.CheckPlan, passes []*depgraph.Receipt) {
		planner.AddShared(c, passes)
		planner.Decide(snap, r.command.plan, c)
	})
}

func (r *runner) tell(e result.Event) {
	if progress := r.command.options.Progress; progress != nil {
		progress(e)
	}
}
