package depgraph

import "slices"

// Evidence is one unit that backs a commitment.
type Evidence struct {
	// Name is the unit's full name, as in "check:unit".
	Name     string
	Decision Decision
	History  History
	// Auxiliary units have to pass, but verify nothing.
	Auxiliary bool
	// LeftOut says that it has no verdict only because the command does not run its check.
	LeftOut bool
}

// Claim is a commitment with its addresses and checks resolved.
type Claim struct {
	// About lists the files and regions that the evidence has to cover.
	About    []Input
	Evidence []Evidence
	// Flaws are what could not be resolved: an address that names nothing, a
	// reference that matches no unit. A claim with a flaw is never verified.
	Flaws []Reason
	// Named says that the command asks for the commitment by name, so that it is never left out.
	Named bool
}

// AddEvidence adds the units of a plan that some references select, with the steps that they need.
func (c *Claim) AddEvidence(p *Plan, refs []string, history func(*CheckPlan, *UnitPlan) History) {
	added := map[*UnitPlan]bool{}
	for _, text := range refs {
		ref := ParseRef(text)
		check := p.Checks[ref.Check]
		units := check.Matching(ref)
		if !slices.ContainsFunc(units, func(u *UnitPlan) bool { return u.Hides == "" || !u.State().Holds() }) {
			c.Flaws = append(c.Flaws, Reason{Missing, text, text + " matches no unit"})
		}
		for _, u := range units {
			for _, step := range u.Needs {
				units = append(units, check.Find(step))
			}
		}
		for _, u := range units {
			if !added[u] {
				added[u] = true
				decision := Decision{u.State(), u.Decision.Receipt, u.Decision.Reasons}
				c.Evidence = append(c.Evidence, Evidence{Ref{check.Name, u.Name}.String(), decision, history(check, u), u.Auxiliary, check.LeftOut(u)})
			}
		}
	}
}

// Status is where a commitment stands, and why.
type Status struct {
	State State
	// Receipts are those of its units that hold.
	Receipts []ReceiptID
	Reasons  []Reason
	// LeftOut says that it lacks only units which are left out, and AwaitsApproval that it lacks only a person's approval.
	LeftOut, AwaitsApproval bool
}

// DecideCommitment returns the state of a commitment.
func (d *Decider) DecideCommitment(c Claim) Status {
	s := Status{Reasons: slices.Clone(c.Flaws)}
	var passes []*Receipt // for each unit, the pass that holds or else its last
	var skipped []Reason
	failed, waiting, assumed := false, false, false
	for _, e := range c.Evidence {
		state := e.Decision.State
		if state == Unaffected {
			assumed = true
			continue
		}
		if state == Passed || state == Failed {
			s.Receipts = append(s.Receipts, e.Decision.Receipt.ID)
		}
		if state == Passed {
			if r := e.Decision.Receipt; r.Verdict == Skip {
				skipped = append(skipped, Reason{NoEvidence, e.Name, e.Name + " was skipped"})
			} else if !e.Auxiliary {
				passes = append(passes, r)
			}
			continue
		}
		failed, waiting = failed || state == Failed, true
		s.Reasons = append(s.Reasons, Reason{NotPassing, e.Name, string(state)})
		if last := LastPass(e.History); last != nil && !e.Auxiliary {
			passes = append(passes, last)
		}
	}
	slices.Sort(s.Receipts)
	s.Receipts = slices.Compact(s.Receipts)
	s.LeftOut = !c.Named && len(c.Flaws) == 0 && slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return e.LeftOut }) &&
		!slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return !e.LeftOut && !e.Decision.State.Holds() })

	switch {
	case failed:
		s.State = Failed
	case len(c.Evidence) == 0 && len(c.Flaws) == 0:
		s.State, s.Reasons = Unverified, []Reason{{Kind: NoEvidence, Message: "no check backs it"}}
	case assumed && !waiting && len(c.Flaws) == 0:
		s.State = Unaffected
		for _, in := range d.uncovered(c.About, passes) {
			s.Reasons = append(s.Reasons, Reason{Kind: Assumed, Input: in.String(), Message: in.String() + " is taken to be covered as it was at the base"})
		}
	case len(passes) == 0 || len(c.Flaws) > 0:
		s.State, s.Reasons = Unverified, append(s.Reasons, skipped...)
	case waiting && len(d.uncovered(c.About, passes)) == 0 && everyCheckPassedOnce(c.Evidence, passes):
		s.State = Stale
	case waiting:
		s.State = Unverified
	default:
		s.State = Verified
		for _, in := range d.uncovered(c.About, passes) {
			s.State = Uncovered
			s.Reasons = append(s.Reasons, Reason{Kind: NotCovered, Input: in.String()})
		}
	}
	return s
}

// everyCheckPassedOnce tells a commitment that gained a unit, which was
// verified before, from one with a check that has yet to pass.
func everyCheckPassedOnce(evidence []Evidence, passes []*Receipt) bool {
	passed := map[string]bool{}
	for _, r := range passes {
		passed[r.Check] = true
	}
	return !slices.ContainsFunc(evidence, func(e Evidence) bool { return !passed[ParseRef(e.Name).Check] })
}
