package testsel

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// results returns one for each stale unit, and for each other test whose receipt no longer tells the whole truth.
func (r *run) results() (results []checkers.Result) {
	state := r.core.loadState(r.job)
	earlier := state.suites[r.suite.Name]
	before, writers := earlier.writers, r.writersNow(earlier.writers)
	var ofShard []*depgraph.InputSet
	if !r.suite.Isolated {
		record := suiteRecord{slots: r.state, whole: r.known, writers: writers, shards: earlier.shards}
		// What runs after shards passes on what was merged, for the machines that have only the shared cache.
		if r.job.Shard || r.job.Together && len(record.shards) > 0 {
			ofShard = []*depgraph.InputSet{{Inputs: []depgraph.Input{r.core.shardInput(r.suite.Name, &record, r.atStart)}}}
		}
		state = r.core.replaceState(r.job, r.suite.Name, record)
	}
	version, _ := r.core.version(r.ctx, r.job) // an error comes again with the digests
	digests, _ := r.core.table(r.ctx, r.job, "digests", state)
	sets := map[*reach]*depgraph.InputSet{}
	// setFor returns the footprint of some roots as an input, and keeps its digest.
	setFor := func(found *reach, f footprint) *depgraph.InputSet {
		if sets[found] == nil {
			f.suite, f.version, f.saw = r.suite.Name, version, found.versions()
			in := r.core.inputFor(&f)
			if sets[found] = (&depgraph.InputSet{Inputs: []depgraph.Input{in}}); digests != nil && r.err == nil {
				r.core.keep(digests, in, found.digest(f.saw))
			}
			r.core.noteBase(in)
		}
		return sets[found]
	}
	for _, name := range slices.Sorted(maps.Keys(r.outcomes)) {
		o := r.outcomes[name]
		if o.unsettled && o.Verdict != depgraph.Fail {
			o.Verdict, o.Err = 0, cmp.Or(context.Cause(r.ctx), r.report.Err, checkers.ErrBudget)
		}
		if _, listed := r.position[name]; !listed && r.report.Tests != nil {
			delete(r.outcomes, name) // its name differs from run to run
			continue
		} else if !r.isStale[name] && before[name] == writers[name] && r.confirmsReceipt(o) {
			continue
		}
		result, roots := r.resultOf(o)
		if !r.suite.Isolated {
			result.Read = []depgraph.Input{r.core.writerInput(r.suite.Name, name, writers[name])}
			result.Common = append(result.Common, ofShard...)
		}
		found, f := r.reach(o.base, roots), footprint{roots: roots}
		if found.base != nil {
			base := setFor(found.base, footprint{roots: o.base})
			result.Common, f.base = append(result.Common, base), tableKey(base.Inputs[0])
		}
		result.Common = append(result.Common, setFor(found, f))
		results = append(results, result)
	}
	for _, u := range r.stale {
		if r.outcomes[u.Name] == nil {
			results = append(results, r.missing(u))
		}
	}
	name := r.core.itemListName(r.suite.Name, version)
	items := decodeItemList(r.job.Memos().Load(name))
	for item := range r.items {
		items.add(item)
	}
	r.job.Memos().Save(name, items.encode())
	return results
}

// writersNow returns, for each test that leaves something which matters, a sum of its code when it last ran.
func (r *run) writersNow(before map[string]uint64) map[string]uint64 {
	now := map[string]uint64{}
	for _, s := range r.state {
		routine := s.routine()
		for test, writes := range s.writes {
			if o := r.outcomes[test]; o == nil || o.Verdict == 0 {
				now[test] = before[test]
			} else if slices.ContainsFunc(writes, func(w Write) bool { return !routine(w) }) {
				now[test] = r.reachOfTest(o).code()
			}
		}
	}
	maps.DeleteFunc(now, func(_ string, code uint64) bool { return code == 0 })
	return now
}

