package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/executor"
	"revalidate/internal/record"
)

// fixture is a check's setup and teardown around one round of its units.
type fixture struct {
	task  *checkTask
	files *record.Fixture
	// err and log are those of the first script that failed.
	err error
	log []byte

	mu sync.Mutex
	// waiting are the batches to record after the teardown, which shows the files that were only the fixture's.
	waiting []*batch
}

func (t *checkTask) setUp() *fixture {
	f := &fixture{task: t, files: t.runner.command.recorder.NewFixture()}
	if t.check.Setup != "" {
		f.files.SetUp(func() { f.runScript(t.runner.ctx, "setup", t.check.Setup) })
	}
	return f
}

// postpone keeps a batch to be recorded by tearDown. It reports false if there is no teardown.
func (f *fixture) postpone(b *batch) bool {
	if f.task.check.Teardown == "" {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waiting = append(f.waiting, b)
	return true
}

// tearDown runs the teardown, even after a failed setup or an interruption, and records the batches that waited for it.
func (f *fixture) tearDown() {
	script := f.task.check.Teardown
	if script == "" {
		return
	}
	attempts := make([]*record.Attempt, len(f.waiting))
	for i, b := range f.waiting {
		attempts[i] = b.attempt
	}
	f.files.TearDown(attempts, func() { f.runScript(context.WithoutCancel(f.task.runner.ctx), "teardown", script) })
	for _, b := range f.waiting {
		for i := range b.ended.Results {
			if r := &b.ended.Results[i]; f.err != nil && r.Verdict != depgraph.Fail {
				r.Verdict, r.Err, r.Log = 0, f.err, slices.Concat(r.Log, f.log)
			}
		}
		b.ended.Fixture = *f.files
		b.record()
	}
}

func (f *fixture) runScript(ctx context.Context, key, script string) {
	check := f.task.check
	p, err := f.task.runner.command.local.Run(ctx, executor.Job{Command: executor.Shell(script, check.CommonDir()), Timeout: check.Timeout, Linger: key == "setup"})
	switch {
	case err != nil:
	case p.Signal != "":
		err = fmt.Errorf("ended by %s", p.Signal)
	case p.ExitCode != 0:
		err = fmt.Errorf("exit %d", p.ExitCode)
	}
	if err != nil && f.err == nil {
		f.err, f.log = fmt.Errorf("%s failed: %w", key, err), p.Output
	}
}
