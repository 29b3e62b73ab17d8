package starter

import (
	"path"
	"slices"
	"strings"

	"revalidate/internal/scripts"
)

// makeTargets adds the targets of the top Makefile.
func makeTargets(p *project) {
	file := p.first("", "GNUmakefile makefile Makefile")
	m := scripts.ReadMakefile(p.text(file))
	var tasks []task
	var parts []string
	for _, target := range m.Targets() {
		if _, plain := kindOfName(target); plain || target == "all" {
			prerequisites, _, _ := m.Rule(target)
			parts = append(parts, prerequisites...)
		}
	}
	for _, target := range m.Targets() {
		// A name with a dot or a slash is that of a file.
		if only(target, "-_") && only(target[:1], "") {
			t := p.target(file, m, target)
			t.isPart = slices.Contains(parts, target)
			tasks = append(tasks, t)
		}
	}
	p.addTasks(tasks)
}

func (p *project) target(file string, m *scripts.Makefile, name string) task {
	// Two runs of make may build the same file at once.
	t := task{name: name, whole: Check{Name: "make-" + name, Source: file, Run: "make " + name, Lock: "make", Missing: missing("make")}}
	prerequisites, recipe, plain := m.Rule(name)
	if p.has("", name) && !p.isFile(name) && !m.IsPhony(name) && len(prerequisites) == 0 {
		t.whole.Off, recipe, plain = name+" is a folder and is not .PHONY, so make skips the recipe", nil, false
	}
	t.split = func() (steps []*step, ok bool) {
		for _, name := range prerequisites {
			if !slices.Contains(m.Targets(), name) || !m.IsPhony(name) && (p.has("", name) || path.Ext(name) != "") {
				return nil, false
			}
			steps = append(steps, p.steps(p.target(file, m, name))...)
		}
		for _, line := range recipe {
			more, ok := p.splitScript("", file, strings.TrimLeft(line, "@+ \t"), func(c call) ([]*step, bool) {
				if len(c.env) > 0 || !c.cut("make") || len(c.words) > 1 || !slices.Contains(m.Targets(), c.words[0].value) {
					return nil, false
				}
				return p.steps(p.target(file, m, c.words[0].value)), true
			})
			if steps = append(steps, more...); !ok {
				return nil, false
			}
		}
		return steps, plain
	}
	return t
}
