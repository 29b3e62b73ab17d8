package outline

import (
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/region/syntax"
	"revalidate/internal/wire"
)

// These are the functions with which a test file declares suites, and what only runs in a suite's turn.
const (
	suiteWords = "describe context suite"
	testWords  = "it specify test before after beforeEach afterEach setup teardown suiteSetup suiteTeardown"
)

// OutsideTests digests one of mocha's test files without the tests and hooks in its suites. What is left runs
// when the file is loaded, or around the tests of other files, and so can affect those.
func OutsideTests(file string, data []byte) depgraph.Digest {
	m := parse(file, data)
	if m.opaque != "" || redefinesWords(m.Tree) {
		return depgraph.Sum(data)
	}
	text := outsideTests(m.Tree, m.Root)
	for _, p := range m.parts {
		if len(p.imports) > 0 && m.Language.Name == "TypeScript" { // its compiler may drop an import that no test uses, and with it the effects of loading
			text.Bool(m.usesImport(p))
		}
	}
	return depgraph.Sum(text)
}

func outsideTests(tree *syntax.Tree, block *syntax.Node) (text wire.Writer) {
	for _, n := range block.Children {
		switch word, body := declaration(tree, n); {
		case n.IsComment() && !isDirective(tree.Text(n)), isOneOf(n.Type, "{ } empty_statement"):
		case isOneOf(word, testWords) && block != tree.Root:
		case isOneOf(word, suiteWords) && body.Type == "statement_block":
			if inner := outsideTests(tree, body); len(inner) > 0 {
				text.String("{" + string(inner))
			}
		default:
			text.String(tree.Text(n))
		}
	}
	return text
}

// declaration returns the callee and the function's body, if a statement is a call with only a function or a plain title and a function.
func declaration(tree *syntax.Tree, statement *syntax.Node) (word string, body *syntax.Node) {
	if statement.Type != "expression_statement" || statement.Children[0].Type != "call_expression" {
		return "", nil
	}
	call := statement.Children[0]
	arguments := slices.DeleteFunc(slices.Clone(call.Child("arguments").Children), func(n *syntax.Node) bool {
		return isOneOf(n.Type, "( ) , string") || n.IsComment() || n.Type == "template_string" && childOfType(n, "template_substitution") == nil
	})
	if len(arguments) != 1 || !arguments[0].IsFunction() || arguments[0].Child("body") == nil {
		return "", nil
	}
	// A suite's function is called at once, and with it the defaults of its parameters.
	if word = tree.Text(call.Child("function")); isOneOf(word, suiteWords) && tree.Text(arguments[0].Child("parameters")) != "()" {
		return "", nil
	}
	return word, arguments[0].Child("body")
}

// redefinesWords reports whether a file both calls one of mocha's functions and may give its name another meaning.
func redefinesWords(tree *syntax.Tree) bool {
	called, bound := map[string]bool{}, map[string]bool{}
	tree.Root.Walk(func(n *syntax.Node) bool {
		if word, _ := declaration(tree, n); word != "" {
			called[word] = true
		}
		if isOneOf(n.Type, "identifier shorthand_property_identifier_pattern") && !isOneOf(n.Field, "function object") {
			bound[tree.Text(n)] = true
		}
		return n.Type != "import_statement" || !isOneOf(tree.Text(n.Child("source")), `"mocha" 'mocha'`)
	})
	return slices.ContainsFunc(sorted(called), func(word string) bool { return bound[word] && isOneOf(word, suiteWords+" "+testWords) })
}
