package engine

import (
	"context"
	"fmt"
	"maps"

	"revalidate/internal/stamp"
	"revalidate/internal/trace"
)

// fixture is a check's setup and teardown around one round of its units.
type fixture struct {
	*session
	task *task
	// began and ready bracket the setup.
	began, ready stamp.Time
	err          error
	log          []byte
}

func (s *session) setUp(t *task) *fixture {
	f := &fixture{session: s, task: t}
	if t.Setup != "" {
		f.began = s.startTime(0)
		f.run(s.ctx, "setup", t.Setup)
		f.ready = s.startTime(0)
	}
	return f
}

func (f *fixture) run(ctx context.Context, what, script string) {
	f.writes.unknown.Store(true)
	defer f.markQuiet()
	result, err := f.execute(ctx, f.task.Timeout, f.task.ownDir(), trace.Command{Args: []string{"sh", "-c", script}, Linger: what == "setup"})
	switch {
	case err != nil:
	case result.Signal != "":
		err = fmt.Errorf("ended by %s", result.Signal)
	case result.ExitCode != 0:
		err = fmt.Errorf("exit %d", result.ExitCode)
	}
	if err != nil && f.err == nil {
		f.err, f.log = fmt.Errorf("%s failed: %w", what, err), result.Output
	}
}

// tearDown runs the teardown, even after a failed setup or an interruption. Of
// the paths that the attempts saw, it returns those that belong to the fixture
// and so are no inputs: made after the setup began and removed by the
// teardown, or written by both. Neither is traced, so their times must tell.
func (f *fixture) tearDown(attempts []*attempt) map[string]bool {
	if f.task.Teardown == "" {
		return nil
	}
	recent := map[string]stamp.Stamp{}
	for _, a := range attempts {
		for rel := range a.paths() {
			if _, seen := recent[rel]; !seen && f.task.Setup != "" {
				recent[rel], _ = stamp.Of(f.ws.Absolute(rel))
			}
		}
	}
	maps.DeleteFunc(recent, func(_ string, st stamp.Stamp) bool { return st.Changed < f.began })
	f.run(context.WithoutCancel(f.ctx), "teardown", f.task.Teardown)
	made := map[string]bool{}
	for rel, before := range recent {
		after, _ := stamp.Of(f.ws.Absolute(rel))
		if after.Kind == stamp.Absent || after.Kind == stamp.File && after.Sum != before.Sum && before.Changed < f.ready {
			made[rel] = true
		}
	}
	return made
}
