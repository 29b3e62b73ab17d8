package evidence

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/testcode"
)

// oldTest is a test that was there before the change.
type oldTest struct {
	id depgraph.TestID
	// was and is are its source, where that is known. is may be that of a new test which has taken its place.
	was, is *written
	// old has how its old version ends with the new code, and now how the test ends today.
	old, now outcomes
	// unrun says that old has a single outcome for all its variants, since it never got as far as running.
	unrun        bool
	failedAtBase string
	// replaced says that a new test has taken its place, and lostData that its failing case was taken out of a file.
	replaced, lostData bool
}

// judgeAll runs the old tests, and returns the remarks on them.
func (c *suiteChange) judgeAll() (remarks []depgraph.Remark) {
	out := c.tryOldTests()
	c.addSourcesOfFailures(out)
	source := c.readTests()
	known := &oldTests{suiteChange: c, source: source, out: out, now: c.outcomesNow(source), byID: map[depgraph.TestID]*oldTest{}}
	for id, old := range source.byTest(out.results) {
		known.add(&oldTest{id: id, old: old})
	}
	known.addUnrun()
	err := cmp.Or(known.compareWithBase(), out.err)
	known.findLostCases()
	tests := known.sorted()
	c.findReplacements(source, tests, known.now)
	for _, t := range tests {
		if remark, matters := c.judge(t); matters && (remark.Kind != depgraph.Unchecked || err == nil) {
			remarks = append(remarks, remark)
		}
	}
	if err != nil {
		remarks = append(remarks, depgraph.Remark{Kind: depgraph.Unchecked, Check: c.check.Name, File: c.causes[0], Message: "the old versions of its tests could not all be run: " + oneLine(err.Error())})
	}
	return remarks
}

// addSourcesOfFailures has the files of the failing tests compared too, though the change may have left them alone.
func (c *suiteChange) addSourcesOfFailures(out tried) {
	for _, r := range out.results {
		unit, _, _ := strings.Cut(r.Units[0].Name, "::")
		switch {
		case r.Verdict != depgraph.Fail:
		case c.suite.SharesNames:
			for _, file := range c.before.Match(path.Join(depgraph.Escape(r.Units[0].Group), c.suite.TestFiles)) {
				c.sources[file] = true
			}
		case c.suite.IsSource(unit) && !slices.Contains(c.code, unit):
			c.sources[unit] = true
		}
	}
}

// outcomesNow returns a function that gives how a test ends today, and whether that is known. Another check of the same kind may have taken it over.
func (c *suiteChange) outcomesNow(source *testsInSource) func(depgraph.TestID) (outcomes, bool) {
	byUnit := map[string]map[depgraph.TestID]outcomes{}
	return func(id depgraph.TestID) (outcomes, bool) {
		if _, known := byUnit[id.Unit]; !known {
			results, complete := c.resultsOf(c.plan, id)
			for plan := range c.state.Plan.All() {
				if len(results) == 0 && c.e.Project.Checks[plan.Name].Use == c.check.Use {
					results, _ = c.resultsOf(plan, id)
				}
			}
			if byUnit[id.Unit] = nil; complete {
				byUnit[id.Unit] = source.byTest(results)
			}
		}
		return byUnit[id.Unit][id], byUnit[id.Unit] != nil
	}
}

// resultsOf returns the verdicts on a test's units, and whether they all have one and could be loaded.
func (c *suiteChange) resultsOf(plan *depgraph.CheckPlan, id depgraph.TestID) (results []checkers.Result, complete bool) {
	for _, u := range plan.UnitsOf(id) {
		r := u.Decision.Receipt
		if state := u.State(); state != depgraph.Passed && state != depgraph.Failed || u.Hides != "" || state == depgraph.Failed && id.Case != "" && len(r.Cases) == 0 {
			return nil, false
		}
		results = append(results, checkers.Result{Units: []depgraph.Unit{u.Unit}, Verdict: r.Verdict, Cases: r.Cases})
	}
	return results, true
}

// findReplacements pairs the tests that are gone, or have lost variants, with new ones that pass. A new test that is more like one which is still there was copied from that.
func (c *suiteChange) findReplacements(source *testsInSource, tests []*oldTest, now func(depgraph.TestID) (outcomes, bool)) {
	type pair struct {
		old   *oldTest
		next  *written
		score float64
	}
	var pairs []pair
	var fresh, kept []*written
	room, byName, alike := map[*written]int{}, map[string][]*written{}, testcode.Similarity()
	for id, next := range source.now {
		if was := source.before[id]; id != next.id {
			continue
		} else if was != nil {
			kept = append(kept, was)
		} else if ends, _ := now(id); len(ends.with(depgraph.Pass, depgraph.Fail)) > 0 {
			room[next], fresh, byName[next.Name] = len(ends.with(depgraph.Pass, depgraph.Fail)), append(fresh, next), append(byName[next.Name], next)
		}
	}
	for _, t := range tests {
		if t.was == nil || t.fate() != depgraph.Deleted && t.fate() != depgraph.LostCases {
			continue
		}
		// A test that was only moved needs no search, which matters when a whole folder was.
		if i := slices.IndexFunc(byName[t.was.Name], func(next *written) bool { return room[next] > 0 && next.Sum() == t.was.Sum() }); i >= 0 {
			t.replaced, t.is = true, byName[t.was.Name][i]
			room[t.is]--
			continue
		}
		for _, next := range fresh {
			score := alike(t.was.Decl, next.Decl)
			if t.was.Name == next.Name || score >= testcode.MinSimilarity && (t.is != nil || !slices.ContainsFunc(kept, func(other *written) bool { return alike(other.Decl, next.Decl) > score })) {
				pairs = append(pairs, pair{t, next, score})
			}
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.old.id.Unit+a.old.id.Case, b.old.id.Unit+b.old.id.Case), cmp.Compare(a.next.id.Unit+a.next.id.Case, b.next.id.Unit+b.next.id.Case))
	})
	for _, p := range pairs {
		if !p.old.replaced && room[p.next] > 0 {
			p.old.replaced, p.old.is = true, p.next
			room[p.next]--
		}
	}
}

