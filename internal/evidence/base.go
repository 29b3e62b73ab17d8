package evidence

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/testcode"
)

// oldTests gathers the tests that passed at the base, as far as the change concerns them.
type oldTests struct {
	*suiteChange
	source *testsInSource
	// out is what came of running them against the new code.
	out  tried
	now  func(depgraph.TestID) (outcomes, bool)
	byID map[depgraph.TestID]*oldTest
}

// add adds a test that is not known yet. One is left out that has no verdict today, or fails anyway.
func (o *oldTests) add(t *oldTest) {
	if _, seen := o.byID[t.id]; seen {
		return
	}
	var known bool
	t.now, known = o.now(t.id)
	t.was, t.is = find(o.source.before, t.id), find(o.source.now, t.id)
	// A test that is as it was, and passes, says nothing by sharing a file with something that does not compile.
	isSame := t.was == nil || t.is != nil && t.was.Sum() == t.is.Sum()
	if o.byID[t.id] = nil; known && len(t.now.with(depgraph.Fail)) == 0 && (!t.unrun || !isSame || len(t.now.with(depgraph.Pass)) == 0) {
		o.byID[t.id] = t
	}
}

func (o *oldTests) sorted() []*oldTest {
	tests := slices.DeleteFunc(slices.Collect(maps.Values(o.byID)), func(t *oldTest) bool { return t == nil })
	slices.SortFunc(tests, func(a, b *oldTest) int {
		return cmp.Or(cmp.Compare(a.id.Unit, b.id.Unit), cmp.Compare(a.id.Case, b.id.Case))
	})
	return tests
}

// hiddenBy returns the start of the names of the units that something which did not compile or load stands for.
func hiddenBy(broken checkers.Result) string { return strings.TrimSuffix(broken.Units[0].Hides, "*") }

// addIfUnrun adds a test that did not run, if something kept it from that.
func (o *oldTests) addIfUnrun(id depgraph.TestID) {
	why := outcome{verdict: depgraph.Fail}
	if t := find(o.source.before, id); t != nil && o.out.pruned[t.Decl] != "" {
		why.failure = o.out.pruned[t.Decl]
	} else if t != nil && t.id != id { // its class was taken out, and the one that it inherits from was not
		for d, message := range o.out.pruned {
			if strings.HasSuffix(strings.TrimSuffix(id.Unit, "::"+t.Name), "::"+d.Name) {
				why.failure = message
			}
		}
	}
	if i := slices.IndexFunc(o.out.broken, func(b checkers.Result) bool { return strings.HasPrefix(id.Unit, hiddenBy(b)) }); i >= 0 {
		why.failure = cmp.Or(why.failure, failureOf(o.out.broken[i], ""))
	} else if why.failure == "" && o.out.err != nil {
		why = outcome{failure: o.out.err.Error()}
	}
	if why.failure = oneLine(why.failure); why.failure != "" {
		o.add(&oldTest{id: id, unrun: true, old: outcomes{{id.Unit, id.Case}: why}})
	}
}

// addUnrun adds the tests in the source that were kept from running.
func (o *oldTests) addUnrun() {
	for id, t := range o.source.before {
		if id == t.id && !t.Skipped() {
			o.addIfUnrun(id)
		}
	}
	for _, b := range o.out.broken { // a file that the runner is no longer shown
		if file := b.Units[0].Name; !o.sources[file] && !o.suite.SharesNames && len(o.plan.Matching(depgraph.Ref{Unit: depgraph.Escape(hiddenBy(b)) + "*"})) == 0 {
			o.add(&oldTest{id: depgraph.TestID{Unit: file}, unrun: true, old: outcomes{{file, ""}: {depgraph.Fail, failureOf(b, "")}}})
		}
	}
}

// compareWithBase runs the failing tests against the old code, and takes out of account what fails there too or is no test there.
// After an error, the failures say nothing about the change.
func (o *oldTests) compareWithBase() error {
	failing := slices.DeleteFunc(o.sorted(), func(t *oldTest) bool { return len(t.old.with(depgraph.Fail)) == 0 })
	// Receipts may show it already, except for the tests that a class which was taken out inherits.
	if !slices.ContainsFunc(failing, func(t *oldTest) bool { return o.storedAtBase(t) != depgraph.Pass }) && !slices.ContainsFunc(slices.Collect(maps.Keys(o.out.pruned)), func(d *testcode.Decl) bool { return d.Group != nil }) {
		return nil
	}
	base := o.tryAtBase(failing, o.out)
	atBase := o.source.byTest(base.results)
	for id := range atBase {
		o.addIfUnrun(id)
	}
	inDoubt := base.err != nil || len(base.broken) > 0
	for _, t := range o.sorted() {
		was, failures := atBase[t.id], t.old.with(depgraph.Fail)
		passed := slices.DeleteFunc(slices.Clone(failures), func(v variant) bool {
			return was[v].verdict == depgraph.Fail || was[v].verdict == depgraph.Skip || t.unrun && len(was.with(depgraph.Pass, 0)) == 0
		})
		i := slices.IndexFunc(base.broken, func(b checkers.Result) bool { return strings.HasPrefix(t.id.Unit, hiddenBy(b)) })
		switch {
		case len(failures) == 0:
		case len(was) == 0 && i >= 0:
			t.failedAtBase = failureOf(base.broken[i], "")
		case len(was) == 0 && base.err == nil:
			o.byID[t.id] = nil
		case len(was) == 0:
		case len(passed) == 0:
			t.failedAtBase = cmp.Or(was[append(was.with(depgraph.Fail), variant{})[0]].failure, "it is skipped")
		default:
			maps.DeleteFunc(t.old, func(v variant, ended outcome) bool {
				return ended.verdict == depgraph.Fail && !slices.Contains(passed, v)
			})
		}
		if t.failedAtBase != "" && t.fate() >= depgraph.Deleted {
			inDoubt = true
			if verdict, edited := o.storedAtBase(t), o.editedDependencies(); verdict == depgraph.Pass {
				t.failedAtBase, t.old = "", t.old.withoutVerdicts("it has passed at the base, but fails in a copy of that: "+t.failedAtBase)
			} else if verdict == 0 && edited != "" {
				t.failedAtBase, t.old = "", t.old.withoutVerdicts("it fails with the base's code too, but "+edited+" may have changed the packages: "+t.failedAtBase)
			}
		}
	}
	if !inDoubt {
		return nil
	}
	err := o.tryUnchanged(append(failing, &oldTest{})[0].id)
	for _, t := range o.sorted() {
		if err != nil && len(t.old.with(depgraph.Fail)) > 0 {
			t.failedAtBase, t.old = "", t.old.withoutVerdicts(oneLine(err.Error()))
		}
	}
	return err
}

