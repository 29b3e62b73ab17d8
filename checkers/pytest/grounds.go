package pytest

import (
	"cmp"
	"fmt"
	"math/big"
	"path"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
)

// grounds divides what one run of pytest looked at among its tests. The tracer has
// the last word: what it saw and the plugin cannot account for counts for them all.
type grounds struct {
	*report
	*sights
	h      checkers.Job
	sets   *runner.Sets
	claims map[string]claim
	// common is what all the tests rest on besides.
	common   []*depgraph.InputSet
	narrowed map[string]*checkers.Process
	bases    map[string][]*depgraph.InputSet
	// looks has the bits, among the first numbered, that narrow a trace.
	looks    *big.Int
	numbered int
}

// claim says who rests on a path that the tracer saw.
type claim struct {
	// everyone does, or else the tests that the plugin saw look at it, and with children those that start processes.
	everyone, children bool
	// ignored is set for caches, and for what the checker has an input of its own for.
	ignored bool
}

func (b *batch) groundsOf(r *report) *grounds {
	g := &grounds{
		report: r, sights: b.sightsOf(b.h, r, b.modules), h: b.h, sets: &b.sets,
		claims: map[string]claim{}, narrowed: map[string]*checkers.Process{}, bases: map[string][]*depgraph.InputSet{},
	}
	if r.processes == nil {
		return g
	}
	g.prepare(r)
	var installed, present []depgraph.Input
	for _, look := range runner.Accesses(b.h, r.ended) {
		g.claims[look.Path] = g.claimOn(look)
		switch c := g.claims[look.Path]; {
		case isCache(look.Path) || c.everyone || look.Written:
		case c.ignored:
			installed = append(installed, depgraph.Input{Kind: depgraph.Stat, Name: look.Path})
		case look.IsFile && path.Ext(look.Path) != ".py":
			present = append(present, b.Exists(look.Path))
		}
	}
	g.common = []*depgraph.InputSet{g.sets.One(present), g.sets.One(installed), g.sets.One(b.settings()), g.sets.One(g.importable())}
	return g
}

func isCache(file string) bool {
	base := path.Base(file)
	return base == ".coverage" || strings.HasPrefix(base, ".coverage.") ||
		slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
			return part == "__pycache__" || part == ".pytest_cache" || part == ".hypothesis" || strings.HasPrefix(part, "pytest-cache-files-")
		})
}

func (g *grounds) claimOn(look runner.Access) claim {
	if isCache(look.Path) || look.IsFile && strings.Contains(look.Path, "-packages/") {
		return claim{ignored: true}
	}
	_, charged := g.numbers[depgraph.Input{Kind: depgraph.File, Name: look.Path}]
	c := claim{children: slices.ContainsFunc(look.Threads, func(id int) bool { return g.processes[id] == nil })}
	switch {
	case !look.IsFile:
		c.everyone = !charged || strings.Contains(look.Path, "-packages")
	case path.Ext(look.Path) == ".py":
		_, loaded := g.loaded[look.Path]
		c.everyone = !loaded && !charged && g.opened[look.Path] > 0 && g.outcomes[look.Path] == nil
	default:
		c.everyone = look.Opens > g.opened[look.Path] || look.Opens > 0 && !charged
	}
	return c
}

// importable returns an input for each folder from which Python may import, so that a new module is
// noticed if it takes the place of another, or is one that was looked for in vain.
func (g *grounds) importable() (inputs []depgraph.Input) {
	dirs, sought := map[string]bool{}, slices.Clone(g.sought)
	for _, abs := range g.path {
		if dir, inside := runner.Within(g.h.Files().Root(), abs); inside && !strings.Contains(dir, "-packages") {
			dirs[path.Clean(dir)] = true
		}
	}
	for file := range g.loaded {
		for dir := path.Dir(file); !dirs[dir] && dir != "."; dir = path.Dir(dir) {
			dirs[dir] = true
		}
		if i, found := slices.BinarySearch(sought, strings.TrimSuffix(path.Base(file), ".py")); found && len(g.tests[file]) > 0 {
			sought = slices.Delete(sought, i, i+1) // a test file that goes takes only its own tests along
		}
	}
	for dir := range dirs {
		inputs = append(inputs, g.Importable(dir, sought))
	}
	return inputs
}

// nothing returns the process with none of its trace, for a result that has no verdict.
func (g *grounds) nothing() *checkers.Process {
	if g.narrowed["none"] == nil {
		g.narrowed["none"] = g.ended.Narrow(func(string, depgraph.Kind) depgraph.Kind { return 0 })
	}
	return g.narrowed["none"]
}

