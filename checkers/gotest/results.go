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
		if s.byDir[d.file.folder.dir] != nil && (d.file.part == library || d.file.folder == s.target) {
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

// sightOf returns what can bear on a process that entered these sites. Any function without a probe may have run.
func (s *suite) sightOf(sites ...[]int) *sight {
	from := [][]decl{s.functions(sites...), s.startupDecls()}
	for _, in := range s.whole {
		if !s.probes.probed[in.folder.dir] {
			from = append(from, in.decls)
		}
	}
	return s.sight(from...)
}

// ownSight returns what one test is known to have reached itself.
func (s *suite) ownSight(name string, t *trial) *sight {
	if len(t.tests) == 1 || s.byPackage {
		if len(t.strays)+len(s.whole) == 0 {
			return t.sight()
		}
		return s.sight(s.functions(t.marks.All), s.startupDecls())
	}
	sites := slices.Clone(t.marks.Before)
	for site, during := range t.marks.During {
		if test := t.Tests[name]; site >= 0 && site < len(s.probes.sites) && s.probes.sites[site].Name == name && test != nil && !test.Parallel {
			sites = append(sites, during...)
		}
	}
	return s.sight(s.functions(sites), s.startupDecls(), s.testDecls(name))
}

// results returns one for each stale unit, and the units whose failure the probes may have caused.
func (s *suite) results() (results []checkers.Result, doubted []depgraph.Unit) {
	tests := s.staleTests()
	results = make([]checkers.Result, len(tests))
	doubts := make([]bool, len(tests))
	parallel.Each(len(tests), 4, func(i int) {
		o, inCompany := s.settle(tests[i])
		if o.trial == nil {
			results[i] = checkers.Result{Units: []depgraph.Unit{s.stale[tests[i]]}, Err: cmp.Or(s.ctx.Err(), checkers.ErrBudget)}
			return
		}
		results[i] = s.result(tests[i], o, inCompany)
		// What fails both ways may still be mended by a neighbour.
		if other := s.together[tests[i]]; o.verdict == depgraph.Fail && other.trial != nil && other.trial != o.trial && s.mayNeedCompany(tests[i], o) {
			wider := s.result(tests[i], other, true)
			results[i].Read, results[i].Common = wider.Read, union(results[i].Common, wider.Common)
			results[i].Processes = append(results[i].Processes, other.process)
		}
		doubts[i] = o.verdict == depgraph.Fail && s.unprobed == "" && o.sight().traits&outline.CountsAllocs != 0
	})
	for i, name := range tests {
		if doubts[i] && (!s.byPackage || len(doubted) == 0) {
			doubted = append(doubted, s.stale[name])
		}
	}
	if s.byPackage {
		return []checkers.Result{merge(results)}, doubted
	}
	return results, doubted
}

// mayNeedCompany reports whether a test has needed its neighbours, or sees a variable and has yet to pass without them.
func (s *suite) mayNeedCompany(name string, o outcome) bool {
	r := depgraph.LastPass(s.history(name))
	return r != nil && r.Coupling.Has(depgraph.NeedsNeighbours) || o.sight().seesVariable() && !s.passedApart(name)
}

// settle picks the outcome that counts, and reports whether the test's neighbours decided it.
func (s *suite) settle(name string) (o outcome, inCompany bool) {
	apart, together := s.apart[name], s.together[name]
	switch {
	case apart.trial == nil:
		// It is not known how it fares alone, so a failure has to be mended in company.
		return together, s.byPackage || together.verdict == depgraph.Fail && len(s.tests) > 1
	case together.verdict == 0 || together.verdict == apart.verdict:
		return apart, false
	}
	return together, true
}

func (s *suite) result(name string, o outcome, inCompany bool) checkers.Result {
	r := checkers.Result{
		Units: []depgraph.Unit{s.stale[name]}, Verdict: o.verdict, Duration: o.spent(name),
		Processes: []*checkers.Process{o.process}, Widened: slices.Clone(s.reasons), Log: o.Text,
		Apart: s.together[name].verdict == 0 && len(o.tests) < len(s.tests),
	}
	if r.Err = cmp.Or(o.err, o.unrecorded); r.Err != nil {
		r.Verdict = 0
	}
	complaints := o.Text
	if test := o.Tests[name]; test != nil {
		if complaints = test.Complaints; len(o.tests) > 1 {
			r.Log = test.Log
		}
		if o.remark != "" && len(o.tests) > 1 {
			r.Log = slices.Concat(r.Log, o.Rest)
		}
	}
	if o.remark != "" {
		r.Log = slices.Concat(r.Log, []byte(o.remark+"\n"))
	}
	if r.Verdict == depgraph.Fail {
		r.Findings = s.testFindings(name, complaints)
	}

	listed, words := name, "tests named "+name
	switch {
	case s.byPackage:
		listed, words = "", "tests of "+s.target.dir+"/"
	case inCompany:
		listed, words, r.Coupling = "", "tests of "+s.target.dir+"/", depgraph.NeedsNeighbours
		r.Widened = append(r.Widened, "its verdict differs when it runs alone, or may, so it rests on all the tests of its package")
	case len(o.tests) > 1 && s.probes.probed[s.target.dir]:
		r.Coupling = depgraph.SharedProcess
		r.Widened = append(r.Widened, fmt.Sprintf("to save starting a process, it shared one with %d more, so it rests on all that they executed", len(o.tests)-1))
	}
	if len(o.strays) > 0 {
		r.Widened = append(r.Widened, "a child process dropped "+probe.Variable+", so it rests on all that such children executed")
	}
	r.Read = []depgraph.Input{s.scopeInput(depgraph.Fact, words, testsFact, s.scopes[0], listed)}
	if !s.byPackage || name == o.tests[0] {
		r.Common = append(s.groups(o.sight(), s.ownSight(name, o.trial)), s.sets.One(s.foundation()), s.sets.One(variableInputs(o.trial)))
	}
	return r
}

// foundation returns what every test of the suite rests on.
func (s *suite) foundation() []depgraph.Input {
	return append(s.sourceInputs(s.whole), s.toolchainInput(s.target.module),
		s.scopeInput(depgraph.Facts, "start-up of "+s.target.dir+"/", startupFact, s.scopes[0], ""))
}

func variableInputs(t *trial) (inputs []depgraph.Input) {
	names := slices.Concat(strings.Fields(runtimeVariables), t.variables, t.sight().variables())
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
