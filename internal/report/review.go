package report

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config/approvals"
	"revalidate/internal/result"
)

// Decided writes what `approve` or `waive` recorded.
func (p *Printer) Decided(d *result.Decided) error {
	fields := object{{"ok", true}, {"approvals", d.Approvals}, {"waivers", d.Waivers}}
	return p.print(fields, func(b *strings.Builder) {
		b.WriteString(p.decisions(&result.Result{Approvals: d.Approvals, Waivers: d.Waivers}))
		for _, w := range d.Waivers {
			if len(w.Excuses) > 0 {
				fmt.Fprintf(b, "  these may fail meanwhile: %s\n", p.line(JoinFirst(w.Excuses, p.few())))
			}
		}
		fmt.Fprintf(b, "recorded in %s; commit it with the change\n", approvals.FileName)
	})
}

// Challenge writes which damage was noticed, and first which was not.
func (p *Printer) Challenge(c *result.Challenge) error {
	fields := object{{"ok", c.OK()}, {"commitment", c.Name}, {"regions", Map(c.Regions, func(r result.ChallengedRegion) object {
		return object{{"address", r.Address}, {"noticed", r.NoticedBy != ""}, optional("noticed_by", r.NoticedBy), {"damage", r.Tried}}
	})}}
	return p.print(fields, func(b *strings.Builder) {
		var missed, noticed []string
		for _, r := range c.Regions {
			switch name := p.line(r.Address); {
			case r.NoticedBy != "":
				noticed = append(noticed, fmt.Sprintf("%s %s  by %s, with %s\n", p.paint(depgraph.Passed, "NOTICED"), name, p.line(r.NoticedBy), r.Tried[len(r.Tried)-1]))
			case len(r.Tried) == 0:
				missed = append(missed, fmt.Sprintf("%s %s  no damage to it was found that still parses and builds, and that no check writes over\n", p.paint(depgraph.Stale, "UNTRIED"), name))
			default:
				missed = append(missed, fmt.Sprintf("%s %s  its checks pass with %s\n", p.paint(depgraph.Failed, "UNNOTICED"), name, strings.Join(r.Tried, "; with ")))
			}
		}
		p.asManyAsFit(b, slices.Concat(missed, noticed), p.MaxBytes-200)
		fmt.Fprintf(b, "%sthe checks of %s noticed damage to %d of %s\n", p.okPrefix(c.OK()), p.line(c.Name), len(noticed), Count(len(c.Regions), "region"))
	})
}

// Mutation writes the damage to changed lines that no test noticed.
func (p *Printer) Mutation(m *result.Mutation) error {
	fields := object{
		{"ok", m.OK()}, {"base", m.Base}, {"noticed", m.Noticed}, {"untried", m.Untried}, {"untested", m.Untested}, {"survivors", Map(m.Survivors, func(s result.Survivor) object {
			return object{{"address", s.Address}, {"file", s.File}, {"line", s.Line}, {"damage", s.What}, {"diff", s.Diff}, {"tests", s.Tests}}
		})},
	}
	return p.print(fields, func(b *strings.Builder) {
		entries := Map(m.Survivors, func(s result.Survivor) string {
			return fmt.Sprintf("%s %s  %s  (%s)\n%s", p.paint(depgraph.Failed, "UNNOTICED"), position(s.File, s.Line, 0), p.line(s.Address), Count(s.Tests, "test"),
				indented(Map(strings.Split(s.Diff, "\n"), p.line)))
		})
		for _, address := range m.Untested {
			entries = append(entries, fmt.Sprintf("%s %s  %s it\n", p.paint(depgraph.Failed, "UNTESTED"), p.line(address), notExecuted))
		}
		p.asManyAsFit(b, entries, p.MaxBytes-200)
		if tried := m.Noticed + len(m.Survivors); tried+m.Untried == 0 {
			fmt.Fprintf(b, "%sno changed line that a test executes can be damaged", p.okPrefix(m.OK()))
		} else {
			fmt.Fprintf(b, "%sthe tests noticed %d of %s to changed lines", p.okPrefix(m.OK()), m.Noticed, Count(tried, "damage"))
		}
		if m.Untried > 0 {
			fmt.Fprintf(b, "; %d more did not fit in --budget", m.Untried)
		}
		fmt.Fprintf(b, "; base %.12s\n", m.Base)
	})
}

// Audit writes the units whose new run differs from their receipt, or that read what they do not declare.
func (p *Printer) Audit(a *result.Audit) error {
	fields := object{{"ok", a.OK()}, {"holding", a.Holding}, {"units", Map(a.Units, func(u result.AuditedUnit) object {
		return object{inline(unitToJSON(u.Unit)), {"was", verdictState(u.Was)}, {"differs", u.Differs()}, {"undeclared", u.Undeclared}, {"unrecorded", u.Unrecorded}}
	})}}
	return p.print(fields, func(b *strings.Builder) {
		if a.Holding == 0 {
			b.WriteString("nothing to audit: no selected unit has a receipt that holds; next: revalidate run\n")
			return
		}
		var differing, unrecorded, undeclared []string
		for _, u := range a.Units {
			name := p.line(u.Unit.Name())
			if u.Differs() {
				differing = append(differing, fmt.Sprintf("%s  its receipt %s had %s on the same inputs\n",
					p.unitBlock(&u.Unit, 0, 3), u.Was.ID, verdictState(u.Was)))
			}
			if len(u.Unrecorded) > 0 {
				unrecorded = append(unrecorded, fmt.Sprintf("%s %s reads %s, so editing that would not rerun it; add it to its inputs\n",
					p.paint(depgraph.Failed, "UNDECLARED"), name, p.line(JoinFirst(u.Unrecorded, p.few()))))
			} else if len(u.Undeclared) > 0 {
				undeclared = append(undeclared, fmt.Sprintf("%s %s also reads %s, which tracing keeps track of\n",
					p.paint(depgraph.Stale, "UNDECLARED"), name, p.line(JoinFirst(u.Undeclared, p.few()))))
			}
		}
		p.asManyAsFit(b, slices.Concat(differing, unrecorded, undeclared), p.MaxBytes-200)
		fmt.Fprintf(b, "%saudited %d of %s; %d with another outcome, %d with undeclared reads\n",
			p.okPrefix(a.OK()), len(a.Units), Count(a.Holding, "receipt"), len(differing), len(unrecorded)+len(undeclared))
	})
}
