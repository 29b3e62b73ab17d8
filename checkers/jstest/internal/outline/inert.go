package outline

import (
	"regexp"
	"slices"
	"strings"

	"revalidate/internal/region/syntax"
)

// sharedSymbol matches those such as Symbol.iterator and Symbol.for("name"), which are the same whenever they are evaluated.
var sharedSymbol = regexp.MustCompile(`^Symbol\.(\w+|for\(["'][\w.:/@-]*["']\))$`)

// isInert reports whether evaluating a declaration or an expression can neither throw nor change anything, and gives the same whenever it is done.
func (m *module) isInert(n *syntax.Node) bool {
	if n == nil || n.IsComment() || m.isErased(n) {
		return true
	}
	switch n = m.unwrap(n); n.Type {
	case "identifier", "shorthand_property_identifier":
		_, ready := m.ready[m.Text(n)]
		return ready
	case "variable_declarator":
		return n.Child("name").Type == "identifier" && m.isInert(n.Child("value"))
	case "function_declaration", "generator_function_declaration", "function_expression", "generator_function", "arrow_function", "regex":
		return true
	case "method_definition":
		return m.isInert(n.Child("name")) && !hasDecorator(n)
	case "field_definition", "public_field_definition":
		return m.isInert(n.Child("name", "property")) && !hasDecorator(n) && (childOfType(n, "static") == nil || m.isInert(n.Child("value")))
	case "computed_property_name":
		return m.isPrimitive(n.Children[1]) || sharedSymbol.MatchString(m.Text(n.Children[1]))
	case "class_heritage":
		// What is not a class cannot be extended, and nothing here says that a name is one.
		return !slices.ContainsFunc(n.Children, func(c *syntax.Node) bool {
			return !m.isErased(c) && !slices.Contains([]string{"extends", "Error", "extends Error"}, m.Text(c))
		})
	case "class_declaration", "abstract_class_declaration", "class":
		return !hasDecorator(n) && m.isInert(childOfType(n, "class_heritage")) && m.isInert(n.Child("body"))
	case "enum_declaration":
		_, merges := m.ready[m.Text(n.Child("name"))]
		return !merges && m.isInert(n.Child("body"))
	case "class_body", "enum_body", "enum_assignment", "object", "pair", "array", "parenthesized_expression":
		return !slices.ContainsFunc(n.Children, func(c *syntax.Node) bool { return !m.isInert(c) })
	}
	return isOneOf(n.Type, "property_identifier private_property_identifier number { } [ ] ( ) , ; : =") || m.isPrimitive(n)
}

// hasDecorator also finds those of a method's parameters.
func hasDecorator(n *syntax.Node) (found bool) {
	n.Walk(func(c *syntax.Node) bool {
		found = found || c.Type == "decorator"
		return c.Field != "body"
	})
	return found
}

// isPrimitive reports whether an expression is a constant on which no operator can throw or run code.
func (m *module) isPrimitive(n *syntax.Node) bool {
	if n == nil {
		return false
	}
	switch n = m.unwrap(n); n.Type {
	case "string", "true", "false", "null", "undefined":
		return true
	case "number":
		return !strings.HasSuffix(m.Text(n), "n") // a BigInt does not mix with other numbers
	case "identifier":
		return m.ready[m.Text(n)]
	case "unary_expression":
		return m.isPrimitive(n.Child("argument"))
	case "binary_expression":
		return !isOneOf(m.Text(n.Child("operator")), "in instanceof") && m.isPrimitive(n.Child("left")) && m.isPrimitive(n.Child("right"))
	case "parenthesized_expression", "template_substitution":
		return len(n.Children) == 3 && m.isPrimitive(n.Children[1])
	case "template_string":
		return !slices.ContainsFunc(n.Children, func(c *syntax.Node) bool { return c.Type == "template_substitution" && !m.isPrimitive(c) })
	}
	return false
}
