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
	spawns     = "spawns"     // it started a process
	unobserved = "unobserved" // it forked, set a profiler, or asked for line numbers that may be anywhere
	lines      = "lines"      // it asked a frame or a traceback for its line
)

// inputTable numbers inputs and works out those of each account. Sets of inputs are bit sets, since every test has one.
type inputTable struct {
	facts *source.Facts
	w     checkers.Workspace
	// outlines are those of the modules whose functions can be told apart.
	outlines map[string]*source.Outline
	// loaded has every module of which any code ran.
	loaded  map[string]bool
	inputs  []depgraph.Input
	numbers map[depgraph.Input]int
	sites   map[site]*big.Int
	known   map[closure]*big.Int
	// pathBits marks the inputs that stand for paths which the trace has too.
	pathBits big.Int
}

// closure is an account with all that it links to, and perhaps all that it inherits from.
type closure struct {
	in        *process
	account   int
	inherited bool
}

func (c *checker) newInputTable(w checkers.Workspace, r *report, modules map[string]bool) *inputTable {
	s := &inputTable{
		facts: &c.Facts, w: w, outlines: map[string]*source.Outline{}, loaded: map[string]bool{},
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
		s.outlines[files[i]] = o
	}
	return s
}

func (s *inputTable) add(set *big.Int, in depgraph.Input) {
	n, known := s.numbers[in]
	if !known {
		n = len(s.inputs)
		s.numbers[in], s.inputs = n, append(s.inputs, in)
		if isPath(in) {
			s.pathBits.SetBit(&s.pathBits, n, 1)
		}
	}
	set.SetBit(set, n, 1)
}

func (s *inputTable) has(set *big.Int, kind depgraph.Kind, name string) bool {
	n, known := s.numbers[depgraph.Input{Kind: kind, Name: name}]
	return known && set.Bit(n) == 1
}

func (s *inputTable) each(set *big.Int) iter.Seq2[int, depgraph.Input] {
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

// at returns the inputs for a function that was entered. For a module without an outline, that is the whole file.
func (s *inputTable) at(where site) *big.Int {
	if s.sites[where] == nil {
		set := new(big.Int)
		if o := s.outlines[where.file]; o == nil {
			s.add(set, depgraph.Input{Kind: depgraph.Stat, Name: where.file})
		} else {
			s.add(set, s.facts.Top(where.file))
			for _, name := range o.At(where.line) {
				s.add(set, s.facts.Executed(where.file, name))
			}
		}
		s.sites[where] = set
	}
	return s.sites[where]
}

// inputsOf returns the inputs of some accounts. Results are cached, so it is quickest in the order that prepare uses.
func (s *inputTable) inputsOf(in *process, accounts []int, inherited bool) *big.Int {
	all := new(big.Int)
	for _, account := range accounts {
		key := closure{in, account, inherited}
		if s.known[key] == nil {
			set := new(big.Int)
			s.addAccount(set, key, map[int]bool{})
			s.known[key] = set
		}
		all.Or(all, s.known[key])
	}
	return all
}

func (s *inputTable) addAccount(set *big.Int, key closure, seen map[int]bool) {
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
		s.addWholeModules(set, key.in, key.account, map[int]bool{})
	}
	next := a.Links
	if key.inherited {
		next = slices.Concat(next, a.Inherits)
	}
	for _, key.account = range next {
		s.addAccount(set, key, seen)
	}
}

// addWholeModules adds each module in which code ran for a test or its fixtures, since any edit can move that code.
// An import has an account of its own and is left out, but a reload has none.
func (s *inputTable) addWholeModules(set *big.Int, in *process, account int, seen map[int]bool) {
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
			s.addWholeModules(set, in, other, seen)
		}
	}
}

// isImport reports whether an account ran the top level of a module.
func (a *activity) isImport() bool {
	return slices.ContainsFunc(a.Code, func(at site) bool { return at.line == 0 })
}

// prepare works out every account, the modules that were imported last coming first, and then the tests in order.
func (s *inputTable) prepare(r *report) {
	for _, p := range r.processes {
		numbers := slices.Sorted(maps.Keys(p.accounts))
		modules := slices.DeleteFunc(slices.Clone(numbers), func(n int) bool { return !p.accounts[n].isImport() })
		slices.Reverse(modules)
		for _, n := range slices.Concat(modules, numbers) {
			s.inputsOf(p, []int{n}, false)
			s.inputsOf(p, []int{n}, true)
		}
	}
}

func setForTests(variable string) bool {
	return variable == "PWD" || variable == "PYTEST_CURRENT_TEST" || variable == "" || slices.Contains([]byte(variable), '=')
}

// isPath reports whether an input stands for a path that the trace has too.
func isPath(in depgraph.Input) bool {
	return in.Kind == depgraph.File || in.Kind == depgraph.Stat || in.Kind == depgraph.Listing
}
