package record

import (
	"maps"
	"slices"

	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// Fixture finds the files that belong to a check's setup and teardown. Neither
// script is traced, so the files' change times have to tell.
type Fixture struct {
	recorder *Recorder
	// began and ready are the times before and after the setup. They are zero if there is none.
	began, ready stamp.Time
	// removed has the paths that were new since the setup began and that the teardown removed. They are no inputs.
	removed map[string]bool
	// rewritten has the files that the setup and the teardown both wrote. They count as the teardown left them.
	rewritten map[string]bool
}

// NewFixture returns the fixture of one round of a check.
func (r *Recorder) NewFixture() *Fixture { return &Fixture{recorder: r} }

// SetUp calls the function that runs the setup.
func (f *Fixture) SetUp(run func()) {
	f.began = f.recorder.startTime(0)
	run()
	f.recorder.WritesUnseen()
	f.ready = f.recorder.startTime(0)
}

// TearDown calls the function that runs the teardown, and notes what that did to the paths that the attempts saw.
func (f *Fixture) TearDown(attempts []*Attempt, run func()) {
	ws := f.recorder.workspace
	recent := map[string]stamp.Stamp{}
	for _, a := range attempts {
		for _, rel := range a.paths() {
			if _, seen := recent[rel]; !seen && f.began != 0 {
				recent[rel], _ = stamp.Of(ws.Absolute(rel))
			}
		}
	}
	maps.DeleteFunc(recent, func(_ string, st stamp.Stamp) bool { return st.Changed < f.began })
	run()
	f.recorder.WritesUnseen()
	f.removed, f.rewritten = map[string]bool{}, map[string]bool{}
	for rel, before := range recent {
		after, _ := stamp.Of(ws.Absolute(rel))
		f.removed[rel] = after.Kind == stamp.Absent
		f.rewritten[rel] = after.Kind == stamp.File && after.Sum != before.Sum && before.Changed < f.ready
	}
}

// paths returns those of the workspace that the attempt declared, touched or saw in a listing.
func (a *Attempt) paths() (paths []string) {
	for _, b := range a.baselines() {
		paths = slices.AppendSeq(paths, maps.Keys(b.files))
	}
	for p := range a.processes {
		for _, access := range p.Trace {
			if rel, inside := a.Before.Files().Relative(access.Path); inside {
				paths = append(paths, rel)
				for _, e := range access.Entries {
					paths = append(paths, workspace.Join(rel, e.Name))
				}
			}
		}
	}
	return paths
}
