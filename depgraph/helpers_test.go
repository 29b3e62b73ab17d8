package depgraph

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// fakeWorld gives inputs their content by address. A glob matches the addresses that begin with its name, less the star.
type fakeWorld struct {
	content  map[string]string
	recalled map[Digest][]Observation
	spans    map[string][]Span
	filler   []Span
}

const unreadable = "unreadable"

func worldOf(pairs ...string) *fakeWorld {
	w := &fakeWorld{content: map[string]string{}, recalled: map[Digest][]Observation{}}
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

func (w *fakeWorld) Digest(in Input) (Digest, error) {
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

func (w *fakeWorld) Members(in Input) (members []Observation) {
	for _, address := range slices.Sorted(maps.Keys(w.content)) {
		if in.Kind == Glob && strings.HasPrefix(address, strings.TrimSuffix(in.Name, "*")) {
			members = append(members, Observation{input(address), SumFields(w.content[address])})
		}
	}
	return members
}

func (w *fakeWorld) Recall(d Digest) ([]Observation, bool) {
	members, ok := w.recalled[d]
	return members, ok
}

func (w *fakeWorld) Spans(in Input) ([]Span, error) {
	if spans, ok := w.spans[in.Address()]; ok {
		return spans, nil
	}
	return nil, errors.New("does not parse")
}

func (w *fakeWorld) Filler(string) []Span { return w.filler }

// receipt returns one of check "c" that saw the addresses as they are in w.
func (w *fakeWorld) receipt(verdict Verdict, addresses ...string) *Receipt {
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
