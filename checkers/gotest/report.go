package gotest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"revalidate/checkers/gotest/internal/outline"
	"revalidate/checkers/gotest/internal/transcript"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// maxPattern keeps the names of a process's tests within the system's limit for one argument.
const maxPattern = 100 << 10

// run runs tests for the core.
func (s *suite) run(ctx context.Context, r testsel.Request) *testsel.Report {
	tests, size := s.target.tests(), 0
	if !r.Whole {
		tests = nil
		for _, u := range r.Tests {
			if name := path.Base(u.Name); size+len(name) < maxPattern {
				tests, size = append(tests, name), size+len(name)+1
			}
		}
	}
	report := s.runTests(ctx, tests, r.Whole, !r.Whole && (!r.Confirming || s.timeouts > 0))
	// The core runs the whole package for a misplaced failure, except when tests were named. It would then be remembered against them.
	if !r.Whole && !s.batch.job.All && !s.ranWhole && slices.ContainsFunc(report.Outcomes, func(o *testsel.Outcome) bool { return o.Misplaced }) {
		report = s.runTests(ctx, s.target.tests(), true, false)
	}
	report.Crashed = report.Crashed || len(tests) < len(r.Tests)
	if s.tree.checker.byPackage {
		report.Outcomes, report.Crashed = []*testsel.Outcome{merge(r.Tests[0], report.Outcomes)}, false
		report.Common.Roots = append(report.Common.Roots, testsel.Module(s.target.dir, testsel.Entry))
	}
	return report
}

func (s *suite) runTests(ctx context.Context, tests []string, whole, watched bool) *testsel.Report {
	pattern := tests
	if whole {
		pattern, s.ranWhole = nil, true
	}
	e := s.execute(ctx, pattern, watched)
	if errors.Is(e.err, errStalled) && s.timeouts == 0 {
		// It may be waiting for something that another test does.
		report := s.runTests(ctx, s.target.tests(), true, false)
		for _, o := range report.Outcomes {
			stalled := e.output.Tests[path.Base(o.Unit.Name)]
			o.NeedsNeighbours = stalled != nil && stalled.Running && o.Verdict == depgraph.Pass && o.Duration < e.process.Duration
		}
		return report
	}
	if errors.Is(e.err, errStalled) {
		e.err = fmt.Errorf("stopped, since %w and another test of the package had timed out", errStalled)
	}
	if e.timedOut() || errors.Is(e.err, errStalled) {
		s.timeouts++
	}
	report := s.verdicts(e, tests)
	if traits := s.attribute(ctx, e, report); traits&outline.CountsAllocs != 0 && s.dropProbes() {
		return s.runTests(ctx, tests, whole, watched)
	}
	return report
}

// dropProbes builds the binary again without probes, unless it has none. A probe can keep a function from being inlined, and so make it allocate.
func (s *suite) dropProbes() bool {
	const why = "a test that counts allocations failed with probes, which can add to them"
	s.tree.checker.building.Lock()
	defer s.tree.checker.building.Unlock()
	if s.overlay.unprobed[s.target.dir] == why {
		return false
	}
	plain := &suite{source: s.source, batch: s.batch, overlay: s.batch.newOverlay([]*suite{s}, why), unchanged: true, links: true}
	if s.batch.goTest([]*suite{plain}, true); plain.built.Verdict != depgraph.Pass {
		return false
	}
	s.overlay, s.binary = plain.overlay, plain.binary
	return true
}

// verdicts reads how the tests of a process ended. Those that a crash kept from their turn get no outcome.
func (s *suite) verdicts(e *execution, tests []string) *testsel.Report {
	report := &testsel.Report{Process: e.process, Err: e.unrecorded}
	clean, failed, unfinished, asked := e.err == nil && e.process.ExitCode == 0, false, false, runner.Add(map[string]bool{}, tests...)
	for _, test := range e.output.Tests {
		failed, unfinished = failed || test.Verdict == depgraph.Fail, unfinished || test.Running
	}
	// A test that panics says that it failed. After any other crash, the blame is on those that were running.
	panicked := slices.ContainsFunc(e.output.Order, func(name string) bool {
		test := e.output.Tests[name]
		return test.Verdict == depgraph.Fail && !test.Running && bytes.Contains(test.Log, []byte("\npanic: ")) && !e.timedOut()
	})
	// Without a test to blame, it was start-up, TestMain or the race detector.
	blameAll := !clean && !failed && !unfinished
	needs := []string{path.Join(s.target.dir, buildName)}
	for _, name := range slices.Concat(e.output.Order, tests) {
		if !asked[name] {
			continue
		}
		test := cmp.Or(e.output.Tests[name], &transcript.Test{})
		o := &testsel.Outcome{
			Unit:    depgraph.Unit{Name: path.Join(s.target.dir, name), Needs: needs, Group: s.target.dir},
			Verdict: test.Verdict, Log: test.Log, Cases: test.Cases, Duration: max(test.Duration, time.Millisecond),
		}
		lines := test.Lines
		switch asked[name] = false; {
		case test.Verdict == depgraph.Fail:
		case test.Running && !panicked || blameAll:
			if o.Verdict, o.Err, o.Final = depgraph.Fail, e.err, e.timedOut(); clean {
				o.Err = errors.New("the test binary exited with status 0 before the test had ended")
			}
			for _, l := range e.output.Rest {
				o.Log, lines = append(o.Log, l.Text...), append(lines, l)
			}
			// If it has passed, the exit status may be that of a TestMain which expects all the tests to run.
			if o.Misplaced = blameAll && test.Verdict != 0; o.Err != nil {
				o.Verdict = 0
			} else {
				o.Log = append(o.Log, e.exitNote()...)
			}
		case test.Verdict == 0 && clean && !unfinished:
			o.Verdict, o.Log = depgraph.Skip, []byte("the test binary exited with status 0 without running the test\n")
		case test.Verdict == 0 || test.Running:
			report.Crashed = true
			continue
		}
		if o.Verdict == depgraph.Fail {
			o.Findings = s.testFindings(name, lines)
		}
		o.Log, report.Outcomes = clip(o.Log), append(report.Outcomes, o)
	}
	return report
}

// merge makes one outcome of those of a package's tests. It is skipped only if they all were.
func merge(u depgraph.Unit, outcomes []*testsel.Outcome) *testsel.Outcome {
	all := &testsel.Outcome{Unit: u, Verdict: depgraph.Skip, Own: &testsel.Activity{}}
	for _, o := range outcomes {
		all.Err, all.Duration, all.Own.Links = cmp.Or(all.Err, o.Err), all.Duration+o.Duration, append(all.Own.Links, o.Own)
		all.Log, all.Findings = append(all.Log, o.Log...), append(all.Findings, o.Findings...)
		all.Cases = append(append(all.Cases, o.Cases...), depgraph.Case{Name: path.Base(o.Unit.Name), Verdict: o.Verdict})
		if o.Verdict == depgraph.Fail || o.Verdict == depgraph.Pass && all.Verdict == depgraph.Skip {
			all.Verdict = o.Verdict
		}
	}
	if all.Log = clip(all.Log); all.Err != nil {
		all.Verdict = 0
	}
	return all
}
