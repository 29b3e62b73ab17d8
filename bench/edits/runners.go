package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"revalidate/bench/harness"
)

// pytest is a project that the python3 on PATH can test where it lies.
type pytest struct{ interpreted }

func (p pytest) test(s harness.Side, r request) plainRun {
	return p.run(s, r.timeout, r.tests...)
}

func (pytest) run(s harness.Side, timeout time.Duration, args ...string) plainRun {
	command := []string{"python3", "-m", "pytest", "--verbosity=1", "--tb=no", "-rN", "--continue-on-collection-errors"}
	run, out := runLimited(s, timeout, slices.Concat(command, args)...)
	run.tests = pytestVerdicts(out)
	return run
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
func (p pytest) runAffected(s harness.Side, e *edit, timeout time.Duration) plainRun {
	baseline, working := s.Dir+"-testmon", s.Dir+"-testmon-edit"
	testmon := func(dir string) plainRun {
		s.Env = append(slices.Clip(s.Env), "TESTMON_DATAFILE="+filepath.Join(dir, "data"))
		return p.run(s, 20*timeout, "--testmon")
	}
	if e != nil {
		harness.Check(errors.Join(os.RemoveAll(working), os.CopyFS(working, os.DirFS(baseline))))
		return testmon(working)
	}
	harness.Check(os.Mkdir(baseline, 0o777))
	if len(testmon(baseline).tests) == 0 {
		harness.Failf("pytest --testmon ran no test; install pytest-testmon, or leave out -peer")
	}
	return plainRun{}
}

// vitest is a project with vitest in its node_modules. Its tests are whole files.
type vitest struct{ interpreted }

func (v vitest) test(s harness.Side, r request) plainRun {
	return v.run(s, r.timeout, append([]string{"run"}, r.tests...)...)
}

func (v vitest) runAffected(s harness.Side, e *edit, timeout time.Duration) plainRun {
	if e == nil {
		return plainRun{}
	}
	return v.run(s, timeout, "related", "--run", e.File)
}

func (vitest) run(s harness.Side, timeout time.Duration, args ...string) plainRun {
	file := s.Dir + "-report.json"
	defer func() { _ = os.Remove(file) }()
	run, _ := runLimited(s, timeout, slices.Concat([]string{filepath.Join(s.Dir, "node_modules/.bin/vitest")}, args, []string{"--reporter=json", "--outputFile=" + file})...)
	var report struct {
		TestResults []struct {
			Name, Status     string
			AssertionResults []struct{ Status string }
		}
	}
	if data, err := os.ReadFile(file); err == nil && !run.broken {
		harness.Check(json.Unmarshal(data, &report))
	}
	root, _ := filepath.EvalSymlinks(s.Dir) // it was just made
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
	return run
}
