package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"

	"revalidate/bench/harness"
)

// goFile collects the edits to one file. It goes by syntax alone; an edit that does not compile is skipped when it is tried.
type goFile struct {
	name, text string
	positions  *token.File
	covered    []block
	// class and within describe the declaration that is being visited.
	class, within string
	edits         []edit
}

func goEdits(name, text string, covered []block) []edit {
	files := token.NewFileSet()
	file := harness.Must(parser.ParseFile(files, name, text, parser.ParseComments|parser.SkipObjectResolution))
	f := &goFile{name: name, text: text, positions: files.File(file.Pos()), covered: covered}
	for _, decl := range file.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			f.function(d)
		case *ast.GenDecl:
			f.declaration(d)
		}
	}
	for _, group := range file.Comments {
		if f.isTest() && strings.HasPrefix(group.Text(), "Output:") {
			f.class, f.within = classTest, ""
			f.insert("example output", group.End(), "\n// edited")
		}
	}
	return f.edits
}

func (f *goFile) isTest() bool { return strings.HasSuffix(f.name, "_test.go") }

func (f *goFile) source(n ast.Node) string {
	return f.text[f.positions.Offset(n.Pos()):f.positions.Offset(n.End())]
}

func (f *goFile) add(kind string, pos token.Pos, before, after string) {
	at := f.positions.PositionFor(pos, false)
	place := []int{at.Line, at.Column}
	e := edit{Class: f.class, Kind: kind, File: f.name, Line: at.Line, Offset: at.Offset, Old: before, New: after, Within: f.within}
	e.Covered = slices.ContainsFunc(f.covered, func(b block) bool {
		return slices.Compare(b.from[:], place) <= 0 && slices.Compare(place, b.to[:]) <= 0
	})
	if f.isTest() {
		e.Class = classTest
	}
	if before != after {
		f.edits = append(f.edits, e)
	}
}

func (f *goFile) replace(kind string, n ast.Node, text string) {
	f.add(kind, n.Pos(), f.source(n), text)
}

func (f *goFile) insert(kind string, pos token.Pos, text string) { f.add(kind, pos, "", text) }

func (f *goFile) swap(kind string, a, b ast.Node) {
	between := f.text[f.positions.Offset(a.End()):f.positions.Offset(b.Pos())]
	f.add(kind, a.Pos(), f.source(a)+between+f.source(b), f.source(b)+between+f.source(a))
}

func (f *goFile) function(d *ast.FuncDecl) {
	if d.Body == nil || f.isTest() && strings.HasPrefix(d.Name.Name, "Benchmark") {
		return
	}
	f.class, f.within = classBody, d.Name.Name
	if d.Recv != nil {
		f.within = strings.TrimPrefix(f.source(d.Recv.List[0].Type), "*") + "." + f.within
	}
	f.code(d.Body, "")
	if f.isTest() {
		if strings.HasPrefix(f.within, "Test") && d.Recv == nil {
			f.insert("added failing test", d.End(), "\n\nfunc "+f.within+"Edited(t *testing.T) { t.Fail() }")
		}
		return
	}
	// Unlike dead code, this does change the compiled program.
	f.insert("harmless statement", d.Body.Lbrace+1, "\ndefer func() {}()\n")
	f.class = classComment
	f.insert("comment", d.Body.Lbrace+1, "\n// edited\n")
	f.class = classDeclaration
	f.insert("added function", d.End(), fmt.Sprintf("\n\nfunc edited() int { return %d }", f.positions.Offset(d.End())))
	if d.Recv != nil && d.Name.IsExported() {
		// If it still compiles, the method was only reached through an interface, or not at all.
		f.replace("renamed method", d.Name, d.Name.Name+"Edited")
	}
}

