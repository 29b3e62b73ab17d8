package agree

import (
	"slices"
	"strings"

	"revalidate/internal/region"
)

// readings returns the texts that a whole region may be taken to state, beside another: itself, a
// section less its heading, code less the comment above it, and the samples that Markdown gives of something else.
func readings(s, beside statement) []string {
	texts := []string{s.text}
	first, rest, _ := strings.Cut(s.text, "\n")
	switch {
	case region.IsMarkdown(s.passage.Name):
		if s.passage.Selector != "" && strings.HasPrefix(first, "#") {
			texts = append(texts, rest)
		}
		if !region.IsMarkdown(beside.passage.Name) {
			texts = append(texts, region.CodeBlocks(s.passage.Text)...)
		}
	case extensionIn(".docx", s.passage.Input) && s.passage.Selector != "":
		texts = append(texts, rest)
	case quotes(beside.passage.Input) && !quotes(s.passage.Input):
		texts = append(texts, withoutLeadingComment(s.text))
	}
	for i := range texts {
		texts[i] = dedent(texts[i])
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func withoutLeadingComment(code string) string {
	for line := range strings.Lines(code) {
		trimmed := strings.TrimSpace(line)
		if !slices.ContainsFunc([]string{"//", "/*", "* ", "*/", "# "}, func(mark string) bool { return strings.HasPrefix(trimmed+" ", mark) }) {
			break
		}
		code = code[len(line):]
	}
	return code
}

// dedent drops the blank lines around a text, the spaces that end its lines, and the indent that they share.
func dedent(text string) string {
	lines := strings.Split(text, "\n")
	indent, seen := "", false
	for i := range lines {
		if lines[i] = strings.TrimRight(lines[i], " \t"); lines[i] == "" {
			continue
		}
		if !seen {
			indent, seen = strings.TrimSuffix(lines[i], strings.TrimLeft(lines[i], " \t")), true
		}
		for !strings.HasPrefix(lines[i], indent) {
			indent = indent[:len(indent)-1]
		}
	}
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], indent)
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}

// closest returns the two texts that begin most alike. Of equals it takes the later, which are the narrower readings.
func closest(these, those []string) (this, that string) {
	best := -1
	for _, a := range these {
		for _, b := range those {
			n := 0
			for n < min(len(a), len(b)) && a[n] == b[n] {
				n++
			}
			if n >= best {
				best, this, that = n, a, b
			}
		}
	}
	return this, that
}

// firstDifference returns the first lines in which two texts differ. A text that has ended has an empty one.
func firstDifference(a, b string) (string, string) {
	for {
		lineA, restA, _ := strings.Cut(a, "\n")
		lineB, restB, _ := strings.Cut(b, "\n")
		if lineA != lineB || restA+restB == "" {
			return lineA, lineB
		}
		a, b = restA, restB
	}
}
