package handoff

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"revalidate/depgraph"
	"revalidate/internal/report"
)

func TestIsScratch(t *testing.T) {
	for path, want := range map[string]bool{
		"repro_crash.py": true, "tmp/a.go": true, "run.log": true, "a.go~": true, "Debug2.txt": true,
		"template.go": false, "debugger.go": false, "log/a.go": false,
	} {
		if got := isScratch(path); got != want {
			t.Errorf("isScratch(%q) = %v", path, got)
		}
	}
}

func sample() *Handoff {
	h := &Handoff{
		Base: "0123456789ab", Summary: "1 failed", Next: "revalidate log lint", Scratch: []string{"tmp.py"},
		Failures: []failure{{Unit: "lint", State: depgraph.Failed, Receipt: "rv:000000000001", New: new(true), Evidence: []string{"a.go:1: bad"}}},
		Runs:     []run{{Unit: "lint", State: depgraph.Failed}},
	}
	for i := range 100 {
		h.Changes = append(h.Changes, change{fmt.Sprintf("f%d.go", i), depgraph.Changed})
	}
	return h
}

func TestSummaryHasAFewOfEach(t *testing.T) {
	want := "# Handoff from revalidate\n\n1 failed\nNext: `revalidate log lint`\n\n" +
		"## Failures\n- `lint` failed rv:000000000001; new\n  - `a.go:1: bad`\n\n" +
		"## Changed since 0123456789ab\n- `f0.go`\n- `f1.go`\n- `f2.go`\n- and 97 more\n"
	if got := sample().Markdown(Summary, 0); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOnlyATraceHasTheRuns(t *testing.T) {
	for detail, want := range map[Detail]bool{Summary: false, Structured: false, Trace: true} {
		if got := strings.Contains(sample().Markdown(detail, 0), "## Runs"); got != want {
			t.Errorf("%s has runs: %v", detail, got)
		}
	}
}

func TestABoundCutsLongListsBeforeFailures(t *testing.T) {
	h := sample()
	var b strings.Builder
	if err := h.Print(&report.Printer{Out: &b, JSON: true, MaxBytes: 700}, Structured); err != nil {
		t.Fatal(err)
	}
	var got Handoff
	if err := json.Unmarshal([]byte(b.String()), &got); err != nil {
		t.Fatal(err)
	}
	if b.Len() > 700 || len(got.Failures) != 1 || len(got.Changes) == 0 || len(got.Changes)+got.Omitted["changes"] != 100 {
		t.Errorf("got %d bytes: %s", b.Len(), b.String())
	}
	if len(h.Changes) != 100 {
		t.Errorf("printing left the handoff with %d changes", len(h.Changes))
	}
}
