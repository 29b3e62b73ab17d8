package code

import (
	"bytes"
	"fmt"
	"go/ast"
	gofmt "go/format"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"revalidate/internal/region/outline"
	"revalidate/internal/region/syntax"
)

// codeEdits collects edits to source code by their kind. None adds a panic or an exception: a test that only calls
// the function and asserts nothing would then count as having noticed.
type codeEdits struct {
	target outline.Target

	skipped, invented, negated, operators, numbers, texts, fields, dropped []outline.Edit
}

// replace adds an edit to one of the lists, if it lies within the target.
func (e *codeEdits) replace(list *[]outline.Edit, start, end int, with string) {
	if at := outline.Span(start, end); e.target.Covers(at) {
		*list = append(*list, outline.Edit{At: at, With: with})
	}
}

// damages returns a damage for each kind of edit. skippedResult says what a function returns when its body is skipped.
func (e *codeEdits) damages(skippedResult string) []outline.Damage {
	return []outline.Damage{
		{What: "an early return of " + skippedResult, Edits: e.skipped},
		{What: "an early return of made-up values", Edits: e.invented},
		{What: "conditions negated", Edits: e.negated},
		{What: "operators changed", Edits: e.operators},
		{What: "numbers changed", Edits: e.numbers},
		{What: "strings changed", Edits: e.texts},
		{What: "fields added", Edits: e.fields},
		{What: "calls left out", Edits: e.dropped},
	}
}

// codeDamager finds the edits in a tree of package syntax.
type codeDamager struct {
	codeEdits
	tree *syntax.Tree
}

func damageCode(t outline.Target) []outline.Damage {
	c := &codeDamager{codeEdits{target: t}, t.Outline.(*codeOutline).tree}
	if c.tree == nil {
		return nil // Without a tree, the symbol cannot be told from the rest of the file.
	}
	c.tree.Root.Walk(c.visit)
	return c.damages("nothing")
}

func (c *codeDamager) visit(n *syntax.Node) bool {
	l, text := c.tree.Language, func() string { return c.tree.Text(n) }
	switch {
	case n.IsComment(), n.Field == "type", n.Field == "return_type", strings.Contains(n.Type, "import"), strings.Contains(n.Type, "include"),
		strings.HasPrefix(n.Type, "attribute_"), n.Type == "expression_statement" && n.Children[0].Type == "string": // This is a docstring or a directive.
		return false
	case n.IsFunction() || n.Type == "method" || n.Type == "singleton_method":
		c.returnEarly(n)
	case n.Type == "string" || n.Type == "string_literal" || n.Type == "template_string":
		if i := strings.IndexAny(text(), "\"'`"); i >= 0 {
			quotes := 1
			if rest := text()[i:]; strings.HasPrefix(rest, `"""`) || strings.HasPrefix(rest, "'''") {
				quotes = 3
			}
			c.replace(&c.texts, n.Start+i+quotes, n.Start+i+quotes, "damaged")
		}
	case n.Type == "expression_statement" && l.Null != "" && outline.InList("call call_expression await await_expression", n.Children[0].Type):
		c.replace(&c.dropped, n.Children[0].Start, n.Children[0].End, l.Null)
	case len(n.Children) > 0:
		c.swapOperators(n)
		if condition := n.Child("condition"); condition != nil && (strings.HasPrefix(n.Type, "if") || strings.HasPrefix(n.Type, "unless")) && condition.Type != "let_condition" {
			c.replace(&c.negated, condition.Start, condition.End, fmt.Sprintf(l.Not, c.tree.Text(condition)))
		}
	case text() == l.True:
		c.replace(&c.negated, n.Start, n.End, l.False)
	case text() == l.False:
		c.replace(&c.negated, n.Start, n.End, l.True)
	case slices.ContainsFunc([]string{"number", "integer", "float", "real"}, func(word string) bool { return strings.Contains(n.Type, word) }):
		if next, ok := outline.Increment(text()); ok {
			c.replace(&c.numbers, n.Start, n.End, next)
		}
	}
	return true
}

