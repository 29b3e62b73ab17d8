//go:build linux

package oracle

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// testRunner is what the oracle knows of a language and its plain runner.
type testRunner struct {
	name string
	// probe is a command that succeeds if the runner is installed, and plain one that runs the whole suite.
	probe, plain string
	// shared, if set, names a file of scenarios that it has besides its own.
	shared string
	// edits is how many an ordinary run of the tests makes, and scenarios how many a project has.
	edits, scenarios int
	// place returns the file for a section of a scenario, and its text with the references resolved.
	place func(s placed, section int, target, text string) (file, resolved string)
	// finish, if set, adds what the files need at their top.
	finish func(projectFiles)
	// read returns the verdicts in the output of the plain command.
	read func(output string, root folder) plainRun
}

var testRunners = []*testRunner{
	{
		name: "pytest", probe: "python3 -c 'import pytest'", shared: "python", edits: 8, scenarios: 7, place: placePython, read: readPytest,
		plain: "python3 -B -m pytest -v -rE --tb=no --continue-on-collection-errors -p no:cacheprovider",
	},
	{
		name: "unittest", probe: "python3 -c 'import sys; assert sys.version_info >= (3, 11)'", shared: "python", edits: 8, scenarios: 7,
		place: placeUnittest, finish: finishUnittest, read: readUnittest, plain: "python3 -B -m unittest -v",
	},
	{name: "go-test", probe: "go version", edits: 3, scenarios: 6, place: placeGo, finish: finishGo, read: readGoTest, plain: "go test -json -count=1 ./..."},
	{
		name: "vitest", probe: `test -d "$` + nodeModulesVariable + `/vitest" && node --version`, edits: 1, scenarios: 3, place: placeTypeScript, finish: finishTypeScript, read: readVitest,
		plain: "node_modules/.bin/vitest run --no-cache --reporter=json",
	},
}

const nodeModulesVariable = "REVALIDATE_TEST_NODE_MODULES"

// The verdicts of a test, in the words of our report.
const passed, failed, skipped = "passed", "failed", "skipped"

// plainRun is what the plain runner said of a whole suite.
type plainRun struct {
	ok bool
	// verdicts has that of each unit.
	verdicts map[string]string
	// undecided has the starts of the names of units that may have any state if they have no verdict, since their process ended early or badly.
	undecided []string
	// broken says that some code did not load or build.
	broken bool
	output string
}

func placePython(s placed, section int, target, text string) (file, resolved string) {
	var imports []string
	text = s.replaceReferences(text, func(module int, name string) string {
		switch s.style {
		case 0:
			imports = append(imports, fmt.Sprintf("from app.m%d import %s\n", module, name))
			return name
		case 1:
			imports = append(imports, fmt.Sprintf("from app import m%d\n", module))
			return fmt.Sprintf("m%d.%s", module, name)
		}
		imports = append(imports, fmt.Sprintf("import app.m%d\n", module))
		return fmt.Sprintf("app.m%d.%s", module, name)
	})
	slices.Sort(imports)
	text = strings.Join(slices.Compact(imports), "") + strings.NewReplacer("%LIB%", fmt.Sprint("app.m", s.lib), "%USER%", fmt.Sprint("app.m", s.user)).Replace(text)
	switch target {
	case "lib":
		return fmt.Sprintf("app/m%d.py", s.lib), text
	case "user":
		return fmt.Sprintf("app/m%d.py", s.user), text
	case "test":
		return fmt.Sprintf("tests/test_%c.py", 'a'+s.testFiles[section]), text
	}
	return target, text
}

var (
	pytestVerdict      = regexp.MustCompile(`(?m)^(\S+::\S+)(?: <- \S+)? (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)`)
	pytestNotCollected = regexp.MustCompile(`(?m)^ERROR ([^\s:]+)(?: |$)`)
)

func readPytest(output string, _ folder) plainRun {
	r := plainRun{verdicts: map[string]string{}}
	// A test whose teardown fails has a second line.
	for _, m := range pytestVerdict.FindAllStringSubmatch(output, -1) {
		r.verdicts[m[1]] = map[string]string{"PASSED": passed, "XPASS": passed, "FAILED": failed, "ERROR": failed, "SKIPPED": skipped, "XFAIL": skipped}[m[2]]
	}
	r.broken = len(r.verdicts) == 0
	for _, m := range pytestNotCollected.FindAllStringSubmatch(output, -1) {
		r.verdicts[m[1]], r.broken = failed, true
	}
	return r
}

