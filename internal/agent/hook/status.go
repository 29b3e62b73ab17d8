package hook

import (
	"slices"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/result"
)

// status is what a run has found so far. The hooks of all agents in the conversation read it.
type status struct {
	// Run is the number of that run. Done says that it is over, and Error why it could not work.
	Run   int
	Done  bool
	Error string
	// Running has the checks that it has yet to finish, and Stale the units that it left without a verdict.
	Running []string
	Stale   map[string]bool
	// SlowErrors has the units that took long to end in an error.
	SlowErrors map[string]result.Unit
	// Problems hold for the files of that run, and Former has those that earlier runs of the turn had.
	Problems []problem
	Former   map[string]former
}

// former is a problem that a run no longer has.
type former struct {
	Check  string
	Fate   fate
	Owners []author
	// FromOrigin says that it is a failure that the turn began with.
	FromOrigin bool
}

// fate is what became of a problem, in the words that the agent is told.
type fate string

const (
	undecided fate = ""
	fixed     fate = "fixed"
	asBefore  fate = "failing only as it did before this turn"
	skipped   fate = "what failed no longer runs, which is no fix"
	gone      fate = "fixed or removed"
)

// retire moves the problems of some checks to the former ones. The check of a commitment is "".
func (st *status) retire(of func(check string) bool) {
	if st.Former == nil {
		st.Former = map[string]former{}
	}
	st.Problems = slices.DeleteFunc(st.Problems, func(p problem) bool {
		if !of(p.check()) {
			return false
		}
		f := former{Check: p.check()}
		for _, s := range p.Symptoms {
			for _, owner := range s.Owners {
				if !slices.Contains(f.Owners, owner) {
					f.Owners = append(f.Owners, owner)
				}
			}
		}
		st.Former[p.Name] = f
		return true
	})
}

// update takes in a state with its problems. Unless whole is set, the state has only some checks.
func (st *status) update(s *engine.State, problems []problem, whole bool) {
	covers := func(check string) bool { return whole || s.Plan.Checks[check] != nil }
	st.retire(covers)
	for _, p := range problems {
		if covers(p.check()) {
			st.Problems = append(st.Problems, p)
			delete(st.Former, p.Name)
		}
	}
	fates, unfinished := map[string]fate{}, map[string]bool{}
	if whole {
		st.Stale, st.SlowErrors = map[string]bool{}, map[string]result.Unit{}
	}
	for i := range s.Units {
		u := &s.Units[i]
		if whole && !u.State.Holds() && u.State != depgraph.Failed {
			if st.Stale[u.Name()] = true; u.State == depgraph.Errored && u.Duration > time.Second && !wasEdited(u) {
				st.SlowErrors[u.Name()] = *u
			}
		}
		// A check that has not run to its end may have tests that it has not listed.
		unfinished[u.Check] = unfinished[u.Check] || u.State == depgraph.Stale || u.Auxiliary && u.Failure != nil
		if f, was := st.Former[u.Name()]; was {
			fates[u.Name()] = fateOf(u, s, f)
		}
	}
	for _, c := range s.Commitments {
		if fates[c.Name] = undecided; c.State == depgraph.Verified {
			fates[c.Name] = fixed
		}
	}
	for name, f := range st.Former {
		if !covers(f.Check) {
			continue
		}
		now, listed := fates[name]
		if passed, isStep := s.Steps[name]; passed {
			now = fixed
		} else if !listed && !isStep && !unfinished[f.Check] {
			now = gone
		}
		if now != undecided {
			st.Former[name] = former{Check: f.Check, Fate: now, Owners: f.Owners}
		}
	}
}

func fateOf(u *result.Unit, s *engine.State, f former) fate {
	switch {
	case u.State == depgraph.Failed && !f.FromOrigin:
		return asBefore
	case u.State != depgraph.Passed:
		return undecided
	case skipsFailure(u, s.Planner.History(s.Planned(u))):
		return skipped
	}
	return fixed
}

// skipsFailure reports whether a unit passes without running all that failed in it the last time that it did.
func skipsFailure(u *result.Unit, history depgraph.History) bool {
	for r := range history {
		if r.Verdict == depgraph.Fail {
			return u.Skipped() || slices.ContainsFunc(r.Cases, func(c depgraph.Case) bool {
				return c.Verdict == depgraph.Fail && !slices.Contains(u.Receipt.Cases, depgraph.Case{Name: c.Name, Verdict: depgraph.Pass})
			})
		}
	}
	return u.Skipped()
}
