package scripts

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// block is a rule with its recipe, the setting of a variable, or any other line of a Makefile or a justfile.
type block struct {
	// names are a rule's targets, or "$" and the name of a variable.
	names []string
	text  string
}

var (
	blockHead = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:export |override )?(\w+)\s*[:?+!]*=|([^\s:=#][^:=#]*):)`)
	})
	variableUse = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:\$[({]|\{\{ *)(\w+)`) })
)

func blocksOf(text string) (blocks []block) {
	continued := false
	for line := range strings.Lines(text) {
		last, m := len(blocks)-1, blockHead().FindStringSubmatch(line)
		switch {
		case last >= 0 && (continued || len(blocks[last].names) > 0 && strings.ContainsAny(line[:1], "\t \n#")):
			blocks[last].text += line
		case m == nil:
			blocks = append(blocks, block{text: line})
		case m[1] != "":
			blocks = append(blocks, block{[]string{"$" + m[1]}, line})
		default:
			blocks = append(blocks, block{strings.Fields(m[2]), line})
		}
		continued = strings.HasSuffix(line, "\\\n")
	}
	return blocks
}

// textOf returns all that some blocks say of a target or a variable, without comments and blank lines.
func textOf(blocks []block, name string) (text string) {
	for _, b := range blocks {
		for line := range strings.Lines(b.text) {
			if trimmed := strings.TrimSpace(line); slices.Contains(b.names, name) && trimmed != "" && trimmed[0] != '#' {
				text += strings.TrimSuffix(line, "\n") + "\n"
			}
		}
	}
	return text
}

// targets follows a command of make or just. A rule that makes a file builds the project, and so is no part of a check.
func (f *finder) targets(words []string, dir string) {
	names, wanted := []string{"GNUmakefile", "makefile", "Makefile"}, []string(nil)
	if words[0] == "just" {
		names = []string{"justfile", "Justfile", ".justfile"}
	}
	for i := 1; i < len(words); i++ {
		switch word := words[i]; {
		case word == "-C" && i+1 < len(words):
			dir, i = path.Join(dir, words[i+1]), i+1
		case word == "-f" && i+1 < len(words):
			names, i = []string{words[i+1]}, i+1
		case word[0] != '-' && !strings.Contains(word, "="):
			wanted = append(wanted, word)
		}
	}
	i := slices.IndexFunc(names, func(name string) bool { return f.read(path.Join(dir, name)) != "" })
	if i < 0 {
		return
	}
	file := path.Join(dir, names[i])
	blocks := blocksOf(f.read(file))
	if first := slices.IndexFunc(blocks, func(b block) bool { return len(b.names) > 0 && !strings.ContainsAny(b.names[0][:1], "$.") }); wanted == nil && first >= 0 {
		wanted = blocks[first].names[:1]
	}
	for next := 0; next < len(wanted); next++ {
		text := textOf(blocks, wanted[next])
		script := Script{file, wanted[next], text}
		makesFile := slices.ContainsFunc([]string{"-o $@", "> $@", ">$@", "$@ $", "-o " + wanted[next]}, func(sign string) bool { return strings.Contains(text, sign) })
		if makesFile && !slices.Contains(strings.Fields(textOf(blocks, ".PHONY")), wanted[next]) || !f.add(script) {
			continue
		}
		head, recipe, _ := strings.Cut(text, "\n")
		if _, value, _ := strings.Cut(head, "="); script.IsVariable() {
			recipe = value + "\n" + recipe
		} else {
			wanted = append(wanted, strings.Fields(head[strings.Index(head, ":")+1:])...)
		}
		for _, m := range variableUse().FindAllStringSubmatch(recipe, -1) {
			wanted = append(wanted, "$"+m[1])
		}
		f.follow(recipe, dir)
	}
}

// restoreRule puts an earlier rule or setting in the place of those that have its name now, or else at the end.
func restoreRule(now string, earlier Script) []byte {
	var restored []byte
	for _, b := range blocksOf(now) {
		if slices.Contains(b.names, earlier.Name) {
			b.text, earlier.Text = earlier.Text, ""
		}
		restored = append(restored, b.text...)
	}
	if earlier.Text != "" {
		restored = append(restored, "\n"+earlier.Text...)
	}
	return restored
}
