package report

import "strings"

// Markdown returns one line of text so that it reads as itself in Markdown, and not as a link, a tag or a heading.
// It leaves alone what can at worst set words in italics, since agents read the source.
func Markdown(text string) string {
	text = strings.NewReplacer(`\`, `\\`, "`", "\\`", "<", `\<`, "[", `\[`, "*", `\*`, "|", `\|`, "&", `\&`, "~", `\~`, "$", `\$`).Replace(Plain(text))
	if rest := strings.TrimLeft(text, " \t"); rest != "" && strings.ContainsRune("#>-+=", rune(rest[0])) {
		return `\` + rest
	}
	return text
}

// MarkdownCode returns one line of text as a code span.
func MarkdownCode(text string) string {
	text, fence := Plain(text), "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}
