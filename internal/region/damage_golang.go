package region

import (
	"bytes"
	"go/ast"
	gofmt "go/format"
	"go/parser"
	"go/token"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

func goDamager() damager {
	return damager{harms: harmGo, tidy: formatGoLike, build: Build{
		// With -exec, the test binaries are compiled, vetted and linked, and this program is run in their place.
		Command: []string{"go", "test", "-exec=true", "./..."},
		Root:    "go.mod",
		Signs:   []string{"[build failed]", "[setup failed]"},
	}}
}

func formatGoLike(original, damaged []byte) []byte {
	if formatted, err := gofmt.Source(original); err != nil || !bytes.Equal(formatted, original) {
		return damaged
	}
	if formatted, err := gofmt.Source(damaged); err == nil {
		return formatted
	}
	return damaged
}

// goHarms collects the ways to damage Go. None adds a panic: a test that merely
// calls the function, and asserts nothing, would then pass for evidence.
type goHarms struct {
	target
	src  *source
	file *token.File

	skipped, invented, negated, operators, numbers, texts, fields []splice
}

func harmGo(t target) []harm {
	src, _ := t.source() // the file has parsed before
	files := token.NewFileSet()
	parsed, _ := parser.ParseFile(files, "", src.text, parser.SkipObjectResolution)
	if r, ok := t.node.(*goRegion); ok && len(r.declarations) == 1 {
		// Of "var a, b = 1, 2", the spans of b hold only its name.
		t.node = plainText(src).passage(r.selector, r.kind, r.extent)
	}
	g := &goHarms{target: t, src: src, file: files.File(parsed.Package)}
	ast.Inspect(parsed, g.visit)
	return []harm{
		{what: "returns at once, with zero values", edits: g.skipped},
		{what: "returns at once, with made-up values", edits: g.invented},
		{what: "conditions negated", edits: g.negated},
		{what: "operators changed", edits: g.operators},
		{what: "numbers changed", edits: g.numbers},
		{what: "strings changed", edits: g.texts},
		{what: "fields added", edits: g.fields},
	}
}

func (g *goHarms) between(from, to token.Pos) depgraph.Span {
	return span(g.file.Offset(from), g.file.Offset(to))
}

func (g *goHarms) text(n ast.Node) string { return string(g.src.slice(g.between(n.Pos(), n.End()))) }

func (g *goHarms) replace(edits *[]splice, from, to token.Pos, with string) {
	if at := g.between(from, to); g.covers(at) {
		*edits = append(*edits, splice{at, with})
	}
}

func (g *goHarms) visit(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ImportSpec, *ast.ArrayType: // a length is part of a type
		return false
	case *ast.FuncDecl:
		g.returnEarly(n)
	case *ast.IfStmt:
		g.replace(&g.negated, n.Cond.Pos(), n.Cond.End(), "!("+g.text(n.Cond)+")")
	case *ast.BinaryExpr:
		g.swapOperator(n)
	case *ast.BasicLit:
		g.changeLiteral(n)
	case *ast.Ident:
		switch n.Name {
		case "true", "false":
			g.replace(&g.negated, n.Pos(), n.End(), strconv.FormatBool(n.Name == "false"))
		case "iota":
			g.replace(&g.numbers, n.Pos(), n.End(), "(iota + 1)")
		}
	case *ast.GenDecl:
		g.shiftConstants(n)
	case *ast.TypeSpec:
		if s, ok := n.Type.(*ast.StructType); ok {
			g.replace(&g.fields, s.Fields.Closing, s.Fields.Closing+1, "\nDamaged int\n}")
		}
	}
	return true
}

// returnEarly keeps the body, so that whatever it uses stays used.
func (g *goHarms) returnEarly(f *ast.FuncDecl) {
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
				if value := madeUp(g.text(field.Type)); value != "" {
					assignments = append(assignments, name+" = "+value+"\n")
				}
			}
		}
		from, signature = results.Pos(), "("+strings.Join(names, ", ")+") "
	}
	g.replace(&g.skipped, from, f.Body.Lbrace+1, signature+"{\nif true {\nreturn\n};")
	if len(assignments) > 0 {
		g.replace(&g.invented, from, f.Body.Lbrace+1, signature+"{\nif true {\n"+strings.Join(assignments, "")+"return\n};")
	}
}

// madeUp returns a value of a predeclared type that is not its zero, or "".
func madeUp(typeName string) string {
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

func (g *goHarms) swapOperator(e *ast.BinaryExpr) {
	swaps := map[token.Token]token.Token{
		token.EQL: token.NEQ, token.NEQ: token.EQL, token.LSS: token.GEQ, token.GEQ: token.LSS, token.GTR: token.LEQ, token.LEQ: token.GTR,
		token.SUB: token.ADD, token.MUL: token.ADD, token.QUO: token.MUL, token.REM: token.MUL, token.AND: token.OR, token.OR: token.AND,
	}
	isNumber := func(e ast.Expr) bool {
		literal, ok := e.(*ast.BasicLit)
		return ok && literal.Kind != token.STRING
	}
	if isNumber(e.X) || isNumber(e.Y) { // strings can be added too
		swaps[token.ADD] = token.SUB
	}
	if other, ok := swaps[e.Op]; ok {
		g.replace(&g.operators, e.OpPos, e.OpPos+token.Pos(len(e.Op.String())), " "+other.String()+" ")
	}
}

func (g *goHarms) changeLiteral(literal *ast.BasicLit) {
	text := g.text(literal)
	if literal.Kind != token.STRING {
		next, ok := successor(text)
		if !ok {
			next = "(" + text + " ^ 1)"
		}
		g.replace(&g.numbers, literal.Pos(), literal.End(), next)
		return
	}
	// Text before a string leaves its verbs and escapes alone. In a tag, it goes before the first name.
	at := 1
	if i := strings.Index(text, `:"`); text[0] == '`' && i >= 0 {
		at = i + 2
	}
	g.replace(&g.texts, literal.Pos(), literal.End(), text[:at]+"damaged"+text[at:])
}

// shiftConstants damages those that have no expression of their own, by a blank one before them.
func (g *goHarms) shiftConstants(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		if spec, ok := spec.(*ast.ValueSpec); ok && decl.Tok == token.CONST && len(spec.Values) == 0 && len(spec.Names) == 1 {
			g.replace(&g.numbers, spec.Pos(), spec.End(), "_\n"+g.text(spec))
		}
	}
}
