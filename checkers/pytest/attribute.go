package pytest

import (
	"cmp"
	"fmt"
	"math/big"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
)

// attribution divides the paths that one run of pytest read among its tests.
// A path that the tracer saw and the plugin cannot attribute is an input of them all.
type attribution struct {
	report *report
	table  *inputTable
	job    checkers.Job
	sets   *runner.Sets
	uses   map[string]pathUse
	// common has the inputs of all the tests.
	common   []*depgraph.InputSet
	narrowed map[string]*checkers.Process
	bases    map[string][]*depgraph.InputSet
	// untraced is the process with none of its trace, for a result that has no verdict.
	untraced *checkers.Process
}

// pathUse says which tests depend on a path that the tracer saw.
type pathUse struct {
	// If everyone is not set, those do that the plugin saw read it and, with children, those that start processes.
	everyone, children bool
	// ignored is set for caches, and for what the checker has an input of its own for.
	ignored bool
}

func (b *batch) attribute(r *report) *attribution {
	g := &attribution{
		report: r, table: b.checker.newInputTable(b.job, r, b.modules), job: b.job, sets: &b.sets,
		uses: map[string]pathUse{}, narrowed: map[string]*checkers.Process{}, bases: map[string][]*depgraph.InputSet{},
	}
	if r.processes == nil {
		return g
	}
	g.table.prepare(r)
	g.untraced = r.ended.Narrow(func(string, depgraph.Kind) depgraph.Kind { return 0 })
	var installed, present []depgraph.Input
	for _, access := range runner.Accesses(b.job, r.ended) {
		g.uses[access.Path] = g.useOf(access)
		switch c := g.uses[access.Path]; {
		case isCache(access.Path) || c.everyone || access.Changed != 0:
		case c.ignored:
			installed = append(installed, depgraph.Input{Kind: depgraph.Stat, Name: access.Path})
		case access.First.Kind == stamp.File && path.Ext(access.Path) != ".py":
			present = append(present, b.checker.Exists(access.Path))
		}
	}
	g.common = []*depgraph.InputSet{g.sets.One(present), g.sets.One(installed), g.sets.One(b.checker.settings()), g.sets.One(g.importable())}
	return g
}

func isCache(file string) bool {
	base := path.Base(file)
	return base == ".coverage" || strings.HasPrefix(base, ".coverage.") ||
		slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
			return part == "__pycache__" || part == ".pytest_cache" || part == ".hypothesis" || strings.HasPrefix(part, "pytest-cache-files-")
		})
}

func (g *attribution) useOf(access trace.Access) pathUse {
	if isCache(access.Path) || access.First.Kind == stamp.File && strings.Contains(access.Path, "-packages/") {
		return pathUse{ignored: true}
	}
	_, attributed := g.table.numbers[depgraph.Input{Kind: depgraph.File, Name: access.Path}]
	c := pathUse{children: slices.ContainsFunc(access.Threads, func(id int) bool { return g.report.processes[id] == nil })}
	switch {
	case access.First.Kind != stamp.File:
		c.everyone = !attributed || strings.Contains(access.Path, "-packages")
	case path.Ext(access.Path) == ".py":
		_, loaded := g.table.loaded[access.Path]
		c.everyone = !loaded && !attributed && g.report.opened[access.Path] > 0 && g.report.outcomes[access.Path] == nil
	default:
		c.everyone = access.Opens > g.report.opened[access.Path] || access.Opens > 0 && !attributed
	}
	return c
}

// importable returns an input for each folder from which Python may import, so that a new module is
// noticed if it shadows another, or is one whose import failed.
func (g *attribution) importable() (inputs []depgraph.Input) {
	dirs, importNames := map[string]bool{}, slices.Clone(g.report.importNames)
	for _, abs := range g.report.path {
		if dir, inside := g.job.Files().Relative(filepath.Clean(abs)); inside && !strings.Contains(dir, "-packages") {
			dirs[path.Clean(dir)] = true
		}
	}
	for file := range g.table.loaded {
		for dir := path.Dir(file); !dirs[dir] && dir != "."; dir = path.Dir(dir) {
			dirs[dir] = true
		}
		if i, found := slices.BinarySearch(importNames, strings.TrimSuffix(path.Base(file), ".py")); found && len(g.report.tests[file]) > 0 {
			importNames = slices.Delete(importNames, i, i+1) // a test file that goes takes only its own tests along
		}
	}
	for dir := range dirs {
		inputs = append(inputs, g.table.facts.Importable(dir, importNames))
	}
	return inputs
}

