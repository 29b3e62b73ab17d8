package engine

import (
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/stamp"
)

// Gate makes a run a merge gate's: remembered failures and manual checks run,
// and so does the whole group of any unit that runs.
type Gate struct {
	// Base, if set, lets a unit without a receipt stand as unaffected if all that it rests on is as it was there.
	Base *Base
}

// Why the gate runs a unit whose receipt holds.
var (
	ranApart     = depgraph.Reason{Kind: depgraph.Together, Message: "it has passed only apart from its neighbours"}
	withItsGroup = depgraph.Reason{Kind: depgraph.Together, Message: "it runs with its neighbours"}
)

// gateDecision amends the decision on a unit that this session has not run.
func (w *world) gateDecision(t *checkRun, u *unit) {
	switch d := u.decision; {
	case d.State == depgraph.Passed && d.Receipt.Apart && !w.untouched(t, u):
		u.decision = depgraph.Decision{State: depgraph.Stale, Receipt: d.Receipt, Reasons: []depgraph.Reason{ranApart}}
	case d.State == depgraph.Stale && d.Receipt == nil && u.runs == nil && !w.Force && !t.required.has(u.Name) && w.untouched(t, u):
		u.decision = depgraph.Decision{State: depgraph.Unaffected}
	}
}

// gatherGroups makes stale all the units of a group that has a stale one.
func (t *checkRun) gatherGroups() {
	grouper, ok := t.checker.(checkers.Grouper)
	if !ok {
		return
	}
	stale := map[string]bool{}
	for i := range t.units {
		if u := &t.units[i]; u.decision.State == depgraph.Stale {
			stale[grouper.GroupOf(u.Unit)] = true
		}
	}
	delete(stale, "")
	for i := range t.units {
		if u := &t.units[i]; u.decision.State.Holds() && u.runs == nil && stale[grouper.GroupOf(u.Unit)] {
			u.decision = depgraph.Decision{State: depgraph.Stale, Receipt: u.decision.Receipt, Reasons: []depgraph.Reason{withItsGroup}}
		}
	}
}

// untouched reports whether all that a unit can depend on is known, and is as it was at the base.
func (w *world) untouched(t *checkRun, u *unit) bool {
	base := w.Gate.Base
	foreseer, foresees := t.checker.(checkers.Foreseer)
	if base == nil || !foresees && !t.Hermetic || !t.Cache || t.Setup+t.Teardown != "" || !w.sameCheck(t) {
		return false
	}
	if st, _ := stamp.Behind(w.ws.Absolute(t.workDir(u.Unit))); st.Kind != stamp.Folder {
		return false
	}
	own, err := t.declareUnit(w.view, u.Unit)
	if err != nil || !w.sameDeclarations(t, own) {
		return false
	}
	if foresees {
		sets, err := foreseer.Foresee(w.ctx, w, u.Unit)
		if err != nil || slices.ContainsFunc(sets, func(g *checkers.InputSet) bool { return !w.sameSet(g) }) {
			return false
		}
	}
	// What it was seen to read counts too, whatever was foreseen.
	if last := newest(t.history(u)); last != nil {
		for o := range last.Observations() {
			switch in := o.Input; in.Kind {
			case depgraph.File, depgraph.Stat, depgraph.Listing:
				if !w.view.Ignored(in.Name, in.Kind == depgraph.Listing) && w.differs(in) {
					return false
				}
			default:
			}
		}
	}
	return true
}

// atBase is the key under which a world keeps a comparison with the base.
type atBase struct{ of any }

func (w *world) compareOnce(of any, same func() bool) bool {
	answer, _ := w.Once(atBase{of}, func() (any, error) { return same(), nil })
	return answer.(bool)
}

func (w *world) sameCheck(t *checkRun) bool {
	return w.compareOnce(t, func() bool {
		return w.Gate.Base.defines(t.check) && w.sameDeclarations(t, t.declareCheck(w.view)) && !slices.ContainsFunc(w.Gate.Base.at.Attributes(), w.differs)
	})
}

// sameDeclarations is false for a variable or a tool, which no commit records, and for an input that is missing and that no check makes.
func (w *world) sameDeclarations(t *checkRun, d declarations) bool {
	return !slices.ContainsFunc(d.outputs, w.differs) && (len(t.producers) > 0 || len(w.flaws(d.inputs)) == 0) &&
		!slices.ContainsFunc(d.inputs, func(in declaration) bool { return in.Kind != depgraph.Definition && w.differs(in.Input) })
}

