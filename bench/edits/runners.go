package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// pytest is a project that the python3 on PATH can test where it lies.
type pytest struct{ interpreted }

func (pytest) config(timeout time.Duration) string {
	return fmt.Sprintf("[checks.tests]\nuse = \"pytest\"\ntimeout = \"%s\"\n", 3*timeout)
}

func (p pytest) test(ctx context.Context, s side, r request) (plainRun, error) {
	return p.run(ctx, s, r.timeout, r.tests...)
}

func (pytest) run(ctx context.Context, s side, timeout time.Duration, args ...string) (plainRun, error) {
	command := []string{"python3", "-m", "pytest", "--verbosity=1", "--tb=no", "-rN", "--continue-on-collection-errors"}
	run, out, err := runLimited(ctx, s, timeout, slices.Concat(command, args)...)
	run.tests = pytestVerdicts(string(out))
	return run, err
}

// A plugin's test may have no name after its file's.
var pytestLine = regexp.MustCompile(`(?m)^(\S+::.*?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b`)

func pytestVerdicts(output string) map[string]verdict {
	verdicts := map[string]verdict{"PASSED": passed, "XPASS": passed, "FAILED": failed, "ERROR": failed, "SKIPPED": skipped, "XFAIL": skipped}
	tests := map[string]verdict{}
	for _, m := range pytestLine.FindAllStringSubmatch(output, -1) {
		if tests[m[1]] != failed {
			tests[m[1]] = verdicts[m[2]]
		}
	}
	return tests
}

// runAffected runs pytest-testmon, each time from the data that it recorded for the unedited project.
func (p pytest) runAffected(ctx context.Context, s side, e *edit, timeout time.Duration) (plainRun, error) {
	baseline, working := s.dir+"-testmon", s.dir+"-testmon-edit"
	if e == nil {
		s.env = append(slices.Clip(s.env), "TESTMON_DATAFILE="+filepath.Join(baseline, "data"))
		if err := os.Mkdir(baseline, 0o777); err != nil {
			return plainRun{}, err
		}
		run, err := p.run(ctx, s, 20*timeout, "--testmon")
		if err == nil && len(run.tests) == 0 {
			err = errors.New("pytest --testmon ran no test; install pytest-testmon, or leave out -peer")
		}
		return run, err
	}
	if err := errors.Join(os.RemoveAll(working), os.CopyFS(working, os.DirFS(baseline))); err != nil {
		return plainRun{}, err
	}
	s.env = append(slices.Clip(s.env), "TESTMON_DATAFILE="+filepath.Join(working, "data"))
	return p.run(ctx, s, 20*timeout, "--testmon")
}

// vitest is a project with vitest in its node_modules. Its tests are whole files.
type vitest struct{ interpreted }

func (vitest) config(timeout time.Duration) string {
	return fmt.Sprintf("[checks.tests]\nuse = \"vitest\"\ntimeout = \"%s\"\n", 3*timeout)
}

func (v vitest) test(ctx context.Context, s side, r request) (plainRun, error) {
	return v.run(ctx, s, r.timeout, append([]string{"run"}, r.tests...)...)
}

func (v vitest) runAffected(ctx context.Context, s side, e *edit, timeout time.Duration) (plainRun, error) {
	if e == nil {
		return plainRun{}, nil
	}
	return v.run(ctx, s, timeout, "related", "--run", e.File)
}

func (vitest) run(ctx context.Context, s side, timeout time.Duration, args ...string) (plainRun, error) {
	file := s.dir + "-report.json"
	defer func() { _ = os.Remove(file) }()
	run, _, err := runLimited(ctx, s, timeout, slices.Concat([]string{filepath.Join(s.dir, "node_modules/.bin/vitest")}, args, []string{"--reporter=json", "--outputFile=" + file})...)
	var report struct {
		TestResults []struct {
			Name, Status     string
			AssertionResults []struct{ Status string }
		}
	}
	if data, unread := os.ReadFile(file); err == nil && unread == nil && !run.broken {
		err = json.Unmarshal(data, &report)
	}
	root, _ := filepath.EvalSymlinks(s.dir) // it was just made
	for _, r := range report.TestResults {
		name, _ := filepath.Rel(root, r.Name)
		switch name = filepath.ToSlash(name); {
		case r.Status == "failed":
			run.tests[name] = failed
		case slices.ContainsFunc(r.AssertionResults, func(a struct{ Status string }) bool { return a.Status == "passed" }):
			run.tests[name] = passed
		default:
			run.tests[name] = skipped
		}
	}
	return run, err
}
