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
	env := append(c.pythonEnv("sitecustomize.py", unittestListener, r), "BENCH_ONLY="+strings.Join(r.Tests, "\n"))
	result, report := c.runReporting(env, u.command(), c.unittestArgs(), r.Flags)
	if result.readPython(string(report)); !result.OK && len(report) == 0 {
		result.Broken = []string{"."}
	}
	return result
}

func (p *Project) unittestArgs() []string {
	if len(p.flags) > 0 {
		return p.flags
	} else if Exists(p.Checkout, "manage.py") {
		return []string{"manage.py", "test"}
	}
	return []string{"-m", "unittest"}
}
