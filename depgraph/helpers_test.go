package depgraph

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// fakeSnapshot gives inputs their content by address. A glob matches the addresses that begin with its name, less the star.
type fakeSnapshot struct {
	content  map[string]string
	recalled map[Digest][]Observation
	spans    map[string][]Span
	filler   []Span
	links    map[string]string
	includes map[string][]Input
}

const unreadable = "unreadable"

func snapshotOf(pairs ...string) *fakeSnapshot {
	w := &fakeSnapshot{content: map[string]string{}, recalled: map[Digest][]Observation{}}
	for pair := range slices.Chunk(pairs, 2) {
		w.content[pair[0]] = pair[1]
	}
	return w
}

func input(address string) Input {
	switch name, selector, isRegion := strings.Cut(address, "#"); {
	case strings.HasSuffix(address, "*"):
		return Input{Kind: Glob, Name: address}
	case isRegion:
		return Input{Kind: Region, Name: name, Selector: selector}
	}
	return Input{Kind: File, Name: address}
}

func (w *fakeSnapshot) Digest(in Input) (Digest, error) {
	if members := w.Members(in); len(members) > 0 {
		return NewManifest(members).Digest, nil
	}
	switch content, ok := w.content[in.Address()]; {
	case content == unreadable:
		return Digest{}, errors.New("permission denied")
	case ok:
		return SumFields(content), nil
	}
	return Digest{}, nil
}

func (w *fakeSnapshot) Members(in Input) (members []Observation) {
	for _, address := range slices.Sorted(maps.Keys(w.content)) {
		if in.Kind == Glob && strings.HasPrefix(address, strings.TrimSuffix(in.Name, "*")) {
			members = append(members, Observation{input(address), SumFields(w.content[address])})
		}
	}
	return members
}

func (w *fakeSnapshot) StoredMembers(d Digest) ([]Observation, bool) {
	members, ok := w.recalled[d]
	return members, ok
}

func (w *fakeSnapshot) Spans(in Input) ([]Span, error) {
	if spans, ok := w.spans[in.Address()]; ok {
		return spans, nil
	}
	return nil, errors.New("does not parse")
}

func (w *fakeSnapshot) Filler(string) []Span { return w.filler }

// receipt returns one of check "c" that saw the addresses as they are in w.
func (w *fakeSnapshot) receipt(verdict Verdict, addresses ...string) *Receipt {
	r := &Receipt{Check: "c", Verdict: verdict}
	for _, address := range addresses {
		d, _ := w.Digest(input(address))
		r.Inputs, w.recalled[d] = append(r.Inputs, Observation{input(address), d}), w.Members(input(address))
	}
	r.SetID()
	return r
}

func shared(r *Receipt) *Receipt {
	moved := *r
	moved.Inputs, moved.Shared = nil, []*Manifest{NewManifest(slices.Clone(r.Inputs))}
	return &moved
}

func historyOf(receipts ...*Receipt) History { return slices.Values(receipts) }

func spell(reasons []Reason) string {
	var words []string
	for _, r := range reasons {
		words = append(words, strings.TrimSpace(string(r.Kind)+" "+r.Input))
	}
	return strings.Join(words, ", ")
}

func (w *fakeSnapshot) Covers(glob string) func(string) bool {
	return func(path string) bool { return strings.HasPrefix(path, strings.TrimSuffix(glob, "*")) }
}

func (w *fakeSnapshot) LinkTarget(in Input) (string, bool) {
	target, linked := w.links[in.Name]
	return target, linked
}

func (w *fakeSnapshot) Includes(path string) []Input { return w.includes[path] }

func (w *fakeSnapshot) Ignored(path string, _ bool) bool { return strings.HasPrefix(path, "ignored") }

// As a [Base], a fakeSnapshot records all but variables.
func (w *fakeSnapshot) Records(in Input) bool { return in.Kind != Env }

func (w *fakeSnapshot) Attributes() []Input { return []Input{input(".gitattributes")} }

func inputs(addresses ...string) (all []Input) {
	for _, address := range addresses {
		all = append(all, input(address))
	}
	return all
}

// planOf returns a plan of the checks, in this order.
func planOf(checks ...*CheckPlan) *Plan {
	p := &Plan{Checks: map[string]*CheckPlan{}}
	for _, c := range checks {
		p.Order, p.Checks[c.Name] = append(p.Order, c.Name), c
	}
	return p
}

// checkOf returns a check whose units are given as "name=state".
func checkOf(name string, units ...string) *CheckPlan {
	c := &CheckPlan{Name: name, Selected: UnitSet{All: true}, Wanted: UnitSet{All: true}}
	for _, unit := range units {
		name, state, _ := strings.Cut(unit, "=")
		c.Units = append(c.Units, UnitPlan{Unit: Unit{Name: name, Subject: input(name)}, Decision: Decision{State: State(state)}})
	}
	return c
}

// states lists where the units of a check stand.
func states(c *CheckPlan) string {
	var all []string
	for _, u := range c.Units {
		all = append(all, string(u.State()))
	}
	return strings.Join(all, " ")
}
