package gotest

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

// place is a line of output of the form "file.go:line[:column]: message".
type place struct {
	file         string
	line, column int
	message      string
}

func parsePlace(text string) (place, bool) {
	file, rest, ok := strings.Cut(strings.TrimSpace(text), ".go:")
	number, rest, _ := strings.Cut(rest, ":")
	line, err := strconv.Atoi(number)
	at := place{file: file + ".go", line: line}
	if number, after, found := strings.Cut(rest, ":"); found {
		if column, err := strconv.Atoi(number); err == nil {
			at.column, rest = column, after
		}
	}
	at.message = strings.TrimSpace(rest)
	return at, ok && err == nil && !strings.Contains(file, ": ")
}

func (p place) String() string {
	if p.column > 0 {
		return fmt.Sprintf("%s:%d:%d: %s", p.file, p.line, p.column, p.message)
	}
	return fmt.Sprintf("%s:%d: %s", p.file, p.line, p.message)
}

func (p place) finding() depgraph.Finding {
	return depgraph.Finding{File: p.file, Line: p.line, Column: p.column, Message: p.message}
}

// locate returns the source file of the program that a path means. A bare name is looked for in the tested folder first.
func (s *suite) locate(printed string) (string, bool) {
	for _, in := range s.scopes {
		for _, f := range in.files {
			name := path.Base(f.path)
			if !outside(f.path) && (printed == name || filepath.FromSlash(printed) == s.absolute(f.path) || printed == s.importPaths[in.folder.dir]+"/"+name) {
				return f.path, true
			}
		}
	}
	return "", false
}

// compilerFindings reads output whose paths have been restored.
func (s *suite) compilerFindings(log []byte) (findings []depgraph.Finding) {
	for line := range strings.Lines(string(log)) {
		at, ok := parsePlace(line)
		if ok && line[0] != '\t' && s.byDir[path.Dir(at.file)] != nil && !outside(at.file) && !slices.Contains(findings, at.finding()) {
			findings = append(findings, at.finding())
		}
	}
	return findings
}

// testFindings returns what a failed test logged, and where it panicked.
func (s *suite) testFindings(name string, log []byte) (findings []depgraph.Finding) {
	const mostLines = 8
	lines := strings.Split(string(log), "\n")
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	crash := ""
	for i, line := range lines {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || line == "WARNING: DATA RACE" {
			crash, _, _ = strings.Cut(line, " [recovered")
		}
		frame, _, _ := strings.Cut(line, " +0x")
		at, ok := parsePlace(frame)
		if ok {
			at.file, ok = s.locate(at.file)
		}
		switch isFrame := at.message == "" && !strings.HasSuffix(strings.TrimSpace(line), ":"); {
		case ok && isFrame && crash != "":
			at.message, crash = crash, ""
			findings = append(findings, at.finding())
		case ok && !isFrame:
			for _, next := range lines[i+1 : min(len(lines), i+mostLines)] {
				if indent(next) <= indent(line) {
					break
				}
				at.message += " " + strings.Join(strings.Fields(next), " ")
			}
			at.message = strings.TrimSpace(at.message)
			findings = append(findings, at.finding())
		}
	}
	if i := slices.Index(lines, "got:"); i >= 0 && len(findings) == 0 && strings.HasPrefix(name, "Example") {
		for _, d := range s.testDecls(name) {
			message := strings.TrimSpace(strings.Join(lines[i:min(len(lines), i+mostLines)], " "))
			findings = append(findings, depgraph.Finding{File: d.file.path, Line: d.Line, Message: message})
		}
	}
	return findings
}
