package result

import (
	"testing"

	"revalidate/depgraph"
)

func TestOK(t *testing.T) {
	flaky := []Unit{{Check: "c", State: depgraph.Passed, Receipt: &depgraph.Receipt{Flaky: true}}}
	for name, c := range map[string]struct {
		result Result
		want   bool
	}{
		"unaffected":              {Result{Units: []Unit{{State: depgraph.Unaffected}}}, true},
		"stale":                   {Result{Units: []Unit{{State: depgraph.Stale}}}, false},
		"without a state":         {Result{Units: []Unit{{}}}, false},
		"left out":                {Result{Units: []Unit{{State: depgraph.Stale, LeftOut: true}}}, true},
		"waived":                  {Result{Units: []Unit{{State: depgraph.Failed, Waived: true}}}, true},
		"flaky":                   {Result{Units: flaky, Gate: &Gate{}}, true},
		"flaky, in a strict gate": {Result{Units: flaky, Gate: &Gate{FailFlaky: true}}, false},
		"flaky, but waived there": {Result{Units: flaky, Gate: &Gate{FailFlaky: true}, Waivers: []depgraph.Waiver{{Name: "c"}}}, true},
		"interrupted":             {Result{Interrupted: true}, false},
		"with an unapproved edit": {Result{Unapproved: []depgraph.Weakening{{}}}, false},
		"an uncovered commitment": {Result{Commitments: []Commitment{{Status: depgraph.Status{State: depgraph.Uncovered}}}}, false},
		"a commitment left out":   {Result{Commitments: []Commitment{{Status: depgraph.Status{State: depgraph.Stale, LeftOut: true}}}}, true},
	} {
		if got := c.result.OK(); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
