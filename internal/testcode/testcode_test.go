package testcode

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"revalidate/depgraph"
	"revalidate/internal/region/syntax"
)

func parse(t testing.TB, name, text string) *File {
	t.Helper()
	if l := syntax.Of(name); l != nil {
		if _, err := l.Parse(nil); err != nil {
			t.Skip("this build has no parser for", name)
		}
	}
	f := Parse(name, []byte(text))
	if !f.Parsed {
		t.Fatalf("%s does not parse:\n%s", name, text)
	}
	return f
}

var samples = map[string]string{
	"a_test.go": `package a

import "testing"

// FR-1
func TestA(t *testing.T) {
	t.Run("one thing", func(t *testing.T) {})
	for _, row := range []struct{ name string }{{name: "row"}} {
		t.Run(row.name, nil)
	}
}

func TestB(t *testing.T) { t.Skip() }
func Testimony()         {}
`,
	"test_a.py": `import pytest

# FR-1
def test_a():
    assert f()

@pytest.mark.skip
class TestB:
    def test_b(self):
        """FR-2"""

@pytest.fixture
def test_data(): ...
`,
	"a.test.ts": `// FR-1
describe("a", () => {
  it.each([1])('keeps %i', (x) => { expect(f(x)).toBe(x) })
  for (const x of xs) test.skip(` + "`is ${x}`" + `, () => {})
})
function shared() { it("b", () => {}) }
regex.test("c")
`,
}

func describe(f *File) (all []string) {
	for _, test := range f.Tests() {
		for _, d := range append([]*Decl{test}, test.Subtests...) {
			name := strings.ReplaceAll(strings.Join(d.Path(), "/"), depgraph.Wildcard, "*")
			all = append(all, fmt.Sprint(d.Line, " ", name, " ", d.Skipped(), " ", strings.Contains(d.AllNotes(), "FR-")))
		}
	}
	return all
}

func TestTests(t *testing.T) {
	for name, want := range map[string][]string{
		"a_test.go": {"6 TestA false true", "7 TestA/one thing false true", "8 TestA/row false true", "13 TestB true false"},
		"test_a.py": {"4 test_a false true", "9 TestB/test_b true true"},
		"a.test.ts": {"3 a/keeps * false true", "4 a/is * true true", "6 */b false false"},
	} {
		clean := parse(t, name, samples[name])
		if got := describe(clean); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
		saved := parse(t, name, "\ufeff"+strings.ReplaceAll(strings.TrimSpace(samples[name]), "\n", "\r\n"))
		if !slices.Equal(describe(saved), want) || !Compare(clean, saved).None() {
			t.Errorf("%s differs when it is saved on Windows: %q, %+v", name, describe(saved), Compare(clean, saved))
		}
	}
}

