package harness

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type vitest struct{}

func (vitest) command() []string { return []string{"node_modules/.bin/vitest"} }

// unhandledError finds the files that fail although vitest's report passes all their tests.
var unhandledError = regexp.MustCompile(`This error originated in "(?:\x1b\[\d+m)*([^"\x1b]+)`)

func (v vitest) test(c *Copy, r Request) Result {
	flags := []string{"run", "--reporter=default", "--reporter=json", "--outputFile.json=" + c.reportFile()}
	if r.Peer && r.Since != "" {
		flags = append(flags, "--changed="+r.Since)
	}
	if r.Explain {
		flags = append(flags, "--includeTaskLocation=true")
	}
	result, report := c.runReporting(nil, v.command(), flags, r.Tests, c.flags, r.Flags)
	result.readJest(c.Dir, report)
	for _, m := range unhandledError.FindAllStringSubmatch(result.Stderr, -1) {
		if result.Tests[m[1]] != "" {
			result.Tests[m[1]] = Failed
		}
	}
	return result
}

type jest struct{}

func (jest) command() []string { return []string{"node_modules/.bin/jest"} }

func (j jest) test(c *Copy, r Request) Result {
	flags := []string{"--json", "--outputFile=" + c.reportFile()}
	if r.Peer && r.Since != "" {
		flags = append(flags, "--changedSince="+r.Since)
	}
	if r.Explain {
		flags = append(flags, "--testLocationInResults=true")
	}
	result, report := c.runReporting(nil, j.command(), flags, r.Tests, c.flags, r.Flags)
	result.readJest(c.Dir, report)
	return result
}

// readJest takes in a report in jest's format, which vitest writes too.
func (r *Result) readJest(root string, data []byte) {
	type assertion struct {
		Status          string
		FailureMessages []string
		Location        struct{ Line int }
	}
	var report struct {
		TestResults []struct {
			Name, Status     string
			AssertionResults []assertion
		}
	}
	if json.Unmarshal(data, &report) != nil && !r.OK {
		r.Broken = []string{"."}
	}
	for _, file := range report.TestResults {
		name := filepath.ToSlash(Must(filepath.Rel(root, file.Name)))
		for _, a := range file.AssertionResults {
			if a.Status == "failed" {
				r.Failures = append(r.Failures, Failure{name, strings.Join(a.FailureMessages, "\n"), a.Location.Line})
			}
		}
		// A file that several of the runner's projects include has an entry for each.
		switch {
		case file.Status == "failed" || r.Tests[name] == Failed:
			r.Tests[name] = Failed
		case slices.ContainsFunc(file.AssertionResults, func(a assertion) bool { return a.Status == "passed" }) || r.Tests[name] == Passed:
			r.Tests[name] = Passed
		default:
			r.Tests[name] = Skipped
		}
	}
	r.Ran = len(r.Tests)
}
