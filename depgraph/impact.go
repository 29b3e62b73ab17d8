package depgraph

import (
	"cmp"
	"slices"
	"sync"
)

// Touch says how a change leads to a unit or a commitment.
type Touch struct {
	Name string
	// Path leads from what changed to the unit or commitment, which is its last entry. It is nil if nothing leads there.
	Path []string
	// Unknown says that it may be touched only because nobody has yet seen what a check reads.
	Unknown bool
}

// Touched reports whether the change is known to lead there.
func (t Touch) Touched() bool { return t.Path != nil && !t.Unknown }

// to returns the touch that follows from this one for a unit or commitment.
func (t Touch) to(name string) Touch {
	if t.Path != nil || t.Unknown {
		t.Path = append(slices.Clip(t.Path), name)
	}
	t.Name = name
	return t
}

// Impact follows a diff along the graph, from regions to checks to commitments.
type Impact struct {
	Diff *Diff
	Plan *Plan
	// Graph is called only if there is an edge to follow, since building it takes time.
	Graph func() *Graph
	// Resolve returns the input that an address names.
	Resolve func(address string) Input
	// Dependencies returns what is known of a unit.
	Dependencies func(*CheckPlan, *UnitPlan) Dependencies
	// Removed returns the units that a check had before the change and has no more.
	Removed func(*CheckPlan) ([]Unit, error)
	// Redefined reports whether the change adds or alters a check or a commitment in ConfigFile.
	Redefined  func(Node) bool
	ConfigFile string

	// answers remembers those that many units have in common.
	answers sync.Map
}

// Unit returns how the change leads to a unit.
func (m *Impact) Unit(c *CheckPlan, u *UnitPlan) Touch {
	name, deps := Ref{c.Name, u.Name}.String(), m.Dependencies(c, u)
	if m.Redefined(Node{CheckNode, c.Name}) {
		return Touch{Path: []string{m.ConfigFile}}.to(name)
	}
	if path := m.Diff.pathToSet(deps.Common); path != nil {
		return Touch{Path: path}.to(name)
	}
	viaOutputs := m.viaOutputs(c)
	if viaOutputs.Touched() {
		return viaOutputs.to(name)
	}
	path, unknown := m.Diff.pathToUnit(deps)
	if path == nil && viaOutputs.Unknown {
		return viaOutputs.to(name)
	}
	return Touch{Path: path, Unknown: unknown}.to(name)
}

// viaOutputs returns how the change leads to a check whose outputs c reads.
func (m *Impact) viaOutputs(c *CheckPlan) Touch {
	if len(c.After) == 0 {
		return Touch{}
	}
	return remember(&m.answers, c, func() (best Touch) {
		for _, e := range m.Graph().From(Node{CheckNode, c.Name}) {
			if e.ReadsOutputs {
				best = mostCertain(best, m.Check(e.To.Name)...)
			}
		}
		return best
	})
}

// mostCertain returns the first touch that is certain or, if none is, the first that is possible.
func mostCertain(best Touch, others ...Touch) Touch {
	for _, t := range others {
		if best.Touched() {
			break
		}
		if best.Path == nil || t.Touched() {
			best = t
		}
	}
	return best
}

// Check returns the units of a check that the change touches, may touch, or removed.
func (m *Impact) Check(name string) []Touch {
	return remember(&m.answers, Node{CheckNode, name}, func() []Touch { return m.touchedUnits(name) })
}

func (m *Impact) touchedUnits(name string) (touches []Touch) {
	c := m.Plan.Checks[name]
	for i := range c.Units {
		if t := m.Unit(c, &c.Units[i]); t.Path != nil {
			touches = append(touches, t)
		}
	}
	removes := func(c Change) bool {
		return slices.ContainsFunc(c.Parts(), func(r Reason) bool { return r.Kind == Removed })
	}
	if !m.Redefined(Node{CheckNode, name}) && remember(&m.answers, "removes", func() bool { return slices.ContainsFunc(m.Diff.Changes(), removes) }) {
		removed, _ := m.Removed(c) // a check that could not be listed had no units
		for _, u := range removed {
			touches = append(touches, Touch{Path: []string{"its removal"}}.to(Ref{name, u.Name}.String()))
		}
	}
	return touches
}

// Units is Check for the whole plan, sorted by name.
func (m *Impact) Units() (touches []Touch) {
	for _, name := range m.Plan.Order {
		touches = append(touches, m.Check(name)...)
	}
	slices.SortFunc(touches, func(a, b Touch) int { return cmp.Compare(a.Name, b.Name) })
	return touches
}

// subjects returns what a commitment is about and the source of its statement, whether or not they exist.
func (m *Impact) subjects(commitment string) (inputs []Input) {
	for _, e := range m.Graph().From(Node{CommitmentNode, commitment}) {
		if e.To.Kind == InputNode {
			inputs = append(inputs, m.Resolve(e.To.Name))
		}
	}
	return inputs
}

// backing returns the references to the units that back a commitment.
func (m *Impact) backing(commitment string) (refs []Ref) {
	for _, e := range m.Graph().From(Node{CommitmentNode, commitment}) {
		refs = append(refs, e.Units...)
	}
	return refs
}

// Directly returns how the change leads to a commitment itself: to its definition, its source, or what it is about.
func (m *Impact) Directly(commitment string) Touch {
	if m.Redefined(Node{CommitmentNode, commitment}) {
		return Touch{Path: []string{m.ConfigFile}}.to(commitment)
	}
	return Touch{Path: m.Diff.firstPath(slices.Values(m.subjects(commitment)))}.to(commitment)
}

// Commitment returns how the change leads to a commitment, or else to a unit that backs it.
func (m *Impact) Commitment(name string) Touch {
	if t := m.Directly(name); t.Touched() {
		return t
	}
	var best Touch
	for _, ref := range m.backing(name) {
		for _, t := range m.Check(ref.Check) {
			if ref.Selects(ParseRef(t.Name)) {
				best = mostCertain(best, t)
			}
		}
	}
	return best.to(name)
}
