package report

import (
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/engine"
)

// These are the parts that other packages make reports of, so that all say a thing in the same words.

// Plain makes text safe for one line of a terminal.
func Plain(text string) string { return plain(text) }

// Clip cuts text to at most limit bytes, and shows that it did.
func Clip(text string, limit int) string { return clip(text, limit) }

// Word quotes a name for a command line.
func Word(name string) string { return word(name) }

// Count returns a number with its noun, as in "2 checks".
func Count(n int, noun string) string { return count(n, noun) }

// Reasons puts reasons into plain phrases.
func (p *Printer) Reasons(reasons []depgraph.Reason) []string { return p.reasons(reasons) }

// Evidence returns about that many plain lines of a unit's findings or, if there are none, of the end of its log.
func (p *Printer) Evidence(t *engine.Trouble, lines int) []string { return p.evidence(t, lines) }

// Header begins every JSON object. Embed it.
type Header struct{ header }

// Header returns the beginning of the printer's JSON object.
func (p *Printer) Header() Header { return Header{p.header()} }

// Print writes the object as JSON, or else the text.
func (p *Printer) Print(object any, text string) error {
	return p.print(func() any { return object }, func(b *strings.Builder) { b.WriteString(text) })
}

// Some joins the first few items and counts the rest.
func Some(items []string, few int) string { return some(items, few) }

// Entries describes what does not hold in a result, within the printer's bound.
func (p *Printer) Entries(r *engine.Result) string {
	var b strings.Builder
	p.entries(&b, r, p.MaxBytes)
	return b.String()
}
