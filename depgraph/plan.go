package depgraph

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Plan says where each unit of a command stands, and so what has to run. It is
// plain data: it holds no file, process or function.
type Plan struct {
	// Order names the checks so that each follows those that it waits for.
	Order  []string
	Checks map[string]*CheckPlan
	// Commitments are those that the command is about.
	Commitments []string
	// Skipped names the checks and commitments that the command leaves out.
	Skipped []string
}

// All yields the checks in order.
func (p *Plan) All() iter.Seq[*CheckPlan] {
	return func(yield func(*CheckPlan) bool) {
		for _, name := range p.Order {
			if !yield(p.Checks[name]) {
				return
			}
		}
	}
}

// HasWork reports whether any unit is left to run.
func (p *Plan) HasWork() bool {
	return slices.ContainsFunc(p.Order, func(name string) bool { return p.Checks[name].HasWork() })
}

// RunOnly selects just these units, and lets no other run. Their names are not read as globs.
func (p *Plan) RunOnly(units []Ref) {
	for _, c := range p.Checks {
		c.Selected, c.OnlySelected = UnitSet{}, true
	}
	for _, u := range units {
		p.Checks[u.Check].Selected.AddName(u.Unit)
	}
}

// CheckPlan is one check's part of a plan.
type CheckPlan struct {
	Name string
	// After names the checks that it waits for. Needs has the references to units
	// that must pass first, which may hold placeholders.
	After, Needs []string
	// Manual, Uncached and HasOutputs repeat the config. MayLeaveFiles says that
	// other checks wait for it, and may read files that it writes without declaring them.
	Manual, Uncached, HasOutputs, MayLeaveFiles bool

	// Lock is the one that its config names.
	Lock string

	// Selected are the units that the command asks for. Wanted adds those that other units need.
	Selected, Wanted UnitSet
	// Named are the references that the user wrote. Each must match a unit.
	Named []Ref
	// Required are the units that the gate may not assume to be unaffected.
	Required UnitSet
	// Idle says that it is reported but not run: it is skipped, or manual and not named.
	Idle bool
	// OnlySelected keeps the units that are merely needed from running.
	OnlySelected bool
	// Share, unless it is nil, says of each job whether it is this shard's to run. See [Plan.Split].
	Share map[string]bool

	// Units are the wanted ones, sorted by name. If listing them failed,
	// Unlisted is set, and a single unit without a name says why.
	Units    []UnitPlan
	Unlisted bool
	// Runs has, by name, what became of each unit that the command has tried to run.
	Runs map[string]*Run
}

// UnitPlan is a unit with where it stands.
type UnitPlan struct {
	Unit
	Decision Decision
	// Blockers are its needs that do not pass. If there are any, they override the Decision.
	Blockers []Reason
	// Content is the digest of the subject of a portable unit.
	Content Digest
	// Last is the newest receipt of a stale unit, if it has one. It tells how long the unit takes.
	Last *Receipt
	// Run is the unit's entry in Runs, or nil.
	Run *Run
}

// State returns where the unit stands.
func (u *UnitPlan) State() State {
	if len(u.Blockers) > 0 {
		return Blocked
	}
	return u.Decision.State
}

// Skipped reports whether the unit is a test that chose not to run.
func (u *UnitPlan) Skipped() bool { return u.State() == Passed && u.Decision.Receipt.Verdict == Skip }

// FailedLast reports whether the newest receipt of a stale unit is a failure.
func (u *UnitPlan) FailedLast() bool { return u.Last != nil && u.Last.Verdict == Fail }

// Find returns the unit with this name, or nil.
func (c *CheckPlan) Find(name string) *UnitPlan {
	if i, found := slices.BinarySearchFunc(c.Units, name, func(u UnitPlan, name string) int { return cmp.Compare(u.Name, name) }); found {
		return &c.Units[i]
	}
	return nil
}

// Matching returns the units that a reference selects. An error of the whole check stands for all of them.
func (c *CheckPlan) Matching(ref Ref) []*UnitPlan {
	var units []*UnitPlan
	for i := range c.Units {
		if u := &c.Units[i]; u.Name == "" || ref.Matches(u.Name) || ref.MayMeanHidden(u.Unit) {
			units = append(units, u)
		}
	}
	return units
}

// Runnable yields the units that are to run now.
func (c *CheckPlan) Runnable() iter.Seq[*UnitPlan] {
	return func(yield func(*UnitPlan) bool) {
		for i := range c.Units {
			if u := &c.Units[i]; c.runnable(u) && !yield(u) {
				return
			}
		}
	}
}

func (c *CheckPlan) runnable(u *UnitPlan) bool {
	if c.Idle || c.Unlisted || u.State() != Stale || c.OnlySelected && !c.Selected.Has(u.Name) || c.elsewhere(u) {
		return false
	}
	// A manual check costs too much to repeat without being asked.
	return u.Run == nil || !u.Run.GaveUp() && (!c.Manual || u.Run.Rounds == 0)
}

// HasWork reports whether one of the check's units is left to run.
func (c *CheckPlan) HasWork() bool {
	for range c.Runnable() {
		return true
	}
	return false
}

// LeftOut reports whether a unit has no verdict only because the command does not run its check, or leaves it to another shard.
func (c *CheckPlan) LeftOut(u *UnitPlan) bool {
	return c.Idle && u.Decision.State == Stale || (u.State() == Stale || u.State() == Blocked) && c.elsewhere(u)
}

// UnitSet is some of the units of one check. The zero value is none.
type UnitSet struct {
	All bool
	// Names spares matching many thousands of units against Refs. A file's name also stands for its regions.
	Names map[string]bool
	Refs  []Ref
}

// Add adds the units that a reference selects.
func (s *UnitSet) Add(ref Ref) {
	s.All, s.Refs = s.All || ref.Unit == "", append(s.Refs, ref)
}

// AddName adds one unit, whose name is not read as a glob.
func (s *UnitSet) AddName(unit string) {
	if s.Names == nil {
		s.Names = map[string]bool{}
	}
	s.Names[unit] = true
}

// Has reports whether a unit is in the set.
func (s *UnitSet) Has(unit string) bool {
	file, _, _ := strings.Cut(unit, "#")
	return s.All || s.Names[unit] || s.Names[file] || slices.ContainsFunc(s.Refs, func(r Ref) bool { return r.Matches(unit) })
}

// MayBeHiddenBy reports whether a failure to list units could be hiding one of the set.
func (s *UnitSet) MayBeHiddenBy(u Unit) bool {
	return u.Hides != "" && slices.ContainsFunc(s.Refs, func(r Ref) bool { return r.MayMeanHidden(u) })
}
