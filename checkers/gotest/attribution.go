package gotest

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"revalidate/checkers/gotest/internal/outline"
	"revalidate/checkers/gotest/internal/probe"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
	"revalidate/internal/trace"
)

// runtimeVariables are read by every Go program, before anything is logged.
const runtimeVariables = "GODEBUG GOGC GOMAXPROCS GOMEMLIMIT GORACE GOTRACEBACK TZ ZONEINFO"

// share is the periods that a test or the whole process depends on.
type share struct {
	// own are those that it had to itself, and only these are evidence for a commitment.
	own, shared []*period
	// overlapped are the shared ones in which it ran beside another test.
	overlapped []*period
	duration   time.Duration
	// unlogged says that some of it came before or after the log of package testing.
	unlogged bool
}

// attribute adds to a report what each test and the process as a whole used. It returns the traits of the code that failed tests reached.
func (s *suite) attribute(ctx context.Context, e *execution, report *testsel.Report) (failed outline.Trait) {
	periods, logged := e.divide(s.tree.w)
	if e.untraced {
		s.addLogged(periods, report)
	}
	common, shares := &share{unlogged: true}, map[string]*share{}
	for _, o := range report.Outcomes {
		shares[path.Base(o.Unit.Name)] = &share{}
	}
	for i, p := range periods {
		for _, name := range p.running {
			if t := shares[name]; t == nil {
				continue
			} else if t.duration += p.Duration; len(p.running) == 1 || s.tree.checker.byPackage {
				t.own = append(t.own, p)
			} else {
				t.shared, t.overlapped = append(t.shared, p), append(t.overlapped, p)
			}
		}
		for _, name := range p.dependents {
			if t := shares[name]; t != nil {
				t.shared = append(t.shared, p)
			}
		}
		if i == 0 && len(periods) > 1 {
			common.own = append(common.own, p)
		} else if len(p.running) == 0 {
			common.shared = append(common.shared, p)
		}
	}
	unprobed := s.addCommon(e, common, report)
	report.Common.Unobserved = report.Common.Unobserved || e.untraced && !logged
	files := testsel.FileChangesIn(e.process.Trace, func(period int) []string { return periods[min(max(period, 0), len(periods)-1)].running })
	for _, o := range report.Outcomes {
		name := path.Base(o.Unit.Name)
		t, decls := shares[name], slices.Concat(s.testDecls(name), unprobed)
		var nodes []*node
		o.Own, nodes = s.activity(e, t, decls)
		o.Writes, o.Duration = s.changes.writes(nodes), max(o.Duration, t.duration)
		if s.leavesFiles(e, nodes, files[name]) {
			o.Writes = append(o.Writes, testsel.FileWrite())
		}
		for _, d := range s.testDecls(name) {
			o.Own.Roots = append(o.Own.Roots, d.root(testsel.Inherited))
		}
		if e.output.Tests[name] != nil && len(t.own)+len(t.shared) == 0 && s.overlay.unprobed[s.target.dir] == "" {
			s.widenToAll(o.Own, "what it executed was not recorded")
		}
		traits, spelled := traitsOf(nodes), spelledIn(nodes)
		if traits&outline.ComputesEnv == 0 { // a library has read the others, and may keep their values for later tests
			byLibrary := slices.DeleteFunc(slices.Clone(o.Own.Variables), func(name string) bool { return slices.Contains(spelled, name) })
			report.Common.Variables = append(report.Common.Variables, testsel.ReadByRunner(byLibrary)...)
		}
		if !logged || o.Own.Spawns || traits&outline.ListsEnv != 0 {
			o.Own.Variables = append(append(o.Own.Variables, spelled...), testsel.AllVariables)
		}
		if o.Verdict == depgraph.Fail {
			failed |= traits
		} else if o.Verdict == depgraph.Pass && len(t.overlapped) > 0 {
			s.addEvidence(ctx, e, o, t)
		}
	}
	report.Readers = func(a trace.Access) testsel.Readers {
		if len(a.Uses) == 0 {
			return testsel.Everyone
		}
		return testsel.ThoseSeen
	}
	return failed
}

