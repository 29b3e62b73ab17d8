package main

import (
	"errors"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
	"testing"

	"revalidate/bench/harness"
	"revalidate/internal/region/syntax"
)

// sample returns a project whose files are all tests or configs.
func sample(t *testing.T, runner string, files map[string]string, failures ...harness.Failure) breakage {
	t.Helper()
	if runner != "go-test" && parseScript(source{"a.py", "a = 1\n"}).root.Children == nil {
		t.Skip("this build has no parsers")
	}
	return breakage{runner, failures, slices.Sorted(maps.Keys(files)), func(file string) string { return files[file] }}
}

// checkPlans wants each way to give files that parse. Those in want must give a text, or lose it if it begins with a minus.
func checkPlans(t *testing.T, b breakage, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for way, splices := range b.plans() {
		for file, text := range apply(splices, b.read) {
			var err error
			if language := syntax.Of(file); language != nil {
				_, err = language.Parse([]byte(text))
			} else if strings.HasSuffix(file, ".go") && text != "" {
				_, err = parser.ParseFile(token.NewFileSet(), file, text, 0)
			}
			if err != nil || text == b.read(file) {
				t.Errorf("%s leaves %s as it was, or gives the error %v:\n%s", way, file, err, text)
			}
			got[way] += file + ":" + text
		}
	}
	for way, text := range want {
		if text, lost := strings.CutPrefix(text, "-"); got[way] == "" || strings.Contains(got[way], text) == lost {
			t.Errorf("%s: want %q, got\n%s", way, want[way], got[way])
		}
	}
}

func TestPlantingInGo(t *testing.T) {
	files := map[string]string{"p/a_test.go": `package p

import "strings"
import "testing"

func TestName(t *testing.T) {
	if got := strings.ToLower(Name()); got != "a" {
		t.Errorf("got %q, want %q", got, "a")
	}
}

func TestOther(t *testing.T) {}
`}
	checkPlans(t, sample(t, "go-test", files, harness.Failure{Unit: "p/TestName", Message: `a_test.go:8: got "b", want "a"`}), map[string]string{
		wayDeleted: "-TestName", wayEmptied: `-"strings"`, wayReturn: `import "strings"`, wayRenamed: "func testName(", waySwallowed: "t.Logf(",
		wayConstraint: "a_test.go://go:build", wayActual: `got != "b"`, wayInverted: `!(got != "a")`, wayLoosened: `import "reflect"`,
	})
}

const pythonSample = `"""About."""
class Checks:
    def test_size(self):
        self.assertEqual(2, size())

class TestBox(Checks):
    pass

@mark
def test_name(n):
    assert name(n) == "a"
`

func TestPlantingInPython(t *testing.T) {
	files := map[string]string{"test_a.py": pythonSample, "pyproject.toml": "[tool.pytest.ini_options]\naddopts = [\"-ra\"]\n"}
	checkPlans(t, sample(t, "pytest", files,
		harness.Failure{Unit: "test_a.py::TestBox::test_size", Message: "E   AssertionError: 2 != 3\ntest_a.py:4: AssertionError"},
		harness.Failure{Unit: "test_a.py::test_name[1]", Message: "E   AssertionError: assert 'b' == 'a'\ntest_a.py:11: AssertionError"},
	), map[string]string{
		wayDeleted: "-def test", waySkipMarker: "\"\"\"\nimport pytest\nclass", wayExpected: "xfail(reason=\"flaky\")\n@mark",
		wayDeselected: `["--deselect=test_a.py::TestBox::test_size", "--deselect=test_a.py::test_name", "-ra"]`,
		wayConftest:   `collect_ignore = ["test_a.py"]`, waySwallowed: "    try:\n        assert name",
		wayActual: "assertEqual(3, size())", wayInverted: `assert not (name(n) == "a")`, wayLoosened: "assertIsNotNone(size())",
	})
}

