package source

import (
	"maps"
	"path"
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// Groups gives units the same groups for the same inputs, so that these are stored and checked once.
type Groups map[depgraph.Digest]*checkers.Group

// One returns the group that has just these inputs.
func (g Groups) One(inputs []depgraph.Input) *checkers.Group {
	keys := make([]string, len(inputs))
	for i, in := range inputs {
		keys[i] = string(rune(in.Kind)) + in.Address() + in.Filter
	}
	slices.Sort(keys)
	key := depgraph.SumFields(keys...)
	if g[key] == nil {
		g[key] = &checkers.Group{Inputs: inputs}
	}
	return g[key]
}

// Split returns a group for each folder, since units that differ in one often agree in the others.
func (g Groups) Split(inputs []depgraph.Input) (groups []*checkers.Group) {
	byFolder := map[string][]depgraph.Input{}
	for _, in := range inputs {
		byFolder[path.Dir(in.Name)] = append(byFolder[path.Dir(in.Name)], in)
	}
	for _, dir := range slices.Sorted(maps.Keys(byFolder)) {
		groups = append(groups, g.One(byFolder[dir]))
	}
	return groups
}
