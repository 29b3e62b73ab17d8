package engine

import (
	"slices"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
)

// decided is what people had approved and waived when a session began. A check
// that rewrites the record while it runs gains nothing by it.
type decided struct {
	approvals []depgraph.Approval
	// waivers are in force, and ended are not any more.
	waivers, ended []depgraph.Waiver
}

func (s *session) loadDecisions() error {
	f, err := s.decisions()
	if err != nil {
		return err
	}
	s.decided.approvals = f.Approvals
	for _, w := range f.Waivers {
		if w.InForce(time.Now()) {
			s.decided.waivers = append(s.decided.waivers, w)
		} else {
			s.decided.ended = append(s.decided.ended, w)
		}
	}
	return nil
}

// applyDecisions lets reviews and waivers have their say on a result.
func (w *world) applyDecisions(r *Result) {
	d := w.decided
	r.Waivers = d.waivers
	for i := range r.Commitments {
		c := &r.Commitments[i]
		if commitment := w.config.Commitment(c.Name); commitment.Review {
			w.applyReview(commitment, c)
		}
		named := func(waiver depgraph.Waiver) bool { return waiver.Name == c.Name }
		switch ended := slices.IndexFunc(d.ended, named); {
		case c.State.Holds() || c.LeftOut:
		case slices.ContainsFunc(d.waivers, named):
			c.State, c.AwaitsApproval = depgraph.Waived, false
		case ended >= 0:
			c.Reasons = append(c.Reasons, depgraph.Reason{Kind: depgraph.Expired, Message: "its waiver ended on " + d.ended[ended].Until})
		}
	}
	for _, waiver := range d.waivers {
		for i := range r.Units {
			if u := &r.Units[i]; !u.State.Holds() && !u.LeftOut && waiver.Excuse(u.Check, u.Unit) {
				u.Waived = true
			}
		}
	}
}

func (w *world) applyReview(c *config.Commitment, r *CommitmentResult) {
	now, err := w.review(c)
	if err != nil {
		if r.State.Holds() || r.LeftOut { // otherwise its flaws have said so
			r.State, r.LeftOut, r.Reasons = depgraph.Unverified, false, append(r.Reasons, errorReason(err))
		}
		return
	}
	if len(c.Checks) == 0 { // the review is all the evidence that it asks for
		r.Standing = depgraph.Standing{State: depgraph.Verified}
	}
	lacks := depgraph.Review(now, w.decided.approvals)
	if len(lacks) == 0 {
		return
	}
	if r.State.Holds() || r.LeftOut {
		r.State, r.LeftOut, r.AwaitsApproval = depgraph.Unverified, false, true
		if slices.ContainsFunc(w.decided.approvals, func(a depgraph.Approval) bool { return a.Subject == now.Subject }) {
			r.State = depgraph.Stale
		}
	}
	r.Reasons = append(r.Reasons, lacks...)
}

// statementPart stands for the statement among the addresses of a review.
const statementPart = "(statement)"

// review returns the approval, as yet by nobody, that a commitment needs now.
func (w *world) review(c *config.Commitment) (depgraph.Approval, error) {
	a := depgraph.Approval{Subject: depgraph.Subject{Kind: depgraph.OfReview, Name: c.Name}}
	statement, err := w.statement(c)
	if err != nil {
		return a, err
	}
	about, errs := w.about(c)
	if len(errs) > 0 {
		return a, errs[0]
	}
	regions, err := w.fileTerms(slices.DeleteFunc(about, func(in depgraph.Input) bool { return in.Name == approvals.FileName }))
	if err != nil {
		return a, err
	}
	words := depgraph.Term{Keys: map[string][]string{"statement": {statement.Text}}}.State()
	all := depgraph.Term{Keys: map[string][]string{"": {words}}}
	a.Parts = map[string]string{statementPart: words}
	for _, region := range regions {
		a.Parts[region.Name], all.Keys[region.Name] = region.State(), []string{region.State()}
	}
	a.State = all.State()
	return a, nil
}
