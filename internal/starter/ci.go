package starter

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"revalidate/internal/region/outline"
)

// pipelineLinters adds the linters that CI or tox runs, with the same arguments.
func pipelineLinters(p *project) {
	for _, c := range p.pipeline {
		if s := p.gofmtStep(c.file, c.line); s != nil && !c.elsewhere && !p.runs("", "gofmt") {
			p.addSteps([]*step{s})
		}
		if s, known := p.pipelineStep(c); known && !s.tests && !s.prepares && s.tool != "go build" && !p.runs("", s.tool) {
			p.addSteps([]*step{s})
		}
	}
}

// pipelineStep returns the step for a command that is understood and safe to run.
func (p *project) pipelineStep(c pipelineCommand) (*step, bool) {
	s, known := p.toolStep("", c.file, c.call)
	return s, known && hazard(c.call) == "" && !hasFlag(c.words, "--version -V")
}

// pipelinePythonTests adds Python's tests with the arguments of the first command in CI or tox that runs them all.
func pipelinePythonTests(p *project) {
	for _, c := range p.pipeline {
		s, known := p.pipelineStep(c)
		if !known || !outline.InList("pytest unittest", s.Use) || !s.runsAllTests() || p.runs("", "pytest") || p.runs("", "unittest") {
			continue
		}
		// CI installs the project and its runner. Here the project is found in the working folder, and the runner as if nothing were stated.
		command, python := texts(c.words), cmp.Or(p.localBin("", "python"), "python3")
		apart := python == "python3" && inDifferentFolders("pytest", "python3")
		if outline.InList("unittest django", command[0]) || command[0] == "pytest" && len(s.settings()) > 0 && !apart {
			command = append([]string{python, "-m"}, command...)
		} else if command[0] == "python" || command[0] == "python3" {
			command[0] = python
		}
		p.addDefault("", c.file, strings.Join(slices.Concat(c.env, command), " "), "")
	}
}

// runsAllTests reports whether a command of pytest or unittest is sure to leave out none of the project's test files.
func (s *step) runsAllTests() bool {
	var paths []string
	for _, w := range s.kept {
		switch {
		case says(w.value, `^(-[km]|--(ignore|deselect|pyargs|tag|exclude-tag|co$|collect-only))|::`):
			return false
		case s.has("", w.value):
			paths = append(paths, path.Clean(w.value))
		case s.Use == "unittest" && w.value != "discover" && !strings.HasPrefix(w.value, "--") && !outline.InList("-s -t -b", w.value):
			return false
		}
	}
	isLeftOut := func(file string) bool {
		return !slices.ContainsFunc(upward(file), func(above string) bool { return slices.Contains(paths, path.Clean(above)) })
	}
	return len(paths) == 0 || !slices.ContainsFunc(s.pythonTestFiles(""), isLeftOut)
}

// settings returns the variables and arguments of a step that runs tests, less those that only report.
func (s *step) settings() []string {
	return slices.Concat(s.env, s.Flags, s.Packages, values(s.kept))
}

// pipelineLeftovers adds, commented out, the commands of CI or tox that may fail while all checks in force pass. Each tool gets one at most.
func pipelineLeftovers(p *project) {
	var listed []string
	for _, c := range p.pipeline {
		s, known := p.pipelineStep(c)
		check, named := Check{Source: c.file, Run: c.line}, toolsIn(c.line)
		if len(c.words) > 0 {
			named = toolsIn(strings.Join(values(c.words), " "))
		}
		off := "CI or tox runs it in another folder, or in a way that init does not follow"
		// Python's tests may have arguments that add to them, such as those for doc tests.
		isCovered := func(tool string) bool { return p.runs("", tool) && !outline.InList("pytest unittest", tool) }
		switch {
		case known && (p.indexOf(s) >= 0 || s.Use != "" && p.hasSettings(s)):
			continue
		case known && s.tests:
			check, off, isCovered = s.Check, "CI or tox runs tests with these arguments too, and they may need more than is here", func(string) bool { return false }
		case len(named) == 0 && !c.elsewhere && !slices.ContainsFunc(p.checks, func(other Check) bool { return other.Run == c.line }):
			named, isCovered = toolsIn(p.textBehind("", c.line)), func(tool string) bool { return p.runs("", tool) }
		}
		if named = slices.DeleteFunc(named, func(tool string) bool { return slices.Contains(listed, tool) || isCovered(tool) }); len(named) > 0 {
			listed = append(listed, named...)
			check.Name, check.Off = "ci-"+strings.ReplaceAll(named[0], " ", "-"), off
			p.add(check)
		}
	}
}

// hasSettings reports whether a check in force runs a step's tests with all of its settings.
func (p *project) hasSettings(s *step) bool {
	for i, other := range p.tools {
		has := other.settings()
		if other.tool == "" {
			has = strings.Fields(p.textBehind(other.Dir, other.Run))
		}
		if p.checks[i].Off == "" && other.runsTool(s.tool) && !slices.ContainsFunc(s.settings(), func(word string) bool { return !slices.Contains(has, word) }) {
			return true
		}
	}
	return false
}

// toolsIn returns the tools that a script seems to run for their verdict, going by its words alone.
func toolsIn(script string) (named []string) {
	for _, simple := range commandSeparator.Split(script, -1) {
		if says(simple, `(^|\s)(install|add|echo|--version|-V)(\s|$)`) {
			continue
		}
		for rest := looseCall(simple); len(rest.words) > 0; rest.words = rest.words[1:] {
			t, _, known := toolOf(rest)
			if !known {
				continue
			}
			if slices.Contains(strings.Split(unitTestCommands, ","), t.name) {
				t.name = "unittest"
			}
			if t.name != "node" && t.name != "go build" && hazard(rest) == "" {
				named = append(named, t.name)
			}
			break
		}
	}
	return named
}
