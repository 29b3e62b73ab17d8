package hook

import (
	"context"
	"slices"
	"strconv"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/detach"
	"revalidate/internal/engine"
	"revalidate/internal/result"
)

const (
	// hookPoll is how often a hook that waits reads the status.
	hookPoll = 10 * time.Millisecond
	// workerStart is how long a worker may take to show that it lives, and workerEnd how long one may take to give up.
	workerStart = 3 * time.Second
	workerEnd   = 10 * time.Second
)

// workersLock names the lock that every worker of the conversation holds, shared, for as long as it lives.
func (c *conversation) workersLock() string { return c.records.LockName("workers", "") }

// working reports whether a worker lives, or is about to.
func (c *conversation) working() bool {
	if st := load[status](c.records, statusRecord); st.Run < c.turn.Run && c.turn.Stopped < c.turn.Run && c.now().Sub(c.turn.RunBegan) < workerStart {
		return true
	}
	unlock, free := c.engine.Store.TryLock(c.workersLock())
	if free {
		unlock()
	}
	return !free
}

// awaitWorkers returns when no worker lives, or at a time.
func (c *conversation) awaitWorkers(until time.Time) {
	for c.ctx.Err() == nil && c.now().Before(until) && c.working() {
		time.Sleep(hookPoll)
	}
}

// stopWorkers ends the conversation's workers with their checks.
func (c *conversation) stopWorkers() {
	if c.working() && c.updateTurn(func() error { c.turn.Stopped = c.turn.Run; return nil }) == nil {
		c.awaitWorkers(c.now().Add(workerEnd))
	}
}

// needsRun reports whether there is work for a new run, in a workspace with this digest.
func (c *conversation) needsRun(files depgraph.Digest) bool {
	st := load[status](c.records, statusRecord)
	switch {
	case files.Absent() || files.String() != c.turn.Files:
		return true
	case st.Run != c.turn.Run || !st.Done:
		return !c.working() // a host may kill what its hooks leave behind
	}
	// A change to a file that git ignores shows only in what it made stale.
	ctx, cancel := context.WithTimeout(c.ctx, c.hooks.Budget/2)
	defer cancel()
	s, err := c.engine.Status(ctx, engine.Options{Skip: c.hooks.Skip})
	return err == nil && ctx.Err() == nil && slices.ContainsFunc(s.Units, func(u result.Unit) bool {
		return u.State == depgraph.Stale && !u.LeftOut && !st.Stale[u.Name()] && slices.ContainsFunc(u.Reasons, isEdit)
	})
}

// startRun starts a worker for a workspace with this digest, unless another hook has just done so.
func (c *conversation) startRun(files depgraph.Digest) error {
	seen := c.turn.Run
	return c.updateTurn(func() error {
		t := &c.turn
		if t.Run != seen && t.Files == files.String() {
			return nil
		}
		t.Run, t.RunBegan, t.Files = t.Run+1, c.now(), files.String()
		root := c.engine.Workspace.Root()
		cmd, err := detach.Command("-C", root, "hook-worker", "--", c.id, strconv.Itoa(t.Run))
		if err == nil {
			err = save(c.records, turnRecord, t)
		}
		if err != nil {
			return err
		}
		cmd.Dir, cmd.Env = root, c.engine.Request.Env
		if c.engine.Request.Env.Get("REVALIDATE_CACHE") != "" { // it may be relative to another folder
			cmd.Env = c.engine.Request.Env.With("REVALIDATE_CACHE=" + c.engine.Store.Dir())
		}
		return cmd.Start()
	})
}

// awaitStatus reads the status until the latest run is over, enough accepts it, or a time has come.
// If that run has not saved one by then, the problems of the earlier run count as undecided.
func (c *conversation) awaitStatus(until time.Time, enough func(*status) bool) *status {
	for looked := c.now(); ; time.Sleep(hookPoll) {
		c.turn = load[turn](c.records, turnRecord)
		st := load[status](c.records, statusRecord)
		if st.Run != c.turn.Run {
			st.Done, st.Error, st.Running = false, "", nil
			st.retire(func(string) bool { return true })
		}
		if st.Done || enough(&st) || !c.now().Before(until) || c.ctx.Err() != nil {
			return &st
		}
		if c.now().Sub(looked) > workerStart {
			if looked = c.now(); !c.working() {
				until = looked // after one more look
			}
		}
	}
}
