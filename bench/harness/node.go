package harness

import (
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

//go:embed bench-verdicts.mjs
var verdictReporter []byte

type nodeTest struct{}

func (nodeTest) command() []string { return []string{"node", "--test"} }

// test runs all the files even if some are named, since the project's flags name them too. So does mocha's.
func (n nodeTest) test(c *Copy, r Request) Result {
	reporter := filepath.Join(c.Home, "bench-verdicts.mjs")
	Check(os.WriteFile(reporter, verdictReporter, 0o666))
	result, report := c.runReporting(nil, n.command(), []string{"--test-reporter=" + reporter, "--test-reporter-destination=" + c.reportFile()}, r.Flags, c.flags)
	result.readJest(c.Dir, report)
	return result
}

type mocha struct{}

func (mocha) command() []string { return []string{"node_modules/.bin/mocha"} }

func (m mocha) test(c *Copy, r Request) Result {
	result, report := c.runReporting(nil, m.command(), []string{"--reporter=json", "--reporter-option=output=" + c.reportFile()}, c.flags, r.Flags)
	result.readMocha(c.Dir, report)
	return result
}

// readMocha takes in the report of mocha's JSON reporter. There is none if a file does not load.
func (r *Result) readMocha(root string, data []byte) {
	type test struct {
		File string
		Err  struct{ Message, Stack string }
	}
	var report struct{ Pending, Passes, Failures []test }
	if json.Unmarshal(data, &report) != nil && !r.OK {
		r.Broken = []string{"."}
	}
	for i, tests := range [][]test{report.Pending, report.Passes, report.Failures} {
		for _, t := range tests {
			if t.File == "" { // a root hook
				continue
			}
			name := filepath.ToSlash(Must(filepath.Rel(root, t.File)))
			if r.Tests[name] = []Verdict{Skipped, Passed, Failed}[i]; r.Tests[name] == Failed {
				f := Failure{Unit: name, Message: t.Err.Message + "\n" + t.Err.Stack}
				if m := regexp.MustCompile(regexp.QuoteMeta(name) + `:(\d+)`).FindStringSubmatch(t.Err.Stack); m != nil {
					f.Line = Must(strconv.Atoi(m[1]))
				}
				r.Failures = append(r.Failures, f)
			}
		}
	}
	r.Ran = len(r.Tests)
}
