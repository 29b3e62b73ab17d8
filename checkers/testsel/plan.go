package testsel

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
)

// newTestPatience is how long the tests before a failure may take to rule them out as its cause, if it is new or rewritten.
const newTestPatience = 10 * time.Second

// selection is the tests to run, by name.
type selection map[string]bool

// last returns a test's newest receipt, or nil.
func (r *run) last(test string) *depgraph.Receipt {
	receipt, known := r.newest[test]
	if !known {
		receipt = depgraph.Newest(r.job.History(test))
		r.newest[test] = receipt
	}
	return receipt
}

// footprintsIn returns the manifests of a receipt that hold a footprint, with a base first. The receipt may be nil.
func footprintsIn(receipt *depgraph.Receipt) (found []*depgraph.Manifest) {
	if receipt != nil {
		for _, m := range receipt.Shared {
			if len(m.Observations) == 1 && m.Observations[0].Input.Kind == depgraph.Facts && IsFootprint(m.Observations[0].Input) {
				found = append(found, m)
			}
		}
	}
	return found
}

// used returns what the test of a receipt used. The receipt may be nil.
func (r *run) used(receipt *depgraph.Receipt) (base, own footprint, known bool) {
	found := footprintsIn(receipt)
	if len(found) == 0 {
		return base, own, false
	}
	own, err := footprintOf(found[len(found)-1].Observations[0].Input)
	if own.base == 0 || len(found) < 2 {
		return base, own, err == nil && own.base == 0
	}
	m := found[len(found)-2]
	if r.bases[m] == nil {
		base, _ = footprintOf(m.Observations[0].Input) // one that is damaged has no roots
		r.bases[m] = &base
	}
	return *r.bases[m], own, err == nil
}

// slotsOf returns the shared state that a test can reach, by what it did in this run or else in its last.
func (r *run) slotsOf(test string) []*slotState {
	if len(r.state) == 0 {
		return nil
	}
	if o := r.outcomes[test]; o != nil {
		return r.reachOfTest(o).allSlots()
	}
	return r.reachOfReceipt(test).allSlots()
}

func (r *run) reachOfReceipt(test string) *reach {
	base, own, _ := r.used(r.last(test))
	return r.reach(base.roots, own.roots)
}

// timeOutside returns how long the tests before a position took that are not selected.
func (r *run) timeOutside(selected selection, end int) (skipped, total time.Duration) {
	for _, u := range r.suite.Tests[:end] {
		if receipt := r.last(u.Name); receipt != nil {
			if total += receipt.Duration; !selected[u.Name] {
				skipped += receipt.Duration
			}
		}
	}
	return skipped, total
}

// plan returns the tests to run first.
func (r *run) plan() selection {
	selected := selection{}
	for _, u := range r.stale {
		selected[u.Name] = true
	}
	if r.suite.Isolated {
		return selected
	}
	// Where values cannot be seen or never repeat, whatever a changed test writes counts as new.
	for _, s := range r.state {
		for test, writes := range s.writes {
			if r.job.All && r.isStale[test] && (r.volatile[s.address] || slices.ContainsFunc(writes, func(w Write) bool { return w.Key == 0 })) {
				r.addReaders(selected, s)
				break
			}
		}
	}
	r.complete(selected)
	return selected
}

// complete adds the tests that the selected ones need, and then all the rest if skipping those would save little.
func (r *run) complete(selected selection) {
	if !r.isWhole(selected) && (r.known || !r.job.All) {
		r.addNeeded(selected)
	}
	skipped, total := r.timeOutside(selected, len(r.suite.Tests))
	switch {
	case !r.job.All || r.isWhole(selected):
		return
	case !r.known:
		r.why = "its whole suite ran, to learn what the tests share"
	case r.rounds > 1 && skipped < r.spent:
		r.why = "its whole suite ran, since the tests that needed another run took nearly as long"
	case skipped < max(cmp.Or(r.suite.LittleSaving, time.Second), total/10):
		r.why = "its whole suite ran, since skipping the others would have saved little"
		if r.wholeIfNew = r.report == nil && !slices.ContainsFunc(r.stale, func(u depgraph.Unit) bool { return !IsUnlisted(u) }); r.wholeIfNew {
			return
		}
	default:
		return
	}
	r.addBefore(selected, len(r.suite.Tests))
}

func (r *run) isWhole(selected selection) bool {
	return !slices.ContainsFunc(r.suite.Tests, func(u depgraph.Unit) bool { return !selected[u.Name] })
}

func (r *run) addBefore(selected selection, end int) {
	for _, u := range r.suite.Tests[:end] {
		selected[u.Name] = true
	}
}

