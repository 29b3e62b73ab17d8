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
	check *checkRun
	// began and ready bracket the setup.
	began, ready stamp.Time
	err          error
	log          []byte
}

func (s *session) setUp(t *checkRun) *fixture {
	f := &fixture{session: s, check: t}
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
	result, err := f.execute(ctx, f.check.Timeout, f.check.ownDir(), trace.Command{Args: []string{"sh", "-c", script}, Linger: what == "setup"})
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

// fate is what a teardown did to a path that was new since the setup began.
type fate uint8

const (
	removed   fate = iota + 1 // it belongs to the fixture, and is no input
	rewritten                 // it counts as the teardown left it
)

// tearDown runs the teardown, even after a failed setup or an interruption, and
// returns the fates of the paths that the attempts saw. Neither script is
// traced, so the files' times must tell.
func (f *fixture) tearDown(attempts []*attempt) map[string]fate {
	if f.check.Teardown == "" {
		return nil
	}
	recent := map[string]stamp.Stamp{}
	for _, a := range attempts {
		for rel := range a.paths() {
			if _, seen := recent[rel]; !seen && f.check.Setup != "" {
				recent[rel], _ = stamp.Of(f.ws.Absolute(rel))
			}
		}
	}
	maps.DeleteFunc(recent, func(_ string, st stamp.Stamp) bool { return st.Changed < f.began })
	f.run(context.WithoutCancel(f.ctx), "teardown", f.check.Teardown)
	made := map[string]fate{}
	for rel, before := range recent {
		after, _ := stamp.Of(f.ws.Absolute(rel))
		if after.Kind == stamp.Absent {
			made[rel] = removed
		} else if after.Kind == stamp.File && after.Sum != before.Sum && before.Changed < f.ready {
			made[rel] = rewritten
		}
	}
	return made
}
