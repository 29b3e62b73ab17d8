package findings

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"revalidate/depgraph"
)

func at(file string, line, column int, message string) depgraph.Finding {
	return depgraph.Finding{File: file, Line: line, Column: column, Message: message}
}

var samples = []struct {
	output string
	want   []depgraph.Finding
}{
	{"./a.go:3:7: undefined: x\n", []depgraph.Finding{at("./a.go", 3, 7, "undefined: x")}},
	{"    a_test.go:31: see b.go:4: got 3\r\n", []depgraph.Finding{at("a_test.go", 31, 0, "see b.go:4: got 3")}},
	{"vet: /w/my app/a b.go:1:2: m", []depgraph.Finding{at("/w/my app/a b.go", 1, 2, "m")}},
	{`C:\src\a.c:1:2: error: m`, []depgraph.Finding{at(`C:\src\a.c`, 1, 2, "error: m")}},
	{"[ERROR] A.java:4: m", []depgraph.Finding{at("A.java", 4, 0, "m")}},
	{"2024/01/02 15:04:05 main.go:12: m", []depgraph.Finding{at("main.go", 12, 0, "m")}},
	{"app/(shop)/[id]/page.tsx:1:2: m", []depgraph.Finding{at("app/(shop)/[id]/page.tsx", 1, 2, "m")}},
	{"Makefile:12:\tcc -o a\nnotes.txt:7:3 apples", []depgraph.Finding{at("Makefile", 12, 0, "cc -o a"), at("notes.txt", 7, 0, "3 apples")}},
	{"man/ls.1:2:text", []depgraph.Finding{at("man/ls.1", 2, 0, "text")}},
	{"a (1).ts(3,9): error TS2322: m", []depgraph.Finding{at("a (1).ts", 3, 9, "error TS2322: m")}},
	{`C:\a.cpp(12) : warning C4101: m`, []depgraph.Finding{at(`C:\a.cpp`, 12, 0, "warning C4101: m")}},
	{"\x1b[96ma.ts\x1b[0m:\x1b[93m3\x1b[0m:\x1b[93m9\x1b[0m - \x1b[91merror\x1b(B\x1b[m m", []depgraph.Finding{at("a.ts", 3, 9, "error m")}},
	{"50%\r\x1b]8;;file:///a.c\x1b\\a.c\x1b]8;;\a:1: m", []depgraph.Finding{at("a.c", 1, 0, "m")}},
	{"a.go:1: m\na.go:1: m\na.go:1: n", []depgraph.Finding{at("a.go", 1, 0, "m"), at("a.go", 1, 0, "n")}},
	{"thread 'main' panicked at src/a.rs:2:5:\nno input", []depgraph.Finding{at("src/a.rs", 2, 5, "no input")}},
	{"F401 `os` is unused\n --> a.py:1:8\n  |", []depgraph.Finding{at("a.py", 1, 8, "F401 `os` is unused")}},
	{
		"\n/w/a.js\n   1:10  error    'x' is unused  no-unused-vars\n  12:1   warning  No console     no-console\n\n✖ 2 problems",
		[]depgraph.Finding{at("/w/a.js", 1, 10, "error 'x' is unused no-unused-vars"), at("/w/a.js", 12, 1, "warning No console no-console")},
	},
	{
		"\nIn my run.sh line 3:\necho a:1: $foo\n          ^--^ SC2154: unset\n          ^-- SC2086: quote\n\nDid you mean:",
		[]depgraph.Finding{at("my run.sh", 3, 11, "SC2154: unset"), at("my run.sh", 3, 11, "SC2086: quote")},
	},
	{
		"Traceback (most recent call last):\n  File \"<string>\", line 1\n  File \"a.py\", line 2, in f\n    x[a:1:2]\n" +
			"  File \"b.py\", line 5, in g\nKeyError: 'k'",
		[]depgraph.Finding{at("b.py", 5, 0, "KeyError: 'k'"), at("a.py", 2, 0, "KeyError: 'k'")},
	},
	{"12:30:45: started\n[12:30:45] done\n2024-01-02T15:04:05Z up\nMon Jan  2 15:04:05 2006\nat 2024-01-02T15:04:05+01:00: x", nil},
	{"http://example.com:8080: refused\nGet https://example.com/a.js:1:2: x\ndial tcp 127.0.0.1:80: refused", nil},
	{"a.go:0: m\na.go:99999999999999999999: m\nok  \tpkg\t0.1s\n:1: m\n  12:30  lunch time", nil},
}

func TestForms(t *testing.T) {
	for _, s := range samples {
		if got := Parse([]byte(s.output)); !slices.Equal(got, s.want) {
			t.Errorf("%s\ngot  %+v\nwant %+v", s.output, got, s.want)
		}
	}
}

func TestLimits(t *testing.T) {
	got := Parse([]byte("a.go:1: x" + strings.Repeat("é", 1<<20)))
	if want := "x" + strings.Repeat("é", (maxMessage-1)/2) + "…"; len(got) != 1 || got[0].Message != want {
		t.Errorf("long message: got %.600v", got)
	}
	var many []byte
	for i := range 3 * maxFindings {
		many = fmt.Appendf(many, "a.go:%d: m\n", i+1)
	}
	const quiet = maxFindings * 3 / 4
	if got := Parse(many); len(got) != quiet || got[0].Line != 1 {
		t.Errorf("kept %d findings, want the first %d", len(got), quiet)
	}
	for i := range maxFindings {
		many = fmt.Appendf(many, "b.go:%d: assertion failed\n", i+1)
	}
	if got := Parse(many); len(got) != maxFindings || got[quiet].File != "b.go" || got[quiet].Line != 1 {
		t.Errorf("kept %d findings, want %d, with the first assertions after the flood", len(got), maxFindings)
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range samples {
		f.Add([]byte(s.output))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		seen := map[depgraph.Finding]bool{}
		for _, found := range Parse(output) {
			if found.File == "" || found.Line < 1 || found.Column < 0 || seen[found] ||
				!utf8.ValidString(found.Message) || strings.ContainsAny(found.File+found.Message, "\x1b\r\n") {
				t.Fatalf("bad or repeated finding %#v", found)
			}
			seen[found] = true
		}
	})
}
