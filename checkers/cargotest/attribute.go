package cargotest

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers/cargotest/internal/libtest"
	"revalidate/checkers/cargotest/internal/outline"
	"revalidate/checkers/cargotest/internal/probe"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
)

const ignored = "ignored"

// keep returns which of the paths that cargo used count for the suite's tests as they are. Its own Rust files count by their declarations instead.
func (s *suite) keep() func(string, depgraph.Kind) depgraph.Kind {
	used := runner.Add(map[string]bool{}, slices.Concat(s.Own, s.Linked)...)
	return func(file string, kind depgraph.Kind) depgraph.Kind {
		abs, name := s.w.Files().Absolute(file), path.Base(file)
		switch isRust := path.Ext(name) == ".rs"; {
		case isRust && s.IsWatched(abs):
			return depgraph.Stat // to compile a function is no evidence for it
		case s.IsWatched(abs), s.w.Files().IsLink(file):
		case s.Files[abs] && (!used[abs] || s.files[file] != nil):
			return 0
		// Cargo looks for these only to find the other targets, and the package's description.
		case !s.Files[abs] && kind == depgraph.Stat && (isRust && name != "build.rs" || strings.HasPrefix(name, "README")):
			return 0
		case !s.Files[abs] && slices.Contains([]string{"tests", "examples", "benches", "bin"}, name):
			return 0
		}
		return kind
	}
}

// attribution works out what the tests of one process did.
type attribution struct {
	*suite
	report *testsel.Report
	// loaded are the Rust files of the program, and byPath has the workspace's by the paths that the counters give.
	loaded []*outline.File
	byPath map[string]*outline.File
	// everything is for a test of which it is not known what it executed, and anyProgram for one that may have started another of the workspace.
	everything, anyProgram *testsel.Activity
}

// newAttribution gives a report what all the tests of the program rest on.
func (s *suite) newAttribution(report *testsel.Report) *attribution {
	report.Common = &testsel.Activity{Inputs: s.settings()}
	a := &attribution{suite: s, report: report, byPath: map[string]*outline.File{}}
	a.everything = &testsel.Activity{Unobserved: true, Widened: []string{"it rests on all the code of its program, since " + cmp.Or(s.Unprobed, "it was not seen what it executed")}}
	for i, abs := range slices.Concat(s.Own, s.Linked) {
		if f := a.file(abs); f != nil {
			how := map[bool]testsel.How{true: testsel.Entry, false: testsel.Loaded}[i < len(s.Own) && !s.Doc]
			a.loaded, report.Common.Roots = append(a.loaded, f), append(report.Common.Roots, testsel.Module(f.Path, how))
			a.everything.Roots = append(a.everything.Roots, testsel.Module(f.Path, testsel.Verbatim))
			if s.Probes == nil { // so that no function is called untested
				a.everything.Roots = append(a.everything.Roots, f.Functions(0, testsel.Inherited)...)
			}
		}
	}
	return a
}

func (s *suite) attribute(report *testsel.Report, logs []probe.Log) {
	a := s.newAttribution(report)
	a.anyProgram = &testsel.Activity{Spawns: true, Widened: []string{"it starts a process or opens a file that cargo built, so it rests on all the source"}}
	for _, abs := range slices.Sorted(maps.Keys(s.Files)) {
		a.anyProgram.Inputs = append(a.anyProgram.Inputs, s.input(abs))
	}
	if s.Doc {
		a.examples(logs)
	} else {
		a.tests(logs)
	}
	// What another command put in the target folder stays an input.
	report.Process.Trace = slices.DeleteFunc(report.Process.Trace, func(access trace.Access) bool {
		return s.IsBuilt(access.Path) && (access.First.Kind == stamp.Folder || access.Changed != 0 || s.IsArtifact(access.Path))
	})
}

func (a *attribution) file(abs string) *outline.File {
	f, known := a.byPath[abs]
	if !known {
		physical, _ := filepath.EvalSymlinks(abs) // what is not there is no source
		rel, _ := a.w.Files().Relative(physical)
		f = a.files[rel]
		a.byPath[abs] = f
	}
	return f
}

