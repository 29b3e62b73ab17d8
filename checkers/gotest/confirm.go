package gotest

import (
	"bytes"
	"slices"
	"time"

	"revalidate/depgraph"
)

// confirm makes sure that a failure is not the doing of how the test was run.
func (s *suite) confirm() {
	if s.together != nil {
		return
	}
	var crowded, grouped []string
	for _, name := range s.staleTests() {
		o := s.apart[name]
		switch {
		case o.verdict != depgraph.Fail:
			continue
		case bytes.Contains(o.Text, []byte(timedOut)) && !s.insisted && s.passedApart(name): // another try would cost another timeout
			continue
		// Neighbours can hardly mend what passed without them, unless through a variable.
		case s.insisted || !s.passedApart(name) || s.total < slowPackage && o.sight().seesVariable():
			s.together = s.run(s.tests)
			return
		case len(o.tests) > 1 || depgraph.LastPass(s.history(name)).Coupling.Has(depgraph.SharedProcess):
			grouped = append(grouped, name)
		}
		if len(o.tests) > 1 || o.crowded && (o.spent(name) < time.Second || bytes.Contains(o.Text, []byte("in use"))) {
			crowded = append(crowded, name)
		}
	}
	for _, name := range crowded {
		s.runApart([]string{name})
	}
	if len(grouped) == 0 {
		return
	}
	// It may have owed its pass, or may owe its failure, to its group. Only quick tests are grouped.
	among := s.run(slices.DeleteFunc(slices.Clone(s.tests), func(name string) bool {
		return s.times[name] > quickTest && !slices.Contains(grouped, name)
	}))
	if slices.ContainsFunc(grouped, func(name string) bool { return among[name].verdict != s.apart[name].verdict }) {
		s.together = s.run(s.tests)
	}
}

// passedApart reports whether the test function, as it is now, has passed without the rest of its package.
func (s *suite) passedApart(name string) bool {
	r := depgraph.LastPass(s.history(name))
	if r == nil || !s.probes.probed[s.target.dir] || r.Coupling.Has(depgraph.NeedsNeighbours) {
		return false
	}
	for o := range r.Observations() {
		if o.Input.Selector == name && o.Input.Kind == depgraph.Symbol {
			now, err := s.host.Digest(o.Input)
			return err == nil && now == o.Digest
		}
	}
	return false
}
