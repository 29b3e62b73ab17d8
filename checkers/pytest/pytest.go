// Package pytest is the checker behind use = "pytest": a unit for each test, which
// rests on the functions that it executed and the top level of the modules that it can see.
package pytest

import (
	"context"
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
	if err != nil {
		return nil, err
	}
	c := &checker{dir: spec.Dir, command: command}
	c.Facts = source.Facts{Check: spec.Name, Parser: &source.Parser{Topic: "compiles for pytest " + spec.Dir + "\x00" + command, Command: c.parserCommand}}
	return c, nil
}

// fileOf returns the file of a unit. A file or folder that could not be collected is a unit itself.
func fileOf(unit string) string {
	file, _, _ := strings.Cut(unit, "::")
	return file
}

// Batches makes one, since pytest would run them in one process, with one of each shared fixture.
func (c *checker) Batches(units []depgraph.Unit) [][]depgraph.Unit { return [][]depgraph.Unit{units} }

// needsNeighbours marks a result so that the test is run after its neighbours the next time too.
func (r *result) needsNeighbours() {
	r.Coupling |= depgraph.NeedsNeighbours
	r.Widened = append(r.Widened, "its verdict differs when it runs alone, so it rests on the tests before it in its file")
}

func (c *checker) Run(ctx context.Context, h checkers.Job) []checkers.Result {
	units := h.Units
	b := &batch{checker: c, ctx: ctx, h: h, modules: source.Guard(h, allModules)}
	if err := c.dropDoubtfulBytecode(h, b.modules); err != nil {
		return []checkers.Result{{Units: units, Err: err}}
	}
	company := map[string]bool{}
	for _, u := range units {
		if last := depgraph.LastPass(h.History(u.Name)); last != nil {
			company[u.Name] = last.Coupling.Has(depgraph.NeedsNeighbours)
		}
	}
	results := b.runAll(units, company, company)

	// A test that fails without its neighbours gets the verdict that it has with them.
	var doubted []depgraph.Unit
	again := map[string]bool{}
	for _, u := range units {
		if r := results[u.Name]; r == nil || r.Verdict != depgraph.Fail || len(r.absent) == 0 {
			continue
		} else if mayNeedCompany(h, u.Name, r.absent) {
			doubted, again[u.Name] = append(doubted, u), true
		} else {
			r.Widened = append(r.Widened, "it ran without the tests before it in its file; --retry runs it after them")
		}
	}
	b.brief = true
	for name, r := range b.runAll(doubted, again, nil) {
		if r.Verdict != 0 {
			r.Processes, r.Common = r.withNeighbours()
			if r.Verdict == depgraph.Fail {
				r.Log = results[name].Log
			} else {
				r.needsNeighbours()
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

// quick is how long a test's neighbours may take for them to be run on the off chance.
const quick = 2 * time.Second

// mayNeedCompany reports whether a test that failed should run again after the absent ones before it.
func mayNeedCompany(h checkers.Job, name string, absent []string) bool {
	for newest := range h.History(name) {
		if newest.Verdict == depgraph.Fail && h.Holds(newest) { // so this is a retry
			return true
		}
		break
	}
	last := depgraph.LastPass(h.History(name))
	if last == nil || last.Apart || last.Coupling.Has(depgraph.SharedMemory) {
		return last == nil || !last.Apart
	}
	var usual time.Duration
	for _, other := range absent {
		if r := depgraph.LastPass(h.History(other)); r != nil {
			if usual += r.Duration; usual > quick {
				return false
			}
		}
	}
	return true
}
