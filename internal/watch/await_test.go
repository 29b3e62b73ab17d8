package watch

import (
	"testing"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

func unit(state depgraph.State, reason depgraph.ReasonKind) result.Unit {
	return result.Unit{Check: "lint", State: state, Reasons: []depgraph.Reason{{Kind: reason}}, Failure: &result.Failure{}}
}

func TestStillTrue(t *testing.T) {
	passed, changed := unit(depgraph.Passed, ""), unit(depgraph.Stale, depgraph.Changed)
	for name, c := range map[string]struct {
		was, now result.Unit
		want     bool
	}{
		"the same pass":                 {passed, passed, true},
		"another unit":                  {passed, result.Unit{Check: "test", State: depgraph.Passed}, false},
		"an edit after a pass":          {passed, changed, false},
		"a check that is never cached":  {passed, unit(depgraph.Stale, depgraph.Uncached), true},
		"a failure stored by another":   {passed, unit(depgraph.Failed, ""), false},
		"stale for another reason":      {unit(depgraph.Stale, depgraph.NeverRan), changed, false},
		"a blocked unit":                {unit(depgraph.Blocked, depgraph.Needs), changed, true},
		"a run that gave no verdict":    {unit(depgraph.Errored, depgraph.NoVerdict), changed, true},
		"an input that became readable": {unit(depgraph.Errored, depgraph.Unreadable), changed, false},
	} {
		if got := stillTrue(c.was, c.now); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestOutdated(t *testing.T) {
	with := func(unitState, commitmentState depgraph.State) *result.Result {
		return &result.Result{
			Units:       []result.Unit{unit(unitState, depgraph.Uncached)},
			Commitments: []result.Commitment{{Status: depgraph.Status{State: commitmentState}}},
		}
	}
	verified := with(depgraph.Passed, depgraph.Verified)
	for name, c := range map[string]struct {
		last, now *result.Result
		want      bool
	}{
		"no change":                     {verified, verified, false},
		"the config is still broken":    {nil, nil, false},
		"the config loads again":        {nil, verified, true},
		"a commitment changed state":    {verified, with(depgraph.Passed, depgraph.Uncovered), true},
		"it waits for an uncached unit": {verified, with(depgraph.Stale, depgraph.Stale), false},
	} {
		if got := (&watcher{last: c.last}).outdated(c.now); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
