package python

import (
	"path"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
)

var _ checkers.TestFinder = (*checker)(nil)

// FindTests reads a name as pytest does: a file stands for its tests, a class for its methods and a function for its parameters.
func (*checker) FindTests(w checkers.Workspace, name checkers.TestName) []string {
	if name.ID == "" && !slices.Contains([]string{".py", ".rst", ".txt"}, path.Ext(name.Path)) {
		return name.InFolder(w, "*.{py,rst,txt}")
	}
	if exists, _ := w.Files().Exists(name.Path); !exists {
		return nil
	}
	id := depgraph.Escape(name.Path + name.ID)
	if strings.Contains(name.ID, "[") {
		return []string{id}
	}
	return []string{id + `{,::*,\[*}`}
}
