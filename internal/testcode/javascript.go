package testcode

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/syntax"
)

func (r treeReader) scriptStatements(parent *syntax.Node, group *Decl) {
	for _, n := range named(parent) {
		declaration := cmp.Or(n.Child("declaration"), n)
		switch {
		case is(declaration, "empty_statement interface_declaration type_alias_declaration"):
		case is(n, "import_statement") && len(r.ImportedNames(n)) > 0:
			r.scriptImport(n)
		case r.scriptTest(n, group):
		case is(declaration, "function_declaration generator_function_declaration class_declaration"):
			r.scriptOther(Helper, r.Text(declaration.Child("name")), group, n)
		case is(declaration, "lexical_declaration variable_declaration") && len(named(declaration)) == 2 && is(named(declaration)[1].Child("name"), "identifier"):
			r.scriptOther(Helper, r.Text(named(declaration)[1].Child("name")), group, n)
		default:
			r.scriptOther(Statement, "", group, n)
		}
	}
}

func (r treeReader) scriptImport(n *syntax.Node) {
	source := strings.Trim(r.Text(n.Child("source")), "\"'`")
	n.Walk(func(part *syntax.Node) bool {
		if !is(part, "import_specifier identifier") {
			return true
		}
		name := r.Text(cmp.Or(part.Child("alias", "name"), part))
		r.add(&Decl{Kind: Import, Name: name, tokens: []string{source, r.Text(part.Child("name")), name}}, n.Start, n.End)
		return false
	})
}

// scriptOther adds a statement that is no test, and then any tests that it makes, as a loop or a function may.
func (r treeReader) scriptOther(kind Kind, name string, group *Decl, n *syntax.Node) {
	var tests []*syntax.Node
	n.Walk(func(inner *syntax.Node) bool {
		if call, _, _ := r.testCall(inner); call != nil {
			tests = append(tests, inner)
			return false
		}
		return true
	})
	d := r.declare(kind, name, group, n, tests...)
	declaration := cmp.Or(n.Child("declaration"), n)
	d.isFunction = kind == Helper && (declaration.IsFunction() || slices.ContainsFunc(declaration.Children, func(child *syntax.Node) bool {
		return child.Child("value") != nil && child.Child("value").IsFunction()
	}))
	if r.body(d, n, false); len(tests) > 0 && kind == Helper { // its callers decide which groups they are in
		group = r.add(&Decl{Kind: Group, Name: depgraph.Wildcard, Group: group, tokens: []string{name}}, n.Start, n.End)
	}
	for _, test := range tests {
		r.scriptTest(test, group)
	}
}

// testCall returns the call in a statement that declares a test or a group, and the words of its callee after the first.
func (r treeReader) testCall(statement *syntax.Node) (call *syntax.Node, kind Kind, words []string) {
	if !is(statement, "expression_statement") {
		return nil, 0, nil
	}
	if call = statement.Children[0]; is(call, "await_expression") || is(call, "unary_expression") && r.Text(call.Children[0]) == "void" {
		call = call.Children[len(call.Children)-1] // the functions of node:test return promises
	}
	if !is(call, "call_expression") {
		return nil, 0, nil
	}
	words = strings.Split(r.dotted(call), ".")
	if len(named(call.Child("arguments"))) == 0 || slices.ContainsFunc(words[1:], func(word string) bool {
		return !outline.InList("only skip todo each for concurrent sequential shuffle fails failing expectFailure skipIf runIf describe", word)
	}) {
		return nil, 0, nil
	}
	switch first := words[0]; {
	case outline.InList("describe xdescribe fdescribe suite context xcontext", first) || outline.InList("test it", first) && slices.Contains(words, "describe"):
		kind = Group
	case !outline.InList("it test xit xtest fit specify xspecify", first):
		return nil, 0, nil
	}
	return call, kind, append(words[1:], map[byte]string{'x': "skip", 'f': "only"}[words[0][0]])
}

// scriptTest adds a statement if it declares a test or a group, and reports whether it does.
func (r treeReader) scriptTest(n *syntax.Node, group *Decl) bool {
	declaring, kind, words := r.testCall(n)
	if declaring == nil {
		return false
	}
	arguments := named(declaring.Child("arguments"))
	var block *syntax.Node
	for _, argument := range arguments[1:] {
		if argument.IsFunction() {
			block = argument.Child("body")
		}
		for _, option := range named(argument) { // as in test("name", { skip: true }, ...), or with a reason for true
			if value := option.Child("value"); is(argument, "object") && (r.Text(value) == "true" || is(value, "string") && len(r.Text(value)) > len(`""`)) {
				words = append(words, r.Text(option.Child("key")))
			}
		}
	}
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return outline.InList(list, word) })
	}
	var d *Decl
	if title := r.title(arguments[0], has("each for")); kind == Group && is(block, "statement_block") {
		d = r.declare(Group, title, group, n, block)
		r.scriptStatements(block, d)
	} else if d = r.declare(kind, title, group, n); block != nil {
		if r.body(d, block, false); is(block, "statement_block") {
			noteStatements(d, block)
		}
	} else if len(arguments) > 1 { // its function is named, or made by a call
		d.calls = []call{{name: r.dotted(arguments[len(arguments)-1]), asserts: true}}
	}
	d.Skips, d.Inverted, d.Only = has("skip todo"), has("fails failing expectFailure"), has("only")
	return true
}

var (
	onlyMark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^["'\x60]?only["'\x60]?$`) })
	hookName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^((before|after)(Each)?|setup|teardown|suite(Setup|Teardown))$`)
	})
)

// ActsOnSuite reports whether a file of mocha's may keep the tests of other files from running: by an `only`, however it is reached, or by a hook outside any group.
func (f *File) ActsOnSuite() bool {
	return !f.Parsed || slices.ContainsFunc(f.Decls, func(d *Decl) bool {
		return slices.ContainsFunc(d.tokens, onlyMark().MatchString) || d.Group == nil && d.Kind == Statement && slices.ContainsFunc(d.tokens, hookName().MatchString)
	})
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[a-zA-Z#$%]|\$[\w.#]+`) })

// title returns the title of a test or a group, with a wildcard for what is worked out when it runs.
func (r treeReader) title(n *syntax.Node, formatted bool) (title string) {
	if !is(n, "string template_string") {
		return depgraph.Wildcard
	}
	for _, part := range n.Children[1 : len(n.Children)-1] {
		if text := r.Text(part); is(part, "string_fragment") {
			title += text
		} else if is(part, "escape_sequence") && len(text) == 2 && strings.ContainsAny(text[1:], "\"'`\\") {
			title += text[1:]
		} else {
			title += depgraph.Wildcard
		}
	}
	if formatted {
		title = placeholder().ReplaceAllString(title, depgraph.Wildcard)
	}
	return title
}
