// Package transcript reads the output of a test binary run with -test.v=test2json. It touches nothing.
package transcript

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
)

// marker begins the lines that package testing writes about the tests.
const marker = 0x16

var verdicts = map[string]depgraph.Verdict{"--- PASS:": depgraph.Pass, "--- FAIL:": depgraph.Fail, "--- SKIP:": depgraph.Skip}

// Test is what the output says of one top-level test.
type Test struct {
	// Verdict is zero if it never ended.
	Verdict depgraph.Verdict
	// Running says that it was running when the output ended, and Parallel that it called t.Parallel.
	Running, Parallel bool
	Duration          time.Duration
	Log               []byte
	// Lines are those of Log, without the output of the subtests that passed or were skipped.
	Lines []Line
	// Cases are its subtests, in the order in which they ended.
	Cases []depgraph.Case

	passed map[string]bool
}

// Line is a line of output with the name of the test or subtest that it belongs to.
type Line struct{ Owner, Text string }

// Transcript is the output of one process.
type Transcript struct {
	// Tests has those that started, and Order their names.
	Tests map[string]*Test
	Order []string
	// Rest is the output that belongs to no test, and Text all of it.
	Rest []Line
	Text []byte
}

// Parse splits the output by test.
func Parse(output []byte) *Transcript {
	t := &Transcript{Tests: map[string]*Test{}}
	owner := ""
	for whole := range bytes.Lines(output) {
		text, framing, framed := bytes.Cut(whole, []byte{marker})
		if len(text) > 0 {
			t.add(owner, text)
		}
		if framed {
			owner = t.frame(owner, framing)
		}
	}
	for _, test := range t.Tests {
		test.Lines = slices.DeleteFunc(test.Lines, func(l Line) bool { return test.passed[l.Owner] })
	}
	return t
}

func (t *Transcript) add(owner string, text []byte) {
	// Newer versions of package testing bracket error messages with these.
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte{0x0e}, nil), []byte{0x0f}, nil)
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	t.Text = append(t.Text, text...)
	top, _, _ := strings.Cut(owner, "/")
	if test := t.Tests[top]; test != nil {
		test.Log, test.Lines = append(test.Log, text...), append(test.Lines, Line{owner, string(text)})
	} else {
		t.Rest = append(t.Rest, Line{Text: string(text)})
	}
}

// frame reads a line that began with the marker, and returns the test that the next lines belong to.
func (t *Transcript) frame(owner string, text []byte) string {
	fields := append(strings.Fields(string(text)), "", "", "", "")
	event, name := fields[0]+" "+fields[1], fields[2]
	top, _, sub := strings.Cut(name, "/")
	if event == "=== RUN" && !sub && t.Tests[top] == nil {
		t.Tests[top], t.Order = &Test{passed: map[string]bool{}}, append(t.Order, top)
	}
	test := t.Tests[top]
	switch {
	case event == "=== NAME":
		return name
	case event == "PASS " || event == "FAIL ":
		return ""
	case test == nil:
		t.add(owner, text)
		return owner
	case event == "=== RUN" || event == "=== CONT":
		test.Running = true
		return name
	case event == "=== PAUSE":
		test.Running, test.Parallel = sub, test.Parallel || !sub
		return name
	}
	verdict := verdicts[event]
	if t.add(name, text); verdict != 0 && sub {
		test.passed[name], test.Cases = verdict != depgraph.Fail, append(test.Cases, depgraph.Case{Name: name, Verdict: verdict})
	} else if verdict != 0 {
		// A name may run more than once. One failure decides, and else one pass.
		if test.Verdict == 0 || test.Verdict == depgraph.Skip || verdict == depgraph.Fail {
			test.Verdict = verdict
		}
		spent, _ := time.ParseDuration(strings.Trim(fields[3], "()"))
		test.Running, test.Duration = false, test.Duration+spent
	}
	return name
}
