package record

import (
	"errors"
	"os"
	"slices"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/inputs"
	"revalidate/internal/secret"
	"revalidate/internal/snapshot"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// verifier reads the inputs of one result again after its run, and finds those that moved meanwhile.
type verifier struct {
	recorder *Recorder
	after    *snapshot.Snapshot
	// start is the time from which a change voids the run.
	start     stamp.Time
	readFirst map[depgraph.Input]workspace.Stamped
	touched   *touched
	fixture   Fixture
	// secrets, if set, knows more secrets than the source's masker does.
	secrets *secret.Masker
	// traces are those of the result's processes.
	traces []tracedProcess
	passed bool
}

type tracedProcess struct {
	process *process
	*inputs.Traced
}

// verified is what a verifier found for some inputs.
type verified struct {
	observations []depgraph.Observation
	// moved are the inputs that changed during the run, even if they were put back.
	moved []depgraph.Input
	// flaws say why inputs cannot be used.
	flaws []depgraph.Reason
}

func (v *verified) add(in depgraph.Input, d depgraph.Digest) {
	v.observations = append(v.observations, depgraph.Observation{Input: in, Digest: d})
}

// addProblems takes in all that another has found, except its observations.
func (v *verified) addProblems(other verified) {
	v.moved, v.flaws = slices.Concat(v.moved, other.moved), slices.Concat(v.flaws, other.flaws)
}

// unreadable notes that an input could not be read after the run.
func (v *verified) unreadable(in depgraph.Input, err error) {
	if errors.Is(err, workspace.ErrChangedDuringRead) {
		v.moved = append(v.moved, in)
	} else {
		v.flaws = append(v.flaws, depgraph.Reason{Kind: depgraph.Unreadable, Input: in.String(), Message: err.Error()})
	}
}

// changedDuringRun goes by the change time. One in the future comes from another clock and says nothing.
func (v *verifier) changedDuringRun(r workspace.Stamped) bool {
	return r.Changed.Latest() >= v.start && r.Changed <= stamp.Time(time.Now().UnixNano())
}

// isOwn reports whether the check or its fixture put a path there.
func (v *verifier) isOwn(rel string) bool {
	return v.fixture.owns(rel) || slices.ContainsFunc(v.traces, func(t tracedProcess) bool { return t.Owns(rel) })
}

func (v *verifier) writtenOnce(rel string) bool {
	return slices.ContainsFunc(v.traces, func(t tracedProcess) bool { return t.WrittenOnce[rel] })
}

// isOthersScratch reports whether rel was created by a check that ran at the same
// time, and a passing run did not look at it. A failure may have been caused by such a file.
func (v *verifier) isOthersScratch(rel string) bool {
	abs := v.after.Files().Absolute(rel)
	return v.passed && len(v.traces) > 0 && !slices.ContainsFunc(v.traces, func(t tracedProcess) bool {
		p := t.process
		return p.Incomplete != "" || !v.recorder.createdAlongside(rel, p) || slices.ContainsFunc(p.Trace, func(a trace.Access) bool { return a.Path == abs })
	})
}

// declared compares declared inputs with how they stood before the run.
func (v *verifier) declared(b *baseline) (found verified) {
	for i, d := range b.Inputs {
		in, now := d.Input, b.expansions[i]
		if in.Kind.OnDisk() {
			var err error
			if now, err = v.after.Expand(in); err != nil {
				found.moved = append(found.moved, in) // it could be read before
				continue
			}
			in, now = v.compare(&found, in, b.expansions[i].Parts, now)
		}
		v.observe(&found, in, now)
	}
	return found
}

// guarded returns the inputs that moved among those of some baselines.
func (v *verifier) guarded(guards []*baseline) []depgraph.Input {
	var found verified
	for _, b := range guards {
		for i, d := range b.Inputs {
			if now, _ := v.after.Expand(d.Input); d.Kind.OnDisk() { // what cannot be read has no parts, which is a change
				v.compare(&found, d.Input, b.expansions[i].Parts, now)
			}
		}
	}
	return found.moved
}

// compare adds to found the members of an input that moved. Its results are those of dropOwn.
func (v *verifier) compare(found *verified, in depgraph.Input, before []workspace.Stamped, now workspace.Expansion) (depgraph.Input, workspace.Expansion) {
	if slices.Equal(before, now.Parts) {
		return in, now
	}
	return v.dropOwn(found, in, now, depgraph.MovedMembers(plainReadings(before), plainReadings(now.Parts), v.writtenOnce))
}

func plainReading(r workspace.Stamped) depgraph.Reading {
	return depgraph.Reading{Observation: r.Observation, Stamp: r.Sum, Changed: int64(r.Changed)}
}

func plainReadings(readings []workspace.Stamped) []depgraph.Reading {
	plain := make([]depgraph.Reading, len(readings))
	for i, r := range readings {
		plain[i] = plainReading(r)
	}
	return plain
}

// dropOwn adds the changed members of an input to found, except those that a check made. It returns the input
// with the check's own files excluded for good, and an expansion that also leaves out the scratch files of other checks.
func (v *verifier) dropOwn(found *verified, in depgraph.Input, now workspace.Expansion, changed []depgraph.Input) (depgraph.Input, workspace.Expansion) {
	var own, scratch []string
	for _, member := range changed {
		switch {
		case v.fixture.rewritten[member.Name], v.touched.only(v.after.Files(), member.Name):
		case in.Kind == depgraph.Glob && v.isOwn(member.Name):
			own = append(own, member.Name)
		case in.Kind == depgraph.Glob && v.isOthersScratch(member.Name):
			scratch = append(scratch, member.Name)
		default:
			found.moved = append(found.moved, member)
		}
	}
	if len(own)+len(scratch) == 0 {
		return in, now
	}
	in = in.With(depgraph.ExcludePath, own...)
	rest, err := v.after.Expand(in.With(depgraph.ExcludePath, scratch...))
	// The second expansion must find the same files, or one changed between the two.
	dropped := slices.Sorted(slices.Values(slices.Concat(own, scratch)))
	kept := slices.DeleteFunc(slices.Clone(now.Parts), func(r workspace.Stamped) bool {
		_, isDropped := slices.BinarySearch(dropped, r.Input.Name)
		return isDropped
	})
	if err != nil || !slices.Equal(kept, rest.Parts) {
		found.moved = append(found.moved, in)
	}
	return in, rest
}

// observe adds an input's digest to found, and stores the members of a composite one, to explain a later change.
func (v *verifier) observe(found *verified, in depgraph.Input, s workspace.Expansion) {
	switch found.add(in, s.Digest); {
	case !in.Kind.Composite() || v.after.Explains(in):
	case in.Kind.OnDisk():
		v.after.Source.Journal.AddMembers(s.Digest, s.Members)
	default:
		v.after.Source.Journal.AddMembers(s.Digest, func() []depgraph.Observation { return v.after.Members(in) })
	}
}

// discovered verifies an input that nobody read before the run, by its change times alone.
func (v *verifier) discovered(found *verified, in depgraph.Input) {
	now, err := v.after.Expand(in)
	if err != nil {
		found.unreadable(in, err)
		return
	}
	var recent []depgraph.Input
	for _, r := range now.Parts {
		if v.changedDuringRun(r) {
			recent = append(recent, r.Input)
		}
	}
	in, now = v.dropOwn(found, in, now, recent)
	v.observe(found, in, now)
}

// outputs digests what the run was to make. A failure need not have made it.
func (v *verifier) outputs(b *baseline) (found verified) {
	view := v.after.Files()
	for _, in := range b.Outputs {
		// A name that was not there before the run may have become a folder.
		in = view.ResolveOutput(in.Name)
		switch s, err := v.after.Expand(in); {
		case err != nil:
			found.flaws = append(found.flaws, depgraph.Reason{Kind: depgraph.Unreadable, Input: in.String(), Message: err.Error()})
		case s.Digest.Absent() && v.passed:
			found.flaws = append(found.flaws, depgraph.Reason{Kind: depgraph.Missing, Input: in.String(), Message: "it passed, but its output " + view.Missing(in)})
		default:
			v.observe(&found, in, s)
		}
	}
	return found
}

// traced verifies an input that a trace showed, against how the tracer first found it.
func (v *verifier) traced(found *verified, read inputs.Read) {
	in, a := read.Input, read.Access
	if in.Kind == depgraph.Listing {
		v.listing(found, in, a)
		return
	}
	now, err := v.after.Files().Read(in)
	if err != nil {
		found.unreadable(in, err)
		return
	}
	facts := depgraph.TracedRead{
		After: plainReading(now), Recent: v.changedDuringRun(now),
		FirstStamp: a.First.Sum, WasAbsent: a.First.Kind == stamp.Absent, WasFile: a.First.Kind == stamp.File, KindOnly: a.First.Kind == stamp.Folder || a.First.Kind == stamp.Special,
		ChangedByOthers: a.ChangedByOthers, ChangedByCheck: a.Changed != 0, WrittenOnce: v.writtenOnce(in.Name),
	}
	if in.Kind == depgraph.OutsideListing { // its filter leaves out what the check wrote there, and nobody else may have
		facts.ChangedByCheck = in.Qualifier != nil
	}
	if before, known := v.readFirst[in]; known {
		facts.Before = new(plainReading(before))
	}
	if in.Kind.ByPathOutside() && a.Path != "" {
		last, _ := stamp.Of(a.Path)
		facts.LastStamp = last.Sum
	}
	isPath := in.Kind != depgraph.Git && !in.Kind.ByPathOutside()
	if v.addPath(found, read, now.Digest); facts.Moved() && (!isPath || !v.fixture.rewritten[in.Name] && (a.ChangedByOthers || !v.touched.only(v.after.Files(), in.Name))) {
		found.moved = append(found.moved, in)
	}
}

// listing verifies a folder's entries, less those that the check itself put there.
func (v *verifier) listing(found *verified, in depgraph.Input, a *trace.Access) {
	view := v.after.Files()
	names := make([]workspace.Name, 0, len(a.Entries))
	for _, e := range a.Entries {
		if rel := workspace.Join(in.Name, e.Name); !v.isOwn(rel) && !v.isOthersScratch(rel) {
			names = append(names, workspace.Name{Name: e.Name, Kind: e.Kind})
		}
	}
	// Another program's cache holds nothing for a linter or a test runner, and its arrival should not run them again.
	if in = in.With(depgraph.IncludeIgnored, ""); slices.ContainsFunc(v.traces, func(t tracedProcess) bool { return t.PicksFiles }) {
		in = in.With(depgraph.ExcludeCaches, "")
	}
	present, _ := os.ReadDir(view.Absolute(in.Name))
	var own, scratch []string
	for _, e := range present {
		switch rel := workspace.Join(in.Name, e.Name()); {
		case v.isOwn(rel):
			own = append(own, rel)
		case v.isOthersScratch(rel):
			scratch = append(scratch, rel)
		}
	}
	in = in.With(depgraph.ExcludePath, own...)
	seen := view.ExpandNames(in, names)
	now, err := view.Expand(in.With(depgraph.ExcludePath, scratch...))
	if err != nil {
		found.unreadable(in, err)
		return
	}
	for _, change := range depgraph.Compare(seen.Members(), now.Members()) {
		if !v.isOthersScratch(change.Input) {
			found.moved = append(found.moved, depgraph.Input{Kind: depgraph.Stat, Name: change.Input})
		}
	}
	v.observe(found, in, seen)
}