// addCommon sets what every test of the process depends on. It returns the declarations without probes, any of which may have run.
func (s *suite) addCommon(e *execution, common *share, report *testsel.Report) (unprobed []decl) {
	whole, roots := s.opaque(), []testsel.Root(nil)
	for _, in := range s.scopes {
		if why := s.overlay.unprobed[in.folder.dir]; why != "" {
			whole[in], unprobed, roots = why, append(unprobed, in.decls...), append(roots, testsel.Module(in.folder.dir, testsel.Loaded))
		}
	}
	a, nodes := s.activity(e, common, slices.Concat(s.startup, unprobed))
	for i, root := range a.Roots {
		if root.How == testsel.Executed {
			a.Roots[i].How = testsel.AtStartup
		}
	}
	for in, why := range whole {
		roots, a.Widened = append(roots, testsel.Module(in.folder.dir, testsel.Verbatim)), append(a.Widened, why+", so it rests on whole packages")
	}
	a.Roots, a.Inputs = append(a.Roots, roots...), append(s.tree.checker.moduleInputs(s.program), s.tree.checker.orderInput(s.target))

	if traitsOf(nodes)&outline.TearsDown != 0 && (e.err != nil || e.process.ExitCode != 0) {
		s.widenToAll(a, "its process failed, which may hide a failure of TestMain")
	}

	// Package testing logs no variable that is read before the first test or after the last.
	a.Variables = append(testsel.ReadByRunner(a.Variables), strings.Fields(runtimeVariables)...)
	traits := traitsOf(nodes)
	if traits&outline.ReadsEnv != 0 {
		a.Variables = append(a.Variables, spelledIn(nodes)...)
	}
	if s.fetchedTraits()&(outline.ReadsEnv|outline.Spawns) != 0 || traits&(outline.ComputesEnv|outline.ListsEnv) != 0 {
		a.Variables = append(a.Variables, testsel.AllVariables)
	}
	report.Common = a
	return unprobed
}

func (p *program) fetchedTraits() (traits outline.Trait) {
	for importPath := range p.nonLocal {
		traits |= p.fetched[importPath].Traits
	}
	return traits
}

// activity returns the sum of some periods, and all that their functions and some further declarations reach.
func (s *suite) activity(e *execution, t *share, decls []decl) (*testsel.Activity, []*node) {
	a, rerunsBinary, maySpawn := &testsel.Activity{}, false, false
	for _, p := range slices.Concat(t.shared, t.own) {
		a.Files, a.Lists, a.Variables = append(a.Files, p.files...), append(a.Lists, p.lists...), append(a.Variables, p.variables...)
		if a.Spawns, rerunsBinary, maySpawn = a.Spawns || p.spawns, rerunsBinary || p.rerunsBinary, maySpawn || p.maySpawn; p.AskedLines {
			a.Roots = append(a.Roots, askedLines)
		}
	}
	for _, d := range e.executedIn(t.own) {
		a.Roots, decls = append(a.Roots, d.root(testsel.Executed)), append(decls, d)
	}
	for _, d := range e.executedIn(t.shared) {
		a.Roots, decls = append(a.Roots, d.root(testsel.Inherited)), append(decls, d)
	}
	nodes, _ := s.reach(decls, nil)
	own, fetched := traitsOf(nodes)&outline.Spawns != 0, s.fetchedTraits()&outline.Spawns != 0
	if e.untraced {
		a.Spawns = a.Spawns || own || fetched && (maySpawn || t.unlogged && s.callsFetched(decls))
		a.Unobserved, rerunsBinary = t.unlogged && traitsOf(nodes)&outline.NamesSource != 0, a.Spawns
	} else if len(e.binaryUses) == 0 || e.process.Incomplete != "" {
		rerunsBinary = rerunsBinary || own || fetched
	}
	if rerunsBinary {
		s.widenToAll(a, "a child process may run the test binary where it can record nothing")
	}
	return a, nodes
}

func (s *suite) widenToAll(a *testsel.Activity, why string) {
	for _, in := range s.scopes {
		a.Roots = append(a.Roots, testsel.Module(in.folder.dir, testsel.Loaded))
	}
	a.Widened = append(a.Widened, why+", so it rests on every declaration of its binary")
}

// spelledIn returns the strings that may name environment variables.
func spelledIn(nodes []*node) (names []string) {
	for _, n := range nodes {
		if n.inFull && n.Variables != "" {
			names = append(names, strings.Fields(n.Variables)...)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == probe.Variable })
}
