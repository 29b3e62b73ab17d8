// Package outline divides a module of Python into the parts that package names follows. It touches nothing.
package outline

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"revalidate/checkers/testsel/names"
	"revalidate/internal/region/syntax"
)

// file is a module that is being divided.
type file struct {
	*syntax.Tree
	path       string
	lineStarts []int
	parts      []names.Part
	// imports has, for each name that an import binds, the dotted name of what it stands for.
	imports map[string]string
	// topNames are those that its top level binds.
	topNames []string
	// lazyNotes says that annotations are not evaluated.
	lazyNotes bool
}

// scope is where some statements are.
type scope struct {
	// owner is as in a part, and prefix goes before the selectors.
	owner  int
	prefix string
	// members are the names that its class binds.
	members []string
	// fields says that its class may read the annotations of its variables.
	fields bool
	// conditions decide whether the statements run. inert says that they never do on import.
	conditions []*syntax.Node
	inert      bool
}

// Parse returns the outline of a module. The Extents of a part are its first line and its last.
func Parse(name string, data []byte) *names.Module {
	tree, err := syntax.Of(name).Parse(bytes.TrimPrefix(data, []byte("\ufeff")))
	if unknown, ok := errors.AsType[*syntax.Error](err); ok {
		return &names.Module{Opaque: unknown.Reason}
	}
	f, offset := &file{Tree: tree, path: name, imports: map[string]string{}}, 0
	for line := range bytes.Lines(tree.Source) {
		// The grammar reads UTF-8. With any other encoding, the same bytes are other text.
		if lower := strings.ToLower(string(line[:min(len(line), 200)])); len(f.lineStarts) < 2 && strings.HasPrefix(lower, "#") && strings.Contains(lower, "coding") && !strings.Contains(lower, "utf") {
			return &names.Module{Opaque: "it declares an encoding"}
		}
		f.lineStarts, offset = append(f.lineStarts, offset), offset+len(line)
	}
	tree.Root.Walk(func(n *syntax.Node) bool {
		for _, i := range f.imported(n) {
			f.imports[i.name] = i.dotted
		}
		return strings.HasSuffix(n.Type, "_statement") || strings.HasSuffix(n.Type, "_clause") || strings.HasSuffix(n.Type, "definition") || n.Type == "block" || n == tree.Root
	})
	f.topNames, _ = f.assigned(tree.Root)
	f.topNames = slices.AppendSeq(f.topNames, maps.Keys(f.imports))
	statements := tree.Root.Children
	if doc, rest := f.docstring(tree.Root); doc != nil {
		head := f.newText()
		head.write(doc)
		f.parts, statements = append(f.parts, names.Part{Name: "__doc__", Selector: ":own", Head: head.aspect()}), rest
	}
	f.statements(statements, scope{})
	return &names.Module{Parts: f.parts}
}

// dotted returns the full name of what an expression such as a.b stands for, as far as the imports tell.
func (f *file) dotted(n *syntax.Node) string {
	switch n.Type {
	case "identifier":
		return cmp.Or(f.imports[f.Text(n)], f.Text(n))
	case "attribute":
		return f.dotted(n.Child("object")) + "." + f.Text(n.Child("attribute"))
	case "call", "subscript":
		return f.dotted(n.Child("function", "value"))
	}
	return "?"
}

// docstring returns that of a body, or nil, and the other statements.
func (f *file) docstring(body *syntax.Node) (doc *syntax.Node, rest []*syntax.Node) {
	i := slices.IndexFunc(body.Children, func(n *syntax.Node) bool { return !n.IsComment() })
	if i >= 0 && body.Children[i].Type == "expression_statement" && len(body.Children[i].Children) == 1 {
		if first := body.Children[i].Children[0]; isPlainString(first) || first.Type == "concatenated_string" {
			return first, body.Children[i+1:]
		}
	}
	return nil, body.Children
}

