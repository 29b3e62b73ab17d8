package spec

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"revalidate/internal/region/outline"

	"golang.org/x/text/unicode/norm"
)

// oneLine puts single spaces between the words of s, and gives accents and hyphens one spelling.
func oneLine(s string) string {
	var b strings.Builder
	b.Grow(len(s) + 1)
	for word := range strings.FieldsSeq(s) {
		b.WriteByte(' ')
		b.WriteString(word)
	}
	return strings.ReplaceAll(norm.NFC.String(strings.TrimPrefix(b.String(), " ")), "\u2011", "-")
}

// plain returns Markdown text on one line, without comments, emphasis, escapes and the backticks around code.
func plain(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for i := 0; i < len(s); {
		next := strings.IndexAny(s[i:], "*_`\\<")
		if next < 0 {
			b.WriteString(s[i:])
			break
		}
		b.WriteString(s[i : i+next])
		kept, length := markup(s[:i+next], s[i+next:])
		b.WriteString(kept)
		i += next + length
	}
	return oneLine(b.String())
}

// markup returns the length of the markup with which s begins, and the text that it stands for.
func markup(before, s string) (kept string, length int) {
	switch s[0] {
	case '<':
		if !strings.HasPrefix(s, "<!--") {
			return "<", 1
		}
		_, after, _ := strings.Cut(s, "-->")
		return "", len(s) - len(after)
	case '\\':
		if len(s) > 1 && strings.ContainsAny(s[1:2], "\n*_`<>[]|#.-") {
			return s[1:2], 2
		}
		return `\`, 1
	}
	after := strings.TrimLeft(s, s[:1])
	run := s[:len(s)-len(after)]
	if s[0] == '`' {
		if inside, _, closed := strings.Cut(after, run); closed {
			return inside, len(inside) + 2*len(run)
		}
		return run, len(run)
	}
	left, _ := utf8.DecodeLastRuneInString(before)
	right, _ := utf8.DecodeRuneInString(after)
	// These are not emphasis: "2 * 3", "2*3" and "snake_case".
	if unicode.IsSpace(left) && unicode.IsSpace(right) || isWordRune(left) && isWordRune(right) && run != "**" {
		return run, len(run)
	}
	return "", len(run)
}

var blank = lazy(`\[(?:[^\[\]]|\[[^\]]*\])*\]|\{\{?[^}]*\}\}?|<[^>]*>`)

// isPlaceholder reports whether a wording is still that of a template, as in "WHEN [event] THEN the system SHALL [response]".
func isPlaceholder(wording string) bool {
	if !strings.ContainsAny(wording, "[{<") {
		return false
	}
	rest := strings.ToLower(blank().ReplaceAllString(wording, " "))
	for word := range strings.FieldsFuncSeq(rest, func(r rune) bool { return !isWordRune(r) }) {
		if !outline.InList("a the system user users must shall should can be able to given when while where if then and continue", word) {
			return false
		}
	}
	return true
}

// clip shortens text to about limit bytes, at the end of a word if it has several.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	if space := strings.LastIndexByte(text[:limit], ' '); space > limit/2 {
		limit = space
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
