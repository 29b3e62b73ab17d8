// Package plan makes a [depgraph.Plan] from a snapshot. It gathers the facts
// (the units, their receipts, their declared inputs), and depgraph decides.
//
// It reads the store and asks checkers for their units. It runs no check and writes no receipt.
package plan

import (
	"slices"
	"sync"
	"sync/atomic"

	"revalidate/depgraph"
	"revalidate/internal/inputs"
	"revalidate/internal/parallel"
	"revalidate/internal/snapshot"
	"revalidate/internal/stamp"
)

// Planner makes the plan of one command, and keeps it up to date as checks run.
// It may work on several checks at once, but on each from one goroutine only.
type Planner struct {
	// Mode says how receipts that hold are treated.
	Mode depgraph.Mode
	// Base, if set, lets the gate assume a unit without a receipt, if it is unaffected since then.
	Base *snapshot.Base
	// ExpectRun, if set, is called early when a unit turns out to be stale, and possibly many times.
	ExpectRun func()

	source   *snapshot.Source
	receipts map[string]*receipts
	// hidden, if set, picks receipts that no history has. hid says that it has picked one.
	hidden func(*depgraph.Receipt) bool
	hid    atomic.Bool
}

// Select returns a plan with the checks and commitments of a selection. They have no units until UpdateAll or ListAll.
func (p *Planner) Select(snap *snapshot.Snapshot, selection Selection) (*depgraph.Plan, error) {
	plan, err := selectChecks(snap, selection, p.Mode.Gate)
	if err != nil {
		return nil, err
	}
	p.source, p.receipts = snap.Source, make(map[string]*receipts, len(plan.Order))
	for _, name := range plan.Order {
		p.receipts[name] = &receipts{}
	}
	return plan, nil
}

// UpdateAll lists the units of every check, and decides where each stands in a snapshot.
func (p *Planner) UpdateAll(snap *snapshot.Snapshot, plan *depgraph.Plan) {
	p.ListAll(snap, plan)
	// The newest receipt is nearly always the one that holds, so a daemon is asked for all its inputs at once.
	if changed := snap.Files().Prefetch(func(add func(depgraph.Observation)) {
		visit := depgraph.VisitOnce(add)
		for c := range plan.All() {
			for i := range c.Units {
				visit(depgraph.Newest(p.History(c, &c.Units[i])))
			}
		}
	}); changed && p.ExpectRun != nil {
		p.ExpectRun()
	}
	parallel.Each(len(plan.Order), 4, func(i int) { p.Decide(snap, plan, plan.Checks[plan.Order[i]]) })
	if p.Mode.Gate {
		for _, name := range slices.Backward(plan.Order) {
			for _, producer := range plan.RequireProducers(plan.Checks[name]) {
				p.Decide(snap, plan, producer)
			}
		}
	}
	plan.BlockAll(true)
}

// Update lists and decides the units of one check, leaving aside what they need.
func (p *Planner) Update(snap *snapshot.Snapshot, plan *depgraph.Plan, c *depgraph.CheckPlan) {
	p.list(snap, c)
	p.Decide(snap, plan, c)
}

// Decide decides again on all the listed units of a check.
func (p *Planner) Decide(snap *snapshot.Snapshot, plan *depgraph.Plan, c *depgraph.CheckPlan) {
	if c.Unlisted {
		return
	}
	decide := p.decider(snap, plan, c)
	parallel.Each(len(c.Units), 128, func(i int) { decide(&c.Units[i]) })
	if (p.Mode.Gate || p.Mode.Shard) && !c.Idle {
		c.RunGroupsWhole()
	}
}

// DecideRuns decides again on just the units that the command has tried to run.
func (p *Planner) DecideRuns(snap *snapshot.Snapshot, plan *depgraph.Plan, c *depgraph.CheckPlan) {
	decide := p.decider(snap, plan, c)
	for name := range c.Runs {
		if u := c.Find(name); u != nil && !c.Unlisted {
			decide(u)
		}
	}
}

// decider returns the function that sets the decision of one of a check's units.
func (p *Planner) decider(snap *snapshot.Snapshot, plan *depgraph.Plan, c *depgraph.CheckPlan) func(*depgraph.UnitPlan) {
	check, mode := p.source.Project.Checks[c.Name], p.Mode
	mode.Stopping = p.source.Context.Err() != nil
	commonFlaws := sync.OnceValue(func() []depgraph.Reason { return snap.Flaws(check.Declared(snap.Files())) })
	flaws := func(u *depgraph.UnitPlan) (reasons []depgraph.Reason, unfilled bool) {
		own, err := check.DeclaredFor(snap.Files(), u.Unit)
		if reasons = slices.Concat(commonFlaws(), snap.Flaws(own)); err != nil {
			reasons = append(reasons, depgraph.ErrorReason(err))
		}
		return reasons, err != nil
	}
	// A unit that could not even start is never assumed to pass. An input that another check makes may be missing.
	canStart := func(u *depgraph.UnitPlan) bool {
		dir, _ := stamp.Follow(snap.Files().Absolute(check.DirFor(u.Unit)))
		reasons, unfilled := flaws(u)
		return dir.Kind == stamp.Folder && !unfilled && (len(reasons) == 0 || len(check.Producers) > 0)
	}
	return func(u *depgraph.UnitPlan) {
		history := p.History(c, u)
		u.Decision = snap.Decider.DecideUnit(c, u, mode, depgraph.UnitFacts{
			History:    history,
			Unaffected: func() bool { return p.Base != nil && p.sinceBase(snap, plan).Unaffected(c, u) && canStart(u) },
			Flaws: func() []depgraph.Reason {
				if p.ExpectRun != nil && check.Trace && !c.Idle {
					p.ExpectRun()
				}
				reasons, _ := flaws(u)
				return reasons
			},
		})
		if !u.Decision.State.Holds() || mode.Gate || mode.Shard { // it may yet run with its group
			u.Last = depgraph.Newest(history)
		}
	}
}

// Commitment decides where a commitment stands on its evidence. named says that the command asks for it by name.
func (p *Planner) Commitment(snap *snapshot.Snapshot, plan *depgraph.Plan, name string, named bool) depgraph.Status {
	c := p.source.Project.Config.Commitment(name)
	about, errs := inputs.About(snap.Files(), c)
	if _, err := inputs.Statement(snap.Files(), c); err != nil {
		errs = slices.Insert(errs, 0, err)
	}
	claim := depgraph.Claim{About: about, Named: named}
	for _, err := range errs {
		claim.Flaws = append(claim.Flaws, depgraph.ErrorReason(err))
	}
	if claim.IsRequirement = c.Requirement != nil; claim.IsRequirement {
		claim.AddCitations(plan, c.Requirement.Citations, p.History)
	} else {
		claim.AddEvidence(plan, c.Checks, p.History)
	}
	return snap.Decider.DecideCommitment(claim)
}