func (a *attribution) roots(places []probe.Place, how testsel.How) (roots []testsel.Root) {
	for _, place := range places {
		if f := a.file(place.File); f != nil && place.Line > 0 {
			roots = append(roots, f.Functions(place.Line, how)...)
		}
	}
	return roots
}

func lastName(path string) string { return path[strings.LastIndexByte(path, ':')+1:] }

// tests gives each test the period that began with its name. The others count for all.
func (a *attribution) tests(logs []probe.Log) {
	common, periods, byUnit := a.report.Common, []*testsel.Activity{a.report.Common}, map[string]*testsel.Outcome{}
	for _, o := range a.report.Outcomes {
		byUnit[o.Unit.Name] = o
	}
	leftNothing := map[*testsel.Outcome]bool{}
	if program, err := probe.Open(a.Command.Args[0]); err == nil && len(logs) == 1 {
		common.Roots, periods = append(common.Roots, a.roots(program.Unsure, testsel.Inherited)...), nil
		for i, period := range logs[0].Periods {
			activity := common
			if o := byUnit[a.unitOf[libtest.Began(period.Label)]]; a.OwnHarness && logs[0].Exited && len(byUnit) > 0 {
				a.report.Outcomes[0].Own = &testsel.Activity{}
			} else if o != nil && o.Own == nil && i < len(logs[0].Periods)-1 && !a.OwnHarness { // the last period has no end, and so no counters
				activity = &testsel.Activity{Links: []*testsel.Activity{common}}
				o.Own, o.Duration, leftNothing[o] = activity, period.Duration, !period.Wrote
			}
			activity.Roots, periods = append(activity.Roots, a.roots(program.Executed(period.Counters), testsel.Executed)...), append(periods, activity)
		}
	}
	a.divide(periods)
	writes := outline.NewSource(a.files).Writes(common.Roots)
	files := testsel.FileChangesIn(a.report.Process.Trace, func(period int) []*testsel.Activity {
		return periods[min(period, len(periods)):min(period+1, len(periods))]
	})
	for _, o := range a.report.Outcomes {
		if o.Own == nil {
			o.Own = &testsel.Activity{Links: []*testsel.Activity{a.everything}}
		} else {
			o.Own.Roots = append(o.Own.Roots, outline.Named(lastName(o.Unit.Name))) // an ignored test executes nothing
		}
		o.Writes = writes(slices.Concat(o.Own.Roots, map[bool][]testsel.Root{true: a.everything.Roots}[slices.Contains(o.Own.Links, a.everything)]))
		// Without probes, each test rests on all the others' code anyway.
		mayHide := a.Probes != nil && (a.hiddenState().unwatched || len(a.hiddenState().variables) > 0 && !leftNothing[o])
		if mayHide && o.Verdict != depgraph.Skip && !slices.ContainsFunc(o.Writes, func(w testsel.Write) bool { return w.Slot == testsel.Slot{} }) {
			o.Writes = append(o.Writes, testsel.Write{})
		}
		if len(files[o.Own]) > 0 {
			o.Writes = append(o.Writes, testsel.FileWrite())
		}
	}
}

// hiddenState is where a dependency can carry something from one test of a program to another. No counter shows which tests use it.
type hiddenState struct {
	// variables are watched while the tests run.
	variables []probe.Variable
	// unwatched says that there is more, so that each test is taken to write to the process.
	unwatched bool
}

func (s *suite) hiddenState() *hiddenState {
	if s.hidden == nil {
		s.hidden = &hiddenState{unwatched: s.Crates.Native}
		if len(s.Crates.Foreign) > 0 && !s.Crates.Native {
			statics := outline.NewSource(s.files).Statics(s.newAttribution(&testsel.Report{}).report.Common.Roots)
			variables, err := probe.Variables(s.Command.Args[0], func(symbol string) bool { return s.Crates.Hides(symbol, statics) })
			s.hidden = &hiddenState{variables, err != nil}
		}
	}
	return s.hidden
}