// confirmsReceipt reports whether a test that ran for the sake of others did just what its receipt says.
func (r *run) confirmsReceipt(o *outcome) bool {
	if o.Verdict == 0 {
		return r.last(o.Unit.Name) != nil
	}
	for receipt := range r.job.History(o.Unit.Name) {
		if !r.job.Holds(receipt) {
			continue
		}
		base, own, known := r.used(receipt)
		isNew := func(root Root) bool { return !hasRoot(own.roots, root) && !hasRoot(base.roots, root) }
		return known && receipt.Verdict == o.Verdict && (!o.needsNeighbours || receipt.Coupling.Has(depgraph.NeedsNeighbours)) &&
			len(unseen(r.reachOfTest(o).allSlots(), own.saw, base.saw)) == 0 && !slices.ContainsFunc(o.roots, isNew) && (r.isWithin(o.base, base.roots) || !slices.ContainsFunc(o.base, isNew))
	}
	return false
}

// isWithin reports whether one base has all the roots of another.
func (r *run) isWithin(now, before []Root) bool {
	if len(now) == 0 || len(before) == 0 {
		return len(now) == 0
	}
	key := [2]*Root{&now[0], &before[0]}
	if _, known := r.confirmed[key]; !known {
		r.confirmed[key] = !slices.ContainsFunc(now, func(root Root) bool { return !hasRoot(before, root) })
	}
	return r.confirmed[key]
}

// hasRoot takes a function that was inherited for one that was executed.
func hasRoot(sorted []Root, root Root) bool {
	_, found := slices.BinarySearchFunc(sorted, root, compareRoots)
	if other := root; !found && root.How <= Inherited {
		other.How = Executed + Inherited - root.How
		_, found = slices.BinarySearchFunc(sorted, other, compareRoots)
	}
	return found
}

// resultOf returns a result without its footprints, and the roots beyond the base.
func (r *run) resultOf(o *outcome) (checkers.Result, []Root) {
	result := checkers.Result{
		Units: []depgraph.Unit{o.Unit}, Verdict: o.Verdict, Err: o.Err, Log: o.Log, Findings: o.Findings, Cases: o.Cases, Duration: o.Duration, Apart: o.apart,
	}
	roots, works := o.roots, []*work{o.shared, o.other, o.own}
	if o.needsNeighbours {
		earlier := []*Activity{o.report.Loaded}
		for _, other := range o.before {
			earlier = append(earlier, other.Own)
		}
		neighbours := r.workOf(earlier...)
		works, roots, result.Coupling = append(works, neighbours), inherit(o.base, roots, neighbours.Roots), depgraph.NeedsNeighbours
		result.Widened = append(result.Widened, "its verdict differs when it runs alone, or may, so it rests on all the tests before it")
	} else if behind, data, slots := r.behindCaches(o); slots != "" {
		works = append(works, data...)
		roots, result.Coupling = inherit(o.base, roots, behind), depgraph.SharedMemory
		result.Widened = append(result.Widened, "it can reach what earlier tests left in memory: "+slots)
	}
	if !o.together {
		result.Coupling |= depgraph.LeftSomeOut
	}
	if r.readersWhy != "" {
		result.Widened = append(result.Widened, r.readersWhy)
	}
	if r.why != "" {
		result.Widened = append(result.Widened, r.why)
	} else if !o.together {
		result.Widened = append(result.Widened, "it ran without the tests that it shares nothing with, to save their time")
	}
	var all work
	for _, w := range works {
		all.Spawns, all.Unobserved = all.Spawns || w.Spawns, all.Unobserved || w.Unobserved
		for _, set := range w.sets {
			if !slices.Contains(result.Common, set) {
				result.Common = append(result.Common, set)
			}
		}
		result.Widened = append(result.Widened, w.Widened...)
	}
	if o.report.Process != nil {
		result.Processes = r.divisionOf(o.report).partsFor(&all, works)
	}
	if o.Verdict == 0 && len(o.Log) == 0 && o.report.Process != nil {
		result.Log = o.report.Process.Output
	}
	return result, roots
}

// inherit adds roots that are no evidence for a commitment.
func inherit(base, own, more []Root) []Root {
	all := slices.Clone(own)
	for _, root := range more {
		if root.How == Executed {
			root.How = Inherited
		}
		if !hasRoot(own, root) && !hasRoot(base, root) {
			all = append(all, root)
		}
	}
	return sortRoots(all)
}
