package harness

import (
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

//go:embed bench_verdicts.py
var verdictPlugin []byte

type pytest struct{}

func (pytest) command() []string { return []string{"python3", "-m", "pytest"} }

// pythonEnv puts a module that reports verdicts on Python's path, and returns the variables for it.
func (c *Copy) pythonEnv(name string, module []byte, r Request) []string {
	plugins := filepath.Join(c.Home, "plugins")
	if !Exists(c.Home, "plugins") {
		Check(os.Mkdir(plugins, 0o777))
		Check(os.WriteFile(filepath.Join(plugins, name), module, 0o666))
	}
	env := []string{"BENCH_VERDICTS=" + c.reportFile(), "PYTHONPATH=" + strings.TrimPrefix(c.getEnv("PYTHONPATH")+":"+plugins, ":")}
	if r.Explain {
		env = append(env, "BENCH_EXPLAIN=1")
	}
	return env
}

func (p pytest) test(c *Copy, r Request) Result {
	env := c.pythonEnv("bench_verdicts.py", verdictPlugin, r)
	flags := []string{"-p", "bench_verdicts", "--continue-on-collection-errors"}
	if r.Peer {
		// Without the second flag, a -m or -k in the project's config makes testmon run every test.
		flags = append(flags, "--testmon", "--testmon-forceselect")
	}
	result, report := c.runReporting(env, p.command(), flags, c.flags, r.Flags, r.Tests)
	result.readPython(string(report))
	// testmon may select no test, for which pytest has an exit code of its own.
	if !result.OK && len(report) == 0 && !r.Peer {
		result.Broken = []string{"."}
	}
	return result
}

// readPython takes in the lines that the plugin for pytest or unittest wrote. A test fails if any of its phases or subtests does.
func (r *Result) readPython(report string) {
	for line := range strings.Lines(report) {
		outcome, node, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch v := Verdict(outcome); {
		case outcome == "broken":
			r.Broken = append(r.Broken, node)
		case outcome == "because":
			var f Failure
			Check(json.Unmarshal([]byte(node), &f))
			r.Failures = append(r.Failures, f)
		case r.Tests[node] != Failed && (v == Passed || v == Failed || v == Skipped):
			r.Tests[node] = v
		}
	}
	r.Ran = len(r.Tests)
}
