package testcode

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/internal/region/syntax"
)

var (
	rustTest = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`#\[\s*(\w+::)*(test|rstest|test_case|quickcheck|bench)\b`)
	})
	rustTestsOnly = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`#\[\s*cfg\((all\()?\s*test\b`) })
	rustAssertion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w+::)*(debug_|prop_)?assert\w*!`) })
)

func (r treeReader) rustItems(parent *syntax.Node, group *Decl) {
	var attributes []*syntax.Node
	for _, n := range named(parent) {
		if n.Type == "attribute_item" {
			attributes = append(attributes, n)
			continue
		}
		start, first := append(attributes, n)[0].Start, len(r.Decls)
		marks := string(r.text[start:n.Start])
		if is(n, "use_declaration") {
			r.rustImport(n.Child("argument"), group, [2]int{start, n.End}, "")
		} else {
			r.rustItem(n, attributes, group, marks)
		}
		for _, d := range r.Decls[first:] {
			d.forTests = d.forTests || d.Kind == Test || rustTestsOnly().MatchString(marks)
			if d.Group == group {
				d.item = [2]int{start, n.End}
			}
		}
		attributes = nil
	}
}

func (r treeReader) rustItem(n *syntax.Node, attributes []*syntax.Node, group *Decl, marks string) {
	start, block := n.End-len(r.Text(n))-len(marks), n.Child("body")
	d := r.add(&Decl{Kind: Helper, Name: r.Text(n.Child("name")), Group: group, Notes: r.commentAbove(start) + marks}, start, n.End)
	isGroup := is(n, "mod_item impl_item trait_item") && block != nil
	for _, part := range append(slices.Clip(attributes), n) {
		part.Walk(func(n *syntax.Node) bool {
			isToken := len(n.Children) == 0 || is(n, "string_literal raw_string_literal")
			if is(n, "macro_definition") && r.isOneOf(n.Child("name"), "assert assert_eq assert_ne panic") {
				r.assertionMacros++
			}
			if is(n, "expression_statement") && rustAssertion().MatchString(r.Text(n)) {
				d.mayAdd(n.Start, n.End)
			} else if isToken && !n.IsComment() && !is(n, ", ;") {
				d.addToken(r.Text(n), n.Start)
			}
			return !isToken && !n.IsComment() && (!isGroup || n != block)
		})
	}
	switch {
	case isGroup:
		d.Kind, d.Name = Group, cmp.Or(d.Name, r.Text(n.Child("type")))
		r.rustItems(block, d)
	case is(n, "function_item"):
		d.isFunction = true
		if r.rustBody(d, block); rustTest().MatchString(marks) {
			d.Kind, d.Skips, d.Inverted = Test, slices.Contains(d.tokens[:slices.Index(d.tokens, "fn")], "ignore"), strings.Contains(marks, "#[should_panic")
			d.asserts, d.bypasses = d.asserts || d.Inverted, r.rustBypasses(block)
			noteStatements(d, block)
		}
	case d.Name == "" || is(n, "mod_item"): // such as the call of a macro, which may make tests
		d.Kind = Statement
	}
}

// rustImport adds a declaration for each name. Taking out the text of span takes that out.
func (r treeReader) rustImport(n *syntax.Node, group *Decl, span [2]int, module string) {
	if list := cmp.Or(n.Child("list"), n); is(list, "use_list") {
		for _, entry := range named(list) {
			end := entry.End
			if i := slices.Index(list.Children, entry); is(list.Children[i+1], ",") {
				end = list.Children[i+1].End
			}
			r.rustImport(entry, group, [2]int{entry.Start, end}, module+r.Text(n.Child("path"))+"::")
		}
		return
	}
	source := module + r.Text(cmp.Or(n.Child("alias"), n))
	d := r.add(&Decl{Kind: Import, Name: source[strings.LastIndexByte(source, ':')+1:], Group: group}, span[0], span[1])
	if d.tokens = []string{module + r.Text(n), d.Name}; is(n, "use_wildcard") {
		d.Kind = Statement
	}
}

// rustBody notes the ways to fail and the calls that can be reached in a node.
func (r treeReader) rustBody(d *Decl, in *syntax.Node) {
	in.Walk(func(n *syntax.Node) bool {
		switch {
		case is(n, "block"):
			for _, statement := range named(n) {
				if r.rustBody(d, statement); is(statement, "expression_statement") && is(statement.Children[0], "return_expression") {
					break
				}
			}
			return false
		case is(n, "if_expression") && n.Child("alternative") == nil && r.isOneOf(n.Child("condition"), "false"):
			return false
		case is(n, "try_expression"):
			d.asserts = true
		case is(n, "macro_invocation") && rustAssertion().MatchString(r.Text(n)):
			d.asserts = d.asserts || r.canBeFalse(n.Children[len(n.Children)-1])
		case is(n, "macro_invocation call_expression"):
			words := wordPattern().FindAllString(r.Text(cmp.Or(n.Child("function").Child("field", "function"), n.Child("macro", "function"))), -1)
			if len(words) > 0 {
				name := words[len(words)-1]
				d.calls = append(d.calls, call{name, assertionName().MatchString(name) || slices.Contains([]string{"panic", "unreachable", "unwrap", "unwrap_err"}, name)})
			}
		case is(n, "token_tree"): // the arguments of a macro are not parsed
			for i, child := range n.Children[1:] {
				if is(child, "token_tree") && is(n.Children[i], "identifier") {
					d.calls = append(d.calls, call{name: r.Text(n.Children[i])})
				}
			}
		}
		return true
	})
}
