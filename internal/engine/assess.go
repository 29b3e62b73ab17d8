package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/parallel"
	"revalidate/internal/workspace"
)

// maxUnits bounds a check, so that a glob gone wild is refused and does not fill memory.
const maxUnits = 1_000_000

// assessAll decides where every unit of the session stands in w.
func (s *session) assessAll(w *world) {
	parallel.Each(len(s.chosen), 8, func(i int) { w.list(s.chosen[i]) })
	if w.view.Prefetch(s.likelyInputs) && s.prepare != nil {
		s.prepare()
	}
	parallel.Each(len(s.chosen), 4, func(i int) { w.decideAll(s.chosen[i]) })
	if s.Gate != nil {
		w.requireMakers()
	}
	s.blockAll()
}

// likelyInputs tells add the inputs of each unit's newest receipt, which is nearly always the one that holds.
func (s *session) likelyInputs(add func(depgraph.Observation)) {
	seen := map[depgraph.Digest]bool{}
	addAll := func(observations []depgraph.Observation) {
		for _, o := range observations {
			add(o)
		}
	}
	for _, t := range s.chosen {
		for i := range t.units {
			r := newest(t.history(&t.units[i]))
			if r == nil {
				continue
			}
			addAll(r.Inputs)
			for _, m := range r.Shared {
				if !seen[m.Digest] {
					seen[m.Digest] = true
					addAll(m.Observations)
				}
			}
		}
	}
}

func (s *session) blockAll() {
	for _, t := range s.chosen {
		s.block(t, true)
	}
}

// assess lists the units of a check and decides on each, leaving aside what they need.
func (w *world) assess(t *checkRun) {
	w.list(t)
	w.decideAll(t)
}

func (w *world) list(t *checkRun) {
	var listed []depgraph.Unit
	var err error
	load := func(i int) {
		if i == 0 {
			listed, err = t.checker.Units(w.ctx, w)
		} else if t.shelf == nil {
			t.shelf = w.store.Load(t.Name)
		}
	}
	if t.Each == "" && t.Use == "" {
		load(0)
		load(1)
	} else {
		parallel.Each(2, 1, load)
	}
	if len(listed) > maxUnits {
		err = fmt.Errorf("it has %d units, and the limit is %d; narrow `each`, or split the check", len(listed), maxUnits)
	}
	if err == nil {
		err = t.keepWanted(w, listed)
	}
	if t.unlisted = err != nil; t.unlisted {
		t.units = []unit{{decision: depgraph.Decision{State: depgraph.Errored, Reasons: []depgraph.Reason{errorReason(err)}}}}
		return
	}
	if len(t.units) > 0 && t.units[0].Portable {
		t.indexByContent()
	}
}

func (w *world) decideAll(t *checkRun) {
	if t.unlisted {
		return
	}
	flaws := sync.OnceValue(func() []depgraph.Reason { return w.flaws(t.declareCheck(w.view).inputs) })
	parallel.Each(len(t.units), 128, func(i int) { w.decide(t, &t.units[i], flaws) })
	if w.Gate != nil && !t.idle {
		t.gatherGroups()
	}
}

func errorReason(err error) depgraph.Reason {
	if missing, ok := errors.AsType[*missingError](err); ok {
		return depgraph.Reason{Kind: depgraph.Missing, Input: missing.input, Message: missing.message}
	}
	return depgraph.Reason{Kind: depgraph.NoVerdict, Message: err.Error()}
}

// keepWanted makes the listed units that the command is about the check's units.
func (t *checkRun) keepWanted(w *world, listed []depgraph.Unit) error {
	noMatch := func(ref depgraph.Ref) error {
		names := make([]string, len(listed))
		for i, u := range listed {
			names[i] = fullName(t.Name, u.Name)
		}
		return &missingError{ref.String(), ref.String() + " matches no unit" + nearest(ref.String(), names)}
	}
	for _, ref := range t.wanted.named {
		if !slices.ContainsFunc(listed, func(u depgraph.Unit) bool { return ref.Matches(u.Name) || ref.MayMeanHidden(u) }) {
			return noMatch(ref)
		}
	}
	needed := map[string]bool{}
	for _, u := range listed {
		if t.staged = t.staged || u.Auxiliary; len(u.Needs) > 0 && !t.wanted.all && t.wanted.has(u.Name) {
			for _, name := range u.Needs {
				needed[name] = true
			}
		}
	}
	made, portable := t.madeByItself(listed), !t.namesMatter()
	t.units = make([]unit, 0, len(listed))
	for _, u := range listed {
		if (t.wanted.has(u.Name) || t.wanted.hiddenBy(u) || needed[u.Name]) && !made(u.Subject.Name) {
			u.Portable = u.Portable && portable
			t.units = append(t.units, unit{Unit: u, runs: t.runs[u.Name]})
			if u.Portable {
				t.units[len(t.units)-1].content, _ = w.Digest(u.Subject) // unreadable content has no receipts
			}
		}
	}
	if len(t.units) == 0 && t.wanted.all { // any other reference that matches nothing is the fault of its author
		return noMatch(depgraph.Ref{Check: t.Name})
	}
	byName := func(a, b unit) int { return cmp.Compare(a.Name, b.Name) }
	if !slices.IsSortedFunc(t.units, byName) {
		slices.SortFunc(t.units, byName)
	}
	return nil
}

