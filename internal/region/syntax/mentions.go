package syntax

import (
	"bytes"
	"iter"
	"strings"
	"unicode"

	"revalidate/internal/region/outline"
)

// Use is a set of the ways in which a statement uses a name. It is empty for a name that is only called or declared.
type Use uint8

// The ways to use a name, or something that is reached through it, such as a field or an item.
const (
	Read     Use = 1 << iota // in an operation or a test, which cannot change it
	Stored                   // in any way that is not known, such as being returned or put into a list
	Aliased                  // as the whole value of an assignment
	Passed                   // as the argument or the receiver of a call
	Assigned                 // as what is assigned, deleted or declared again
	// Undefined is by the preprocessor, which also affects functions and types.
	Undefined

	// local marks an assignment that makes a local variable if its target is a bare name.
	local
)

// AnyName is assigned by a statement that could assign any name, such as an import with a wildcard.
const AnyName = "*"

// Mention is how a statement uses a name: anywhere, and outside the bodies of functions.
type Mention struct {
	Anywhere, AtLoad Use
	// Loaded says that the name occurs outside the bodies of functions.
	Loaded bool
}

// Note records one use of a name.
func (s *Statement) Note(name string, use Use, atLoad bool) {
	if s.Mentions == nil {
		s.Mentions = map[string]Mention{}
	}
	m := s.Mentions[name]
	if m.Anywhere |= use; atLoad {
		m.AtLoad, m.Loaded = m.AtLoad|use, true
	}
	s.Mentions[name] = m
}