func TestCompare(t *testing.T) {
	for _, c := range []struct{ file, old, new, want string }{
		{"test_a.py", "import pytest", "import os\nimport pytest", "none"},
		{"test_a.py", "# FR-1", "def helper(): ...\ndef test_new(): ...\n", "none"},
		{"test_a.py", "def test_a():", "def test_a() -> None:\n    'Says why.'", "none"},
		{"test_a.py", "assert f()", "assert g()\n    assert f()\n    for x in y:\n        g(x)", "none"},
		{"test_a.py", "assert f()", "return\n    assert f()", "test_a"},
		{"test_a.py", "assert f()", "assert f() or g()", "test_a"},
		{"test_a.py", "assert f()", "assert g()", "test_a"},
		{"test_a.py", "@pytest.fixture", "def test_a(): pass\n@pytest.fixture", "test_a"},
		{"test_a.py", "# FR-1", "def f(): return True\n", "others"},
		{"test_a.py", "# FR-1", "pytestmark = pytest.mark.skip\n", "others"},
		{"test_a.py", "# FR-1", "@pytest.fixture(autouse=True)\ndef stop(): ...\n", "others"},
		{"test_a.py", "@pytest.mark.skip", "", "others"},
		{"a_test.go", `import "testing"`, `import ("os"; "testing")` + "\nfunc TestC(*testing.T) {}", "none"},
		{"a_test.go", `{name: "row"}`, `{name: "new"}, {name: "row"}, {"last"},`, "none"},
		{"a_test.go", "t.Skip()", "t.Skip(); more()", "none"},
		{"a_test.go", "t.Skip()", "more(); t.Skip()", "TestB"},
		{"a.test.ts", "[1]", "[0, 1, 2]", "none"},
		{"a.test.ts", "[1]", "[2]", "keeps \x01"},
		{"a.test.ts", "toBe(x) }", "toBe(x); more() }", "none"},
		{"a.test.ts", "toBe(x)", "toBe([x, 1])", "keeps \x01"},
		{"a_test.go", `"row"`, `"other"`, "TestA"},
		{"a_test.go", "package a", "//go:build never\n\npackage a", "others"},
		{"a_test.go", "func Testimony()", "func TestMain(*testing.M) {}\nfunc Testimony()", "others"},
		{"a.test.ts", "  it.each", "  it('new', () => {})\n  describe('more', () => { beforeEach(f) })\n  it.each", "none"},
		{"a.test.ts", "'keeps %i'", `"keeps %i"`, "none"},
		{"a.test.ts", "  it.each", "  it.only('new', () => {})\n  it.each", "others"},
		{"a.test.ts", "describe(", "describe.skip(", "others"},
		{"a.test.ts", "// FR-1", "vi.mock('./f')", "others"},
	} {
		changes := Compare(parse(t, c.file, samples[c.file]), parse(t, c.file, strings.Replace(samples[c.file], c.old, c.new, 1)))
		got := "none"
		if changes.Others {
			got = "others"
		} else if len(changes.Tests) > 0 {
			got = changes.Tests[0].Name
		}
		if got != c.want {
			t.Errorf("%s with %q for %q: %s, want %s", c.file, c.new, c.old, got, c.want)
		}
	}
}

func TestAssertsNothing(t *testing.T) {
	frames := map[string][2]string{
		"test_a.py": {"from shop import f, g\nfrom helpers import elsewhere\ndef check(x):\n    pass\ndef same(x):\n    assert x\ndef test_a():\n    %s\n", "assert f() == 1"},
		"a.test.js": {"import { f, g } from './shop'\nconst check = (x) => {}\nit('a', () => { %s })", "expect(f()).toBe(1)"},
		"a_test.go": {"package a\nfunc check(t *testing.T) {}\nfunc TestA(t *testing.T) { %s }", "if f() != 1 { t.Fatal() }"},
	}
	for file, bodies := range map[string]map[string]bool{
		"test_a.py": {
			"pass": true, "f()": true, "f(); g()": true, "assert True": true, "assert f() or True": true, "x = f(); assert x == x": true, "check(f())": true, "print(f())": true,
			"return\n    assert f() == 1": true, "if False:\n        assert f() == 1": true, "with suppress(Exception):\n        assert f() == 1": true,
			"assert f() > 0": false, "same(f() == 1)": false, "elsewhere(f())": false, "with pytest.raises(E):\n        f()": false, "m.assert_called_with(1)": false,
			"try:\n        assert f() == 1\n    except KeyError:\n        pass": false, "if slow:\n        return\n    assert f() == 1": false,
		},
		"a.test.js": {
			"": true, "f(); g()": true, "expect(f())": true, "expect(1).toBe(1)": true, "check(f())": true, "try { expect(f()).toBe(1) } catch {}": true, "if (true) return; expect(f()).toBe(1)": true,
			"expect(f()).toBeDefined()": false, "expect(f()).to.be.ok": false, "try { f() } catch (e) { expect(e).toBe(1) }": false,
		},
		"a_test.go": {
			"": true, "f(); g()": true, "if f() != 1 { t.Log() }": true, "if 1+1 != 2 { t.Fatal() }": true, "if false && f() != 1 { t.Fatal() }": true, "check(t)": true, "assert.True(t, true)": true,
			"if f() < 0 { t.Fail() }": false, "elsewhere(t)": false, "assert.Equal(t, 1, f())": false,
		},
	} {
		before := parse(t, file, fmt.Sprintf(frames[file][0], frames[file][1]))
		for body, want := range bodies {
			now := parse(t, file, fmt.Sprintf(frames[file][0], body))
			if got := AssertsNothing(now.Tests()[0], []*File{now}, before.Tests()[0], []*File{before}); got != want {
				t.Errorf("%s with %q: %v, want %v", file, body, got, want)
			}
		}
	}
}

