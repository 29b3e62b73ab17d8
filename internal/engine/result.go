package engine

import (
	"context"
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/approval"
	"revalidate/internal/inputs"
	"revalidate/internal/record"
	"revalidate/internal/result"
)

// maxLogs bounds the failures whose log a result loads from the store. No reader gets through more.
const maxLogs = 1000

// result turns the plan's decisions into the value that reports read.
func (c *command) result() *result.Result {
	source := c.snapshot.Source
	r := &result.Result{LeftOut: slices.Clone(c.plan.Skipped), Shard: c.options.Shard, Steps: map[string]bool{}, Waivers: c.waivers.InForce, Interrupted: interrupted(source.Context)}
	count, logs := 0, 0
	for check := range c.plan.All() {
		count += len(check.Units)
	}
	r.Units = make([]result.Unit, 0, count)
	for _, name := range slices.Sorted(slices.Values(c.plan.Order)) {
		check, leftOut := c.plan.Checks[name], false
		implied := impliedSteps(check)
		for i := range check.Units {
			u := &check.Units[i]
			if u.Run != nil && u.Run.Ran && u.Run.Retried != nil {
				r.Retried = append(r.Retried, u.Run.Retried.ID)
			}
			if u.Auxiliary && (u.State().Holds() || implied[u.Name]) {
				if step := (depgraph.Ref{Check: name, Unit: u.Name}).String(); !slices.Contains(c.options.Names, step) {
					r.Steps[step] = u.State() == depgraph.Passed
					continue
				}
			}
			unit := c.unitResult(check, u)
			if unit.State == depgraph.Failed && unit.Log == nil && logs < maxLogs {
				log, _ := record.Log(source, unit.Receipt) // the findings stand without it
				unit.Log, logs = record.Tail(log), logs+1
			}
			r.Units, leftOut = append(r.Units, unit), leftOut || unit.LeftOut
		}
		if leftOut {
			r.LeftOut = append(r.LeftOut, name)
		}
	}
	for _, name := range c.plan.Commitments {
		commitment := c.commitmentResult(name)
		if r.Commitments = append(r.Commitments, commitment); commitment.LeftOut {
			r.LeftOut = append(r.LeftOut, source.Project.Config.Commitment(name).TableName())
		}
	}
	for _, s := range source.Project.Specs {
		if len(c.options.Names) == 0 || slices.Contains(c.options.Names, s.Table.Name) {
			r.Remarks = append(r.Remarks, s.Remarks...)
		}
	}
	r.LeftOut = slices.Compact(slices.Sorted(slices.Values(r.LeftOut)))
	return r
}

// impliedSteps returns the stale auxiliary units that need no mention, since a unit that needs them is stale too.
func impliedSteps(c *depgraph.CheckPlan) map[string]bool {
	implied := map[string]bool{}
	for i := range c.Units {
		if u := &c.Units[i]; u.State() == depgraph.Stale {
			for _, name := range u.Needs {
				implied[name] = c.Find(name).State() == depgraph.Stale
			}
		}
	}
	return implied
}

func (c *command) unitResult(check *depgraph.CheckPlan, u *depgraph.UnitPlan) result.Unit {
	d, run := u.Decision, u.Run
	r := result.Unit{
		Check: check.Name, Unit: u.Name, State: u.State(), Reasons: d.Reasons, Auxiliary: u.Auxiliary,
		LeftOut: check.LeftOut(u), Waived: c.waivers.Unit(check, u),
	}
	if !r.State.Holds() || d.Receipt != nil && d.Receipt.Flaky {
		r.Line = c.snapshot.Source.Project.Checks[check.Name].Line("")
	}
	if run != nil {
		r.Ran, r.Duration = run.Ran, run.Duration
	}
	switch r.State {
	case depgraph.Blocked:
		if r.Reasons = u.Blockers; r.LeftOut {
			r.Reasons = slices.Concat(c.whyNotRun(check, u), u.Blockers)
		}
	case depgraph.Stale:
		if r.Reasons = slices.Concat(c.whyNotRun(check, u), d.Reasons); u.Purpose != "" {
			r.Reasons = append(r.Reasons, depgraph.Reason{Kind: depgraph.Step, Message: u.Purpose})
		}
	case depgraph.Errored:
		if r.Failure = (&result.Failure{Breaks: c.backedBy(check, u)}); run != nil {
			r.Log = run.Log
		}
	case depgraph.Passed, depgraph.Failed:
		if r.Receipt, r.Duration = d.Receipt, d.Receipt.Duration; r.Ran && len(r.Reasons) == 0 {
			r.Reasons = run.Why
		}
	default:
	}
	if r.State == depgraph.Failed {
		r.Failure = &result.Failure{Findings: c.placeFindings(d.Receipt), SincePass: record.MaskErrors(d.Reasons, c.snapshot.Source.Secrets), Breaks: c.backedBy(check, u)}
		if r.Ran && run.Receipt == d.Receipt {
			r.Log = run.Log // the store may not have taken it
		}
	}
	r.Reasons = record.MaskErrors(r.Reasons, c.snapshot.Source.Secrets)
	return r
}

