package region

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/internal/region/syntax"
)

func codeDamager(l *syntax.Language) damager {
	return damager{harms: harmCode, build: Build{Signs: append(compilerSigns(), map[string][]string{
		"Python": {"IndentationError"}, "Rust": {"could not compile"}, "Java": {"COMPILATION ERROR"},
	}[l.Name]...)}}
}

// codeHarms collects the ways to damage source code. As with Go, none raises an error of its own.
type codeHarms struct {
	target
	tree *syntax.Tree

	skipped, negated, operators, numbers, texts []splice
}

func harmCode(t target) []harm {
	o, parsed := t.outline.(*codeOutline)
	if !parsed {
		return nil // the region cannot be told from the rest of the file
	}
	c := &codeHarms{target: t, tree: o.tree}
	o.tree.Root.Walk(c.visit)
	return []harm{
		{what: "returns at once, with nothing", edits: c.skipped},
		{what: "conditions negated", edits: c.negated},
		{what: "operators changed", edits: c.operators},
		{what: "numbers changed", edits: c.numbers},
		{what: "strings changed", edits: c.texts},
	}
}

func (c *codeHarms) replace(edits *[]splice, from, to int, with string) {
	if at := span(from, to); c.covers(at) {
		*edits = append(*edits, splice{at, with})
	}
}

func (c *codeHarms) visit(n *syntax.Node) bool {
	l, text := c.tree.Language, func() string { return c.tree.Text(n) }
	switch {
	case n.IsComment(), n.Field == "type", n.Field == "return_type", strings.Contains(n.Type, "import"), strings.Contains(n.Type, "include"),
		strings.HasPrefix(n.Type, "attribute_"), n.Type == "expression_statement" && n.Children[0].Type == "string": // a docstring or a directive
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
		if next, ok := successor(text()); ok {
			c.replace(&c.numbers, n.Start, n.End, next)
		}
	}
	return true
}

// returnEarly is for the languages in which any function may return nothing.
func (c *codeHarms) returnEarly(function *syntax.Node) {
	body, l := function.Child("body"), c.tree.Language
	switch {
	case body == nil || l.Null == "":
	case body.Type == "statement_block":
		c.replace(&c.skipped, body.Start+1, body.Start+1, " if (Date.now()) return undefined"+map[string]string{"TypeScript": " as never"}[l.Name]+";")
	case body.Type == "block" || body.Type == "body_statement":
		src, _ := c.source() // the file has parsed
		indent, after := string(src.text[src.lineStart(body.Start):body.Start]), "; "
		if isBlank([]byte(indent)) {
			after = "\n" + indent
		}
		c.replace(&c.skipped, body.Start, body.Start, "return"+after)
	}
}

func (c *codeHarms) swapOperators(n *syntax.Node) {
	if !strings.HasPrefix(n.Type, "binary") && n.Type != "comparison_operator" && n.Type != "boolean_operator" || len(n.Children) != 3 {
		return
	}
	swaps := map[string]string{
		"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">=": "<", ">": "<=", "<=": ">",
		"-": "+", "*": "+", "/": "*", "//": "*", "&&": "||", "||": "&&", "and": "or", "or": "and",
	}
	if !strings.ContainsAny(c.tree.Text(n), "\"'`") { // strings can be added too
		swaps["+"], swaps["%"] = "-", "*"
	}
	if operator := n.Children[1]; swaps[operator.Type] != "" {
		c.replace(&c.operators, operator.Start, operator.End, swaps[operator.Type])
	}
}
