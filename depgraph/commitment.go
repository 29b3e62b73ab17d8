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
}

// Claim is a commitment with its addresses and checks resolved.
type Claim struct {
	// About lists the files and regions that the evidence has to cover.
	About    []Input
	Evidence []Evidence
	// Flaws are what could not be resolved: an address that names nothing, a
	// reference that matches no unit. A claim with a flaw is never verified.
	Flaws []Reason
}

// Standing is where a commitment stands, and why.
type Standing struct {
	State State
	// Receipts are those of its units that hold.
	Receipts []ReceiptID
	Reasons  []Reason
}

// Weigh returns the state of a commitment.
func (j *Judge) Weigh(c Claim) Standing {
	s := Standing{Reasons: slices.Clone(c.Flaws)}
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

	switch {
	case failed:
		s.State = Failed
	case len(c.Evidence) == 0 && len(c.Flaws) == 0:
		s.State, s.Reasons = Unverified, []Reason{{Kind: NoEvidence, Message: "no check backs it"}}
	case assumed && !waiting && len(c.Flaws) == 0:
		s.State = Unaffected
		for _, in := range j.uncovered(c.About, passes) {
			s.Reasons = append(s.Reasons, Reason{Kind: Assumed, Input: in.String(), Message: in.String() + " is taken to be covered as it was at the base"})
		}
	case len(passes) == 0 || len(c.Flaws) > 0:
		s.State, s.Reasons = Unverified, append(s.Reasons, skipped...)
	case waiting && len(j.uncovered(c.About, passes)) == 0 && everyCheckPassedOnce(c.Evidence, passes):
		s.State = Stale
	case waiting:
		s.State = Unverified
	default:
		s.State = Verified
		for _, in := range j.uncovered(c.About, passes) {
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
