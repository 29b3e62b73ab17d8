// Package report renders results: as text for people, as JSON for programs, and in the formats of CI systems.
//
// It writes to the streams and report files that it is given, and reads the clock only for live displays.
// It reads no variable and starts no process.
package report

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/workspace"
)

// schemaVersion is the version of the JSON output. Fields may be added without changing it.
const schemaVersion = 1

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

// Brief returns a printer that cuts long lines and lists, for callers that use its phrases in a text of their own.
func Brief() *Printer { return &Printer{MaxBytes: 1} }

// Print writes the fields of a struct as a JSON object, or else the text.
func (p *Printer) Print(value any, text string) error {
	return p.print(object{inline(value)}, func(b *strings.Builder) { b.WriteString(text) })
}

// header has the fields that begin every JSON object.
func (p *Printer) header() object {
	return object{{"schema", schemaVersion}, optional("notices", p.Notices)}
}

// print writes the fields as a JSON object, or else the notices and the text.
func (p *Printer) print(fields object, text func(*strings.Builder)) error {
	if p.JSON {
		return append(p.header(), fields...).writeLine(p.Out)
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

// maxLine bounds a line of a bounded report.
const maxLine = 300

// line makes a text safe for one line and, if the report is bounded, cuts it.
func (p *Printer) line(s string) string {
	if p.MaxBytes == 0 {
		return Plain(s)
	}
	return Clip(Plain(Clip(s, 4*maxLine)), maxLine)
}

// few returns how many items of a list a report names, or 0 for all.
func (p *Printer) few() int {
	if p.MaxBytes == 0 {
		return 0
	}
	return 4
}

const moreEntries = "... and %d more; --max-bytes 0 or --json shows all\n"

// asManyAsFit writes entries until b has limit bytes, if the report is bounded, and counts the rest.
func (p *Printer) asManyAsFit(b *strings.Builder, entries []string, limit int) {
	for i, text := range entries {
		if p.MaxBytes > 0 && b.Len()+len(text) > limit {
			fmt.Fprintf(b, moreEntries, len(entries)-i)
			return
		}
		b.WriteString(text)
	}
}

// writeUntil writes lines until b has passed limit bytes, if the report is bounded, and returns how many it left out.
func (p *Printer) writeUntil(b *strings.Builder, lines []string, limit int) (omitted int) {
	for i, line := range lines {
		if p.MaxBytes > 0 && b.Len() > limit {
			return len(lines) - i
		}
		b.WriteString(line + "\n")
	}
	return 0
}

// okPrefix begins the last line of a report in which everything holds.
func (p *Printer) okPrefix(ok bool) string {
	if !ok {
		return ""
	}
	return p.paint(depgraph.Passed, "ok") + ": "
}

// problem is why a command could not do its work.
type problem struct {
	Message string `json:"message"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Hint    string `json:"hint,omitempty"`
}

func problemOf(err error) problem {
	if wrong, ok := errors.AsType[*config.Error](err); ok {
		return problem{Message: wrong.Message, File: config.FileName, Line: wrong.Line, Hint: wrong.Hint}
	}
	if wrong, ok := errors.AsType[*workspace.FileError](err); ok {
		return problem{Message: wrong.Message, File: wrong.File, Line: wrong.Line}
	}
	message, hint, _ := strings.Cut(err.Error(), "\n")
	return problem{Message: message, Hint: strings.TrimSpace(hint)}
}

// Problem writes an error.
func (p *Printer) Problem(err error) error {
	fields := object{{"ok", false}, {"error", problemOf(err)}}
	return p.print(fields, func(*strings.Builder) { fmt.Fprintln(p.Err, ProblemText(err)) })
}

// ProblemText returns an error as lines of text: first its place and message, then its hint.
func ProblemText(err error) string {
	e, place := problemOf(err), "revalidate"
	if e.File != "" {
		place = position(e.File, e.Line, 0)
	}
	lines := strings.Split(strings.TrimSpace(e.Message+"\n"+e.Hint), "\n")
	rest := Map(lines[1:], func(line string) string { return "\n  " + Plain(strings.TrimPrefix(line, "  ")) })
	return place + ": " + Plain(lines[0]) + strings.Join(rest, "")
}
