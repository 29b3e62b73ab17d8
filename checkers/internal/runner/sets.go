package runner

import (
	"maps"
	"path"
	"slices"
	"sync"

	"revalidate/depgraph"
)

// Sets gives units the same set for the same inputs, so that these are stored and checked once. It is safe for concurrent use.
type Sets struct{ known sync.Map }

// One returns the set that has just these inputs.
func (s *Sets) One(inputs []depgraph.Input) *depgraph.InputSet {
	keys := make([]string, len(inputs))
	for i, in := range inputs {
		keys[i] = string(rune(in.Kind)) + in.Address() + depgraph.EncodeQualifier(in.Qualifier)
	}
	slices.Sort(keys)
	set, _ := s.known.LoadOrStore(depgraph.SumFields(keys...), &depgraph.InputSet{Inputs: inputs})
	return set.(*depgraph.InputSet)
}

// Split returns a set for each folder, since units that differ in one often agree in the others.
func (s *Sets) Split(inputs []depgraph.Input) (sets []*depgraph.InputSet) {
	byFolder := map[string][]depgraph.Input{}
	for _, in := range inputs {
		byFolder[path.Dir(in.Name)] = append(byFolder[path.Dir(in.Name)], in)
	}
	for _, dir := range slices.Sorted(maps.Keys(byFolder)) {
		sets = append(sets, s.One(byFolder[dir]))
	}
	return sets
}
