package challenge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/evidence"
	"revalidate/internal/project"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
	"revalidate/internal/trial"
)

// mutation runs the tests of a change on its damaged lines.
type mutation struct {
	ctx      context.Context
	state    *engine.State
	copy     *trial.Copy
	options  engine.Options
	deadline time.Time
	// timeout is how long the tests may take before they count as hanging.
	timeout time.Duration
	// haveNoticed has the tests that have noticed some damage, and so are likely to notice more.
	haveNoticed map[*depgraph.Receipt]bool
}

// Changes damages, in a copy of the workspace, the lines that have changed since the merge base of ref, one place
// at a time, and runs the tests that execute them. The budget of the options bounds it all.
func Changes(ctx context.Context, e *engine.Engine, ref string, o engine.Options) (*result.Mutation, error) {
	m := &mutation{ctx: ctx, options: o, deadline: time.Now().Add(o.Budget), haveNoticed: map[*depgraph.Receipt]bool{}}
	base, err := snapshot.OpenMergeBase(e.Workspace, ref)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	if m.state, err = runTests(ctx, e, o); err != nil {
		return nil, err
	}
	report := &result.Mutation{Base: base.Commit.ID, Interrupted: m.state.Interrupted}
	mutants := mutantsOf(e, m.state, evidence.Since(base, m.state.Snapshot), report)
	if report.Untried = len(mutants); len(mutants) == 0 || report.Interrupted {
		return report, nil
	}
	if m.copy, err = trial.Open(ctx, e); err != nil {
		return nil, err
	}
	defer m.copy.Close()
	if err := m.tryUndamaged(mutants); err != nil {
		return nil, err
	}
	for _, mutant := range mutants {
		if ctx.Err() != nil || !time.Now().Before(m.deadline) {
			break
		} else if err := m.try(mutant, report); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(report.Survivors, func(a, b result.Survivor) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	report.Interrupted = ctx.Err() != nil
	return report, nil
}

// runTests runs those that are stale, so that it is known what each executes. They all have to pass.
func runTests(ctx context.Context, e *engine.Engine, o engine.Options) (*engine.State, error) {
	for _, name := range e.Project.Order {
		if _, ok := e.Project.Checks[name].Suite(); ok {
			o.Names = append(o.Names, name)
		}
	}
	if o.Names == nil {
		return nil, project.NoTestsError("--base")
	}
	s, err := e.Run(ctx, o)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(s.Units, func(u result.Unit) bool { return u.State != depgraph.Passed && !u.Waived }); i >= 0 && !s.Interrupted {
		return nil, fmt.Errorf("%w: %s is %s\nmake the tests pass with `revalidate run` first", ErrNotPassing, s.Units[i].Name(), s.Units[i].State)
	}
	return s, nil
}

// tryUndamaged sees the tests pass in the copy, and finds out how long they take there.
func (m *mutation) tryUndamaged(mutants []mutant) error {
	tests, began := map[*depgraph.Receipt]bool{}, time.Now()
	for _, mutant := range mutants {
		for _, r := range mutant.tests {
			tests[r] = true
		}
	}
	m.timeout = time.Until(m.deadline)
	outcome, why := m.run(slices.Collect(maps.Keys(tests)))
	if m.timeout = 3*time.Since(began) + 5*time.Second; outcome != survived && outcome != unfinished {
		return fmt.Errorf("%w: in an undamaged copy of the workspace, %s\nthe tests may need files outside the workspace, or each other", ErrNotPassing, why)
	}
	return nil
}

// try runs the tests of one mutant: first those that are quick or have noticed other damage, and then the rest.
func (m *mutation) try(mutant mutant, report *result.Mutation) error {
	data := mutant.Data()
	outcome := unbuilt
	if data != nil {
		if err := m.copy.Write(mutant.file, data); err != nil {
			return err
		}
		tests, spent := slices.Clone(mutant.tests), time.Duration(0)
		cost := func(r *depgraph.Receipt) time.Duration {
			if m.haveNoticed[r] {
				return 0
			}
			return r.Duration
		}
		slices.SortStableFunc(tests, func(a, b *depgraph.Receipt) int { return cmp.Compare(cost(a), cost(b)) })
		first := slices.IndexFunc(tests, func(r *depgraph.Receipt) bool {
			spent += r.Duration
			return spent > time.Second && r != tests[0]
		})
		if first < 0 {
			first = len(tests)
		}
		if outcome, _ = m.run(tests[:first]); outcome == survived {
			outcome, _ = m.run(tests[first:])
		}
		if err := m.copy.Write(mutant.file, mutant.original); err != nil {
			return err
		}
	}
	switch outcome {
	case unfinished:
		return nil
	case noticed:
		report.Noticed++
	case survived:
		report.Survivors = append(report.Survivors, result.Survivor{
			Address: mutant.address, File: mutant.file, Line: mutant.Line, What: mutant.What, Diff: smallDiff(mutant.original, data), Tests: len(mutant.tests),
		})
	case unbuilt:
	}
	report.Untried--
	return nil
}

// outcome is what came of running tests on one version of the code.
type outcome uint8

const (
	survived   outcome = iota
	noticed            // a test failed or hung, or the runner could not go on
	unbuilt            // the damage does not compile
	unfinished         // the budget ended
)

func (m *mutation) run(tests []*depgraph.Receipt) (_ outcome, why string) {
	for plan := range m.state.Plan.All() {
		t, byUnit := checkers.Trial{Leave: map[string]bool{}, Load: map[string]bool{}}, map[string]*depgraph.Receipt{}
		for _, r := range tests {
			if r.Check == plan.Name {
				t.Load[r.Unit], byUnit[r.Unit] = true, r
			}
		}
		if len(t.Load) == 0 {
			continue
		}
		for i := range plan.Units {
			if name := plan.Units[i].Name; !t.Load[name] {
				t.Leave[name] = true
			}
		}
		suite, _ := m.state.Snapshot.Source.Project.Checks[plan.Name].Suite()
		results := m.copy.Tests(m.ctx, plan.Name, t, engine.Options{Jobs: m.options.Jobs, Budget: max(time.Millisecond, min(m.timeout, time.Until(m.deadline)))})
		if m.ctx.Err() != nil || !time.Now().Before(m.deadline) {
			return unfinished, ""
		}
		for _, r := range results {
			switch {
			case r.Err != nil:
				return noticed, r.Err.Error()
			case r.Verdict != depgraph.Fail:
			case r.Units[0].Hides != "" && (suite.SharesNames || strings.Contains(string(r.Log), "error TS")):
				return unbuilt, r.Units[0].Name + " does not compile"
			default:
				m.haveNoticed[byUnit[r.Units[0].Name]] = true
				return noticed, depgraph.Ref{Check: plan.Name, Unit: r.Units[0].Name}.String() + " fails"
			}
		}
	}
	return survived, ""
}
