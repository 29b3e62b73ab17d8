package testsel

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// Core is the part of a test checker that every runner has. It is the [checkers.Interpreter] for footprints.
type Core struct {
	check    string
	language Language

	// mu guards the stored shared state, and the fields below.
	mu sync.Mutex
	// digests has those of footprints, for each version of the source and the shared state.
	digests map[depgraph.Digest]*digestTable
	// newest has the table of each name that was last added to, which Close saves.
	newest map[string]*digestTable
	// bases has the inputs that a footprint may go on from, by their hashes.
	bases sync.Map
}

// New returns the core for a check.
func New(check string, language Language) *Core {
	return &Core{check: check, language: language, digests: map[depgraph.Digest]*digestTable{}, newest: map[string]*digestTable{}}
}

// footprintMark begins the key of an input that is a footprint.
const footprintMark = "F"

// IsFootprint reports whether an input is one that the core digests.
func IsFootprint(in depgraph.Input) bool {
	key, _ := in.Qualifier.(depgraph.FactKey)
	return strings.HasPrefix(key.Key, footprintMark)
}

func (c *Core) inputFor(f *footprint) depgraph.Input {
	return depgraph.Input{Kind: depgraph.Facts, Name: "the code that it uses", Qualifier: depgraph.FactKey{Check: c.check, Key: footprintMark + f.encode()}}
}

// noSuite is the suite of a footprint that is no test's.
const noSuite = "\x00"

// Inputs returns the input for all that some roots reach, apart from any test and its shared state, and
// then one for each further list of roots, which goes on from those. They have to be digested in this order.
func (c *Core) Inputs(base []Root, further ...[]Root) []depgraph.Input {
	inputs := []depgraph.Input{c.inputFor(&footprint{suite: noSuite, roots: sortRoots(slices.Clone(base))})}
	c.noteBase(inputs[0])
	for _, roots := range further {
		inputs = append(inputs, c.inputFor(&footprint{suite: noSuite, base: tableKey(inputs[0]), roots: sortRoots(slices.Clone(roots))}))
	}
	return inputs
}

func footprintOf(in depgraph.Input) (footprint, error) {
	key, _ := in.Qualifier.(depgraph.FactKey)
	f, ok := decodeFootprint(strings.TrimPrefix(key.Key, footprintMark))
	if !ok || !IsFootprint(in) {
		return f, errors.New(in.String() + " is of a kind that this version does not know")
	}
	return f, nil
}

func (c *Core) source(ctx context.Context, w checkers.Workspace, suite string) (Source, error) {
	return checkers.Once(w, c, "source", suite, func() (Source, error) { return c.language.Source(ctx, w, suite) })
}

func (c *Core) version(ctx context.Context, w checkers.Workspace) (depgraph.Digest, error) {
	return checkers.Once(w, c, "version", "", func() (depgraph.Digest, error) { return c.language.Version(ctx, w) })
}

// Digest implements [checkers.Interpreter].
func (c *Core) Digest(ctx context.Context, w checkers.Workspace, in depgraph.Input) (depgraph.Digest, error) {
	switch _, id, _ := carried(in); {
	case id != 0 && c.stateIn(w).lacks(in):
		return depgraph.SumFields("not merged"), nil
	case id != 0:
		return depgraph.Digest{}, nil
	case in.Kind == depgraph.Fact:
		return c.stateIn(w).writerDigest(in), nil
	}
	// Listing the tests may change the shared state, so the inputs of a list must not be the first to read that.
	key, _ := in.Qualifier.(depgraph.FactKey)
	c.noteBase(in)
	name, state := "digests", c.stateIn
	if strings.HasPrefix(key.Key, footprintMark+"\x01"+noSuite) {
		name, state = "digests of lists", func(checkers.Workspace) *sharedState { return &sharedState{} }
	}
	table, err := checkers.Once(w, c, name, "", func() (*digestTable, error) { return c.table(ctx, w, name, state(w)) })
	if err != nil {
		return depgraph.Digest{}, err
	}
	if digest, known := table.get(in); known {
		return digest, nil
	}
	f, r, err := c.follow(ctx, w, in, nil)
	if err != nil {
		return depgraph.Digest{}, err
	}
	digest := r.digest(f.saw)
	c.keep(table, in, digest)
	return digest, nil
}

// noteBase remembers an input, if a later one may go on from it.
func (c *Core) noteBase(in depgraph.Input) {
	if key, _ := in.Qualifier.(depgraph.FactKey); IsFootprint(in) && !hasBase(key.Key[len(footprintMark):]) {
		c.bases.LoadOrStore(tableKey(in), in)
	}
}

func (c *Core) baseOf(f footprint) (depgraph.Input, error) {
	in, known := c.bases.Load(f.base)
	if !known {
		return depgraph.Input{}, errors.New("the record of the code that it shares with other tests is missing")
	}
	return in.(depgraph.Input), nil
}

// follow returns a footprint and what it reaches. also, if set, is called for each item.
func (c *Core) follow(ctx context.Context, w checkers.Workspace, in depgraph.Input, also func(*Item, bool)) (footprint, *reach, error) {
	c.noteBase(in)
	f, err := footprintOf(in)
	if err != nil {
		return f, nil, err
	}
	source, err := c.source(ctx, w, f.suite)
	if err != nil {
		return f, nil, err
	}
	var slots slotIndex
	if f.suite != noSuite {
		slots, _ = checkers.Once(w, c, "slots", f.suite, func() (slotIndex, error) { return c.stateIn(w).suites[f.suite].slots.index(), nil })
	}
	var base *reach
	if f.base != 0 {
		if in, err = c.baseOf(f); err == nil {
			base, err = checkers.Once(w, c, "base", strconv.FormatUint(f.base, 16), func() (*reach, error) {
				_, r, err := c.follow(ctx, w, in, nil)
				return r, err
			})
		}
		if err != nil {
			return f, nil, err
		}
	}
	r, err := reachOf(source, base, f.roots, slots, also)
	return f, r, err
}

// Members implements [checkers.Interpreter]. A region is there once for each of its items.
func (c *Core) Members(ctx context.Context, w checkers.Workspace, in depgraph.Input) (members []depgraph.Observation) {
	_, _, _ = c.follow(ctx, w, in, func(item *Item, covers bool) { // Digest reports the error
		member := depgraph.Input{Kind: depgraph.Fact, Name: item.File, Selector: item.Selector}
		if covers && item.Selector != "" {
			member.Kind = depgraph.Symbol
		} else if covers {
			member.Kind = depgraph.File
		}
		members = append(members, depgraph.Observation{Input: member, Digest: item.Digest})
	})
	return members
}
