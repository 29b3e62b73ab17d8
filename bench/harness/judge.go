package harness

import (
	"maps"
	"slices"
)

// A Judge compares revalidate's verdicts with the plain runner's after a change that may break tests.
// It tells a real difference from a flaky test by running both again.
type Judge struct {
	// Passing and Failing are the tests that passed and failed before the change.
	Passing, Failing []string
	// Plain runs the plain runner, on all tests unless some are named. Ours runs revalidate.
	Plain func(tests ...string) Result
	Ours  func(flags ...string) Report
}

// NewJudge returns a judge for two copies that get the same changes.
func NewJudge(plain, ours *Copy) Judge {
	return Judge{
		Plain: func(tests ...string) Result { return plain.Test(Request{Tests: tests}) },
		Ours: func(flags ...string) Report {
			if ours.Timeout > 0 {
				// A change that hangs every test would cost a timeout for each. The budget leaves
				// such tests stale, and does not touch the passes that are reused.
				flags = append(flags, "--budget="+(3*ours.Timeout).String())
			}
			return ours.Revalidate("run", flags...)
		},
	}
}

// Comparison is how the two sides' verdicts differ after one change.
type Comparison struct {
	// Failed counts the tests that the plain runner fails and that did not fail before, flaky ones aside.
	Failed int `json:"failed,omitempty"`
	// Ran counts the tests that revalidate ran, out of Tests, and Unfinished those that its budget left stale.
	Ran        int `json:"ran,omitempty"`
	Tests      int `json:"tests,omitempty"`
	Unfinished int `json:"unfinished,omitempty"`
	// Missed are failing tests that revalidate reports as passed, or not at all. Reused counts those that it did not run.
	Missed []string `json:"missed,omitempty"`
	Reused int      `json:"reused,omitempty"`
	// Alarms are tests that the plain runner passes and revalidate does not, even on a retry.
	Alarms []string `json:"alarms,omitempty"`
	// Flaky are tests on which the sides differed, until the plain runner changed its verdict.
	Flaky []string `json:"flaky,omitempty"`
	// Retried are tests that the plain runner passes, and revalidate only on a retry.
	Retried []string `json:"retried,omitempty"`
}

// confirmations is how many more times the plain runner must give a verdict for a difference to be real.
const confirmations = 2

// Breaks says whether the plain runner fails a test that did not fail before.
func (j Judge) Breaks(plain Result) bool { return len(j.newlyFailing(plain)) > 0 }

func (j Judge) newlyFailing(plain Result) []string {
	died := plain.failsWithoutCause()
	failing := slices.DeleteFunc(plain.With(Failed), func(test string) bool { return slices.Contains(j.Failing, test) })
	for _, test := range j.Passing {
		if plain.Tests[test] == "" && (died || plain.verdict(test) == Failed) {
			failing = append(failing, test)
		}
	}
	return failing
}

// Compare runs revalidate, and compares its report with a run of the plain runner on the same files.
func (j Judge) Compare(plain Result) Comparison {
	ours := j.Ours()
	c := Comparison{Ran: ours.Ran(), Tests: len(ours.Units)}
	for _, u := range ours.Units {
		if u.State == "stale" {
			c.Unfinished++
		}
	}
	plain = j.complete(plain, ours)
	c.Missed, c.Alarms = Differences(plain, ours)
	for i := 0; i < confirmations && len(c.Missed)+len(c.Alarms) > 0; i++ {
		if again := j.Plain(); !again.Hung {
			missed, alarms := Differences(j.complete(again, ours), ours)
			c.Missed, c.Alarms = keep(c.Missed, missed, &c.Flaky), keep(c.Alarms, alarms, &c.Flaky)
		}
	}
	if len(c.Alarms) > 0 {
		_, alarms := Differences(plain, j.Ours("--retry"))
		c.Alarms = keep(c.Alarms, alarms, &c.Retried)
	}
	for _, test := range c.Missed {
		if !ours.Units[test].Ran {
			c.Reused++
		}
	}
	c.Failed = len(slices.DeleteFunc(j.newlyFailing(plain), func(test string) bool { return slices.Contains(c.Flaky, test) }))
	return c
}

// keep returns the tests that are also in a sorted list, and appends the others to dropped.
func keep(tests, sorted []string, dropped *[]string) (kept []string) {
	for _, test := range tests {
		if _, found := slices.BinarySearch(sorted, test); found {
			kept = append(kept, test)
		} else {
			*dropped = append(*dropped, test)
		}
	}
	return kept
}

// complete adds verdicts for the tests that a crash hid from the plain runner, by running them by name until those that revalidate passes all have one.
// None is left out, since what one leaves in memory, or its own crash, decides how the next ones end.
func (j Judge) complete(plain Result, ours Report) Result {
	if plain.OK {
		return plain
	}
	plain.Tests = maps.Clone(plain.Tests)
	hidden := slices.DeleteFunc(slices.Clone(j.Passing), func(test string) bool { return plain.verdict(test) != "" })
	for slices.ContainsFunc(hidden, ours.passes) {
		run := j.Plain(hidden...)
		var rest []string
		for _, test := range hidden {
			// A test stays failed if the runner dies before any of them.
			if plain.Tests[test] = run.Tests[test]; run.Tests[test] == "" {
				plain.Tests[test], rest = Failed, append(rest, test)
			}
		}
		if len(rest) == len(hidden) {
			break
		}
		hidden = rest
	}
	return plain
}