func (w *world) sameSet(g *checkers.InputSet) bool {
	return w.compareOnce(g, func() bool { return !slices.ContainsFunc(g.Inputs, w.differs) })
}

func (w *world) differs(in depgraph.Input) bool { return !w.sameInput(in) }

func (w *world) sameInput(in depgraph.Input) bool {
	base := w.Gate.Base
	if !base.at.Records(in) {
		return false
	}
	return w.compareOnce(in, func() bool {
		is, err := w.view.Digest(in)
		was, baseErr := base.View.Digest(in)
		return err == nil && baseErr == nil && is == was
	})
}

// requireMakers withdraws the assumption from checks whose outputs are needed by one that is to run.
func (w *world) requireMakers() {
	for _, t := range slices.Backward(w.chosen) {
		if !t.idle && slices.ContainsFunc(t.units, func(u unit) bool { return u.decision.State == depgraph.Stale || u.decision.State == depgraph.Errored }) {
			for _, name := range w.after[t.Name] {
				if need := w.byName[name]; len(need.Outputs) > 0 && !need.required.all {
					need.required.all = true
					w.decideAll(need)
				}
			}
		}
	}
}

// requireEvidence withdraws the assumption from the units of each commitment that cannot
// be taken to stand as it did at the base, and reports whether there was one.
func (w *world) requireEvidence() (some bool) {
	for _, name := range w.claims {
		c := w.config.Commitment(name)
		r := w.weigh(c)
		if r.State != depgraph.Unaffected || w.sameCommitment(c) && (len(r.Reasons) == 0 || !w.evidenceTouched(c)) {
			continue
		}
		for _, backing := range c.Checks {
			ref := depgraph.ParseRef(backing)
			t := w.byName[ref.Check]
			t.required.add(ref)
			for _, u := range t.matching(ref) {
				for _, need := range u.Needs {
					t.required.addExact(need)
				}
			}
		}
		some = true
	}
	return some
}

func (w *world) sameCommitment(c *config.Commitment) bool {
	return w.Gate.Base.commits(c) && !slices.ContainsFunc(w.subjects(c), w.differs)
}

// evidenceTouched reports whether a unit that backs a commitment may cover less than it did at the base, or is gone.
func (w *world) evidenceTouched(c *config.Commitment) bool {
	return slices.ContainsFunc(c.Checks, func(backing string) bool {
		ref := depgraph.ParseRef(backing)
		t := w.byName[ref.Check]
		gone, err := w.unitsGone(t, w.Gate.Base)
		return err != nil || slices.ContainsFunc(gone, func(u depgraph.Unit) bool { return ref.Matches(u.Name) }) ||
			slices.ContainsFunc(t.matching(ref), func(u *unit) bool { return u.state() != depgraph.Unaffected && !w.untouched(t, u) })
	})
}

// unitsGone returns the units that a check had at a base, and has no more.
func (w *world) unitsGone(t *checkRun, base *Base) ([]depgraph.Unit, error) {
	past, _ := w.Once(base, func() (any, error) { return w.at(base), nil })
	units, err := t.checker.Units(w.ctx, past.(*world))
	return slices.DeleteFunc(slices.Clone(units), func(u depgraph.Unit) bool { return u.Auxiliary || t.find(u.Name) != nil }), err
}

// forCompany reports whether a unit was taken up only to run with its neighbours.
func (r *runs) forCompany() bool { return len(r.why) > 0 && r.why[0].Kind == depgraph.Together }

// reaffirmed returns the receipt that the gate set aside, if the new one bears it out. It says more exactly what the unit rests on.
func (w *witness) reaffirmed(u *unit, r *depgraph.Receipt) *depgraph.Receipt {
	was := u.decision.Receipt
	if w.Gate == nil || was == nil || len(u.runs.receipts) > 0 || !u.runs.forCompany() ||
		was.Verdict != depgraph.Pass || r.Verdict != depgraph.Pass || !w.after.judge.Holds(was) {
		return r
	}
	again := *was
	again.Apart, again.Time = r.Apart, r.Time
	return &again
}
