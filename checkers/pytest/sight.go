package pytest

import (
	"iter"
	"maps"
	"math/big"
	"math/bits"
	"slices"

	"revalidate/checkers"
	"revalidate/checkers/internal/source"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
)

// What an account can have done beyond reading. They are numbered like inputs, with no kind.
const (
	spawns = "spawns" // it started a process
	blind  = "blind"  // it forked, set a profiler, or asked for line numbers that may be anywhere
	lines  = "lines"  // it asked a frame or a traceback for its line
)

// sights works out what lies behind accounts. A set of inputs is a set of bits, since there is one for each test.
type sights struct {
	*checker
	w checkers.Workspace
	// outlines are those of the modules that can be divided.
	outlines map[string]*source.Outline
	// loaded has every module of which any code ran.
	loaded  map[string]bool
	inputs  []depgraph.Input
	numbers map[depgraph.Input]int
	sites   map[site]*big.Int
	known   map[closure]*big.Int
}

// closure is an account with all that it links to, and perhaps all that it enjoys.
type closure struct {
	in      *process
	account int
	enjoyed bool
}

func (c *checker) sightsOf(w checkers.Workspace, r *report, modules map[string]bool) *sights {
	s := &sights{
		checker: c, w: w, outlines: map[string]*source.Outline{}, loaded: map[string]bool{},
		numbers: map[depgraph.Input]int{}, sites: map[site]*big.Int{}, known: map[closure]*big.Int{},
	}
	for _, p := range r.processes {
		for _, a := range p.accounts {
			for _, at := range a.Code {
				s.loaded[at.file] = s.loaded[at.file] || at.line == 0
			}
		}
	}
	files := slices.DeleteFunc(slices.Collect(maps.Keys(s.loaded)), func(file string) bool { return !modules[file] })
	outlines := make([]*source.Outline, len(files))
	parallel.Each(len(files), 1, func(i int) {
		if o, err := source.OutlineOf(w, files[i]); err == nil && s.loaded[files[i]] {
			outlines[i] = o
			c.Parser.Loaded(w, files[i])
		}
	})
	for i, o := range outlines {
		if o != nil {
			s.outlines[files[i]] = o
		}
	}
	return s
}

func (s *sights) add(set *big.Int, in depgraph.Input) {
	n, known := s.numbers[in]
	if !known {
		n = len(s.inputs)
		s.numbers[in], s.inputs = n, append(s.inputs, in)
	}
	set.SetBit(set, n, 1)
}

func (s *sights) has(set *big.Int, kind depgraph.Kind, name string) bool {
	n, known := s.numbers[depgraph.Input{Kind: kind, Name: name}]
	return known && set.Bit(n) == 1
}

func (s *sights) each(set *big.Int) iter.Seq2[int, depgraph.Input] {
	return func(yield func(int, depgraph.Input) bool) {
		for i, word := range set.Bits() {
			for ; word != 0; word &= word - 1 {
				if n := i*bits.UintSize + bits.TrailingZeros(uint(word)); !yield(n, s.inputs[n]) {
					return
				}
			}
		}
	}
}

// at returns the inputs behind a function that was entered. Code that cannot be divided counts as a file that was looked at.
func (s *sights) at(where site) *big.Int {
	if s.sites[where] == nil {
		set := new(big.Int)
		if o := s.outlines[where.file]; o == nil {
			s.add(set, depgraph.Input{Kind: depgraph.Stat, Name: where.file})
		} else {
			s.add(set, s.Top(where.file))
			for _, name := range o.At(where.line) {
				s.add(set, s.Executed(where.file, name))
			}
		}
		s.sites[where] = set
	}
	return s.sites[where]
}

// behind returns the inputs of some accounts. Asked in the order of the accounts, it seldom has far to go.
func (s *sights) behind(in *process, accounts []int, enjoyed bool) *big.Int {
	all := new(big.Int)
	for _, account := range accounts {
		key := closure{in, account, enjoyed}
		if s.known[key] == nil {
			set := new(big.Int)
			s.gather(set, key, map[int]bool{})
			s.known[key] = set
		}
		all.Or(all, s.known[key])
	}
	return all
}

func (s *sights) gather(set *big.Int, key closure, seen map[int]bool) {
	a := key.in.accounts[key.account]
	if a == nil || seen[key.account] {
		return
	}
	if seen[key.account] = true; s.known[key] != nil {
		set.Or(set, s.known[key])
		return
	}
	for _, where := range a.Code {
		set.Or(set, s.at(where))
	}
	for _, some := range []struct {
		kind  depgraph.Kind
		names []string
	}{{depgraph.File, a.Files}, {depgraph.Listing, a.Lists}, {depgraph.Env, a.Variables}, {0, a.Traits}} {
		for _, name := range some.names {
			if isVariable := some.kind == depgraph.Env; isVariable && !setForTests(name) || !isVariable && !isCache(name) {
				s.add(set, depgraph.Input{Kind: some.kind, Name: name})
			}
		}
	}
	if slices.Contains(a.Traits, lines) {
		s.place(set, key.in, key.account, map[int]bool{})
	}
	next := a.Links
	if key.enjoyed {
		next = slices.Concat(next, a.Enjoys)
	}
	for _, key.account = range next {
		s.gather(set, key, seen)
	}
}

// place adds the whole of each module in which code ran for a test or its fixtures, since any edit can move that code.
// An import has an account of its own and is left out, but a reload has none.
func (s *sights) place(set *big.Int, in *process, account int, seen map[int]bool) {
	a := in.accounts[account]
	if a == nil || seen[account] {
		return
	}
	seen[account] = true
	for _, where := range a.Code {
		s.add(set, depgraph.Input{Kind: depgraph.Stat, Name: where.file})
	}
	for _, other := range a.Links {
		if linked := in.accounts[other]; linked != nil && len(linked.Fixture) > 0 {
			s.place(set, in, other, seen)
		}
	}
}

// isImport reports whether an account ran the top level of a module.
func (a *charges) isImport() bool {
	return slices.ContainsFunc(a.Code, func(at site) bool { return at.line == 0 })
}

// prepare works out every account, the modules that were imported last coming first, and then the tests in order.
func (s *sights) prepare(r *report) {
	for _, p := range r.processes {
		numbers := slices.Sorted(maps.Keys(p.accounts))
		modules := slices.DeleteFunc(slices.Clone(numbers), func(n int) bool { return !p.accounts[n].isImport() })
		slices.Reverse(modules)
		for _, n := range slices.Concat(modules, numbers) {
			s.behind(p, []int{n}, false)
			s.behind(p, []int{n}, true)
		}
	}
}

func setForTests(variable string) bool {
	return variable == "PWD" || variable == "PYTEST_CURRENT_TEST" || variable == "" || slices.Contains([]byte(variable), '=')
}

// onDisk reports whether an input stands for a look that the trace has too.
func onDisk(in depgraph.Input) bool {
	return in.Kind == depgraph.File || in.Kind == depgraph.Stat || in.Kind == depgraph.Listing
}
