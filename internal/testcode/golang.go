package testcode

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var goTestName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(Test|Fuzz|Example)($|\P{Ll})`) })

// goReader reads a Go file.
type goReader struct {
	*File
	file     *token.File
	comments []*ast.CommentGroup
}

func (f *File) readGo() {
	files := token.NewFileSet()
	parsed, err := parser.ParseFile(files, "", f.text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return
	}
	g := goReader{f, files.File(parsed.Package), parsed.Comments}
	header := f.add(&Decl{Kind: Statement, tokens: []string{"package", parsed.Name.Name}}, 0, 0)
	for line := range strings.Lines(string(f.text[:g.file.Offset(parsed.Package)])) {
		if strings.HasPrefix(line, "//go:") || strings.HasPrefix(line, "// +build") {
			header.tokens = append(header.tokens, strings.TrimSpace(line))
		}
	}
	for _, decl := range parsed.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			g.function(decl)
		case *ast.GenDecl:
			g.specs(decl)
		}
	}
	f.numberLines()
}

func (g goReader) declare(kind Kind, name string, n ast.Node) *Decl {
	d := g.add(&Decl{Kind: kind, Name: name}, g.file.Offset(n.Pos()), g.file.Offset(n.End()))
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, d.end-d.start), g.text[d.start:d.end], nil, 0)
	for at, tok, text := s.Scan(); tok != token.EOF; at, tok, text = s.Scan() {
		if !tok.IsLiteral() {
			text = tok.String()
		}
		if tok != token.SEMICOLON && tok != token.COMMA {
			d.addToken(text, d.start+int(at)-1) // positions count from 1
		}
	}
	return d
}

func (g goReader) specs(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		var whole ast.Node = spec
		if !decl.Lparen.IsValid() {
			whole = decl
		}
		switch spec := spec.(type) {
		case *ast.ImportSpec:
			imported, _ := strconv.Unquote(spec.Path.Value) // it has been parsed
			d := g.declare(Import, path.Base(imported), whole)
			if d.tokens = []string{imported}; spec.Name != nil {
				d.Name = spec.Name.Name
			}
		case *ast.TypeSpec:
			g.declare(Helper, spec.Name.Name, whole)
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				d := g.declare(Helper, name.Name, whole)
				if g.body(d, spec); name.Name == "_" {
					d.Kind = Statement
				}
			}
		}
	}
}

func (g goReader) function(decl *ast.FuncDecl) {
	d := g.declare(Helper, decl.Name.Name, decl)
	switch d.Notes, d.isFunction, d.isMethod = decl.Doc.Text(), true, decl.Recv != nil; {
	case d.isMethod:
	case d.Name == "init" || d.Name == "TestMain":
		d.Kind = Startup
	case goTestName().MatchString(d.Name):
		d.Kind = Test
	}
	if decl.Body == nil {
		return
	}
	g.body(d, decl)
	for _, c := range g.comments {
		if text := c.Text(); c.Pos() > decl.Pos() && c.End() < decl.End() && strings.HasPrefix(d.Name, "Example") && strings.Contains(strings.ToLower(text), "output:") {
			d.tokens, d.asserts = append(d.tokens, text), true
		}
	}
	if len(decl.Body.List) > 0 {
		first, isExpression := decl.Body.List[0].(*ast.ExprStmt)
		d.Skips = isExpression && strings.Contains(strings.SplitN(types.ExprString(first.X), "(", 2)[0], ".Skip")
	}
	if d.Kind == Test {
		if slices.Contains(d.tokens, "Run") {
			g.subtests(d, d, decl.Body)
		}
		for _, statement := range decl.Body.List {
			d.statements, d.tail = append(d.statements, g.file.Offset(statement.Pos())), 1
		}
	}
}

// subtests finds those that are named by a literal: in a call of Run, or in a row of a table.
func (g goReader) subtests(test, parent *Decl, in ast.Node) {
	add := func(name ast.Expr, n ast.Node) *Decl {
		literal, ok := name.(*ast.BasicLit)
		if !ok || literal.Kind != token.STRING {
			return nil
		}
		sub := &Decl{Kind: Test, Group: parent, start: g.file.Offset(n.Pos()), end: g.file.Offset(n.End()), tokens: test.tokens}
		sub.Name, _ = strconv.Unquote(literal.Value) // it has been parsed
		if i, _ := slices.BinarySearchFunc(g.comments, n.Pos(), func(c *ast.CommentGroup, at token.Pos) int { return cmp.Compare(c.End(), at) }); i > 0 && g.file.Line(g.comments[i-1].End())+1 == g.file.Line(n.Pos()) {
			sub.Notes = g.comments[i-1].Text()
		}
		test.Subtests = append(test.Subtests, sub)
		return sub
	}
	ast.Inspect(in, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			if callee, ok := n.Fun.(*ast.SelectorExpr); ok && callee.Sel.Name == "Run" && len(n.Args) == 2 {
				if sub := add(n.Args[0], n); sub != nil {
					g.subtests(test, sub, n.Args[1])
					return false
				}
			}
		case *ast.CompositeLit:
			for i, element := range n.Elts {
				pair, isPair := element.(*ast.KeyValueExpr)
				switch {
				case !isPair && i == 0 && n.Type == nil:
					add(element, n)
				case isPair && slices.Contains([]string{"name", "desc", "description", "title"}, strings.ToLower(types.ExprString(pair.Key))):
					add(pair.Value, n)
				case isPair:
					add(pair.Key, pair)
				}
			}
		}
		return true
	})
}

// body notes the calls in a declaration that can be reached. One asserts if it fails the test or is handed it.
func (g goReader) body(d *Decl, in ast.Node) {
	var testers []string
	var visit func(ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Field:
			if strings.Contains(types.ExprString(n.Type), "testing.") {
				for _, name := range n.Names {
					testers = append(testers, name.Name)
				}
			}
		case *ast.KeyValueExpr:
			d.keys = append(d.keys, types.ExprString(n.Key))
		case *ast.CompositeLit:
			// Only a table has rows of a struct without a name. Any other literal may be what the test expects.
			if kind := types.ExprString(cmp.Or(n.Type, ast.Expr(n))); strings.Contains(kind, "]struct{") {
				for _, row := range n.Elts {
					d.mayAdd(g.file.Offset(row.Pos()), g.file.Offset(row.End()))
				}
			}
		case *ast.BlockStmt:
			for _, statement := range n.List {
				if ast.Inspect(statement, visit); goReturns(statement) {
					break
				}
			}
			return false
		case *ast.IfStmt:
			if n.Else == nil && n.Init == nil && goNever(n.Cond) {
				return false
			}
		case *ast.CallExpr:
			d.calls = append(d.calls, goCall(n, testers))
		}
		return true
	}
	ast.Inspect(in, visit)
}

// goNever reports whether a condition is false whatever the values of its variables.
func goNever(condition ast.Expr) bool {
	if both, ok := ast.Unparen(condition).(*ast.BinaryExpr); ok && both.Op == token.LAND {
		return goNever(both.X) || goNever(both.Y)
	}
	constant, err := types.Eval(token.NewFileSet(), nil, token.NoPos, types.ExprString(condition))
	return err == nil && constant.Value != nil && constant.Value.String() == "false"
}

func goReturns(statement ast.Stmt) bool {
	if branch, ok := statement.(*ast.IfStmt); ok && types.ExprString(branch.Cond) == "true" {
		return slices.ContainsFunc(branch.Body.List, goReturns)
	}
	_, returns := statement.(*ast.ReturnStmt)
	return returns
}

func goCall(n *ast.CallExpr, testers []string) call {
	c := call{name: types.ExprString(n.Fun)}
	if receiver, method, _ := strings.Cut(c.name, "."); slices.Contains(testers, receiver) {
		return call{name: testingCall, asserts: strings.HasPrefix(method, "Error") || strings.HasPrefix(method, "Fatal") || strings.HasPrefix(method, "Fail") ||
			method == "Run" && len(n.Args) == 2 && !isFuncLit(n.Args[1])}
	}
	handsOn, operands := false, 0
	for _, argument := range n.Args {
		_, isLiteral := argument.(*ast.BasicLit)
		if text := types.ExprString(argument); slices.Contains(testers, text) {
			handsOn = true
		} else if !isLiteral && text != "true" && text != "false" && text != "nil" {
			operands++
		}
	}
	isLibrary := strings.HasPrefix(c.name, "assert.") || strings.HasPrefix(c.name, "require.")
	c.asserts = c.name == "panic" || handsOn && !isLibrary || operands > 0 && assertionName().MatchString(c.name) || isLibrary && strings.Contains(c.name, "Fail")
	return c
}

func isFuncLit(e ast.Expr) bool {
	_, is := e.(*ast.FuncLit)
	return is
}

// testingCall is the name of any call on a testing.T. No helper can have it, and it counts as an assertion's.
const testingCall = "testing.check"
