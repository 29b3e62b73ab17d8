package depgraph

import "slices"

// sight is how much of one file some receipts looked at.
type sight struct {
	whole     bool
	selectors map[string]bool
}

// uncovered returns the targets that the receipts did not look at, whole or piece by piece.
func (j *Judge) uncovered(targets []Input, receipts []*Receipt) []Input {
	if len(targets) == 0 {
		return nil
	}
	sights := make(map[string]*sight, len(targets))
	for _, t := range targets {
		sights[t.Name] = &sight{}
	}
	visited := map[Digest]bool{}
	for _, r := range receipts {
		j.collect(r.Inputs, sights, visited)
		for _, m := range r.Shared {
			if !visited[m.Digest] {
				visited[m.Digest] = true
				j.collect(m.Observations, sights, visited)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(targets), func(t Input) bool { return j.covers(sights[t.Name], t) })
}

func (j *Judge) collect(observations []Observation, sights map[string]*sight, visited map[Digest]bool) {
	for _, o := range observations {
		s := sights[o.Input.Name]
		switch kind := o.Input.Kind; {
		case o.Digest.Absent():
		case (kind == Glob || kind == Facts) && !visited[o.Digest]:
			visited[o.Digest] = true
			j.collect(j.world.Members(o.Input), sights, visited)
		case s != nil && kind == File:
			s.whole = true
		case s != nil && (kind == Region || kind == Symbol):
			if s.selectors == nil {
				s.selectors = map[string]bool{}
			}
			s.selectors[o.Input.Selector] = true
		}
	}
}

func (j *Judge) covers(s *sight, target Input) bool {
	if s.whole || s.selectors[target.Selector] {
		return true
	}
	if len(s.selectors) == 0 {
		return false
	}
	want, err := j.world.Spans(target)
	if err != nil {
		return false
	}
	var have []Span
	for selector := range s.selectors {
		if spans, err := j.world.Spans(Input{Kind: Region, Name: target.Name, Selector: selector}); err == nil {
			have = append(have, spans...)
		}
	}
	// Filler completes evidence but is none itself: a blank target needs a region around it.
	filler := j.world.Filler(target.Name)
	if spansCover(filler, want) {
		return len(want) > 0 && spansCover(have, want)
	}
	return spansCover(append(have, filler...), want)
}
