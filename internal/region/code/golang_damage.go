package code

import (
	"bytes"
	"go/ast"
	gofmt "go/format"
	"go/parser"
	"go/token"
	"strconv"
	"strings"

	"revalidate/internal/region/outline"
)

// formatGoLike runs gofmt on the damaged text if the original was formatted.
func formatGoLike(original, damaged []byte) []byte {
	if formatted, err := gofmt.Source(original); err != nil || !bytes.Equal(formatted, original) {
		return damaged
	}
	if formatted, err := gofmt.Source(damaged); err == nil {
		return formatted
	}
	return damaged
}

// goDamager finds the edits in Go.
type goDamager struct {
	codeEdits
	src  *outline.Source
	file *token.File
}

func damageGo(t outline.Target) []outline.Damage {
	src, _ := t.Source() // The file has been parsed, so this cannot fail.
	files := token.NewFileSet()
	parsed, _ := parser.ParseFile(files, "", src.Text, parser.SkipObjectResolution)
	if r, ok := t.Node.(*goRegion); ok && len(r.declarations) == 1 {
		// In "var a, b = 1, 2" the spans of b hold only its name, so the whole declaration becomes the target.
		t.Node = outline.PlainText(src).Node(r.Selector, r.Kind, r.Extent)
	}
	g := &goDamager{codeEdits: codeEdits{target: t}, src: src, file: files.File(parsed.Package)}
	ast.Inspect(parsed, g.visit)
	return g.damages("zero values")
}

func (g *goDamager) text(n ast.Node) string {
	return string(g.src.Text[g.file.Offset(n.Pos()):g.file.Offset(n.End())])
}

func (g *goDamager) edit(list *[]outline.Edit, from, to token.Pos, with string) {
	g.replace(list, g.file.Offset(from), g.file.Offset(to), with)
}

func (g *goDamager) visit(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ImportSpec, *ast.ArrayType: // An array length is part of a type.
		return false
	case *ast.FuncDecl:
		g.returnEarly(n)
	case *ast.IfStmt:
		g.edit(&g.negated, n.Cond.Pos(), n.Cond.End(), "!("+g.text(n.Cond)+")")
	case *ast.BinaryExpr:
		g.swapOperator(n)
	case *ast.BasicLit:
		g.changeLiteral(n)
	case *ast.Ident:
		switch n.Name {
		case "true", "false":
			g.edit(&g.negated, n.Pos(), n.End(), strconv.FormatBool(n.Name == "false"))
		case "iota":
			g.edit(&g.numbers, n.Pos(), n.End(), "(iota + 1)")
		}
	case *ast.GenDecl:
		g.shiftConstants(n)
	case *ast.TypeSpec:
		if s, ok := n.Type.(*ast.StructType); ok {
			g.edit(&g.fields, s.Fields.Closing, s.Fields.Closing+1, "\nDamaged int\n}")
		}
	}
	return true
}

// returnEarly adds a return at the start of a function. It keeps the body, so that no import or variable becomes
// unused.
func (g *goDamager) returnEarly(f *ast.FuncDecl) {
	if f.Body == nil || len(f.Body.List) == 0 {
		return
	}
	from, signature := f.Body.Lbrace, ""
	var names, assignments []string
	if results := f.Type.Results; results.NumFields() > 0 {
		for _, field := range results.List {
			for i := range max(1, len(field.Names)) {
				name := "damaged" + strconv.Itoa(len(names))
				if i < len(field.Names) && field.Names[i].Name != "_" {
					name = field.Names[i].Name
				}
				names = append(names, name+" "+g.text(field.Type))
				if value := nonZeroValue(g.text(field.Type)); value != "" {
					assignments = append(assignments, name+" = "+value+"\n")
				}
			}
		}
		from, signature = results.Pos(), "("+strings.Join(names, ", ")+") "
	}
	g.edit(&g.skipped, from, f.Body.Lbrace+1, signature+"{\nif true {\nreturn\n};")
	if len(assignments) > 0 {
		g.edit(&g.invented, from, f.Body.Lbrace+1, signature+"{\nif true {\n"+strings.Join(assignments, "")+"return\n};")
	}
}

// nonZeroValue returns a value of a predeclared type that is not its zero, or "".
func nonZeroValue(typeName string) string {
	switch strings.TrimRight(typeName, "123468") {
	case "bool":
		return "true"
	case "string":
		return `"damaged"`
	case "int", "uint", "float", "byte", "rune":
		return "7"
	}
	return ""
}

func (g *goDamager) swapOperator(e *ast.BinaryExpr) {
	swaps := map[token.Token]token.Token{
		token.EQL: token.NEQ, token.NEQ: token.EQL, token.LSS: token.GEQ, token.GEQ: token.LSS, token.GTR: token.LEQ, token.LEQ: token.GTR,
		token.SUB: token.ADD, token.MUL: token.ADD, token.QUO: token.MUL, token.REM: token.MUL, token.AND: token.OR, token.OR: token.AND,
	}
	isNumber := func(e ast.Expr) bool {
		literal, ok := e.(*ast.BasicLit)
		return ok && literal.Kind != token.STRING
	}
	if isNumber(e.X) || isNumber(e.Y) { // A "+" may join strings, for which "-" would not compile.
		swaps[token.ADD] = token.SUB
	}
	if other, ok := swaps[e.Op]; ok {
		g.edit(&g.operators, e.OpPos, e.OpPos+token.Pos(len(e.Op.String())), " "+other.String()+" ")
	}
}

func (g *goDamager) changeLiteral(literal *ast.BasicLit) {
	text := g.text(literal)
	if literal.Kind != token.STRING {
		next, ok := outline.Increment(text)
		if !ok {
			next = "(" + text + " ^ 1)"
		}
		g.edit(&g.numbers, literal.Pos(), literal.End(), next)
		return
	}
	// A prefix leaves the verbs and escapes of a string valid. In a struct tag it goes before the first name.
	at := 1
	if i := strings.Index(text, `:"`); text[0] == '`' && i >= 0 {
		at = i + 2
	}
	g.edit(&g.texts, literal.Pos(), literal.End(), text[:at]+"damaged"+text[at:])
}

// shiftConstants puts a blank constant before each constant that has no expression of its own, which changes its iota.
func (g *goDamager) shiftConstants(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		if spec, ok := spec.(*ast.ValueSpec); ok && decl.Tok == token.CONST && len(spec.Values) == 0 && len(spec.Names) == 1 {
			g.edit(&g.numbers, spec.Pos(), spec.End(), "_\n"+g.text(spec))
		}
	}
}
