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
	// LeftOut says that it has no verdict only because the command does not run it.
	LeftOut bool
	// Skipped says that the unit passed without running the case that backs the commitment.
	Skipped bool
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
	// IsRequirement says that a spec has it, so that it need not hold until someone says that it does.
	IsRequirement bool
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
		} else if !slices.ContainsFunc(units, func(u *UnitPlan) bool { return !u.Skipped() && (!u.Auxiliary || u.State() != Passed) }) && slices.ContainsFunc(units, (*UnitPlan).Skipped) {
			c.Flaws = append(c.Flaws, Reason{NoEvidence, text, text + " was skipped"}) // other tests cannot stand in for one that it names
		}
		c.add(check, units, TestID{}, added, history)
	}
}

// AddCitations adds the units of the tests that cite a requirement. A test that its runner does not run backs nothing.
func (c *Claim) AddCitations(p *Plan, citations []Citation, history func(*CheckPlan, *UnitPlan) History) {
	added := map[*UnitPlan]bool{}
	for _, cited := range citations {
		check := p.Checks[cited.Check]
		c.add(check, check.UnitsOf(cited.TestID), cited.TestID, added, history)
	}
}

// add adds some units of a test, with the steps that they need. added has those that are evidence already.
func (c *Claim) add(check *CheckPlan, units []*UnitPlan, test TestID, added map[*UnitPlan]bool, history func(*CheckPlan, *UnitPlan) History) {
	for _, u := range units {
		for _, step := range u.Needs {
			units = append(units, check.Find(step))
		}
	}
	for _, u := range units {
		name, decision := Ref{check.Name, u.Name}.String(), Decision{u.State(), u.Decision.Receipt, u.Decision.Reasons}
		skipped := decision.State == Passed && !u.Auxiliary && !test.Passes(decision.Receipt)
		if !added[u] {
			added[u], c.Evidence = true, append(c.Evidence, Evidence{name, decision, history(check, u), u.Auxiliary, check.LeftOut(u), skipped})
		} else if test.Case != "" && !skipped {
			c.Evidence[slices.IndexFunc(c.Evidence, func(e Evidence) bool { return e.Name == name })].Skipped = false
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
	// Optional says that it is a requirement which nothing has claimed, and Tests names the units that cite a requirement.
	Optional bool
	Tests    []string
}

// Claim makes a requirement count, and gives the reason if it does not hold.
func (s *Status) Claim(why string) {
	if s.Optional = false; s.Open() {
		s.Reasons = append(slices.Clip(s.Reasons), Reason{Kind: Claimed, Message: why})
	}
}

// Open reports whether the commitment counts against the result.
func (s Status) Open() bool { return !s.State.Holds() && !s.LeftOut && !s.Optional }

// DecideCommitment returns the state of a commitment.
func (d *Decider) DecideCommitment(c Claim) Status {
	s := Status{Reasons: slices.Clone(c.Flaws), Optional: c.IsRequirement && !c.Named}
	var passes []*Receipt // for each unit, the pass that holds or else its last
	var skipped []Reason
	failed, waiting, assumed := false, false, false
	for _, e := range c.Evidence {
		state := e.Decision.State
		if c.IsRequirement && !e.Auxiliary {
			s.Tests = append(s.Tests, e.Name)
		}
		if state == Unaffected {
			assumed = true
			continue
		}
		if state == Passed || state == Failed {
			s.Receipts = append(s.Receipts, e.Decision.Receipt.ID)
		}
		if state == Passed {
			if r := e.Decision.Receipt; r.Verdict == Skip || e.Skipped {
				if why := (Reason{NoEvidence, e.Name, e.Name + " was skipped"}); !slices.Contains(c.Flaws, why) {
					skipped = append(skipped, why)
				}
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
	case len(c.Evidence) == 0 && c.IsRequirement:
		s.State, s.Reasons = Unverified, []Reason{{Kind: NoEvidence, Message: "no test that runs and does something cites it"}}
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
