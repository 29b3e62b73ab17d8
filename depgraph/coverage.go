package depgraph

import "slices"

// coverage is how much of one file some receipts looked at.
type coverage struct {
	whole     bool
	selectors map[string]bool
}

// uncovered returns the targets that the receipts did not look at, whole or piece by piece.
func (d *Decider) uncovered(targets []Input, receipts []*Receipt) []Input {
	if len(targets) == 0 {
		return nil
	}
	files := make(map[string]*coverage, len(targets))
	for _, t := range targets {
		files[t.Name] = &coverage{selectors: map[string]bool{}}
	}
	visited := map[Digest]bool{}
	note := VisitOnce(func(o Observation) { d.collect(o, files, visited) })
	for _, r := range receipts {
		note(r)
	}
	return slices.DeleteFunc(slices.Clone(targets), func(t Input) bool { return d.covers(files[t.Name], t) })
}

// CoversAny reports whether a receipt looked at one of the targets.
func (d *Decider) CoversAny(targets []Input, r *Receipt) bool {
	return len(d.uncovered(targets, []*Receipt{r})) < len(targets)
}

// collect adds what an observation shows of the files. visited has the composite inputs that were collected already.
func (d *Decider) collect(o Observation, files map[string]*coverage, visited map[Digest]bool) {
	switch s, kind := files[o.Input.Name], o.Input.Kind; {
	case o.Digest.Absent(), o.Input.standsInForReads():
	case (kind == Glob || kind == Facts) && !visited[o.Digest]:
		visited[o.Digest] = true
		for _, member := range d.snapshot.Members(o.Input) {
			d.collect(member, files, visited)
		}
	case s != nil && kind == File:
		s.whole = true
	case s != nil && (kind == Region || kind == Symbol):
		s.selectors[o.Input.Selector] = true
	}
}

func (d *Decider) covers(s *coverage, target Input) bool {
	if s.whole || s.selectors[target.Selector] {
		return true
	}
	if len(s.selectors) == 0 {
		return false
	}
	want, err := d.snapshot.Spans(target)
	if err != nil {
		return false
	}
	var have []Span
	for selector := range s.selectors {
		if spans, err := d.snapshot.Spans(Input{Kind: Region, Name: target.Name, Selector: selector}); err == nil {
			have = append(have, spans...)
		}
	}
	// Filler completes evidence but is none itself: a blank target needs a region around it.
	filler := d.snapshot.Filler(target.Name)
	if spansCover(filler, want) {
		return len(want) > 0 && spansCover(have, want)
	}
	return spansCover(append(have, filler...), want)
}
