package main

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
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

func (interpreted) environment(string) []string { return []string{"NO_COLOR=1"} }

func (interpreted) prime(harness.Side) {}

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
