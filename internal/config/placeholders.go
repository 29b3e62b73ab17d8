package config

import (
	"math/bits"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"revalidate/internal/suggest"
)

// placeholders is a set, with a bit for each of placeholderNames.
type placeholders uint8

var placeholderNames = [...]string{"{file}", "{dir}", "{address}", "{text}", "{part}", "{files}"}

const (
	none       placeholders = 0
	inPaths    placeholders = 0b000111
	perUnit    placeholders = 0b011111
	batch      placeholders = 0b100000
	inCommands              = perUnit | batch
	// notExpanded marks a value in which braces are plain text.
	notExpanded = ^none
)

// first names one member of a set that is not empty.
func (p placeholders) first() string { return placeholderNames[bits.TrailingZeros8(uint8(p))] }

// placeholdersIn returns the placeholders in a text. The shell's ${file} and the escaped \{file} are not placeholders.
func placeholdersIn(text string) (found placeholders) {
	for {
		i := strings.IndexByte(text, '{')
		if i < 0 {
			return found
		}
		before := text[:i]
		if escaped := (i-len(strings.TrimRight(before, `\`)))%2 == 1; !escaped && !strings.HasSuffix(before, "$") {
			for bit, name := range placeholderNames {
				if strings.HasPrefix(text[i:], name) {
					found |= 1 << bit
				}
			}
		}
		text = text[i+1:]
	}
}

// placeholdersOf returns the placeholders in a string value, except those in the comments of a shell command.
func placeholdersOf(n *node) placeholders {
	found := placeholdersIn(n.text)
	shell := n.name == "run" || n.name == "setup" || n.name == "teardown" || n.name == "tools"
	if found == none || !shell || !strings.Contains(n.text, "#") {
		return found
	}
	script, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(n.text), "")
	if err != nil {
		return found
	}
	code := []byte(n.text)
	for part := range syntax.Preorder(script) {
		if c, ok := part.(*syntax.Comment); ok {
			clear(code[min(int(c.Pos().Offset()), len(code)):min(int(c.End().Offset()), len(code))])
		}
	}
	return placeholdersIn(string(code))
}

// findPlaceholder returns n, or the first entry of the list n, if it holds any of these placeholders, and which ones it holds.
func findPlaceholder(n *node, these placeholders) (*node, placeholders) {
	if these == none {
		return nil, none
	}
	if found := placeholdersOf(n) & these; found != none {
		return n, found
	}
	for item := range n.children {
		if found := placeholdersOf(item) & these; found != none {
			return item, found
		}
	}
	return nil, none
}

func checkAllowedPlaceholders(n *node, allowed placeholders) *Error {
	at, found := findPlaceholder(n, ^allowed)
	if at == nil {
		return nil
	}
	where := "run"
	if found&inPaths != none {
		where = "a check's run, inputs, optional_inputs, outputs, needs and dir"
	}
	return errorAt(at, "%s is not filled in %s", found.first(), n.name).
		hint(`it works only in %s; for the braces themselves, write \%s`, where, found.first())
}

func (c *Check) checkPlaceholders() *Error {
	for n := range c.table.children {
		if at, _ := findPlaceholder(n, inCommands); at == nil {
			continue
		}
		k := findKey(checkKeys, n.name)
		if k == nil {
			continue // an option, which the checker validates
		}
		if err := checkAllowedPlaceholders(n, k.allowed); err != nil {
			return err
		}
		if c.Each == "" {
			at, found := findPlaceholder(n, inCommands)
			return errorAt(at, "%s uses %s, but the check has no each", n.name, found.first()).
				hint(`add each = "GLOB" to run it for every match; for the braces themselves, write \%s`, found.first())
		}
	}
	if c.Each == "" || c.Run == "" {
		return nil
	}
	if used := placeholdersOf(c.table.get("run")); used == none && placeholdersIn(c.Dir) == none {
		return checkMistypedPlaceholder(c.table.get("run"))
	} else if used&batch == none {
		return nil
	}
	for _, name := range [...]string{"run", "dir"} {
		if n := c.table.get(name); n != nil {
			if at, found := findPlaceholder(n, perUnit); at != nil {
				return errorAt(at, "%s in %s stands for one unit, but {files} runs many in one process", found.first(), name).
					hint("use {file} for a process per file, or remove %s", found.first())
			}
		}
	}
	return nil
}

// checkMistypedPlaceholder looks for a misspelt placeholder in a command that has none, and so would be the same for every unit.
func checkMistypedPlaceholder(run *node) *Error {
	var words []string
	for _, name := range placeholderNames {
		words = append(words, strings.Trim(name, "{}"))
	}
	parts := strings.Split(run.text, "{")
	for i, part := range parts[1:] {
		word, _, closed := strings.Cut(part, "}")
		if !closed || len(word) < 3 || strings.ContainsAny(word, ", ") || strings.HasSuffix(parts[i], "$") || strings.HasSuffix(parts[i], `\`) {
			continue
		}
		if meant, near := suggest.Typo(word, words); near && meant != word {
			return errorAt(run, "{%s} is no placeholder, so every unit would run the same command", word).
				hint(`did you mean {%s}? For the braces themselves, write \{%s}`, meant, word)
		}
	}
	return nil
}
