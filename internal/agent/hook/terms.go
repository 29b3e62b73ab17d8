package hook

import (
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/approval"
	"revalidate/internal/report"
)

// compareTerms finds the approvals since the origin. With tell, it reports what was weakened, approved or waived since.
func (h *hook) compareTerms(found *stopReport, tell bool) error {
	before := h.originalTerms()
	if before == nil {
		return nil
	}
	a, err := approval.Compare(h.engine.Workspace, h.engine.Project.Config, before)
	if found.approvals = a.Approvals; !tell {
		return err
	}
	for _, name := range h.turn.Redefined {
		a.Unapproved = append(a.Unapproved, depgraph.Weakening{Subject: depgraph.Subject{Kind: depgraph.OfCheck, Name: name}, Change: depgraph.Changed})
	}
	h.reportWeakenings(found, a.Unapproved, "The checks themselves were changed in this conversation: ", "Undo that")
	for _, approved := range a.Approvals {
		h.notify(found, "revalidate: approved during this conversation: "+report.Clip(report.Plain(approved.String()), 300))
	}
	for _, waiver := range a.Waivers {
		h.notify(found, "revalidate: waived during this conversation: "+report.Clip(report.Plain(waiver.String()), 300))
	}
	return err
}

// reportWeakenings blocks once for those that are new, and tells the user of them.
func (h *hook) reportWeakenings(found *stopReport, all []depgraph.Weakening, heading, advice string) {
	var weakened []string
	for _, w := range all {
		key := depgraph.SumFields(w.String(), w.State).String()
		if found.weakened = append(found.weakened, key); !slices.Contains(h.memory.Weakened, key) {
			weakened = append(weakened, report.Clip(report.Plain(w.String()), 250))
		}
	}
	if len(weakened) > 0 {
		list := report.JoinFirst(weakened, 4)
		found.once = append(found.once, heading+list+".\n"+advice+", or tell the user what you changed and why. The user is told of it in any case.\n")
		found.notices = append(found.notices, "revalidate: changed in this conversation, without an approval: "+list)
	}
}
