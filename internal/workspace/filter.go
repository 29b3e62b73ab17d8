package workspace

import (
	"path"
	"slices"
	"strings"

	"revalidate/depgraph"
)

// filter is the [depgraph.Filter] of a glob or a listing, compiled for matching.
type filter struct {
	globs      patterns
	paths      map[string]bool
	dotEnv     bool
	extensions []string
}

func filterOf(in depgraph.Input) filter {
	var f filter
	for rule, argument := range in.Rules() {
		switch rule {
		case depgraph.ExcludeGlob:
			f.globs = append(f.globs, compileAll(argument)...)
		case depgraph.ExcludePath:
			if f.paths == nil {
				f.paths = map[string]bool{}
			}
			f.paths[argument] = true
		case depgraph.IncludeDotEnv:
			f.dotEnv = true
		case depgraph.IncludeExtension:
			f.extensions = append(f.extensions, argument)
		}
	}
	return f
}

func (f *filter) excludes(dir, name string) bool {
	if len(f.globs) == 0 && len(f.paths) == 0 {
		return false
	}
	rel := Join(dir, name)
	return f.paths[rel] || f.globs.match(rel, true)
}

// includesIgnored reports whether a file of this name counts although it is ignored.
func (f *filter) includesIgnored(name string) bool {
	return f.dotEnv && strings.HasPrefix(name, ".env") || slices.Contains(f.extensions, path.Ext(name))
}
