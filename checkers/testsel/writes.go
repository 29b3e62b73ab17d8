package testsel

import "slices"

// takeInWrites updates the shared state with what some tests wrote, and returns the slots that changed.
// A test of which nothing has changed keeps its earlier writes: others differ only by chance, as a time does, or by which tests were left out.
func (r *run) takeInWrites(outcomes []*outcome) (changed []*slotState) {
	r.settleSuspicions(outcomes)
	waiting := slices.DeleteFunc(slices.Clone(outcomes), func(o *outcome) bool { return o.Verdict == 0 })
	written := map[Slot]map[entry]bool{}
	for _, o := range waiting {
		private := len(o.Writes) > 0 && r.mayHaveReadSecret(o)
		for i := range o.Writes {
			w := &o.Writes[i]
			if w.private = private && w.Key|w.Value != 0; w.Key == 0 && w.Value == 0 {
				w.Value = r.reachOfTest(o).code()
			}
			written[w.Slot] = addTo(written[w.Slot], entry{w.Key, w.Value})
		}
	}
	for {
		var now []*outcome
		ran := selection{}
		waiting = slices.DeleteFunc(waiting, func(o *outcome) bool {
			name, last := o.Unit.Name, r.last(o.Unit.Name)
			if !o.repeats() && (!r.known || r.isStale[name] || last == nil || last.Verdict != o.Verdict || !r.job.Holds(last) || slices.ContainsFunc(r.changed, r.reachOfTest(o).has)) {
				now, ran[name] = append(now, o), true
			}
			return ran[name]
		})
		if len(now) == 0 {
			return changed
		}
		more := r.state.update(writesOf(now), func(test string) bool { return ran[test] }, written)
		changed, r.changed = append(changed, more...), append(r.changed, more...)
	}
}

// writesOf returns what some tests wrote, by slot and test.
func writesOf(outcomes []*outcome) map[Slot]map[string][]Write {
	all := map[Slot]map[string][]Write{}
	for _, o := range outcomes {
		for _, w := range o.Writes {
			if all[w.Slot] == nil {
				all[w.Slot] = map[string][]Write{}
			}
			all[w.Slot][o.Unit.Name] = append(all[w.Slot][o.Unit.Name], w)
		}
	}
	return all
}

// settleSuspicions gives the suspected writes to the tests that could have made them.
func (r *run) settleSuspicions(outcomes []*outcome) {
	suspects := map[*Suspicion][]*outcome{}
	var all []*Suspicion
	for _, o := range outcomes {
		for _, s := range o.Suspected {
			if suspects[s] = append(suspects[s], o); len(suspects[s]) == 1 {
				all = append(all, s)
			}
		}
	}
	for _, s := range all {
		for _, slot := range s.Slots {
			r.watch(slot)
		}
	}
	for _, o := range outcomes {
		for _, w := range o.Writes {
			r.watch(w.Slot)
		}
	}
	for _, s := range all {
		able := slices.DeleteFunc(slices.Clone(suspects[s]), func(o *outcome) bool {
			return !slices.ContainsFunc(s.Slots, func(slot Slot) bool { return r.reachOfTest(o).has(r.state[slot]) })
		})
		if len(able) == 0 {
			able = suspects[s]
		}
		for i, o := range able {
			for j, w := range s.Writes {
				// What is in a cache need be known only once. Of the others who may have filled it, it is enough to know that.
				if w.Unsure = w.Unsure || len(able) > 1; !w.Caches || i == 0 || j < len(s.Slots) {
					o.Writes = append(o.Writes, w)
				}
			}
		}
	}
}

// watch adds a slot to the state, if it is new.
func (r *run) watch(slot Slot) {
	if r.state[slot] == nil {
		r.state[slot] = newSlotState(slot)
		r.slots = slotIndex{}
		clear(r.reaches)
	}
}
