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
	qualifiers, others := goQualifiers(file), goUnqualified(file)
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
				line = slices.Concat(r.src.slice(r.span(preamble)), []byte("\n"), line)
			}
			for _, name := range names {
				lines[name] = append(lines[name], line)
			}
		}
	}
	byName := map[string]*excerpt{}
	for name, lines := range lines {
		slices.SortFunc(lines, bytes.Compare)
		byName[name] = newExcerpt(slices.Concat(lines...))
	}
	return &goImports{byName: byName, dotted: byName["."], unknown: byName[""]}
}

// packageNames returns the names under which a file may be using an import. The
// empty name among them means that it could be any.
func packageNames(path string, qualifiers, others map[string]bool) []string {
	elements := strings.Split(path, "/")
	last := elements[len(elements)-1]
	// The usual ways of naming a module: yaml.v3, go-toml/v2, nats.go, client-go.
	usual := last
	if version, ok := strings.CutPrefix(last, "v"); ok && isDigits(version) && len(elements) > 1 {
		usual = elements[len(elements)-2]
	}
	usual, _, _ = strings.Cut(strings.TrimPrefix(usual, "go-"), ".")
	usual = strings.TrimSuffix(usual, "-go")

	var names []string
	certain := false
	for _, name := range slices.Compact([]string{last, usual}) {
		if qualifiers[name] {
			names = append(names, name)
			// In x.y, x may be a variable that happens to be named like the path.
			// Paths with no host, as in the standard library, are taken at their word.
			certain = certain || !others[name] || !strings.Contains(elements[0], ".")
		}
	}
	if !certain {
		names = append(names, "")
	}
	return names
}

// goUnqualified returns the identifiers that the file has outside any x.y, as a package's name never is.
func goUnqualified(file *ast.File) map[string]bool {
	names := map[string]bool{}
	var visit func(n ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			names[n.Name] = true
		case *ast.SelectorExpr:
			if _, isName := n.X.(*ast.Ident); !isName {
				ast.Inspect(n.X, visit)
			}
			return false
		}
		return true
	}
	for _, decl := range file.Decls {
		ast.Inspect(decl, visit)
	}
	return names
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
