package challenge

import (
	"context"
	"math/rand/v2"
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/result"
)

// Audit reruns the selected units whose receipts hold, or a random sample of
// them. The new verdicts are recorded, so a wrong pass does not outlive its audit.
func Audit(ctx context.Context, e *engine.Engine, o engine.Options, sample int) (*result.Audit, error) {
	before, err := e.Status(ctx, o)
	if err != nil {
		return nil, err
	}
	held := map[depgraph.Ref]*depgraph.Receipt{}
	o.Audit = []depgraph.Ref{}
	for _, u := range before.Units {
		if check := before.Plan.Checks[u.Check]; u.Receipt != nil && !u.Auxiliary && !check.Idle && check.Selected.Has(u.Unit) {
			held[u.Ref()], o.Audit = u.Receipt, append(o.Audit, u.Ref())
		}
	}
	if sample > 0 && sample < len(o.Audit) {
		rand.Shuffle(len(o.Audit), func(i, j int) { o.Audit[i], o.Audit[j] = o.Audit[j], o.Audit[i] })
		o.Audit = slices.SortedFunc(slices.Values(o.Audit[:sample]), depgraph.Ref.Compare)
	}
	after, err := e.Run(ctx, o)
	if err != nil {
		return nil, err
	}
	audit := &result.Audit{Holding: len(held), Interrupted: after.Interrupted}
	for _, ref := range o.Audit {
		u := result.AuditedUnit{Unit: result.Unit{Check: ref.Check, Unit: ref.Unit, State: depgraph.Stale}, Was: held[ref]}
		if i, found := after.Index(ref); found {
			u.Unit = after.Units[i]
		}
		if !u.Unit.Ran && u.Unit.State == depgraph.Blocked {
			continue // what it needs has proved wrong, and is reported
		}
		if run := after.Plan.Checks[ref.Check].Runs[ref.Unit]; run != nil {
			u.Undeclared = run.Undeclared
		}
		// A traced unit reads its own caches on a warm run only, and its new receipt has them.
		if !e.Project.Checks[ref.Check].Trace || len(u.Was.Widened) > 0 {
			u.Unrecorded = slices.Clone(u.Undeclared)
			for o := range u.Was.Observations() {
				u.Unrecorded = slices.DeleteFunc(u.Unrecorded, func(name string) bool { return name == o.Input.String() })
			}
		}
		audit.Units = append(audit.Units, u)
	}
	return audit, nil
}
