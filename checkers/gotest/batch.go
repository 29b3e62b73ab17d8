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
	tree
	host checkers.Job
	// scratch holds the instrumented source, the binaries and what their processes record.
	scratch string
	serial  atomic.Int64
	// unprobed, if set, says why no function is to be probed.
	unprobed string
	// asPlainRunner has every package run in one process, whatever else is done.
	asPlainRunner bool
	// passed holds the folders that it has built and vetted.
	passed map[string]bool
	sets   runner.Sets
}

// suite is one folder's part of a batch.
type suite struct {
	*batch
	*program
	// buildUnit is set if that is stale, and stale has the other units by the name of their test.
	buildUnit []depgraph.Unit
	stale     map[string]depgraph.Unit
	// tests are all that the folder has, in order.
	tests []string
	// further are the local packages that only fetched ones import.
	further []string

	probes    *probes
	binary    string
	built     checkers.Result
	buildTime time.Duration
	widening
	plan
}

// runBatch returns the results, and the units whose failure the probes may have caused.
func (c *checker) runBatch(ctx context.Context, h checkers.Job, units []depgraph.Unit, unprobed string) (results []checkers.Result, doubted []depgraph.Unit) {
	b := &batch{tree: tree{checker: c, ctx: ctx, w: h}, host: h, unprobed: unprobed, asPlainRunner: h.Together, passed: map[string]bool{}}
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
		found, doubts := s.results()
		results, doubted = append(results, found...), append(doubted, doubts...)
	}
	return results, doubted
}

// readGuarded returns the suites of each module. What to guard shows only by
// reading, so it reads again until it has read nothing that was not yet guarded.
func (b *batch) readGuarded(units []depgraph.Unit) ([][]*suite, error) {
	guarded := map[depgraph.Input]bool{}
	for range 8 {
		b.reading = b.readings.Add(1)
		modules, guards, err := b.read(units)
		guards = slices.DeleteFunc(guards, func(in depgraph.Input) bool {
			was := guarded[in]
			guarded[in] = true
			return was
		})
		if len(guards) == 0 {
			return modules, err
		}
		b.host.Guard(guards...)
	}
	return nil, errors.New("its imports kept changing while they were being read")
}

func (b *batch) read(units []depgraph.Unit) (modules [][]*suite, guards []depgraph.Input, err error) {
	dirs, groups := b.byFolder(units)
	for _, dir := range dirs {
		f, err := b.home(dir)
		if err != nil || f == nil {
			return nil, nil, errors.Join(errors.New(dir+" cannot be read as a package"), err)
		}
		s, err := b.newSuite(f, groups[dir])
		if err != nil {
			return nil, nil, err
		}
		i := slices.IndexFunc(modules, func(suites []*suite) bool { return suites[0].target.module == f.module })
		if i < 0 {
			i, modules = len(modules), append(modules, nil)
			guards = slices.Concat(guards, f.module.manifests.guards, f.module.toolchain.inputs)
		}
		modules[i] = append(modules[i], s)
	}
	for _, suites := range modules {
		b.addCalledBack(suites)
		for _, s := range suites {
			for _, in := range s.scopes {
				source, err := b.source(in)
				if guards = append(guards, source.guards...); err != nil {
					return nil, guards, err
				}
			}
		}
	}
	return modules, guards, nil
}

func (b *batch) newSuite(f *folder, units []depgraph.Unit) (*suite, error) {
	p, err := b.assemble(f)
	s := &suite{batch: b, program: p, tests: f.tests(), stale: map[string]depgraph.Unit{}}
	for _, u := range units {
		switch name := path.Base(u.Name); {
		case u.Auxiliary:
			s.buildUnit = []depgraph.Unit{u}
		case b.byPackage:
			for _, test := range s.tests {
				s.stale[test] = u
			}
		case err == nil && len(p.testDecls(name)) > 0: // else it was removed after it was listed
			s.stale[name] = u
		}
	}
	return s, err
}

// addCalledBack adds to each program the local packages that its fetched ones
// import. Where that fails, the suite gets no verdict unless its build explains why.
func (b *batch) addCalledBack(suites []*suite) {
	programs := make([]*program, len(suites))
	for i, s := range suites {
		programs[i] = s.program
	}
	for more := true; more; {
		back, err := b.calledBack(suites[0].target.module, programs)
		more = false
		for i, s := range suites {
			known := len(s.further)
			for importPath := range s.foreign {
				s.further = append(s.further, back[importPath]...)
			}
			slices.Sort(s.further)
			if s.further, s.built.Err = slices.Compact(s.further), err; len(s.further) > known {
				var p *program
				if p, s.built.Err = b.assemble(s.target, s.further...); p != nil {
					s.program, programs[i], more = p, p, true
				}
			}
			if slices.Contains(s.further, unlisted) {
				s.built.Err = errUnlisted
			}
		}
	}
}

// sourceInputs returns what the suite rests on when nothing finer can be trusted.
func (s *suite) sourceInputs(scopes []*scope) []depgraph.Input {
	inputs := make([]depgraph.Input, len(scopes))
	for i, in := range scopes {
		inputs[i] = s.sourceInput(in)
	}
	return slices.Compact(inputs)
}

// buildResults returns the result of the build unit. If that is not in the batch
// and yet there is no binary, the tests have to say so.
func (s *suite) buildResults() []checkers.Result {
	r := s.built
	r.Units, r.Duration = s.buildUnit, s.buildTime
	r.Read = append(s.sourceInputs(s.scopes), s.toolchainInput(s.target.module))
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

// staleTests returns the names of the tests that are to be judged, in order.
func (s *suite) staleTests() []string {
	return slices.DeleteFunc(slices.Clone(s.tests), func(name string) bool { return s.stale[name].Name == "" })
}

func (s *suite) units() (units []depgraph.Unit) {
	for _, name := range s.staleTests() {
		units = append(units, s.stale[name])
	}
	return slices.CompactFunc(units, func(a, b depgraph.Unit) bool { return a.Name == b.Name })
}
