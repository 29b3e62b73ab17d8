package depgraph

import "slices"

// BlockAll is [Plan.Block] for every check.
func (p *Plan) BlockAll(willRun bool) {
	for c := range p.All() {
		p.Block(c, willRun)
	}
}

// Block sets the Blockers of a check's units. willRun says that the stale units
// of the plan are still going to run, so that they block nothing yet.
func (p *Plan) Block(c *CheckPlan, willRun bool) {
	b := blocking{plan: p, willRun: willRun}
	var common []Reason
	var templates []Ref
	for _, need := range c.Needs {
		if ref := ParseRef(need); IsTemplate(need) {
			templates = append(templates, ref)
		} else {
			common = append(common, b.blockers(ref, p.Checks[ref.Check].Matching(ref))...)
		}
	}
	for i := range c.Units {
		u := &c.Units[i]
		if len(c.Needs)+len(u.Needs) == 0 {
			continue
		}
		u.Blockers = slices.Clip(common)
		for _, template := range templates {
			u.Blockers = append(u.Blockers, b.blockers(p.fillNeed(template, u.Unit))...)
		}
		for _, name := range u.Needs {
			// A stale step of the same check runs in the same batch.
			if state := c.Find(name).Decision.State; blocks(state, true) {
				u.Blockers = append(u.Blockers, Reason{Needs, Ref{c.Name, name}.String(), string(state)})
			}
		}
		u.Blockers = slices.Compact(u.Blockers)
		// An input that is missing may be made by a check that has yet to run.
		if b.waiting && u.Run == nil && u.Decision.State == Errored {
			u.Decision.State = Stale
		}
	}
}

// blocks reports whether a needed unit in this state keeps others from standing.
func blocks(state State, willRun bool) bool { return !state.Holds() && (state != Stale || !willRun) }

type blocking struct {
	plan    *Plan
	willRun bool
	// waiting is set once a need was found that is stale and going to run.
	waiting bool
}

// blockers returns a reason that names the first of the needed units which blocks, if one does.
func (b *blocking) blockers(ref Ref, needed []*UnitPlan) []Reason {
	if len(needed) == 0 {
		return []Reason{{Needs, ref.String(), "matches no unit"}}
	}
	c := b.plan.Checks[ref.Check]
	for _, u := range needed {
		if blocks(u.State(), b.willRun && !c.Idle) {
			message := string(u.State())
			if c.Manual && c.LeftOut(u) {
				message = "manual; `revalidate run " + c.Name + "` runs it"
			}
			return []Reason{{Needs, Ref{c.Name, u.Name}.String(), message}}
		}
		b.waiting = b.waiting || u.State() == Stale
	}
	return nil
}

// fillNeed returns a reference with placeholders as it reads for one unit, and the units that it then selects.
func (p *Plan) fillNeed(template Ref, u Unit) (Ref, []*UnitPlan) {
	needed, filled := p.Checks[template.Check], Ref{template.Check, u.Fill(template.Unit)}
	if u.Name == "" {
		return filled, needed.Matching(Ref{Check: template.Check})
	}
	if exact := needed.Find(filled.Unit); exact != nil {
		return filled, []*UnitPlan{exact}
	}
	return filled, needed.Matching(Ref{template.Check, u.FillGlob(template.Unit)})
}

// WaitsOnLeftOut reports whether a unit is blocked only by checks that the command does not run.
func (p *Plan) WaitsOnLeftOut(u *UnitPlan) bool {
	return len(u.Blockers) > 0 && !slices.ContainsFunc(u.Blockers, func(r Reason) bool {
		ref := ParseRef(r.Input)
		c := p.Checks[ref.Check]
		need := c.Find(ref.Unit)
		return need == nil || !c.LeftOut(need) && !p.WaitsOnLeftOut(need)
	})
}
