package handoff

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/agent/notes"
	"revalidate/internal/report"
)

func (h *Handoff) markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Handoff from revalidate\n\n%s\n", h.Summary)
	if h.Next != "" {
		fmt.Fprintf(&b, "Next: %s\n", code(h.Next))
	}
	changed := "Changed since " + h.Base
	if h.Base == "" {
		changed = "Changed since the checks last passed or ran"
	}
	section(&b, "Failures", h.Failures, h.Omitted["failures"], failure.markdown)
	section(&b, "Evidence", h.Evidence, h.Omitted["evidence"], func(m depgraph.Remark) string {
		if m.NeedsApproval {
			m.Message += "; it needs an approval"
		}
		return fmt.Sprintf("%s %s: %s", m.Kind, code(m.Name()), report.Markdown(m.Message))
	})
	section(&b, "Changed, and executed by no passing test", h.Untested, h.Omitted["untested"], code)
	section(&b, "Notes, in their author's words", h.Notes, h.Omitted["notes"], noteMarkdown)
	section(&b, "Commitments", h.Commitments, h.Omitted["commitments"], func(c commitment) string {
		return fmt.Sprintf("%s %s: %s%s", code(c.Name), c.State, report.Markdown(c.Statement), inParentheses(c.Reasons))
	})
	section(&b, "Waivers", h.Waivers, h.Omitted["waivers"], report.Markdown)
	section(&b, changed, h.Changes, h.Omitted["changes"], func(c change) string {
		return strings.TrimSuffix(code(c.Address)+" "+string(c.Kind), " changed")
	})
	section(&b, "Checks", h.Checks, h.Omitted["checks"], check.markdown)
	section(&b, "Attempts that failed and were undone", h.Undone, h.Omitted["undone"], attempt.markdown)
	section(&b, "Scratch files", h.Scratch, h.Omitted["scratch"], code)
	section(&b, "Runs, newest first", h.Runs, h.Omitted["runs"], func(r run) string {
		return strings.TrimSuffix(fmt.Sprintf("%s %s %s %s after %s", r.Time.Format(time.RFC3339), code(r.Unit), r.State, r.Receipt, codes(r.After)), " after ")
	})
	return b.String()
}

func section[T any](b *strings.Builder, title string, entries []T, omitted int, line func(T) string) {
	if len(entries)+omitted > 0 {
		fmt.Fprintf(b, "\n## %s\n", title)
	}
	for _, e := range entries {
		fmt.Fprintf(b, "- %s\n", line(e))
	}
	if omitted > 0 {
		fmt.Fprintf(b, "- and %d more\n", omitted)
	}
}

func code(text string) string { return report.MarkdownCode(report.Clip(text, 300)) }

func codes(texts []string) string { return strings.Join(report.Map(texts, code), ", ") }

func inParentheses(phrases []string) string {
	if len(phrases) == 0 {
		return ""
	}
	return " (" + report.Markdown(strings.Join(phrases, "; ")) + ")"
}

func subItem(label string, texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return "\n  - " + label + codes(texts)
}

func (f failure) markdown() string {
	s := strings.TrimSpace(fmt.Sprintf("%s %s %s", code(f.Unit), f.State, f.Receipt))
	switch {
	case f.State == depgraph.Errored:
	case f.New == nil:
		s += "; it is not known to have passed before"
	case *f.New:
		s += "; new"
	default:
		s += "; it failed at the base too"
	}
	return s + subItem("", f.Evidence) + subItem("changed since it passed: ", f.SincePass) + subItem("breaks: ", f.Breaks)
}

func noteMarkdown(n notes.Entry) string {
	s := fmt.Sprintf("%s, %s%s", n.Kind, n.State, inParentheses(n.Reasons))
	if len(n.About) > 0 {
		s += ", about " + codes(n.About)
	}
	lines := []string{s}
	for line := range strings.Lines(n.Text) {
		lines = append(lines, report.Markdown(strings.TrimRight(line, "\r\n")))
	}
	return strings.Join(lines, "\n  > ")
}

func (c check) markdown() string {
	counts := report.Map(slices.Sorted(maps.Keys(c.States)), func(state depgraph.State) string { return fmt.Sprintf("%d %s", c.States[state], state) })
	when := "ran after the last change"
	if !c.Current {
		when = "has not run since the last change"
	}
	return fmt.Sprintf("%s %s: %s%s", code(c.Name), when, strings.Join(counts, ", "), inParentheses(c.Reasons))
}

func (a attempt) markdown() string {
	s := fmt.Sprintf("an edit to %s failed %s", codes(a.Edited), code(a.Unit))
	if a.Others > 0 {
		s += fmt.Sprintf(" and %d more", a.Others)
	}
	return s + " (" + a.Receipt + ")" + subItem("", a.Evidence)
}
