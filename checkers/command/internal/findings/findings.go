// Package findings lifts the places that a tool complains about out of its output.
//
// It errs on the side of reporting: only the caller can tell whether a name is a real file. Findings
// decorate a verdict and never decide one.
package findings

import (
	"bytes"
	"strings"

	"revalidate/internal/failtext"
)

// A Finding is a message about a place. File is spelt as the tool printed it. Column is 0 if the
// tool gave none.
type Finding struct {
	File         string
	Line, Column int
	Message      string
}

const (
	maxFindings = 2000
	maxMessage  = 500  // bytes, before the ellipsis
	maxLine     = 8192 // bytes of a line that are looked at
	maxFrames   = 20   // of one traceback
)

// Parse returns the findings in output, in order and without repeats. Its time is linear in the size
// of the output.
func Parse(output []byte) []Finding {
	p := parser{seen: make(map[Finding]bool)}
	for line := range bytes.Lines(output) {
		if len(p.found) == maxFindings {
			break
		}
		// The rest of the room is for an assertion that follows a flood of log lines.
		if text := plain(line); len(p.found) < maxFindings*3/4 || failtext.Matches(text) {
			p.read(text)
		}
	}
	p.endTraceback("")
	p.endWaiting("")
	return p.found
}

// A parser holds what the forms that span several lines need to remember.
type parser struct {
	found []Finding
	seen  map[Finding]bool

	previous string // the last line that was not blank
	heading  string // the last line that was not indented, which names the file in eslint's form

	waiting Finding // a place whose message is on the next line
	excerpt Finding // the place that shellcheck is quoting

	frames      []Finding // of a Python traceback, outermost first
	frameIndent int
}

func (p *parser) read(line string) {
	text := strings.TrimLeft(line, " \t")
	if text == "" {
		p.excerpt = Finding{}
		return
	}
	indent := len(line) - len(text)
	if !p.traceback(line) && !p.shellcheck(line) && !p.arrow(text) && (indent == 0 || !p.stylish(text)) {
		p.single(text)
	}
	if p.previous = text; indent == 0 {
		p.heading = text
	}
}

// single reads the forms that start with the place.
func (p *parser) single(text string) {
	f, ok := locate(text)
	if !ok {
		p.endWaiting(text)
		return
	}
	p.endWaiting("")
	if f.Message == "" {
		p.waiting = f
	} else {
		p.add(f)
	}
}

func (p *parser) endWaiting(message string) {
	if p.waiting.File != "" {
		p.waiting.Message = message
		p.add(p.waiting)
		p.waiting = Finding{}
	}
}

func (p *parser) add(f Finding) {
	f.Message = strings.TrimSpace(f.Message)
	if len(f.Message) > maxMessage {
		f.Message = strings.ToValidUTF8(f.Message[:maxMessage], "") + "…"
	}
	f.Message = strings.ToValidUTF8(f.Message, "\ufffd")
	if !p.seen[f] && len(p.found) < maxFindings {
		p.seen[f] = true
		p.found = append(p.found, f)
	}
}

// plain returns what a terminal would show of a line: no escape sequences or control characters, and
// only what follows the last carriage return.
func plain(line []byte) string {
	line = bytes.TrimRight(line, "\r\n")
	line = line[bytes.LastIndexByte(line, '\r')+1:]
	line = line[:min(len(line), maxLine)]
	var text strings.Builder
	text.Grow(len(line))
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\x1b':
			i += escapeLength(line[i+1:])
		case c >= ' ' && c != '\x7f' || c == '\t':
			text.WriteByte(c)
		}
	}
	return strings.TrimRight(text.String(), " \t")
}

// escapeLength returns how much of what follows an escape character belongs to its sequence.
func escapeLength(rest []byte) int {
	if len(rest) == 0 {
		return 0
	}
	i, final := 0, byte('0')
	switch rest[0] {
	case ']': // a hyperlink or title, up to a bell or the escape that closes it
		if end := bytes.IndexAny(rest, "\a\x1b"); end >= 0 {
			return end
		}
		return len(rest)
	case '[':
		i, final = 1, '@'
	}
	for i < len(rest) && rest[i] < final {
		i++
	}
	return min(i+1, len(rest))
}
