package runner

import (
	"maps"
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
	"revalidate/internal/wire"
)

// Inventory caches the lists of tests that a runner gave. A list is valid while its inputs keep their digests.
type Inventory struct {
	w    checkers.Workspace
	name string
	// Lists has the valid ones.
	Lists map[string]Listed
	// Complete says that no list is missing or out of date.
	Complete bool
}

// Listed is some names, and what they were worked out from.
type Listed struct {
	Names  []string
	Inputs []depgraph.Input
}

// LoadInventory returns the lists of a check that are still valid.
func LoadInventory(w checkers.Workspace, check string) *Inventory {
	v := &Inventory{w: w, name: "tests of " + check, Lists: map[string]Listed{}}
	r := wire.NewReader(string(w.Memos().Load(v.name)))
	if r.Byte() != inventoryVersion {
		return v
	}
	table := r.Observations()
	v.Complete = r.Bool()
	numbers, first := map[string][]int{}, 0
	for i := range r.Count() {
		key := r.String()
		v.Lists[key] = Listed{Names: r.Strings()}
		for range r.Count() {
			numbers[key] = append(numbers[key], r.Int())
		}
		if i == 0 {
			first = min(len(numbers[key]), len(table))
		}
	}
	// The inputs of the first list are digested before the others, which may go on from them.
	holds := make([]bool, len(table))
	for _, part := range [][2]int{{0, first}, {first, len(table)}} {
		parallel.Each(part[1]-part[0], 32, func(i int) { holds[part[0]+i] = w.Holds(&depgraph.Receipt{Inputs: table[part[0]+i:][:1]}) })
	}
	for key, list := range v.Lists {
		if slices.ContainsFunc(numbers[key], func(i int) bool { return i < 0 || i >= len(table) || !holds[i] }) {
			v.Complete = false
			delete(v.Lists, key)
			continue
		}
		for _, i := range numbers[key] {
			list.Inputs = append(list.Inputs, table[i].Input)
		}
		v.Lists[key] = list
	}
	if !r.OK() {
		v.Complete, v.Lists = false, map[string]Listed{}
	}
	return v
}

const inventoryVersion = 1

// Save stores the lists with the digests that their inputs have in the inventory's snapshot. Digest a
// list's inputs before starting the runner, or an edit made while it runs would be missed.
func (v *Inventory) Save() {
	var table, lists wire.Writer
	numbers := map[depgraph.Input]int{}
	lists.Bool(v.Complete)
	lists.Int(len(v.Lists))
	for _, key := range slices.Sorted(maps.Keys(v.Lists)) {
		lists.String(key)
		lists.Strings(v.Lists[key].Names)
		lists.Int(len(v.Lists[key].Inputs))
		for _, in := range v.Lists[key].Inputs {
			if _, known := numbers[in]; !known {
				digest, _ := v.w.Digest(in) // what cannot be read never holds
				numbers[in] = len(numbers)
				table.Input(in)
				table.Digest(digest)
			}
			lists.Int(numbers[in])
		}
	}
	head := wire.Writer{inventoryVersion}
	head.Int(len(numbers))
	v.w.Memos().Save(v.name, slices.Concat(head, table, lists))
}
