package testsel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// Tests that share a process can share state. The core remembers what each test left in each slot, and gives that a
// version. A receipt names the versions that its test could reach, and so holds only until some test leaves something else there.

type suiteState map[Slot]*slotState

// slotIndex finds the slots of a suite: those of the process, and the others by the hashes of their addresses.
type slotIndex struct {
	ofProcess []*slotState
	byAddress map[uint64]*slotState
}

func (state suiteState) index() slotIndex {
	index := slotIndex{byAddress: make(map[uint64]*slotState, len(state))}
	for slot, s := range state {
		if index.byAddress[s.address] = s; slot.File == "" {
			index.ofProcess = append(index.ofProcess, s)
		}
	}
	return index
}

func (s Slot) hash() uint64 { return xxh3.HashString(s.File + "\x00" + s.Selector) }

func newSlotState(slot Slot) *slotState {
	return &slotState{slot: slot, address: slot.hash(), writes: map[string][]Write{}}
}

type slotState struct {
	slot    Slot
	address uint64
	// version is zero for as long as nothing that matters was written.
	version Key
	// writes has those of each test, by its name.
	writes map[string][]Write
	// lazy has the fields that tests add to many slots of the suite, which is how an object keeps what it works out when first used.
	lazy map[string]bool
}

const (
	// cacheWriters is how many tests must add to a slot for it to count as a cache, where a new key disturbs nobody.
	cacheWriters = 5
	// lazySlots is how many slots must get the same field from tests for that to count as a cache too.
	lazySlots = 10
	// counterWriters is how many must raise a number for it to count as a counter, whose value nobody relies on.
	counterWriters = 3
)

func compareSlots(a, b Slot) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Selector, b.Selector))
}

func (s Slot) address() string { return depgraph.Input{Name: s.File, Selector: s.Selector}.Address() }

func (s Slot) String() string {
	if s.File == "" {
		return cmp.Or(s.Selector, "the process")
	}
	return s.address()
}

