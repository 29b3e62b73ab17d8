package harness

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"revalidate/internal/shell"
)

// A Project is a checkout whose tests a benchmark runs, and how to run them.
type Project struct {
	Binary, Checkout string
	// Checker is the name of revalidate's checker: go-test, cargo-test, pytest, unittest, vitest, jest, node-test or mocha.
	Checker string
	// Timeout, if set, bounds a run of the plain runner, or for Go a test binary.
	Timeout time.Duration
	// Out is the file to which results are appended, if any.
	Out string

	flags, env, peerEnv, options []string
	scratch, primed              string
}

// ProjectFlags declares the flags that describe a project. Call [Project.Open] once they are parsed.
func ProjectFlags(timeout time.Duration) *Project {
	p := &Project{}
	list := func(to *[]string, name, usage string) {
		flag.Func(name, usage+"; may be repeated", func(value string) error {
			*to = append(*to, value)
			return nil
		})
	}
	flag.StringVar(&p.Binary, "revalidate", "revalidate", "the `binary` to measure")
	flag.StringVar(&p.Checker, "runner", "", "go-test, cargo-test, pytest, unittest, vitest, jest, node-test or mocha (default: told from the checkout's files)")
	flag.StringVar(&p.Out, "out", "", "append each result to this `file`, as a line of JSON")
	flag.StringVar(&p.primed, "primed", "", "keep the Go build cache that timed sides start from in this `folder`, to save time in the next run")
	flag.DurationVar(&p.Timeout, "timeout", timeout, "the time after which tests count as hanging")
	list(&p.flags, "flag", "a `flag` of the test runner, for all sides")
	list(&p.env, "env", "`NAME=VALUE` for all sides, where {dir} is the side's copy")
	list(&p.peerEnv, "peer-env", "`NAME=VALUE` for the peer alone")
	list(&p.options, "option", "a `line` of TOML for revalidate's check")
	return p
}

// Open finds the checkout and the binary. Copies will be made under scratch.
func (p *Project) Open(scratch, checkout string) {
	p.scratch, p.Checkout = Must(filepath.EvalSymlinks(scratch)), Must(filepath.Abs(checkout))
	p.Binary = Must(filepath.Abs(Must(exec.LookPath(p.Binary))))
	if p.Checker == "" {
		p.Checker = detect(p.Checkout)
	}
	if runners[p.Checker] == nil {
		Failf("-runner is %q, not go-test, cargo-test, pytest, unittest, vitest, jest, node-test or mocha", p.Checker)
	}
	// Each of these makes a side behave as it does not on a developer's machine.
	for _, name := range []string{"PYTHONDONTWRITEBYTECODE", "REVALIDATE_CACHE", "REVALIDATE_REMOTE", "CI", "GITHUB_ACTIONS", "GITLAB_CI"} {
		Check(os.Unsetenv(name))
	}
}

// OpenArgument opens the checkout that the command line names.
func (p *Project) OpenArgument(scratch string) {
	if flag.NArg() != 1 {
		Failf("give the path of one checkout, after the flags; see -help")
	}
	p.Open(scratch, flag.Arg(0))
}

func detect(checkout string) string {
	for _, sign := range [][2]string{
		{"go.mod", "go-test"}, {"Cargo.toml", "cargo-test"}, {"node_modules/.bin/vitest", "vitest"}, {"node_modules/.bin/jest", "jest"}, {"node_modules/.bin/mocha", "mocha"},
		{"manage.py", "unittest"}, {"pyproject.toml", "pytest"}, {"setup.py", "pytest"},
	} {
		if Exists(checkout, sign[0]) {
			return sign[1]
		}
	}
	Failf("%s has no go.mod, Cargo.toml, pyproject.toml or setup.py, and no vitest, jest or mocha in node_modules; give the top folder of a project, or -runner", checkout)
	return ""
}

// Name is that of the checkout's folder.
func (p *Project) Name() string { return filepath.Base(p.Checkout) }

// IsGo says whether the project is a Go module.
func (p *Project) IsGo() bool { return p.Checker == "go-test" }

// IsRust says whether cargo runs its tests.
func (p *Project) IsRust() bool { return p.Checker == "cargo-test" }

// config is a revalidate.toml with one check, for all the tests.
func (p *Project) config() string {
	lines := []string{"[checks.tests]", fmt.Sprintf("use = %q", p.Checker)}
	if flags := p.goFlags(); p.IsGo() && len(flags) > 0 {
		lines = append(lines, "flags = "+string(Must(json.Marshal(flags))))
	} else if p.IsRust() && len(p.flags) > 0 {
		lines = append(lines, "flags = "+string(Must(json.Marshal(p.flags))))
	} else if len(p.flags) > 0 {
		command := runners[p.Checker].command()
		for _, f := range p.flags {
			command = append(command, shell.Quote(f))
		}
		lines = append(lines, "command = "+string(Must(json.Marshal(strings.Join(command, " ")))))
	}
	if p.Timeout > 0 && !p.IsGo() {
		lines = append(lines, fmt.Sprintf("timeout = %q", 3*p.Timeout))
	}
	return strings.Join(append(lines, p.options...), "\n") + "\n"
}

func (p *Project) goFlags() []string {
	if p.Timeout == 0 {
		return p.flags
	}
	return append([]string{"-timeout=" + p.Timeout.String()}, p.flags...)
}

var (
	testPath  = regexp.MustCompile(`(^|/)(tests?|testdata|__tests__|__snapshots__|__mocks__)/|(^|/)(test_[^/]*|tests|conftest)\.py$|_test\.(go|py)$|\.(test|test-d|spec)\.\w+$`)
	asidePath = regexp.MustCompile(`^(docs?|examples?|website|bench(es)?|fuzz|benchmarks?|scripts|tools)/|(^|/)(\.|vendor/|node_modules/)`)
)

// IsTest says whether a path is that of a test, or of data or a helper for tests.
func IsTest(file string) bool { return testPath.MatchString(file) }

// IsAside says whether a path is one that tests are seldom about: documentation, examples, scripts, and what is hidden or installed.
func IsAside(file string) bool { return asidePath.MatchString(file) }

// IsSource says whether a path is that of code or tests in the project's language.
func (p *Project) IsSource(file string) bool {
	extensions := cmp.Or(map[string]string{"cargo-test": ".rs", "go-test": ".go", "pytest": ".py", "unittest": ".py"}[p.Checker], ".js .jsx .mjs .cjs .ts .tsx .mts .cts")
	return slices.Contains(strings.Fields(extensions), path.Ext(file)) && !IsAside(file)
}

// Exists says whether a folder has a file.
func Exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