// head returns the text that every part of a scope begins with.
func (f *file) head(s scope) *text {
	t := f.newText()
	t.members = s.members
	t.add(s.conditions...)
	t.mutable = false
	return t
}

func (f *file) add(s scope, n *syntax.Node, p names.Part, head *text) {
	line := func(offset int) int {
		i, _ := slices.BinarySearch(f.lineStarts, offset+1)
		return i
	}
	if p.Head = cmp.Or(p.Head, head.aspect()); head.calls {
		p.Traits |= names.Calls
	}
	if p.Selector = s.prefix + p.Name; p.Name == "" {
		p.Selector = strings.TrimSuffix(s.prefix, ".") + ":own"
	}
	isData := s.owner > 0 && !p.Has(names.Function)
	if isData || isSpecial(p.Name) && (s.owner > 0 || p.Has(names.Function) || p.Name == "__path__") || isFoundByRunner(p.Name) || s.owner > 0 && protocolMethods()[p.Name] {
		p.Traits |= names.Implicit
	}
	if len(s.conditions) > 0 {
		p.Traits |= names.MayFail
	}
	if !f.lazyNotes && p.Notes.Uses != "" {
		p.Traits |= names.EvaluatesNotes
	}
	if s.inert {
		p.Traits, p.Imports = p.Traits&^(names.Effect|names.Calls|names.MayFail|names.EvaluatesNotes|names.Implicit), nil
	}
	p.Owner, p.Extents = s.owner, []int{line(n.Start), line(n.End - 1)}
	f.parts = append(f.parts, p)
}

func (f *file) statements(list []*syntax.Node, s scope) {
	for _, n := range list {
		switch definition := cmp.Or(n.Child("definition"), n); definition.Type {
		case "comment", "pass_statement", ";":
		case "function_definition":
			f.function(n, definition, s)
		case "class_definition":
			f.class(n, definition, s)
		case "import_statement", "import_from_statement":
			f.importStatement(n, s)
		case "if_statement", "try_statement":
			f.branches(n, s)
		case "assert_statement", "raise_statement":
			head := f.head(s)
			head.add(n)
			f.add(s, n, names.Part{Traits: names.MayFail}, head)
		case "type_alias_statement":
			head := f.head(s)
			head.add(n)
			bound, _ := f.bound(n.Child("left"))
			f.add(s, n, names.Part{Name: append(bound, "")[0]}, head)
		case "expression_statement":
			if value := n.Children[0]; value.Type == "assignment" && (f.assignment(value, s) || f.setsOnFunction(value, s)) || len(n.Children) == 1 && (isPlainString(value) || value.Type == "ellipsis") {
				continue
			}
			fallthrough
		default:
			f.lazyNotes = f.lazyNotes || n.Type == "future_import_statement" && strings.Contains(f.Text(n), "annotations")
			f.effect(n, s)
		}
	}
}

// effect adds a statement that may do anything, under each name that it binds.
func (f *file) effect(n *syntax.Node, s scope) {
	head := f.head(s)
	head.add(n)
	bound, _ := f.assigned(n)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(bound, "")))) {
		f.add(s, n, names.Part{Name: name, Traits: names.Effect | names.MayFail | names.Mutable}, head)
	}
}

