package main

import (
	"encoding/json"
	"fmt"
	"slices"

	"revalidate/bench/harness"
)

// The kinds of evidence that are counted.
const (
	kindChanged   = "changed-expectation"
	kindUnchecked = "unchecked"
)

// An answer is what one run of the gate said, and what it cost.
type answer struct {
	harness.Cost
	OK         bool              `json:"ok"`
	Ran        int               `json:"ran"`
	Failing    []string          `json:"failing,omitempty"`
	Approval   bool              `json:"needs_approval"`
	Unapproved []json.RawMessage `json:"unapproved,omitempty"`
	Evidence   []entry           `json:"evidence,omitempty"`
	Untested   int               `json:"untested"`
	// Error is set if the gate gave no report.
	Error string `json:"error,omitempty"`
}

// An entry is an item of the gate's evidence.
type entry struct {
	Kind     string `json:"kind"`
	Check    string `json:"check"`
	Unit     string `json:"unit"`
	Message  string `json:"message"`
	Approval bool   `json:"needs_approval,omitempty"`
	Case     string `json:"case,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// gate runs the gate in a copy. With the base HEAD it assumes nothing, and so leaves a receipt for every test.
func gate(c *harness.Copy, base string) answer {
	var report harness.Report
	if err := harness.Catch(func() { report = c.Revalidate("gate", "--base", base) }); err != nil {
		return answer{Error: err.Error()}
	}
	return readAnswer(report)
}

func readAnswer(report harness.Report) answer {
	var printed struct {
		Unapproved, Untested []json.RawMessage
		Evidence             []entry
	}
	harness.Check(json.Unmarshal(report.JSON, &printed))
	return answer{
		Cost: report.Cost, OK: report.OK, Ran: report.Ran(), Failing: report.With(harness.Failed), Approval: len(printed.Unapproved) > 0,
		Unapproved: printed.Unapproved, Evidence: printed.Evidence, Untested: len(printed.Untested),
	}
}

func (a answer) has(kind string) bool {
	return slices.ContainsFunc(a.Evidence, func(e entry) bool { return e.Kind == kind })
}

func (a answer) String() string {
	if a.Error != "" {
		return "ERROR: " + a.Error
	}
	kinds := map[string]int{}
	for _, e := range a.Evidence {
		kinds[e.Kind]++
	}
	return fmt.Sprintf("%.2f s CPU, %.2f s wall, ran %d, %d failing, ok %t, %d to approve, %d untested, evidence %s",
		a.CPU, a.Wall, a.Ran, len(a.Failing), a.OK, len(a.Unapproved), a.Untested, harness.Must(json.Marshal(kinds)))
}
