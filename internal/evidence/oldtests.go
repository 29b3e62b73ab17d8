package evidence

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/project"
	"revalidate/internal/testcode"
)

// maxPrunings bounds how often old tests that do not compile are taken out and the rest tried again. A compiler stops after a few errors.
const maxPrunings = 6

// oldTests runs the earlier version of a check's changed tests against the new code, and judges what became of each.
func (r *review) oldTests(check *project.Check, plan *depgraph.CheckPlan) []depgraph.Remark {
	c := r.selectOldTests(check, plan)
	// While the tests do not even compile, nothing is known of them, and nothing passes.
	if len(c.causes) == 0 || !slices.ContainsFunc(plan.Units, func(u depgraph.UnitPlan) bool { return !u.Auxiliary && u.State() == depgraph.Passed }) && !plan.Units[0].State().Holds() {
		return nil
	}
	var pending []depgraph.Remark
	for _, file := range slices.Sorted(slices.Values(c.causes)) {
		message := "tests that were in or rest on " + file + " have changed, and their old versions have not been run against these files; the gate does that"
		pending = append(pending, depgraph.Remark{Kind: depgraph.Unchecked, Check: check.Name, File: file, Message: message})
	}
	return r.remembered(check.Name, c.restored, pending, c.judgeAll)
}

// remembered returns what judge gives for a check with some files restored, and saves that for the same files in the same workspace.
func (r *review) remembered(check string, restored map[string][]byte, pending []depgraph.Remark, judge func() []depgraph.Remark) (remarks []depgraph.Remark) {
	files, _ := r.now.View.Digest(depgraph.WholeWorkspace())
	key := []string{files.String()}
	for _, file := range slices.Sorted(maps.Keys(restored)) {
		key = append(key, file, depgraph.Sum(restored[file]).String())
	}
	source, name, sum := r.state.Snapshot.Source, depgraph.SumFields("remarks", r.now.View.Root(), check), depgraph.SumFields(key...)
	memo, _ := source.Memo(name)
	if saved, same := bytes.CutPrefix(memo, sum[:]); same && r.Reuse && json.Unmarshal(saved, &remarks) == nil {
		return remarks
	} else if r.NoRun {
		return pending
	}
	if remarks = judge(); r.ctx.Err() == nil && (r.deadline.IsZero() || time.Now().Before(r.deadline)) {
		encoded, _ := json.Marshal(remarks) // plain data always encodes
		source.SaveMemo(name, append(sum[:], encoded...))
	}
	return remarks
}

// optionsFor bounds a trial of a check, since the new code may keep an old test from ending.
func (r *review) optionsFor(plan *depgraph.CheckPlan) engine.Options {
	o := engine.Options{Jobs: r.Options.Jobs, Budget: 2 * time.Minute}
	for i := range plan.Units {
		if receipt := plan.Units[i].Decision.Receipt; receipt != nil {
			o.Budget += 5 * receipt.Duration
		}
	}
	if !r.deadline.IsZero() {
		o.Budget = max(time.Millisecond, min(o.Budget, time.Until(r.deadline)))
	}
	return o
}

// tried is what came of one or more trials.
type tried struct {
	results []checkers.Result
	// broken stand for the tests that could not be compiled or loaded, and pruned has the error of each declaration that was taken out for that.
	broken []checkers.Result
	pruned map[*testcode.Decl]string
	// err says why some tests may have no result.
	err error
}

// try runs a trial with other versions of some files.
func (c *suiteChange) try(files map[string][]byte, t checkers.Trial) (out tried) {
	if out.err = c.layOut(files); out.err != nil {
		return out
	}
	for _, result := range c.copy.Tests(c.ctx, c.check.Name, t, c.optionsFor(c.plan)) {
		switch {
		case len(result.Units) == 0:
			out.err = cmp.Or(out.err, result.Err)
		case result.Units[0].Hides != "":
			out.broken = append(out.broken, result)
		default:
			out.results = append(out.results, result)
		}
	}
	return out
}

// tryOldTests runs the old tests against the new code. Where some do not compile or load, it runs the others without them.
func (c *suiteChange) tryOldTests() (all tried) {
	t := c.trialOf(func(unit string) bool { return c.wanted[unit] }, c.causes)
	t.LoadAll, all.pruned = c.loadAll, map[*testcode.Decl]string{}
	files, pruners := maps.Clone(c.restored), map[string]*testcode.Pruner{}
	for round := 0; ; round++ {
		out := c.tryWithMoved(files, t)
		all.results, all.broken, all.err = append(all.results, out.results...), out.broken, out.err
		progress := false
		for _, broken := range out.broken {
			for _, f := range broken.Findings {
				progress = round < maxPrunings && c.prune(pruners, files, f) || progress
			}
		}
		if !progress {
			return all
		}
		for _, p := range pruners {
			maps.Copy(all.pruned, p.Why)
		}
		for _, result := range out.results {
			t.Leave[result.Units[0].Name] = true
		}
	}
}

// prune takes what an error is in out of the old test code, and reports whether it could.
func (c *suiteChange) prune(pruners map[string]*testcode.Pruner, files map[string][]byte, at depgraph.Finding) bool {
	if !c.suite.IsSource(at.File) || !c.isTestCode(c.suite, at.File) && (!c.suite.Inline || !c.sources[at.File]) {
		return false
	}
	scope, together := at.File, []string{at.File}
	if c.suite.SharesNames {
		scope = path.Dir(at.File)
		together = c.before.Match(path.Join(depgraph.Escape(scope), c.suite.TestFiles), depgraph.Escape(at.File))
	}
	if pruners[scope] == nil {
		pruners[scope] = &testcode.Pruner{}
		for _, file := range together {
			pruners[scope].Files, c.sources[file] = append(pruners[scope].Files, c.versionsOf(file).before()), true
		}
	}
	missing := func(name string) bool {
		return strings.Contains(at.Message, "'"+name+"'") || strings.Contains(at.Message, name+"`") || c.removals().has(name)
	}
	if !pruners[scope].Prune(c.versionsOf(at.File).before(), at.Line, at.Message, missing) {
		return false
	}
	for _, file := range together {
		files[file] = pruners[scope].Text(c.versionsOf(file).before())
	}
	return true
}
