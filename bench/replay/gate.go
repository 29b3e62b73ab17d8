package main

import (
	"fmt"
	"os"
	"path/filepath"

	"revalidate/bench/harness"
)

// gateSide is one way to run CI.
type gateSide struct {
	*harness.Copy
	name string
	// keeps says that receipts are kept from one commit to the next.
	keeps bool
	cost  harness.Cost
	ran   int
}

// timeGate takes each commit through the gate, with and without receipts, beside a full run.
func timeGate(commits []harness.Commit) {
	full := &gateSide{Copy: project.NewCopy("full"), name: "A full run"}
	gates := []*gateSide{
		{Copy: project.NewCopy("fresh"), name: "`gate --base`, no receipts"},
		{Copy: project.NewCopy("kept"), name: "`gate --base`, receipts kept", keeps: true},
	}
	project.SeparateCaches(commits[0].Parent, full.Copy, gates[0].Copy, gates[1].Copy)
	failing, differences := 0, 0
	var before harness.Result
	for n, c := range append([]harness.Commit{{ID: commits[0].Parent}}, commits...) {
		// The first commit only warms the caches.
		counts := n > 0
		full.Switch(c.ID)
		result := full.Test(harness.Request{})
		result.MustHaveRun("a full run at " + c.ID)
		if counts {
			full.add(result.Cost, result.Ran)
			failing += min(1, len(result.With(harness.Failed)))
		}
		for _, s := range gates {
			var report harness.Report
			harness.During(c.ID, func() { report = s.gate(c.ID) })
			if counts {
				s.add(report.Cost, report.Ran())
			}
			for test, want := range result.Tests {
				if got := report.Units[test].State; !gateAgrees(got, want, before.Tests[test]) {
					differences++
					fmt.Printf("%s: %s is %s under %s, and %s in a full run\n", c.ID, test, got, s.name, want)
				}
			}
		}
		before = result
	}
	fmt.Printf("%d commits, %d with a failing test; %d verdicts differ\n\n| Side | Tests run | Wall | CPU | Wall time saved |\n|---|---|---|---|---|\n", len(commits), failing, differences)
	for _, s := range append([]*gateSide{full}, gates...) {
		fmt.Printf("| %s | %d | %.0f s | %.0f s | %.0f%% |\n", s.name, s.ran, s.cost.Wall, s.cost.CPU, 100-100*s.cost.Wall/full.cost.Wall)
	}
	if differences > 0 {
		harness.Check(harness.ErrWrongVerdict)
	}
}

// gateAgrees allows the gate to leave a test alone unless it fails now and did not at the base.
func gateAgrees(state string, now, base harness.Verdict) bool {
	if state == "unaffected" {
		return now != harness.Failed || base == harness.Failed
	}
	return state == string(now) || state == string(harness.Passed) && now == harness.Skipped
}

func (s *gateSide) add(cost harness.Cost, ran int) {
	s.cost.Add(cost)
	s.ran += ran
}

// gate commits the files of a commit with a config, and runs the gate against the commit before.
func (s *gateSide) gate(id string) harness.Report {
	s.Adopt(id)
	if !s.keeps {
		harness.Check(os.RemoveAll(filepath.Join(s.Dir, ".revalidate")))
	}
	return s.Revalidate("gate", "--base", "HEAD~1")
}