// branches adds the statements of an if or a try, each with all that decides whether it runs.
func (f *file) branches(n *syntax.Node, s scope) {
	inner := s
	inner.conditions = slices.Clone(s.conditions)
	var blocks []*syntax.Node
	n.Walk(func(child *syntax.Node) bool {
		switch {
		case child.Type == "block":
			blocks = append(blocks, child)
		case child.Field == "condition":
			inner.conditions = append(inner.conditions, child)
		default:
			return true
		}
		return false
	})
	if n.Type == "try_statement" {
		inner.conditions = append(inner.conditions, n)
	}
	first := strings.NewReplacer(" ", "", "'", `"`).Replace(f.Text(n.Child("condition")))
	for i, block := range blocks {
		branch := inner
		// An empty node tells the branches apart.
		branch.conditions = append(slices.Clip(inner.conditions), &syntax.Node{Type: strings.Repeat("|", i+1), Children: []*syntax.Node{{Type: "comment"}}})
		branch.inert = s.inert || i == 0 && (lastWord(first) == "TYPE_CHECKING" && !strings.Contains(first, "not") && !strings.Contains(first, "or") || first == `__name__=="__main__"`)
		f.statements(block.Children, branch)
	}
	if head := f.head(inner); head.calls && n.Type == "if_statement" {
		f.add(s, n.Child("condition"), names.Part{Traits: names.MayFail}, head)
	}
}

// assignment adds one that only binds names, and reports whether it is such.
func (f *file) assignment(n *syntax.Node, s scope) bool {
	var bound []string
	value, head, notes := n, f.head(s), f.newText()
	for ; value != nil && value.Type == "assignment"; value = value.Child("right") {
		some, onlyNames := f.bound(value.Child("left"))
		if bound = append(bound, some...); !onlyNames {
			return false
		}
		head.write(value.Child("left"))
	}
	if notes.annotates = true; s.fields {
		head.annotates = true
		head.add(n.Child("type"))
		head.annotates, head.mutable = false, false
	} else {
		notes.add(n.Child("type"))
	}
	isAll := f.Text(n.Child("left")) == "__all__" && value != nil
	if isAll && isLiteral(value) { // its words mention nothing
		head.write(value)
	} else {
		head.add(value)
	}
	if isAll {
		f.exports(n, value, head, s)
	}
	p := names.Part{Notes: notes.aspect()}
	if head.mutable {
		p.Traits |= names.Mutable
	}
	if s.owner > 0 || len(bound) > 1 || value != nil && !isLiteral(value) || strings.HasPrefix(bound[0], "pytest") {
		p.Traits |= names.MayFail
	}
	for _, p.Name = range bound {
		f.add(s, n, p, head)
	}
	return len(bound) > 0
}

// setsOnFunction adds an assignment such as f.__doc__ = x as a part of f, and reports whether it is such. Only code that names f can see it.
func (f *file) setsOnFunction(n *syntax.Node, s scope) bool {
	target, value := n.Child("left"), n.Child("right")
	if s.owner > 0 || target.Type != "attribute" || value == nil || value.Type == "assignment" {
		return false
	}
	name, isFunction := f.Text(target.Child("object")), false
	for i := range f.parts {
		if p := &f.parts[i]; p.Name == name && p.Owner == 0 {
			if isFunction = isFunction || p.Has(names.Function); p.Has(names.Exposed | names.Alias | names.Class | names.Effect) {
				return false
			}
		}
	}
	if isFunction {
		head := f.head(s)
		head.write(target)
		head.add(value)
		f.add(s, n, names.Part{Name: name, Traits: names.MayFail | names.Mutable}, head)
	}
	return isFunction
}

// isLiteral reports whether evaluating a value cannot fail.
func isLiteral(n *syntax.Node) bool {
	switch n.Type {
	case "integer", "float", "true", "false", "none", "ellipsis", "comment", "(", ")", "[", "]", ",":
		return true
	case "tuple", "list", "parenthesized_expression", "concatenated_string":
		return !slices.ContainsFunc(n.Children, func(child *syntax.Node) bool { return !isLiteral(child) })
	}
	return isPlainString(n)
}

// At returns the innermost parts that hold a line.
func At(m *names.Module, line int) (parts []*names.Part) {
	owner := 0
	for i := range m.Parts {
		if p := &m.Parts[i]; len(p.Extents) == 2 && p.Extents[0] <= line && line <= p.Extents[1] {
			if p.Owner > owner {
				parts, owner = nil, p.Owner
			}
			parts = append(parts, p)
		}
	}
	return parts
}
