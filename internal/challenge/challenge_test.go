package challenge

import (
	"testing"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/region"
	"revalidate/internal/result"
)

func TestWhatCountsAsNoticed(t *testing.T) {
	ch, build := &challenger{commitment: &config.Commitment{Checks: []string{"tests:a*"}}}, region.Build{Signs: []string{"does not compile"}}
	timedOut := []depgraph.Reason{{Message: checkers.ErrTimeout.Error() + " after 1s"}}
	for name, c := range map[string]struct {
		unit    result.Unit
		noticed bool
		counts  bool
	}{
		"a pass":                  {result.Unit{Unit: "a", State: depgraph.Passed}, false, true},
		"a failure":               {result.Unit{Unit: "a", State: depgraph.Failed}, true, true},
		"a hang":                  {result.Unit{Unit: "a", State: depgraph.Errored, Ran: true, Reasons: timedOut}, true, true},
		"another error":           {result.Unit{Unit: "a", State: depgraph.Errored, Ran: true}, false, true},
		"another unit's failure":  {result.Unit{Unit: "b", State: depgraph.Failed}, false, true},
		"a failed build step":     {result.Unit{Unit: "a/(build)", State: depgraph.Failed, Auxiliary: true}, false, false},
		"a compiler's complaint":  {result.Unit{Unit: "a", State: depgraph.Failed, Failure: &result.Failure{Log: []byte("x does not compile")}}, false, false},
		"blocked by another unit": {result.Unit{Unit: "a", State: depgraph.Blocked}, false, false},
	} {
		c.unit.Check = "tests"
		if by, counts := ch.noticed(&result.Result{Units: []result.Unit{c.unit}}, build); (by != "") != c.noticed || counts != c.counts {
			t.Errorf("%s: noticed by %q, counts %v", name, by, counts)
		}
	}
}
