package mutation

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/bench/harness"
)

// goEdits takes the files that the go command builds on this system.
func goEdits(s *survey, c *harness.Copy, cover bool) (edits []Edit) {
	var covered map[string][]block
	if cover {
		// A test may fail when instrumented, and the profile is still a good guide.
		profile := filepath.Join(c.Home, "cover")
		c.Run(io.Discard, "go", "test", "-coverpkg=./...", "-coverprofile="+profile, "./...")
		covered = coveredBlocks(string(harness.Must(os.ReadFile(profile))))
	}
	out := c.Output("go", "list", "-json=ImportPath,Dir,GoFiles,TestGoFiles,XTestGoFiles", "./...")
	for decoder := json.NewDecoder(strings.NewReader(out)); decoder.More(); {
		var p struct {
			ImportPath, Dir                    string
			GoFiles, TestGoFiles, XTestGoFiles []string
		}
		harness.Check(decoder.Decode(&p))
		pkg := &goPackage{survey: s}
		for _, name := range slices.Concat(p.GoFiles, p.TestGoFiles, p.XTestGoFiles) {
			if file := path.Join(filepath.ToSlash(harness.Must(filepath.Rel(c.Dir, p.Dir))), name); s.sources[file] != "" {
				pkg.parse(file).covered = covered[path.Join(p.ImportPath, name)]
			}
		}
		edits = append(edits, pkg.edits()...)
	}
	return edits
}

// goPackage has the files of one folder, and what their code declares.
type goPackage struct {
	*survey
	files     []*goFile
	variables []string
	// methods has the name and signature of each, by the name of its type.
	methods map[string][]string
}

func (p *goPackage) parse(name string) *goFile {
	positions := token.NewFileSet()
	tree := harness.Must(parser.ParseFile(positions, name, p.sources[name], parser.ParseComments|parser.SkipObjectResolution))
	f := &goFile{pkg: p, name: name, text: p.sources[name], tree: tree, positions: positions.File(tree.Pos())}
	p.files = append(p.files, f)
	return f
}

func (p *goPackage) edits() (edits []Edit) {
	p.methods = map[string][]string{}
	for _, f := range p.files {
		if !f.isTest() {
			p.index(f)
		}
	}
	for _, f := range p.files {
		f.visit()
		edits = append(edits, f.edits...)
	}
	return edits
}

func (p *goPackage) index(f *goFile) {
	for _, decl := range f.tree.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			if d.Recv != nil {
				p.methods[f.receiver(d)] = append(p.methods[f.receiver(d)], f.between(d.Name.Pos(), d.Type.End()))
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				if s, ok := spec.(*ast.ValueSpec); ok && d.Tok == token.VAR && s.Names[0].Name != "_" && p.used(s.Names[0].Name) {
					p.variables = append(p.variables, s.Names[0].Name)
				}
			}
		}
	}
}

// A block is a stretch of a file, from a line and column up to another.
type block struct{ from, to [2]int }

// coveredBlocks returns the blocks of a coverage profile that were executed, by file.
func coveredBlocks(profile string) map[string][]block {
	covered := map[string][]block{}
	for line := range strings.Lines(profile) {
		file, rest, _ := strings.Cut(line, ":")
		var b block
		var statements, count int
		if _, err := fmt.Sscanf(rest, "%d.%d,%d.%d %d %d", &b.from[0], &b.from[1], &b.to[0], &b.to[1], &statements, &count); err == nil && count > 0 {
			covered[file] = append(covered[file], b)
		}
	}
	return covered
}
