package testsel

import (
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// Executors implements [checkers.Tester]. A function counts too if it ran at start-up, or for one of several tests that overlapped.
func (*Core) Executors(receipts []*depgraph.Receipt, functions []checkers.Function) [][]*depgraph.Receipt {
	wanted, byFootprint := map[[2]Key][]int{}, map[depgraph.Input][]int{}
	for i, f := range functions {
		key := [2]Key{KeyOf(f.File), KeyOf(f.Selector)}
		wanted[key] = append(wanted[key], i)
	}
	executedIn := func(in depgraph.Input) []int {
		if _, known := byFootprint[in]; !known {
			byFootprint[in] = nil
			f, _ := footprintOf(in) // one that cannot be read shows nothing
			for _, root := range f.roots {
				if root.How <= Inherited || root.How == AtStartup || root.How == Registering {
					byFootprint[in] = append(byFootprint[in], wanted[[2]Key{root.File, root.Name}]...)
				}
			}
		}
		return byFootprint[in]
	}
	executors, byManifest := make([][]*depgraph.Receipt, len(functions)), map[*depgraph.Manifest][]int{}
	for _, r := range receipts {
		var executed []int
		for _, m := range r.Shared {
			if _, known := byManifest[m]; !known {
				byManifest[m] = nil
				for _, o := range m.Observations {
					if IsFootprint(o.Input) {
						byManifest[m] = append(byManifest[m], executedIn(o.Input)...)
					}
				}
			}
			executed = append(executed, byManifest[m]...)
		}
		slices.Sort(executed)
		for _, i := range slices.Compact(executed) {
			executors[i] = append(executors[i], r)
		}
	}
	return executors
}
