package depgraph

// Mode is how a command treats receipts that hold.
type Mode struct {
	// Force reruns the selected units, and Retry those that failed.
	Force, Retry bool
	// RetryIf, if set, picks further failures to rerun.
	RetryIf func(*Receipt) bool
	// Gate reruns failures and tests that passed only alone, and lets units stand as unaffected.
	Gate bool
	// Shard runs groups whole, as the gate does.
	Shard bool
	// Stopping says that the command will start nothing more.
	Stopping bool
}

// UnitFacts are what a decision needs to know about a unit beyond its plan. Each function is called only if its answer matters.
type UnitFacts struct {
	History History
	// Unaffected reports whether all that the unit can depend on is as it was at the gate's base.
	Unaffected func() bool
	// Flaws returns why its declared inputs cannot be used, if they cannot.
	Flaws func() []Reason
}

// DecideUnit returns where a unit stands in a command, leaving aside the units that it needs.
func (d *Decider) DecideUnit(c *CheckPlan, u *UnitPlan, m Mode, facts UnitFacts) Decision {
	if u.Run != nil && u.Run.Ending == EndedInError {
		return Decision{State: Errored, Reasons: u.Run.Problem}
	}
	// Once the command has made a receipt for the unit, nothing sets that aside.
	mayRun := !u.Run.hasReceipt() && !c.Idle
	policy := Policy{Uncached: c.Uncached && !u.Run.hasReceipt(), Needed: c.MayLeaveFiles}
	if mayRun {
		policy.Force = m.Force && c.Selected.Has(u.Name)
		policy.Retry = m.Retry || m.Gate && (!c.Manual || len(c.Named) > 0)
	}
	decision := d.Decide(facts.History, policy)
	// A retry that was stopped leaves the failure standing.
	if decision.State == Failed && mayRun && m.RetryIf != nil && !c.Manual && !u.Run.GaveUp() && m.RetryIf(decision.Receipt) {
		decision = Decision{Stale, decision.Receipt, []Reason{{Kind: Retried}}}
	}

	switch {
	case !m.Gate || !mayRun:
	case decision.State == Passed && decision.Receipt.Apart && !facts.Unaffected():
		decision = Decision{Stale, decision.Receipt, []Reason{{Kind: Together, Message: "it has passed only apart from its neighbours"}}}
	case decision.State == Stale && decision.Receipt == nil && u.Run == nil && !m.Force && !c.Required.Has(u.Name) && facts.Unaffected():
		return Decision{State: Unaffected}
	}
	if decision.State != Stale {
		return decision
	}

	if u.Run != nil && u.Run.Rounds >= MaxRounds && !m.Stopping {
		return Decision{State: Errored, Reasons: keptMoving(u.Run.Problem, decision.Reasons)}
	}
	if flaws := facts.Flaws(); len(flaws) > 0 {
		return Decision{State: Errored, Reasons: flaws}
	}
	return decision
}

// keptMoving names the inputs that moved during a unit's last attempt or, if none did, after it.
func keptMoving(during, after []Reason) []Reason {
	if len(during) == 0 {
		during = after
	}
	reasons := make([]Reason, len(during))
	for i, r := range during {
		reasons[i] = Reason{Kind: Moved, Input: r.Input}
	}
	return reasons
}

// MayUseShared reports whether a pass from another machine could stand for a unit. None overrules a verdict from this one.
func (c *CheckPlan) MayUseShared(u *UnitPlan, m Mode) bool {
	d := u.Decision
	return d.State == Stale && u.Run == nil && !c.Uncached && (!m.Force || !c.Selected.Has(u.Name)) &&
		(d.Receipt == nil || d.Reasons[0].Kind == Together)
}

// Stands reports whether a receipt gives the verdict on one of a check's units, and else why not.
func (d *Decider) Stands(c *CheckPlan, r *Receipt) (bool, []Reason) {
	for i := range c.Units { // a portable receipt may stand for another unit by now
		if decision := c.Units[i].Decision; decision.State != Stale && decision.Receipt != nil && decision.Receipt.ID == r.ID {
			return true, nil
		}
	}
	switch u := c.Find(r.Unit); {
	case !d.Holds(r):
		return false, d.Changes(r)
	case u == nil:
		return false, []Reason{{Removed, Ref{r.Check, r.Unit}.String(), "the check no longer has this unit"}}
	case u.Decision.State == Stale || u.Decision.Receipt == nil:
		return false, u.Decision.Reasons
	case u.Decision.Receipt.Verdict != r.Verdict:
		return false, []Reason{{Superseded, u.Decision.Receipt.ID.String(), "a newer run on the same inputs gave the other verdict"}}
	}
	return true, nil
}
