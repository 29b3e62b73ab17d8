package scripts

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/internal/region/outline"
)

// Makefile is what can be told of a Makefile with certainty, without running make.
type Makefile struct {
	blocks []block
	// unsure has the targets and variables that are defined twice, or under a condition.
	unsure map[string]bool
	// open says that other text may add to any rule or variable, or that recipes get more than the caller's environment.
	open bool
}

// changesNothing matches an export that many Makefiles have kept from before it became Go's default.
var changesNothing = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^export GO111MODULE *[:?]?= *on\s*$`) })

// ReadMakefile takes any text. What it does not understand makes it unsure.
func ReadMakefile(text string) *Makefile {
	m := &Makefile{blocks: blocksOf(text), unsure: map[string]bool{}}
	seen, depth := map[string]bool{}, 0
	var rule []string
	for _, b := range m.blocks {
		first, _, _ := strings.Cut(strings.Join(strings.Fields(b.text), " "), " ")
		switch first, _, _ = strings.Cut(first, "("); {
		case outline.InList("ifeq ifneq ifdef ifndef define", first):
			depth++
		case outline.InList("endif endef", first):
			depth--
		case changesNothing().MatchString(b.text):
		case outline.InList("include -include sinclude export .EXPORT_ALL_VARIABLES: .IGNORE: $", first):
			m.open = true
		}
		if b.names != nil {
			rule = b.names
		} else if b.text[0] == '\t' { // a recipe goes on after a condition
			for _, name := range rule {
				m.unsure[name] = true
			}
		}
		for _, name := range b.names {
			m.unsure[name], seen[name] = m.unsure[name] || seen[name] || depth > 0, true
		}
	}
	return m
}

// Targets returns the names of its rules, in order.
func (m *Makefile) Targets() (targets []string) {
	for _, b := range m.blocks {
		for _, name := range b.names {
			if name[0] != '$' && !slices.Contains(targets, name) {
				targets = append(targets, name)
			}
		}
	}
	return targets
}

// IsPhony reports whether a target is said to be no file.
func (m *Makefile) IsPhony(target string) bool {
	return slices.Contains(strings.Fields(strings.ReplaceAll(textOf(m.blocks, ".PHONY"), ":", " ")), target)
}

// Rule returns the prerequisites and the lines of the recipe of a target, as [Makefile.Expand] leaves them. plain says that this is all that make would do for it.
func (m *Makefile) Rule(target string) (prerequisites, recipe []string, plain bool) {
	head, body, _ := strings.Cut(strings.ReplaceAll(textOf(m.blocks, target), "\\\n", " "), "\n")
	_, head, _ = strings.Cut(head, ":")
	head, _, _ = strings.Cut(head, "#")
	plain = !m.open && !m.unsure[target] && !strings.ContainsAny(head, ":;=|")
	for line := range strings.Lines(m.Expand(body)) {
		recipe, plain = append(recipe, strings.TrimSpace(line)), plain && line[0] == '\t'
	}
	return strings.Fields(m.Expand(head)), recipe, plain
}

var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\$|\$[({]\w+[)}]|\$\(shell go list \./\.\.\.\)|\$\(info [^$()]*\)`)
})

// Expand fills in the variables that have one value, or none at all. Any other reference is left as it is.
func (m *Makefile) Expand(text string) string {
	const maxDepth, maxSize = 8, 64 << 10
	for range maxDepth {
		if len(text) > maxSize {
			break
		}
		text = reference().ReplaceAllStringFunc(text, func(use string) string {
			name := strings.Trim(use, "$(){}")
			setting, value, isSet := strings.Cut(strings.ReplaceAll(textOf(m.blocks, "$"+name), "\\\n", " "), "=")
			switch value, _, _ = strings.Cut(value, "#"); {
			case name == "MAKE":
				return "make"
			case strings.HasPrefix(name, "shell "):
				return "./..."
			case strings.HasPrefix(name, "info "):
				return ""
			case name == "" || m.unsure["$"+name] || strings.HasSuffix(setting, "!") || len(value) > maxSize>>6:
				return use
			case !isSet && (m.open || name != strings.ToLower(name) && !outline.InList("ARGS LAGS OPTS", name[max(0, len(name)-4):])): // those are for the command line; make or the environment may have any other
				return use
			}
			return strings.TrimSpace(value)
		})
	}
	return strings.ReplaceAll(text, "$$", "$")
}
