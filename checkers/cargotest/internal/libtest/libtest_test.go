package libtest

import (
	"fmt"
	"strings"
	"testing"

	"revalidate/depgraph"
)

const failing = `
running 3 tests
test a - should panic ... ok
test b ... a child says ok
FAILED
test c ... ignored, later

failures:

---- b stdout ----
all ok
thread 'b' panicked at src/lib.rs:3:5:
no

failures:
    b

test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out
`

func isListed(name string) bool { return len(name) == 1 }

func TestParse(t *testing.T) {
	const summary = "test result: ok. %d passed; 0 failed; 0 ignored\n"
	for output, want := range map[string]string{
		failing: "a pass b fail c skip true",
		strings.ReplaceAll(failing, "\n", "\r\n"): "a pass b fail c skip true",
		"test a ... ok\ntest b ... ":              "a pass b none false",
		// rustdoc runs those that it has merged, and then the others.
		fmt.Sprintf("test a ... ok\n"+summary+"test b ... ok\n"+summary, 1, 1): "a pass b pass true",
		// A child process must not give a verdict on a test that then fails.
		"test a ... \ntest b ... ok\nok\ntest b ... FAILED\ntest result: FAILED. 1 passed; 1 failed; 0 ignored\n": "a none b fail false",
	} {
		tests, addsUp := Parse([]byte(output), isListed)
		var got []string
		for _, test := range tests {
			got = append(got, test.Name, map[depgraph.Verdict]string{0: "none", depgraph.Pass: "pass", depgraph.Fail: "fail", depgraph.Skip: "skip"}[test.Verdict])
		}
		if got = append(got, fmt.Sprint(addsUp)); strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q, for\n%s", got, want, output)
		}
	}
}

func TestEnded(t *testing.T) {
	var got []string
	for _, test := range Ended([]byte("failed: lacks the expected string\n  message: \"ok b\"\n expected: \"x\" a\nignored: later on b\nok m::c\nok m::")) {
		got = append(got, fmt.Sprint(test.Name, " ", test.Verdict))
	}
	if want := fmt.Sprintf("a %v,b %v,m::c %v, %[3]v", depgraph.Fail, depgraph.Skip, depgraph.Pass); strings.Join(got, ",") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFindingsInBothFormsOfPanic(t *testing.T) {
	tests, _ := Parse([]byte(failing), isListed)
	for _, log := range []string{tests[1].Log, "thread 'b' panicked at 'no', src/lib.rs:3:5\nnote: more"} {
		if got := Findings(log); len(got) != 1 || got[0] != (depgraph.Finding{File: "src/lib.rs", Line: 3, Column: 5, Message: "no"}) {
			t.Errorf("found %v in %q", got, log)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(failing)
	f.Fuzz(func(t *testing.T, output string) {
		tests, _ := Parse([]byte(output), isListed)
		for _, test := range append(tests, Ended([]byte(output))...) {
			if Findings(test.Log); test.Verdict == depgraph.Pass && !strings.Contains(output, "ok") {
				t.Errorf("%s passes", test.Name)
			}
		}
	})
}
