package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"revalidate/internal/shell"
)

// Plain makes text from a user or a tool safe for one line of a terminal:
// colours are dropped, and other control characters are shown escaped.
func Plain(s string) string {
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if rest, ok := strings.CutPrefix(s, "\x1b["); ok {
			if end := strings.TrimLeft(rest, "0123456789;"); strings.HasPrefix(end, "m") || strings.HasPrefix(end, "K") {
				s = end[1:]
				continue
			}
		}
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError && size == 1) {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// plainLines is Plain for text of several lines.
func plainLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	return strings.Join(Map(lines, Plain), "\n")
}

// Clip cuts text to at most limit bytes.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:max(0, limit-3)], "") + "..."
}

// ShellWord quotes a name for a command line that the reader may paste.
func ShellWord(name string) string {
	safe := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-./:@#+=,", r)
	}
	quoted := name
	if strings.ContainsFunc(name, func(r rune) bool { return !safe(r) }) || strings.HasPrefix(name, "#") {
		quoted = shell.Quote(name)
	}
	if strings.HasPrefix(name, "-") {
		quoted = "-- " + quoted
	}
	return Plain(quoted)
}

// JoinFirst joins the first few items and counts the rest. If few is 0, it joins them all.
func JoinFirst(items []string, few int) string {
	if few == 0 || len(items) <= few {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
}

// Count returns a number with its noun, as in "2 checks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func seconds(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%.1fs", d.Seconds())
}

func position(file string, line, column int) string {
	switch {
	case line == 0:
		return Plain(file)
	case column == 0:
		return fmt.Sprintf("%s:%d", Plain(file), line)
	}
	return fmt.Sprintf("%s:%d:%d", Plain(file), line, column)
}

// indented returns the lines that go under a heading.
func indented(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "  " + strings.Join(lines, "\n  ") + "\n"
}

// byteSize returns a number of bytes in binary units, as in "1.5 MiB".
func byteSize(bytes int64) string {
	value, unit := float64(bytes), "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if value < 1024 {
			break
		}
		value, unit = value/1024, next
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + unit
}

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
	text = Plain(text)
	fence := fenceFor(text, 1)
	if len(fence) > 1 || text == "" {
		text = " " + text + " "
	}
	return fence + text + fence
}

// fenceFor returns the shortest run of backticks, no shorter than least, that text does not contain.
func fenceFor(text string, least int) string {
	fence := strings.Repeat("`", least)
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

// Partition returns a copy of a list in which the items that satisfy last come last, and the order is otherwise kept.
func Partition[T any](list []T, last func(T) bool) []T {
	first := func(item T) bool { return !last(item) }
	return append(slices.DeleteFunc(slices.Clone(list), last), slices.DeleteFunc(slices.Clone(list), first)...)
}

// Map applies f to the items of a list. The result is never nil.
func Map[T, U any](list []T, f func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}
