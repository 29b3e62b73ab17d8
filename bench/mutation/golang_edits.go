package mutation

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// goFile collects the edits to one file. It goes by syntax alone; an edit that does not compile is skipped when it is tried.
type goFile struct {
	pkg        *goPackage
	name, text string
	tree       *ast.File
	positions  *token.File
	// covered is empty if no test executes the file, or if that is not known.
	covered []block
	// class, subject, inBody and unlikely describe the place that is being visited.
	class, subject   string
	inBody, unlikely bool
	edits            []Edit
}

func (f *goFile) visit() {
	for _, decl := range f.tree.Decls {
		switch d := decl.(type) {
		case *ast.FuncDecl:
			f.function(d)
		case *ast.GenDecl:
			f.declaration(d)
		}
	}
	f.subject, f.inBody, f.unlikely = "", false, false
	for _, group := range f.tree.Comments {
		if f.class = classReflection; f.isTest() && strings.HasPrefix(group.Text(), "Output:") {
			f.insert("example output", group.End(), "\n// edited")
		}
	}
	f.shadowBuiltins()
}

func (f *goFile) isTest() bool { return strings.HasSuffix(f.name, "_test.go") }

func (f *goFile) between(from, to token.Pos) string {
	return f.text[f.positions.Offset(from):f.positions.Offset(to)]
}

func (f *goFile) source(n ast.Node) string { return f.between(n.Pos(), n.End()) }

func (f *goFile) receiver(d *ast.FuncDecl) string {
	return strings.TrimPrefix(f.source(d.Recv.List[0].Type), "*")
}

func (f *goFile) executed(pos token.Pos) bool {
	at := f.positions.PositionFor(pos, false)
	place := []int{at.Line, at.Column}
	return f.isTest() || slices.ContainsFunc(f.covered, func(b block) bool {
		return slices.Compare(b.from[:], place) <= 0 && slices.Compare(place, b.to[:]) <= 0
	})
}

// add makes an edit. The new text may use the standard packages fmt, os and reflect, as editedfmt and so on.
func (f *goFile) add(kind string, pos token.Pos, before, after string) {
	at := f.positions.PositionFor(pos, false)
	e := Edit{Class: f.class, Kind: kind, File: f.name, line: at.Line, offset: at.Offset, before: before, after: after, subject: f.name + "#" + f.subject, Unlikely: f.unlikely}
	if f.inBody {
		e.Function = f.subject
		e.Unlikely = e.Unlikely || f.class == classBody && !f.executed(pos)
	}
	for _, name := range []string{"fmt", "os", "reflect"} {
		if strings.Contains(after, "edited"+name+".") {
			e.header, e.headerAt = e.header+"; import edited"+name+" "+strconv.Quote(name), f.positions.Offset(f.tree.Name.End())
		}
	}
	if f.isTest() && (f.class == classBody || f.class == classDeclaration) {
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
	f.add(kind, a.Pos(), f.between(a.Pos(), b.End()), f.source(b)+f.between(a.End(), b.Pos())+f.source(a))
}

func (f *goFile) function(d *ast.FuncDecl) {
	if d.Body == nil || len(d.Body.List) == 0 || f.isTest() && strings.HasPrefix(d.Name.Name, "Benchmark") {
		return
	}
	f.class, f.subject, f.inBody, f.unlikely = classBody, d.Name.Name, true, !f.executed(d.Body.List[0].Pos())
	if d.Recv != nil {
		f.subject = f.receiver(d) + "." + f.subject
	}
	f.code(d.Body, "")
	if f.isTest() {
		if f.inBody = false; strings.HasPrefix(f.subject, "Test") && d.Recv == nil && f.subject != "TestMain" {
			f.insert("added failing test", d.End(), "\n\nfunc "+f.subject+"Edited(t *testing.T) { t.Fail() }")
			f.pollutingTest(d)
		}
		return
	}
	f.sharedState(d)
	f.inBody, f.class = false, classDeclaration
	f.replace(kindRemoved, d, "")
	if d.Recv == nil {
		f.replace(kindRenamed, d.Name, d.Name.Name+"Edited")
	} else if d.Name.IsExported() {
		// If it still compiles, the method was only reached through an interface, or not at all.
		f.class = classReflection
		f.replace("renamed method", d.Name, d.Name.Name+"Edited")
	}
	f.class, f.unlikely = classDeclaration, true
	f.insert("added function", d.End(), "\n\nfunc edited() int { return 1 }")
	f.inBody, f.class = true, classBody
	// Unlike dead code, this does change the compiled program.
	f.insert("harmless statement", d.Body.Lbrace+1, "\ndefer func() {}()\n")
	f.class = classComment
	f.insert("comment", d.Body.Lbrace+1, "\n// edited\n")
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
