package testsel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// Unlisted returns the unit that stands for tests which the runner has yet to list.
func Unlisted(name string) depgraph.Unit {
	return depgraph.Unit{Name: name, Hides: "*", Auxiliary: true, Purpose: unlistedPurpose}
}

const unlistedPurpose = "the runner has to list its tests"

// IsUnlisted reports whether a unit came from [Unlisted].
func IsUnlisted(u depgraph.Unit) bool { return u.Purpose == unlistedPurpose }

// run gives verdicts on the stale tests of one suite.
type run struct {
	core    *Core
	ctx     context.Context
	job     checkers.Job
	suite   Suite
	source  Source
	stale   []depgraph.Unit
	isStale selection
	// position has the place of each test in the suite, and newest its newest receipt once that is needed.
	position map[string]int
	newest   map[string]*depgraph.Receipt
	// bases has the footprints that those of the receipts go on from, and confirmed which of them have all the roots of a base of this run.
	bases     map[*depgraph.Manifest]*footprint
	confirmed map[[2]*Root]bool
	// state is the suite's shared state. known says that it has run whole, so that all who write there are known.
	state suiteState
	known bool
	// atStart has the versions that the slots with writes had before the run.
	atStart map[uint64]Key
	// changed has the slots that this run has found to hold something else.
	changed []*slotState
	// volatile has the addresses of those that change in every run.
	volatile map[uint64]bool
	// outcomes has the latest of each test, and report is the latest too.
	outcomes map[string]*outcome
	report   *Report
	// tried has the tests that have been selected in its rounds so far.
	tried  selection
	rounds int
	// spent is how long their tests took.
	spent time.Duration
	// failedApart has the tests that failed, or changed their verdicts, without some of those before them.
	failedApart map[string]*outcome
	// loadAll says that a test needs, or may need, the other files of the suite to be loaded.
	loadAll bool
	// wholeIfNew says that nothing is known to be stale, in a suite that is to run whole if anything is.
	wholeIfNew bool
	// why says why more tests ran than were needed, and readersWhy why more were needed than were stale.
	why, readersWhy string
	attribution
}

// outcome is an Outcome with the process that it came from.
type outcome struct {
	*Outcome
	report *Report
	// before are the outcomes that came earlier in that process.
	before []*outcome
	// own is what it did itself, shared what the tests of its file have in common, and other the rest.
	own, shared, other *work
	// base has the shared roots, if the source can go on from them, and roots the others.
	base, roots []Root
	// reach is what they reached when the state had slotCount slots.
	reach     *reach
	slotCount int
	// together says that all the tests before it in the suite ran, and apart that some of its group did not.
	together, apart bool
	// needsNeighbours says that its verdict differs, or may, without those before it.
	needsNeighbours bool
	// unsettled says that it has to run again with more tests before a pass can stand.
	unsettled bool
	// earlier is its outcome in another process of this run, if it had all that it needs there.
	earlier *outcome
}

func (o *outcome) repeats() bool { return o.earlier != nil && o.earlier.Verdict == o.Verdict }

// Run gives verdicts on the stale units of a suite, and on any other test that it finds to have another verdict or other inputs than its receipt says.
func (c *Core) Run(ctx context.Context, job checkers.Job, suite Suite, stale []depgraph.Unit) []checkers.Result {
	source, err := c.source(ctx, job, suite.Name)
	if err != nil {
		return []checkers.Result{{Units: stale, Err: err}}
	}
	state := c.loadState(job).suites[suite.Name]
	r := &run{
		core: c, ctx: ctx, job: job, suite: suite, source: source, stale: stale, isStale: selection{}, tried: selection{}, newest: map[string]*depgraph.Receipt{},
		state: state.slots, known: state.whole, atStart: state.slots.versionsOfWritten(), outcomes: map[string]*outcome{}, failedApart: map[string]*outcome{},
		bases: map[*depgraph.Manifest]*footprint{}, confirmed: map[[2]*Root]bool{}, attribution: newAttribution(), volatile: map[uint64]bool{},
	}
	if r.state == nil {
		r.state = suiteState{}
	}
	for _, u := range stale {
		r.isStale[u.Name] = true
	}
	if r.setTests(suite.Tests); len(r.state) > 0 {
		r.volatile = r.loadVolatile()
	}
	for selected := r.plan(); selected != nil && ctx.Err() == nil; {
		selected = r.judge(selected, r.execute(selected, len(r.failedApart) > 0))
	}
	r.tryFailuresAlone()
	return r.results()
}

