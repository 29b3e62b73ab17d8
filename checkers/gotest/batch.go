package gotest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// batch is one call of Run.
type batch struct {
	tree tree
	job  checkers.Job
	// scratch holds the instrumented source, the binaries and what their processes record.
	scratch string
	serial  atomic.Int64
	// compiled and vetted hold the packages that have passed in this batch. same keeps the answers of unchanged.
	// All three are used under the checker's lock for building.
	compiled, vetted, same map[*folder]bool
	testing                sync.WaitGroup
}

// suite is one folder's part of a batch.
type suite struct {
	*source
	batch   *batch
	overlay *overlay
	// buildUnit is set if that is stale, and stale are the other stale units.
	buildUnit, stale []depgraph.Unit
	// unchanged says that it is known to compile and pass vet if its imports compile, and links that it needs a binary.
	unchanged, links bool

	binary            string
	built             checkers.Result
	started, ranWhole bool
	results           []checkers.Result
	// timeouts counts the processes that ran out of time, or were stopped after one had.
	timeouts int
}

func (c *checker) Run(ctx context.Context, job checkers.Job) (results []checkers.Result) {
	var all []*suite
	err := c.withBatch(ctx, job, func(b *batch, suites []*suite) {
		overlay := b.newOverlay(suites, "")
		for _, s := range suites {
			s.overlay = overlay
		}
		all = append(all, suites...)
		b.build(suites)
	})
	if err != nil {
		return []checkers.Result{{Units: job.Units, Err: err}}
	}
	for _, s := range all {
		results = append(append(results, s.buildResults()...), s.results...)
	}
	return results
}

// withBatch calls build with a job's suites in each module, and waits for the tests that this starts.
func (c *checker) withBatch(ctx context.Context, job checkers.Job, build func(*batch, []*suite)) error {
	b := &batch{tree: tree{c, ctx, job}, job: job, compiled: map[*folder]bool{}, vetted: map[*folder]bool{}, same: map[*folder]bool{}}
	modules, err := b.read()
	if err == nil {
		b.scratch, err = os.MkdirTemp("", "revalidate-go-")
	}
	if err == nil {
		defer func() { _ = os.RemoveAll(b.scratch) }()
		_ = os.Chmod(b.scratch, 0o700) // in a folder that passes on its group, the go command would copy binaries and not move them
		b.scratch, err = filepath.EvalSymlinks(b.scratch)
	}
	if err != nil {
		return err
	}
	for _, suites := range modules {
		build(b, suites)
	}
	b.testing.Wait()
	return nil
}

// read returns the suites of each module, and guards the files that they are built from.
func (b *batch) read() (modules [][]*suite, err error) {
	guards := map[depgraph.Input]bool{}
	dirs, groups := b.tree.checker.byFolder(b.job.Units)
	for _, dir := range dirs {
		s, err := b.newSuite(dir, groups[dir])
		if err != nil {
			return nil, err
		}
		m := s.target.module
		i := slices.IndexFunc(modules, func(suites []*suite) bool { return suites[0].target.module == m })
		if i < 0 {
			i, modules = len(modules), append(modules, nil)
		}
		modules[i] = append(modules[i], s)
		inputs := slices.Concat(m.manifests.guards, m.toolchain.inputs)
		for _, in := range s.scopes {
			source, err := b.tree.source(in)
			if inputs = append(inputs, source.guards...); err != nil {
				return nil, err
			}
		}
		for _, in := range inputs {
			guards[in] = true
		}
	}
	b.job.Guard(slices.Collect(maps.Keys(guards))...)
	return modules, nil
}

func (b *batch) newSuite(dir string, units []depgraph.Unit) (*suite, error) {
	source, err := b.tree.sourceOf(dir)
	if err != nil {
		return nil, err
	}
	s := &suite{source: source, batch: b}
	forced := false
	for _, u := range units {
		if !u.Auxiliary {
			s.stale = append(s.stale, u)
			continue
		}
		last := depgraph.Newest(b.job.History(u.Name))
		s.buildUnit, forced = []depgraph.Unit{u}, last != nil && b.job.Holds(last)
	}
	s.unchanged = !forced && b.unchanged(s.target)
	// Only the linker misses a function that C, assembly or another package was to supply.
	s.links = len(s.stale) > 0 || s.runsWithoutTests() || s.target.hasTestFiles() && len(s.opaque()) > 0
	return s, nil
}

// start runs the stale tests of a suite that has been built, once a core is free.
func (b *batch) start(s *suite) {
	if s.started {
		return
	}
	if s.started = true; len(s.stale) == 0 && !s.runsWithoutTests() || s.unlisted() != nil {
		return
	}
	b.testing.Go(func() {
		release, ok := b.job.Core(b.tree.ctx, checkers.Claim{Borrow: true})
		if !ok {
			return
		}
		defer release()
		if c := b.tree.checker; s.runsWithoutTests() {
			s.results = []checkers.Result{s.runWithoutTests()}
		} else {
			s.results = c.Core.Run(b.tree.ctx, b.job, testsel.Suite{Name: s.target.dir, Tests: c.testUnits(s.target), Source: sourceGlobs, Run: s.run}, s.stale)
		}
	})
}

// buildResults returns the result of the build unit. If that unit is not in the batch
// and the build failed, the error is reported for the tests instead.
func (s *suite) buildResults() []checkers.Result {
	r, c := s.built, s.tree.checker
	if r.Verdict == depgraph.Pass && s.unlisted() != nil {
		r.Verdict, r.Err = 0, errUnlisted
	} else if r.Verdict == depgraph.Pass && s.runsWithoutTests() {
		if r = (checkers.Result{Err: context.Cause(s.tree.ctx)}); len(s.results) > 0 {
			r, s.results = s.results[0], nil
		}
	}
	r.Units, r.Read = s.buildUnit, append(r.Read, c.moduleInputs(s.program)...)
	for _, in := range s.scopes[1:] {
		r.Read = append(r.Read, c.sourceInput(in))
	}
	if view, ok := s.tree.view(s.target.dir); ok {
		r.Read = append(r.Read, view)
	}
	if len(r.Units) == 0 && r.Verdict != depgraph.Pass {
		r.Units, r.Verdict, r.Err = s.stale, 0, cmp.Or(r.Err, errors.New("its package compiles, but its test binary could not be built"))
	}
	if len(r.Units) == 0 {
		return nil
	}
	return []checkers.Result{r}
}

// runWithoutTests returns the result of a binary that only starts up and runs TestMain.
func (s *suite) runWithoutTests() checkers.Result {
	e := s.execute(s.tree.ctx, nil, false)
	r := checkers.Result{Verdict: depgraph.Pass, Log: e.process.Output, Processes: []*checkers.Process{e.process}, Duration: e.process.Duration}
	if r.Read = append(runner.Inputs(depgraph.Env, strings.Fields(runtimeVariables)...), depgraph.Input{Kind: depgraph.Variables, Name: testsel.AllVariables}); e.err != nil {
		r.Verdict, r.Err = 0, e.err
	} else if e.process.ExitCode != 0 {
		r.Verdict, r.Log, r.Findings = depgraph.Fail, append(r.Log, e.exitNote()...), s.testFindings("", e.output.Rest)
	}
	return r
}
