package starter

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"revalidate/internal/region/outline"
	"revalidate/internal/scripts"
)

// task is a script of a package.json or a target of a Makefile.
type task struct {
	name string
	// isPart says that `all`, or a task which is named like a plain check, has it as a prerequisite.
	isPart bool
	// whole runs it as it is.
	whole Check
	// split returns its steps, and false unless they are all that it does.
	split func() ([]*step, bool)
}

const (
	// checkWords say that a task is a check, and plainWords may stand beside them in the name of one that is to run after any edit.
	checkWords = "test tests lint check types tsc vet verify validate unit spec clippy eslint mypy"
	plainWords = "s type typings ts js go py python rust node code css style styles md markdown fmt format formatting prettier src"
)

// joinedWord is written together with others, as in typecheck and testcpp.
var joinedWord = regexp.MustCompile(`check|^test`)

// kindOfName reports whether a task is named like a check, and whether like nothing else, as test:watch and lint-fix are.
func kindOfName(name string) (check, plain bool) {
	words := strings.FieldsFunc(joinedWord.ReplaceAllString(strings.ToLower(name), " $0 "), func(r rune) bool { return !unicode.IsLetter(r) })
	check = slices.ContainsFunc(words, func(w string) bool { return outline.InList(checkWords, w) })
	return check, check && !slices.ContainsFunc(words, func(w string) bool { return !outline.InList(checkWords+" "+plainWords, w) })
}

// maxSplits bounds the work on tasks that call each other many times over.
const maxSplits = 500

// steps returns a task's own steps, if they are understood and one is a known tool. Otherwise it is one step.
func (p *project) steps(t task) []*step {
	isCheck, _ := kindOfName(t.name)
	whole := &step{Check: t.whole, project: p, prepares: !isCheck}
	if p.splits++; p.splits > maxSplits {
		whole.Off = "it calls itself, or too many others to follow"
		return []*step{whole}
	}
	steps, ok := t.split()
	// What follows the tests may read what the plain runner leaves, such as its coverage.
	if i := slices.IndexFunc(steps, func(s *step) bool { return s.tests }); i >= 0 {
		ok = ok && !slices.ContainsFunc(steps[i:], func(s *step) bool { return s.prepares && s.tool == "" })
	}
	if !ok || len(steps) > 0 && !slices.ContainsFunc(steps, func(s *step) bool { return s.tool != "" || s.Off != "" }) {
		whole.Off = cmp.Or(p.hazardBehind(whole.Dir, whole.Run), whole.Off)
		for _, s := range steps {
			whole.Missing = cmp.Or(whole.Missing, s.Missing)
		}
		return []*step{whole}
	}
	for _, s := range steps {
		if s.covered && s.Use != "" && s.more == nil {
			s.addThreshold(t.whole)
		}
	}
	if s := steps; len(s) == 1 && s[0].tool != "" && !s[0].tests && s[0].Dir == t.whole.Dir {
		s[0].Name = t.whole.Name
	}
	return steps
}

// splitScript returns the steps of a script. follow gives those of a call that is of no known tool, such as one of another task.
func (p *project) splitScript(dir, source, script string, follow func(call) ([]*step, bool)) (steps []*step, ok bool) {
	if s := p.gofmtStep(source, script); s != nil && dir == "" {
		return []*step{s}, true
	}
	found, ok := calls(script)
	for _, c := range found {
		if s, known := p.toolStep(dir, source, c); known {
			steps = append(steps, s)
		} else if more, followed := follow(c); followed {
			steps = append(steps, more...)
		} else if !slices.ContainsFunc([]string{"echo", "printf", "go clean -testcache"}, c.startsWith) {
			return nil, false
		}
	}
	return steps, ok
}

// addTasks adds the tasks that are named like checks. `test` goes first, so that another task's run of the same test runner gives way to it.
func (p *project) addTasks(tasks []task) {
	slices.SortStableFunc(tasks, func(a, b task) int { return cmp.Compare(rankOf(a.name), rankOf(b.name)) })
	for _, t := range tasks {
		isCheck, plain := kindOfName(t.name)
		if !isCheck || p.reached(t) {
			continue
		}
		p.splits = 0
		switch steps := p.steps(t); {
		case plain || t.isPart || p.isLinterOfCI(t):
			p.addSteps(steps)
		case t.whole.Dir == "" && slices.ContainsFunc(steps, func(s *step) bool { return p.indexOf(s) < 0 }):
			t.whole.Off = cmp.Or(p.hazardBehind(t.whole.Dir, t.whole.Run), "its name does not say that it is to run after every edit")
			p.add(t.whole)
		}
	}
}