func (r *run) setTests(tests []depgraph.Unit) {
	r.suite.Tests = slices.DeleteFunc(slices.Clone(tests), IsUnlisted)
	r.position = make(map[string]int, len(tests))
	for i, u := range r.suite.Tests {
		r.position[u.Name] = i
	}
}

// execute runs tests in one process and, after a crash, those that had no turn in another. It returns the outcomes in order.
func (r *run) execute(selected selection, confirming bool) (all []*outcome) {
	request := Request{Whole: r.isWhole(selected), LoadAll: r.loadAll, Confirming: confirming}
	request.Tests = slices.DeleteFunc(slices.Clone(r.suite.Tests), func(u depgraph.Unit) bool { return !selected[u.Name] })
	if r.report == nil {
		request.WholeIfNew = r.wholeIfNew
		request.Tests = append(request.Tests, slices.DeleteFunc(slices.Clone(r.stale), func(u depgraph.Unit) bool { return !IsUnlisted(u) })...)
	}
	for ended := (selection{}); len(request.Tests) > 0 && r.ctx.Err() == nil; {
		report, first := r.suite.Run(r.ctx, request), len(all)
		if r.report = report; report.Tests != nil {
			r.setTests(report.Tests)
		}
		stopped := r.ctx.Err() != nil || errors.Is(report.Err, checkers.ErrTimeout)
		for _, o := range report.Outcomes {
			if report.Err != nil && (o.Verdict == 0 || o.Verdict != depgraph.Fail && !stopped) {
				o.Verdict, o.Err = 0, cmp.Or(o.Err, report.Err)
			}
			all, ended[o.Unit.Name] = append(all, &outcome{Outcome: o, report: report, before: all[first:len(all):len(all)]}), true
		}
		if !report.Crashed || report.Err != nil || len(all) == first {
			break
		}
		request = Request{LoadAll: request.LoadAll || request.Whole, Confirming: request.Confirming, Tests: slices.DeleteFunc(slices.Clone(r.suite.Tests), func(u depgraph.Unit) bool {
			return ended[u.Name] || !selected[u.Name] && (!r.job.All || r.last(u.Name) != nil)
		})}
	}
	return all
}

// judge takes in the outcomes of some tests. It returns the tests to run next, or nil if the verdicts stand.
func (r *run) judge(selected selection, outcomes []*outcome) selection {
	ran := selection{}
	r.rounds++
	for _, o := range outcomes {
		name := o.Unit.Name
		r.spent += o.Duration
		r.attribute(o)
		if earlier := r.outcomes[name]; earlier != nil && !earlier.unsettled && earlier.Verdict != 0 && o.Verdict != 0 {
			o.earlier = earlier
		}
		if selected[name] = true; o.Verdict != 0 || r.outcomes[name] == nil || r.ctx.Err() == nil {
			r.outcomes[name], ran[name] = o, o.Verdict != 0
		}
	}
	r.place(outcomes, ran)
	if r.suite.Isolated {
		return nil
	}
	changed := r.state.forget(r.suite.Tests)
	r.changed = append(r.changed, changed...)
	changed = append(changed, r.takeInWrites(outcomes)...)
	r.updateVolatile(outcomes)
	r.known = r.known || r.report != nil && r.report.Err == nil && r.isWhole(selected)
	if r.isWhole(selected) || r.report == nil || r.report.Err != nil {
		return nil
	}
	loadedAll := r.loadAll || r.report.Loaded == nil
	next := r.unfinished(selected, outcomes, changed)
	for _, o := range outcomes {
		if o.Misplaced && r.job.All {
			r.addBefore(next, len(r.suite.Tests))
		} else if flipped := o.earlier != nil && !o.repeats(); !o.together && (flipped || o.Verdict == depgraph.Fail && r.mayNeedNeighbours(o, selected) || r.suite.Overlaps && r.missedTheChange(o)) {
			r.failedApart[o.Unit.Name], r.loadAll, next[o.Unit.Name], o.unsettled = o, true, true, true
			r.addBefore(next, r.position[o.Unit.Name])
		}
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(next)), func(test string) bool { return !selected[test] }) && (loadedAll || !r.loadAll) {
		return nil
	}
	// From the third process on, each has the tests of all before it, so that the run comes to an end.
	if maps.Copy(r.tried, selected); r.rounds > 1 {
		maps.Copy(next, r.tried)
	}
	r.complete(next)
	return next
}

