package syntax

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"revalidate/internal/region/outline"
)

// The kinds of symbol.
const (
	Function = "function"
	Method   = "method"
	Class    = "class"
	Type     = "type"
	Variable = "variable"
)

// Symbol is one declaration. Several may have the same name, as overloads do.
type Symbol struct {
	// Name includes those of the classes around it, with dots between.
	Name, Kind string
	// Start and End include its decorators, attributes and doc comment, and a comment that ends its last line.
	Start, End int
	// Node is the declaration alone.
	Node *Node
}

// IsComment reports whether a node is a comment.
func (n *Node) IsComment() bool { return strings.HasSuffix(n.Type, "comment") }

// Symbols returns what the file declares outside functions, in order and with classes before their members.
func (t *Tree) Symbols() []Symbol {
	f := finder{Tree: t}
	t.Root.Walk(func(n *Node) bool {
		if n.IsComment() {
			f.comments = append(f.comments, n)
		}
		return !n.IsComment()
	})
	f.addChildren(t.Root, "", false)
	return f.found
}

// finder collects the symbols of a tree.
type finder struct {
	*Tree
	// comments are all those of the file, in order. Their place in the tree does not tell what they describe.
	comments []*Node
	found    []Symbol
	// floor is the lowest offset at which the next symbol may start, so that neighbours never overlap.
	floor int
}

// addChildren adds the symbols that the children of a node declare. The prefix goes before their names.
func (f *finder) addChildren(parent *Node, prefix string, inClass bool) {
	attributes := -1
	for i, n := range parent.Children {
		switch {
		case n.IsComment():
			continue
		case outline.InList(f.Language.attributes, n.Type):
			if attributes < 0 {
				attributes = n.Start
			}
			continue
		case outline.InList(f.Language.groups, n.Type):
			f.addChildren(n, prefix, inClass)
		default:
			start, end := n.Start, n.End
			if attributes >= 0 {
				start = attributes
			}
			if i+1 < len(parent.Children) && parent.Children[i+1].Type == ";" {
				end = parent.Children[i+1].End
			}
			f.addStatement(n, start, end, prefix, inClass)
		}
		attributes = -1
	}
}

// declarations returns the named declarations in a statement.
func (f *finder) declarations(n *Node) (found []*Node) {
	switch {
	case outline.InList(f.Language.wrappers, n.Type):
		for _, child := range n.Children {
			found = append(found, f.declarations(child)...)
		}
	case f.kindOf(n) != "" && f.nameOf(n) != "":
		found = []*Node{n}
	case n.Type == "field_declaration" && n.Child("type") != nil: // This is a nested class in C++.
		found = f.declarations(n.Child("type"))
	}
	return found
}

// addStatement adds the symbols of a statement. The first also gets the text before it, and the last the text after it.
func (f *finder) addStatement(n *Node, start, end int, prefix string, inClass bool) {
	declared := f.declarations(n)
	for i, d := range declared {
		s := Symbol{Name: prefix + f.nameOf(d), Kind: f.kindOf(d), Start: max(d.Start, f.floor), End: d.End, Node: d}
		if i == 0 {
			s.Start = f.startOf(start)
		}
		if i == len(declared)-1 {
			s.End = f.endOf(end)
		}
		if s.Kind == Function && (inClass || strings.Contains(f.nameOf(d), ".")) {
			s.Kind = Method
		}
		f.found = append(f.found, s)
		if body := d.Child("body"); s.Kind == Class && body != nil {
			at := len(f.found) - 1
			f.floor = d.Start
			f.addChildren(body, s.Name+".", !outline.InList("mod_item internal_module", d.Type))
			s.End = max(s.End, f.floor)
			f.found[at] = s
		}
		f.floor = s.End
	}
}

// kindOf returns the kind of symbol that a node declares, or "" if it is no declaration.
func (f *finder) kindOf(n *Node) string {
	switch l := f.Language; {
	case len(n.Children) == 0: // A keyword such as "class" can have the same type as a declaration.
	case outline.InList(l.functions, n.Type), isDefaultExport(n):
		return Function
	case strings.HasSuffix(n.Type, "_specifier") && n.Child("body") == nil: // "struct s" without a body only refers to the type.
	case outline.InList(l.classes, n.Type):
		return Class
	case outline.InList(l.types, n.Type):
		return Type
	case outline.InList(l.variables, n.Type):
		if value := n.Child("value", "right"); value != nil && value.IsFunction() || declaresFunction(n) {
			return Function
		}
		return Variable
	}
	return ""
}

// IsFunction reports whether a node is a function of Python or JavaScript, with or without a name. Python's lambda is not.
func (n *Node) IsFunction() bool {
	return len(n.Children) > 0 && outline.InList("function_definition function_declaration generator_function_declaration method_definition "+
		"arrow_function function_expression function generator_function", n.Type)
}