// returnEarly adds a return at the start of a function, in the languages where any function may return nothing.
func (c *codeDamager) returnEarly(function *syntax.Node) {
	body, l := function.Child("body"), c.tree.Language
	switch {
	case body == nil || l.Null == "":
	case body.Type == "statement_block":
		c.replace(&c.skipped, body.Start+1, body.Start+1, " if (Date.now()) return undefined"+map[string]string{"TypeScript": " as never"}[l.Name]+";")
	case body.Type == "block" || body.Type == "body_statement":
		src, _ := c.target.Source() // The file has been parsed, so this cannot fail.
		indent, after := string(src.Text[src.LineStart(body.Start):body.Start]), "; "
		if outline.IsBlank([]byte(indent)) {
			after = "\n" + indent
		}
		c.replace(&c.skipped, body.Start, body.Start, "return"+after)
	}
}

func (c *codeDamager) swapOperators(n *syntax.Node) {
	if !strings.HasPrefix(n.Type, "binary") && n.Type != "comparison_operator" && n.Type != "boolean_operator" || len(n.Children) != 3 {
		return
	}
	swaps := map[string]string{
		"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">=": "<", ">": "<=", "<=": ">",
		"-": "+", "*": "+", "/": "*", "//": "*", "&&": "||", "||": "&&", "and": "or", "or": "and",
	}
	if !strings.ContainsAny(c.tree.Text(n), "\"'`") { // A "+" may join strings, for which "-" would not compile.
		swaps["+"], swaps["%"] = "-", "*"
	}
	if operator := n.Children[1]; swaps[operator.Type] != "" {
		c.replace(&c.operators, operator.Start, operator.End, swaps[operator.Type])
	}
}

// damageLiterals changes the literals and comparisons that most languages write alike, outside comments and imports.
func damageLiterals(t outline.Target) []outline.Damage {
	var (
		skipped = regexp.MustCompile(`^\s*(#|//|/?\*|--|<\?|(import|from|export .* from|use|using|package|source|extern|\.)\s)|\brequire\b|\bimport\(|xmlns`)
		tokens  = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[0-9]*[<>]+&?[0-9]*|[=!]==?|[$\w.]+`)
		words   = regexp.MustCompile(`^.[\w ,.:!-]{2,}.$`)
		echo    = regexp.MustCompile(`^(\s*echo )([A-Za-z][\w ]*)\n?$`)
	)
	opposites := map[string]string{"true": "false", "false": "true", "True": "False", "False": "True", "==": "!=", "!=": "==", "===": "!==", "!==": "==="}
	numbers, texts, truths := outline.Damage{What: "numbers changed"}, outline.Damage{What: "strings changed"}, outline.Damage{What: "comparisons and truth values reversed"}
	for at, line := range t.Lines() {
		if skipped.MatchString(line) {
			continue
		}
		if m := echo.FindStringSubmatchIndex(line); m != nil {
			texts.Replace(outline.Span(at.Start+m[4], at.Start+m[5]), outline.Scramble(line[m[4]:m[5]]))
			continue
		}
		for _, m := range tokens.FindAllStringIndex(line, -1) {
			token, place := line[m[0]:m[1]], outline.Span(at.Start+m[0], at.Start+m[1])
			if next, isNumber := outline.Increment(token); isNumber {
				numbers.Replace(place, next)
			} else if opposites[token] != "" {
				truths.Replace(place, opposites[token])
			} else if strings.IndexAny(token, `"'`) == 0 && words.MatchString(token) {
				texts.Replace(place, outline.Scramble(token))
			}
		}
	}
	return []outline.Damage{numbers, truths, texts}
}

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
	case *ast.BlockStmt:
		for _, statement := range n.List {
			if _, isCall := statement.(*ast.ExprStmt); isCall { // it stays in the source, so that nothing is unused
				g.edit(&g.dropped, statement.Pos(), statement.End(), "if false {\n"+g.text(statement)+"\n}")
			}
		}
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

// returnEarly adds a return at the start of a function. The body stays, so that no import or variable is unused.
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
	values := map[string]string{"bool": "true", "string": `"damaged"`, "int": "7", "uint": "7", "float": "7", "byte": "7", "rune": "7"}
	return values[strings.TrimRight(typeName, "123468")]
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