// madeByItself returns a test of whether a match of "each" is among the check's own outputs, and so no unit.
func (t *checkRun) madeByItself(listed []depgraph.Unit) func(string) bool {
	if t.Each == "" || len(t.Outputs) == 0 {
		return func(string) bool { return false }
	}
	made := map[string]bool{}
	var globs []func(string) bool
	for _, output := range t.Outputs {
		if !templated(output) {
			globs = append(globs, workspace.Covers(output))
			continue
		}
		for _, u := range listed {
			if name := strings.TrimPrefix(fill(output, u, verbatim), "./"); name != u.Subject.Name {
				made[name] = true
			}
		}
	}
	return func(rel string) bool {
		return made[rel] || slices.ContainsFunc(globs, func(covers func(string) bool) bool { return covers(rel) })
	}
}

// maxRounds is how often a unit is started in one session because its inputs moved: once, and twice more.
const maxRounds = 3

// decide sets a unit's decision, taking in what became of it in this session.
func (w *world) decide(t *checkRun, u *unit, checkFlaws func() []depgraph.Reason) {
	var policy depgraph.Policy
	mayRun := (u.runs == nil || len(u.runs.receipts) == 0) && !t.idle
	if mayRun {
		policy = depgraph.Policy{Force: w.Force && t.selected.has(u.Name), Retry: w.Retry || w.Gate != nil && (!t.Manual || len(t.wanted.named) > 0)}
	}
	policy.Uncached = !t.Cache && (u.runs == nil || len(u.runs.receipts) == 0)
	policy.Needed = len(t.users) > 0 && t.Trace && len(t.Outputs) == 0
	u.decision = w.judge.Decide(t.history(u), policy)
	// A retry that was cut short leaves the failure standing.
	if d := u.decision; d.State == depgraph.Failed && mayRun && w.RetryIf != nil && !t.Manual && (u.runs == nil || u.runs.state == "") && w.RetryIf(d.Receipt) {
		policy.Retry = true
		u.decision = w.judge.Decide(t.history(u), policy)
	}

	if w.Gate != nil && mayRun && (u.runs == nil || u.runs.state != depgraph.Errored) {
		w.gateDecision(t, u)
	}
	if u.runs != nil && u.runs.state == depgraph.Errored {
		u.decision = depgraph.Decision{State: depgraph.Errored, Reasons: u.runs.problem}
	}
	if u.decision.State != depgraph.Stale {
		return
	}
	if w.prepare != nil && t.Trace && !t.idle {
		w.prepare()
	}
	own, err := t.declareUnit(w.view, u.Unit)
	flaws := slices.Concat(checkFlaws(), w.flaws(own.inputs))
	if err != nil {
		flaws = append(flaws, errorReason(err))
	}
	switch {
	case u.runs != nil && u.runs.rounds >= maxRounds && w.ctx.Err() == nil:
		moved := u.runs.problem
		if len(moved) == 0 {
			moved = u.decision.Reasons
		}
		u.decision = depgraph.Decision{State: depgraph.Errored, Reasons: keptMoving(moved)}
	case len(flaws) > 0:
		u.decision = depgraph.Decision{State: depgraph.Errored, Reasons: flaws}
	}
}

func keptMoving(changes []depgraph.Reason) []depgraph.Reason {
	reasons := make([]depgraph.Reason, len(changes))
	for i, r := range changes {
		reasons[i] = depgraph.Reason{Kind: depgraph.Moved, Input: r.Input}
	}
	return reasons
}

// block marks the units of t whose needs are not passing. If hopeful is set,
// a need that is stale and going to run is given the benefit of the doubt.
func (s *session) block(t *checkRun, hopeful bool) {
	if len(s.after[t.Name]) == 0 && !t.staged {
		return
	}
	pending := false
	blockers := func(ref depgraph.Ref, units []*unit) []depgraph.Reason {
		if len(units) == 0 {
			return []depgraph.Reason{{Kind: depgraph.Needs, Input: ref.String(), Message: "matches no unit"}}
		}
		for _, u := range units {
			reason, blocks := depgraph.Block(fullName(ref.Check, u.Name), u.state(), hopeful && !s.byName[ref.Check].idle)
			if needed := s.byName[ref.Check]; blocks && needed.Manual && s.leftOut(needed, u) {
				reason.Message = "manual; `revalidate run " + ref.Check + "` runs it"
			}
			if blocks {
				return []depgraph.Reason{reason}
			}
			pending = pending || u.state() == depgraph.Stale
		}
		return nil
	}
	var common []depgraph.Reason
	var templates []depgraph.Ref
	for _, need := range slices.Concat(t.Needs, t.producers) {
		if ref := depgraph.ParseRef(need); templated(need) {
			templates = append(templates, ref)
		} else {
			common = append(common, blockers(ref, s.byName[ref.Check].matching(ref))...)
		}
	}
	for i := range t.units {
		u := &t.units[i]
		u.blockers = slices.Clip(common)
		for _, ref := range templates {
			needed := s.byName[ref.Check]
			filled := depgraph.Ref{Check: ref.Check, Unit: fill(ref.Unit, u.Unit, verbatim)}
			var units []*unit
			if exact := needed.find(filled.Unit); exact != nil && u.Name != "" {
				units = []*unit{exact}
			} else if u.Name == "" {
				units = needed.matching(depgraph.Ref{Check: ref.Check})
			} else {
				units = needed.matching(depgraph.Ref{Check: ref.Check, Unit: fill(ref.Unit, u.Unit, workspace.Escape)})
			}
			u.blockers = append(u.blockers, blockers(filled, units)...)
		}
		for _, name := range u.Needs { // a stale one runs in the same batch
			if reason, blocks := depgraph.Block(fullName(t.Name, name), t.find(name).decision.State, true); blocks {
				u.blockers = append(u.blockers, reason)
			}
		}
		u.blockers = slices.Compact(u.blockers)
		// What is missing may be made by a check that has yet to run.
		if d := &u.decision; pending && u.runs == nil && d.State == depgraph.Errored {
			d.State = depgraph.Stale
		}
	}
}
