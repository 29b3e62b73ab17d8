package python

import (
	"slices"
	"strings"

	"revalidate/checkers/testsel"
	"revalidate/checkers/testsel/names"
)

// addWrites says what a test left behind. What a shared fixture does happens during whichever test is first or last to use it.
func (r *reading) addWrites(o *testsel.Outcome, t *record) {
	for _, group := range t.in.writes[t.Account] {
		if r.isGenerated(group) {
			continue
		}
		if r.suspicions[group] == nil {
			s := &testsel.Suspicion{}
			for _, slot := range group.writes[0].Slots {
				s.Slots = append(s.Slots, r.slot(slot[0], slot[1]))
			}
			for _, w := range group.writes {
				for _, slot := range s.Slots {
					s.Writes = append(s.Writes, testsel.Write{Slot: slot, Via: w.Via, Key: w.Key, Value: w.Value, Adds: w.Adds, Counts: w.Counts, Caches: w.Caches, FromData: w.Data})
				}
			}
			r.suspicions[group] = s
		}
		s := r.suspicions[group]
		if t.Shared || len(group.who) > 1 {
			for i := 0; i < len(s.Writes) && !s.Writes[i].Unsure && t.Shared; i++ {
				s.Writes[i].Unsure = true
			}
			o.Suspected = append(o.Suspected, s)
		} else {
			o.Writes = append(o.Writes, s.Writes...)
		}
	}
}

// slot returns the one for a variable. Any test may reach one that no statement of its module defines.
func (r *reading) slot(file, name string) testsel.Slot {
	if m := r.outlineOf(file); m != nil {
		for i := range m.Parts {
			if p := &m.Parts[i]; p.Name == name && p.Owner == 0 && !p.Has(names.Alias) {
				return testsel.Slot{File: file, Selector: p.Address()}
			}
		}
		if !mentions(m, name) { // there may be thousands of these
			name = ":own"
		}
	}
	return testsel.Slot{Selector: strings.TrimPrefix(file+"#"+name, "#")}
}

// isGenerated reports whether some writes are to a numbered variable that its module does not mention.
// Code generators make those for their own use, and the numbers differ from run to run.
func (r *reading) isGenerated(group *writeGroup) bool {
	file, name := group.writes[0].Slots[0][0], group.writes[0].Slots[0][1]
	if strings.TrimRight(name, "0123456789") == name || len(group.writes[0].Slots) > 1 {
		return false
	}
	m := r.outlineOf(file)
	return m != nil && !mentions(m, name)
}

func mentions(m *names.Module, name string) bool {
	return slices.ContainsFunc(m.Parts, func(p names.Part) bool {
		return p.Name == name || strings.Contains(p.Body.Uses, name) || strings.Contains(p.Head.Uses, name)
	})
}
