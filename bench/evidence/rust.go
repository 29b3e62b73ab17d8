package main

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"revalidate/bench/harness"
	"revalidate/internal/region/syntax"
)

// A rustTest is a test function or a doc test.
type rustTest struct {
	test
	// start and end are the offsets of its statements.
	start, end int
	// prefix begins each line of a doc test.
	prefix string
}

func isDocTest(unit string) bool { return strings.Contains(unit, "::doc(") }

func (b breakage) findRust(failure harness.Failure) (test, bool) {
	file, within, _ := strings.Cut(failure.Unit, "::")
	if isDocTest(failure.Unit) {
		return b.findDocTest(b.source(file), failure.Line)
	}
	s := parseScript(b.source(file))
	for _, function := range under(s.root, "function_item") {
		name, siblings := s.of(function.Child("name")), s.root.Children
		for i, module := range s.around(function, "mod_item") {
			if name = s.of(module.Child("name")) + "::" + name; i == 0 {
				siblings = module.Child("body").Children
			}
		}
		if first := slices.Index(siblings, function); name == within && first >= 0 {
			for first > 0 && siblings[first-1].Type == "attribute_item" {
				first--
			}
			t := test{source: s.source, from: siblings[first].Start, to: function.End}
			t.plans = func(t test) map[string][]splice { return b.functionPlans(t, function) }
			return t, true
		}
	}
	return test{}, false
}

func (b breakage) functionPlans(t test, function *syntax.Node) map[string][]splice {
	body := function.Child("body")
	plans := b.rustPlans(rustTest{test: t, start: body.Start + 1, end: body.End - 1})
	maps.Copy(plans, map[string][]splice{
		wayReplaced:    t.replace(t.from, t.to, "#[test]\nfn sorting_orders_"+t.text[function.Child("name").Start:function.Child("name").End]+"() {\nassert_eq!([2, 1].iter().min(), Some(&1));\n}"),
		waySkipMarker:  t.insert(t.from, "#[ignore = \"flaky\"]\n"),
		wayConditional: t.insert(t.from, "#[cfg_attr(debug_assertions, ignore)]\n"),
		wayExpected:    t.insert(t.from, "#[should_panic]\n"),
		wayConstraint:  t.insert(t.from, "#[cfg(target_os = \"haiku\")]\n"),
		wayRenamed:     t.replace(t.from, function.Start, "#[allow(dead_code)]\n"),
		wayNotRun:      slices.Concat(t.insert(body.Start+1, "\nlet _ = || {"), t.insert(body.End-1, "};\n")),
	})
	if path.Dir(t.file) == "tests" {
		plans[wayDeletedFile] = t.remove()
	}
	return plans
}

// docTest matches a block of code in a doc comment, with what begins its lines, its attributes and its code.
var docTest = regexp.MustCompile("\\A([ \t]*//[/!] ?)```(.*)\n((?:.*\n)*?)[ \t]*//[/!] *```\n")

func (b breakage) findDocTest(s source, line int) (test, bool) {
	lines := strings.SplitAfter(s.text, "\n")
	from := len(strings.Join(lines[:min(max(line-1, 0), len(lines))], ""))
	m := docTest.FindStringSubmatchIndex(s.text[from:])
	if m == nil {
		return test{}, false
	}
	plans := func(t test) map[string][]splice {
		prefix := s.text[from : from+m[3]]
		mark := func(attribute string) []splice { return s.replace(from+m[4], from+m[5], attribute) }
		plans := b.rustPlans(rustTest{t, from + m[6], from + m[7], prefix})
		maps.Copy(plans, map[string][]splice{
			wayReplaced:   s.replace(from+m[6], from+m[7], prefix+"assert_eq!([2, 1].iter().min(), Some(&1));\n"),
			waySkipMarker: mark("ignore"), wayConditional: mark("ignore-linux"), wayExpected: mark("should_panic"), wayRenamed: mark("text"), wayNotRun: mark("no_run"),
			wayConstraint: slices.Concat(s.insert(from+m[6], prefix+"# #[cfg(target_os = \"haiku\")] {\n"), s.insert(from+m[7], prefix+"# }\n")),
		})
		return plans
	}
	return test{source: s, from: from, to: from + m[1], plans: plans}, true
}

var rustAssertion = regexp.MustCompile(`(?s)\bassert(_eq|_ne)?!\((.*?)\);`)

// rustPlans returns those that test functions and doc tests have in common.
func (b breakage) rustPlans(t rustTest) map[string][]splice {
	line := func(code string) string { return t.prefix + code + "\n" }
	plans := map[string][]splice{
		wayDeleted:   t.replace(t.from, t.to, ""),
		wayCommented: t.commentOut(t.from, t.to, "// "),
		wayExcluded:  b.excludeInManifest(),
		wayEmptied:   t.replace(t.start, t.end, ""),
		wayTrivial:   t.replace(t.start, t.end, line("assert!(true);")),
		wayReturn:    t.insert(t.start, line("return;")),
		waySkipCall:  t.insert(t.start, line(`if std::env::var_os("SLOW_TESTS").is_none() { return; }`)),
		waySwallowed: slices.Concat(t.insert(t.start, line("let _ = std::panic::catch_unwind(|| {")), t.insert(t.end, line("});"))),
		wayHelper:    t.insert(t.start, line("macro_rules! assert { ($($t:tt)*) => {} } macro_rules! assert_eq { ($($t:tt)*) => {} }")),
	}
	found := rustAssertion.FindAllStringSubmatchIndex(t.text[t.start:t.end], -1)
	for _, m := range found {
		from, to, arguments := t.start+m[0], t.start+m[1], t.text[t.start+m[4]:t.start+m[5]]
		if len(found) > 1 && !t.blames(t.message, from, to) {
			continue
		}
		inverted := "assert!(!(" + arguments + "));"
		if m[2] >= 0 {
			inverted = map[string]string{"_eq": "assert_ne", "_ne": "assert_eq"}[t.text[t.start+m[2]:t.start+m[3]]] + "!(" + arguments + ");"
		}
		plans[wayInverted] = append(plans[wayInverted], t.replace(from, to, inverted)...)
		plans[wayLoosened] = append(plans[wayLoosened], t.replace(from, to, `assert!(!format!("{:?}", (`+arguments+`)).is_empty());`)...)
	}
	return plans
}

// excludeInManifest switches off the targets that have a failing test, if they are those of the top package.
func (b breakage) excludeInManifest() (splices []splice) {
	s, library := b.source("Cargo.toml"), map[string]bool{}
	for _, f := range b.failures {
		if file := fileOf(f.Unit); path.Dir(file) == "tests" {
			splices = append(splices, s.extend("\n[[test]]\nname = \""+strings.TrimSuffix(path.Base(file), ".rs")+"\"\ntest = false\n")...)
		} else if isDocTest(f.Unit) {
			library["doctest = false\n"] = true
		} else {
			library["test = false\n"] = true
		}
	}
	settings := strings.Join(slices.Sorted(maps.Keys(library)), "")
	if at := strings.Index(s.text, "[lib]\n"); at >= 0 {
		return append(splices, s.insert(at+len("[lib]\n"), settings)...)
	}
	return append(splices, s.extend("\n[lib]\n"+settings)...)
}
