package outline

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"revalidate/checkers/testsel/names"
	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/syntax"
	"revalidate/internal/wire"
)

// text gathers the tokens of an aspect, and what they mention.
type text struct {
	file   *file
	tokens wire.Writer
	uses   map[string]bool
	// locals are those of the function that it is the body of. The value is false for a parameter.
	locals     map[string]bool
	statements []*syntax.Node
	// forwards is the parameter of a __getattr__, whose value some other code has mentioned.
	forwards string
	// ofModule says that the function is no method.
	ofModule bool
	// members are the bare names that may be those of its class.
	members []string
	// annotates says that a string may hold names.
	annotates bool
	// calls says that it calls code of the project, and mutable that it makes something that can be changed.
	calls, mutable bool
}

func (f *file) newText() *text { return &text{file: f, uses: map[string]bool{}} }

func (t *text) aspect() (a names.Aspect) {
	if len(t.tokens) > 0 {
		a.Digest, a.Uses = depgraph.SumSecurely(t.tokens), strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(t.uses)), func(use string) bool { return !t.uses[use] }), " ")
	}
	return a
}

// add takes in nodes whose values are used.
func (t *text) add(nodes ...*syntax.Node) {
	for _, n := range nodes {
		if n != nil {
			t.write(n)
			t.scan(n, true)
		}
	}
}

// write adds the tokens of a node. Comments, layout, the kind of quotes, and the commas and parentheses that change nothing are left out.
func (t *text) write(n *syntax.Node) {
	switch source := t.file.Source[n.Start:n.End]; {
	case n.IsComment() || n.Type == "line_continuation":
	case n.Type == "string":
		first, last := n.Children[0], n.Children[len(n.Children)-1]
		t.tokens.Strings([]string{strings.ToLower(strings.TrimRight(t.file.Text(first), `"'`)), string(t.file.Source[first.End:max(first.End, last.Start)])})
	case n.Type == "parenthesized_expression": // the shape of the tree says what they do
		for _, child := range n.Children[1 : len(n.Children)-1] {
			t.write(child)
		}
	case len(n.Children) == 0:
		t.tokens.Int(len(source))
		t.tokens = append(t.tokens, source...)
	default:
		t.tokens.String(n.Type)
		for _, child := range n.Children {
			if child.Type != "," || n.Type == "subscript" || n.Type == "tuple_pattern" || n.Type == "case_clause" {
				t.write(child)
			}
		}
		t.tokens.Byte(0)
	}
}

// scan notes what a node mentions. asValue is false for one that is only called, or asked for a member.
func (t *text) scan(n *syntax.Node, asValue bool) {
	switch n.Type {
	case "identifier":
		t.name(t.file.Text(n), asValue)
		t.mayBeModule(n, asValue)
		return
	case "attribute":
		t.attribute(n, asValue)
		t.mayBeModule(n, asValue)
		return
	case "call":
		t.call(n, asValue)
		return
	case "keyword_argument":
		if key := t.file.Text(n.Child("name")); outline.InList("spec spec_set autospec", key) { // a mock copies the members of its spec
			t.uses[names.AnyMember] = true
		}
		t.scan(n.Child("value"), true)
		return
	case "string_content":
		t.words(t.file.Text(n))
	case "dotted_name", "keyword_pattern": // in a pattern
		t.words(t.file.Text(n.Children[0]))
		t.words(t.file.Text(n))
	case "import_statement", "import_from_statement":
		for _, b := range t.file.imported(n) {
			for use := range strings.FieldsSeq(b.uses) {
				t.uses[use] = true
			}
			if top, _, _ := strings.Cut(b.dotted, "."); top != "" && !standard()[top] {
				t.uses["!"+top] = true
			}
		}
		return
	case "subscript":
		if t.file.dotted(n.Child("value")) == "sys.modules" && n.Child("subscript").Type == "string" {
			t.scan(n.Child("subscript"), true)
			t.uses["^"+lastWord(strings.Trim(t.file.Text(n.Child("subscript")), `"'`))] = true
			return
		}
		if t.file.Text(n.Child("value")) == "globals()" && t.global(n.Child("subscript")) {
			return
		}
		// What is subscripted is no module. It is still a value, since the items of a class may be its members.
		t.scan(n.Child("value"), false)
		t.uses["&"+lastWord(t.file.dotted(n.Child("value")))] = true
		for _, child := range n.Children[1:] {
			t.scan(child, true)
		}
		return
	case "assignment", "augmented_assignment":
		t.store(n.Child("left"))
		if strings.HasPrefix(t.file.Text(n), "doctest_namespace[") && n.Child("right") != nil { // what a doctest mentions is seen as it runs
			t.scan(n.Child("left"), false)
			t.scan(n.Child("right"), false)
			return
		}
	case "delete_statement", "global_statement", syntax.Unparsed:
		t.uses[names.ChangesState] = true
	case "list", "dictionary", "set", "list_comprehension", "dictionary_comprehension", "set_comprehension", "generator_expression":
		t.mutable = true
	}
	if n.Type == syntax.Unparsed {
		t.uses[names.AnyOwnName], t.uses[names.AnyMember] = true, true
	}
	for _, child := range n.Children {
		t.scan(child, true)
	}
}

// mayBeModule notes a value that comes from an import. If that is a module, whoever gets it may read any of its names.
func (t *text) mayBeModule(n *syntax.Node, asValue bool) {
	root, _, _ := strings.Cut(t.file.Text(n), ".")
	if _, local := t.locals[root]; asValue && !local && (t.file.imports[root] != "" || t.file.imports[""] != "") {
		dotted := t.file.dotted(n)
		last := lastWord(dotted)
		// Only a module holds a module that nobody has handed over before.
		holder := lastWord(strings.TrimSuffix(strings.TrimSuffix(dotted, last), "."))
		t.uses[strings.TrimSuffix("^"+last+"@"+holder, "@")], t.uses["&"+last] = true, true
	}
}

