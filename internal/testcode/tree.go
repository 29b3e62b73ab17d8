package testcode

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/internal/region/outline"
	"revalidate/internal/region/syntax"
)

// treeReader has what reading Python, JavaScript and Rust have in common.
type treeReader struct {
	*File
	*syntax.Tree
	// tables has the variables that the file goes through.
	tables map[string]bool
}

func (f *File) readTree(l *syntax.Language) {
	tree, err := l.Parse(f.text)
	if err != nil {
		return
	}
	r := treeReader{f, tree, map[string]bool{}}
	for _, m := range tableUse().FindAllSubmatch(f.text, -1) {
		name := string(slices.Concat(m[1:]...))
		r.tables[name] = !strings.Contains(strings.ToLower(name), "expect")
	}
	switch l.Name {
	case "Python":
		f.language = python
		r.pythonStatements(tree.Root, nil)
	case "Rust":
		f.language = rust
		r.rustItems(tree.Root, nil)
	default:
		f.language = javaScript
		r.scriptStatements(tree.Root, nil)
	}
	f.numberLines()
}

func is(n *syntax.Node, types string) bool { return n != nil && outline.InList(types, n.Type) }

// named returns the children of a node other than comments and punctuation.
func named(n *syntax.Node) []*syntax.Node {
	if n == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Children), func(child *syntax.Node) bool { return child.IsComment() || is(child, "( ) [ ] { } , ;") })
}

// declare adds a declaration with the tokens of a node, except those in some nodes within it.
func (r treeReader) declare(kind Kind, name string, group *Decl, n *syntax.Node, except ...*syntax.Node) *Decl {
	d := r.add(&Decl{Kind: kind, Name: name, Group: group, Notes: r.commentAbove(n.Start)}, n.Start, n.End)
	r.addTokens(d, n, except)
	return d
}

func (r treeReader) addTokens(d *Decl, n *syntax.Node, except []*syntax.Node) {
	switch {
	case n.IsComment() || slices.Contains(except, n) || is(n, ", ; -> type_annotation") || n.Field == "type" || n.Field == "return_type":
		return
	case is(n, "string"):
		d.addToken(strings.ReplaceAll(r.Text(n), `'`, `"`), n.Start) // formatters choose the quotes
		return
	case is(n, "keyword_argument pair"):
		d.keys = append(d.keys, strings.Trim(r.Text(n.Child("name", "key")), `"'`))
	case is(n, "block"): // in Python the indentation matters
		d.addToken("{", n.Start-1)
		defer d.addToken("}", n.End)
	case len(n.Children) == 0:
		d.addToken(r.Text(n), n.Start)
	case is(n, "assert_statement"), is(n, "expression_statement") && plainAssertion().MatchString(r.Text(n)):
		d.mayAdd(n.Start, n.End)
	}
	for _, row := range named(r.tableIn(n)) {
		d.mayAdd(row.Start, row.End)
	}
	for _, child := range n.Children {
		r.addTokens(d, child, except)
	}
}

var plainAssertion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(expect\(|assert[.(]|self\.assert[A-Z])`) })

// tableIn returns the list of cases that a node has a test go through, if it has one. Any other list may be what a test expects.
func (r treeReader) tableIn(n *syntax.Node) (table *syntax.Node) {
	switch arguments := named(n.Child("arguments")); {
	case is(n, "for_statement for_in_statement"):
		table = n.Child("right")
	case is(n, "call") && len(arguments) > 1 && strings.HasSuffix(r.dotted(n), ".parametrize"):
		table = arguments[1]
	case is(n, "call_expression") && len(arguments) == 1 && (strings.HasSuffix(r.Text(n.Child("function")), ".each") || strings.HasSuffix(r.Text(n.Child("function")), ".for")):
		table = arguments[0]
	case is(n, "variable_declarator assignment") && r.tables[r.Text(n.Child("name", "left"))]:
		table = n.Child("value", "right")
	}
	if !is(table, "list tuple array object dictionary") {
		return nil
	}
	return table
}

// tableUse matches code that goes through a variable to make tests or to assert.
var tableUse = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bfor\b[^\n:]* (?:of|in) (?:Object\.entries\()?(\w+)(?:\.items\(\))?[):]|\.(?:each|for)\((\w+)\)|\b(\w+)\.forEach\(|parametrize\([^\n]*,\s*(\w+)\)`)
})

// noteStatements notes those of a test's body.
func noteStatements(d *Decl, block *syntax.Node) {
	for _, statement := range named(block) {
		d.statements = append(d.statements, statement.Start)
	}
	if d.tail = 1; is(block, "statement_block") {
		d.tail = len(d.offsets) - slices.Index(d.offsets, block.End-1)
	}
}

// commentAbove returns the lines of comment that end just above an offset.
func (r treeReader) commentAbove(at int) (comment string) {
	before := r.text[:at]
	for first := true; len(before) > 0; first = false {
		start := len(before)
		for start > 0 && before[start-1] != '\n' {
			start--
		}
		line := strings.TrimSpace(string(before[start:]))
		if !first && !slices.ContainsFunc([]string{"#", "//", "/*", "*"}, func(mark string) bool { return strings.HasPrefix(line, mark) }) {
			break
		} else if !first {
			comment = line + "\n" + comment
		}
		before = before[:max(0, start-1)]
	}
	return comment
}