// of returns a result with only the inputs of an outcome and of these neighbours, and why they are broader than usual.
func (g *attribution) of(o *outcome, neighbours []*outcome) (r checkers.Result) {
	own, all := g.table.inputsOf(o.in, o.Accounts, false), g.table.inputsOf(o.in, o.Accounts, true)
	if !isSubset(all, own) {
		r.Coupling = depgraph.SharedMemory
		r.Widened = append(r.Widened, "it can reach what an earlier test left in memory, such as a cache, so it rests on that test's work too")
	}
	for _, n := range neighbours {
		all.Or(all, g.table.inputsOf(n.in, n.Accounts, true))
	}
	if o.Verdict == "" { // what it did was never written
		g.table.add(all, depgraph.Input{Name: unobserved})
	}
	if o.Test == "" && g.table.outlines[o.Collected] == nil {
		g.table.add(all, depgraph.Input{Kind: depgraph.File, Name: o.Collected})
	}
	if g.table.has(all, 0, unobserved) {
		r.Widened = append(r.Widened, "it forks, profiles, crashes or reads line numbers, so it rests on every byte of the modules that were loaded")
	} else if g.table.has(all, 0, lines) {
		r.Widened = append(r.Widened, "it reads line numbers from a frame, so it rests on every byte of the modules whose functions ran")
	}
	// What comes with its file is the same for all the tests there.
	base := new(big.Int)
	if o.Test != "" && len(o.Accounts) > 0 {
		base = g.table.inputsOf(o.in, o.Accounts[:len(o.Accounts)-1], false)
	}
	key := string(base.Bytes())
	if _, known := g.bases[key]; !known {
		g.bases[key] = g.sets.Split(g.inputsIn(base, base))
	}
	r.Common = slices.Concat(g.common, g.bases[key], g.sets.Split(g.inputsIn(new(big.Int).AndNot(all, base), own)))
	r.Processes = g.narrow(all, base)
	return r
}

func isSubset(a, b *big.Int) bool { return new(big.Int).AndNot(a, b).Sign() == 0 }

// inputsIn returns the checker's own inputs in a set. Only those in own cover a commitment.
func (g *attribution) inputsIn(set, own *big.Int) (inputs []depgraph.Input) {
	for n, in := range g.table.each(set) {
		if in.Kind == depgraph.Symbol && own.Bit(n) == 0 {
			in.Kind = depgraph.Fact
		}
		if in.Kind != 0 && !isPath(in) {
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// narrow returns the parts of the trace that belong to a set: what its traits alone would
// bring, which is much and alike for most tests, what comes with its base, and the rest.
func (g *attribution) narrow(set, base *big.Int) []*checkers.Process {
	isUnobserved := g.table.has(set, 0, unobserved)
	t := traits{unobserved: isUnobserved, children: isUnobserved || g.table.has(set, 0, spawns)}
	parts := []*checkers.Process{g.part(t, nil)}
	for _, some := range []*big.Int{base, new(big.Int).AndNot(set, base)} {
		if some = new(big.Int).And(some, &g.table.pathBits); some.Sign() != 0 {
			parts = append(parts, g.part(t, some))
		}
	}
	return parts
}

// traits make a test depend on paths that it was not seen to read.
type traits struct{ unobserved, children bool }

// part returns the trace of the paths in a set or, without one, of those that every test with these traits depends on.
func (g *attribution) part(t traits, set *big.Int) *checkers.Process {
	key := fmt.Sprintf("%v %x", t, set)
	if g.narrowed[key] != nil {
		return g.narrowed[key]
	}
	named, own := map[string]bool{}, cmp.Or(set, new(big.Int))
	for _, in := range g.table.each(own) {
		named[in.Name] = true
	}
	g.narrowed[key] = g.report.ended.Narrow(func(file string, kind depgraph.Kind) depgraph.Kind {
		if set != nil && !named[file] {
			return 0
		}
		return g.keep(t, own, file, kind)
	})
	return g.narrowed[key]
}

// keep returns the kind that a path of the trace counts as, or 0.
func (g *attribution) keep(t traits, set *big.Int, file string, kind depgraph.Kind) depgraph.Kind {
	c, seen := g.uses[file]
	_, loaded := g.table.loaded[file]
	switch {
	case c.ignored || !seen && isCache(file):
		return 0
	case kind == depgraph.Listing:
		// Python and pytest list folders to find modules and tests, for which there are other inputs.
		if g.table.has(set, kind, file) || c.children && t.children || strings.HasSuffix(file, "-packages") {
			return kind
		}
		return depgraph.Stat
	case g.table.has(set, depgraph.File, file) && (!loaded || g.table.outlines[file] != nil):
		return kind
	case !c.everyone && (!c.children || !t.children) && (!loaded || !t.unobserved) && !g.table.has(set, depgraph.Stat, file) && !g.table.has(set, depgraph.File, file):
		return 0
	case path.Ext(file) == ".py":
		return depgraph.Stat // loading a module executes few of its functions, so it covers none
	}
	return kind
}
