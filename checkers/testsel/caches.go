package testsel

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// filledCache is a slot, with what the tests that write to it did in one process.
type filledCache struct {
	Caches
	// fillers has their places in the process, and ran the functions that they executed.
	fillers []int
	ran     map[Root]bool
	// spared, once known, has the functions that any test which reaches the slot may be spared.
	spared []Root
	known  bool
	// searched marks the caches that the current search is about.
	searched bool
}

// filledCaches has those of one process, also by the functions that their fillers executed.
type filledCaches struct {
	bySlot     map[Slot]*filledCache
	byFunction map[Root][]*filledCache
	byReach    map[*reach]*spared
}

// spared is what caches may hold for the tests that have some roots.
type spared struct {
	// functions may have run for them in another test. first is the place of the earliest such test.
	functions []Root
	first     int
	// fillers has the places of those tests, for the caches that only a few filled.
	fillers []int
	slots   string
}

// behindCaches returns the functions that a test may have been spared because an earlier one left their result in memory, and
// where. If only a few tests filled a cache, it also returns their work, for the files and variables that they read.
func (r *run) behindCaches(o *outcome) (behind []Root, data []*work, slots string) {
	caches, found := r.cachesOf(o.report), r.reachOfTest(o)
	if caches.byReach[found] == nil {
		caches.byReach[found] = r.findSpared(caches, found, o.roots)
	}
	s := caches.byReach[found]
	if s.first >= len(o.before) {
		return nil, nil, ""
	}
	for _, filler := range s.fillers {
		if filler < len(o.before) {
			data = append(data, o.before[filler].own)
		}
	}
	return s.functions, data, s.slots
}

func (r *run) findSpared(caches *filledCaches, found *reach, roots []Root) *spared {
	all, byVariable, seen := &spared{first: math.MaxInt}, map[string][]*filledCache{}, map[Root]bool{}
	note := func(functions []Root, from ...*filledCache) {
		for _, root := range functions {
			if !seen[root] {
				seen[root], all.functions = true, append(all.functions, root)
			}
		}
		for _, c := range from {
			if len(c.fillers) < cacheWriters && len(functions) > 0 {
				all.fillers = append(all.fillers, c.fillers...)
			}
		}
	}
	var filled []*slotState
	for _, s := range found.allSlots() {
		c := caches.bySlot[s.slot]
		if c == nil {
			continue
		}
		if !c.known {
			c.spared, c.known = r.source.SearchCaches(nil)(Caches{Functions: c.Functions}, func(root Root) bool { return c.ran[root] }), true
		}
		note(c.spared, c)
		for _, name := range c.Variables {
			byVariable[name] = append(byVariable[name], c)
		}
		all.first, filled = min(all.first, c.fillers[0]), append(filled, s)
	}
	source := r.source
	if found.base != nil {
		source = found.base.rest
	}
	search := source.SearchCaches(roots)
	for _, name := range slices.Sorted(maps.Keys(byVariable)) {
		for _, c := range byVariable[name] {
			c.searched = true
		}
		note(search(Caches{Variables: []string{name}}, func(root Root) bool {
			return slices.ContainsFunc(caches.byFunction[root], func(c *filledCache) bool { return c.searched })
		}), byVariable[name]...)
		for _, c := range byVariable[name] {
			c.searched = false
		}
	}
	all.slots = slotNames(filled)
	all.fillers = slices.Compact(slices.Sorted(slices.Values(all.fillers)))
	return all
}

func (r *run) cachesOf(report *Report) *filledCaches {
	if r.caches[report] != nil {
		return r.caches[report]
	}
	all := &filledCaches{map[Slot]*filledCache{}, map[Root][]*filledCache{}, map[*reach]*spared{}}
	for i, o := range report.Outcomes {
		for _, write := range o.Writes {
			name := strings.TrimSuffix(write.Slot.Selector, ":own")
			if name = name[strings.LastIndexAny(name, ".#")+1:]; write.Counts {
				continue
			}
			if all.bySlot[write.Slot] == nil {
				all.bySlot[write.Slot] = &filledCache{Caches: Caches{Functions: strings.Fields(name)}, ran: map[Root]bool{}}
			}
			c := all.bySlot[write.Slot]
			list := &c.Variables
			if write.Caches {
				list = &c.Functions
			}
			if name = cmp.Or(write.Via, name); !slices.Contains(*list, name) {
				*list = append(*list, name)
			}
			if !slices.Contains(c.fillers[max(0, len(c.fillers)-1):], i) {
				for _, root := range cmp.Or(o.Own, &Activity{}).Roots {
					if !c.ran[root] {
						c.ran[root], all.byFunction[root] = true, append(all.byFunction[root], c)
					}
				}
				c.fillers = append(c.fillers, i)
			}
		}
	}
	r.caches[report] = all
	return all
}