// Words yields the identifiers and numbers in some text.
func Words(text []byte) iter.Seq[[]byte] {
	return bytes.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// ImportedNames returns the names in an import, and [AnyName] for a wildcard.
func (t *Tree) ImportedNames(statement *Node) (names []string) {
	statement.Walk(func(n *Node) bool {
		if strings.HasSuffix(n.Type, "identifier") && len(n.Children) == 0 || n.Type == "*" && !strings.Contains(t.Text(statement), " as ") {
			names = append(names, t.Text(n))
		}
		return n.Field != "module_name"
	})
	return names
}

func isName(n *Node) bool {
	return len(n.Children) == 0 && (strings.Contains(n.Type, "identifier") || outline.InList("constant global_variable simple_symbol", n.Type))
}

// hasNames reports whether a token is a name or can hold some.
func hasNames(token *Node) bool {
	return isName(token) || token.Type == Unparsed || token.Type == "preproc_arg"
}

// These lists of node types serve all the languages.
const (
	dotted      = "attribute member_expression field_expression field_access member_access_expression"
	subscripted = "subscript subscript_expression array_access element_access_expression element_reference index_expression"
	// transparent nodes use their children as they are used themselves.
	transparent = "parenthesized_expression scope_resolution scoped_identifier qualified_identifier non_null_expression as_expression " +
		"satisfies_expression cast_expression pointer_expression reference_expression argument_list arguments argument keyword_argument"
	operations = "binary_expression binary_operator binary comparison_operator not_operator unary_operator unary unary_expression " +
		"interpolation template_substitution"
	assigning = "update_expression delete_statement global_statement as_pattern_target alias undef"
	// reflective functions change their arguments or receivers, which may be named by strings.
	reflective = "setattr delattr __setattr__ patch object assign defineProperty defineProperties setPrototypeOf deleteProperty spyOn " +
		"class_eval module_eval instance_eval const_set remove_const define_method define_singleton_method prepend"
)

// mentionFinder notes the names in one statement.
type mentionFinder struct {
	*finder
	statement *Statement
	// declaration is the node of the symbol that the statement declares, or nil.
	// name is the node with its name.
	declaration, name *Node
}

// noteNames notes the names in some nodes of a statement, which declares a symbol unless declaration is nil.
func (f *finder) noteNames(s *Statement, declaration *Node, nodes []*Node) {
	name := nameNode(declaration)
	for _, n := range nodes {
		(&mentionFinder{f, s, declaration, name}).visit(n, Stored, true)
	}
}

// parentNode is a node with what decides how it uses its children. That is found once, since it can have very many.
type parentNode struct {
	*Node
	use              Use
	callee, operator string
	declares, isPath bool
}

// visit notes the names in a node that is used in some way.
func (f *mentionFinder) visit(n *Node, use Use, atLoad bool) {
	note := func(name string, use Use) { f.statement.Note(name, use, atLoad) }
	switch {
	case n.Start >= f.statement.End || n.IsComment():
		return
	case outline.InList(f.Language.imports, n.Type) && atLoad:
		for _, name := range f.ImportedNames(n) {
			note(name, Assigned)
		}
		return
	case n.Type == Unparsed || n.Type == "preproc_arg" || n.Type == "preproc_call":
		// Nothing is known of how these use their words.
		for word := range Words(f.Source[n.Start:n.End]) {
			note(string(word), map[string]Use{Unparsed: Assigned, "preproc_arg": Stored, "preproc_call": Undefined}[n.Type])
		}
		return
	case n.Type == "string" && use&Assigned != 0:
		if text := strings.Trim(f.Text(n), `"'`); !strings.ContainsAny(text, " \n") {
			f.noteBoth(text[strings.LastIndexByte(text, '.')+1:], Assigned, atLoad)
		}
	case isName(n):
		f.visitName(n, use, atLoad)
		return
	}
	callee := f.calleeOf(n)
	if f.reachesAnyName(n, use, atLoad) {
		note(AnyName, Assigned)
	}
	isFunction := n.IsFunction() || outline.InList(f.Language.functions, n.Type) || strings.HasPrefix(n.Type, "lambda")
	parent := parentNode{Node: n, use: use, callee: callee, isPath: outline.InList(dotted, n.Type) || outline.InList(subscripted, n.Type)}
	parent.declares = atLoad && (f.kindOf(n) != "" || innerDeclarator(n) != nil || n.Type == "enumerator")
	if token := n.Child("operator"); token != nil {
		parent.operator = token.Type
	}
	for i, child := range n.Children {
		if len(child.Children) == 0 && !hasNames(child) {
			continue
		}
		childUse, inFunction := f.useOf(parent, i, atLoad), child.Field == "parameters" || isFunction && outline.InList("body accessors", child.Field)
		switch {
		case isName(child) && (i > 0 && outline.InList(dotted, n.Type) || n.Type == "method_invocation" && child.Field == "name" || child.Field == "method"):
			f.visitMember(n, child, childUse, atLoad)
		case inFunction:
			f.visit(child, Stored, false)
		default:
			f.visit(child, childUse, atLoad)
		}
	}
}

// reachesAnyName reports whether a node gives code the means to assign a global without naming it.
func (f *mentionFinder) reachesAnyName(n *Node, use Use, atLoad bool) bool {
	if callee := n.Child("function"); callee != nil && f.Language.Patchable {
		name := f.shortText(callee)
		return name == "globals" && use&(Assigned|Passed|Aliased) != 0 || atLoad && outline.InList("exec eval locals vars", name)
	}
	return n.Type == "subscript" && f.shortText(n) == "sys.modules[__name__]"
}

func (f *mentionFinder) noteBoth(name string, use Use, atLoad bool) {
	f.statement.Note(name, use, atLoad)
	f.statement.Note("."+name, use, atLoad)
}

func (f *mentionFinder) visitName(n *Node, use Use, atLoad bool) {
	switch name := f.Text(n); {
	case f.isDeclared(n):
	case use&local != 0 && n.Type == "identifier":
	case n.Type == "simple_symbol":
		f.noteBoth(name[1:], use&^local, atLoad)
	case outline.InList("property_identifier field_identifier", n.Type):
		f.statement.Note("."+name, use&^local, atLoad)
	default:
		f.statement.Note(name, use&^local, atLoad)
	}
}

// visitMember notes the name after a dot. An assignment to it may be one to a module's global, unless it is through "self".
func (f *mentionFinder) visitMember(parent, n *Node, use Use, atLoad bool) {
	switch object := parent.Children[0]; {
	case f.isDeclared(n):
	case object == n, use&Assigned != 0 && f.Language.Patchable && !outline.InList("self this cls", f.shortText(object)):
		f.noteBoth(f.Text(n), use, atLoad)
	default:
		f.statement.Note("."+f.Text(n), use, atLoad)
	}
}

// shortText is [Tree.Text] for a node that is compared with a word. It avoids copying long ones.
func (f *mentionFinder) shortText(n *Node) string {
	return string(f.Source[n.Start:min(n.End, n.Start+32)])
}

// isDeclared reports whether a token is the name that the statement declares.
func (f *mentionFinder) isDeclared(token *Node) bool {
	return f.name != nil && f.name.Start <= token.Start && f.name.End == token.End
}

// calleeOf returns the last name of what a node calls, or "".
func (f *mentionFinder) calleeOf(n *Node) string {
	callee := n.Child("function", "method")
	for callee != nil && len(callee.Children) > 0 {
		callee = callee.Children[len(callee.Children)-1]
	}
	if callee == nil {
		return ""
	}
	return f.shortText(callee)
}

// useOf returns how a node uses one of its children.
func (f *mentionFinder) useOf(n parentNode, i int, atLoad bool) Use {
	child, use, callee, operator, isPath := n.Children[i], n.use, n.callee, n.operator, n.isPath
	switch field := child.Field; {
	case n.Node == f.declaration && field == "left":
		return Read
	case field == "left" && (strings.Contains(n.Type, "assignment") || strings.HasPrefix(n.Type, "for")), field == "name" && n.Type == "named_expression":
		if !atLoad && outline.InList("Python Ruby", f.Language.Name) {
			return Assigned | local
		}
		return Assigned
	case outline.InList(assigning, n.Type), operator == "delete", strings.HasPrefix(n.Type, "singleton_") && outline.InList("object value", field):
		return Assigned

	case isPath && i == 0 && use == 0: // Something in it is called.
		return Passed
	case isPath && (i == 0 || outline.InList(dotted, n.Type) || child.Type == "string"), n.Type == "call" && use&Assigned != 0 && f.Language.Name == "Ruby":
		return use &^ local
	case isPath:
		return Read

	case field == "function" || field == "method" || field == "constructor" || n.Type == "decorator":
		return 0
	case field == "arguments" && callee == "len":
		return Read
	case field == "arguments" || field == "receiver" || field == "object":
		if f.Language.Patchable && outline.InList(reflective, callee) {
			return Passed | Assigned
		}
		return Passed

	case field == "name" || field == "declarator":
		if n.declares {
			return Assigned
		} else if outline.InList(transparent, n.Type) && n.Type != "keyword_argument" {
			return use
		}
		return 0
	case field == "right" && strings.Contains(n.Type, "assignment"), field == "value" && strings.HasSuffix(n.Type, "_declarator"):
		return Aliased
	case use&Assigned != 0, outline.InList(transparent, n.Type):
		return use
	case field == "key", field == "condition", field == "type", field == "return_type":
		return Read

	case !outline.InList(operations, n.Type):
		return Stored
	case operator == "<<" || operator == ">>": // These append in Ruby, and read from a stream in C++.
		return Passed
	case outline.InList("|| && ?? or and", operator), outline.InList("+ -", operator) && outline.InList("C C++", f.Language.Name):
		return use // The result can be the operand itself, or point into it.
	}
	return Read
}
