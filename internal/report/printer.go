// Package report renders the engine's results, as text for people and as JSON for programs.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"revalidate/depgraph"
)

// Schema is the version of the JSON output. Fields may be added without changing it.
const Schema = 1

// Printer writes one command's report.
type Printer struct {
	Out, Err io.Writer
	JSON     bool
	Colour   bool
	// MaxBytes bounds the text of a result. Zero means no bound.
	MaxBytes int
	// Notices go to Err, or with JSON into the object.
	Notices []string
}

// Header begins every JSON object. Embed it.
type Header struct {
	Schema  int      `json:"schema"`
	Notices []string `json:"notices,omitempty"`
}

// Header returns the beginning of the printer's JSON object.
func (p *Printer) Header() Header { return Header{Schema, p.Notices} }

// Print writes the object as JSON, or else the text.
func (p *Printer) Print(object any, text string) error {
	return p.print(func() any { return object }, func(b *strings.Builder) { b.WriteString(text) })
}

// print writes the JSON object, or else the text.
func (p *Printer) print(object func() any, text func(*strings.Builder)) error {
	if p.JSON {
		encoder := json.NewEncoder(p.Out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(object())
	}
	for _, notice := range p.Notices {
		fmt.Fprintln(p.Err, "revalidate: "+Plain(notice))
	}
	var b strings.Builder
	if text(&b); b.Len() == 0 {
		return nil
	}
	_, err := io.WriteString(p.Out, b.String())
	return err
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

// paint colours text by the state that it stands for.
func (p *Printer) paint(state depgraph.State, text string) string {
	if !p.Colour {
		return text
	}
	code := "33"
	switch state {
	case depgraph.Passed, depgraph.Verified:
		code = "32"
	case depgraph.Failed, depgraph.Errored:
		code = "31"
	default:
	}
	return "\x1b[1;" + code + "m" + text + "\x1b[0m"
}

// label is the word that begins the entry for a unit or commitment.
func (p *Printer) label(state depgraph.State) string {
	switch state {
	case depgraph.Passed:
		return p.paint(state, "PASS")
	case depgraph.Failed:
		return p.paint(state, "FAIL")
	default:
		return p.paint(state, strings.ToUpper(string(state)))
	}
}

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

// Clip cuts text to at most limit bytes.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:max(0, limit-3)], "") + "..."
}

// maxLine bounds a line of a bounded report.
const maxLine = 300

func (p *Printer) line(s string) string {
	if p.MaxBytes == 0 {
		return Plain(s)
	}
	return Clip(Plain(Clip(s, 4*maxLine)), maxLine)
}

func (p *Printer) lines(texts []string) []string {
	lines := make([]string, len(texts))
	for i, text := range texts {
		lines[i] = p.line(text)
	}
	return lines
}

// indented returns the lines that go under a heading.
func indented(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "  " + strings.Join(lines, "\n  ") + "\n"
}

// Word quotes a name for a command line that the reader may paste.
func Word(name string) string {
	safe := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-./:@#+=,", r)
	}
	quoted := name
	if strings.ContainsFunc(name, func(r rune) bool { return !safe(r) }) || strings.HasPrefix(name, "#") {
		quoted = "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	if strings.HasPrefix(name, "-") {
		quoted = "-- " + quoted
	}
	return Plain(quoted)
}

// Some joins the first few items and counts the rest.
func Some(items []string, few int) string {
	if few == 0 || len(items) <= few {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
}

// few is how many items of a list a report names.
func (p *Printer) few() int {
	if p.MaxBytes == 0 {
		return 0
	}
	return 4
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

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// asManyAsFit writes entries until b has limit bytes, if the report is bounded, and counts the rest.
func (p *Printer) asManyAsFit(b *strings.Builder, entries []string, limit int) {
	for i, text := range entries {
		if p.MaxBytes > 0 && b.Len()+len(text) > limit {
			fmt.Fprintf(b, "... and %d more; --max-bytes 0 or --json shows all\n", len(entries)-i)
			return
		}
		b.WriteString(text)
	}
}
