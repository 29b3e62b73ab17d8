package gotest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/outline"
	"revalidate/checkers/gotest/internal/probe"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
)

// runtimeVariables are read by every Go program, before anything is logged.
const runtimeVariables = "GODEBUG GOGC GOMAXPROCS GOMEMLIMIT GORACE GOTRACEBACK TZ ZONEINFO"

// functions returns those behind the sites that are part of the suite's program.
func (s *suite) functions(sites ...[]int) (decls []decl) {
	for _, site := range slices.Concat(sites...) {
		d := s.probes.sites[site]
		if s.byDir[d.file.folder.dir] != nil && (d.file.part == regular || d.file.folder == s.target) {
			decls = append(decls, d)
		}
	}
	return decls
}

func (s *suite) startupDecls() (decls []decl) {
	for _, in := range s.scopes {
		decls = append(decls, in.startup...)
	}
	return decls
}

// reachOf returns the declarations that can affect a process that entered these sites. Any function without a probe may have run.
func (s *suite) reachOf(sites ...[]int) *reach {
	from := [][]decl{s.functions(sites...), s.startupDecls()}
	for _, in := range s.whole {
		if !s.probes.probed[in.folder.dir] {
			from = append(from, in.decls)
		}
	}
	return s.reachFrom(from...)
}

// ownReach returns what one test is known to have reached itself.
func (s *suite) ownReach(name string, t *execution) *reach {
	if len(t.tests) == 1 || s.checker.byPackage {
		if len(t.fallbackSites)+len(s.whole) == 0 {
			return t.reach()
		}
		return s.reachFrom(s.functions(t.marks.All), s.startupDecls())
	}
	sites := slices.Clone(t.marks.Before)
	for site, during := range t.marks.During {
		if test := t.output.Tests[name]; site >= 0 && site < len(s.probes.sites) && s.probes.sites[site].Name == name && test != nil && !test.Parallel {
			sites = append(sites, during...)
		}
	}
	return s.reachFrom(s.functions(sites), s.startupDecls(), s.testDecls(name))
}

// results returns one for each stale unit, and the units whose failure the probes may have caused.
func (s *suite) results() (results []checkers.Result, reruns []depgraph.Unit) {
	tests := s.staleTests()
	results = make([]checkers.Result, len(tests))
	needsRerun := make([]bool, len(tests))
	parallel.Each(len(tests), 4, func(i int) {
		o, withNeighbours := s.pickOutcome(tests[i])
		if o.execution == nil {
			results[i] = checkers.Result{Units: []depgraph.Unit{s.stale[tests[i]]}, Err: cmp.Or(s.batch.tree.ctx.Err(), checkers.ErrBudget)}
			return
		}
		results[i] = s.result(tests[i], o, withNeighbours)
		// A test that fails both alone and with the others may still be fixed by a change to one of them.
		if other := s.together[tests[i]]; o.verdict == depgraph.Fail && other.execution != nil && other.execution != o.execution && s.mayNeedNeighbours(tests[i], o) {
			wider := s.result(tests[i], other, true)
			results[i].Read, results[i].Common = wider.Read, union(results[i].Common, wider.Common)
			results[i].Processes = append(results[i].Processes, other.process)
		}
		needsRerun[i] = o.verdict == depgraph.Fail && s.batch.unprobed == "" && o.reach().traits&outline.CountsAllocs != 0
	})
	for i, name := range tests {
		if needsRerun[i] && (!s.checker.byPackage || len(reruns) == 0) {
			reruns = append(reruns, s.stale[name])
		}
	}
	if s.checker.byPackage {
		return []checkers.Result{merge(results)}, reruns
	}
	return results, reruns
}

// mayNeedNeighbours reports whether a test has needed the other tests of its package, or reaches a variable and has yet to pass without them.
func (s *suite) mayNeedNeighbours(name string, o outcome) bool {
	r := depgraph.LastPass(s.history(name))
	return r != nil && r.Coupling.Has(depgraph.NeedsNeighbours) || o.reach().hasVariable() && !s.passedApart(name)
}