func (c *command) whyNotRun(check *depgraph.CheckPlan, u *depgraph.UnitPlan) []depgraph.Reason {
	switch stopped := context.Cause(c.snapshot.Source.Context); {
	case check.Idle && check.Manual:
		return []depgraph.Reason{{Kind: depgraph.Manual, Message: "it runs only when named"}}
	case !check.Idle && check.LeftOut(u):
		return []depgraph.Reason{{Kind: depgraph.OtherShard, Message: "it is left to another shard"}}
	case u.Run != nil && len(u.Run.Problem) > 0:
		return u.Run.Problem
	case stopped != nil && !check.Idle:
		return depgraph.Stopped(u.Name, stopped).Problem
	}
	return nil
}

// placeFindings returns a receipt's findings, moved to where their regions are now.
func (c *command) placeFindings(r *depgraph.Receipt) []depgraph.Finding {
	view := c.snapshot.Files()
	findings := record.Findings(r, view.Root(), c.snapshot.Source.Secrets)
	for i, f := range findings {
		if f.Region != "" {
			if p, err := view.Place(f.File, f.Region); err == nil && !p.Digest.Absent() {
				findings[i].Line = p.StartLine + f.Offset
			}
		}
	}
	return findings
}

// backedBy returns the commitments that a unit backs, selected or not.
func (c *command) backedBy(check *depgraph.CheckPlan, u *depgraph.UnitPlan) (backed []result.Statement) {
	for _, commitment := range c.snapshot.Source.Project.Config.Commitments {
		if slices.ContainsFunc(commitment.Checks, func(backing string) bool {
			ref := depgraph.ParseRef(backing)
			return ref.Selects(depgraph.Ref{Check: check.Name, Unit: u.Name}) || ref.Check == check.Name && ref.MayMeanHidden(u.Unit)
		}) {
			text, _ := inputs.Statement(c.snapshot.Files(), commitment) // its name still says which
			backed = append(backed, result.Statement{Name: commitment.Name, Text: text})
		}
	}
	return backed
}

// commitmentResult weighs a commitment's evidence, then its review, then its waiver.
func (c *command) commitmentResult(name string) result.Commitment {
	view, commitment := c.snapshot.Files(), c.snapshot.Source.Project.Config.Commitment(name)
	status := c.planner.Commitment(c.snapshot, c.plan, name, slices.Contains(c.options.Names, name))
	if commitment.Review {
		if needed, err := approval.Review(view, commitment); err != nil {
			status = depgraph.NotReviewable(status, err)
		} else {
			status = depgraph.Reviewed(status, len(commitment.Checks) > 0, needed, c.approvals)
		}
	}
	status.Reasons = record.MaskErrors(status.Reasons, c.snapshot.Source.Secrets)
	text, _ := inputs.Statement(view, commitment) // the status has any error
	r := result.Commitment{Statement: result.Statement{Name: name, Text: text}, Status: c.waivers.Commitment(name, status), Line: commitment.Line("")}
	if from := commitment.Requirement; from != nil {
		r.File, r.Line, r.CitedAt = from.File, from.Line, from.CitedAt
	}
	return r
}
