package testindex

import (
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/workspace"
)

// Edit is a file that differs between an earlier state of the workspace and now.
type Edit struct {
	Path string
	// Kind is Changed, Added or Removed.
	Kind depgraph.ReasonKind
	// Was returns what the file held, which for an added one is nothing.
	Was func() ([]byte, error)
}

// Files is the workspace as it is or, with Undone set, as it was before those edits.
type Files struct {
	View   *workspace.View
	Undone map[string]Edit
}

// Match returns, sorted, the files that some globs match. One that begins with "!" takes files out.
func (f Files) Match(globs ...string) (files []string) {
	for _, glob := range globs {
		if excluded, is := strings.CutPrefix(glob, "!"); is {
			files = slices.DeleteFunc(files, workspace.Covers(excluded))
			continue
		}
		matches, _ := f.View.Matches(f.View.Resolve(glob)) // a folder that cannot be read has no files to give
		for _, m := range matches {
			if f.Undone[m.Name].Kind != depgraph.Added {
				files = append(files, m.Name)
			}
		}
		covers := workspace.Covers(glob)
		for _, e := range f.Undone {
			if e.Kind == depgraph.Removed && covers(e.Path) {
				files = append(files, e.Path)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// Content returns the bytes of a file.
func (f Files) Content(file string) ([]byte, error) {
	if e, undone := f.Undone[file]; undone {
		return e.Was()
	}
	return f.View.Content(file)
}

// derive returns what compute makes of a file's bytes. For a file that is as on disk, the index keeps that.
func (f Files) derive(file, topic string, compute func([]byte) string) (string, error) {
	if e, undone := f.Undone[file]; undone {
		data, err := e.Was()
		return compute(data), err
	}
	return f.View.Derive(file, topic, compute)
}
