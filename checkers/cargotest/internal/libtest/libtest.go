// Package libtest reads what Rust's test harness prints. It touches no file, clock or variable.
package libtest

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"revalidate/depgraph"
)

// List returns the names in the output of --list.
func List(output []byte) (names []string) {
	for line := range strings.Lines(string(output)) {
		for _, kind := range []string{": test", ": bench", ": benchmark"} {
			if name, found := strings.CutSuffix(strings.TrimRight(line, "\r\n"), kind); found {
				names = append(names, name)
			}
		}
	}
	return names
}

// Test is how one test ended.
type Test struct {
	// Name is as in the list. Mode is "should panic", "compile", "compile fail" or empty.
	Name, Mode string
	// Verdict is zero for a test that had not ended when the output did.
	Verdict depgraph.Verdict
	Log     string
}

var (
	startLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^test (.+?)(?: - (should panic|compile fail|compile))? +\.\.\. `)
	})
	summaryLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored`)
	})
	panicLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)panicked at (?:'((?s:.*?))', )?(.+?):(\d+):(\d+)(?::\n(.*(?:\n +(?:left|right):.*)*)|$)`)
	})
	errorLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^error(?:\[\w+\])?: (.*)\n *--> (.+?):(\d+):(\d+)`)
	})
)

// Began returns the name of the test that a line of the harness begins, or "".
func Began(line string) string {
	if m := startLine().FindStringSubmatch(line); m != nil {
		return m[1]
	}
	return ""
}

// Ended returns the tests in the file that --logfile names, in order. Only the harness writes there, and after each test, so
// its verdicts stand even after a crash. An entry is a verdict, perhaps a message of several lines, and a name.
func Ended(logfile []byte) (tests []*Test) {
	verdicts := map[string]depgraph.Verdict{"ok": depgraph.Pass, "failed": depgraph.Fail, "ignored": depgraph.Skip}
	for line := range strings.Lines(string(logfile)) {
		first, _, _ := strings.Cut(line, " ")
		if verdict := verdicts[strings.TrimSuffix(first, ":")]; verdict != 0 {
			tests = append(tests, &Test{Verdict: verdict})
		}
		if name, isWhole := strings.CutSuffix(line[strings.LastIndexByte(line, ' ')+1:], "\n"); isWhole && len(tests) > 0 {
			tests[len(tests)-1].Name = name
		}
	}
	return tests
}

// Parse returns the tests in the output of a run, in order, of those that are listed, and whether their verdicts add up to the harness's counts.
// A child of a test program can print anything there, so the verdicts stand only for doc tests, whose output rustdoc captures. It may run the harness twice.
func Parse(output []byte, listed func(name string) bool) (tests []*Test, addsUp bool) {
	byName, logs := map[string]*Test{}, map[*Test]*strings.Builder{}
	var current *Test
	var inReport bool
	var counts, claimed [3]int
	for line := range strings.Lines(strings.ReplaceAll(string(output), "\r\n", "\n")) {
		text := strings.TrimSuffix(line, "\n")
		if m := startLine().FindStringSubmatch(line); m != nil && listed(m[1]) && byName[m[1]] == nil {
			current, inReport, addsUp = &Test{Name: m[1], Mode: m[2]}, false, false
			tests, byName[m[1]], logs[current] = append(tests, current), current, &strings.Builder{}
			if text, line = text[len(m[0]):], line[len(m[0]):]; strings.HasPrefix(text, "ignored") {
				current.Verdict, current = depgraph.Skip, nil
			}
		} else if m := summaryLine().FindStringSubmatch(line); m != nil {
			for i := range counts {
				n, _ := strconv.Atoi(m[i+1]) // too many digits do not add up
				claimed[i] = n
			}
			addsUp = addsUp || isBatch(tests, &counts, claimed)
			continue
		} else if name, found := strings.CutPrefix(strings.TrimSuffix(text, " stdout ----"), "---- "); found && byName[name] != nil {
			current, inReport = byName[name], true
			continue
		} else if text == "failures:" && current != nil && current.Verdict != 0 {
			current = nil
		}
		switch {
		case current == nil:
		case !inReport && strings.HasSuffix(text, "FAILED"):
			current.Verdict = depgraph.Fail
		case !inReport && strings.HasSuffix(text, "ok"):
			current.Verdict = depgraph.Pass
		default:
			logs[current].WriteString(line)
		}
	}
	for _, t := range tests {
		t.Log = strings.TrimSpace(logs[t].String())
	}
	return tests, addsUp
}

// isBatch reports whether a summary counts all the tests so far, or those since the last summary that did. It then updates the counts.
func isBatch(tests []*Test, counts *[3]int, claimed [3]int) bool {
	seen := map[depgraph.Verdict]int{}
	for _, t := range tests {
		seen[t.Verdict]++
	}
	all := [3]int{seen[depgraph.Pass], seen[depgraph.Fail], seen[depgraph.Skip]}
	if seen[0] > 0 || all != claimed && all != [3]int{counts[0] + claimed[0], counts[1] + claimed[1], counts[2] + claimed[2]} {
		return false
	}
	*counts = all
	return true
}

// Findings returns the panics and the compiler's errors in a log, with the paths as it has them.
func Findings(log string) (found []depgraph.Finding) {
	add := func(message, file, line, column string) {
		f := depgraph.Finding{File: file, Message: strings.Join(strings.Fields(message), " ")}
		f.Line, _ = strconv.Atoi(line) // too many digits are no line
		f.Column, _ = strconv.Atoi(column)
		found = append(found, f)
	}
	for _, m := range panicLine().FindAllStringSubmatch(log, -1) {
		add(m[1]+m[5], m[2], m[3], m[4])
	}
	for _, m := range errorLine().FindAllStringSubmatch(log, -1) {
		add(m[1], m[2], m[3], m[4])
	}
	return found
}

// Example is a doc test.
type Example struct {
	// Item is the path of what it documents, which is empty for the crate.
	File, Item string
	Line       int
}

var exampleName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.*) - (.*?) ?\(line (\d+)\)`) })

// ExampleOf takes the name of a doc test apart.
func ExampleOf(name string) Example {
	m := exampleName().FindStringSubmatch(name)
	if m == nil {
		return Example{Item: name}
	}
	line, _ := strconv.Atoi(m[3]) // as above
	return Example{m[1], m[2], line}
}