// slotNames lists the first few of some slots, for people.
func slotNames(slots []*slotState) string {
	names := make([]string, len(slots))
	for i, s := range slots {
		names[i] = s.slot.String()
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > 3 {
		names = append(names[:3:3], fmt.Sprintf("and %d more", len(names)-3))
	}
	return strings.Join(names, ", ")
}

// routine returns a test of whether a write only fills a cache or raises a counter.
func (s *slotState) routine() func(Write) bool {
	// Tests that may have made the same writes count as one, so each goes by the first of its writes.
	adders, counters := map[string]map[any]bool{}, map[uint64]map[any]bool{}
	for test, writes := range s.writes {
		for _, w := range writes {
			var who any = test
			if w.Unsure {
				who = entry{writes[0].Key, writes[0].Value}
			}
			if w.Counts {
				counters[w.Key] = addTo(counters[w.Key], who)
			} else if w.Adds {
				adders[w.Via] = addTo(adders[w.Via], who)
			}
		}
	}
	return func(w Write) bool {
		return w.Caches || w.Adds && (len(adders[w.Via]) >= cacheWriters || s.lazy[w.Via]) || w.Counts && len(counters[w.Key]) >= counterWriters
	}
}

func addTo[T comparable](set map[T]bool, item T) map[T]bool {
	if set == nil {
		set = map[T]bool{}
	}
	set[item] = true
	return set
}

type entry struct{ key, value uint64 }

// update takes in the writes of the tests that ran. It reports whether other tests may now find something else in the slot.
// written has all that any test of the process wrote there.
func (s *slotState) update(now map[string][]Write, ran func(test string) bool, written map[entry]bool) (changed bool) {
	routine, keys, known := s.routine(), map[uint64]bool{}, map[entry]bool{}
	for _, writes := range s.writes {
		for _, w := range writes {
			keys[w.Key], known[entry{w.Key, w.Value}] = true, true
		}
	}
	for test, writes := range now {
		for _, w := range writes {
			e := entry{w.Key, w.Value}
			switch {
			case routine(w) && (w.Counts || !keys[w.Key]):
			case w.Adds && s.lazy[w.Via] && !w.FromData: // it follows from its object and from code that its readers rest on
			case w.Adds || w.Unsure: // whoever comes first adds it
				changed = changed || !known[e]
			default:
				changed = changed || !slices.ContainsFunc(s.writes[test], func(old Write) bool { return entry{old.Key, old.Value} == e })
			}
		}
	}
	for test, writes := range s.writes {
		if ran(test) {
			changed = changed || slices.ContainsFunc(writes, func(w Write) bool {
				// Whoever fills a cache next has the code for that on record, but not the data.
				return (!routine(w) || w.FromData && !w.Counts) && !written[entry{w.Key, w.Value}]
			})
			delete(s.writes, test)
		}
	}
	if maps.Copy(s.writes, now); changed {
		var sum uint64
		for _, writes := range s.writes {
			for _, w := range writes {
				sum += w.Key*31 ^ w.Value
			}
		}
		// Undoing an edit brings the old version back. A write that only moved to another test must not.
		if version := KeyOf(fmt.Sprint(s.slot, sum)); version != s.version {
			s.version = version
		} else {
			s.version++
		}
	}
	return changed
}

func (s *slotState) anyWriter(is func(test string) bool) bool {
	for test := range s.writes {
		if is(test) {
			return true
		}
	}
	return false
}

// update returns the slots that changed. The state must have all that are written.
func (state suiteState) update(now map[Slot]map[string][]Write, ran func(test string) bool, written map[Slot]map[entry]bool) (changed []*slotState) {
	for slot, s := range state {
		if (len(now[slot]) > 0 || s.anyWriter(ran)) && s.update(now[slot], ran, written[slot]) {
			changed = append(changed, s)
		}
	}
	state.findLazyFields()
	return changed
}

func (state suiteState) findLazyFields() {
	slots, tests, lazy := map[string]map[*slotState]bool{}, map[string]map[string]bool{}, map[string]bool{}
	for _, s := range state {
		for test, writes := range s.writes {
			for _, w := range writes {
				if w.Adds && w.Via != "" && !lazy[w.Via] {
					slots[w.Via], tests[w.Via] = addTo(slots[w.Via], s), addTo(tests[w.Via], test)
					lazy[w.Via] = len(slots[w.Via]) >= lazySlots && len(tests[w.Via]) >= cacheWriters
				}
			}
		}
		s.lazy = lazy
	}
}

// forget drops the writes of the tests that are no longer there, unless a failure to list them may be hiding them.
func (state suiteState) forget(tests []depgraph.Unit) (changed []*slotState) {
	if len(state) == 0 {
		return nil
	}
	listed, hidden := make(map[string]bool, len(tests)), []string(nil)
	for _, u := range tests {
		if listed[u.Name] = true; u.Hides != "" {
			hidden = append(hidden, strings.TrimSuffix(u.Hides, "*"))
		}
	}
	return state.update(nil, func(test string) bool {
		return !listed[test] && !slices.ContainsFunc(hidden, func(start string) bool { return strings.HasPrefix(test, start) })
	}, nil)
}

// Listed tells the core which tests a suite has now, since others may have needed what a removed one left behind. A checker's Units calls it.
func (c *Core) Listed(w checkers.Workspace, suite string, tests []depgraph.Unit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A check may have hundreds of suites, so they all look at one copy first.
	if known, _ := checkers.Once(w, c, "listed", "", func() (*sharedState, error) { return c.loadState(w), nil }); len(known.suites[suite].slots.forget(tests)) == 0 {
		return
	}
	if state := c.loadState(w); len(state.suites[suite].slots.forget(tests)) > 0 {
		c.saveState(w, state)
	}
}

// writerMark begins the key of the input that ties a test's receipt to what the slots hold of its writes.
// Without it, undoing an edit could bring back a receipt from before the test wrote anything, and leave that in the slot.
const writerMark = footprintMark + "w"

func (c *Core) writerInput(suite, test string, code uint64) depgraph.Input {
	w := wire.Writer(writerMark)
	w.String(suite)
	w.String(test)
	w.Uint(code)
	return depgraph.Input{Kind: depgraph.Fact, Name: "what it leaves for later tests", Qualifier: depgraph.FactKey{Check: c.check, Key: string(w)}}
}

// writerDigest is absent while the input agrees with the shared state, or the suite has never run here.
func (state *sharedState) writerDigest(in depgraph.Input) depgraph.Digest {
	key, _ := in.Qualifier.(depgraph.FactKey)
	r := wire.NewReader(strings.TrimPrefix(key.Key, writerMark))
	if writers, test := state.suites[r.String()].writers, r.String(); writers != nil && writers[test] != r.Uint() {
		return depgraph.SumFields("other writes")
	}
	return depgraph.Digest{}
}