func (o outcomes) withoutVerdicts(why string) outcomes {
	for _, v := range o.with(depgraph.Fail) {
		o[v] = outcome{failure: why}
	}
	return o
}

// storedAtBase returns Pass if a stored receipt shows that a failing variant of a test passed before the change. It returns zero if there is no receipt.
func (o *oldTests) storedAtBase(t *oldTest) (verdict depgraph.Verdict) {
	for _, v := range t.old.with(depgraph.Fail) {
		if o.Diff == nil {
			break
		} else if r := o.Diff.ReceiptBefore(o.state.Planner.Stored(o.check.Name, v.unit)); r == nil {
			continue
		} else if (depgraph.TestID{Case: v.name}).Passes(r) || slices.Contains(r.Cases, depgraph.Case{Name: v.name, Verdict: depgraph.Pass}) {
			return depgraph.Pass
		}
		verdict = depgraph.Fail
	}
	return verdict
}

// tryUnchanged returns an error if a passing test, the nearest by name to another, fails for being in a copy.
func (o *oldTests) tryUnchanged(near depgraph.TestID) error {
	unit := ""
	for i := range o.plan.Units {
		if u := &o.plan.Units[i]; !u.Auxiliary && u.State() == depgraph.Passed && !u.Skipped() && (unit == "" || unit < near.Unit) {
			unit = u.Name
		}
	}
	if unit == "" {
		return nil
	}
	out := o.try(nil, o.trialOf(func(other string) bool { return other == unit }, nil))
	for _, r := range slices.Concat(out.broken, out.results) {
		if r.Verdict == depgraph.Fail {
			return errors.New(unit + " passes in the workspace, but not in a copy of it: " + failureOf(r, ""))
		}
	}
	return out.err
}

// findLostCases finds the tests whose failing case was taken out of a file of data. A shorter snapshot looks
// the same, but it expects something new, and so fails with the old code.
func (o *oldTests) findLostCases() {
	impact := o.state.ImpactOf(o.shortened)
	suspects := slices.DeleteFunc(o.sorted(), func(t *oldTest) bool {
		return len(o.shortened) == 0 || len(t.old.with(depgraph.Fail)) == 0 || t.fate() != depgraph.StillPasses || t.was != nil && t.is != nil && t.was.Sum() != t.is.Sum() ||
			!slices.ContainsFunc(o.plan.UnitsOf(t.id), func(u *depgraph.UnitPlan) bool { return impact.Unit(o.plan, u).Touched() })
	})
	if len(suspects) == 0 {
		return
	}
	oldCode := o.atBase()
	maps.DeleteFunc(oldCode, func(file string, _ []byte) bool {
		return slices.ContainsFunc(o.shortened, func(c depgraph.Change) bool { return c.Path == file })
	})
	ends := o.source.byTest(o.try(oldCode, o.trialOf(func(unit string) bool {
		return slices.ContainsFunc(suspects, func(t *oldTest) bool { return t.id.HasUnit(unit) })
	}, nil)).results)
	for _, t := range suspects {
		t.lostData = len(ends[t.id]) > 0 && len(ends[t.id].with(depgraph.Fail, 0)) == 0
	}
}

// tryAtBase runs some old tests against the old code, with any others that only the base has.
func (c *suiteChange) tryAtBase(tests []*oldTest, before tried) tried {
	ids, files := map[string]bool{}, slices.Clone(c.causes)
	for _, t := range tests {
		ids[t.id.Unit], files = true, append(files, t.id.Unit)
	}
	wanted := func(unit string) bool { return ids[withoutParameters(unit)] }
	t := c.trialOf(wanted, files)
	for _, result := range before.results {
		if unit := result.Units[0].Name; !wanted(unit) {
			t.Leave[unit] = true
		}
	}
	return c.nameExamplesBySuccessors(c.try(c.atBase(), t))
}
