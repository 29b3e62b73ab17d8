package pytest

import (
	"encoding/json"
	"slices"
	"testing"

	"revalidate/checkers"
	"revalidate/depgraph"
)

func reportOf(t *testing.T, exitCode int, lines string) *report {
	t.Helper()
	var records []record
	if err := json.Unmarshal([]byte("["+lines+"]"), &records); err != nil {
		t.Fatal(err)
	}
	return readReport(&checkers.Process{ExitCode: exitCode}, [][]record{records})
}

func TestWhatAnUncollectedUnitHides(t *testing.T) {
	for listed, want := range map[string]string{
		"t/a.py::test": "", "t/a.py" + uncollected: "t/a.py::*", "t" + uncollected: "t/*", "t/conftest.py" + uncollected: "t/*", "." + uncollected: "*",
	} {
		if got := unitNamed(listed).Hides; got != want {
			t.Errorf("%q: got %q, want %q", listed, got, want)
		}
	}
}

func TestOutcomes(t *testing.T) {
	r := reportOf(t, 1, `{"collected": "broken", "verdict": "failed"}, {"collected": "a.py", "verdict": "passed"},
		{"test": "a.py::twice", "verdict": "failed"}, {"test": "a.py::twice", "verdict": "passed"}, {"test": "a.py::begun"}`)
	for unit, want := range map[string]string{"a.py::twice": "failed", "a.py::begun": "", "broken/b.py::test": "failed"} {
		if got := r.outcomeOf(unit); got == nil || got.Verdict != want {
			t.Errorf("%s: got %+v, want %q", unit, got, want)
		}
	}
	if got := r.outcomeOf("a.py::never"); got != nil {
		t.Errorf("a test that did not run has the outcome %+v", got)
	}
}

func TestExplainsExit(t *testing.T) {
	for _, c := range []struct {
		code    int
		verdict string
		want    bool
	}{{0, "passed", true}, {5, "skipped", true}, {1, "failed", true}, {1, "passed", false}, {3, "failed", false}} {
		if got := reportOf(t, c.code, `{"test": "a.py::t", "verdict": "`+c.verdict+`"}`).explainsExit(); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestInputsFollowLinksAndInheritance(t *testing.T) {
	r := reportOf(t, 0, `{"process": 7}, {"sites": [["m.py", 3]]},
		{"account": 1, "entered": [0], "links": [2], "inherits": [3], "variables": ["PWD", "MODE"]},
		{"account": 2, "files": ["data.csv", ".pytest_cache/x"], "links": [1]}, {"account": 3, "entered": [9]}`)
	table := new(checker).newInputTable(nil, r, nil)
	for inherited, want := range map[bool][]string{false: {"MODE", "data.csv", "m.py"}, true: {"MODE", "data.csv", "m.py", unobserved}} {
		set := table.inputsOf(r.processes[7], []int{1}, inherited)
		var got []string
		for n, in := range table.each(set) {
			got = append(got, in.Name)
			if onPath := in.Kind == depgraph.File || in.Kind == depgraph.Stat; onPath != (table.pathBits.Bit(n) == 1) {
				t.Errorf("%v has the wrong bit in pathBits", in)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("inherited %v: got %v, want %v", inherited, got, want)
		}
	}
}
