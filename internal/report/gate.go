package report

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config/approvals"
	"revalidate/internal/result"
)

// baseLine says why the gate has no merge base, if it looked for one.
func (p *Printer) baseLine(g *result.Gate) string {
	if g == nil || g.Warning == "" {
		return ""
	}
	return p.paint(depgraph.Stale, "NO BASE") + " " + Plain(g.Warning) + "\n"
}

// weakeningAdvice is the command that accepts a weakening.
func weakeningAdvice(w depgraph.Weakening) string { return "revalidate approve " + Word(w.Name) }

func (p *Printer) weakeningBlock(w depgraph.Weakening) string {
	return p.paint(depgraph.Failed, "UNAPPROVED") + " " + p.line(w.String()) + "\n  undo it, or have a reviewer run: " + p.line(weakeningAdvice(w)) + "\n"
}

// decisionLines has a line for each waiver in force and each new approval.
func decisionLines(r *result.Result) (lines []string) {
	for _, w := range r.Waivers {
		lines = append(lines, "WAIVED "+w.String())
	}
	for _, a := range r.Approvals {
		lines = append(lines, "APPROVED "+a.String())
	}
	return lines
}

// decisions writes those lines, within a quarter of the report.
func (p *Printer) decisions(r *result.Result) string {
	var b strings.Builder
	lines := decisionLines(r)
	for i, line := range lines {
		if p.MaxBytes > 0 && b.Len() > p.MaxBytes/4 {
			fmt.Fprintf(&b, "... and %d more decisions in %s\n", len(lines)-i, approvals.FileName)
			break
		}
		b.WriteString(p.line(line) + "\n")
	}
	return b.String()
}

// Decided writes what `approve` or `waive` recorded.
func (p *Printer) Decided(d *result.Decided) error {
	object := func() any {
		return struct {
			Header
			OK        bool                `json:"ok"`
			Approvals []depgraph.Approval `json:"approvals"`
			Waivers   []depgraph.Waiver   `json:"waivers"`
		}{p.Header(), true, orEmpty(d.Approvals), orEmpty(d.Waivers)}
	}
	return p.print(object, func(b *strings.Builder) {
		b.WriteString(p.decisions(&result.Result{Approvals: d.Approvals, Waivers: d.Waivers}))
		for _, w := range d.Waivers {
			if len(w.Excuses) > 0 {
				fmt.Fprintf(b, "  these may fail meanwhile: %s\n", p.line(Some(w.Excuses, p.few())))
			}
		}
		fmt.Fprintf(b, "recorded in %s; commit it with the change\n", approvals.FileName)
	})
}

// Challenge writes which damage was noticed, and first which was not.
func (p *Printer) Challenge(c *result.Challenge) error {
	type regionJSON struct {
		Address   string   `json:"address"`
		Noticed   bool     `json:"noticed"`
		NoticedBy string   `json:"noticed_by,omitempty"`
		Damage    []string `json:"damage"`
	}
	object := func() any {
		regions := make([]regionJSON, len(c.Regions))
		for i, r := range c.Regions {
			regions[i] = regionJSON{r.Address, r.NoticedBy != "", r.NoticedBy, orEmpty(r.Tried)}
		}
		return struct {
			Header
			OK         bool         `json:"ok"`
			Commitment string       `json:"commitment"`
			Regions    []regionJSON `json:"regions"`
		}{p.Header(), c.OK(), c.Name, regions}
	}
	return p.print(object, func(b *strings.Builder) {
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
		if c.OK() {
			b.WriteString(p.paint(depgraph.Passed, "ok") + ": ")
		}
		fmt.Fprintf(b, "the checks of %s noticed damage to %d of %s\n", p.line(c.Name), len(noticed), Count(len(c.Regions), "region"))
	})
}

// Impact writes what some changes touch, each with the way that leads there.
func (p *Printer) Impact(impact *result.Impact) error {
	type regionJSON struct {
		Address string              `json:"address"`
		Change  depgraph.ReasonKind `json:"change"`
	}
	type pathJSON struct {
		Path    []string `json:"path"`
		Unknown bool     `json:"unknown,omitempty"`
	}
	type touchedUnitJSON struct {
		Check string `json:"check"`
		Unit  string `json:"unit"`
		pathJSON
	}
	type touchedCommitmentJSON struct {
		Name string `json:"name"`
		pathJSON
	}
	object := func() any {
		out := struct {
			Header
			Base        string                  `json:"base,omitempty"`
			Everything  string                  `json:"everything,omitempty"`
			Regions     []regionJSON            `json:"regions"`
			Units       []touchedUnitJSON       `json:"units"`
			Commitments []touchedCommitmentJSON `json:"commitments"`
		}{p.Header(), impact.Base, impact.Everything, []regionJSON{}, []touchedUnitJSON{}, []touchedCommitmentJSON{}}
		for _, r := range impact.Regions {
			out.Regions = append(out.Regions, regionJSON{r.Input, r.Kind})
		}
		for _, t := range impact.Units {
			ref := depgraph.ParseRef(t.Name)
			out.Units = append(out.Units, touchedUnitJSON{ref.Check, ref.Unit, pathJSON{t.Path, t.Unknown}})
		}
		for _, t := range impact.Commitments {
			out.Commitments = append(out.Commitments, touchedCommitmentJSON{t.Name, pathJSON{t.Path, t.Unknown}})
		}
		return out
	}
	return p.print(object, func(b *strings.Builder) {
		if impact.Everything != "" {
			fmt.Fprintf(b, "everything may be affected: %s\n", Plain(impact.Everything))
		}
		var regions []string
		for _, r := range impact.Regions {
			regions = append(regions, fmt.Sprintf("%-10s  %s\n", r.Kind, p.line(r.Input)))
		}
		touches := func(label string, all []depgraph.Touch) (lines []string) {
			for _, t := range all {
				path := slices.Clone(t.Path)
				if slices.Reverse(path); t.Unknown && impact.Everything == "" {
					path = append(path, "anything, since it has not run here")
				}
				lines = append(lines, fmt.Sprintf("%-10s  %s\n", label, p.line(strings.Join(path, " <- "))))
			}
			return lines
		}
		p.asManyAsFit(b, regions, p.MaxBytes/4)
		p.asManyAsFit(b, touches("unit", impact.Units), p.MaxBytes*2/3)
		p.asManyAsFit(b, touches("commitment", impact.Commitments), p.MaxBytes-200)
		fmt.Fprintf(b, "%s, %s and %s affected", Count(len(regions), "region"), Count(len(impact.Units), "unit"), Count(len(impact.Commitments), "commitment"))
		if impact.Base != "" {
			fmt.Fprintf(b, " since %.12s", impact.Base)
		}
		b.WriteString("\n")
	})
}