// divide gives each period the paths that were used in it. One that reads what another wrote rests on that too.
func (a *attribution) divide(periods []*testsel.Activity) {
	link := func(from, to *testsel.Activity) {
		if from != to && !slices.Contains(from.Links, to) {
			from.Links = append(from.Links, to)
		}
	}
	isDivided := len(periods) > 1
	for _, access := range a.report.Process.Trace {
		rel, inside := a.w.Files().Relative(access.Path)
		uses := access.Uses
		if len(uses) == 0 {
			uses = []trace.Use{{Ops: access.Looked}}
		}
		var writers []*testsel.Activity
		for _, use := range uses {
			activity := periods[0]
			if use.Period < len(periods) {
				activity = periods[use.Period]
			}
			opensBuilt := a.IsBuilt(access.Path) && use.Ops&access.Looked&trace.Read != 0 && access.First.Kind == stamp.File
			if startsUp := use.Period == 0 && isDivided; !startsUp && (use.Ops&trace.Exec != 0 || opensBuilt) {
				link(activity, a.anyProgram)
			}
			if inside && use.Ops&trace.List != 0 {
				activity.Lists = append(activity.Lists, rel)
			} else if inside {
				activity.Files = append(activity.Files, rel)
			}
			for _, writer := range writers {
				if use.Ops&(trace.Read|trace.Stat|trace.List|trace.Exec) != 0 {
					link(activity, writer)
				}
			}
			if use.Ops&trace.Write != 0 {
				writers = append(writers, activity)
			}
		}
	}
	a.report.Readers = func(trace.Access) testsel.Readers { return testsel.ThoseSeen }
}

// examples gives each doc test the log of the program that has its name. One that has a `main` of its own, or that rustdoc merged with others, gets them all.
func (a *attribution) examples(logs []probe.Log) {
	all, named := &testsel.Activity{}, map[string][]*testsel.Activity{}
	var program *probe.Program
	var opened os.FileInfo
	for _, log := range logs {
		info, err := os.Stat(log.Program)
		if err == nil && (opened == nil || !os.SameFile(info, opened)) {
			program, err = probe.Open(log.Program)
		}
		activity := a.everything
		if opened = nil; err == nil && log.Exited {
			activity, opened = &testsel.Activity{Roots: a.roots(program.Unsure, testsel.Inherited)}, info
			for _, period := range log.Periods {
				activity.Roots = append(activity.Roots, a.roots(program.Executed(period.Counters), testsel.Executed)...)
			}
		}
		for i := 0; err == nil && i < len(program.Examples); i++ {
			named[program.Examples[i]] = append(named[program.Examples[i]], activity)
		}
		if activity == a.everything {
			all.Links = []*testsel.Activity{activity}
			continue
		}
		for _, root := range activity.Roots {
			all.Roots = append(all.Roots, testsel.Root{File: root.File, Name: root.Name, How: testsel.Inherited})
		}
	}
	if len(logs) == 0 {
		all = a.everything
	}
	a.report.Common.Roots = append(a.report.Common.Roots, outline.AllExamples())
	for _, o := range a.report.Outcomes {
		o.Own = &testsel.Activity{Links: []*testsel.Activity{a.report.Common}}
		for _, name := range a.suite.tests[o.Unit.Name] {
			example := libtest.ExampleOf(name)
			o.Own.Roots = append(o.Own.Roots, outline.Examples(lastName(example.Item)))
			switch own := named[probe.ExampleName(example.File, example.Line)]; {
			case a.modes[name] == "compile fail" || o.Verdict == depgraph.Fail:
				o.Own.Links = append(o.Own.Links, a.everything)
			case own != nil:
				o.Own.Links = append(o.Own.Links, own...)
			case a.modes[name] != ignored && a.modes[name] != "compile":
				o.Own.Links = append(o.Own.Links, all)
			}
		}
	}
	a.divideExamples()
}

// divideExamples makes all that was read count for all doc tests, apart from the source that rustdoc read to find them.
func (a *attribution) divideExamples() {
	listsSource := false
	for _, access := range a.report.Process.Trace {
		_, inside := a.w.Files().Relative(access.Path)
		if a.IsBuilt(access.Path) && access.Looked&trace.Exec != 0 && access.Changed == 0 {
			a.report.Common.Links = []*testsel.Activity{a.anyProgram}
		}
		listsSource = listsSource || inside && !a.IsBuilt(access.Path) && access.Looked&trace.List != 0
	}
	a.report.Readers = func(access trace.Access) testsel.Readers {
		if !listsSource && slices.Contains(a.loaded, a.files[access.Path]) {
			return testsel.Nobody
		}
		return testsel.Everyone
	}
}
