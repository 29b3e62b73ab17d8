package outline

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"revalidate/checkers/testsel/names"
	"revalidate/internal/region/syntax"
)

// decorators adds those of a definition to its head, and returns the traits that they give it.
func (f *file) decorators(n *syntax.Node, head *text, s scope) (traits names.Trait) {
	for _, d := range n.Children {
		if d.Type != "decorator" {
			continue
		}
		value := d.Children[1]
		calls, dotted := head.calls, f.dotted(value)
		head.write(value)
		if head.scan(value, false); strings.HasPrefix(dotted, "pytest.mark.") { // its arguments are made for this test alone
			head.calls = calls
		}
		if !isAmong(dotted, plainDecorators()) && !slices.Contains([]string{"setter", "getter", "deleter"}, lastWord(dotted)) {
			traits, head.calls = traits|names.Exposed, true
			head.judgeCall(cmp.Or(value.Child("function"), value))
		}
		if strings.Contains(dotted, "abstract") { // it keeps the classes that lack it from being made
			traits |= names.Implicit
		}
		// Such a fixture applies to tests that do not mention the function's name.
		if text := f.Text(value); lastWord(dotted) == "fixture" && (strings.Contains(text, "autouse") || strings.Contains(text, "name")) {
			if traits |= names.Implicit; s.owner == 0 {
				traits |= names.Effect
			}
		}
		traits |= names.MayFail
	}
	return traits
}

func (f *file) function(n, definition *syntax.Node, s scope) {
	head, body, notes := f.head(s), f.newText(), f.newText()
	p := names.Part{Name: f.Text(definition.Child("name")), Traits: names.Function | f.decorators(n, head, s)}
	if s.owner > 0 && slices.Contains([]string{"__init__", "__new__", "__post_init__", "__set_name__", "__class_getitem__"}, p.Name) {
		p.Traits |= names.Constructor
	}
	if s.owner > 0 && strings.HasPrefix(p.Name, "test") {
		p.Traits |= names.Protocol | names.MayFail
	}
	notes.annotates, notes.members, body.locals = true, s.members, map[string]bool{}
	head.write(definition.Children[0]) // "async" or "def"
	head.write(definition.Child("name"))
	for _, parameter := range definition.Child("parameters").Children {
		if parameter.IsComment() || slices.Contains([]string{"(", ")", ","}, parameter.Type) {
			continue
		}
		name := parameter
		if strings.HasSuffix(parameter.Type, "_parameter") {
			name = parameter.Children[0]
		}
		head.write(name)
		if head.add(parameter.Child("value")); parameter.Child("value") != nil && !isLiteral(parameter.Child("value")) {
			p.Traits |= names.MayFail
		}
		if annotation := parameter.Child("type"); annotation != nil {
			notes.write(name)
			notes.add(annotation)
		}
		if body.locals[strings.TrimLeft(f.Text(name), "*")] = false; p.Name == "__getattr__" {
			body.forwards = f.Text(name)
		}
	}
	notes.add(definition.Child("type_parameters"), definition.Child("return_type"))
	doc, statements := f.docstring(definition.Child("body"))
	if doc != nil {
		notes.write(doc)
	}
	// Calling a generator enters none of it, so whether the function is one shows before its body runs.
	assigned, yields := f.assigned(definition.Child("body"))
	head.tokens.Bool(yields)
	for _, name := range assigned {
		if _, isParameter := body.locals[name]; !isParameter {
			body.locals[name] = true
		}
	}
	definition.Walk(func(n *syntax.Node) bool {
		if n.Type == "global_statement" {
			global, _ := f.bound(n)
			maps.DeleteFunc(body.locals, func(name string, _ bool) bool { return slices.Contains(global, name) })
		}
		return true
	})
	body.statements, body.ofModule = statements, s.owner == 0
	body.tokens.Byte(0)
	body.add(statements...)
	body.noteMembershipTests()
	if p.Body, p.Notes = body.aspect(), notes.aspect(); head.mutable && n == definition { // a default that can be changed
		p.Traits |= names.Mutable
	}
	f.add(s, n, p, head)
}

func (f *file) class(n, definition *syntax.Node, s scope) {
	head, notes := f.head(s), f.newText()
	p := names.Part{Name: f.Text(definition.Child("name")), Traits: names.Class | names.MayFail | f.decorators(n, head, s)}
	head.write(definition.Child("name"))
	head.add(definition.Child("type_parameters"))
	inner := scope{owner: len(f.parts) + 1, prefix: s.prefix + p.Name + ".", fields: n != definition, inert: s.inert}
	inner.members, _ = f.assigned(definition.Child("body"))
	isProtocol := false
	for _, base := range cmp.Or(definition.Child("superclasses"), &syntax.Node{}).Children {
		if base.IsComment() || len(base.Children) == 0 && base.Type != "identifier" {
			continue
		}
		head.write(base)
		head.scan(base, false)
		switch dotted := f.dotted(cmp.Or(base.Child("value"), base)); {
		case isAmong(dotted, plainBases()):
			isProtocol = isProtocol || lastWord(dotted) == "Protocol"
			inner.fields = inner.fields || !slices.Contains([]string{"Generic", "ABC", "ABCMeta"}, lastWord(dotted))
		case base.Type == "keyword_argument" && f.Text(base.Child("name")) == "metaclass": // a metaclass may keep a list of its classes, and look at their members
			p.Traits |= names.Foreign
			head.uses[names.ChangesState], head.calls, inner.fields = true, true, true
		case base.Type == "keyword_argument":
		case isAmong(dotted, standard()) || strings.HasSuffix(dotted, "TestCase"):
			p.Traits, inner.fields = p.Traits|names.Foreign, true
		default:
			head.calls, inner.fields = true, true
		}
	}
	doc, statements := f.docstring(definition.Child("body"))
	if doc != nil {
		notes.write(doc)
	}
	for _, member := range statements {
		name := f.Text(cmp.Or(member.Child("definition"), member).Child("name"))
		if name == "__init_subclass__" {
			head.uses[names.ChangesState], p.Traits = true, p.Traits|names.Foreign
		} else if isProtocol && name != "" { // isinstance looks for it in any class
			head.uses["."+name] = true
		}
	}
	p.Notes = notes.aspect()
	f.add(s, n, p, head)
	f.statements(statements, inner)
}
