package depgraph

import (
	"maps"
	"slices"
)

// Order hands out checks as the checks that they wait for finish. It counts
// in-degrees, since the graph library's topological sort is quadratic.
type Order struct {
	waits map[string]int
	users map[string][]string
}

// NewOrder returns an order over checks, and those that can start at once.
// Whatever a check needs from outside the list is taken as finished.
func NewOrder(checks []string, needs map[string][]string) (*Order, []string) {
	o := &Order{waits: make(map[string]int, len(checks)), users: map[string][]string{}}
	for _, c := range checks {
		o.waits[c] = 0
	}
	var ready []string
	for _, c := range checks {
		for _, need := range needs[c] {
			if _, listed := o.waits[need]; listed {
				o.waits[c]++
				o.users[need] = append(o.users[need], c)
			}
		}
		if o.waits[c] == 0 {
			ready = append(ready, c)
		}
	}
	return o, ready
}

// Finish returns the checks that can start now that check has finished.
func (o *Order) Finish(check string) []string {
	var ready []string
	for _, user := range o.users[check] {
		if o.waits[user]--; o.waits[user] == 0 {
			ready = append(ready, user)
		}
	}
	return ready
}

// Sort returns the checks so that each follows those that it needs. If there
// is no such order, it returns a cycle instead, with its first check again at the end.
func Sort(checks []string, needs map[string][]string) (sorted, cycle []string) {
	o, sorted := NewOrder(checks, needs)
	for i := 0; i < len(sorted); i++ {
		sorted = append(sorted, o.Finish(sorted[i])...)
		delete(o.waits, sorted[i])
	}
	if len(o.waits) == 0 {
		return sorted, nil
	}
	// Each check that is left waits for another that is left, so following them comes round.
	place := map[string]int{}
	for at := slices.Min(slices.Collect(maps.Keys(o.waits))); ; {
		if first, seen := place[at]; seen {
			return nil, append(cycle[first:], at)
		}
		place[at], cycle = len(cycle), append(cycle, at)
		at = needs[at][slices.IndexFunc(needs[at], func(need string) bool { return o.waits[need] > 0 })]
	}
}
