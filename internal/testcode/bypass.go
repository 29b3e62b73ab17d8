package testcode

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/internal/region/syntax"
)

// Bypasses reports whether a Rust test has more ways to pass without its assertions than an earlier version had.
// Rust has no call that skips a test, so its harness reports such a one as passed.
func Bypasses(test *Decl, now *File, was *Decl, before *File) bool {
	return test.bypasses+now.assertionMacros > was.bypasses+before.assertionMacros
}

// rustBypasses counts those in a test's body: a return that is no error, a statement under #[cfg], a panic that
// is caught and dropped, and a closure, future or function that is never used.
func (r treeReader) rustBypasses(body *syntax.Node) (count int) {
	isUnused := func(name *syntax.Node) bool {
		uses := slices.DeleteFunc(wordPattern().FindAllString(r.Text(body), -1), func(word string) bool { return word != r.Text(name) })
		return name == nil || r.Text(name) == "_" || is(name, "identifier") && len(uses) == 1
	}
	body.Walk(func(n *syntax.Node) bool {
		switch text := r.Text(n); {
		case is(n, "return_expression") && !strings.HasPrefix(text, "return Err"), is(n, "attribute_item") && strings.HasPrefix(text, "#[cfg("):
			count++
		case is(n, "function_item") && isUnused(n.Child("name")):
			count++
		case is(n, "let_declaration") && isUnused(n.Child("pattern")) && (is(n.Child("value"), "closure_expression async_block") || r.catchesPanic(n.Child("value"))):
			count++
		case is(n, "expression_statement") && r.catchesPanic(n.Children[0]):
			count++
		}
		return !is(n, "closure_expression function_item")
	})
	return count
}

// catchesPanic reports whether an expression runs some code and gives its panic as a value.
func (r treeReader) catchesPanic(n *syntax.Node) bool {
	for is(n, "call_expression") {
		function := n.Child("function")
		if name := r.Text(function); strings.HasSuffix(name, "catch_unwind") || strings.HasSuffix(name, "thread::spawn") {
			return true
		} else if !r.isOneOf(function.Child("field"), "ok err is_ok is_err join") {
			break
		}
		n = function.Child("value")
	}
	return false
}

// example is a Rust doc test, as a file with one test function.
type example struct {
	*File
	test *Decl
	text string
	mode exampleMode
}

// exampleMode says how much rustdoc asks of an example. Each asks more than the one before.
type exampleMode uint8

const (
	notCompiled exampleMode = iota
	onlyCompiled
	hasToFail
	hasToPass
)

var (
	docLineStart  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*//[/!][ \t]*(?:#(?: |$))?`) })
	plainFenceTag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(rust|edition\d+|E\d+|standalone_crate|test_harness)$`)
	})
)

func modeOf(fence string) exampleMode {
	mode, tags := hasToPass, wordPattern().FindAllString(fence, -1)
	for _, tag := range tags {
		switch {
		case tag == "should_panic" || tag == "compile_fail":
			mode = min(mode, hasToFail)
		case tag == "no_run":
			mode = min(mode, onlyCompiled)
		case tag == "ignore" || !plainFenceTag().MatchString(tag) && !slices.Contains(tags, "rust"):
			return notCompiled
		}
	}
	return mode
}

// examples returns those of the items that have a name, or for "" those of the file's own module.
func (f *File) examples(name string) (all []example) {
	var docs []byte
	if name == "" {
		docs = innerDocs().Find(f.text)
	}
	for _, d := range f.Decls {
		if name != "" && d.Name == name && d.Kind != Import {
			docs = slices.Concat(docs, f.text[f.docsAbove(d.item[0]):d.item[0]])
		}
	}
	for _, block := range rustExamples().FindAllString(docLineStart().ReplaceAllString(string(docs), ""), -1) {
		fence, code, _ := strings.Cut(strings.Trim(block, "`"), "\n")
		if !strings.Contains(code, "fn main()") {
			code = "fn main() {\n" + code + "\n}"
		}
		e := example{Parse("a.rs", []byte(strings.Replace(code, "fn main()", "#[test] fn example()", 1))), &Decl{}, withoutIndent(block), modeOf(fence)}
		if tests := e.Tests(); len(tests) > 0 {
			e.test = tests[0]
		}
		all = append(all, e)
	}
	return all
}

// succeeds reports whether an example can take the place of an earlier one. They have no names, so it has to call the same code, or be alike.
func (e example) succeeds(old example) bool {
	_, called := reach([]*File{old.File}, old.test, map[*Decl]bool{})
	isRelated := Similarity()(e.test, old.test) >= MinSimilarity || slices.ContainsFunc(called, e.test.Mentions)
	return e.mode >= old.mode && (!e.Parsed || !old.Parsed ||
		isRelated && !Bypasses(e.test, e.File, old.test, old.File) && !AssertsNothing(e.test, []*File{e.File}, old.test, []*File{old.File}))
}

// LostExamples reports whether one of a Rust item's doc tests is gone, or no longer checks what it did, with none in its place.
func LostExamples(before, now *File, name string) bool {
	was, is := before.examples(name), now.examples(name)
	take := func(fits func(example) bool) bool {
		i := slices.IndexFunc(is, fits)
		if i >= 0 {
			is = slices.Delete(is, i, i+1)
		}
		return i >= 0
	}
	changed := slices.DeleteFunc(was, func(old example) bool {
		return take(func(e example) bool { return e.text == old.text }) || old.mode == notCompiled
	})
	return slices.ContainsFunc(changed, func(old example) bool { return !take(func(e example) bool { return e.succeeds(old) }) })
}
