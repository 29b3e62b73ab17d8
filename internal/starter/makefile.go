package starter

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// makefile is what can be told about a Makefile without running make, which would run its $(shell)
// calls. Both branches of a conditional count.
type makefile struct {
	files     []string // itself, and those that it includes
	rules     map[string]*rule
	order     []string
	phony     map[string]bool
	variables map[string]string
	exported  []string
	// onRead has the shell commands that may run whichever target is made.
	onRead []string
	// fault is why make would refuse it, and rejection is why none of its targets can be analyzed.
	fault, rejection string

	expansions int
}

type rule struct {
	prerequisites, recipe []string
	hasVariables          bool
}

func readMakefile(p *project, name string) *makefile {
	m := &makefile{rules: map[string]*rule{}, phony: map[string]bool{}, variables: map[string]string{}}
	m.read(p, name)
	if shell, ok := m.variables["SHELL"]; ok && !slices.ContainsFunc(strings.Fields(shell), func(w string) bool { return listed("sh bash", filepath.Base(w)) }) {
		m.rejection = cmp.Or(m.rejection, name+" sets SHELL")
	}
	if m.rules[".IGNORE"] != nil {
		m.rejection = cmp.Or(m.rejection, name+" ignores failures")
	}
	return m
}

// makeReader holds the place in one file.
type makeReader struct {
	*makefile
	project      *project
	current      []*rule // those that a recipe line belongs to
	inRule       bool
	conditionals int
	defines      int
}