// of returns a result that has only what an outcome depends on, with the work of these neighbours, and why that is more than usual.
func (g *grounds) of(o *outcome, neighbours []*outcome) (r checkers.Result) {
	own, all := g.behind(o.in, o.Accounts, false), g.behind(o.in, o.Accounts, true)
	if !isSubset(all, own) {
		r.Coupling = depgraph.SharedMemory
		r.Widened = append(r.Widened, "it can reach what an earlier test left in memory, such as a cache, so it rests on that test's work too")
	}
	for _, n := range neighbours {
		all.Or(all, g.behind(n.in, n.Accounts, true))
	}
	if o.Verdict == "" { // what it did was never written
		g.add(all, depgraph.Input{Name: blind})
	}
	if o.Test == "" && g.outlines[o.Collected] == nil {
		g.add(all, depgraph.Input{Kind: depgraph.File, Name: o.Collected})
	}
	if g.has(all, 0, blind) {
		r.Widened = append(r.Widened, "it forks, profiles, crashes or reads line numbers, so it rests on every byte of the modules that were loaded")
	} else if g.has(all, 0, lines) {
		r.Widened = append(r.Widened, "it reads line numbers from a frame, so it rests on every byte of the modules whose functions ran")
	}
	// What comes with its file is the same for all the tests there.
	base := new(big.Int)
	if o.Test != "" && len(o.Accounts) > 0 {
		base = g.behind(o.in, o.Accounts[:len(o.Accounts)-1], false)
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
func (g *grounds) inputsIn(set, own *big.Int) (inputs []depgraph.Input) {
	for n, in := range g.each(set) {
		if in.Kind == depgraph.Symbol && own.Bit(n) == 0 {
			in.Kind = depgraph.Fact
		}
		if in.Kind != 0 && !onDisk(in) {
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// narrow returns the parts of the trace that belong to a set: what its traits alone would
// bring, which is much and alike for most tests, what comes with its base, and the rest.
func (g *grounds) narrow(set, base *big.Int) []*checkers.Process {
	if g.looks == nil || g.numbered != len(g.inputs) {
		g.looks, g.numbered = new(big.Int), len(g.inputs)
		for n, in := range g.inputs {
			if onDisk(in) {
				g.looks.SetBit(g.looks, n, 1)
			}
		}
	}
	isBlind := g.has(set, 0, blind)
	t := traits{blind: isBlind, children: isBlind || g.has(set, 0, spawns)}
	parts := []*checkers.Process{g.part(t, nil)}
	for _, some := range []*big.Int{base, new(big.Int).AndNot(set, base)} {
		if some = new(big.Int).And(some, g.looks); some.Sign() != 0 {
			parts = append(parts, g.part(t, some))
		}
	}
	return parts
}

// traits are what makes a test rest on paths that it was not seen to look at.
type traits struct{ blind, children bool }

// part returns the trace of the paths in a set or, without one, of those that every test with these traits rests on.
func (g *grounds) part(t traits, set *big.Int) *checkers.Process {
	key := fmt.Sprintf("%v %x", t, set)
	if g.narrowed[key] != nil {
		return g.narrowed[key]
	}
	named, own := map[string]bool{}, cmp.Or(set, new(big.Int))
	for _, in := range g.each(own) {
		named[in.Name] = true
	}
	g.narrowed[key] = g.ended.Narrow(func(file string, kind depgraph.Kind) depgraph.Kind {
		if set != nil && !named[file] {
			return 0
		}
		return g.keep(t, own, file, kind)
	})
	return g.narrowed[key]
}

// keep returns the kind that a path of the trace counts as, or 0.
func (g *grounds) keep(t traits, set *big.Int, file string, kind depgraph.Kind) depgraph.Kind {
	c, seen := g.claims[file]
	_, loaded := g.loaded[file]
	switch {
	case c.ignored || !seen && isCache(file):
		return 0
	case kind == depgraph.Listing:
		// Python and pytest list folders to find modules and tests, for which there are other inputs.
		if g.has(set, kind, file) || c.children && t.children || strings.HasSuffix(file, "-packages") {
			return kind
		}
		return depgraph.Stat
	case g.has(set, depgraph.File, file) && (!loaded || g.outlines[file] != nil):
		return kind
	case !c.everyone && (!c.children || !t.children) && (!loaded || !t.blind) && !g.has(set, depgraph.Stat, file) && !g.has(set, depgraph.File, file):
		return 0
	case path.Ext(file) == ".py":
		return depgraph.Stat // loading a module executes few of its functions, so it covers none
	}
	return kind
}
