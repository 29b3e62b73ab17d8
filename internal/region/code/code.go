package code

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/syntax"
)

// Go has a region for each top-level name.
var Go = outline.Format{
	ParseText: parseGo, NonComments: goRawStrings, NamesLikeLines: true, Damage: damageGo, Reformat: formatGoLike,
	Build: outline.Build{
		// With -exec, the test binaries are compiled, vetted and linked, and `true` is run in their place.
		Command: []string{"go", "test", "-exec=true", "./..."},
		Root:    "go.mod",
		Signs:   []string{"[build failed]", "[setup failed]"},
	},
}

// Unparsed is source code that has no parser here. Only literals are damaged, so that it still compiles.
var Unparsed = outline.Format{Damage: damageLiterals, Build: outline.Build{Signs: []string{
	"SyntaxError", "yntax error", "ModuleNotFoundError", "Cannot find module", "error TS", "error[E", "error CS", ": error: ", "Compilation fail",
}}}

// Language returns the format for a file in a language of package syntax, or nil.
func Language(name string) *outline.Format {
	l := syntax.Of(name)
	if l == nil {
		return nil
	}
	signs := map[string][]string{"Python": {"IndentationError"}, "Rust": {"could not compile"}, "Java": {"COMPILATION ERROR"}}[l.Name]
	return &outline.Format{
		ParseText:      func(src *outline.Source) (outline.Outline, error) { return parseCode(l, src), nil },
		NonComments:    func(src *outline.Source) []depgraph.Span { return multilineStrings(l, src) },
		NamesLikeLines: true, Damage: damageCode, Build: outline.Build{Signs: slices.Concat(Unparsed.Build.Signs, signs)},
	}
}

// IsSource reports whether a file that has no format is [Unparsed] source code, going by its name or a "#!" line.
func IsSource(f outline.File) bool {
	const names = ".bash .cmake .css .dart .ex .exs .fs .gradle .hs .kt .lua .m .mk .ml" +
		" .php .pl .proto .ps1 .r .scala .scss .sh .sql .svelte .swift .tf .vue .zig .zsh dockerfile makefile"
	return bytes.HasPrefix(f.Data, []byte("#!")) || outline.InList(names, cmp.Or(f.Extension, strings.ToLower(path.Base(f.Path))))
}

// symbolOutline indexes a tree of symbols. For a selector that is not found, it suggests the symbols that have the
// same last name, which follows any of the separators.
func symbolOutline(root outline.Node, separators string) *outline.Named {
	o := outline.NewNamed(root, "the file declares nothing")
	o.Normalize = func(name string) string {
		return strings.ToLower(strings.TrimSuffix(name[strings.LastIndexAny(name, separators)+1:], "()"))
	}
	return o
}
