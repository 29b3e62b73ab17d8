package workspace

import (
	"path"
	"slices"
	"strings"

	"revalidate/depgraph"
)

// The filter of a glob or a listing is a list of items, each ended by a NUL
// and begun by one of these marks.
const (
	markGlob      = '!' // leave out what this glob matches, with all under it
	markPath      = '=' // leave out this path, with all under it
	markDotEnv    = '+' // count .env* files although they are ignored
	markExtension = '.' // count files with this extension although they are ignored
)

// Whole is the input that stands for the whole workspace.
func Whole() depgraph.Input {
	return depgraph.Input{Kind: depgraph.Glob, Name: "**", Filter: string(markDotEnv) + "\x00"}
}

// WithoutGlobs returns a glob or listing less what the given globs match.
func WithoutGlobs(in depgraph.Input, globs ...string) depgraph.Input {
	return withItems(in, markGlob, globs)
}

// WithoutPaths returns a glob or listing less the given paths.
func WithoutPaths(in depgraph.Input, paths ...string) depgraph.Input {
	return withItems(in, markPath, paths)
}

// WithIgnoredLike returns a listing that also counts ignored files whose
// extension is that of one of the given names.
func WithIgnoredLike(in depgraph.Input, names ...string) depgraph.Input {
	extensions := make([]string, len(names))
	for i, name := range names {
		extensions[i] = path.Ext(name)
	}
	return withItems(in, markExtension, extensions)
}

func withItems(in depgraph.Input, mark byte, items []string) depgraph.Input {
	if len(items) == 0 {
		return in
	}
	var b strings.Builder
	b.WriteString(in.Filter)
	for _, item := range slices.Compact(slices.Sorted(slices.Values(items))) {
		b.WriteByte(mark)
		b.WriteString(item)
		b.WriteByte(0)
	}
	in.Filter = b.String()
	return in
}

type filter struct {
	globs      patterns
	paths      map[string]bool
	dotEnv     bool
	extensions []string
}

func parseFilter(text string) filter {
	var f filter
	for item := range strings.SplitSeq(text, "\x00") {
		if item == "" {
			continue
		}
		switch value := item[1:]; item[0] {
		case markGlob:
			f.globs = append(f.globs, compileAll(value)...)
		case markPath:
			if f.paths == nil {
				f.paths = map[string]bool{}
			}
			f.paths[value] = true
		case markDotEnv:
			f.dotEnv = true
		case markExtension:
			f.extensions = append(f.extensions, value)
		}
	}
	return f
}

func (f *filter) excludes(dir, name string) bool {
	if len(f.globs) == 0 && len(f.paths) == 0 {
		return false
	}
	rel := Join(dir, name)
	return f.paths[rel] || f.globs.reach(rel, true)
}

// countsIgnored reports whether a file of this name counts although it is ignored.
func (f *filter) countsIgnored(name string) bool {
	return f.dotEnv && strings.HasPrefix(name, ".env") || slices.Contains(f.extensions, path.Ext(name))
}
