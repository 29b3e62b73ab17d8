package hook

import (
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/record"
	"revalidate/internal/result"
)

// authorship tells which agents' edits may have caused a symptom.
type authorship struct {
	attribution *attribution
	edits       map[author][]edit
	impacts     map[author]*depgraph.Impact
}

// newAuthorship takes the changes that no hook has logged for edits of the main agent, at an unknown time.
func newAuthorship(a *attribution, edits []edit, main author) *authorship {
	s := &authorship{a, map[author][]edit{}, map[author]*depgraph.Impact{}}
	logged := map[string]bool{}
	for _, e := range edits {
		s.edits[e.By], logged[e.Path] = append(s.edits[e.By], e), true
	}
	for _, change := range a.changes {
		if !logged[change.Path] {
			s.edits[main] = append(s.edits[main], edit{Path: change.Path})
		}
	}
	for by, own := range s.edits {
		edited := map[string]bool{}
		for _, e := range own {
			edited[e.Path] = true
		}
		if s.impacts[by] = a.impact; len(s.edits) > 1 {
			s.impacts[by] = a.impactOf(func(c depgraph.Change) bool { return edited[c.Path] })
		}
	}
	return s
}

// touching returns the agents whose edits lead somewhere.
func (s *authorship) touching(touch func(*depgraph.Impact) depgraph.Touch) (found []author) {
	for by, impact := range s.impacts {
		if touch(impact).Path != nil {
			found = append(found, by)
		}
	}
	slices.SortFunc(found, func(a, b author) int { return strings.Compare(a.Conversation+a.Agent, b.Conversation+b.Agent) })
	return found
}

// narrow keeps the agents that made some edit, unless none did.
func (s *authorship) narrow(suspects []author, matches func(edit) bool) []author {
	if left := slices.DeleteFunc(slices.Clone(suspects), func(by author) bool { return !slices.ContainsFunc(s.edits[by], matches) }); len(left) > 0 {
		return left
	}
	return suspects
}

// assignUnit gives each symptom of a unit its owners: the agents whose edits reach the unit. Of several, those
// who edited just before the symptom appeared, and then, unless the unit is a test, those who edited the file that it names.
func (s *authorship) assignUnit(u *result.Unit, isTest bool, symptoms []symptom) {
	state := s.attribution.state
	suspects := s.touching(func(m *depgraph.Impact) depgraph.Touch { return m.Unit(state.Planned(u)) })
	for i := range symptoms {
		sym := &symptoms[i]
		if sym.Owners = suspects; len(suspects) < 2 {
			continue
		}
		absent, present := s.appearance(u, sym)
		sym.Owners = s.narrow(suspects, func(e edit) bool {
			return e.Made.IsZero() || e.Made.After(absent) && (present.IsZero() || e.Made.Before(present))
		})
		if !isTest {
			sym.Owners = s.narrow(sym.Owners, func(e edit) bool { return sym.names(e.Path) })
		}
	}
}

// appearance returns the time of the last receipt without a symptom, and for a finding that of the first with it. Either may be zero.
func (s *authorship) appearance(u *result.Unit, sym *symptom) (absent, present time.Time) {
	state := s.attribution.state
	for r := range state.Planner.History(state.Planned(u)) {
		if r.Verdict != depgraph.Fail {
			return r.Time, present
		}
		if sym.Finding == nil {
			continue
		}
		findings := record.Findings(r, state.Snapshot.Files().Root(), state.Snapshot.Source.Secrets)
		if !slices.ContainsFunc(findings, func(f depgraph.Finding) bool { return symptomKey(f.File, f.Message) == sym.Key }) {
			return r.Time, present
		}
		present = r.Time
	}
	return absent, present
}

// hears reports whether an agent is told of what some owners caused. What has none goes to the main agent.
func (a author) hears(owners []author) bool {
	return slices.Contains(owners, a) || len(owners) == 0 && a.Agent == ""
}

// answersFor is like hears, but the main agent also answers for its subagents.
func (a author) answersFor(owners []author) bool {
	return a.hears(owners) || a.Agent == "" && slices.ContainsFunc(owners, func(o author) bool { return o.Conversation == a.Conversation })
}
