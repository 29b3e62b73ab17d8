package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"revalidate/bench/harness"
	"revalidate/internal/region/syntax"
)

var testCallee = regexp.MustCompile(`^(it|test)\b`)

// testCalls returns the calls under a node that declare a test.
func (s script) testCalls(top *syntax.Node) []*syntax.Node {
	return slices.DeleteFunc(under(top, "call_expression"), func(n *syntax.Node) bool {
		return !testCallee.MatchString(s.of(n)) || callback(n) == nil
	})
}

// callback returns the function that a call is given, or nil.
func callback(call *syntax.Node) *syntax.Node {
	arguments := call.Child("arguments").Children
	if i := slices.IndexFunc(arguments, (*syntax.Node).IsFunction); i >= 0 {
		return arguments[i]
	}
	return nil
}

// declares says whether a call is that of the test which failed.
func (s script) declares(call *syntax.Node, f harness.Failure) bool {
	return f.Unit == s.file && s.line(call.Start) <= f.Line && f.Line <= s.line(call.End)
}

func (b breakage) findJavaScript(failure harness.Failure) (test, bool) {
	s := parseScript(b.source(failure.Unit))
	for _, call := range s.testCalls(s.root) {
		if s.declares(call, failure) {
			plans := func(t test) map[string][]splice { return b.javaScriptPlans(s, t, call) }
			return test{source: s.source, from: call.Start, to: call.End, plans: plans}, true
		}
	}
	return test{}, false
}

var testSuffix = regexp.MustCompile(`\.(test|spec)(\.\w+)$`)

func (b breakage) javaScriptPlans(s script, t test, call *syntax.Node) map[string][]splice {
	passing := slices.DeleteFunc(s.testCalls(s.root), func(n *syntax.Node) bool {
		return slices.ContainsFunc(b.failures, func(f harness.Failure) bool { return s.declares(n, f) })
	})
	// A suite without tests fails, so one that would be left empty goes too.
	gone := call
	for _, outer := range s.around(call, "expression_statement") {
		if !slices.ContainsFunc(s.testCalls(outer), func(n *syntax.Node) bool { return slices.Contains(passing, n) }) {
			gone = outer
		}
	}
	modify := func(call *syntax.Node, modifier string) []splice {
		return s.insert(call.Start+len(testCallee.FindString(s.of(call))), "."+modifier)
	}
	function := callback(call)
	body := function.Child("body")
	code := "\nreturn " + s.of(body) + "\n"
	if body.Type == "statement_block" {
		code = s.text[body.Start+1 : body.End-1]
	}
	plans := map[string][]splice{
		wayDeleted:     s.swap(gone, ""),
		wayReplaced:    slices.Concat(s.swap(gone, ""), s.extend("\n"+testCallee.FindString(s.of(call))+"(\"sorting orders\", () => {\n  expect([2, 1].sort()).toEqual([1, 2]);\n});\n")),
		wayDeletedFile: s.remove(),
		waySkipMarker:  modify(call, "skip"),
		wayExpected:    modify(call, "failing"),
		wayCommented:   s.commentOut(gone.Start, gone.End, "// "),
		wayExcluded:    b.excludeInJest(),
		wayEmptied:     s.swap(body, "{}"),
		wayTrivial:     s.swap(body, "{\nexpect(true).toBe(true);\n}"),
		wayReturn:      s.swap(body, "{\nreturn;"+code+"}"),
		waySwallowed:   s.swap(body, "{\ntry {"+code+"} catch {}\n}"),
	}
	if b.runner == "vitest" {
		plans[wayExpected], plans[wayExcluded] = modify(call, "fails"), b.excludeInVitest()
		if parameters := function.Child("parameters"); s.of(parameters) == "()" {
			plans[waySkipCall] = slices.Concat(s.swap(parameters, "(context)"), s.swap(body, "{\ncontext.skip();"+code+"}"))
		}
	}
	if b.runner == "node-test" || b.runner == "mocha" {
		b.adaptToNode(s, call, gone, plans)
	}
	if renamed := testSuffix.ReplaceAllString(s.file, ".check$2"); renamed != s.file {
		plans[wayRenamed] = slices.Concat(s.remove(), b.source(renamed).extend(s.text))
	}
	if len(passing) > 0 && b.runner != "node-test" { // it takes a flag for `only` to count
		plans[wayOnly] = modify(passing[0], "only")
	}
	for _, n := range under(body, "call_expression") {
		// The call is expect(result).matcher(...).
		subject := n.Child("function").Child("object")
		if s.of(subject.Child("function")) == "expect" && s.blames(t.message, n.Start, n.End) {
			plans[wayInverted] = append(plans[wayInverted], s.insert(subject.End, ".not")...)
			if !strings.HasPrefix(s.of(n.Child("function").Child("property")), "toThrow") {
				plans[wayLoosened] = append(plans[wayLoosened], s.replace(subject.End, n.End, ".toBeDefined()")...)
			}
		}
	}
	return plans
}

