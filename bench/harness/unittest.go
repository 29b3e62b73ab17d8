package harness

import (
	_ "embed"
	"strings"
)

//go:embed bench_unittest.py
var unittestListener []byte

// unittest takes the project's flags for all of Python's arguments, since the runner may be a script.
type unittest struct{}

func (unittest) command() []string { return []string{"python3"} }

func (u unittest) test(c *Copy, r Request) Result {
	args := c.flags
	if len(args) == 0 && Exists(c.Dir, "manage.py") {
		args = []string{"manage.py", "test"}
	} else if len(args) == 0 {
		args = []string{"-m", "unittest"}
	}
	env := append(c.pythonEnv("sitecustomize.py", unittestListener, r), "BENCH_ONLY="+strings.Join(r.Tests, "\n"))
	result, report := c.runReporting(env, u.command(), args, r.Flags)
	if result.readPytest(string(report)); !result.OK && len(report) == 0 {
		result.Broken = []string{"."}
	}
	return result
}
