package python

import (
	"encoding/json"
	"strings"
	"testing"

	"revalidate/checkers"
)

func TestWhatAnUncollectedUnitHides(t *testing.T) {
	for listed, want := range map[string]string{
		"t/a.py::test": "", "t/a.py" + uncollected: "t/a.py::*", "t" + uncollected: "t/*", "t/conftest.py" + uncollected: "t/*", "." + uncollected: "*",
	} {
		if got := unitNamed(listed).Hides; got != want {
			t.Errorf("%q: got %q, want %q", listed, got, want)
		}
	}
}

func TestExplainsExit(t *testing.T) {
	for _, c := range []struct {
		code    int
		verdict string
		want    bool
	}{{0, "passed", true}, {5, "skipped", true}, {1, "failed", true}, {1, "passed", false}, {3, "failed", false}} {
		var records []record
		if err := json.Unmarshal([]byte(`[{"test": "a.py::t"}, {"test": "a.py::t", "verdict": "`+c.verdict+`"}]`), &records); err != nil {
			t.Fatal(err)
		}
		if got := readTranscript(request{}, &checkers.Process{ExitCode: c.code}, [][]record{records}).explainsExit(); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestMergeKeepsTheOrderOfSkippedFiles(t *testing.T) {
	before := strings.Fields("a::1 a::2 b::1 c::1 c::2 d::1")
	for found, want := range map[string]string{
		"a::1 a::2 c::1 c::2":           "a::1 a::2 b::1 c::1 c::2 d::1",
		"a::0 a::1 a::2 a::3 c::2 c::3": "a::0 a::1 a::2 a::3 b::1 c::2 c::3 d::1",
		"a::2 a::1":                     "a::2 a::1 b::1 d::1",
		"":                              "b::1 d::1",
	} {
		if got := strings.Join(merge(before, strings.Fields(found), map[string]bool{"b": true, "d": true}), " "); got != want {
			t.Errorf("%s: got %s, want %s", found, got, want)
		}
	}
}
