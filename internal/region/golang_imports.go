package region

import (
	"bytes"
	"fmt"
	"go/ast"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// goImports says which imports give a declaration its meaning. A package's name
// is not in the importing file, so where the path does not tell it, or the
// import has none, a declaration depends on the import if it might use it.
type goImports struct {
	byName map[string]*excerpt
	// dotted holds the imports named ".", and unknown those under a name that
	// their path does not suggest. Either may be nil.
	dotted, unknown *excerpt
}

func findGoImports(r *goReader, file *ast.File) *goImports {
	qualifiers := goQualifiers(file)
	lines := map[string][][]byte{}
	for _, decl := range file.Decls {
		decl, ok := decl.(*ast.GenDecl)
		if !ok {
			continue
		}
		for _, spec := range decl.Specs {
			spec, ok := spec.(*ast.ImportSpec)
			if !ok {
				continue
			}
			path, _ := strconv.Unquote(spec.Path.Value)
			name, line := likelyPackageName(path), fmt.Appendf(nil, "import %q\n", path)
			if spec.Name != nil {
				name, line = spec.Name.Name, fmt.Appendf(nil, "import %s %q\n", spec.Name.Name, path)
			} else if !qualifiers[name] {
				name = ""
			}
			// The comment above import "C" is the C code that it imports.
			preamble := spec.Doc
			if preamble == nil && len(decl.Specs) == 1 {
				preamble = decl.Doc
			}
			if path == "C" && preamble != nil {
				line = slices.Concat(r.src.slice(r.span(preamble)), []byte("\n"), line)
			}
			lines[name] = append(lines[name], line)
		}
	}
	byName := map[string]*excerpt{}
	for name, lines := range lines {
		slices.SortFunc(lines, bytes.Compare)
		byName[name] = newExcerpt(slices.Concat(lines...))
	}
	return &goImports{byName: byName, dotted: byName["."], unknown: byName[""]}
}

// likelyPackageName follows the usual ways of naming a module: yaml.v3, go-toml/v2, nats.go, client-go.
func likelyPackageName(path string) string {
	elements := strings.Split(path, "/")
	name := elements[len(elements)-1]
	if version, ok := strings.CutPrefix(name, "v"); ok && isDigits(version) && len(elements) > 1 {
		name = elements[len(elements)-2]
	}
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "go-"), ".")
	return strings.TrimSuffix(name, "-go")
}

// goQualifiers returns every x for which n holds some x.y.
func goQualifiers(n ast.Node) map[string]bool {
	qualifiers := map[string]bool{}
	for n := range ast.Preorder(n) {
		if selector, ok := n.(*ast.SelectorExpr); ok {
			if x, ok := selector.X.(*ast.Ident); ok {
				qualifiers[x.Name] = true
			}
		}
	}
	return qualifiers
}

// usedBy returns the imports that n may use, in an order that depends on n alone.
func (g *goImports) usedBy(n ast.Node) []*excerpt {
	var used []*excerpt
	unmatched := false
	for _, name := range slices.Sorted(maps.Keys(goQualifiers(n))) {
		if e := g.byName[name]; e != nil {
			used = append(used, e)
		} else {
			unmatched = true
		}
	}
	if unmatched && g.unknown != nil {
		used = append(used, g.unknown)
	}
	if g.dotted != nil {
		used = append(used, g.dotted)
	}
	return used
}