func rankOf(name string) int {
	if name == "test" {
		return 0
	}
	return len(name)
}

// reached reports whether a script or target that is run as it is leads to a task.
func (p *project) reached(t task) bool {
	for i, s := range p.tools {
		if s.tool == "" && p.checks[i].Off == "" && p.leadsTo(s.Dir, s.Run, t) {
			return true
		}
	}
	return false
}

// isLinterOfCI reports whether CI runs a task that is named neither for tests, which may need services, nor for changing files.
func (p *project) isLinterOfCI(t task) bool {
	return !says(t.name, `(?i)test|spec|e2e|integration|fix|write|update`) && slices.ContainsFunc(p.pipeline, func(c pipelineCommand) bool {
		return len(c.words) > 1 && c.words[len(c.words)-1].value == t.name && p.leadsTo("", c.line, t)
	})
}

func (p *project) leadsTo(dir, command string, t task) bool {
	return slices.ContainsFunc(scripts.Behind(command, dir, p), func(s scripts.Script) bool { return s.File == t.whole.Source && s.Name == t.name })
}

// indexOf returns the place of the check that does just what a step does, or -1.
func (p *project) indexOf(s *step) int {
	return slices.IndexFunc(p.checks, func(c Check) bool {
		return c.Dir == s.Dir && c.Run == s.Run && c.Use == s.Use && c.Each == s.Each && c.Command == s.Command && slices.Equal(c.Flags, s.Flags) && slices.Equal(c.Packages, s.Packages)
	})
}

// addSteps adds the steps of one task that no check does already. Each needs the earlier ones that prepare something.
func (p *project) addSteps(steps []*step) {
	var needs []string
	blocked := ""
	for _, s := range steps {
		i := p.indexOf(s)
		if i < 0 {
			if s.Off == "" && s.tests && p.repeats(s, steps) {
				continue
			}
			s.Off, s.Needs = cmp.Or(s.Off, blocked), slices.Clone(needs)
			if i = len(p.checks); !p.add(s.Check) {
				continue
			}
			p.tools[i] = s
			for _, c := range s.more {
				c.Off, c.Missing, c.Needs = cmp.Or(s.Off, c.Off), s.Missing, s.Needs
				p.add(c)
			}
		}
		if c := p.checks[i]; s.prepares && c.Off != "" {
			blocked = "it comes after " + c.Name + ", which is commented out"
		} else if s.prepares && !slices.Contains(needs, c.Name) {
			needs = append(needs, c.Name)
		}
	}
}

// repeats reports whether another task runs the same test runner, in that folder or from one above it.
func (p *project) repeats(s *step, own []*step) bool {
	for i, other := range p.tools {
		if other.tool == s.tool && p.checks[i].Off == "" && !slices.Contains(own, other) && (other.Dir == s.Dir || p.isMember(other.Dir, s.Dir)) {
			return true
		}
	}
	return false
}

// runs reports whether a check in force runs a tool in a folder, or in one above or below it.
func (p *project) runs(dir, tool string) bool {
	for i, s := range p.tools {
		related := slices.Contains(upward(dir), s.Dir) || slices.Contains(upward(s.Dir), dir)
		if related && p.checks[i].Off == "" && s.runsTool(tool) {
			return true
		}
	}
	return false
}

// runsTool also counts a script that is run as it is, if that names the tool.
func (s *step) runsTool(tool string) bool {
	return s.tool == tool || s.tool == "" && names(s.textBehind(s.Dir, s.Run), tool)
}

// addDefault adds a command that the project's files suggest, unless a task runs the same tool.
func (p *project) addDefault(dir, source, command, off string) {
	found, _ := calls(command) // it is one of our own
	found[0].isGuess = true
	if s, ok := p.toolStep(dir, source, found[0]); ok && !p.runs(dir, s.tool) {
		if s.Off = cmp.Or(off, s.Off); s.covered {
			s.addThreshold(Check{Source: source, Dir: dir, Run: s.line(texts(s.args)...)})
		}
		p.addSteps([]*step{s})
	}
}
