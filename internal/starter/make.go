package starter

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

const makefileNames = "GNUmakefile makefile Makefile"

// makeTargets adds the targets of the top Makefile that are not files.
func makeTargets(p *project) {
	name := p.first("", makefileNames)
	if name == "" {
		return
	}
	m := readMakefile(p, name)
	if m.fault != "" {
		p.note("%s; its targets are left out", m.fault)
		return
	}
	var tasks []task
	for _, target := range m.order {
		if !only(target, "-_./:") || strings.ContainsAny(target[:1], "-_.") || !m.phony[target] && strings.ContainsAny(target, "./") {
			continue
		}
		body := &analyzer{project: p, makefile: m}
		body.makeCall([]string{target})
		tasks = append(tasks, task{name: target, body: body, check: Check{Name: "make-" + target, Source: name, Run: "make " + target}})
	}
	p.addTasks(tasks)
}

// makeCall analyzes a run of make: what it does on reading the Makefile, and then each target.
func (a *analyzer) makeCall(args []string) {
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return listed("-s --silent --no-print-directory", arg) })
	if name := a.first("", makefileNames); a.makefile == nil && name != "" {
		a.makefile = readMakefile(a.project, name)
	}
	m := a.makefile
	if m == nil || m.fault != "" || a.moved || a.dir != "" || len(args) == 0 ||
		slices.ContainsFunc(args, func(arg string) bool { return m.rules[arg] == nil }) {
		a.unknown(strings.Join(append([]string{"make"}, args...), " "))
		return
	}
	a.need("make")
	if m.rejection != "" {
		a.reject("%s", m.rejection)
	}
	// What runs on reading is analyzed apart, so that a grep in it does not count as the target's verdict.
	reading := &analyzer{project: a.project, makefile: &makefile{fault: "make calls make while it reads"}}
	for _, script := range m.onRead {
		reading.shell(script)
	}
	for _, name := range m.exported { // recipes get these in their environment
		reading.variable(name + "=" + strings.ReplaceAll(m.expand("$("+name+")", 0), unknownText, unknownWord))
	}
	if reading.why != "" {
		a.reject("whenever make reads %s, %s", m.files[0], reading.why)
	}
	for _, file := range m.files {
		if m.rules[file] != nil || m.patternFor(file) {
			a.reject("make may first remake %s", file)
		}
	}
	for _, target := range args {
		a.target(target)
	}
}

func (a *analyzer) target(name string) {
	m := a.makefile
	r := m.rules[name]
	switch {
	case !m.phony[name] && (r == nil || len(r.recipe) == 0) && m.patternFor(name):
		a.reject("a pattern rule may make %s", name)
	case r == nil:
		// Make has rules of its own for programs and objects, but not for the usual sources.
		if ext := path.Ext(name); !m.phony[name] && (!a.has("", name) || ext == "" || ext == ".o") {
			a.reject("make may have to build %s", brief(name))
		}
	case !m.phony[name] && a.has("", name):
		a.reject("%s exists and is not .PHONY, so make may skip the recipe and pass", name)
	case !m.phony[name] && len(r.recipe) == 0 && a.first("", strings.ReplaceAll("@.c @.cc @.cpp @.o @.sh", "@", name)) != "":
		a.reject("make may have to build %s", name)
	default:
		a.enter("target", name, func() { a.rule(name, r) })
	}
}

func (a *analyzer) rule(name string, r *rule) {
	if r.hasVariables {
		a.reject("%s sets variables of its own", name)
	}
	for _, prerequisite := range r.prerequisites {
		a.target(prerequisite)
	}
	for _, line := range r.recipe {
		script := a.makefile.expand(strings.ReplaceAll(line, "$@", name), 0)
		command := strings.TrimLeft(script, "@+- \t")
		if strings.Contains(script[:len(script)-len(command)], "-") {
			a.reject("it ignores the failure of `%s`", brief(command))
		}
		if strings.Contains(command, unknownText) {
			a.reject("`%s` uses a variable or function whose value is not known", brief(strings.TrimSpace(line)))
		}
		a.shell(command)
	}
}

// patternFor reports whether a pattern rule matches the name.
func (m *makefile) patternFor(name string) bool {
	return slices.ContainsFunc(m.order, func(target string) bool {
		before, after, ok := strings.Cut(target, "%")
		return ok && strings.HasSuffix(name, after) && (strings.HasPrefix(name, before) || strings.HasPrefix(path.Base(name), before))
	})
}

// unknownText stands for the value of a variable or function that only make could tell.
const unknownText = "\x00"

const maxExpansion = 64 << 10

// expand fills in variables. $(shell X) becomes the shell's $(X), and so is analyzed with the recipe.
func (m *makefile) expand(text string, depth int) string {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		if b.WriteString(before); !found || rest == "" {
			return b.String()
		}
		if m.expansions++; depth > 20 || b.Len() > maxExpansion || m.expansions > 1_000_000 {
			return unknownText
		}
		var name string
		name, text = reference(rest)
		script, isShell := strings.CutPrefix(name, "shell ")
		value, defined := m.variables[name]
		switch {
		case name == "$":
			b.WriteString("$")
		case isShell:
			b.WriteString("$(" + m.expand(script, depth+1) + " )")
		case defined:
			b.WriteString(m.expand(value, depth+1))
		default:
			b.WriteString(cmp.Or(map[string]string{"MAKE": "make", "CURDIR": "."}[name], unknownText))
		}
	}
}

// reference splits the text after a "$" into what the reference holds and what follows it.
func reference(text string) (inner, rest string) {
	closer, ok := map[byte]byte{'(': ')', '{': '}'}[text[0]]
	if !ok {
		return text[:1], text[1:]
	}
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case text[0]:
			depth++
		case closer:
			if depth--; depth == 0 {
				return text[1:i], text[i+1:]
			}
		}
	}
	return unknownText, ""
}
