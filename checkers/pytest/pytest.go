// Package pytest is the checker behind use = "pytest". Each test is a unit, which depends on the functions
// that it executed and the top level of the modules that it imports. The package runs Python, reads
// variables, writes temporary files and removes out-of-date bytecode from the workspace.
package pytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/depgraph"
)

const allModules = "**/*.py"

type checker struct {
	source.Facts
	dir, command string
	// listing is held while the inventory is read and replaced.
	listing sync.Mutex
}

// New returns the checker for a check with use = "pytest".
func New(spec checkers.Spec) (checkers.Checker, error) {
	command, err := runner.Command(spec, "pytest", "uv run pytest")
	c := &checker{dir: spec.Dir, command: command}
	c.Facts = source.Facts{Check: spec.Name, Parser: &source.Parser{Topic: "compiles for pytest " + spec.Dir + "\x00" + command, Command: c.parserCommand, Plugin: plugin()}}
	return c, err
}

// fileOf returns the file of a unit. A file or folder that could not be collected is a unit itself.
func fileOf(unit string) string {
	file, _, _ := strings.Cut(unit, "::")
	return file
}

// Batches makes one, since pytest would run them in one process, with one of each shared fixture.
func (c *checker) Batches(units []depgraph.Unit) [][]depgraph.Unit { return [][]depgraph.Unit{units} }

// markNeedsNeighbours makes the test run after its neighbours the next time too.
func (r *result) markNeedsNeighbours() {
	r.Coupling |= depgraph.NeedsNeighbours
	r.Widened = append(r.Widened, "its verdict differs when it runs alone, so it rests on the tests before it in its file")
}

func (c *checker) Run(ctx context.Context, job checkers.Job) []checkers.Result {
	units := job.Units
	b := &batch{checker: c, ctx: ctx, job: job, modules: source.Guard(job, allModules)}
	if err := c.dropStaleBytecode(job, b.modules); err != nil {
		return []checkers.Result{{Units: units, Err: err}}
	}
	withNeighbours := map[string]bool{}
	for _, u := range units {
		if last := depgraph.LastPass(job.History(u.Name)); last != nil {
			withNeighbours[u.Name] = last.Coupling.Has(depgraph.NeedsNeighbours)
		}
	}
	results := b.runAll(units, withNeighbours, withNeighbours)

	// A test that fails without its neighbours gets the verdict that it has with them.
	var reruns []depgraph.Unit
	again := map[string]bool{}
	for _, u := range units {
		if r := results[u.Name]; r == nil || r.Verdict != depgraph.Fail || len(r.leftOut) == 0 {
			continue
		} else if mayNeedNeighbours(job, u.Name, r.leftOut) {
			reruns, again[u.Name] = append(reruns, u), true
		} else {
			r.Widened = append(r.Widened, "it ran without the tests before it in its file; --retry runs it after them")
		}
	}
	b.noTracebacks = true
	for name, r := range b.runAll(reruns, again, nil) {
		if r.Verdict != 0 {
			wider := r.widerInputs()
			r.Processes, r.Common = wider.Processes, wider.Common
			if r.Verdict == depgraph.Fail {
				r.Log = results[name].Log
			} else {
				r.markNeedsNeighbours()
			}
		}
		results[name] = r
	}
	all := make([]checkers.Result, 0, len(results))
	for _, name := range slices.Sorted(maps.Keys(results)) {
		all = append(all, results[name].Result)
	}
	return all
}

// quickNeighbours is how long the tests before a failed one may take for them to be run without any sign that it needs them.
const quickNeighbours = 2 * time.Second

// mayNeedNeighbours reports whether a test that failed should run again after the tests before it that were left out.
func mayNeedNeighbours(job checkers.Job, name string, leftOut []string) bool {
	for newest := range job.History(name) {
		if newest.Verdict == depgraph.Fail && job.Holds(newest) { // so this is a retry
			return true
		}
		break
	}
	last := depgraph.LastPass(job.History(name))
	if last == nil || last.Apart || last.Coupling.Has(depgraph.SharedMemory) {
		return last == nil || !last.Apart
	}
	var usual time.Duration
	for _, other := range leftOut {
		if r := depgraph.LastPass(job.History(other)); r != nil {
			if usual += r.Duration; usual > quickNeighbours {
				return false
			}
		}
	}
	return true
}

