package plan

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/project"
	"revalidate/internal/snapshot"
)

// Selection says which checks, units and commitments a command is about. The zero value is all of them.
type Selection struct {
	// Names are checks, units and commitments. Tags select checks too, and Skip
	// leaves out those with one of these tags or names.
	Names, Tags, Skip []string
	// Dir, if set, lets Names also be test files, folders and runners' ids. It is the folder in which they were written.
	Dir string
}

func (s Selection) skips(c *project.Check) bool {
	return slices.Contains(s.Skip, c.Name) || hasAny(c.Tags, s.Skip)
}

func hasAny(have, want []string) bool {
	return slices.ContainsFunc(want, func(label string) bool { return slices.Contains(have, label) })
}

// checkLabels refuses a tag that no check has, which would otherwise select nothing and pass.
func (s Selection) checkLabels(p *project.Project) error {
	if len(s.Tags)+len(s.Skip) == 0 {
		return nil
	}
	var tags []string
	for _, c := range p.Config.Checks {
		tags = append(tags, c.Tags...)
	}
	for _, tag := range s.Tags {
		if !slices.Contains(tags, tag) {
			return fmt.Errorf("no check has the tag %q%s", tag, project.Nearest(tag, tags))
		}
	}
	labels := slices.Concat(tags, p.Order)
	for _, label := range s.Skip {
		if !slices.Contains(labels, label) {
			return fmt.Errorf("no check has the tag or name %q%s", label, project.Nearest(label, labels))
		}
	}
	return nil
}

// selector builds a plan that has checks and commitments, but as yet no units.
type selector struct {
	Selection
	snapshot *snapshot.Snapshot
	project  *project.Project
	plan     *depgraph.Plan
}

// selectChecks returns that plan. In the gate, manual checks run too.
func selectChecks(snap *snapshot.Snapshot, selection Selection, gate bool) (*depgraph.Plan, error) {
	p := snap.Source.Project
	if err := selection.checkLabels(p); err != nil {
		return nil, err
	}
	s := selector{selection, snap, p, &depgraph.Plan{Checks: make(map[string]*depgraph.CheckPlan, len(p.Checks))}}
	s.Names = s.withRequirements()
	everything := len(s.Names)+len(s.Tags) == 0
	for _, c := range p.Config.Checks {
		if (everything || hasAny(c.Tags, s.Tags)) && !s.skips(p.Checks[c.Name]) {
			s.want(depgraph.Ref{Check: c.Name})
		}
	}
	for _, name := range s.Names {
		if commitment := p.Config.Commitment(name); commitment != nil {
			for _, backing := range commitment.Checks {
				s.want(depgraph.ParseRef(backing))
			}
			continue
		}
		refs, err := s.refsFor(name)
		if err != nil {
			return nil, err
		}
		for _, ref := range refs {
			c := s.want(ref)
			c.Named = append(c.Named, ref)
		}
	}
	s.selectCommitments(everything)
	for _, c := range s.plan.Checks {
		c.Selected = c.Wanted
	}

	// Backwards, so that a check comes after all those that may need it.
	for _, name := range slices.Backward(p.Order) {
		if c := s.plan.Checks[name]; c != nil {
			c.Idle = s.skips(p.Checks[name]) || c.Manual && len(c.Named) == 0 && !gate
			s.wantNeeds(c)
		}
	}
	for _, name := range p.Order {
		if s.plan.Checks[name] != nil {
			s.plan.Order = append(s.plan.Order, name)
		} else {
			s.plan.Skipped = append(s.plan.Skipped, name)
		}
	}
	return s.plan, nil
}

// withRequirements returns the names, with requirements in place of the name of their table or of their spec.
func (s selector) withRequirements() (names []string) {
	for _, name := range s.Names {
		count := len(names)
		for _, c := range s.project.Config.Commitments {
			if c.Requirement != nil && strings.HasPrefix(c.Name, name+"/") {
				names = append(names, c.Name)
			}
		}
		if len(names) == count {
			names = append(names, name)
		}
	}
	return names
}

// refsFor returns the units that a name stands for, if it is no commitment's.
func (s selector) refsFor(name string) ([]depgraph.Ref, error) {
	ref, tests := depgraph.ParseRef(name), testNames{s.snapshot, s.Dir}
	switch check := s.project.Checks[ref.Check]; {
	case check != nil && s.Dir == "":
		return []depgraph.Ref{ref}, nil
	case check != nil:
		return tests.findIn(check, ref), nil
	case s.Dir == "":
		return nil, s.project.UnknownName(ref.Check)
	}
	if refs := tests.find(name); refs != nil {
		return refs, nil
	}
	return nil, s.project.UnknownNameOrTest(name, tests.known())
}

// want adds the units of a reference to the plan, and returns their check.
func (s selector) want(ref depgraph.Ref) *depgraph.CheckPlan {
	c := s.plan.Checks[ref.Check]
	if c == nil {
		check := s.project.Checks[ref.Check]
		c = &depgraph.CheckPlan{
			Name: check.Name, After: check.After, Needs: slices.Concat(check.Needs, check.Producers),
			Manual: check.Manual, Uncached: !check.Cache, HasOutputs: len(check.Outputs) > 0, Lock: check.Lock,
			MayLeaveFiles: len(check.Users) > 0 && check.Trace && len(check.Outputs) == 0,
		}
		s.plan.Checks[ref.Check] = c
	}
	c.Wanted.Add(ref)
	return c
}

// selectCommitments takes those that are named and, unless there are names, those whose checks are all wanted whole.
func (s selector) selectCommitments(everything bool) {
	for _, c := range s.project.Config.Commitments {
		backed := !slices.ContainsFunc(c.Checks, func(ref string) bool {
			check := s.plan.Checks[depgraph.ParseRef(ref).Check]
			return check == nil || !check.Wanted.All
		})
		if slices.Contains(s.Names, c.Name) || backed && (everything || len(s.Names) == 0 && len(c.Checks) > 0) {
			s.plan.Commitments = append(s.plan.Commitments, c.Name)
		} else if name := c.TableName(); !slices.Contains(s.plan.Skipped, name) && (c.Requirement == nil || len(s.Names) == 0) {
			s.plan.Skipped = append(s.plan.Skipped, name)
		}
	}
}

// wantNeeds adds what a check's units need. If only some are wanted, so are only their needs.
func (s selector) wantNeeds(c *depgraph.CheckPlan) {
	for _, need := range c.Needs {
		ref := depgraph.ParseRef(need)
		if !depgraph.IsTemplate(need) {
			s.want(ref)
			continue
		}
		units, err := s.project.Checks[c.Name].Checker.Units(s.snapshot.Source.Context, s.snapshot)
		if err != nil || c.Wanted.All {
			s.want(depgraph.Ref{Check: ref.Check, Unit: depgraph.ForAnyUnit(ref.Unit)})
			continue
		}
		for _, u := range units {
			if !c.Wanted.Has(u.Name) {
				continue
			}
			if s.plan.Checks[ref.Check] == nil || strings.ContainsAny(ref.Unit, "*?") {
				s.want(depgraph.Ref{Check: ref.Check, Unit: u.FillGlob(ref.Unit)})
			}
			s.plan.Checks[ref.Check].Wanted.AddName(u.Fill(ref.Unit))
		}
	}
}
