package hook

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

func TestCountingOfBlocks(t *testing.T) {
	type problems = map[string]int
	same := func(n int) []problems { return slices.Repeat([]problems{{"lint": 2}}, n) }
	var shrinking []problems
	for size := 20; size > 12; size-- {
		shrinking = append(shrinking, problems{"lint": size})
	}
	// Each letter is one reply: b blocks and names the way out, u ends the turn as unverified, and . ends it silently.
	for name, c := range map[string]struct {
		stops []problems
		want  string
	}{
		"nothing is wrong":                     {[]problems{nil}, "."},
		"the problem is fixed":                 {append(same(1), nil), "b."},
		"no progress":                          {same(4), "bbbu"},
		"progress starts the count again":      {append(same(3), problems{"lint": 1}), "bbbb"},
		"another problem is no progress":       {append(same(3), problems{"lint": 2, "test": 1}), "bbbu"},
		"the total is bounded":                 {shrinking, "bbbbbbbu"},
		"an unresolved problem does not block": {same(5), "bbbuu"},
		"a new problem blocks the next turn":   {append(same(4), problems{"lint": 2, "test": 1}), "bbbub"},
	} {
		m, got := &memory{}, ""
		for _, open := range c.stops {
			switch reply := m.blockOrEnd(&stopReport{open: open}); {
			case strings.Contains(reply.Block, "revalidate note --kind failure"):
				got += "b"
			case strings.Contains(reply.Notice, "unverified"):
				got += "u"
			default:
				got += "."
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOnlyNewSymptomsAreNews(t *testing.T) {
	failure := func(output string) *result.Unit {
		u := &result.Unit{State: depgraph.Failed, Receipt: &depgraph.Receipt{}, Failure: &result.Failure{Log: []byte(output)}}
		for _, m := range regexp.MustCompile(`(?m)^(\S+):(\d+): (.*)`).FindAllStringSubmatch(output, -1) {
			line, _ := strconv.Atoi(m[2])
			u.Findings = append(u.Findings, depgraph.Finding{File: m[1], Line: line, Message: m[3]})
		}
		return u
	}
	for _, c := range []struct {
		before, now string
		isNews      bool
	}{
		{"", "", false},
		{"old.go", "old.go", false},
		{"old.go", "a.go\nold.go", true},
		{"a.go\nold.go", "old.go", false},
		{"a.py:3: unused os\nFound 1 error", "a.py:9: unused os\nFound 1 error", false},
		{"a.py:3: unused os\nb.py:1: unused os\nerror: 2 errors", "a.py:3: unused os\nerror: 1 error", false},
		{"a.py:3: unused os", "a.py:3: unused os\na.py:7: unused os", true},
		{"a.py:3: unused os", "b.py:3: unused os", true},
		{"a.py:3: unused os\n 3 | import os", "a.py:4: unused os\n 3 | import re\n 4 | import os", false},
		{"a.go:3: x redeclared at a.go:1", "a.go:5: x redeclared at a.go:2", false},
		{"a.go:3: got 3, want 4", "a.go:3: got 5, want 4", true},
		{"a.go:3: got 3\nFAIL a 0.1s", "a.go:3: got 3\nFAIL a 0.3s\n--- FAIL: TestB", true},
		{"one ... FAIL\nRan 1 test in 0.2s", "one ... FAIL\ntwo ... ok\nRan 2 tests in 0.3s", false},
		{"b.go:3: unused", "a.go\nb.go:3: unused", true},
		{"1 failed, 2 passed", "2 failed, 1 passed", true},
		{"2 failed, 1 passed", "1 failed, 3 passed", false},
		{"t.py F. [100%]\nFAILED t.py::a", "t.py F.. [100%]\nFAILED t.py::a", false},
		{"ok a\nb: bad", "ok a, but 1 error\nb: bad", true},
		{"Checking a... FAILED\nChecking b... ok", "Checking a... FAILED\nChecking b... bad", true},
		{"port:8080 is closed", "port:9090 is closed", true},
	} {
		a, same := &attribution{changes: []depgraph.Change{{Path: "a.go"}}}, strings.NewReplacer()
		if news := a.news(symptomsOf(failure(c.now), false, same), keysOf(symptomsOf(failure(c.before), false, same))); len(news) > 0 != c.isNews {
			t.Errorf("%q after %q: the news is %+v", c.now, c.before, news)
		}
	}
}