// batch is one call of Run.
type batch struct {
	checker *checker
	ctx     context.Context
	job     checkers.Job
	modules map[string]bool
	sets    runner.Sets
	// noTracebacks turns off tracebacks, which can take pytest longer than the tests.
	noTracebacks bool
}

type result struct {
	checkers.Result
	// leftOut has the tests before it in its file, unless they all ran.
	leftOut []string
	// widerInputs returns its inputs together with those of the tests before it.
	widerInputs func() checkers.Result
}

// runAll runs units, those in withNeighbours after the tests before them in their files. The results of those
// in needsNeighbours also depend on these tests. After a crash, the remaining units get a new process.
func (b *batch) runAll(units []depgraph.Unit, withNeighbours, needsNeighbours map[string]bool) map[string]*result {
	results := map[string]*result{}
	for len(units) > 0 {
		wanted, files := request{}, map[string]bool{}
		for _, u := range units {
			if wanted.Tests, files[fileOf(u.Name)] = append(wanted.Tests, u.Name), true; withNeighbours[u.Name] {
				wanted.WithNeighbours = append(wanted.WithNeighbours, u.Name)
			}
		}
		wanted.Only = slices.Sorted(maps.Keys(files))
		r, err := b.checker.start(b.job, wanted, func(c checkers.Command) (*checkers.Process, error) {
			if b.noTracebacks {
				c.Args = append(c.Args, "--tb=no")
			}
			return b.job.Exec(b.ctx, c)
		})
		b.checker.dropWrongLists(b.job, r, wanted.Only)
		g := b.attribute(r)
		crashed := err == nil && r.hasVerdict("") // a process ended in the middle of a test
		if err == nil && !crashed && !r.explainsExit() {
			// Whatever failed belongs to no test, so none has passed for sure.
			err = runner.Failure("pytest", r.ended)
			maps.DeleteFunc(r.outcomes, func(_ string, o *outcome) bool { return o.Verdict != runner.Failed })
		}
		var left []depgraph.Unit
		for _, u := range units {
			switch o := r.outcomeOf(u.Name); {
			case o != nil && (o.Verdict != "" || crashed):
				results[u.Name] = g.result(u, o, needsNeighbours[u.Name])
			case crashed:
				left = append(left, u)
			default:
				why := cmp.Or(err, errors.New("pytest did not run it this time; if its id changes from run to run, give its parameters fixed ids"))
				results[u.Name] = &result{Result: checkers.Result{Units: []depgraph.Unit{u}, Err: why, Log: r.ended.Output}}
				if r.processes != nil {
					results[u.Name].Processes = []*checkers.Process{g.untraced}
				}
			}
		}
		if len(left) == len(units) { // a neighbour crashed, so they have to do without
			if len(wanted.WithNeighbours) == 0 {
				break
			}
			withNeighbours = nil
		}
		units = left
	}
	return results
}

func (g *attribution) result(u depgraph.Unit, o *outcome, needsNeighbours bool) *result {
	r := &result{Result: o.Result(u)}
	if o.Fatal || o.Verdict == "" {
		r.Log = g.report.ended.Output
	}
	if o.Verdict == "" {
		r.Verdict = depgraph.Fail
		r.Findings = []depgraph.Finding{{File: o.File, Message: fmt.Sprintf("Python ended in the middle of it (%s)", cmp.Or(g.report.ended.Signal, fmt.Sprint("exit code ", g.report.ended.ExitCode)))}}
	}
	tests := g.report.tests[o.File]
	if i := slices.Index(tests, u.Name); len(o.before) < i {
		r.leftOut, r.Apart = tests[:i], true
	}
	r.widerInputs = func() checkers.Result { return g.of(o, o.before) }
	var neighbours []*outcome
	if needsNeighbours {
		neighbours = o.before
	}
	found := g.of(o, neighbours)
	r.Processes, r.Common, r.Widened, r.Coupling = found.Processes, found.Common, found.Widened, found.Coupling
	if needsNeighbours {
		r.markNeedsNeighbours()
	}
	return r
}