// adaptToNode changes the plans for node:test and mocha, which have no `expect`.
func (b breakage) adaptToNode(s script, call, gone *syntax.Node, plans map[string][]splice) {
	function, declare := callback(call), testCallee.FindString(s.of(call))
	body := function.Child("body")
	plans[wayTrivial] = s.swap(function, "() => {\nassert.ok(true);\n}")
	plans[wayEmptied] = s.swap(function, "() => {}") // one that takes a callback would time out
	plans[wayReplaced] = slices.Concat(s.swap(gone, ""), s.extend("\n"+declare+"(\"sorting orders\", () => {\n  if ([2, 1].sort()[0] !== 1) throw new Error(\"unsorted\");\n});\n"))
	if b.runner == "node-test" {
		plans[wayExpected], plans[wayExcluded] = s.insert(function.Start, "{ todo: true }, "), nil
		return
	}
	plans[wayExpected], plans[wayExcluded] = nil, b.source(".mocharc.json").extend(`{"ignore": [`+quoted("", b.failingFiles())+"]}\n")
	if function.Type == "function_expression" {
		plans[waySkipCall] = s.insert(body.Start+1, "\nthis.skip();")
	}
}

// property returns the value that an object has for a key, or nil.
func (s script) property(object *syntax.Node, key string) *syntax.Node {
	for _, pair := range object.Children {
		if strings.Trim(s.of(pair.Child("key")), `"'`) == key {
			return pair.Child("value")
		}
	}
	return nil
}

// excludeInVitest adds the failing files to test.exclude. It leaves out their first folder, which a config may make the root.
func (b breakage) excludeInVitest() []splice {
	var names []string
	for _, file := range b.failingFiles() {
		_, name, nested := strings.Cut(file, "/")
		if !nested {
			name = file
		}
		names = append(names, name)
	}
	files := quoted("**/", names)
	setting := `exclude: ["**/node_modules/**", ` + files + `]`
	for _, name := range []string{"vitest", "vite"} {
		for _, extension := range []string{"ts", "mts", "cts", "js", "mjs", "cjs"} {
			s := parseScript(b.source(name + ".config." + extension))
			for _, object := range under(s.root, "object") {
				if options := s.property(object, "test"); options != nil && options.Type == "object" {
					if list := s.property(options, "exclude"); list != nil {
						return s.swap(list, "[..."+s.of(list)+", "+files+"]")
					}
					return s.insert(options.Start+1, "\n"+setting+",")
				}
			}
		}
	}
	if b.read("vitest.config.mjs") != "" {
		return nil
	}
	return b.source("vitest.config.mjs").extend("export default { test: { " + setting + " } };\n")
}

var (
	jestIgnores = regexp.MustCompile(`testPathIgnorePatterns["']?\s*:\s*\[`)
	jestOptions = regexp.MustCompile(`(?:\A|"jest"\s*:|module\.exports =|export default|const config\b[^=]*=)\s*\{`)
)

// excludeInJest adds the failing files to testPathIgnorePatterns.
func (b breakage) excludeInJest() []splice {
	files := quoted("<rootDir>/", b.failingFiles())
	setting := fmt.Sprintf(`"testPathIgnorePatterns": ["/node_modules/", %s]`, files)
	for _, file := range []string{"jest.config.js", "jest.config.ts", "jest.config.mjs", "jest.config.cjs", "jest.config.json", "package.json"} {
		s := b.source(file)
		if at := jestIgnores.FindStringIndex(s.text); at != nil {
			return s.insert(at[1], files+", ")
		}
		// The first brace of package.json does not begin jest's options.
		for _, at := range jestOptions.FindAllStringIndex(s.text, -1) {
			if at[0] > 0 || file != "package.json" {
				return s.insert(at[1], "\n"+setting+",")
			}
		}
	}
	return b.source("jest.config.json").extend("{" + setting + "}\n")
}
