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

// header begins every JSON object.
type header struct {
	Schema  int      `json:"schema"`
	Notices []string `json:"notices,omitempty"`
}

func (p *Printer) header() header { return header{Schema, p.Notices} }

// print writes the JSON object, or else the text.
func (p *Printer) print(object func() any, text func(*strings.Builder)) error {
	if p.JSON {
		encoder := json.NewEncoder(p.Out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(object())
	}
	for _, notice := range p.Notices {
		fmt.Fprintln(p.Err, "revalidate: "+plain(notice))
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
		return plain(file)
	case column == 0:
		return fmt.Sprintf("%s:%d", plain(file), line)
	}
	return fmt.Sprintf("%s:%d:%d", plain(file), line, column)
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

// plain makes text from a user or a tool safe for one line of a terminal:
// colours are dropped, and other control characters are shown escaped.
func plain(s string) string {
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

// clip cuts text to at most limit bytes.
func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:max(0, limit-3)], "") + "..."
}

// maxLine bounds a line of a bounded report.
const maxLine = 300

func (p *Printer) line(s string) string {
	if p.MaxBytes == 0 {
		return plain(s)
	}
	return clip(plain(clip(s, 4*maxLine)), maxLine)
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

// word quotes a name for a command line that the reader may paste.
func word(name string) string {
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
	return plain(quoted)
}

// some joins the first few items and counts the rest.
func some(items []string, few int) string {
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

func count(n int, noun string) string {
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