var testFunction = regexp.MustCompile(`(?m)^def (test_\w+)\(\):`)

// placeUnittest gives each test function a class. unittest runs those by name, so a name begins with the number of its section.
func placeUnittest(s placed, section int, target, text string) (file, resolved string) {
	return placePython(s, section, target, testFunction.ReplaceAllString(text, fmt.Sprintf("class T%d_${1}(Case):\n  def ${1}(self):", section)))
}

func finishUnittest(files projectFiles) {
	for file, text := range files {
		if strings.HasPrefix(path.Base(file), "test_") {
			files[file] = "from tests.case import Case\n" + text
		}
	}
}

var (
	// unittestStep is a test, a doctest or a failing fixture as it runs, and unittestFailure a failing test in the summary.
	unittestStep    = regexp.MustCompile(`(?m)^(\S+) \(([\w.]+)\)(\nDoctest: \S+)? \.\.\. (skipped|expected failure)?`)
	unittestFailure = regexp.MustCompile(`(?m)^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)`)
)

func readUnittest(output string, _ folder) plainRun {
	r := plainRun{verdicts: map[string]string{}}
	failures := map[[2]string]bool{}
	for _, m := range unittestFailure.FindAllStringSubmatch(output, -1) {
		failures[[2]string{m[1], m[2]}] = true
	}
	fileOf := func(module string) string { return strings.ReplaceAll(module, ".", "/") + ".py" }
	var unit string
	for _, m := range unittestStep.FindAllStringSubmatch(output, -1) {
		name, id := m[1], m[2]
		switch {
		case strings.HasPrefix(name, "setUp"): // the tests that it keeps from running have to fail
			r.broken = true
			continue
		case strings.HasPrefix(name, "tearDown"): // it fails the test before it
		case strings.HasPrefix(id, "unittest.loader."):
			unit, r.broken = fileOf(name), true
		case m[3] != "":
			unit = fileOf(id) + "::" + id + "." + name
		default:
			class := strings.TrimSuffix(id, "."+name)
			dot := strings.LastIndex(class, ".")
			unit = fileOf(class[:dot]) + "::" + class[dot+1:] + "::" + name
		}
		if r.verdicts[unit] = passed; failures[[2]string{name, id}] {
			r.verdicts[unit] = failed
		} else if m[4] != "" {
			r.verdicts[unit] = skipped
		}
	}
	return r
}

// placeGo puts the first two modules in the package p0, and the third in p1. Tests go with the user, or in p1.
func placeGo(s placed, section int, target, text string) (file, resolved string) {
	home, external := s.user/2, false
	switch target {
	case "lib":
		file, home = fmt.Sprintf("p0/m%d.go", s.lib), 0
	case "user":
		file = fmt.Sprintf("p%d/m%d.go", home, s.user)
	case "test":
		if external = s.style == 1; s.style == 2 {
			home = 1
		}
		file = fmt.Sprintf("p%d/%c_test.go", home, 'a'+s.testFiles[section])
		if external {
			file = strings.Replace(file, "_test", "_external_test", 1)
		}
	default:
		file, home = target, slices.Index([]string{"p0", "p1"}, path.Dir(target))
	}
	return file, s.replaceReferences(text, func(module int, name string) string {
		if module/2 == home && !external {
			return name
		}
		return fmt.Sprintf("p%d.%s", module/2, name)
	})
}

var goPackages = []string{
	"encoding/json", "errors", "fmt", "m/check", "m/p0", "m/p1", "os", "path/filepath", "reflect", "regexp",
	"runtime", "sort", "strconv", "strings", "sync", "testing", "text/template", "time",
}

