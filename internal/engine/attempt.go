package engine

import (
	"errors"
	"iter"
	"slices"
	"sync"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// baseline is declared inputs as they stood before a run.
type baseline struct {
	declarations
	surveys []workspace.Survey // one for each input
	flaws   []depgraph.Reason
	newest  stamp.Time
	// files holds those that are declared, whole or by a region.
	files map[string]*workspace.Reading
}

func (w *world) baseline(d declarations) *baseline {
	b := &baseline{declarations: d, files: map[string]*workspace.Reading{}}
	for _, in := range d.inputs {
		s, err := w.survey(in.Input)
		if reason, flawed := w.flaw(in, s.Digest, err); errors.Is(err, workspace.ErrMoving) {
			b.flaws = append(b.flaws, depgraph.Reason{Kind: depgraph.Moved, Input: in.String()})
		} else if flawed {
			b.flaws = append(b.flaws, reason)
		}
		b.surveys = append(b.surveys, s)
		for i, r := range s.Readings {
			b.newest = max(b.newest, r.Changed)
			if r.Input.Kind == depgraph.File || r.Input.Kind == depgraph.Region {
				b.files[r.Input.Name] = &s.Readings[i]
			}
		}
	}
	return b
}

// attempt is one call of a checker. It is the checker's host, and its world is the one from before the run.
type attempt struct {
	*world
	check *checkRun
	units []depgraph.Unit

	common *baseline
	each   map[string]*baseline
	// whole is the workspace, if it was foreseen that the run would rest on all of it.
	whole *baseline
	// before has the readings of inputs that an earlier run could not vouch for.
	before map[depgraph.Input]workspace.Reading
	// start is the time from which a change to an input voids the run.
	start stamp.Time
	// fixtures are the paths that the setup and the teardown both changed.
	fixtures map[string]fate

	cores cores

	mu        sync.Mutex
	processes map[*checkers.Process]*process
	narrowed  map[*checkers.Process]narrowing
	results   []checkers.Result
	guards    []*baseline
	exposure  *exposure // nil unless edits are followed
}

// attempt notes how the units' inputs stand, and has the checker run them.
func (s *session) attempt(t *checkRun, units []depgraph.Unit) *attempt {
	a := &attempt{
		world: s.now(), check: t, units: units, each: make(map[string]*baseline, len(units)),
		before: map[depgraph.Input]workspace.Reading{}, processes: map[*checkers.Process]*process{},
	}
	// An older baseline is only stricter. It is dropped as soon as something moves.
	t.mu.Lock()
	if t.baseline == nil {
		t.baseline = a.baseline(t.declareCheck(a.view))
	}
	a.common = t.baseline
	t.mu.Unlock()

	var ready []depgraph.Unit
	newest, blind := a.common.newest, !t.Trace || trace.Unavailable() != ""
	for _, u := range units {
		d, _ := t.declareUnit(a.view, u) // a unit whose templates cannot be filled is never taken up
		own := a.baseline(d)
		if a.each[u.Name] = own; len(a.common.flaws)+len(own.flaws) == 0 {
			ready = append(ready, u)
		}
		newest, blind = max(newest, own.newest), blind || t.runs[u.Name].blind
		for _, in := range t.runs[u.Name].suspects {
			if r, err := a.view.Read(in); err == nil {
				a.before[in], newest = r, max(newest, r.Changed)
			}
		}
	}
	if blind && !t.declaresInputs() {
		a.whole = a.baseline(t.declareWhole())
		newest = max(newest, a.whole.newest)
	}
	if len(ready) > 0 {
		a.start = s.startTime(newest)
		ctx, done := s.Edits.follow(a)
		if grouper, ok := t.checker.(checkers.Grouper); ok && s.Gate != nil {
			a.results = grouper.RunTogether(ctx, a, ready)
		} else {
			a.results = t.checker.Run(ctx, a, ready)
		}
		done()
	}
	return a
}

func (a *attempt) Guard(inputs ...depgraph.Input) {
	var d declarations
	for _, in := range inputs {
		d.inputs = append(d.inputs, declaration{in, true})
	}
	b := a.baseline(d)
	stamp.After(b.newest)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.guards = append(a.guards, b)
}

// breached returns what has moved among the guarded inputs.
func (a *attempt) breached() []depgraph.Input {
	w := &witness{attempt: a, after: a.now()}
	var t testimony
	for _, b := range a.guards {
		for i, d := range b.inputs {
			if now, _ := w.after.survey(d.Input); onDisk(d.Kind) { // what cannot be read has no readings, which is a change
				w.compare(&t, d.Input, b.surveys[i].Readings, now)
			}
		}
	}
	return t.moved
}

// declareWhole is what a check rests on when it declares nothing and its reads cannot be seen.
func (c *check) declareWhole() declarations {
	return declarations{inputs: []declaration{{depgraph.WholeWorkspace().With(depgraph.ExcludeGlob, c.Outputs...), true}}}
}

// notPassing returns the units that ran and did not pass.
func (a *attempt) notPassing() []depgraph.Unit {
	var units []depgraph.Unit
	for _, r := range a.results {
		if r.Verdict != depgraph.Pass && r.Verdict != depgraph.Skip && !unstarted(r) {
			units = append(units, r.Units...)
		}
	}
	return units
}

// unstarted reports whether the checker left a result's units out, for lack of time.
func unstarted(r checkers.Result) bool { return len(r.Processes) == 0 && errors.Is(r.Err, errBudget) }

// paths yields the workspace paths that the attempt declared, touched or saw in a listing.
func (a *attempt) paths() iter.Seq[string] {
	var all []string
	for _, b := range a.baselines() {
		for rel := range b.files {
			all = append(all, rel)
		}
	}
	for _, p := range a.processes {
		for _, access := range p.accesses {
			if rel, inside := a.ws.Relative(access.Path); inside {
				all = append(all, rel)
				for _, e := range access.Entries {
					all = append(all, workspace.Join(rel, e.Name))
				}
			}
		}
	}
	return slices.Values(all)
}
