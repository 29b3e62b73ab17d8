package mutation

import (
	"fmt"
	"strconv"
	"strings"

	"revalidate/bench/harness"
	"revalidate/internal/region/syntax"
)

// rustEdits finds those in Rust files. It does not know which functions the tests execute.
func rustEdits(all *survey, _ *harness.Copy, _ bool) (edits []Edit) {
	for _, file := range all.files() {
		if tree, err := syntax.Of(file).Parse([]byte(all.sources[file])); err == nil {
			s := &script{Tree: tree, survey: all, file: file, executed: map[*syntax.Node]bool{}}
			walkRust(s, tree.Root, place{kind: "constant"}, false)
			edits = append(edits, s.edits...)
		}
	}
	return edits
}

func walkRust(s *script, n *syntax.Node, at place, inTests bool) {
	if name := s.Text(n.Child("name")); at.owner == nil && (strings.HasSuffix(n.Type, "_item") || n.Type == "macro_definition") && name != "" {
		at.name, inTests = name, inTests || name == "tests" || name == "test"
		at.kind = map[bool]string{true: "macro", false: "constant"}[n.Type == "macro_definition"]
	}
	add := func(class, kind string, from, to int, with string) {
		if class == classBody && at.owner == nil {
			class, kind = classDeclaration, at.kind
		}
		if inTests {
			class = classTest
		}
		s.add(class, kind, at, nil, from, to, with)
		s.edits[len(s.edits)-1].Unlikely = false
	}
	switch text := s.Text(n); n.Type {
	case "attribute_item", "inner_attribute_item", "use_declaration", "array_type":
		return
	case "line_comment":
		if i := strings.Index(text, "assert_eq!"); i >= 0 {
			add(classReflection, "doc test", n.Start+i, n.Start+i+len("assert_eq"), "assert_ne")
		}
		return
	case "string_literal":
		add(classBody, "string", n.End-1, n.End-1, "x")
		return
	case "integer_literal":
		if value, err := strconv.Atoi(text); err == nil && n.Field != "field" {
			add(classBody, "number", n.Start, n.End, strconv.Itoa(value+1))
		}
	case "boolean_literal":
		add(classBody, "boolean", n.Start, n.End, strconv.FormatBool(text == "false"))
	case "if_expression":
		if c := n.Child("condition"); !strings.HasPrefix(c.Type, "let_") {
			add(classBody, "condition", c.Start, c.End, fmt.Sprintf(s.Language.Not, s.Text(c)))
		}
	case "binary_expression":
		if other := map[string]string{"+": "-", "*": "+", "==": "!=", "!=": "==", "<": ">=", ">": "<=", "&&": "||"}[n.Children[1].Type]; other != "" {
			add(classBody, "operator", n.Children[1].Start, n.Children[1].End, other)
		}
	case "function_item":
		if body := n.Child("body"); at.owner == nil && !inTests {
			name := n.Child("name")
			add(classDeclaration, kindRenamed, name.End, name.End, "_renamed")
			// It panics before any branch, where a counter may not have been raised yet.
			outer := at
			at.owner = n
			add(classBody, "panic", body.Start+1, body.Start+1, " ::core::option::Option::<()>::None.unwrap();")
			at = outer
		}
	}
	for _, child := range n.Children {
		inner := at
		if at.owner == nil && n.Type == "function_item" && child.Field == "body" {
			inner.owner = n
		}
		walkRust(s, child, inner, inTests)
	}
}
