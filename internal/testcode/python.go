package testcode

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/internal/region/syntax"
)

// calledByRunner matches the names that pytest and unittest look for, so that no test has to mention them.
var calledByRunner = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(pytest|collect_ignore|__|setup|teardown|asyncsetup|load_tests$|run$)`)
})

var pythonSkip = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(skip|xfail|expectedFailure)\b`) })

func (r treeReader) pythonStatements(parent *syntax.Node, group *Decl) {
	for _, n := range named(parent) {
		definition := cmp.Or(n.Child("definition"), n)
		switch {
		case n == docstring(parent), is(n, "pass_statement"):
		case is(definition, "function_definition class_definition"):
			r.pythonDefinition(n, definition, group)
		case is(n, "import_statement import_from_statement") && !strings.HasSuffix(r.Text(n), "*"):
			r.pythonImport(n, group)
		case is(n, "expression_statement") && is(n.Children[0], "assignment") && is(n.Children[0].Child("left"), "identifier"):
			name := r.Text(n.Children[0].Child("left"))
			if d := r.declare(Helper, name, group, n); calledByRunner().MatchString(name) {
				d.Kind = Statement
			}
		default:
			r.declare(Statement, "", group, n)
		}
	}
}

func docstring(block *syntax.Node) *syntax.Node {
	if statements := named(block); len(statements) > 0 && is(statements[0], "expression_statement") && is(statements[0].Children[0], "string") {
		return statements[0]
	}
	return nil
}

func (r treeReader) pythonImport(n *syntax.Node, group *Decl) {
	for _, imported := range n.Children {
		if imported.Field != "name" {
			continue
		}
		source := r.Text(cmp.Or(imported.Child("name"), imported))
		name, _, _ := strings.Cut(cmp.Or(r.Text(imported.Child("alias")), source), ".")
		d := r.add(&Decl{Kind: Import, Name: name, Group: group, binding: [2]int{imported.Start, imported.End}}, n.Start, n.End)
		d.tokens = []string{cmp.Or(r.Text(n.Child("module_name")), source), source, name}
	}
}

func (r treeReader) pythonDefinition(n, definition *syntax.Node, group *Decl) {
	name, block := r.Text(definition.Child("name")), definition.Child("body")
	decorators := string(r.text[n.Start:definition.Start])
	var d *Decl
	if is(definition, "class_definition") {
		d = r.declare(Group, name, group, n, block)
		d.inherits = slices.ContainsFunc(named(definition.Child("superclasses")), func(base *syntax.Node) bool {
			return r.Text(base) != "object" && !slices.Contains([]string{"TestCase", "unittest.TestCase"}, r.Text(base))
		})
		r.pythonStatements(block, d)
	} else {
		d = r.declare(Helper, name, group, n, docstring(block))
		r.body(d, block, false)
		switch d.isFunction, d.isMethod = true, group != nil; {
		case calledByRunner().MatchString(name) || strings.Contains(decorators, "autouse"):
			d.Kind = Statement
		case strings.HasPrefix(name, "test") && !strings.Contains(decorators, "fixture"):
			d.Kind = Test
			noteStatements(d, block)
		}
	}
	d.Notes += decorators + r.Text(docstring(block))
	// A mark on one parameter, or one with a condition, leaves something that runs.
	for _, decorator := range n.Children {
		d.Skips = d.Skips || is(decorator, "decorator") && pythonSkip().MatchString(r.dotted(decorator.Children[1]))
	}
}