func TestPrune(t *testing.T) {
	for _, c := range []struct {
		file, text string
		line       int
		want       string
	}{
		{"test_a.py", "from m import kept, gone\ndef helper(): gone()\ndef test_a():\n    helper()\ndef test_b(): kept()\n", 1, "from m import kept, kept\npass\npass\n\ndef test_b(): kept()\n"},
		{"test_a.py", "import gone\nclass TestA:\n    X = gone\n    def test_a(self): ...\n", 1, "pass\npass\n\n\n"},
		{"a_test.go", "package a\nimport (\n\"os\"\n\"testing\"\n)\nfunc TestA(*testing.T) { gone(os.Args) }\nfunc TestB(*testing.T) {}\n", 6, "package a\nimport (\n\n\"testing\"\n)\n\nfunc TestB(*testing.T) {}\n"},
		{"a.test.js", "import { gone } from './m'\ndescribe('d', () => {\nit('a', () => gone())\nit('b', () => {})\n})\n", 1, ";\ndescribe('d', () => {\n;\nit('b', () => {})\n})\n"},
	} {
		f := parse(t, c.file, c.text)
		p := &Pruner{Files: []*File{f}}
		missing := func(name string) bool { return name == "gone" }
		if !p.Prune(f, c.line, "why", missing) || string(p.Text(f)) != c.want || p.Why[f.Tests()[0]] != "why" {
			t.Errorf("pruning line %d of %q gives %q, want %q", c.line, c.text, p.Text(f), c.want)
		}
	}
}

func TestWithOldDoctests(t *testing.T) {
	parse(t, "a.py", "")
	const before = "def f():\n    '''\n    >>> f()\n    1\n    '''\n    return 1\n"
	for now, want := range map[string]string{
		strings.ReplaceAll(before, "1", "2"):                        strings.Replace(before, "return 1", "return 2", 1),
		"def f():\n    return 2\n":                                  strings.Replace(before, "return 1", "return 2", 1),
		strings.Replace(before, "    >>>", "    More.\n    >>>", 1): "",
		"def g():\n    return 2\n":                                  "",
	} {
		if got := string(WithOldDoctests([]byte(before), []byte(now))); got != want {
			t.Errorf("%q gives %q, want %q", now, got, want)
		}
	}
}

func TestSuppressionsAreInComments(t *testing.T) {
	parse(t, "a.py", "")
	for file, text := range map[string]string{
		"a.py": "s = '# noqa'\nx = 1  # type: ignore[misc]\n", "a.ts": "const s = '// @ts-ignore'\n/* eslint-disable no-eval */\n", "a.go": "package a; const s = \"//nolint\"\nvar x int //nolint:unused\n",
	} {
		if found := Suppressions(file, []byte(text)); len(found) != 1 || found[0].Line != 2 || !strings.Contains(found[0].Text, found[0].Marker) {
			t.Errorf("%s has %+v", file, found)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range samples {
		f.Add(text, 3)
	}
	f.Fuzz(func(t *testing.T, text string, line int) {
		for name := range samples {
			file := Parse(name, []byte(text))
			Suppressions(name, []byte(text))
			if file.Parsed && !Compare(file, Parse(name, []byte(text))).None() {
				t.Errorf("%s differs from itself", name)
			}
			for _, d := range file.Tests() {
				if AssertsNothing(d, []*File{file}, d, []*File{file}) {
					t.Errorf("%s has lost its assertions without changing", d.Name)
				}
			}
			p := &Pruner{Files: []*File{file}}
			if p.Prune(file, line, "why", func(string) bool { return false }); strings.Count(string(p.Text(file)), "\n") != strings.Count(string(file.text), "\n") {
				t.Errorf("pruning %s moves its lines", name)
			}
		}
		if WithOldDoctests([]byte(text), []byte(text)) != nil {
			t.Error("unchanged doctests are put back")
		}
	})
}