// code adds the edits to the statements and expressions under root. If kind is set, all get that kind.
func (f *goFile) code(root ast.Node, kind string) {
	first := len(f.edits)
	ast.Inspect(root, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.IfStmt:
			f.replace("condition", n.Cond, "!("+f.source(n.Cond)+")")
		case *ast.BinaryExpr:
			if other := otherOperator[n.Op]; other != "" {
				f.add("operator", n.OpPos, n.Op.String(), other)
			}
		case *ast.BasicLit:
			f.replace("literal", n, otherLiteral(n))
		case *ast.Ident:
			if n.Name == "true" || n.Name == "false" {
				f.replace("literal", n, strconv.FormatBool(n.Name == "false"))
			}
		case *ast.ReturnStmt:
			f.results(n)
		case *ast.BlockStmt:
			f.drop(n.List)
		case *ast.CaseClause:
			f.drop(n.Body)
		}
		return true
	})
	for i := first; i < len(f.edits) && kind != ""; i++ {
		f.edits[i].Kind = kind
	}
}

func (f *goFile) results(r *ast.ReturnStmt) {
	for _, result := range r.Results {
		switch text := f.source(result); result.(type) {
		case *ast.Ident, *ast.CallExpr, *ast.SelectorExpr, *ast.UnaryExpr:
			if text == "nil" || text == "true" || text == "false" {
				continue
			}
			// At most one of these fits the result's type.
			f.replace("return value", result, "nil")
			if !strings.Contains(strings.ToLower(text), "err") && text[0] != '&' {
				f.replace("return value", result, text+` + "x"`)
				f.replace("return value", result, text+" + 1")
			}
		}
	}
}

func (f *goFile) drop(statements []ast.Stmt) {
	for _, statement := range statements {
		switch s := statement.(type) {
		case *ast.AssignStmt:
			if s.Tok != token.DEFINE {
				f.replace("dropped statement", s, "")
			}
		case *ast.ExprStmt, *ast.IncDecStmt, *ast.BranchStmt, *ast.DeferStmt:
			f.replace("dropped statement", s, "")
		}
	}
}

var otherOperator = map[token.Token]string{
	token.EQL: "!=", token.NEQ: "==", token.LSS: ">=", token.GTR: "<=", token.LEQ: "<", token.GEQ: ">",
	token.LAND: "||", token.LOR: "&&", token.ADD: "-", token.SUB: "+", token.MUL: "+", token.QUO: "*",
	token.AND: "|", token.OR: "&", token.SHL: ">>", token.SHR: "<<",
}

func otherLiteral(l *ast.BasicLit) string {
	switch l.Kind {
	case token.STRING:
		return l.Value[:1] + "x" + l.Value[1:]
	case token.CHAR:
		return "'~'"
	default:
		return "(" + l.Value + " + 1)"
	}
}

func (f *goFile) declaration(d *ast.GenDecl) {
	f.class = classDeclaration
	for i, spec := range d.Specs {
		switch s := spec.(type) {
		case *ast.ValueSpec:
			f.within = s.Names[0].Name
			kind := map[token.Token]string{token.CONST: "constant", token.VAR: "initialiser"}[d.Tok]
			for _, value := range s.Values {
				f.code(value, kind)
			}
			if d.Tok == token.CONST && len(s.Values) == 0 && i > 0 {
				f.swap("swapped constants", d.Specs[i-1].(*ast.ValueSpec).Names[0], s.Names[0])
			}
		case *ast.TypeSpec:
			f.within = s.Name.Name
			f.typeSpec(d, s)
		}
	}
}

func (f *goFile) typeSpec(d *ast.GenDecl, s *ast.TypeSpec) {
	if _, isInterface := s.Type.(*ast.InterfaceType); isInterface || s.Assign.IsValid() || s.TypeParams != nil {
		return
	}
	for _, method := range []string{
		`String() string { return "edited" }`,
		`Error() string { return "edited" }`,
		`MarshalText() ([]byte, error) { return []byte("edited"), nil }`,
	} {
		if name, _, _ := strings.Cut(method, "{"); !strings.Contains(f.text, s.Name.Name+") "+name) {
			f.insert("added method", d.End(), "\n\nfunc ("+s.Name.Name+") "+method)
		}
	}
	fields, ok := s.Type.(*ast.StructType)
	if !ok {
		return
	}
	f.insert("added field", fields.Fields.Opening+1, "\nEdited int\n")
	for i, field := range fields.Fields.List {
		if field.Tag != nil {
			f.replace("struct tag", field.Tag, strings.Replace(field.Tag.Value, `:"`, `:"x`, 1))
		}
		if i > 0 {
			f.swap("swapped fields", fields.Fields.List[i-1], field)
		}
	}
}
