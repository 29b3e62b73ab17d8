package runner

import (
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/trace"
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

// Upwards returns these names in dir and in each folder above it, up to the workspace's root.
func Upwards(dir string, names ...string) (paths []string) {
	for dir = path.Clean(dir); ; dir = path.Dir(dir) {
		for _, name := range names {
			paths = append(paths, path.Join(dir, name))
		}
		if dir == path.Dir(dir) {
			return paths
		}
	}
}

// Inputs returns an input of one kind for each name.
func Inputs(kind depgraph.Kind, names ...string) (inputs []depgraph.Input) {
	for _, name := range names {
		inputs = append(inputs, depgraph.Input{Kind: kind, Name: name})
	}
	return inputs
}

// VariablesIn returns the names of the variables that a shell command expands.
func VariablesIn(command string) (names []string) {
	os.Expand(command, func(name string) string {
		names = append(names, name[:strings.IndexAny(name+":", ":-=?+#%/")])
		return ""
	})
	return names
}

// Add puts items into a set, and returns the set.
func Add[T comparable](set map[T]bool, items ...T) map[T]bool {
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Accesses returns the part of a process's trace that read the workspace, with paths
// relative to its root. Executing a file counts as opening it.
func Accesses(w checkers.Workspace, p *checkers.Process) (accesses []trace.Access) {
	for _, a := range p.Trace {
		if rel, inside := w.Files().Relative(a.Path); inside && a.Looked != 0 && !w.Files().InStore(rel) {
			if a.Path = rel; a.Looked&trace.Exec != 0 {
				a.Opens++
			}
			accesses = append(accesses, a)
		}
	}
	return accesses
}
