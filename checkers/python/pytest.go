package python

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/secret"
)

// NewPytest returns the checker for a check with use = "pytest".
func NewPytest(spec checkers.Spec) (checkers.Checker, error) {
	return newChecker(spec, "uv run pytest", func(c *checker) framework { return pytest{c} })
}

type pytest struct{ c *checker }

func (pytest) String() string { return "pytest" }

func (p pytest) withModule(w checkers.Workspace, scratch, module string) checkers.Command {
	command := p.c.withPlugin(w, scratch, "", "-m", "pytest")
	command.Args = append(command.Args, "-p", module)
	return command
}

func (p pytest) invocation(w checkers.Workspace, scratch string, r request) checkers.Command {
	command := p.withModule(w, scratch, "revalidate_pytest")
	switch {
	case r.ListOnly:
		command.Args = append(command.Args, "--collect-only", "-qq")
	case r.confirming:
		command.Args = append(command.Args, "--tb=no")
	case r.Original != "":
		command.Args = append(command.Args, "--tb=line")
	}
	return command
}

func (p pytest) parserCommand(w checkers.Workspace, scratch string) checkers.Command {
	if p.c.command == "" {
		return p.c.bareParser(p.c.python(w.Files().Root()), scratch)
	}
	return p.withModule(w, scratch, "revalidate_parser")
}

// PytestMajors returns the versions of pytest that the plugin knows.
func PytestMajors() []int { return []int{7, 8, 9} }

func (p pytest) diagnose(w checkers.Workspace, t *transcript, err error) error {
	output := t.ended.Output
	missing := t.ended.ExitCode == runner.NotFound || bytes.Contains(output, []byte("No module named pytest")) || bytes.Contains(output, []byte("Failed to spawn: `pytest`"))
	major, _ := strconv.Atoi(strings.Split(t.version, ".")[0]) // an odd version counts as 0
	switch {
	case missing && len(t.processes) == 0 || errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("pytest was not found (%s); install it with `%s -m pip install pytest`, or set `command`", secret.Cut(string(bytes.TrimSpace(output)), 200), p.c.python(w.Files().Root()))
	case t.version != "" && !slices.Contains(t.request.Versions, major):
		return fmt.Errorf("pytest %s is not supported; use version 7 to 9, or a check with run = \"pytest\"", t.version)
	case len(t.processes) == 0 && bytes.Contains(output, []byte(`Error importing plugin "revalidate_pytest"`)):
		return errors.New("pytest could not load the plugin; have `command` pass PYTHONPATH on, and use Python 3.9 or later")
	}
	return nil
}

func (p pytest) isDirect() bool {
	return regexp.MustCompile(launcher + `(` + interpreter + `)?pytest` + arguments).MatchString(p.c.command)
}

// sharedConfigs returns the files that pytest shares with other tools.
func (p pytest) sharedConfigs() []string {
	return runner.Upwards(p.c.dir, "pyproject.toml", "tox.ini", "setup.cfg")
}

func (p pytest) readsEarly(file string) bool {
	return slices.Contains(p.sharedConfigs(), file)
}

func (p pytest) settings() []depgraph.Input {
	inputs := runner.Inputs(depgraph.Env, "PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD")
	for _, file := range p.sharedConfigs() {
		part := depgraph.Input{Kind: depgraph.Region, Name: file, Selector: "/tool/pytest"}
		switch path.Base(file) {
		case "tox.ini":
			part = p.c.facts.Section(file, "pytest")
		case "setup.cfg":
			part = p.c.facts.Section(file, "tool:pytest")
		}
		inputs = append(inputs, part, p.c.facts.Exists(file))
	}
	return inputs
}

func (p pytest) searchInputs(*transcript) []depgraph.Input {
	return runner.Inputs(depgraph.Stat, runner.Upwards(p.c.dir, "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")...)
}

func (pytest) layout() checkers.Layout {
	return checkers.Layout{TestFiles: "{test_*,*_test,tests,conftest}.py", Libraries: []string{"pytest"}, Settings: pytestSettingsIn}
}

func pytestSettingsIn(file string, data []byte) (part string, is bool) {
	switch path.Base(file) {
	case "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "conftest.py":
		return "=" + string(data), true // even an empty one hides the settings above it
	case "pyproject.toml":
		r, _ := region.Open(file, data).Find("/tool/pytest") // without the table, the digest is absent
		return r.Digest.String(), true
	case "tox.ini":
		return source.SectionOf(data, "pytest"), true
	case "setup.cfg":
		return source.SectionOf(data, "tool:pytest"), true
	}
	return "", false
}