// unfinished returns the tests that ran without some that they need, with those, and the tests that did not run and can reach a slot that changed.
func (r *run) unfinished(selected selection, outcomes []*outcome, changed []*slotState) selection {
	needed, next := maps.Clone(selected), selection{}
	if r.addNeeded(needed); len(needed) > len(selected) {
		lacking := func(test string) bool { return needed[test] && !selected[test] }
		incomplete := map[*slotState]bool{}
		for _, s := range r.state {
			routine := s.routine()
			incomplete[s] = s.anyWriter(func(test string) bool {
				return lacking(test) && slices.ContainsFunc(s.writes[test], func(w Write) bool { return !routine(w) })
			})
		}
		for _, o := range outcomes {
			name := o.Unit.Name
			if o.unsettled = r.needsNeighbours(name) || slices.ContainsFunc(r.slotsOf(name), func(s *slotState) bool { return incomplete[s] }); o.unsettled {
				next[name] = true
			}
		}
		r.addNeeded(next)
	}
	if r.job.All { // otherwise they are stale from now on
		readers := maps.Clone(selected)
		r.addReaders(readers, changed...)
		for test := range readers {
			if !selected[test] {
				next[test] = true
			}
		}
		if more := len(readers) - len(selected); more > 0 {
			r.readersWhy = fmt.Sprintf("%d more of its suite ran, since tests left something else in %s", more, slotNames(changed))
		}
	}
	return next
}

// place notes which of its neighbours ran with each test, and whether that made a difference.
func (r *run) place(outcomes []*outcome, ran selection) {
	firstLeftOut, incomplete := len(r.suite.Tests), map[string]bool{}
	for i, u := range r.suite.Tests {
		if !ran[u.Name] {
			firstLeftOut, incomplete[u.Group] = min(firstLeftOut, i), true
		}
	}
	for _, o := range outcomes {
		name := o.Unit.Name
		o.needsNeighbours = o.NeedsNeighbours || !r.suite.Isolated && r.passesOnlyWithNeighbours(name)
		o.together, o.apart = r.suite.Isolated || r.position[name] <= firstLeftOut && (r.loadAll || o.report.Loaded == nil || len(incomplete) == 0), o.Unit.Group != "" && incomplete[o.Unit.Group]
		if o.repeats() {
			o.apart, o.Log = o.apart && o.earlier.apart, o.earlier.Log
		}
		if earlier := r.failedApart[name]; earlier != nil && o.Verdict == depgraph.Fail && earlier.Verdict == depgraph.Fail {
			o.Log = earlier.Log
		} else if earlier != nil {
			o.needsNeighbours = true
		}
	}
}

// tryFailuresAlone finds out whether the tests before a new failure caused it. Until
// it is known that they did not, the test depends on them all and always runs with them.
func (r *run) tryFailuresAlone() {
	suspects := selection{}
	for name, o := range r.outcomes {
		if o.Verdict != depgraph.Fail || r.suite.Isolated || len(o.before) == 0 || o.needsNeighbours || r.failedApart[name] != nil || o.Unit.Hides != "" {
			continue
		}
		if r.failedAlike(o) {
			o.needsNeighbours = r.last(name).Coupling.Has(depgraph.NeedsNeighbours)
		} else if o.needsNeighbours = o.together && !o.Final; o.needsNeighbours {
			suspects[name] = true
		}
	}
	if len(suspects) == 0 {
		return
	}
	// In a quick suite nothing would be saved, and another try of a slow failure costs more than it can save.
	var own, others time.Duration
	for _, u := range r.suite.Tests {
		if o := r.outcomes[u.Name]; o != nil && suspects[u.Name] {
			own += o.Duration
		} else if o != nil {
			others += o.Duration
		} else if last := r.last(u.Name); last != nil {
			others += last.Duration
		}
	}
	if others < max(time.Second, own) {
		return
	}
	last := r.report
	r.loadAll = false
	for _, alone := range r.execute(suspects, true) {
		if name := alone.Unit.Name; suspects[name] && alone.Verdict == depgraph.Fail {
			r.outcomes[name].needsNeighbours = false
		} else if r.outcomes[name] == nil { // its name differs from run to run
			r.attribute(alone)
			r.outcomes[name] = alone
		}
	}
	r.report = last
}

// missing returns the result of a stale unit that has no outcome.
func (r *run) missing(u depgraph.Unit) checkers.Result {
	result := checkers.Result{Units: []depgraph.Unit{u}, Err: context.Cause(r.ctx)}
	if r.report == nil {
		return result
	}
	if _, listed := r.position[u.Name]; !listed && r.report.Err == nil {
		result.Err = checkers.ErrGone
		return result
	}
	if result.Err = cmp.Or(r.report.Err, result.Err, errors.New("its runner gave no verdict on it")); r.report.Process != nil {
		result.Log, result.Processes = r.report.Process.Output, []*checkers.Process{r.divisionOf(r.report).nothing}
	}
	return result
}
