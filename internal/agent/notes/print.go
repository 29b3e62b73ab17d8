package notes

import (
	"fmt"
	"strings"

	"revalidate/internal/report"
)

// Print writes what was added, removed or listed.
func (o *Outcome) Print(p *report.Printer) error {
	p.Notices = append(p.Notices, o.Notices...)
	var b strings.Builder
	if len(o.Removed) > 0 || len(o.Notes) == 0 && !o.listed {
		fmt.Fprintf(&b, "removed %s\n", report.Count(len(o.Removed), "note"))
	}
	if o.listed && len(o.Notes) == 0 {
		b.WriteString("no notes\n")
	}
	for i, e := range o.Notes {
		const lastLine = 60
		block := "noted " + e.heading()
		if o.listed {
			block = e.heading() + e.body()
		}
		if i > 0 && p.MaxBytes > 0 && b.Len()+len(block) > p.MaxBytes-lastLine {
			fmt.Fprintf(&b, "... and %d more; --max-bytes 0 shows all\n", len(o.Notes)-i)
			break
		}
		b.WriteString(block)
	}
	return p.Print(struct {
		report.Header
		Notes   []Entry  `json:"notes"`
		Removed []string `json:"removed"`
	}{p.Header(), append([]Entry{}, o.Notes...), append([]string{}, o.Removed...)}, b.String())
}

func (e *Entry) heading() string {
	s := fmt.Sprintf("%s  %s  %s", e.ID, e.Kind, e.State)
	if len(e.Reasons) > 0 {
		s += ": " + strings.Join(e.Reasons, "; ")
	}
	return s + "\n"
}

// body marks each line of the text, so that none can pass for a heading.
func (e *Entry) body() string {
	var b strings.Builder
	for line := range strings.Lines(e.Text) {
		b.WriteString("  | " + report.Plain(strings.TrimRight(line, "\r\n")) + "\n")
	}
	if len(e.About) > 0 {
		b.WriteString("  about: " + report.Plain(strings.Join(e.About, ", ")) + "\n")
	}
	return b.String()
}
