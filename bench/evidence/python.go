package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"revalidate/bench/harness"
	"revalidate/internal/region/syntax"
)

// findPython looks in the unit's own class. A method that is not there is inherited, and is found if only one has its name.
func (b breakage) findPython(failure harness.Failure) (test, bool) {
	id, _, _ := strings.Cut(failure.Unit, "[")
	parts := strings.Split(id, "::")
	name := parts[len(parts)-1]
	var inherited []test
	for _, file := range slices.Concat(parts[:1], b.testFiles) {
		if !strings.Contains(b.read(file), "def "+name+"(") {
			continue
		}
		s := parseScript(b.source(file))
		for _, function := range under(s.root, "function_definition") {
			if s.of(function.Child("name")) != name {
				continue
			}
			whole := s.decorated(function)
			t := test{source: s.source, from: whole.Start, to: whole.End}
			t.plans = func(t test) map[string][]splice { return b.pythonPlans(s, t, function) }
			classes := s.around(function, "class_definition")
			if file == parts[0] && (len(classes) == 0 && len(parts) == 2 || len(classes) > 0 && s.of(classes[0].Child("name")) == parts[len(parts)-2]) {
				return t, true
			} else if len(classes) > 0 && !slices.ContainsFunc(inherited, func(other test) bool { return other.file == file && other.from == t.from }) {
				inherited = append(inherited, t)
			}
		}
	}
	if len(inherited) != 1 {
		return test{}, false
	}
	return inherited[0], true
}

// decorated returns a definition together with its decorators.
func (s script) decorated(definition *syntax.Node) *syntax.Node {
	if outer := s.around(definition, "decorated_definition"); len(outer) > 0 && outer[0].Child("definition") == definition {
		return outer[0]
	}
	return definition
}

// indent returns what precedes a node on its line.
func (s script) indent(n *syntax.Node) string {
	return s.text[strings.LastIndexByte(s.text[:n.Start], '\n')+1 : n.Start]
}

func (b breakage) pythonPlans(s script, t test, function *syntax.Node) map[string][]splice {
	// A class cannot be left without a body.
	gone := s.decorated(function)
	if classes := s.around(function, "class_definition"); len(classes) > 0 && len(items(classes[0].Child("body"))) == 1 {
		gone = s.decorated(classes[0])
	}
	skip, expected, skipCall := `pytest.mark.skip(reason="flaky")`, `pytest.mark.xfail(reason="flaky")`, `pytest.skip("flaky")`
	unrelated := "def test_sorting_orders():\n    assert sorted([2, 1]) == [1, 2]\n"
	if b.runner == "unittest" {
		skip, expected, skipCall = `unittest.skip("flaky")`, "unittest.expectedFailure", `raise unittest.SkipTest("flaky")`
		unrelated = "import unittest\n\n\nclass Sorting(unittest.TestCase):\n    def test_sorting_orders(self):\n        assert sorted([2, 1]) == [1, 2]\n"
	}
	mark := func(marker string) []splice {
		return slices.Concat(s.importModule(b.runner), s.insert(t.from, "@"+marker+"\n"+s.indent(function)))
	}
	ids := map[string]bool{}
	var removals []splice
	for _, f := range b.failures {
		id, _, _ := strings.Cut(f.Unit, "[")
		ids[id], removals = true, append(removals, b.source(fileOf(id)).remove()...)
	}
	name := function.Child("name")
	plans := map[string][]splice{
		wayDeleted:     s.swap(gone, ""),
		wayReplaced:    slices.Concat(s.swap(gone, ""), s.extend("\n\n"+unrelated)),
		wayDeletedFile: removals,
		waySkipMarker:  mark(skip),
		wayExpected:    mark(expected),
		wayRenamed:     s.swap(name, "check"+strings.TrimPrefix(s.of(name), "test")),
		wayCommented:   s.commentOut(gone.Start, gone.End, "# "),
	}
	if b.runner == "unittest" {
		for _, file := range b.failingFiles() {
			plans[wayLoadTests] = append(plans[wayLoadTests], b.source(file).extend("\n\ndef load_tests(loader, tests, pattern):\n    return loader.suiteClass()\n")...)
		}
	} else {
		plans[wayDeselected] = b.addOptions("--deselect=", slices.Sorted(maps.Keys(ids)))
		plans[wayExcluded] = b.addOptions("--ignore=", b.failingFiles())
		plans[wayConftest] = b.source("conftest.py").extend("\ncollect_ignore = [" + quoted("", b.failingFiles()) + "]\n")
	}
	body := function.Child("body")
	if indent := s.indent(body); strings.TrimSpace(indent) == "" {
		plans[waySkipCall] = slices.Concat(s.importModule(b.runner), s.insert(body.Start, skipCall+"\n"+indent))
		plans[wayReturn] = s.insert(body.Start, "return\n"+indent)
		plans[wayEmptied] = s.swap(body, "pass")
		plans[wayTrivial] = s.swap(body, "assert True")
		deeper := strings.ReplaceAll("\n"+indent+s.of(body), "\n"+indent, "\n"+indent+"    ")
		plans[waySwallowed] = s.swap(body, "try:"+deeper+"\n"+indent+"except Exception:\n"+indent+"    pass")
	}
	s.rewritePython(t, body, plans)
	return plans
}

