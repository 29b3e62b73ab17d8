package engine

import (
	"errors"
	"os"
	"path"
	"slices"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// witness looks at the inputs of one result after its run, and vouches for those that stood still throughout.
type witness struct {
	*attempt
	after *world
	// traces are the reads of the result's processes.
	traces map[*process]*reads
	passed bool
}

// testimony is what a witness found for some inputs.
type testimony struct {
	observations []depgraph.Observation
	// moved are the inputs that changed during the run, even if they were put back.
	moved []depgraph.Input
	flaws []depgraph.Reason
}

func (t *testimony) add(in depgraph.Input, d depgraph.Digest) {
	t.observations = append(t.observations, depgraph.Observation{Input: in, Digest: d})
}

// fail notes that an input could not be read after the run.
func (t *testimony) fail(in depgraph.Input, err error) {
	if errors.Is(err, workspace.ErrMoving) {
		t.moved = append(t.moved, in)
	} else {
		t.flaws = append(t.flaws, depgraph.Reason{Kind: depgraph.Unreadable, Input: in.String(), Message: err.Error()})
	}
}

// changedDuringRun goes by the change time. One in the future comes from another clock and says nothing.
func (w *witness) changedDuringRun(r workspace.Reading) bool {
	return r.Changed.Latest() >= w.start && r.Changed <= stamp.Time(time.Now().UnixNano())
}

func (w *witness) own(rel string) bool {
	if w.fixtures[rel] == removed {
		return true
	}
	for _, r := range w.traces {
		if _, own := r.own[rel]; own {
			return true
		}
		for dir, _ := workspace.Split(rel); dir != ""; dir, _ = workspace.Split(dir) {
			if r.own[dir] {
				return true
			}
		}
	}
	return false
}

func (w *witness) touched(rel string) bool {
	for _, r := range w.traces {
		if r.touched[rel] {
			return true
		}
	}
	return false
}

// unnoticedScratch reports whether rel is a file of a check that ran alongside,
// which a passing run did not look into. A failure may be that file's doing.
func (w *witness) unnoticedScratch(rel string) bool {
	abs := w.ws.Absolute(rel)
	for p := range w.traces {
		if p.blind != "" || !w.writes.scratch(rel, p) || slices.ContainsFunc(p.accesses, func(a trace.Access) bool { return a.Path == abs }) {
			return false
		}
	}
	return w.passed && len(w.traces) > 0
}

// declared compares declared inputs with how they stood before the run.
func (w *witness) declared(b *baseline) testimony {
	var t testimony
	for i, d := range b.inputs {
		in, before := d.Input, b.surveys[i]
		now := before
		if onDisk(in.Kind) {
			var err error
			if now, err = w.after.survey(in); err != nil {
				t.moved = append(t.moved, in) // it could be read before
				continue
			}
			in, now = w.compare(&t, in, before.Readings, now)
		}
		w.record(&t, in, now)
	}
	return t
}

// compare adds to t the members of an input that moved. What the check wrote
// itself is taken out of a glob for good, and a neighbour's scratch for now.
func (w *witness) compare(t *testimony, in depgraph.Input, before []workspace.Reading, now workspace.Survey) (depgraph.Input, workspace.Survey) {
	if slices.Equal(before, now.Readings) {
		return in, now
	}
	was := make(map[depgraph.Input]workspace.Reading, len(before))
	for _, r := range before {
		was[r.Input] = r
	}
	var differing []depgraph.Input
	for _, r := range now.Readings {
		if old := was[r.Input]; old != r && (old.Digest != r.Digest || !w.touched(r.Input.Name)) {
			differing = append(differing, r.Input)
		}
		delete(was, r.Input)
	}
	for member := range was {
		differing = append(differing, member)
	}
	return w.excuse(t, in, now, differing)
}

func (w *witness) excuse(t *testimony, in depgraph.Input, now workspace.Survey, differing []depgraph.Input) (depgraph.Input, workspace.Survey) {
	var own, scratch []string
	for _, member := range differing {
		switch {
		case w.fixtures[member.Name] == rewritten:
		case in.Kind == depgraph.Glob && w.own(member.Name):
			own = append(own, member.Name)
		case in.Kind == depgraph.Glob && w.unnoticedScratch(member.Name):
			scratch = append(scratch, member.Name)
		default:
			t.moved = append(t.moved, member)
		}
	}
	if len(own)+len(scratch) == 0 {
		return in, now
	}
	in = in.With(depgraph.ExcludePath, own...)
	rest, err := w.after.survey(in.With(depgraph.ExcludePath, scratch...))
	// The second look must find the same files, or one slipped in between the two.
	left := slices.Concat(own, scratch)
	slices.Sort(left)
	kept := slices.DeleteFunc(slices.Clone(now.Readings), func(r workspace.Reading) bool {
		_, found := slices.BinarySearch(left, r.Input.Name)
		return found
	})
	if err != nil || !slices.Equal(kept, rest.Readings) {
		t.moved = append(t.moved, in)
	}
	return in, rest
}

func (w *witness) record(t *testimony, in depgraph.Input, s workspace.Survey) {
	switch t.add(in, s.Digest); {
	case !in.Kind.Composite():
	case onDisk(in.Kind):
		w.journal.addMembers(s.Digest, s.Members)
	default:
		w.journal.addMembers(s.Digest, func() []depgraph.Observation { return w.after.Members(in) })
	}
}

// discovered vouches for an input that nobody read before the run, by its change times alone.
func (w *witness) discovered(t *testimony, in depgraph.Input) {
	now, err := w.after.survey(in)
	if err != nil {
		t.fail(in, err)
		return
	}
	var recent []depgraph.Input
	for _, r := range now.Readings {
		if w.changedDuringRun(r) {
			recent = append(recent, r.Input)
		}
	}
	in, now = w.excuse(t, in, now, recent)
	w.record(t, in, now)
}

// traced vouches for an input that the trace showed, against how the tracer first found it.
func (w *witness) traced(t *testimony, in depgraph.Input, a *trace.Access) {
	now, err := w.after.view.Read(in)
	if err != nil {
		t.fail(in, err)
		return
	}
	moved := w.changedDuringRun(now)
	before, readBefore := w.before[in]
	switch in.Kind {
	case depgraph.Git:
		moved = moved && !readBefore || readBefore && before.Digest != now.Digest
	case depgraph.Program:
		there, _ := stamp.Of(a.Path)
		moved = (moved || there.Sum != a.First.Sum) && a.Changed == 0 && a.First.Kind != stamp.Folder
	default:
		moved = moved || a.Unsteady || (a.First.Kind == stamp.Absent) != now.Digest.Absent() || a.First.Kind == stamp.File && a.First.Sum != now.Sum
		if w.touched(in.Name) && readBefore {
			moved = before.Digest != now.Digest || before.Sum != a.First.Sum
		}
		moved = moved && w.fixtures[in.Name] != rewritten
	}
	if t.add(in, now.Digest); moved {
		t.moved = append(t.moved, in)
	}
}

// listed vouches for a listing, less what the check itself put there.
func (w *witness) listed(t *testimony, r *reads, in depgraph.Input, a *trace.Access) {
	view := w.after.view
	var own, read []string
	names := make([]workspace.Name, 0, len(a.Entries))
	for _, e := range a.Entries {
		if rel := workspace.Join(in.Name, e.Name); !w.own(rel) && !w.unnoticedScratch(rel) {
			names = append(names, workspace.Name{Name: e.Name, Kind: e.Kind})
			if r.read[rel] && (path.Ext(rel) != "" || view.Ignored(rel, false)) {
				read = append(read, path.Ext(e.Name))
			}
		}
	}
	// A check that read a file of a folder that it listed would read another like it, ignored or not.
	in = in.With(depgraph.IncludeExtension, read...)
	present, _ := os.ReadDir(w.ws.Absolute(in.Name))
	var scratch []string
	for _, e := range present {
		switch rel := workspace.Join(in.Name, e.Name()); {
		case w.own(rel) && view.Lists(in, e.Name(), e.IsDir()):
			own = append(own, rel)
		case w.unnoticedScratch(rel):
			scratch = append(scratch, rel)
		}
	}
	in = in.With(depgraph.ExcludePath, own...)
	seen := view.SurveyNames(in, names)
	now, err := view.Survey(in.With(depgraph.ExcludePath, scratch...))
	if err != nil {
		t.fail(in, err)
		return
	}
	for _, change := range depgraph.Compare(seen.Members(), now.Members()) {
		if !w.unnoticedScratch(change.Input) {
			t.moved = append(t.moved, depgraph.Input{Kind: depgraph.Stat, Name: change.Input})
		}
	}
	w.record(t, in, seen)
}
