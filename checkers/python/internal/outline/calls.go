package outline

import (
	"slices"
	"strings"

	"revalidate/checkers/testsel/names"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/syntax"
)

func (t *text) call(n *syntax.Node, asValue bool) {
	function, list := n.Child("function"), n.Child("arguments")
	if name := t.file.Text(function); (name == "eval" || name == "exec") && len(list.Children) > 4 { // it is given a namespace
		t.uses[names.AnyMember], t.uses[names.MemberAsValue] = true, true
	} else {
		t.scan(function, false)
	}
	t.judgeCall(function)
	if list.Type != "argument_list" {
		t.scan(list, true)
		return
	}
	args := slices.DeleteFunc(slices.Clone(list.Children), func(n *syntax.Node) bool { return n.IsComment() || outline.InList("( ) ,", n.Type) })
	named := len(args) > 1 && isPlainString(args[1])
	callee := lastWord(t.file.Text(function))
	takesMember := outline.InList("getattr hasattr setattr delattr object", callee) // the last is that of mock.patch
	if takesMember && len(args) > 1 && !named && !isPlainString(args[0]) && t.file.Text(args[1]) != t.forwards {
		t.reflects(args[0], callee == "getattr" && asValue && !t.isOnlyCompared(n))
	}
	if callee == "__import__" && len(args) > 1 && args[1].Type == "call" { // at run time this looks like a statement
		t.uses[names.AnyName] = true
	}
	t.uses[names.AnyClass] = t.uses[names.AnyClass] || callee == "type" && asValue
	// A function that is copied takes its globals along, and reads only those that it names.
	copies := callee == "FunctionType" || strings.HasSuffix(t.file.Text(function), ".__globals__.update")
	for i, arg := range args {
		if copies && strings.HasSuffix(t.file.Text(arg), ".__globals__") && arg.Type == "attribute" {
			arg = arg.Child("object")
		}
		isAsked := i == 0 && takesMember && named && !strings.Contains(t.file.Text(args[1]), "__")
		t.scan(arg, !isAsked && (i == 0 || callee != "isinstance" && callee != "issubclass"))
	}
}

// noteMembershipTests marks the names that a function's body uses only after `in`.
func (t *text) noteMembershipTests() {
	others := map[string]bool{}
	for _, statement := range t.statements {
		statement.Walk(func(n *syntax.Node) bool {
			for i, child := range n.Children {
				if child.Type != "identifier" {
					continue
				} else if name := t.file.Text(child); n.Type == "comparison_operator" && i > 0 && strings.HasSuffix(n.Children[i-1].Type, "in") {
					t.uses["?"+name] = true
				} else {
					others[name] = true
				}
			}
			return n.Type != "import_from_statement"
		})
	}
	for name := range others {
		delete(t.uses, "?"+name)
	}
}

// reflects notes that a member of an object is got by a computed name, and perhaps handed on.
func (t *text) reflects(object *syntax.Node, handsOn bool) {
	switch t.file.Text(object) {
	case "self", "cls", "type(self)", "self.__class__":
		t.uses[names.AnyOwnMember] = true
	default:
		t.uses[names.AnyMember], t.uses[names.MemberAsValue] = true, t.uses[names.MemberAsValue] || handsOn
	}
}

// isOnlyCompared reports whether a value goes to a local variable that is then only compared or called.
func (t *text) isOnlyCompared(value *syntax.Node) bool {
	variable, others := "", map[string]int{}
	for _, statement := range t.statements {
		statement.Walk(func(n *syntax.Node) bool {
			if n.Type == "assignment" && n.Child("right") == value {
				variable = t.file.Text(n.Child("left"))
			}
			for _, child := range n.Children {
				if child.Type == "identifier" && n.Type != "comparison_operator" && child.Field != "function" && child.Field != "condition" {
					others[t.file.Text(child)]++
				}
			}
			return true
		})
	}
	return t.locals[variable] && others[variable] == 1
}

func isPlainString(n *syntax.Node) bool {
	return n.Type == "string" && !slices.ContainsFunc(n.Children, func(c *syntax.Node) bool { return c.Type == "interpolation" })
}

// judgeCall notes what calling something may do.
func (t *text) judgeCall(function *syntax.Node) {
	dotted := t.file.dotted(function)
	root, _, _ := strings.Cut(t.file.Text(function), ".")
	_, local := t.locals[root]
	switch {
	case local:
	case isAmong(dotted, makesConstant()):
	case isAmong(dotted, makesValue()):
		t.mutable = true
	case isAmong(dotted, plainDecorators()):
	case changesState()[dotted] || t.file.imports[root] != "" && isAmong(dotted, standard()):
		t.uses[names.ChangesState], t.calls, t.mutable = true, true, true
		t.uses[names.ChangesSystem] = t.uses[names.ChangesSystem] || !isAmong(dotted, keepsNoState())
	case function.Type == "attribute" && function.Child("object").Type == "string":
		t.mutable = true
	default:
		t.calls, t.mutable = true, true
	}
}

// store notes an assignment to part of an object that the function neither made nor is a method of.
func (t *text) store(target *syntax.Node) {
	switch target.Type {
	case "identifier":
	case "attribute", "subscript":
		if object := t.file.Text(target.Child("object", "value")); object != "self" && !t.locals[object] {
			t.uses[names.ChangesState] = true
		}
	default:
		for _, child := range target.Children {
			t.store(child)
		}
	}
}
