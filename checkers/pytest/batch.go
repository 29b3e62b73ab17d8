package pytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
)

// batch is one call of Run.
type batch struct {
	*checker
	ctx     context.Context
	h       checkers.Job
	modules map[string]bool
	sets    runner.Sets
	// brief saves pytest the making of tracebacks, which can take longer than the tests.
	brief bool
}

type result struct {
	checkers.Result
	// absent has the tests before it in its file, unless they all ran.
	absent []string
	// withNeighbours returns its grounds if it also rests on the tests before it.
	withNeighbours func() ([]*checkers.Process, []*depgraph.InputSet)
}

// runAll runs units, those in company after their neighbours. After a crash, the rest get a new process.
func (b *batch) runAll(units []depgraph.Unit, company, needy map[string]bool) map[string]*result {
	results := map[string]*result{}
	for len(units) > 0 {
		wanted, files := request{}, map[string]bool{}
		for _, u := range units {
			if wanted.Tests, files[fileOf(u.Name)] = append(wanted.Tests, u.Name), true; company[u.Name] {
				wanted.Company = append(wanted.Company, u.Name)
			}
		}
		wanted.Only = slices.Sorted(maps.Keys(files))
		r, err := b.start(b.h, wanted, func(c checkers.Command) (*checkers.Process, error) {
			if b.brief {
				c.Args = append(c.Args, "--tb=no")
			}
			return b.h.Exec(b.ctx, c)
		})
		if r.ended == nil {
			r.ended = &checkers.Process{}
		} else {
			b.amend(b.h, r, wanted.Only)
		}
		g := b.groundsOf(r)
		crashed := err == nil && r.crashed()
		if err == nil && !crashed && !r.explainsExit() {
			// Whatever failed belongs to no test, so none has passed for sure.
			err = runner.Failure("pytest", r.ended)
			maps.DeleteFunc(r.outcomes, func(_ string, o *outcome) bool { return o.Verdict != runner.Failed })
		}
		var left []depgraph.Unit
		for _, u := range units {
			switch o := r.outcomeOf(u.Name); {
			case o != nil && (o.Verdict != "" || crashed):
				results[u.Name] = g.result(u, o, needy[u.Name])
			case crashed:
				left = append(left, u)
			default:
				why := cmp.Or(err, errors.New("pytest did not run it this time; if its id changes from run to run, give its parameters fixed ids"))
				results[u.Name] = &result{Result: checkers.Result{Units: []depgraph.Unit{u}, Err: why, Log: r.ended.Output}}
				if r.processes != nil {
					results[u.Name].Processes = []*checkers.Process{g.nothing()}
				}
			}
		}
		if len(left) == len(units) { // a neighbour crashed, so they have to do without
			if len(wanted.Company) == 0 {
				break
			}
			company = nil
		}
		units = left
	}
	return results
}

// crashed reports whether a process ended in the middle of a test.
func (r *report) crashed() bool {
	for _, o := range r.outcomes {
		if o.Verdict == "" {
			return true
		}
	}
	return false
}

func (r *report) explainsExit() bool {
	const someFailed, noTests = 1, 5
	for _, o := range r.outcomes {
		if o.Verdict == runner.Failed && (r.ended.ExitCode == someFailed || r.fatal) {
			return true
		}
	}
	return r.ended.Signal == "" && (r.ended.ExitCode == 0 || r.ended.ExitCode == noTests)
}

// outcomeOf returns a unit's own outcome, or that of the file or folder that kept it from being collected.
func (r *report) outcomeOf(unit string) *outcome {
	if o := r.outcomes[unit]; o != nil && (o.Test != "" || o.Verdict != runner.Passed) {
		return o
	}
	for _, name := range append([]string{fileOf(unit)}, runner.Upwards(fileOf(unit), "", "conftest.py")...) {
		if o := r.outcomes[name]; o != nil && o.Verdict != runner.Passed {
			return o
		}
	}
	for _, o := range r.outcomes {
		if o.Fatal {
			return o
		}
	}
	return nil
}

func (g *grounds) result(u depgraph.Unit, o *outcome, needsCompany bool) *result {
	r := &result{Result: checkers.Result{
		Units: []depgraph.Unit{u}, Verdict: runner.Verdict(o.Verdict), Log: []byte(o.Log), Findings: o.Findings,
		Duration: time.Duration(o.Seconds * float64(time.Second)),
	}}
	if o.Fatal || o.Verdict == "" {
		r.Log = g.ended.Output
	}
	if o.Verdict == "" {
		r.Verdict = depgraph.Fail
		r.Findings = []depgraph.Finding{{File: o.Home, Message: fmt.Sprintf("Python ended in the middle of it (%s)", cmp.Or(g.ended.Signal, fmt.Sprint("exit code ", g.ended.ExitCode)))}}
	}
	tests := g.tests[o.Home]
	if i := slices.Index(tests, u.Name); len(o.before) < i {
		r.absent, r.Apart = tests[:i], true
	}
	r.withNeighbours = func() ([]*checkers.Process, []*depgraph.InputSet) {
		wider := g.of(o, o.before)
		return wider.Processes, wider.Common
	}
	var neighbours []*outcome
	if needsCompany {
		neighbours = o.before
	}
	found := g.of(o, neighbours)
	r.Processes, r.Common, r.Widened, r.Coupling = found.Processes, found.Common, found.Widened, found.Coupling
	if needsCompany {
		r.needsNeighbours()
	}
	return r
}