// fate returns what has become of the test, or of those of its variants that would now fail.
func (t *oldTest) fate() depgraph.Fate {
	bothKnown := t.was != nil && t.is != nil
	switch {
	case bothKnown && t.is.Inverted && !t.was.Inverted:
		return depgraph.ExpectedToFail
	case bothKnown && (t.replaced || len(t.now.with(depgraph.Pass)) > 0) && testcode.AssertsNothing(t.is.Decl, t.is.sources, t.was.Decl, t.was.sources):
		return depgraph.AssertsNothing
	case bothKnown && len(t.old.with(depgraph.Fail)) > 0 && len(t.now.with(depgraph.Skip)) == 0 && testcode.Bypasses(t.is.Decl, t.is.sources[0], t.was.Decl, t.was.sources[0]):
		return depgraph.Bypassed
	case t.replaced:
		return depgraph.Replaced
	case t.lostData:
		return depgraph.LostCases
	case len(t.now) == 0 && (t.was == nil || t.is != nil && t.is.id == t.was.id):
		return depgraph.NotRun
	case len(t.now) == 0:
		return depgraph.Deleted
	case len(t.now.with(depgraph.Pass)) == 0:
		return depgraph.NowSkipped
	}
	failing := t.old.with(depgraph.Fail)
	if len(failing) == 0 {
		failing = t.old.with(depgraph.Pass)
	}
	_, hasNoVariants := t.now[variant{t.id.Unit, ""}]
	hasFewer := !t.unrun && !hasNoVariants && len(t.now.with(depgraph.Pass)) < len(t.old.with(depgraph.Pass, depgraph.Fail))
	for _, v := range failing {
		// Variants that are numbered move up when one is taken out.
		name := strings.TrimSuffix(cmp.Or(v.name, v.unit), "]")
		if verdict := t.now[v].verdict; verdict == depgraph.Skip {
			return depgraph.NowSkipped
		} else if hasFewer && (verdict == 0 || strings.TrimRight(name, "0123456789") != name) {
			return depgraph.LostCases
		}
	}
	return depgraph.StillPasses
}

// judge returns the remark on one test, if there is anything to say.
func (c *suiteChange) judge(t *oldTest) (depgraph.Remark, bool) {
	facts := depgraph.OldTest{Fate: t.fate(), Verdict: depgraph.Skip}
	for _, verdict := range []depgraph.Verdict{depgraph.Pass, 0, depgraph.Fail} {
		if variants := t.old.with(verdict); len(variants) > 0 {
			facts.Verdict, facts.Failure = verdict, t.old[variants[0]].failure
			if name := cmp.Or(strings.TrimPrefix(variants[0].unit, t.id.Unit), variants[0].name); name != "" && name != t.id.Case && !t.unrun {
				facts.Failure = strings.ReplaceAll(name, repeatMark, " ") + ": " + facts.Failure
			}
		}
	}
	file, _, _ := strings.Cut(t.id.Unit, "::")
	if exists, _ := c.now.View.Exists(file); facts.Fate == depgraph.NotRun && t.was == nil && (!exists || slices.Contains(c.code, file)) {
		facts.Fate = depgraph.Deleted
	}
	if item, isDoc := strings.CutPrefix(t.id.Unit, file+"::doc("); isDoc && facts.Fate == depgraph.StillPasses && facts.Verdict == depgraph.Fail && c.restored[file] != nil {
		name := strings.TrimSuffix(item[strings.LastIndexByte(item, ':')+1:], ")")
		if testcode.LostExamples(testcode.Parse(file, c.restored[file]), c.versionsOf(file).now(), name) {
			facts.Fate = depgraph.LostExamples
		}
	}
	if facts.FailedAtBase = t.failedAtBase != ""; facts.FailedAtBase {
		facts.Failure = t.failedAtBase
	} else if facts.Verdict == depgraph.Fail {
		facts.CodeRemoved, facts.Guards = c.codeRemoved(t), c.guardOf(t)
	}
	remark, matters := facts.Judge()
	remark.Check, remark.Unit, remark.Case = c.check.Name, t.id.Unit, strings.ReplaceAll(t.id.Case, depgraph.Wildcard, "*")
	if at := cmp.Or(t.is, t.was); at != nil {
		remark.File, remark.Line = at.file, at.Line
	} else if remark.File = file; c.suite.SharesNames {
		remark.File = c.causes[0]
	}
	return remark, matters
}