// finishGo gives a package clause and imports to each file that has none.
func finishGo(files projectFiles) {
	for file, text := range files {
		if path.Ext(file) != ".go" || strings.Contains("\n"+text, "\npackage ") {
			continue
		}
		head := "package " + path.Dir(file)
		if strings.HasSuffix(file, "_external_test.go") {
			head += "_test"
		}
		lines := []string{head, ""}
		for _, imported := range goPackages {
			if regexp.MustCompile(`\b` + path.Base(imported) + `\.[A-Z]`).MatchString(text) {
				lines = append(lines, fmt.Sprintf("import %q", imported))
			}
		}
		files[file] = strings.Join(lines, "\n") + "\n\n" + text
	}
}

func readGoTest(output string, _ folder) plainRun {
	r := plainRun{verdicts: map[string]string{}}
	started := map[string][]string{}
	for line := range strings.Lines(output) {
		var event struct{ Action, Package, Test string }
		if json.Unmarshal([]byte(line), &event) != nil || strings.Contains(event.Test, "/") {
			continue
		}
		dir := strings.TrimPrefix(event.Package, "m/") + "/"
		switch unit, tests := dir+event.Test, started[dir]; {
		case event.Action == "run": // it keeps this verdict if it ends the process
			r.verdicts[unit], started[dir] = failed, append(tests, unit)
		case event.Test != "" && event.Action == "pass":
			r.verdicts[unit] = passed
		case event.Test != "" && event.Action == "skip":
			r.verdicts[unit] = skipped
		case event.Test != "" || event.Action != "fail":
		case len(tests) == 0:
			r.broken = true
		case !slices.ContainsFunc(tests, func(test string) bool { return r.verdicts[test] == failed }): // TestMain failed afterwards
			for _, test := range tests {
				delete(r.verdicts, test)
			}
			r.undecided = append(r.undecided, dir)
		case r.verdicts[tests[len(tests)-1]] == failed: // it may have kept the rest from running
			r.undecided = append(r.undecided, dir)
		}
	}
	return r
}

// placeTypeScript gives each test a file of its own, since files are the units.
func placeTypeScript(s placed, section int, target, text string) (file, resolved string) {
	switch file = target; target {
	case "lib":
		file = fmt.Sprintf("src/m%d.ts", s.lib)
	case "user":
		file = fmt.Sprintf("src/m%d.ts", s.user)
	case "test":
		file = fmt.Sprintf("test/%s%d.test.ts", s.name, section)
	}
	imports := ""
	text = s.replaceReferences(text, func(module int, name string) string {
		from := fmt.Sprint("../src/m", module)
		if s.style == 1 {
			imports += fmt.Sprintf("import * as m%d from %q\n", module, from)
			return fmt.Sprintf("m%d.%s", module, name)
		} else if s.style == 2 && target == "test" {
			from = "../src/index"
		}
		imports += fmt.Sprintf("import { %s } from %q\n", name, from)
		return name
	})
	return file, imports + strings.NewReplacer("%LIB%", fmt.Sprint("../src/m", s.lib), "%USER%", fmt.Sprint("../src/m", s.user)).Replace(text)
}

// finishTypeScript drops repeated imports, and has each test file say that it ran.
func finishTypeScript(files projectFiles) {
	for file, text := range files {
		var lines []string
		if strings.HasSuffix(file, ".test.ts") {
			lines = []string{"import { expect, test, vi } from \"vitest\"\n", "import \"./ran\"\n"}
		}
		for line := range strings.Lines(text) {
			if !strings.HasPrefix(line, "import ") || !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
		files[file] = strings.Join(lines, "")
	}
}

func readVitest(output string, root folder) plainRun {
	r := plainRun{verdicts: map[string]string{}}
	var report struct {
		TestResults []struct{ Name, Status string }
	}
	if start := strings.Index(output, `{"numTotalTestSuites"`); start >= 0 {
		check(json.NewDecoder(strings.NewReader(output[start:])).Decode(&report))
	}
	for _, file := range report.TestResults {
		r.verdicts[must(filepath.Rel(must(filepath.EvalSymlinks(string(root))), file.Name))] = file.Status
	}
	r.broken = len(r.verdicts) == 0
	return r
}

// linkNodeModules gives a project the installed packages, if it is one that needs them.
func linkNodeModules(root folder, files projectFiles) {
	if files["package.json"] != "" {
		check(os.Symlink(os.Getenv(nodeModulesVariable), root.abs("node_modules")))
	}
}
