package harness

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A runner is a language's own way to run tests.
type runner interface {
	// command starts it, before any flags.
	command() []string
	test(c *Copy, r Request) Result
}

var runners = map[string]runner{"cargo-test": cargoTest{}, "go-test": goTest{}, "pytest": pytest{}, "unittest": unittest{}, "vitest": vitest{}, "jest": jest{}, "node-test": nodeTest{}, "mocha": mocha{}}

// A Request is for one run of a project's test runner.
type Request struct {
	// Cached lets go test reuse results, as it does by default.
	Cached bool
	// Tests are the only ones to run, if there are any.
	Tests []string
	// Peer asks for the runner's best-known way to select tests. Since is the commit of its last run, if there was one.
	Peer  bool
	Since string
	// Explain asks for [Result.Failures].
	Explain bool
	// Flags are more flags of the runner.
	Flags []string
}

// A Failure is what a runner said about a failing test.
type Failure struct {
	Unit, Message string
	// Line is where the test is declared. It is known for JavaScript, whose units are files, and for doc tests in Rust.
	Line int
}

// A Verdict is what became of one test.
type Verdict string

// The verdicts. An expected failure counts as skipped.
const (
	Passed  Verdict = "passed"
	Failed  Verdict = "failed"
	Skipped Verdict = "skipped"
)

// Result is what a test runner said.
type Result struct {
	Cost
	OK bool `json:"ok"`
	// Ran counts the tests that were not answered from a cache.
	Ran int `json:"ran"`
	// Tests has the names of revalidate's units: top-level tests for Go, and files for JavaScript.
	// One that a crash hid is missing.
	Tests map[string]Verdict `json:"tests,omitempty"`
	// Broken lists what could not be built or collected, in the form of revalidate's units for that.
	Broken []string `json:"broken,omitempty"`
	// Hung means that the runner was stopped at the timeout.
	Hung bool `json:"hung,omitempty"`
	// Failures may have several entries for one unit.
	Failures []Failure `json:"-"`
	// Stderr helps to explain a run without verdicts.
	Stderr string `json:"-"`
}

// Test runs the project's test runner in the copy.
func (c *Copy) Test(r Request) Result { return runners[c.Checker].test(c, r) }

// PlainCommand is how a developer runs all of the project's tests.
func (p *Project) PlainCommand() []string {
	args := p.flags
	switch p.Checker {
	case "go-test":
		args = append([]string{"./..."}, args...)
	case "vitest":
		args = append([]string{"run"}, args...)
	case "unittest":
		args = p.unittestArgs()
	}
	return slices.Concat(runners[p.Checker].command(), args)
}

// With returns the tests that have a verdict, sorted.
func (r Result) With(want Verdict) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Tests)), func(test string) bool { return r.Tests[test] != want })
}

// MustHaveRun ends the benchmark unless some test passed.
func (r Result) MustHaveRun(side string) {
	if len(r.With(Passed)) == 0 {
		Failf("%s passed no test (stopped at -timeout: %t, not built or collected: %q); run it in the checkout to see why\n%.2000s", side, r.Hung, r.Broken, r.Stderr)
	}
}

// reportFile is where a runner is told to write its verdicts.
func (c *Copy) reportFile() string { return filepath.Join(c.Home, "report") }

// runReporting runs a runner that writes the report file, and returns the file's contents if it does.
func (c *Copy) runReporting(env []string, args ...[]string) (Result, []byte) {
	s := Side{Dir: c.Dir, Env: slices.Concat(c.Env, env), Limit: c.Timeout}
	Check(os.RemoveAll(c.reportFile()))
	o := s.Run(io.Discard, slices.Concat(args...)...)
	result := Result{Cost: o.Cost, OK: o.Code == 0, Hung: o.TimedOut, Stderr: o.Stderr, Tests: map[string]Verdict{}}
	if o.TimedOut {
		return result, nil
	}
	report, _ := os.ReadFile(c.reportFile()) // a runner that cannot start writes none
	return result, report
}

// hides says whether a unit that failed to build or collect keeps a test from having a verdict.
func hides(unit, test string) bool {
	if unit == cargoBuild && strings.Contains(test, ".rs::") {
		return true
	} else if dir, ok := strings.CutSuffix(unit, "(build)"); ok {
		name, inside := strings.CutPrefix(test, dir)
		return inside && !strings.Contains(name, "/")
	}
	scope := strings.TrimSuffix(strings.TrimSuffix(unit, "conftest.py"), "/")
	return scope == "" || scope == "." || strings.HasPrefix(test, scope+"::") || strings.HasPrefix(test, scope+"/")
}
