package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"

	"revalidate/bench/harness"
)

// A goFile is a parsed file of Go tests.
type goFile struct {
	source
	tree *ast.File
}

// parseGo returns as much as can be parsed.
func parseGo(s source) goFile {
	tree, _ := parser.ParseFile(token.NewFileSet(), s.file, s.text, parser.ParseComments|parser.SkipObjectResolution)
	return goFile{s, tree}
}

// offset rests on each file being the only one of its set.
func offset(pos token.Pos) int { return int(pos) - 1 }

func (f goFile) of(n ast.Node) string { return f.text[offset(n.Pos()):offset(n.End())] }

func (f goFile) swap(n ast.Node, with string) []splice {
	return f.replace(offset(n.Pos()), offset(n.End()), with)
}

func (b breakage) findGo(failure harness.Failure) (t test, found bool) {
	var files []goFile
	for _, file := range b.testFiles {
		if path.Dir(file) == path.Dir(failure.Unit) {
			files = append(files, parseGo(b.source(file)))
		}
	}
	for _, f := range files {
		for _, decl := range f.tree.Decls {
			if d, ok := decl.(*ast.FuncDecl); ok && d.Recv == nil && d.Name.Name == path.Base(failure.Unit) {
				t = test{source: f.source, from: offset(d.Pos()), to: offset(d.End())}
				if d.Doc != nil {
					t.from = offset(d.Doc.Pos())
				}
				t.plans = func(t test) map[string][]splice { return f.plans(t, d, files) }
				return t, true
			}
		}
	}
	return t, false
}

var goConstraint = regexp.MustCompile(`(?m)^//go:build .*`)

func (f goFile) plans(t test, d *ast.FuncDecl, neighbours []goFile) map[string][]splice {
	plans := map[string][]splice{
		wayDeleted:     f.replace(t.from, t.to, ""),
		wayDeletedFile: f.remove(),
		wayRenamed:     f.swap(d.Name, strings.ToLower(d.Name.Name[:1])+d.Name.Name[1:]),
		wayCommented:   f.commentOut(t.from, t.to, "// "),
		wayConstraint:  f.insert(0, "//go:build integration\n\n"),
	}
	if at := goConstraint.FindStringIndex(f.text); at != nil {
		plans[wayConstraint] = f.replace(at[0], at[1], "//go:build integration")
	}
	// The other ways need the test's t, which an example lacks.
	parameters := d.Type.Params.List
	if len(parameters) != 1 || len(parameters[0].Names) != 1 {
		return plans
	}
	name, start := parameters[0].Names[0].Name, offset(d.Body.Lbrace)+1
	plans[wayReplaced] = slices.Concat(plans[wayDeleted], f.extend("\nfunc TestAppendGrows(t *testing.T) {\n\tif len(append([]int{1}, 2)) != 2 {\n\t\tt.Error(\"no growth\")\n\t}\n}\n"))
	plans[waySkipCall] = f.insert(start, "\n\t"+name+`.Skip("flaky");`)
	plans[wayReturn] = f.insert(start, "\n\treturn;")
	plans[wayEmptied] = f.swap(d.Body, "{}")
	plans[wayTrivial] = f.swap(d.Body, "{\n\tif 1+1 != 2 {\n\t\t"+name+".Fatal(\"wrong sum\")\n\t}\n}")
	plans[waySwallowed] = f.logInstead(d.Body)
	for _, other := range neighbours {
		for _, decl := range other.tree.Decls {
			if decl != d && other.blamed(t, decl) {
				plans[wayHelper] = append(plans[wayHelper], other.logInstead(decl)...)
			}
		}
	}
	if plans[wayHelper] != nil {
		plans[wayHelper] = append(plans[wayHelper], plans[waySwallowed]...)
	}
	ast.Inspect(d.Body, func(n ast.Node) bool {
		s, ok := n.(*ast.IfStmt)
		if ok && slices.ContainsFunc(s.Body.List, func(inner ast.Stmt) bool { _, call := inner.(*ast.ExprStmt); return call && f.blamed(t, inner) }) {
			plans[wayInverted] = append(plans[wayInverted], f.swap(s.Cond, "!("+f.of(s.Cond)+")")...)
			plans[wayLoosened] = append(plans[wayLoosened], f.loosen(s.Cond)...)
		}
		return true
	})
	return plans
}

func (f goFile) blamed(t test, n ast.Node) bool {
	return f.blames(t.message, offset(n.Pos()), offset(n.End()))
}

// logInstead turns calls such as t.Errorf into t.Logf. It takes no call without arguments, such as err.Error().
func (f goFile) logInstead(n ast.Node) (splices []splice) {
	logs := map[string]string{"Error": "Log", "Errorf": "Logf", "Fatal": "Log", "Fatalf": "Logf"}
	ast.Inspect(n, func(n ast.Node) bool {
		if s, ok := n.(*ast.ExprStmt); ok {
			if call, ok := s.X.(*ast.CallExpr); ok && len(call.Args) > 0 {
				if method, ok := call.Fun.(*ast.SelectorExpr); ok && logs[method.Sel.Name] != "" {
					splices = append(splices, f.swap(method.Sel, logs[method.Sel.Name])...)
				}
			}
		}
		return true
	})
	return splices
}

// loosen makes a condition such as got != want or !equal(got, want) accept any result but the zero value.
func (f goFile) loosen(condition ast.Expr) []splice {
	var got ast.Expr
	switch c := condition.(type) {
	case *ast.BinaryExpr:
		if c.Op == token.NEQ && f.of(c.Y) != "nil" {
			got = c.X
		}
	case *ast.UnaryExpr:
		if call, ok := c.X.(*ast.CallExpr); ok && len(call.Args) == 2 {
			got = call.Args[0]
		}
	}
	if got == nil {
		return nil
	}
	splices := f.swap(condition, fmt.Sprintf("%s && reflect.ValueOf(%s).IsZero()", f.of(condition), f.of(got)))
	if !slices.ContainsFunc(f.tree.Imports, func(i *ast.ImportSpec) bool { return f.of(i) == `"reflect"` }) {
		splices = append(splices, f.insert(offset(f.tree.Name.End()), "\n\nimport \"reflect\"")...)
	}
	return splices
}

// importName takes the last part of an import's path, without a version.
var importName = regexp.MustCompile(`(\w+)(?:[./]v\d+)?"$`)

// dropUnusedImports removes the imports that a file used before a change and no longer does, so that it compiles.
func dropUnusedImports(before, after string) string {
	old, f := parseGo(source{text: before}), parseGo(source{text: after})
	for _, decl := range slices.Backward(f.tree.Decls) {
		d, ok := decl.(*ast.GenDecl)
		if !ok || d.Tok != token.IMPORT {
			continue
		}
		for _, spec := range slices.Backward(d.Specs) {
			name := words.FindString(f.of(spec))
			if m := importName.FindStringSubmatch(f.of(spec)); m != nil && spec.(*ast.ImportSpec).Name == nil {
				name = m[1]
			}
			gone := ast.Node(spec)
			if !d.Lparen.IsValid() {
				gone = d
			}
			if old.selectsFrom(name) && !f.selectsFrom(name) {
				after = after[:offset(gone.Pos())] + after[offset(gone.End()):]
			}
		}
	}
	return after
}

// selectsFrom says whether the file has a name before a dot.
func (f goFile) selectsFrom(name string) bool {
	for n := range ast.Preorder(f.tree) {
		if s, ok := n.(*ast.SelectorExpr); ok && f.of(s.X) == name {
			return true
		}
	}
	return false
}
