package syntax

import (
	"bytes"
	"slices"
	"strings"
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
	// Start and End take in its decorators, attributes and doc comment, and a comment that ends its last line.
	Start, End int
	// Node is the declaration without those.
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
	f.within(t.Root, "", false)
	return f.found
}

type finder struct {
	*Tree
	// comments are kept apart, since grammars attach them to whichever node is open.
	comments []*Node
	found    []Symbol
	// taken is the offset before which nothing is left for the next symbol.
	taken int
}

func (f *finder) within(parent *Node, prefix string, inClass bool) {
	attributes := -1
	for i, n := range parent.Children {
		switch {
		case n.IsComment():
			continue
		case among(f.Language.attributes, n.Type):
			if attributes < 0 {
				attributes = n.Start
			}
			continue
		case among(f.Language.groups, n.Type):
			f.within(n, prefix, inClass)
		default:
			start, end := n.Start, n.End
			if attributes >= 0 {
				start = attributes
			}
			if i+1 < len(parent.Children) && parent.Children[i+1].Type == ";" {
				end = parent.Children[i+1].End
			}
			f.statement(n, start, end, prefix, inClass)
		}
		attributes = -1
	}
}

// declarations returns those of a statement that have a name.
func (f *finder) declarations(n *Node) (found []*Node) {
	switch {
	case among(f.Language.wrappers, n.Type):
		for _, child := range n.Children {
			found = append(found, f.declarations(child)...)
		}
	case f.kindOf(n) != "" && f.nameOf(n) != "":
		found = []*Node{n}
	case n.Type == "field_declaration" && n.Child("type") != nil: // a nested class of C++
		found = f.declarations(n.Child("type"))
	}
	return found
}

// statement adds the symbols of a statement. If it has several, they divide it among them.
func (f *finder) statement(n *Node, start, end int, prefix string, inClass bool) {
	declared := f.declarations(n)
	for i, d := range declared {
		s := Symbol{Name: prefix + f.nameOf(d), Kind: f.kindOf(d), Start: max(d.Start, f.taken), End: d.End, Node: d}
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
			f.taken = d.Start
			f.within(body, s.Name+".", !among("mod_item internal_module", d.Type))
			s.End = max(s.End, f.taken)
			f.found[at] = s
		}
		f.taken = s.End
	}
}

func (f *finder) kindOf(n *Node) string {
	switch l := f.Language; {
	case len(n.Children) == 0: // a keyword can have the type of a declaration
	case among(l.functions, n.Type), isDefaultExport(n):
		return Function
	case strings.HasSuffix(n.Type, "_specifier") && n.Child("body") == nil: // it only names the type
	case among(l.classes, n.Type):
		return Class
	case among(l.types, n.Type):
		return Type
	case among(l.variables, n.Type):
		if value := n.Child("value", "right"); value != nil && value.IsFunction() || declaresFunction(n) {
			return Function
		}
		return Variable
	}
	return ""
}

// IsFunction reports whether a node is a function of Python or JavaScript, with or without a name. A lambda is not.
func (n *Node) IsFunction() bool {
	return len(n.Children) > 0 && among("function_definition function_declaration generator_function_declaration method_definition "+
		"arrow_function function_expression function generator_function", n.Type)
}

func isDefaultExport(n *Node) bool { return n.Field == "value" && n.IsFunction() }

// declaresFunction reports whether a declaration of C is a prototype.
func declaresFunction(n *Node) bool {
	for ; n != nil; n = n.Child("declarator") {
		if n.Type == "function_declarator" {
			return n.Child("declarator").Type != "parenthesized_declarator"
		}
	}
	return false
}

// nameOf returns the name that a node declares, or "" if it has none that could be addressed.
func (f *finder) nameOf(n *Node) string {
	name := n.Child("name", "declarator", "left", "property")
	switch {
	case n.Type == "impl_item":
		for name = n.Child("type"); name.Child("type", "name") != nil; {
			name = name.Child("type", "name")
		}
	case n.Type == "variable_declarator" && name == nil:
		name = n.Children[0]
	case name == nil && isDefaultExport(n):
		return "default"
	case n.Type == "assignment_expression":
		exported, ok := strings.CutPrefix(strings.TrimPrefix(f.Text(name), "module."), "exports.")
		if !ok {
			return ""
		}
		return exported
	case name != nil && among("attribute subscript call element_reference", name.Type):
		return ""
	}
	for name != nil && strings.HasSuffix(name.Type, "_declarator") && len(name.Children) > 0 {
		if inner := name.Child("declarator"); inner != nil {
			name = inner
		} else {
			name = name.Children[min(1, len(name.Children)-1)] // after "&" or "("
		}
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
	// A pattern or a computed key is no name. Ruby's "[]" is.
	if text := name.String(); strings.ContainsAny(strings.Replace(text, "[]", "", 1), " \t\n,:@{([\"'`") {
		return ""
	}
	return name.String() + operator
}

// startOf moves back over the comments that stand on the lines just above, and to the start of the line.
func (f *finder) startOf(start int) int {
	start = max(start, f.taken)
	i, _ := slices.BinarySearchFunc(f.comments, start, func(c *Node, at int) int { return c.Start - at })
	for ; i > 0 && f.comments[i-1].Start >= f.taken && f.comments[i-1].End <= start; i-- {
		c := f.comments[i-1]
		between := f.Source[c.Start+len(bytes.TrimRight(f.Source[c.Start:c.End], "\r\n")) : start]
		_, alone := f.lineStart(c.Start)
		if !alone || len(bytes.TrimSpace(between)) > 0 || bytes.Count(between, []byte("\n")) > 1 || strings.HasPrefix(f.Text(c), "#!") {
			break
		}
		start = c.Start
	}
	if at, first := f.lineStart(start); first {
		return max(at, f.taken)
	}
	return start
}

// lineStart returns the start of an offset's line, if only blanks lie between.
func (f *finder) lineStart(offset int) (int, bool) {
	at := len(bytes.TrimRight(f.Source[:offset], " \t"))
	return at, at == 0 || f.Source[at-1] == '\n'
}

// endOf moves on over a comment on the same line, and the line's end.
func (f *finder) endOf(end int) int {
	next := func() int { return len(f.Source) - len(bytes.TrimLeft(f.Source[end:], " \t")) }
	if end > 0 && f.Source[end-1] == '\n' {
		return end
	}
	if i, found := slices.BinarySearchFunc(f.comments, next(), func(c *Node, at int) int { return c.Start - at }); found {
		end = f.comments[i].Start + len(bytes.TrimRight(f.Source[f.comments[i].Start:f.comments[i].End], "\n"))
	}
	if at := next(); at < len(f.Source) && f.Source[at] == '\n' {
		return at + 1
	}
	return end
}
