package report

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

// Audit writes the units whose new run differs from their receipt, or that read what they do not declare.
func (p *Printer) Audit(a *result.Audit) error {
	type auditedJSON struct {
		unitJSON
		Was        depgraph.State `json:"was"`
		Differs    bool           `json:"differs"`
		Undeclared []string       `json:"undeclared"`
		Unrecorded []string       `json:"unrecorded"`
	}
	object := func() any {
		units := make([]auditedJSON, len(a.Units))
		for i, u := range a.Units {
			units[i] = auditedJSON{unitToJSON(&u.Unit), verdictState(u.Was), u.Differs(), orEmpty(u.Undeclared), orEmpty(u.Unrecorded)}
		}
		return struct {
			Header
			OK      bool          `json:"ok"`
			Holding int           `json:"holding"`
			Units   []auditedJSON `json:"units"`
		}{p.Header(), a.OK(), a.Holding, units}
	}
	return p.print(object, func(b *strings.Builder) {
		var differing, unrecorded, undeclared []string
		for _, u := range a.Units {
			name := p.line(u.Unit.Name())
			if u.Differs() {
				differing = append(differing, fmt.Sprintf("%s  its receipt %s had %s on the same inputs\n",
					p.unitBlock(&u.Unit, 0, 3), u.Was.ID, verdictState(u.Was)))
			}
			if len(u.Unrecorded) > 0 {
				unrecorded = append(unrecorded, fmt.Sprintf("%s %s reads %s, so editing that would not rerun it; add it to its inputs\n",
					p.paint(depgraph.Failed, "UNDECLARED"), name, p.line(Some(u.Unrecorded, p.few()))))
			} else if len(u.Undeclared) > 0 {
				undeclared = append(undeclared, fmt.Sprintf("%s %s also reads %s, which tracing keeps track of\n",
					p.paint(depgraph.Stale, "UNDECLARED"), name, p.line(Some(u.Undeclared, p.few()))))
			}
		}
		p.asManyAsFit(b, slices.Concat(differing, unrecorded, undeclared), p.MaxBytes-200)
		if a.OK() {
			b.WriteString(p.paint(depgraph.Passed, "ok") + ": ")
		}
		fmt.Fprintf(b, "audited %d of %s; %d with another outcome, %d with undeclared reads\n",
			len(a.Units), Count(a.Holding, "receipt"), len(differing), len(unrecorded)+len(undeclared))
	})
}
