package executor

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"revalidate/checkers"
	"revalidate/internal/shell"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// Local runs commands on this machine, with the workspace's variables.
type Local struct {
	workspace *workspace.Workspace
	programs  shell.Finder
}

// NewLocal returns the executor for a workspace.
func NewLocal(ws *workspace.Workspace) *Local {
	return &Local{ws, shell.NewFinder(ws.Env())}
}

// Run implements [Executor].
func (l *Local) Run(ctx context.Context, job Job) (*checkers.Process, error) {
	if index := l.workspace.CommitIndex; index.File != "" {
		return l.runInCommit(ctx, job, index)
	}
	return l.run(ctx, job)
}

func (l *Local) run(ctx context.Context, job Job) (*checkers.Process, error) {
	began := time.Now()
	command, err := job.Resolve(l.workspace.Root(), l.workspace.Env(), l.programs, job.Linger)
	if err != nil {
		return &checkers.Process{}, err
	}
	command.Watch, command.Activity = job.Watch, job.Activity
	result, err := runWithin(ctx, job.Timeout, command)
	p := &checkers.Process{Trace: result.Accesses, Incomplete: result.Incomplete}
	if scratch, err := filepath.EvalSymlinks(job.Scratch); job.Scratch != "" && err == nil {
		p.Trace = slices.DeleteFunc(p.Trace, func(a trace.Access) bool { return workspace.Within(a.Path, scratch) })
	}
	// Tracing may have changed what the command did, so only an untraced run gives its verdict.
	// A setup gives none, and may not bear being repeated, so it stands if it worked.
	if result.Interfered && err == nil && (!job.Linger || result.ExitCode != 0) {
		command.Watch = nil
		result, err = runWithin(ctx, job.Timeout, command)
	}
	if result.End != nil {
		p.End = func() {
			rest := result.End()
			p.Trace, p.Incomplete = append(p.Trace, rest.Accesses...), cmp.Or(p.Incomplete, rest.Incomplete)
		}
	}
	p.ExitCode, p.Signal, p.Output, p.Duration = result.ExitCode, result.Signal, result.Output, time.Since(began)
	return p, err
}

func runWithin(ctx context.Context, limit time.Duration, command trace.Command) (trace.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timedOut(limit))
	defer cancel()
	result, err := trace.Run(ctx, command)
	if cause := context.Cause(ctx); errors.Is(err, cause) {
		err = cause
	}
	return result, err
}
