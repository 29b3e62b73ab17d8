package testsel

import (
	"maps"
	"slices"

	"revalidate/internal/wire"
)

// A slot is volatile if the same test leaves something else there each time, such as a random number. Its readers
// would then need a second process whenever that test is stale, so they join the first. This changes only the cost.

func (r *run) volatileName() string {
	return r.core.stateName(r.job) + "\x00volatile\x00" + r.suite.Name
}

// loadVolatile returns the addresses of the volatile slots.
func (r *run) loadVolatile() map[uint64]bool {
	volatile := map[uint64]bool{}
	for stored := wire.NewReader(string(r.job.Memos().Load(r.volatileName()))); stored.More() && stored.OK(); {
		volatile[stored.Fixed()] = true
	}
	return volatile
}

// updateVolatile adds the slots where a test's second run differs from its first, and drops those that a stale test has left as they were.
func (r *run) updateVolatile(outcomes []*outcome) {
	if len(r.volatile) == 0 && r.rounds == 1 {
		return
	}
	before := maps.Clone(r.volatile)
	for _, o := range outcomes {
		for _, w := range o.Writes {
			isSame := func(old Write) bool { return old.Slot == w.Slot && old.Key == w.Key && old.Value == w.Value }
			switch s := r.state[w.Slot]; {
			case !r.isStale[o.Unit.Name] || w.Caches: // neither can make the readers run
			case !slices.Contains(r.changed, s):
				delete(r.volatile, s.address)
			case o.repeats() && !r.volatile[s.address] && !slices.ContainsFunc(o.earlier.Writes, isSame):
				r.volatile[s.address] = true
			}
		}
	}
	if !maps.Equal(before, r.volatile) {
		var stored wire.Writer
		for address := range r.volatile {
			stored.Fixed(address)
		}
		r.job.Memos().Save(r.volatileName(), stored)
	}
}
