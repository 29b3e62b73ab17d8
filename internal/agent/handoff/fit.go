package handoff

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/report"
)

// DefaultMaxBytes bounds a handoff unless its reader says otherwise.
const DefaultMaxBytes = 6000

// Detail says how much a handoff shows.
type Detail string

// The levels of detail.
const (
	Summary    Detail = "summary"    // only what does not hold, a few of each
	Structured Detail = "structured" // all but the runs
	Trace      Detail = "trace"      // also the runs, in order
)

// ParseDetail reads the name of a level.
func ParseDetail(name string) (Detail, error) {
	if d := Detail(name); d == Summary || d == Structured || d == Trace {
		return d, nil
	}
	return "", fmt.Errorf("the detail is summary, structured or trace, not %q", name)
}

// list is one of a handoff's lists, which can be cut from its end.
type list struct {
	size func() int
	cut  func(keep int)
}

func listOf[T any](h *Handoff, name string, items *[]T) list {
	*items = append([]T{}, *items...)
	return list{func() int { return len(*items) }, func(keep int) {
		if keep < len(*items) {
			h.Omitted[name] += len(*items) - keep
			*items = (*items)[:keep]
		}
	}}
}

// fitted returns the rendering of as much of the handoff as fits, or of all if maxBytes is 0.
func (h Handoff) fitted(detail Detail, maxBytes int, render func(*Handoff) string) string {
	if h.Omitted = map[string]int{}; detail != Trace {
		h.Runs = nil
	}
	leastImportantFirst := []list{
		listOf(&h, "runs", &h.Runs), listOf(&h, "scratch", &h.Scratch), listOf(&h, "undone", &h.Undone), listOf(&h, "checks", &h.Checks),
		listOf(&h, "changes", &h.Changes), listOf(&h, "waivers", &h.Waivers), listOf(&h, "untested", &h.Untested),
		listOf(&h, "commitments", &h.Commitments), listOf(&h, "evidence", &h.Evidence), listOf(&h, "notes", &h.Notes), listOf(&h, "failures", &h.Failures),
	}
	if detail == Summary {
		h.Scratch, h.Undone = h.Scratch[:0], h.Undone[:0]
		h.Checks = slices.DeleteFunc(h.Checks, func(c check) bool { return c.Current })
		h.Commitments = slices.DeleteFunc(h.Commitments, func(c commitment) bool { return c.State == depgraph.Verified })
		for _, l := range leastImportantFirst {
			l.cut(3)
		}
	}
	if maxBytes == 0 {
		return render(&h)
	}
	const shortestEntry = 4
	for _, l := range leastImportantFirst {
		l.cut(maxBytes / shortestEntry)
	}
	text := render(&h)
	for i := range h.Notes { // or one long note would crowd out all else
		if len(text) > maxBytes {
			h.Notes[i].Text = report.Clip(h.Notes[i].Text, max(200, maxBytes/6))
		}
	}
	// Each list keeps a few entries for as long as another has many.
	for _, floor := range []int{12, 4, 1, 0} {
		for _, l := range leastImportantFirst {
			for text = render(&h); len(text) > maxBytes && l.size() > floor; text = render(&h) {
				l.cut(max(floor, l.size()-1-l.size()/16))
			}
		}
	}
	return text
}

// Markdown returns the handoff as text.
func (h *Handoff) Markdown(detail Detail, maxBytes int) string {
	text := h.fitted(detail, maxBytes, (*Handoff).markdown)
	if maxBytes > 0 && len(text) > maxBytes {
		return strings.ToValidUTF8(text[:maxBytes], "")
	}
	return text
}

// Print writes the handoff within the printer's bound. JSON is never cut, even if it is over the bound with empty lists.
func (h *Handoff) Print(p *report.Printer, detail Detail) error {
	if p.Notices = append(p.Notices, h.unread...); !p.JSON {
		return p.Print(nil, h.Markdown(detail, p.MaxBytes))
	}
	_, err := io.WriteString(p.Out, h.fitted(detail, p.MaxBytes, func(part *Handoff) string {
		var b strings.Builder
		_ = (&report.Printer{Out: &b, JSON: true, Notices: p.Notices}).Print(part, "") // plain data always encodes
		return b.String()
	}))
	return err
}