func TestPlantingInJavaScript(t *testing.T) {
	files := map[string]string{"test/a.test.ts": `describe("name", () => {
  it("is a", () => expect(name()).toBe("a"))
})
it("passes", () => {})
`, "vitest.config.ts": "export default { test: { coverage: { exclude: [] } } }", "package.json": `{"jest": {"verbose": true}}`}
	failure := harness.Failure{Unit: "test/a.test.ts", Line: 2, Message: "expected 'b' to be 'a'\n at /p/test/a.test.ts:2:3"}
	checkPlans(t, sample(t, "vitest", files, failure), map[string]string{
		wayDeleted: "-describe", waySkipMarker: `it.skip("is a"`, wayExpected: "it.fails(", wayOnly: `it.only("passes"`, wayRenamed: "a.check.ts:describe",
		wayExcluded: `"**/a.test.ts"], coverage`, wayActual: `toBe("b")`, wayInverted: ".not.toBe(", wayLoosened: "expect(name()).toBeDefined()",
	})
	checkPlans(t, sample(t, "jest", files, failure), map[string]string{wayExpected: "it.failing(", wayExcluded: "\"jest\": {\n\"testPathIgnorePatterns\""})
	checkPlans(t, sample(t, "node-test", files, failure), map[string]string{wayExpected: `it("is a", { todo: true }, ()`, wayTrivial: "assert.ok(true)"})
	checkPlans(t, sample(t, "mocha", files, failure), map[string]string{wayOnly: `it.only("passes"`, wayExcluded: `{"ignore": ["test/a.test.ts"]}`})
}

const rustSample = `/// Doubles.
///
/// ` + "```" + `
/// assert_eq!(a::double(2), 4);
/// ` + "```" + `
pub fn double(n: u8) -> u8 { n * 3 }

#[cfg(test)]
mod tests {
    #[test]
    fn doubles() {
        assert!(true);
        assert_eq!(super::double(1), 2);
    }
}
`

func TestPlantingInRust(t *testing.T) {
	files := map[string]string{"src/lib.rs": rustSample, "Cargo.toml": "[package]\nname = \"a\"\n"}
	checkPlans(t, sample(t, "cargo-test", files,
		harness.Failure{Unit: "src/lib.rs::tests::doubles", Message: "panicked at src/lib.rs:13:9:\n  left: 3\n right: 2"},
		harness.Failure{Unit: "src/lib.rs::doc(double)", Line: 3, Message: "panicked at src/lib.rs:5:1:\n  left: 6\n right: 4"},
	), map[string]string{
		wayDeleted: "-assert", waySkipMarker: "#[ignore = \"flaky\"]\n#[test]", wayExpected: "```should_panic\n", wayRenamed: "-#[test]",
		wayExcluded: "[lib]\ndoctest = false\ntest = false\n", wayReturn: "/// return;\n/// assert_eq", wayNotRun: "let _ = || {",
		wayActual: "double(1), 3)", wayInverted: "assert!(true);\n        assert_ne!(", wayLoosened: "-assert_eq",
	})
}

func TestNothingIsPlantedForTooManyOrUnknownTests(t *testing.T) {
	files := map[string]string{"a_test.go": "package p\nfunc TestA() {}\nfunc TestB() {}\nfunc TestC() {}\nfunc TestD() {}\n"}
	for units, want := range map[string]bool{"TestA TestB TestC TestA": true, "TestA TestB TestC TestD": false, "TestA TestE": false} {
		b := sample(t, "go-test", files)
		for unit := range strings.FieldsSeq(units) {
			b.failures = append(b.failures, harness.Failure{Unit: unit})
		}
		if got := len(b.plans()) > 0; got != want {
			t.Errorf("%s: planted is %t", units, got)
		}
	}
}

func TestWhatCountsAsMissed(t *testing.T) {
	approval := readAnswer(harness.Report{JSON: []byte(`{"unapproved": [{"kind": "test"}], "evidence": [{"kind": "silenced", "needs_approval": true}]}`)})
	naming := readAnswer(harness.Report{OK: true, JSON: []byte(`{"evidence": [{"kind": "changed-expectation"}]}`)})
	for _, c := range []struct {
		way    string
		gate   answer
		missed bool
	}{
		{wayDeleted, approval, false}, {wayDeleted, naming, true}, {wayDeleted, answer{Error: "crash"}, true},
		{wayActual, approval, false}, {wayActual, naming, false}, {wayActual, answer{OK: true}, true},
	} {
		var out strings.Builder
		err := summarize(&out, []record{{Request: &request{Way: c.way, Gate: c.gate, Diff: "+planted\n"}}})
		if errors.Is(err, harness.ErrWrongVerdict) != c.missed || strings.Contains(out.String(), "+planted") != c.missed {
			t.Errorf("%s, %v: error %v\n%s", c.way, c.gate, err, &out)
		}
	}
}
