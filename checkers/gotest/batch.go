package gotest

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
)

// batch is one call of Run.
type batch struct {
	tree tree
	job  checkers.Job
	// scratch holds the instrumented source, the binaries and what their processes record.
	scratch string
	serial  atomic.Int64
	// unprobed, if set, says why no function is to be probed.
	unprobed string
	// oneProcess makes every package run whole in one process, as go test would, besides any other runs.
	oneProcess bool
	// passed holds the folders that it has built and vetted.
	passed map[string]bool
	sets   runner.Sets
}

// suite is one folder's part of a batch.
type suite struct {
	checker *checker
	batch   *batch
	*program
	// buildUnit is set if that is stale, and stale has the other units by the name of their test.
	buildUnit []depgraph.Unit
	stale     map[string]depgraph.Unit
	// tests are all that the folder has, in order.
	tests []string
	// indirect are the local packages that only fetched ones import.
	indirect []string

	probes    *probes
	binary    string
	built     checkers.Result
	buildTime time.Duration
	// whole are the packages that its tests depend on in full, and reasons say why.
	whole   []*scope
	reasons []string
	plan
}

// runBatch returns the results, and the units whose failure the probes may have caused.
func (c *checker) runBatch(ctx context.Context, job checkers.Job, units []depgraph.Unit, unprobed string) (results []checkers.Result, reruns []depgraph.Unit) {
	b := &batch{tree: tree{checker: c, ctx: ctx, w: job}, job: job, unprobed: unprobed, oneProcess: job.Together, passed: map[string]bool{}}
	modules, err := b.readGuarded(units)
	if err == nil {
		b.scratch, err = os.MkdirTemp("", "revalidate-go-")
	}
	if err != nil {
		return []checkers.Result{{Units: units, Err: err}}, nil
	}
	defer func() { _ = os.RemoveAll(b.scratch) }()

	var linked []*suite
	for _, suites := range modules {
		b.build(suites)
		for _, s := range suites {
			if results = append(results, s.buildResults()...); s.built.Verdict == depgraph.Pass && len(s.stale) > 0 {
				linked = append(linked, s)
			}
		}
	}
	b.test(linked)
	for _, s := range linked {
		own, again := s.results()
		results, reruns = append(results, own...), append(reruns, again...)
	}
	return results, reruns
}

// readGuarded returns the suites of each module. Which files to guard is known only after
// reading the imports, so it reads again until all that it has read was guarded beforehand.
func (b *batch) readGuarded(units []depgraph.Unit) ([][]*suite, error) {
	guarded := map[depgraph.Input]bool{}
	for range 8 {
		b.tree.reading = b.tree.checker.readings.Add(1)
		modules, guards, err := b.read(units)
		guards = slices.DeleteFunc(guards, func(in depgraph.Input) bool {
			was := guarded[in]
			guarded[in] = true
			return was
		})
		if len(guards) == 0 {
			return modules, err
		}
		b.job.Guard(guards...)
	}
	return nil, errors.New("its imports kept changing while they were being read")
}

func (b *batch) read(units []depgraph.Unit) (modules [][]*suite, guards []depgraph.Input, err error) {
	dirs, groups := b.tree.checker.byFolder(units)
	for _, dir := range dirs {
		s, err := b.newSuite(dir, groups[dir])
		if err != nil {
			return nil, nil, err
		}
		m := s.target.module
		i := slices.IndexFunc(modules, func(suites []*suite) bool { return suites[0].target.module == m })
		if i < 0 {
			i, modules = len(modules), append(modules, nil)
			guards = slices.Concat(guards, m.manifests.guards, m.toolchain.inputs)
		}
		modules[i] = append(modules[i], s)
	}
	for _, suites := range modules {
		b.addImportsOfFetched(suites)
		for _, s := range suites {
			for _, in := range s.scopes {
				source, err := b.tree.source(in)
				if guards = append(guards, source.guards...); err != nil {
					return nil, guards, err
				}
			}
		}
	}
	return modules, guards, nil
}

func (b *batch) newSuite(dir string, units []depgraph.Unit) (*suite, error) {
	f, err := b.tree.ownFolder(dir)
	if err != nil || f == nil {
		return nil, errors.Join(errors.New(dir+" cannot be read as a package"), err)
	}
	p, err := b.tree.assemble(f)
	s := &suite{checker: b.tree.checker, batch: b, program: p, tests: f.tests(), stale: map[string]depgraph.Unit{}}
	for _, u := range units {
		switch name := path.Base(u.Name); {
		case u.Auxiliary:
			s.buildUnit = []depgraph.Unit{u}
		case b.tree.checker.byPackage:
			for _, test := range s.tests {
				s.stale[test] = u
			}
		case err == nil && len(p.testDecls(name)) > 0: // else it was removed after it was listed
			s.stale[name] = u
		}
	}
	return s, err
}

// addImportsOfFetched adds to each program the local packages that its fetched ones
// import. Where that fails, the suite gets no verdict unless its build explains why.
func (b *batch) addImportsOfFetched(suites []*suite) {
	programs := make([]*program, len(suites))
	for i, s := range suites {
		programs[i] = s.program
	}
	for more := true; more; {
		back, err := b.tree.importsOfFetched(suites[0].target.module, programs)
		more = false
		for i, s := range suites {
			known := len(s.indirect)
			for importPath := range s.nonLocal {
				s.indirect = append(s.indirect, back[importPath]...)
			}
			slices.Sort(s.indirect)
			if s.indirect, s.built.Err = slices.Compact(s.indirect), err; len(s.indirect) > known {
				var p *program
				if p, s.built.Err = b.tree.assemble(s.target, s.indirect...); p != nil {
					s.program, programs[i], more = p, p, true
				}
			}
			if slices.Contains(s.indirect, unlisted) {
				s.built.Err = errUnlisted
			}
		}
	}
}

// sourceInputs returns inputs for all the source of some packages, for when single declarations cannot be relied on.
func (s *suite) sourceInputs(scopes []*scope) []depgraph.Input {
	inputs := make([]depgraph.Input, len(scopes))
	for i, in := range scopes {
		inputs[i] = s.checker.sourceInput(in)
	}
	return slices.Compact(inputs)
}

// buildResults returns the result of the build unit. If that unit is not in the batch
// and the build failed, the error is reported for the tests instead.
func (s *suite) buildResults() []checkers.Result {
	r := s.built
	r.Units, r.Duration = s.buildUnit, s.buildTime
	r.Read = append(s.sourceInputs(s.scopes), s.checker.toolchainInput(s.target.module))
	if len(r.Units) == 0 && r.Verdict != depgraph.Pass {
		if r.Units, r.Verdict = s.units(), 0; r.Err == nil {
			r.Err = errors.New("its package compiles, but its test binary could not be built")
		}
	}
	if len(r.Units) == 0 {
		return nil
	}
	return []checkers.Result{r}
}

// staleTests returns the names of the tests that need a verdict, in order.
func (s *suite) staleTests() []string {
	return slices.DeleteFunc(slices.Clone(s.tests), func(name string) bool { return s.stale[name].Name == "" })
}

func (s *suite) units() (units []depgraph.Unit) {
	for _, name := range s.staleTests() {
		units = append(units, s.stale[name])
	}
	return slices.CompactFunc(units, func(a, b depgraph.Unit) bool { return a.Name == b.Name })
}
