package jstest

import (
	"slices"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
)

// record is a line that the plugin wrote. Which fields are set says what it is about.
type record struct {
	// Main has modules that the runner itself loaded, and Tests the test files that it found.
	Main, Tests []string

	// Observed has the test files that a worker saw do this.
	Observed []string
	observation
	// Opened has a path for each time that a test opened it.
	Opened []string

	Test string
	runner.Outcome
	// Late marks a failure that came after the file's verdict.
	Late bool

	// RunError is a failure that belongs to no file.
	RunError string
	Ended    bool
}

type observation struct {
	Scripts      []script
	Files, Lists []string
	// Spawns says that it started a process or a thread, Typed that TypeScript's own compiler
	// read its modules, and Checked that this compiler checks types across modules.
	Spawns, Typed, Checked bool
}

// script is a module as V8 saw it.
type script struct {
	// Source names the file in the scratch folder that has its text.
	File, Source string
	// Ranges have the start and end of each function in that text, and 1 if it was entered.
	Ranges [][3]int
}

// test is one file's outcome. Projects can each run the same file.
type test struct {
	// The log is kept apart from the outcome, since it grows line by line.
	runner.Outcome
	log          []byte
	runs         int
	observations []observation
}

// report is all that the processes of one run wrote.
type report struct {
	ended             *checkers.Process
	scratch           string
	tests             map[string]*test
	main              map[string]bool
	opened            map[string]int
	listed, runErrors []string
	finished          bool
}

func readReport(ended *checkers.Process, scratch string) *report {
	r := &report{ended: ended, scratch: scratch, tests: map[string]*test{}, main: map[string]bool{}, opened: map[string]int{}}
	for _, line := range slices.Concat(runner.Records[record](scratch)...) {
		r.listed, r.finished = append(r.listed, line.Tests...), r.finished || line.Ended
		runner.Add(r.main, line.Main...)
		for _, file := range line.Opened {
			r.opened[file]++
		}
		for _, file := range line.Observed {
			r.test(file).observations = append(r.test(file).observations, line.observation)
		}
		if line.RunError != "" {
			r.runErrors = append(r.runErrors, line.RunError)
		}
		if line.Test != "" {
			r.test(line.Test).add(line)
		}
	}
	return r
}

func (r *report) test(file string) *test {
	if r.tests[file] == nil {
		r.tests[file] = &test{}
	}
	return r.tests[file]
}

func (t *test) add(line record) {
	const logLimit = 1 << 20
	if line.Verdict != "" || len(t.log) < logLimit {
		t.log = append(t.log, line.Log...)
	}
	t.Seconds, t.Findings = t.Seconds+line.Seconds, append(t.Findings, line.Findings...)
	if line.Verdict != "" && !line.Late {
		t.runs++
	}
	worst := []string{"", runner.Skipped, runner.Passed, "unfinished", runner.Failed}
	if slices.Index(worst, line.Verdict) > slices.Index(worst, t.Verdict) {
		t.Verdict = line.Verdict
	}
}
