package hook

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/evidence"
	"revalidate/internal/follow"
	"revalidate/internal/result"
	"revalidate/internal/trace"
)

const (
	// workerLife bounds a worker whose checks have no timeout of their own.
	workerLife = time.Hour
	// workerPoll is how often a worker looks for edits and for a later run.
	workerPoll = 50 * time.Millisecond
	// saveDelay is how long a worker lets results gather before it looks at them. Receipts reach the store within it.
	saveDelay = 120 * time.Millisecond
	// maxEarlyUnits bounds the units that run ahead of the rest of their check.
	maxEarlyUnits = 50
)

// worker is the process of one background run. Once a later run has begun, it starts no more
// checks and saves no status. It finishes the checks that it has started, unless an edit makes them stale.
type worker struct {
	*conversation
	run int
	// latest ends when a later run begins.
	latest context.Context

	// saving guards status, and is held while a state is assessed.
	saving sync.Mutex
	status status

	mu sync.Mutex
	// running has the checks that are not over, due those with results that nobody has looked at, and failing those that may have a failure.
	running, due, failing map[string]bool
	wake                  chan struct{}
}

// Work is the whole life of a worker, for the run of that number in a conversation.
func Work(ctx context.Context, request engine.Request, conversationID string, run int) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c, err := open(ctx, request, request.Dir, conversationID, request.Now().Add(workerLife))
	if err != nil {
		return err
	}
	defer c.engine.Store.LockShared(c.workersLock())()
	defer trace.Close() // while the lock still makes hooks wait
	defer c.engine.Close()
	latest, supersede := context.WithCancel(ctx)
	defer supersede()
	w := &worker{
		conversation: c, run: run, latest: latest, status: load[status](c.records, statusRecord),
		running: map[string]bool{}, due: map[string]bool{}, failing: map[string]bool{}, wake: make(chan struct{}, 1),
	}
	w.status.Run, w.status.Done, w.status.Error = run, false, ""
	edits := follow.New(c.engine.Workspace, func(string) {})
	go w.poll(c.turn.RunBegan, edits, supersede, stop)
	if err = c.configErr; err == nil {
		err = w.work(edits)
	}
	if err != nil && latest.Err() == nil {
		w.save(func(st *status) { st.Done, st.Error = true, err.Error() })
	}
	return err
}

// poll passes on the edits that hooks have logged since a time, and notices when the run is no longer wanted.
func (w *worker) poll(seen time.Time, edits *follow.Edits, supersede, stop func()) {
	for ; w.ctx.Err() == nil; time.Sleep(workerPoll) {
		switch t := load[turn](w.records, turnRecord); {
		case t.Stopped >= w.run || t.Run < w.run: // the latter means that the store is gone
			stop()
		case t.Run > w.run:
			supersede()
		}
		for _, e := range w.editsSince(seen) {
			edits.Saved(e.Path)
			seen = e.Time
		}
	}
}

func (w *worker) work(edits *follow.Edits) error {
	var early []string
	var watching sync.WaitGroup
	meanwhile, end := context.WithCancel(w.latest)
	defer end()
	o := w.options()
	o.Starting, o.Follow, o.Progress = w.latest, edits.Follow, w.progress
	begin := func(s *engine.State) bool {
		w.begin(s)
		watching.Go(func() { w.watchResults(meanwhile) })
		return true
	}
	o.Proceed = func(s *engine.State) bool {
		if early = w.earlyUnits(s); len(early) == 0 {
			return begin(s)
		}
		w.begin(s)
		return false
	}
	s, err := w.engine.Run(w.ctx, o)
	if len(early) > 0 {
		first := o
		first.Names, first.ConfigNames, first.Proceed, first.Progress = early, true, nil, nil
		_, _ = w.engine.Run(w.ctx, first) // the whole run meets any error again
		o.Proceed = begin
		s, err = w.engine.Run(w.ctx, o)
	}
	end()
	if watching.Wait(); err != nil || w.latest.Err() != nil {
		return err
	}
	// From here on nothing is worth finishing for a later run's sake.
	last := *w.conversation
	last.ctx = w.latest
	w.takeIn(&last, s, true, true)
	if w.save(func(st *status) { st.Done = true }); len(w.status.Problems) == 0 && w.hasTests() && !w.isAwaited() {
		a := last.attribute(s)
		defer a.close()
		evidence.Review(w.latest, w.engine, s, last.evidenceRequest(a)) // the end of the turn finds the results in the store
	}
	return nil
}

// isAwaited reports whether the main agent is ending its turn, and so is about to do the rest itself.
func (w *worker) isAwaited() bool {
	unlock, free := w.engine.Store.TryLock(w.records.LockName("agent", ""))
	if free {
		unlock()
	}
	return !free
}

