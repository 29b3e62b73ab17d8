package report

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
	"revalidate/internal/result"
)

// severity is the level of an annotation, with the gravest first.
type severity uint8

const (
	severityError severity = iota
	severityWarning
	severityNote
)

// annotation is a message that a CI system should show at a place in a file.
type annotation struct {
	severity severity
	// rule is the name of a check or, after a colon, the kind of annotation. title names what it is about.
	rule, title  string
	file         string
	line, column int
	message      string
}

// annotations lists what does not hold and what people decided, gravest first.
// Its paths are relative to the repository's top, and prefix is the workspace's path from there.
func annotations(r *result.Result, prefix string) []annotation {
	var all []annotation
	p := Brief()
	add := func(s severity, rule, title, file string, line, column int, message string) {
		all = append(all, annotation{s, rule, Plain(title), path.Join(prefix, cmp.Or(file, config.FileName)), max(1, line), column, cmp.Or(message, "it does not hold")})
	}
	for _, w := range r.Unapproved {
		add(severityError, ":weakened", "unapproved change", w.File, w.Line, 0, Plain(w.String())+". Undo it, or have a reviewer run: "+weakeningAdvice(w))
	}
	for i := range r.Units {
		u, level := &r.Units[i], severityError
		if u.Waived {
			level = severityWarning
		}
		switch {
		case u.LeftOut || u.State.Holds() && (u.Receipt == nil || !u.Receipt.Flaky):
		case u.State == depgraph.Passed:
			if !r.FailsAsFlaky(u) {
				level = severityWarning
			}
			add(level, u.Check, u.Name(), "", u.Line, 0, "it is flaky: the same inputs gave both verdicts")
		case u.Failure == nil || len(u.Findings) == 0:
			add(level, u.Check, u.Name(), "", u.Line, 0, strings.TrimSpace(p.unitBlock(u, 0, 10)))
		default:
			for _, f := range u.Findings {
				add(level, u.Check, u.Name(), f.File, f.Line, f.Column, p.line(f.Message))
			}
		}
	}
	for _, c := range r.Commitments {
		if c.Open() {
			add(severityError, ":commitment", "commitment "+c.Name, c.File, c.Line, 0, strings.TrimSpace(p.commitmentBlock(c)))
		}
	}
	for _, m := range named(r) {
		add(severityWarning, ":evidence", string(m.Kind)+" "+m.Name(), m.File, m.Line, 0, Plain(m.Message))
	}
	for _, u := range r.Untested {
		level := severityWarning
		if r.FailsAsUntested() {
			level = severityError
		}
		add(level, ":untested", "untested "+u.Address, u.File, u.Line, 0, notExecuted+" it")
	}
	if why := p.NothingToCheck(r); why != "" {
		add(severityError, ":checks", "no checks", "", 0, 0, why)
	}
	if r.Gate != nil && r.Gate.Warning != "" {
		add(severityWarning, ":base", "no base", "", 0, 0, Plain(r.Gate.Warning))
	}
	for _, line := range decisionLines(r) {
		add(severityNote, ":decision", "decision", approvals.FileName, 0, 0, Plain(line))
	}
	slices.SortStableFunc(all, func(a, b annotation) int { return cmp.Compare(a.severity, b.severity) })
	return all
}
