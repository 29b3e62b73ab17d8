package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// process is a command of an attempt, with its trace.
type process struct {
	checkers.Command
	accesses []trace.Access
	// blind says why the trace cannot be relied on. It is empty if it can.
	blind string
	// origin is set if it ran on another machine.
	origin  string
	began   time.Time
	endedAt atomic.Int64
	// declared has the files that its units declare, once they are asked for.
	declared map[string]*workspace.Reading
}

// shell is the sh on PATH, found once so that no command pays for the search.
var shell = sync.OnceValue(func() string {
	abs, _ := exec.LookPath("sh")
	return cmp.Or(abs, "sh")
})

// execute runs a command in a folder of the workspace, within a time limit.
func (s *session) execute(ctx context.Context, limit time.Duration, dir string, c trace.Command) (trace.Result, error) {
	c.Dir = s.ws.Absolute(dir)
	if st, _ := stamp.Behind(c.Dir); st.Kind != stamp.Folder || dir == ".." || strings.HasPrefix(dir, "../") {
		return trace.Result{}, fmt.Errorf("its working folder, %s, is not a folder of the workspace", dir)
	}
	if c.Args[0] == "sh" {
		c.Args = append([]string{shell()}, c.Args[1:]...)
	}
	c.Env = append(append(os.Environ(), "PWD="+c.Dir), c.Env...)
	timeout := fmt.Errorf("%w after %s", checkers.ErrTimeout, limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeout)
	defer cancel()
	result, err := trace.Run(ctx, c)
	if cause := context.Cause(ctx); errors.Is(err, cause) {
		err = cause
	}
	return result, err
}

func (a *attempt) Dir(u depgraph.Unit) string { return a.check.workDir(u) }

func (a *attempt) History(name string) depgraph.History {
	a.check.mu.Lock()
	defer a.check.mu.Unlock()
	u := &unit{Unit: depgraph.Unit{Name: name}}
	if r := a.check.runs[name]; r != nil {
		u.runs = &runs{receipts: r.receipts}
	}
	return a.check.history(u)
}

func (a *attempt) Exec(ctx context.Context, c checkers.Command) (*checkers.Process, error) {
	if a.onCluster(a.check) {
		return a.execRemotely(ctx, c)
	}
	return a.execLocally(ctx, c)
}

func (a *attempt) execLocally(ctx context.Context, c checkers.Command) (*checkers.Process, error) {
	p := &process{Command: c, began: time.Now(), blind: "trace = false"}
	command := trace.Command{Args: c.Args, Env: c.Env}
	if c.Lends {
		var done func()
		command.Pulse, done = a.cores.lend()
		defer done()
	}
	if c.Untraced {
		p.blind = ""
	} else if a.check.Trace || a.audit != nil {
		command.Watch = &trace.Watch{Root: a.Root(), OnWrite: func(abs string) {
			a.writes.add(a.ws, abs, p)
			a.exposure.note(abs, false)
		}}
		if a.exposure != nil {
			command.Watch.OnLook = func(abs string) { a.exposure.note(abs, true) }
		}
	}
	result, err := a.execute(ctx, a.check.Timeout, c.Dir, command)
	if p.accesses = result.Accesses; a.check.Trace {
		p.blind = result.Incomplete
	}
	if scratch, err := filepath.EvalSymlinks(c.Scratch); c.Scratch != "" && err == nil {
		p.accesses = slices.DeleteFunc(p.accesses, func(access trace.Access) bool { return workspace.Within(access.Path, scratch) })
	}
	if result.Hindered && err == nil {
		command.Watch = nil
		result, err = a.execute(ctx, a.check.Timeout, c.Dir, command)
	}
	p.endedAt.Store(time.Now().UnixNano())
	if p.blind != "" {
		a.writes.unknown.Store(true)
	}
	if p.blind != "" || a.wroteSources(p) {
		a.markQuiet()
	}
	ended := &checkers.Process{ExitCode: result.ExitCode, Signal: result.Signal, Output: result.Output, Duration: time.Since(p.began)}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.processes[ended] = p
	return ended, err
}

// wroteSources reports whether p changed something that the next check may well read.
func (a *attempt) wroteSources(p *process) bool {
	wrote := false
	for _, access := range p.accesses {
		if rel, inside := a.ws.Relative(access.Path); inside && access.Changed != 0 {
			a.writes.note(rel)
			wrote = wrote || !a.view.Ignored(rel, false)
		}
	}
	return wrote
}

func (a *attempt) Parallel(n int, fn func(i int)) {
	var next atomic.Int64
	step := func() bool {
		i := int(next.Add(1)) - 1
		if i < n {
			fn(i)
		}
		return i+1 < n
	}
	slots := a.slotsFor(a.check)
	var wg sync.WaitGroup
	defer wg.Wait()
	for more := true; more; more = step() {
		for int(next.Load())+1 < n && a.check.Lock == "" && takeFree(slots) {
			wg.Go(func() {
				defer func() { <-slots }()
				for step() {
					continue
				}
			})
		}
	}
}

// slotsFor returns what bounds the commands of a check: this machine's cores, or the room on the cluster.
func (s *session) slotsFor(t *checkRun) chan struct{} {
	if s.onCluster(t) {
		return s.server.slots
	}
	return s.slots
}

func takeFree(slots chan struct{}) bool {
	select {
	case slots <- struct{}{}:
		return true
	default:
		return false
	}
}

// Locate tries the path from the working folder and from the root. Tools such
// as go test print it from some other folder, so it then looks for the one file
// with that ending among those that the process touched.
func (a *attempt) Locate(ended *checkers.Process, printed string) (string, bool) {
	a.mu.Lock()
	p := a.processes[ended]
	a.mu.Unlock()
	tries := []string{filepath.Join(a.ws.Absolute(p.Dir), printed), a.ws.Absolute(path.Clean(printed))}
	if filepath.IsAbs(printed) {
		physical, _ := filepath.EvalSymlinks(printed)
		tries = []string{filepath.Clean(printed), physical}
	}
	for _, abs := range tries {
		if rel, inside := a.ws.Relative(filepath.Clean(abs)); inside {
			if st, _ := stamp.Behind(abs); st.Kind == stamp.File {
				return rel, true
			}
		}
	}
	var found []string
	for _, access := range p.accesses {
		if access.First.Kind == stamp.File && strings.HasSuffix(access.Path, "/"+printed) {
			if rel, inside := a.ws.Relative(access.Path); inside {
				found = append(found, rel)
			}
		}
	}
	if len(found) != 1 {
		return "", false
	}
	return found[0], true
}
