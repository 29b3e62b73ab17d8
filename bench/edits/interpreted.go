package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"revalidate/bench/harness"
	"revalidate/internal/region/syntax"
)

// interpreted is what Python and TypeScript have in common: no build, and edits that are found with tree-sitter.
// Its value is the name of revalidate's checker.
type interpreted string

func (checker interpreted) config(timeout time.Duration) string {
	return fmt.Sprintf("[checks.tests]\nuse = %q\ntimeout = \"%s\"\n", checker, 3*timeout)
}

// runLimited runs a test runner that may hang. After the timeout, the run counts as broken.
func runLimited(s harness.Side, timeout time.Duration, argv ...string) (plainRun, string) {
	var stdout strings.Builder
	s.Limit = timeout
	o := s.Run(&stdout, argv...)
	return plainRun{cost: o.Cost, tests: map[string]verdict{}, ok: o.Code == 0, broken: o.TimedOut}, stdout.String()
}

// edits leaves out what no test is about: examples, documentation, benchmarks and the files at the top.
func (interpreted) edits(s harness.Side, _ bool) (edits []edit) {
	for _, file := range regularFiles(s.Dir, ".", ".*", "node_modules", "doc", "docs", "examples", "bench", "benchmark", "benchmarks", "scripts", "tools") {
		if !strings.Contains(file, "/") || !slices.Contains([]string{".py", ".ts", ".tsx", ".js"}, path.Ext(file)) {
			continue
		}
		if tree, err := syntax.Of(file).Parse(harness.Must(os.ReadFile(filepath.Join(s.Dir, file)))); err == nil {
			m := mutator{Tree: tree, file: file}
			m.visit(tree.Root, "")
			edits = append(edits, m.edits...)
		}
	}
	return edits
}

type mutator struct {
	*syntax.Tree
	file  string
	edits []edit
}

func (m *mutator) add(kind, function string, n *syntax.Node, with string) {
	e := edit{Class: classDeclaration, Kind: kind, File: m.file, Line: 1 + bytes.Count(m.Source[:n.Start], []byte("\n")), Offset: n.Start, Old: m.Text(n), New: with, Within: function}
	switch {
	case n.IsComment():
		e.Class = classComment
	case strings.Contains(m.file, "test") || strings.Contains(m.file, ".spec."):
		e.Class = classTest
	case function != "":
		e.Class = classBody
	}
	m.edits = append(m.edits, e)
}

// visit adds the edits of a node, which lies in the body of a function unless that is empty.
func (m *mutator) visit(n *syntax.Node, function string) {
	l, text := m.Language, m.Text(n)
	switch n.Type {
	case "import_statement", "import_from_statement", "type_annotation", "type", "type_alias_declaration", "interface_declaration":
		return
	case "expression_statement":
		if n.Children[0].Type == "string" { // a docstring
			return
		}
	case "comment":
		m.add("comment", function, n, text+" ")
	case "string":
		if quote := text[len(text)-1:]; n.Field != "source" && !strings.HasSuffix(text, quote+quote+quote) {
			m.add("string", function, n, text[:len(text)-1]+"x"+quote)
		}
		return
	case "integer", "number":
		if value, err := strconv.Atoi(text); err == nil {
			m.add("number", function, n, strconv.Itoa(value+1))
		}
	case "true":
		m.add("boolean", function, n, l.False)
	case "false":
		m.add("boolean", function, n, l.True)
	case "if_statement":
		m.add("condition", function, n.Child("condition"), fmt.Sprintf(l.Not, m.Text(n.Child("condition"))))
	case "return_statement":
		if len(n.Children) > 1 && n.Children[1].Type != ";" && m.Text(n.Children[1]) != l.Null {
			m.add("result", function, n.Children[1], l.Null)
		}
	case "binary_operator", "binary_expression", "comparison_operator":
		others := map[string]string{"+": "-", "-": "+", "*": "+", "==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">": "<=", "<=": ">", ">=": "<"}
		if other := others[n.Children[1].Type]; other != "" {
			m.add("operator", function, n.Children[1], other)
		}
	}
	for _, child := range n.Children {
		if function == "" && child.Field == "body" && n.IsFunction() {
			m.visit(child, fmt.Sprint(m.Text(n.Child("name")), "@", n.Start))
		} else {
			m.visit(child, function)
		}
	}
}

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
