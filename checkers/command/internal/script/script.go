// Package script fills the placeholders of a shell script so that names stay data. It touches nothing.
//
// No value is ever written into the script. Each placeholder becomes a reference to a variable, or
// for {files} to the positional parameters, quoted as its place requires. A place where the shell
// would read the value as code all the same is refused.
package script

import (
	"slices"
	"strings"
)

// A Script is a command for sh -c. It never changes, so it is safe for concurrent use.
type Script struct {
	source string
	uses   []string
}

// Parse prepares run. A script without placeholders is not parsed, and reaches the shell as it is.
func Parse(run string) (*Script, error) {
	slots := findSlots(run)
	if len(slots) == 0 {
		return &Script{source: run}, nil
	}
	if err := setQuoting(run, slots); err != nil {
		return nil, err
	}
	s := new(Script)
	var source strings.Builder
	done := 0
	for _, slot := range slots {
		if slot.quoting == inComment {
			continue
		}
		source.WriteString(run[done:slot.start])
		source.WriteString(slot.reference())
		done = slot.end()
		if !s.Uses(slot.name) {
			s.uses = append(s.uses, slot.name)
		}
	}
	s.source = source.String() + run[done:]
	return s, nil
}

// Uses reports whether the script has the placeholder "file", "dir", "address", "files", "text" or "part".
func (s *Script) Uses(name string) bool { return slices.Contains(s.uses, name) }

// Command returns the arguments to run, starting with "sh" and "-c", and the entries to add to the
// environment. The keys of values are names as for Uses. Only what the script uses is passed, so a
// command given just {text} cannot come to depend on the name of its file.
func (s *Script) Command(values map[string]string, files []string) (args, env []string) {
	args = []string{"sh", "-c", s.source}
	for _, name := range s.uses {
		if name == "files" {
			args = append(append(args, "sh"), files...)
		} else {
			env = append(env, variable(name)+"="+values[name])
		}
	}
	return args, env
}

func variable(name string) string { return "REVALIDATE_" + strings.ToUpper(name) }

// A slot is one occurrence of a placeholder.
type slot struct {
	name    string
	start   int
	quoting quoting
}

type quoting int

const (
	notFound quoting = iota
	unquoted
	inDoubleQuotes // or in a here-document, which expands in the same way
	inSingleQuotes
	inComment
)

func (s slot) end() int { return s.start + len(s.name) + len("{}") }

func (s slot) reference() string {
	ref := "${" + variable(s.name) + "}"
	if s.name == "files" {
		ref = "$@"
	}
	switch s.quoting {
	case inDoubleQuotes:
		return ref
	case inSingleQuotes:
		return `'"` + ref + `"'`
	default:
		return `"` + ref + `"`
	}
}

// findSlots leaves out the shell's ${file} and the escaped \{file}.
func findSlots(run string) []slot {
	var slots []slot
	for at, c := range run {
		if before := run[:at]; c != '{' || strings.HasSuffix(before, "$") || (at-len(strings.TrimRight(before, `\`)))%2 == 1 {
			continue
		}
		for _, name := range [...]string{"file", "dir", "address", "files", "text", "part"} {
			if strings.HasPrefix(run[at+1:], name+"}") {
				slots = append(slots, slot{name: name, start: at})
			}
		}
	}
	return slots
}
