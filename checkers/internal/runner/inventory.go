package runner

import (
	"maps"
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
	"revalidate/internal/wire"
)

// Inventory is lists of names that a runner gave, each kept for as long as the inputs that it came from stay the same.
type Inventory struct {
	w    checkers.Workspace
	name string
	// Lists has those that hold.
	Lists map[string]Listed
	// Complete says that all that were kept do.
	Complete bool
}

// Listed is some names, and what they were worked out from.
type Listed struct {
	Names  []string
	Inputs []depgraph.Input
}

// Recall returns what holds of a check's inventory.
func Recall(w checkers.Workspace, check string) *Inventory {
	v := &Inventory{w: w, name: "tests of " + check, Lists: map[string]Listed{}}
	r := wire.NewReader(string(w.Memos().Load(v.name)))
	if r.Byte() != inventoryVersion {
		return v
	}
	table := make([]depgraph.Observation, r.Count())
	for i := range table {
		table[i] = depgraph.Observation{Input: r.Input(), Digest: r.Digest()}
	}
	holds := make([]bool, len(table))
	parallel.Each(len(table), 32, func(i int) { holds[i] = w.Holds(&depgraph.Receipt{Inputs: table[i : i+1]}) })
	v.Complete = r.Bool()
	for range r.Count() {
		key, list, intact := r.String(), Listed{Names: r.Strings()}, true
		list.Inputs = make([]depgraph.Input, r.Count())
		for j := range list.Inputs {
			i := r.Int()
			if intact = intact && i >= 0 && i < len(table) && holds[i]; intact {
				list.Inputs[j] = table[i].Input
			}
		}
		if v.Complete = v.Complete && intact; intact {
			v.Lists[key] = list
		}
	}
	if !r.OK() {
		v.Complete, v.Lists = false, map[string]Listed{}
	}
	return v
}

const inventoryVersion = 1

// Keep stores the lists with the digests that their inputs have in the inventory's view.
// Whoever adds a list has looked at its sources before the runner did, so that an edit in between is not missed.
func (v *Inventory) Keep() {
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