// pickOutcome returns the outcome that counts, and reports whether it depends on the package's other tests.
func (s *suite) pickOutcome(name string) (o outcome, withNeighbours bool) {
	apart, together := s.apart[name], s.together[name]
	switch {
	case apart.execution == nil:
		// It has not run alone, so a failure may depend on the other tests.
		return together, s.checker.byPackage || together.verdict == depgraph.Fail && len(s.tests) > 1
	case together.verdict == 0 || together.verdict == apart.verdict:
		return apart, false
	}
	return together, true
}

func (s *suite) result(name string, o outcome, withNeighbours bool) checkers.Result {
	r := checkers.Result{
		Units: []depgraph.Unit{s.stale[name]}, Verdict: o.verdict, Duration: o.duration(name),
		Processes: []*checkers.Process{o.process}, Widened: slices.Clone(s.reasons), Log: o.output.Text,
		Apart: s.together[name].verdict == 0 && len(o.tests) < len(s.tests),
	}
	if r.Err = cmp.Or(o.err, o.unrecorded); r.Err != nil {
		r.Verdict = 0
	}
	failureLog := o.output.Text
	if test := o.output.Tests[name]; test != nil {
		if failureLog = test.FailureLog; len(o.tests) > 1 {
			r.Log = test.Log
		}
		if o.note != "" && len(o.tests) > 1 {
			r.Log = slices.Concat(r.Log, o.output.Rest)
		}
	}
	if o.note != "" {
		r.Log = slices.Concat(r.Log, []byte(o.note+"\n"))
	}
	if r.Verdict == depgraph.Fail {
		r.Findings = s.testFindings(name, failureLog)
	}

	listed, label := name, "tests named "+name
	switch {
	case s.checker.byPackage:
		listed, label = "", "tests of "+s.target.dir+"/"
	case withNeighbours:
		listed, label, r.Coupling = "", "tests of "+s.target.dir+"/", depgraph.NeedsNeighbours
		r.Widened = append(r.Widened, "its verdict differs when it runs alone, or may, so it rests on all the tests of its package")
	case len(o.tests) > 1 && s.probes.probed[s.target.dir]:
		r.Coupling = depgraph.SharedProcess
		r.Widened = append(r.Widened, fmt.Sprintf("to save starting a process, it shared one with %d more, so it rests on all that they executed", len(o.tests)-1))
	}
	if len(o.fallbackSites) > 0 {
		r.Widened = append(r.Widened, "a child process dropped "+probe.Variable+", so it rests on all that such children executed")
	}
	r.Read = []depgraph.Input{s.checker.scopeInput(depgraph.Fact, label, testsFact, s.scopes[0], listed)}
	if !s.checker.byPackage || name == o.tests[0] {
		r.Common = append(s.inputSets(o.reach(), s.ownReach(name, o.execution)), s.batch.sets.One(s.commonInputs()), s.batch.sets.One(variableInputs(o.execution)))
	}
	return r
}

// commonInputs returns what every test of the suite depends on.
func (s *suite) commonInputs() []depgraph.Input {
	return append(s.sourceInputs(s.whole), s.checker.toolchainInput(s.target.module),
		s.checker.scopeInput(depgraph.Facts, "start-up of "+s.target.dir+"/", startupFact, s.scopes[0], ""))
}

func variableInputs(t *execution) (inputs []depgraph.Input) {
	names := slices.Concat(strings.Fields(runtimeVariables), t.variables, t.reach().variables())
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name != "PWD" && name != probe.Variable && name != "" && !strings.Contains(name, "=") { // the first two are set for it
			inputs = append(inputs, depgraph.Input{Kind: depgraph.Env, Name: name})
		}
	}
	return inputs
}

// merge makes one result of those of a package's tests. It is skipped only if they all were.
func merge(results []checkers.Result) checkers.Result {
	all := checkers.Result{Units: results[0].Units, Verdict: depgraph.Skip, Read: results[0].Read}
	for _, r := range results {
		all.Err, all.Duration = cmp.Or(all.Err, r.Err), all.Duration+r.Duration
		all.Log, all.Findings = append(all.Log, r.Log...), append(all.Findings, r.Findings...)
		all.Common, all.Processes, all.Widened = union(all.Common, r.Common), union(all.Processes, r.Processes), union(all.Widened, r.Widened)
		if r.Verdict == depgraph.Fail || r.Verdict == depgraph.Pass && all.Verdict == depgraph.Skip {
			all.Verdict = r.Verdict
		}
	}
	if all.Err != nil {
		all.Verdict = 0
	}
	return all
}

func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