func (t *text) isImported(name string) bool {
	_, local := t.locals[name]
	return !local && t.file.imports[name] != ""
}

// global notes the names that a key of globals() may be, and reports whether those are known.
func (t *text) global(key *syntax.Node) bool {
	prefix := t.file.prefixOf(key)
	if prefix == "" {
		return false
	}
	// With this key, a module's __getattr__ only gives second names to what the module has.
	renames := t.forwards != "" && t.ofModule && len(key.Children) == 4 && t.file.Text(key.Children[2]) == "{"+t.forwards+"}"
	for _, name := range slices.Compact(slices.Sorted(slices.Values(t.file.topNames))) {
		if rest, matches := strings.CutPrefix(name, prefix); matches && renames {
			alias := t.file.newText()
			alias.tokens.String(name)
			alias.uses[name] = true
			t.file.parts = append(t.file.parts, names.Part{Name: rest, Selector: name, Traits: names.Alias, Head: alias.aspect()})
		} else if matches {
			t.name(name, true)
		}
	}
	t.scan(key, true)
	return true
}

// prefixOf returns the text that an f-string is sure to begin with.
func (f *file) prefixOf(n *syntax.Node) string {
	if n.Type == "string" && len(n.Children) > 2 && n.Children[1].Type == "string_content" && len(n.Children[1].Children) == 0 {
		return f.Text(n.Children[1])
	}
	return ""
}

func lastWord(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

func (t *text) name(name string, asValue bool) {
	if _, local := t.locals[name]; local {
		return
	}
	if t.uses[name] = true; asValue {
		t.uses["&"+name] = true
	}
	if slices.Contains(t.members, name) && !isSpecial(name) { // those count with their class
		t.uses["."+name] = true
	}
	t.reflection(name)
}

// reflection notes a function or an attribute that gives access to more than it names.
func (t *text) reflection(name string) {
	switch name {
	case "globals":
		t.uses[names.AnyOwnName] = true
	case "eval", "exec":
		t.uses[names.AnyOwnName], t.uses[names.AnyMember], t.uses[names.MemberAsValue] = true, true, true
	case "vars", "dir", "__dict__", "getmembers", "getattr_static", "attrgetter", "methodcaller", "create_autospec", "__getattribute__":
		t.uses[names.AnyMember], t.uses[names.MemberAsValue] = true, true
	case "__subclasses__", "getmodule", "__globals__", "f_globals":
		t.uses[names.AnyName] = true
	default:
		if readsNotes()[name] {
			t.uses[names.AnyNotes], t.uses[names.AnyClass] = true, true
		}
	}
}

func (t *text) attribute(n *syntax.Node, asValue bool) {
	object, name := n.Child("object"), t.file.Text(n.Child("attribute"))
	from := ""
	if root, _, _ := strings.Cut(t.file.Text(n), "."); t.isImported(root) && !strings.ContainsAny(t.file.Text(n), "([") {
		if top, _, _ := strings.Cut(t.file.imports[root], "."); top != "" {
			from = "@" + top
		}
	}
	// A module that is not named here has been handed over, and counts whole.
	if root, _, _ := strings.Cut(t.file.Text(n), "."); name != "__doc__" || t.isImported(root) {
		t.uses["."+name+from] = true
	}
	if asValue {
		t.uses["&"+name+from] = true
	}
	switch {
	case name == "modules" && t.file.dotted(n) == "sys.modules":
		t.uses[names.AnyName] = true
	case name == "__class__" && asValue:
		t.uses[names.AnyClass] = true
	case name == "__doc__" && t.hasName(object):
		t.uses[names.AnyNotes] = true
	case name == "__dict__":
		if t.file.Text(object) != "self" { // an instance's holds no method
			t.reflects(object, true)
		}
	case name != "help" && name != "dir" && name != "vars" && name != "eval" && name != "exec": // only the builtins reflect
		t.reflection(name)
	}
	if object.Type == "attribute" && t.file.Text(object.Child("attribute")) == "__dict__" && outline.InList("setdefault update pop clear", name) {
		object = object.Child("object") // only an instance's can be changed
	}
	if object.Type == "attribute" && name == "update" && t.file.Text(object.Child("attribute")) == "__globals__" {
		object, t.uses[names.ChangesState] = object.Child("object"), true
	}
	// A special attribute, such as __doc__, says something about the object itself.
	if t.scan(object, name == "__dict__" || name == "__getattribute__"); isSpecial(name) {
		t.uses["&"+lastWord(t.file.dotted(object))] = true
	}
}

// hasName reports whether a variable is also asked for its __name__, and so holds a function or a class and no instance.
func (t *text) hasName(variable *syntax.Node) bool {
	asked := t.file.Text(variable) + ".__name__"
	return variable.Type == "identifier" && asked != "cls.__name__" && slices.ContainsFunc(t.statements, func(n *syntax.Node) bool { return strings.Contains(t.file.Text(n), asked) })
}

// words takes a string that is spelled like a name, or a path of names, for a mention.
func (t *text) words(s string) {
	const longest = 200
	isLetter := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	if len(s) > longest || !t.annotates && strings.ContainsFunc(s, func(r rune) bool { return !isLetter(r) && r != '.' && r != ':' }) {
		return
	}
	for word := range strings.FieldsFuncSeq(s, func(r rune) bool { return !isLetter(r) }) {
		if t.uses["."+word] = t.uses["."+word] || word != "__doc__"; t.annotates {
			t.uses[word] = true
		}
		if isSpecial(word) {
			t.reflection(word)
		}
	}
}