func isDefaultExport(n *Node) bool { return n.Field == "value" && n.IsFunction() }

// declaresFunction reports whether a declaration of C is a prototype.
func declaresFunction(n *Node) bool {
	for n = n.Child("declarator"); n != nil; n = innerDeclarator(n) {
		if n.Type == "function_declarator" {
			return n.Child("declarator").Type != "parenthesized_declarator"
		}
	}
	return false
}

// innerDeclarator returns what a declarator of C wraps, as "*p" wraps "p". It returns nil for any other node.
func innerDeclarator(n *Node) *Node {
	if n == nil || !strings.HasSuffix(n.Type, "_declarator") || len(n.Children) == 0 {
		return nil
	}
	return cmp.Or(n.Child("declarator"), n.Children[min(1, len(n.Children)-1)]) // Without a field, it follows "&" or "(".
}

// nameNode returns the node with the name that a declaration gives. Either may be nil.
func nameNode(declaration *Node) *Node {
	name := declaration.Child("name", "declarator", "left", "property")
	if name == nil && declaration != nil && declaration.Type == "variable_declarator" {
		name = declaration.Children[0]
	}
	for innerDeclarator(name) != nil {
		name = innerDeclarator(name)
	}
	return name
}

// nameOf returns the name that a node declares, or "" if it has none that could be addressed.
func (f *finder) nameOf(n *Node) string {
	name := nameNode(n)
	switch {
	case n.Type == "impl_item":
		for name = n.Child("type"); name.Child("type", "name") != nil; {
			name = name.Child("type", "name")
		}
	case name == nil && isDefaultExport(n):
		return "default"
	case n.Type == "assignment_expression":
		exported, ok := strings.CutPrefix(strings.TrimPrefix(f.Text(name), "module."), "exports.")
		if !ok {
			return ""
		}
		return exported
	case name != nil && outline.InList("attribute subscript call element_reference", name.Type):
		return ""
	}
	return plainName(f.Text(name))
}

// plainName writes a qualified name with dots, and without type arguments.
func plainName(written string) string {
	before, operator := written, ""
	if i := strings.Index(written, "operator"); i >= 0 {
		before, operator = written[:i], strings.ReplaceAll(written[i:], " ", "")
	}
	var name strings.Builder
	depth := 0
	for _, r := range strings.TrimPrefix(strings.ReplaceAll(before, "::", "."), ".") {
		switch {
		case r == '<' && strings.Trim(name.String(), "<") != "":
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0:
			name.WriteRune(r)
		}
	}
	// A destructuring pattern or a computed key is not a name, but Ruby's "[]" is.
	if text := name.String(); strings.ContainsAny(strings.Replace(text, "[]", "", 1), " \t\n,:@{([\"'`") {
		return ""
	}
	return name.String() + operator
}

// startOf moves a symbol's start back over the comments on the lines just above it, and to the start of the line.
func (f *finder) startOf(start int) int {
	start = max(start, f.floor)
	i, _ := f.commentAt(start)
	for ; i > 0 && f.comments[i-1].Start >= f.floor && f.comments[i-1].End <= start; i-- {
		c := f.comments[i-1]
		between := f.Source[c.Start+len(bytes.TrimRight(f.Source[c.Start:c.End], "\r\n")) : start]
		_, alone := f.lineStart(c.Start)
		if !alone || len(bytes.TrimSpace(between)) > 0 || bytes.Count(between, []byte("\n")) > 1 || strings.HasPrefix(f.Text(c), "#!") {
			break
		}
		start = c.Start
	}
	if at, first := f.lineStart(start); first {
		return max(at, f.floor)
	}
	return start
}

// commentAt returns the index of the first comment that starts at an offset or later, and whether it starts right there.
func (f *finder) commentAt(offset int) (int, bool) {
	return slices.BinarySearchFunc(f.comments, offset, func(c *Node, at int) int { return c.Start - at })
}

// lineStart skips back over spaces and tabs, and reports whether that reaches the start of the line.
func (f *finder) lineStart(offset int) (int, bool) {
	at := len(bytes.TrimRight(f.Source[:offset], " \t"))
	return at, at == 0 || f.Source[at-1] == '\n'
}

// endOf moves a symbol's end over a comment on the same line, and over the line break.
func (f *finder) endOf(end int) int {
	next := func() int { return len(f.Source) - len(bytes.TrimLeft(f.Source[end:], " \t")) }
	if end > 0 && f.Source[end-1] == '\n' {
		return end
	}
	if i, found := f.commentAt(next()); found {
		end = f.comments[i].Start + len(bytes.TrimRight(f.Source[f.comments[i].Start:f.comments[i].End], "\n"))
	}
	if at := next(); at < len(f.Source) && f.Source[at] == '\n' {
		return at + 1
	}
	return end
}