func (m *makefile) read(p *project, name string) {
	m.files = append(m.files, name)
	text, err := p.read("", name)
	if err != nil {
		m.fault = fmt.Sprintf("%s: %v", name, err)
		return
	}
	if raw, _ := p.readRaw("", name); strings.Contains(raw, "\r\n\t") && filepath.Separator == '/' {
		m.rejection = cmp.Or(m.rejection, name+" has CRLF line endings, which make may pass on to the shell")
	}
	r := &makeReader{makefile: m, project: p}
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines) && m.fault == ""; i++ {
		line, number := lines[i], i+1
		for strings.HasSuffix(line, `\`) && i+1 < len(lines) && len(line) < maxExpansion {
			i++
			line = line[:len(line)-1] + " " + strings.TrimLeft(lines[i], " \t")
		}
		if problem := r.line(line); problem != "" {
			m.fault = fmt.Sprintf("%s:%d: %s", name, number, problem)
		}
	}
	if r.conditionals != 0 || r.defines != 0 {
		m.fault = cmp.Or(m.fault, name+": an endif or endef is missing or left over")
	}
}

// line takes in one line, and says what is wrong with it, if anything.
func (r *makeReader) line(line string) (problem string) {
	if recipe, ok := strings.CutPrefix(line, "\t"); ok && r.inRule && r.defines == 0 {
		for _, rule := range r.current {
			rule.recipe = append(rule.recipe, recipe)
		}
		return ""
	}
	whole := line
	if i := topLevel(line, "#"); i >= 0 {
		line = line[:i]
	}
	words := strings.Fields(line)
	exported := false
	for len(words) > 1 && listed("export override private", words[0]) {
		exported = exported || words[0] == "export"
		line, words = strings.TrimSpace(line)[len(words[0]):], words[1:]
	}
	if len(words) == 0 {
		return ""
	}
	r.noteEffects(line)
	switch first, _, _ := strings.Cut(words[0], "("); {
	case first == "define" && len(words) > 1:
		r.defines++
		r.variables[words[1]] = unknownText
	case first == "endef":
		r.defines--
	case r.defines > 0, listed("else unexport vpath undefine", first):
	case listed("ifeq ifneq ifdef ifndef", first):
		r.conditionals++
	case first == "endif":
		r.conditionals--
	case listed("include -include sinclude", first):
		r.include(strings.Join(words[1:], " "))
	case topLevel(line, ":=") >= 0:
		r.statement(line, whole, exported)
	case exported:
		r.exported = append(r.exported, words...)
	case first == "export":
		r.rejection = cmp.Or(r.rejection, r.files[0]+" exports all its variables")
	case !strings.HasPrefix(words[0], "$"):
		return "this is no rule or assignment (a recipe must start with a tab)"
	case !listed("$(info $(warning $(error", words[0]):
		r.rejection = cmp.Or(r.rejection, "`"+brief(strings.TrimSpace(line))+"` may add rules")
	}
	return ""
}

// noteEffects records what a line outside a recipe may do as it is read.
func (r *makeReader) noteEffects(line string) {
	for i := range len(line) - 1 {
		if line[i] != '$' {
			continue
		}
		inner, _ := reference(line[i+1:])
		switch function, _, _ := strings.Cut(strings.ReplaceAll(inner, "\t", " "), " "); {
		case function == inner:
		case function == "shell":
			r.runsOnRead(inner[len(function):])
		case listed("eval file guile", function):
			r.rejection = cmp.Or(r.rejection, r.files[0]+" uses $("+function+")")
		}
	}
}

func (r *makeReader) runsOnRead(script string) {
	r.onRead = append(r.onRead, strings.ReplaceAll(r.expand(script, 0), unknownText, "$UNKNOWN"))
}

func (r *makeReader) include(names string) {
	r.inRule = false
	for name := range strings.FieldsSeq(r.expand(names, 0)) {
		switch {
		case slices.Contains(r.files, name):
		case filepath.IsLocal(name) && r.project.has("", name) && r.conditionals == 0:
			r.read(r.project, name)
		default:
			r.rejection = cmp.Or(r.rejection, "`include "+brief(names)+"` cannot be followed")
		}
	}
}

// statement takes in an assignment or a rule. whole is the line with its comment, which may be part of a recipe.
func (r *makeReader) statement(line, whole string, exported bool) {
	at := topLevel(line, ":=")
	left, right := line[:at], strings.TrimLeft(line[at:], ":")
	if value, ok := strings.CutPrefix(right, "="); ok {
		r.assign(strings.TrimSpace(left), strings.TrimSpace(value), exported)
		return
	}
	var recipe []string
	if i := topLevel(right, ";"); i >= 0 {
		right, recipe = right[:i], []string{whole[topLevel(whole, ";")+1:]}
	}
	prerequisites := strings.Fields(strings.ReplaceAll(r.expand(right, 0), "|", " "))
	r.current, r.inRule = nil, true
	for target := range strings.FieldsSeq(r.expand(left, 0)) {
		if target == ".PHONY" {
			for _, name := range prerequisites {
				r.phony[name] = true
			}
		}
		if r.rules[target] == nil {
			r.rules[target] = &rule{}
			r.order = append(r.order, target)
		}
		rule := r.rules[target]
		rule.hasVariables = rule.hasVariables || topLevel(right, "=") >= 0
		rule.prerequisites = append(rule.prerequisites, prerequisites...)
		rule.recipe = append(rule.recipe, recipe...)
		r.current = append(r.current, rule)
	}
}

func (r *makeReader) assign(left, value string, exported bool) {
	r.inRule = false
	name := strings.TrimRight(left, "?+! \t")
	old, defined := r.variables[name]
	switch {
	case strings.HasSuffix(left, "!"):
		r.runsOnRead(value)
		value = unknownText
	case strings.HasSuffix(left, "+"):
		value = old + " " + value
	case strings.HasSuffix(left, "?") && defined:
		value = old
	case r.conditionals > 0 || defined && value != old:
		// Which value a recipe gets would depend on a condition, or on when it is expanded.
		value = unknownText
	}
	r.variables[name] = value
	if exported {
		r.exported = append(r.exported, name)
	}
	if name == ".RECIPEPREFIX" {
		r.fault = r.files[0] + " sets .RECIPEPREFIX"
	}
}

// topLevel returns the place of the first of these characters that is neither escaped nor in a reference.
func topLevel(line, characters string) int {
	for i := 0; i < len(line); i++ {
		switch {
		case line[i] == '\\':
			i++
		case line[i] == '$' && i+1 < len(line):
			_, rest := reference(line[i+1:])
			i = len(line) - len(rest) - 1
		case strings.IndexByte(characters, line[i]) >= 0:
			return i
		}
	}
	return -1
}