// addNeeded adds the earlier tests that leave state where a selected one can find it, and so on for those.
func (r *run) addNeeded(selected selection) {
	// reachedUpTo has, for each slot, the last position from which a selected test reaches it.
	reachedUpTo, visited := map[*slotState]int{}, selection{}
	for len(visited) < len(selected) {
		for _, test := range slices.Collect(maps.Keys(selected)) {
			if visited[test] {
				continue
			}
			if visited[test] = true; r.needsNeighbours(test) {
				r.addBefore(selected, r.position[test])
				r.loadAll = true
			}
			for _, s := range r.slotsOf(test) {
				reachedUpTo[s] = max(reachedUpTo[s], r.position[test])
			}
		}
		for s, end := range reachedUpTo {
			r.addWriters(selected, s, end)
		}
	}
}

func (r *run) addWriters(selected selection, s *slotState, end int) {
	// A write that is not known to be one test's is repeated only if all those run whose it may be.
	routine, unsure := s.routine(), map[entry]bool{}
	for range 2 {
		for test, writes := range s.writes {
			at, listed := r.position[test]
			for _, w := range writes {
				if e := (entry{w.Key, w.Value}); listed && !routine(w) && (at < end || selected[test] || unsure[e]) {
					selected[test], unsure[e] = true, w.Unsure
				}
			}
		}
	}
}

// addReaders adds the tests that can reach any of some slots.
func (r *run) addReaders(selected selection, slots ...*slotState) {
	wanted := runner.Add(map[*slotState]bool{}, slots...)
	for _, u := range r.suite.Tests {
		if len(slots) > 0 && !selected[u.Name] && slices.ContainsFunc(r.slotsOf(u.Name), func(s *slotState) bool { return wanted[s] }) {
			selected[u.Name] = true
		}
	}
}

// needsNeighbours reports whether a test's verdict is known, or suspected, to differ without the tests before it.
func (r *run) needsNeighbours(test string) bool {
	last := r.last(test)
	return last != nil && last.Coupling.Has(depgraph.NeedsNeighbours) || r.passesOnlyWithNeighbours(test)
}

func (r *run) passesOnlyWithNeighbours(test string) bool {
	pass := r.last(test)
	if pass != nil && pass.Verdict != depgraph.Pass {
		pass = depgraph.LastPass(r.job.History(test))
	}
	return pass != nil && pass.Coupling.Has(depgraph.NeedsNeighbours)
}

// failedAlike reports whether a failure is the one that the test's last receipt has, and the user has not asked to try again.
func (r *run) failedAlike(o *outcome) bool {
	last := r.last(o.Unit.Name)
	return last != nil && last.Verdict == depgraph.Fail && !r.job.Holds(last) && len(o.Findings) > 0 &&
		slices.EqualFunc(last.Findings, o.Findings, func(a, b depgraph.Finding) bool { return a.File == b.File && a.Message == b.Message })
}

// mayNeedNeighbours reports whether a test that failed without some of those before it should be judged with them.
func (r *run) mayNeedNeighbours(o *outcome, selected selection) bool {
	test := o.Unit.Name
	if o.Final || r.failedAlike(o) {
		return false
	}
	skipped, _ := r.timeOutside(selected, r.position[test])
	switch last, pass := r.last(test), depgraph.LastPass(r.job.History(test)); {
	case last != nil && r.job.Holds(last): // a retry, or a test that was not stale
		return true
	case pass != nil && !pass.Coupling.Has(depgraph.LeftSomeOut):
		return true
	default:
		return skipped < newTestPatience && (pass == nil || r.wasRewritten(test, pass))
	}
}

// missedTheChange reports whether a test has executed none of the changed functions that it did last time. Another test must then have started those.
func (r *run) missedTheChange(o *outcome) bool {
	changed := map[*Item]bool{}
	for _, m := range footprintsIn(r.last(o.Unit.Name)) {
		f, _ := footprintOf(m.Observations[0].Input) // one that is damaged has no roots
		before := r.core.itemsOf(r.job, f)
		_, _, _ = r.core.follow(r.ctx, r.job, m.Observations[0].Input, func(item *Item, covers bool) {
			if covers && len(before) > 0 && !before.contains(item) {
				changed[item] = true
			}
		})
	}
	missed := len(changed) > 0
	_ = r.source.Reach(slices.Concat(o.base, o.roots), func(item *Item, _ bool) { missed = missed && !changed[item] }) // an error comes again with the digests
	return missed
}

// wasRewritten reports whether a test's own function has changed since a receipt.
func (r *run) wasRewritten(test string, since *depgraph.Receipt) bool {
	function, _, _ := strings.Cut(test, "[")
	function = function[strings.LastIndexAny(function, ":/")+1:]
	found := footprintsIn(since)
	return len(found) == 0 || slices.ContainsFunc(found, func(m *depgraph.Manifest) bool {
		return slices.ContainsFunc(r.core.Explain(r.ctx, r.job, m.Observations[0].Input), func(reason depgraph.Reason) bool { return strings.HasSuffix(reason.Input, function) })
	})
}
