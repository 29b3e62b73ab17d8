package plan

import (
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/snapshot"
)

// About returns the addresses that a commitment is about. For a requirement, those are the functions outside the tests that its tests last executed.
func (p *Planner) About(snap *snapshot.Snapshot, plan *depgraph.Plan, c *config.Commitment) (about []string) {
	if c.Requirement == nil {
		return c.About
	}
	for _, cited := range c.Requirement.Citations {
		if check := plan.Checks[cited.Check]; check != nil {
			for _, u := range check.UnitsOf(cited.TestID) {
				about = append(about, p.executed(snap, p.Receipt(check, u))...)
			}
		}
	}
	slices.Sort(about)
	return slices.Compact(about)
}

func (p *Planner) executed(snap *snapshot.Snapshot, r *depgraph.Receipt) (addresses []string) {
	if r == nil {
		return nil
	}
	check := p.source.Project.Checks[r.Check]
	suite, _ := check.Suite()
	var candidates []checkers.Function
	for o := range r.Observations() {
		if o.Input.Kind != depgraph.Facts {
			continue
		}
		for _, m := range snap.Members(o.Input) {
			if m.Input.Kind == depgraph.Symbol && !suite.NamedForTests(m.Input.Name) {
				candidates = append(candidates, checkers.Function{File: m.Input.Name, Selector: m.Input.Selector})
			}
		}
	}
	for i, by := range check.Checker.(checkers.Tester).Executors([]*depgraph.Receipt{r}, candidates) {
		if len(by) > 0 {
			addresses = append(addresses, candidates[i].Address())
		}
	}
	return addresses
}