func (w *worker) hasTests() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(w.engine.Project.Checks)), w.isTest)
}

// earlyUnits names the build steps and the last failures of the test checks that may take longer than a hook waits.
// A test check gives all its results at its end, so these run ahead of the rest.
func (w *worker) earlyUnits(s *engine.State) (names []string) {
	for check := range s.Plan.All() {
		var some []string
		var rest time.Duration
		for u := range check.Runnable() {
			switch {
			case u.FailedLast() || u.Auxiliary && u.Hides == "":
				some = append(some, depgraph.Ref{Check: check.Name, Unit: u.Name}.String())
			case u.Last != nil:
				rest += u.Last.Duration
			}
		}
		if w.isTest(check.Name) && rest > w.hooks.Budget && len(some) <= maxEarlyUnits {
			names = append(names, some...)
		}
	}
	return names
}

// begin saves what is known before anything runs.
func (w *worker) begin(s *engine.State) {
	w.mu.Lock()
	clear(w.running)
	for check := range s.Plan.All() {
		if check.HasWork() {
			w.running[check.Name] = true
		}
	}
	w.mu.Unlock()
	w.takeIn(w.conversation, s, true, false)
}

func (w *worker) progress(e result.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	check := depgraph.ParseRef(e.Name).Check
	switch {
	case e.Kind == result.Started:
		w.running[check] = true
		return
	case e.Kind == result.Saved:
		delete(w.running, check)
	case e.Kind == result.Finished && (e.Failed > 0 || e.Count == 0): // after a wait, another run may have found a failure
		w.failing[check] = true
	default:
		return
	}
	w.due[check] = true
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// watchResults saves the results of the checks that end, or fail, while others are still running.
func (w *worker) watchResults(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(saveDelay):
		}
		w.mu.Lock()
		due, failing, running := w.due, maps.Clone(w.failing), len(w.running)
		w.due = map[string]bool{}
		w.mu.Unlock()
		if running == 0 {
			continue // the run is about to end
		}
		var checks []string
		for check := range due {
			if failing[check] || w.hadProblem(check) {
				checks = append(checks, check)
			}
		}
		w.lookAt(ctx, checks)
	}
}

// hadProblem reports whether a check had a problem whose fate is open.
func (w *worker) hadProblem(check string) bool {
	w.saving.Lock()
	defer w.saving.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(w.status.Former)), func(f former) bool { return f.Check == check && f.Fate == undecided })
}

// lookAt saves where some checks stand. It uses an engine of its own, since the worker's is busy.
func (w *worker) lookAt(ctx context.Context, checks []string) {
	if w.save(func(*status) {}); len(checks) == 0 {
		return
	}
	c, err := open(ctx, w.engine.Request, w.engine.Workspace.Root(), w.id, w.deadline)
	if err != nil {
		return // the end of the run has these results too
	}
	defer c.engine.Close()
	if s, err := c.engine.Status(ctx, engine.Options{Names: checks, ConfigNames: true}); err == nil && ctx.Err() == nil {
		w.takeIn(c, s, false, true)
	}
}

// takeIn saves the problems of a state. With learn, it goes on to find out which of them were there at the origin.
func (w *worker) takeIn(c *conversation, s *engine.State, whole, learn bool) {
	if !fails(s) {
		w.save(func(st *status) { st.update(s, nil, whole) })
		return
	}
	a := c.attribute(s)
	defer a.close()
	show := func(guess bool) *assessment {
		found := c.assess(a, c.editsSince(c.turn.Began), guess)
		problems := slices.DeleteFunc(found.problems, func(p problem) bool { return p.Unit != nil && wasEdited(p.Unit) })
		w.save(func(st *status) { st.update(s, problems, whole) })
		return found
	}
	if unsure := show(true).unsure; learn && len(unsure) > 0 {
		if c.learnBaseline(a, unsure); c.ctx.Err() == nil {
			show(false)
		}
	}
}

// wasEdited reports whether a unit has no verdict only because its inputs changed while it ran.
func wasEdited(u *result.Unit) bool {
	return u.State == depgraph.Errored && u.Reasons[0].Kind == depgraph.Moved
}

// save changes the status and saves it, unless a later run has begun.
func (w *worker) save(change func(*status)) {
	w.saving.Lock()
	defer w.saving.Unlock()
	change(&w.status)
	w.mu.Lock()
	w.status.Running = slices.Sorted(maps.Keys(w.running))
	w.mu.Unlock()
	if unlock, err := w.lock(w.records.LockName("turn", "")); err == nil {
		defer unlock()
		if load[turn](w.records, turnRecord).Run == w.run {
			_ = save(w.records, statusRecord, w.status) // the end of the turn does without it
		}
	}
}