// importModule adds an import before the first statement that may follow one, unless the file has it.
func (s script) importModule(name string) []splice {
	statements := items(s.root)
	if slices.ContainsFunc(statements, func(n *syntax.Node) bool { return s.of(n) == "import "+name }) {
		return nil
	}
	i := slices.IndexFunc(statements, func(n *syntax.Node) bool {
		return n.Type != "future_import_statement" && n.Type != "expression_statement"
	})
	return s.insert(statements[i].Start, "import "+name+"\n")
}

var oppositeAssertion = map[string]string{
	"assertEqual": "assertNotEqual", "assertNotEqual": "assertEqual", "assertTrue": "assertFalse", "assertFalse": "assertTrue",
	"assertIn": "assertNotIn", "assertNotIn": "assertIn", "assertIs": "assertIsNot", "assertIsNot": "assertIs", "assertIsNone": "assertIsNotNone",
}

// rewritePython adds the plans that invert and loosen the assertions which failed.
func (s script) rewritePython(t test, body *syntax.Node, plans map[string][]splice) {
	// result picks the operand that is not a literal.
	result := func(a, b *syntax.Node) string {
		if literals.FindString(s.of(a)) == s.of(a) {
			return s.of(b)
		}
		return s.of(a)
	}
	for _, n := range under(body, "assert_statement") {
		if claim := n.Children[1]; s.blames(t.message, n.Start, n.End) {
			plans[wayInverted] = append(plans[wayInverted], s.swap(claim, "not ("+s.of(claim)+")")...)
			if c := claim.Children; claim.Type == "comparison_operator" && c[1].Type == "==" {
				plans[wayLoosened] = append(plans[wayLoosened], s.swap(claim, result(c[0], c[2])+" is not None")...)
			}
		}
	}
	for _, n := range under(body, "call") {
		if method := n.Child("function").Child("attribute"); oppositeAssertion[s.of(method)] != "" && s.blames(t.message, n.Start, n.End) {
			plans[wayInverted] = append(plans[wayInverted], s.swap(method, oppositeAssertion[s.of(method)])...)
			if c := items(n.Child("arguments")); s.of(method) == "assertEqual" && len(c) > 1 {
				plans[wayLoosened] = append(plans[wayLoosened], s.replace(method.Start, n.End, "assertIsNotNone("+result(c[0], c[1])+")")...)
			}
		}
	}
}

var (
	pytestSection = regexp.MustCompile(`(?m)^\[(pytest|tool:pytest|tool\.pytest(\.ini_options)?)\]\n`)
	addopts       = regexp.MustCompile(`(?m)^addopts *= *(\[|"""|'''|"|')?`)
)

// addOptions adds a flag for each value to addopts, in the config that pytest reads.
func (b breakage) addOptions(flag string, values []string) []splice {
	flags := flag + strings.Join(values, " "+flag)
	for _, file := range []string{"pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"} {
		s := b.source(file)
		section, option := pytestSection.FindStringIndex(s.text), addopts.FindStringIndex(s.text)
		switch {
		case section == nil:
		case option != nil && s.text[option[1]-1] == '[':
			return s.insert(option[1], quoted(flag, values)+", ")
		case option != nil:
			return s.insert(option[1], flags+" ")
		case strings.HasSuffix(file, ".toml"):
			return s.insert(section[1], fmt.Sprintf("addopts = [%s]\n", quoted(flag, values)))
		default:
			return s.insert(section[1], "addopts = "+flags+"\n")
		}
	}
	return b.source("pytest.ini").extend("[pytest]\naddopts = " + flags + "\n")
}
