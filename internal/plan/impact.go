package plan

import (
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/snapshot"
)

// Impact returns what a diff means for the units and commitments of a plan. redefined tells the checks
// and commitments whose definition it changes. base, if set, shows the units that it removed.
func (p *Planner) Impact(snap *snapshot.Snapshot, plan *depgraph.Plan, diff *depgraph.Diff, base *snapshot.Base, redefined func(depgraph.Node) bool) *depgraph.Impact {
	return &depgraph.Impact{
		Diff: diff, Plan: plan, Graph: p.source.Project.Graph, Resolve: snap.Files().Resolve, Redefined: redefined, ConfigFile: config.FileName,
		Dependencies: func(c *depgraph.CheckPlan, u *depgraph.UnitPlan) depgraph.Dependencies {
			return p.Dependencies(snap, c, u)
		},
		Removed: func(c *depgraph.CheckPlan) ([]depgraph.Unit, error) {
			if base == nil {
				return nil, nil
			}
			before, err := p.source.Project.Checks[c.Name].Checker.Units(p.source.Context, snap.At(base))
			return slices.DeleteFunc(slices.Clone(before), func(u depgraph.Unit) bool { return u.Auxiliary || c.Find(u.Name) != nil }), err
		},
	}
}

// ImpactSince is Impact for all that has changed since a base.
func (p *Planner) ImpactSince(snap *snapshot.Snapshot, plan *depgraph.Plan, base *snapshot.Base) *depgraph.Impact {
	return p.Impact(snap, plan, snap.Since(base), base, func(n depgraph.Node) bool { return snap.Redefines(base, n) })
}

// sinceBase returns the impact since the gate's base. It is made once for each snapshot.
func (p *Planner) sinceBase(snap *snapshot.Snapshot, plan *depgraph.Plan) *depgraph.Impact {
	impact, _ := snapshot.Once(snap, p, func() (*depgraph.Impact, error) { return p.ImpactSince(snap, plan, p.Base), nil })
	return impact
}

// RequireEvidence stops the gate from assuming the units of each commitment that the change
// may have weakened. It reports whether there was one, and the plan then has to be updated.
func (p *Planner) RequireEvidence(snap *snapshot.Snapshot, plan *depgraph.Plan) (some bool) {
	for _, name := range plan.Commitments {
		if p.Base != nil && p.sinceBase(snap, plan).RequireEvidence(name, p.Commitment(snap, plan, name, false)) {
			some = true
		}
	}
	return some
}

// Dependencies returns all that is known of what a unit depends on.
func (p *Planner) Dependencies(snap *snapshot.Snapshot, c *depgraph.CheckPlan, u *depgraph.UnitPlan) depgraph.Dependencies {
	check := p.source.Project.Checks[c.Name]
	common, _ := snapshot.Once(snap, c, func() (*depgraph.InputSet, error) {
		return &depgraph.InputSet{Inputs: check.Declared(snap.Files()).List()}, nil
	})
	own, _ := check.DeclaredFor(snap.Files(), u.Unit) // the rest of its entries still count
	deps := depgraph.Dependencies{
		Common: common, Own: own.List(), Receipt: p.Receipt(c, u),
		Hermetic: check.Hermetic, Volatile: !check.Cache || check.Setup+check.Teardown != "",
	}
	if predictor, ok := check.Checker.(checkers.Predictor); ok && !c.Unlisted {
		deps.Predict = func() ([]*depgraph.InputSet, error) { return predictor.Predict(p.source.Context, snap, u.Unit) }
	}
	return deps
}
