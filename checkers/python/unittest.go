package python

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
)

// NewUnittest returns the checker for a check with use = "unittest".
func NewUnittest(spec checkers.Spec) (checkers.Checker, error) {
	return newChecker(spec, "python3 -m unittest discover -s tests", func(c *checker) framework { return unittest{c} })
}

// unittest is also Django's runner, and any script that runs a suite.
type unittest struct{ c *checker }

func (unittest) String() string { return "unittest" }

func (u unittest) managePy() string { return path.Join(u.c.dir, "manage.py") }

// invocation adds no argument, since the command may be any script. The plugin is loaded as sitecustomize.
func (u unittest) invocation(w checkers.Workspace, scratch string, _ request) checkers.Command {
	if isDjango, _ := w.Files().Exists(u.managePy()); isDjango { // what cannot be read cannot be run
		return u.c.withPlugin(w, scratch, "startup", "manage.py", "test")
	}
	return u.c.withPlugin(w, scratch, "startup", "-m", "unittest")
}

// parserCommand takes the Python that the check's own command last led to. Until that has run, the tests have to be listed, which compiles their modules.
func (u unittest) parserCommand(w checkers.Workspace, scratch string) checkers.Command {
	last := ""
	if u.c.command != "" {
		last, _ = exec.LookPath(string(w.Memos().Load(u.c.interpreterName()))) // it may be gone
	}
	return u.c.bareParser(cmp.Or(last, u.c.python(w.Files().Root())), scratch)
}

func (u unittest) diagnose(_ checkers.Workspace, t *transcript, err error) error {
	switch {
	case errors.Is(err, exec.ErrNotFound) || t.ended.ExitCode == runner.NotFound && !t.listed:
		return fmt.Errorf("%w; install Python 3.9 or later, or set `command`", cmp.Or(err, u.c.failure(t)))
	case t.listings > 1:
		t.listed = false
		return errors.New("its command runs more than one suite; give each a check of its own, or use run = \"...\"")
	case err != nil || t.listed:
		return nil
	case bytes.Contains(t.ended.Output, []byte("try deleting the test database")):
		return errors.New("a test database is left from an earlier run; delete it, or add --noinput to `command` to have Django do that")
	case t.ended.ExitCode == 0 && t.ended.Signal == "" || t.projectRunners == 0 && bytes.Contains(t.ended.Output, []byte("\nRan ")):
		return errors.New("its command ran no suite of unittest that could be seen; have it pass PYTHONPATH on to Python 3.9 or later, without -I, -E or -S")
	}
	return nil
}

// isDirect accepts a script in Python, since the plugin watches that from its start.
func (u unittest) isDirect() bool {
	return regexp.MustCompile(launcher + `(` + interpreter + `(unittest|django|\S+\.py)|django-admin|manage\.py)` + arguments).MatchString(u.c.command)
}

func (u unittest) settings() []depgraph.Input {
	return []depgraph.Input{u.c.facts.Exists(u.managePy())}
}

func (unittest) readsEarly(string) bool { return false }

// searchInputs has the files that would make packages of the folders which unittest passed over.
func (u unittest) searchInputs(t *transcript) (inputs []depgraph.Input) {
	for _, file := range slices.Sorted(maps.Keys(t.searched)) {
		if path.Base(file) == "__init__.py" {
			inputs = append(inputs, u.c.facts.Exists(file))
		}
	}
	return inputs
}

func (unittest) layout() checkers.Layout {
	return checkers.Layout{TestFiles: "{test,test_*,*_test,tests,tests_*}.py", Libraries: []string{"unittest", "django.test"}, Settings: unittestSettingsIn}
}

// unittestSettingsIn goes by what can keep tests from running: Django's script and its choice of a runner, and a package's load_tests.
func unittestSettingsIn(file string, data []byte) (part string, is bool) {
	from := func(word string) string {
		_, rest, _ := strings.Cut(string(data), word)
		return rest
	}
	switch base := path.Base(file); {
	case base == "manage.py":
		return string(data), true
	case base == "__init__.py" && bytes.Contains(data, []byte("load_tests")):
		return from("load_tests"), true
	case base == "__init__.py" || path.Ext(file) == ".py" && strings.Contains(file, "settings"):
		line, _, _ := strings.Cut(from("TEST_RUNNER"), "\n")
		return strings.TrimSpace(line), true
	}
	return "", false
}
