package code

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"

	"revalidate/internal/region/outline"
)

// goImports holds the import lines of a file by package name. Those imported as "." are under that name. The name of
// a package is not in the importing file, so imports whose path does not reveal it are under the empty name.
type goImports map[string]*outline.Excerpt

func findGoImports(r *goReader, file *ast.File) goImports {
	qualifiers, others := map[string]bool{}, map[string]bool{}
	for _, decl := range file.Decls {
		collectNames(decl, qualifiers, others)
	}
	lines := map[string][][]byte{}
	for _, decl := range file.Decls {
		decl, ok := decl.(*ast.GenDecl)
		if !ok || decl.Tok != token.IMPORT {
			continue
		}
		for _, spec := range decl.Specs {
			spec := spec.(*ast.ImportSpec)
			path, _ := strconv.Unquote(spec.Path.Value)
			names, line := packageNames(path, qualifiers, others), fmt.Appendf(nil, "import %q\n", path)
			if spec.Name != nil {
				names, line = []string{spec.Name.Name}, fmt.Appendf(nil, "import %s %q\n", spec.Name.Name, path)
			}
			// The comment above import "C" is the C code that it imports.
			preamble := spec.Doc
			if preamble == nil && len(decl.Specs) == 1 {
				preamble = decl.Doc
			}
			if path == "C" && preamble != nil {
				line = slices.Concat(r.src.Slice(r.span(preamble)), []byte("\n"), line)
			}
			for _, name := range names {
				lines[name] = append(lines[name], line)
			}
		}
	}
	byName := goImports{}
	for name, lines := range lines {
		slices.SortFunc(lines, bytes.Compare)
		byName[name] = outline.NewExcerpt(slices.Concat(lines...))
	}
	return byName
}

// packageNames returns the names under which a file may be using an import. The empty name means any name.
func packageNames(path string, qualifiers, others map[string]bool) []string {
	elements := strings.Split(path, "/")
	last := elements[len(elements)-1]
	// The usual ways of naming a module: yaml.v3, go-toml/v2, nats.go, client-go.
	usual := last
	if version, ok := strings.CutPrefix(last, "v"); ok && outline.IsDigits(version) && len(elements) > 1 {
		usual = elements[len(elements)-2]
	}
	usual, _, _ = strings.Cut(strings.TrimPrefix(usual, "go-"), ".")
	usual = strings.TrimSuffix(usual, "-go")

	var names []string
	certain := false
	for _, name := range slices.Compact([]string{last, usual}) {
		if qualifiers[name] {
			names = append(names, name)
			// In x.y, x may be a variable that happens to be named like the path. Paths with no host, as in the
			// standard library, are assumed to end with the name of their package.
			certain = certain || !others[name] || !strings.Contains(elements[0], ".")
		}
	}
	if !certain {
		names = append(names, "")
	}
	return names
}

// collectNames adds to qualifiers every x for which n holds some x.y. If others is not nil, it adds to that the
// identifiers that occur outside any x.y, as the name of a package never does.
func collectNames(n ast.Node, qualifiers, others map[string]bool) {
	ast.Inspect(n, func(n ast.Node) bool {
		if ident, ok := n.(*ast.Ident); ok && others != nil {
			others[ident.Name] = true
		}
		selector, ok := n.(*ast.SelectorExpr)
		if !ok {
			return true
		}
		if x, ok := selector.X.(*ast.Ident); ok {
			qualifiers[x.Name] = true
		} else {
			collectNames(selector.X, qualifiers, others)
		}
		return false
	})
}

// usedBy returns the imports that n may use, in an order that depends on n alone.
func (g goImports) usedBy(n ast.Node) []*outline.Excerpt {
	var used []*outline.Excerpt
	qualifiers, unmatched := map[string]bool{}, false
	collectNames(n, qualifiers, nil)
	for _, name := range slices.Sorted(maps.Keys(qualifiers)) {
		if e := g[name]; e != nil {
			used = append(used, e)
		} else {
			unmatched = true
		}
	}
	if unmatched && g[""] != nil {
		used = append(used, g[""])
	}
	if g["."] != nil {
		used = append(used, g["."])
	}
	return used
}