// body notes the assertions and the calls that can be reached in a node. With swallowed set, a failure there is caught and dropped.
func (r treeReader) body(d *Decl, in *syntax.Node, swallowed bool) {
	if in == nil {
		return
	}
	in.Walk(func(n *syntax.Node) bool {
		switch {
		case is(n, "block statement_block"):
			for _, statement := range n.Children {
				if r.body(d, statement, swallowed); r.returns(statement) {
					break
				}
			}
			return false
		case is(n, "if_statement") && n.Child("alternative") == nil && r.isOneOf(n.Child("condition"), "false False 0 None null"):
			return false
		case !swallowed && r.swallows(n):
			for _, child := range n.Children {
				r.body(d, child, child.Field == "body")
			}
			return false
		case is(n, "assert_statement"):
			d.asserts = d.asserts || !swallowed && r.canBeFalse(named(n)[1])
		case is(n, "raise_statement throw_statement"):
			d.asserts = d.asserts || !swallowed
		case is(n, "call call_expression"):
			c := r.call(n)
			c.asserts = c.asserts && !swallowed
			d.calls = append(d.calls, c)
		case is(n, "expression_statement") && is(n.Children[0], "member_expression"): // as in expect(x).to.be.true
			d.asserts = d.asserts || !swallowed && assertionName().MatchString(r.dotted(n.Children[0]))
		}
		return true
	})
}

func (r treeReader) isOneOf(n *syntax.Node, words string) bool {
	return outline.InList(words, strings.Trim(r.Text(n), "() "))
}

func (r treeReader) returns(n *syntax.Node) bool {
	if is(n, "if_statement") && r.isOneOf(n.Child("condition"), "true True 1") {
		return r.returns(n.Child("consequence"))
	}
	return is(n, "return_statement") || is(n, "block statement_block") && slices.ContainsFunc(n.Children, r.returns)
}

// swallows reports whether a statement catches the failure of an assertion in its body, and goes on as if there had been none.
func (r treeReader) swallows(n *syntax.Node) bool {
	catchesAll := func(text string) bool {
		return slices.ContainsFunc(wordPattern().FindAllString(text, -1), func(word string) bool { return outline.InList("AssertionError Exception BaseException", word) })
	}
	if is(n, "with_statement") {
		head := string(r.text[n.Start:n.Child("body").Start])
		return strings.Contains(head, "suppress(") && catchesAll(head)
	}
	return is(n, "try_statement") && slices.ContainsFunc(n.Children, func(handler *syntax.Node) bool {
		if !is(handler, "except_clause catch_clause") {
			return false
		}
		var inside Decl
		block := handler.Children[len(handler.Children)-1]
		r.body(&inside, block, false)
		return (handler.Type == "catch_clause" || len(handler.Children) == 3 || catchesAll(string(r.text[handler.Start:block.Start]))) &&
			!inside.asserts && !slices.ContainsFunc(inside.calls, func(c call) bool { return !idleName().MatchString(c.name) })
	})
}

// canBeFalse reports whether an expression is about something: it is no constant, and not true by its form.
func (r treeReader) canBeFalse(n *syntax.Node) (mentions bool) {
	switch parts := named(n); {
	case is(n, "parenthesized_expression") && len(parts) == 1:
		return r.canBeFalse(parts[0])
	case len(parts) == 3 && is(parts[1], "or ||") && (r.isOneOf(parts[0], "True true 1") || r.isOneOf(parts[2], "True true 1")):
		return false
	case len(parts) == 3 && is(parts[1], "== === is") && is(parts[0], "identifier") && r.Text(parts[0]) == r.Text(parts[2]):
		return false
	}
	n.Walk(func(n *syntax.Node) bool {
		mentions = mentions || is(n, "identifier this false")
		return !mentions
	})
	return mentions
}

// dotted returns the names in a chain of members and calls, as "expect.toBe" for expect(x).toBe.
func (r treeReader) dotted(n *syntax.Node) string {
	switch {
	case is(n, "attribute member_expression"):
		return r.dotted(n.Child("object")) + "." + r.Text(n.Child("attribute", "property"))
	case is(n, "call call_expression"):
		return r.dotted(n.Child("function"))
	case is(n, "identifier this"):
		return r.Text(n)
	}
	return ""
}

func (r treeReader) call(n *syntax.Node) call {
	c := call{name: r.dotted(n)}
	// A bare expect(x) asserts nothing, and nor does expect.assertions(0).
	if c.name == "expect" || !assertionName().MatchString(c.name) {
		return c
	}
	arguments := 0
	for link := n; link != nil; link = cmp.Or(link.Child("function"), link.Child("object")) {
		for _, argument := range named(link.Child("arguments")) {
			arguments++
			c.asserts = c.asserts || r.canBeFalse(argument)
		}
	}
	// Constants alone are a real assertion if its subject is elsewhere, as in mock.assert_called_with(1).
	last := c.name[strings.LastIndexByte(c.name, '.')+1:]
	isPlain := strings.HasPrefix(c.name, "expect") || strings.HasPrefix(c.name, "assert.") || c.name == "assert" || outline.InList("assertTrue assertFalse assertEqual assertIs", last)
	c.asserts = c.asserts || !isPlain || arguments == 0
	return c
}
