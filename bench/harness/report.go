package harness

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// Report is what revalidate said, and what it cost.
type Report struct {
	Cost
	OK bool
	// Units are by name.
	Units map[string]Unit
	// JSON is the whole report as it was printed.
	JSON []byte
}

// Unit is an entry of a report.
type Unit struct {
	Unit, State string
	Ran         bool
}

// Revalidate runs a command of revalidate that prints a report. Its checks may pass or fail.
func (c *Copy) Revalidate(command string, flags ...string) Report {
	var stdout bytes.Buffer
	o := c.Run(&stdout, append([]string{c.Binary, command, "--json"}, flags...)...)
	var printed struct {
		OK    bool
		Units []Unit
	}
	// An error in a check gives the exit code 2, and still a report.
	if json.Unmarshal(stdout.Bytes(), &printed) != nil || len(printed.Units) == 0 {
		Failf("revalidate gave no report, and exit code %d\n%.2000s%.2000s", o.Code, o.Stderr, &stdout)
	}
	report := Report{Cost: o.Cost, OK: printed.OK, Units: map[string]Unit{}, JSON: stdout.Bytes()}
	for _, u := range printed.Units {
		report.Units[u.Unit] = u
	}
	return report
}

// Ran counts the units that were not answered from receipts.
func (r Report) Ran() (count int) {
	for _, u := range r.Units {
		if u.Ran {
			count++
		}
	}
	return count
}

// With returns the units that have a verdict, sorted.
func (r Report) With(want Verdict) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Units)), func(unit string) bool { return r.Units[unit].State != string(want) })
}

func (r Report) passes(test string) bool { return r.Units[test].State == string(Passed) }

// wholeRun stands for a test when the sides agree on each test, but not on whether all is well.
const wholeRun = "(the run as a whole)"

// Differences returns the failures that a report misses, and the tests that it wrongly does not pass.
// A test that a build or collection error hides has failed. A test that the report leaves stale is in neither list.
func Differences(plain Result, ours Report) (missed, alarms []string) {
	var notPassing []string
	for name := range ours.Units {
		if !ours.passes(name) {
			notPassing = append(notPassing, name)
		} else if plain.verdict(name) == Failed {
			missed = append(missed, name)
		}
	}
	explained := !plain.failsWithoutCause()
	for test, v := range plain.Tests {
		u, listed := ours.Units[test]
		switch {
		case v == Failed && !listed && !anyHides(notPassing, test):
			missed = append(missed, test)
		case v != Failed && explained && !ours.passes(test) && u.State != "stale":
			alarms = append(alarms, test)
		}
	}
	if !plain.OK && ours.OK && len(missed) == 0 {
		missed = append(missed, wholeRun)
	}
	if plain.OK && !ours.OK && len(alarms) == 0 {
		alarms = append(alarms, wholeRun)
	}
	slices.Sort(missed)
	slices.Sort(alarms)
	return missed, alarms
}

// verdict is empty for a test that does not exist, or that a crash hid.
func (r Result) verdict(test string) Verdict {
	if r.Tests[test] == "" && anyHides(r.Broken, test) {
		return Failed
	}
	return r.Tests[test]
}

// failsWithoutCause says that the runner failed and blamed nothing, as when a program dies at its start.
func (r Result) failsWithoutCause() bool {
	return !r.OK && len(r.Broken) == 0 && len(r.With(Failed)) == 0
}

func anyHides(units []string, test string) bool {
	return slices.ContainsFunc(units, func(unit string) bool { return hides(unit, test) })
}
