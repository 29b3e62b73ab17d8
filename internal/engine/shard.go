package engine

import (
	"slices"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/share"
)

// split leaves only the shard's own part of the plan to run.
//
// Other shards may have ended already, and stored or shared their receipts. Until the split is made the
// planner does not see those, so that every shard starts from the same plan whenever it begins.
func (r *runner) split() {
	c := r.command
	if r.server != nil {
		r.fetchAllShared()
	}
	c.plan.Split(c.options.Shard, func(check *depgraph.CheckPlan, u *depgraph.UnitPlan) time.Duration {
		if last := depgraph.Newest(c.history(r.server, check, u)); last != nil {
			return last.Duration
		}
		return 0
	})
	if c.planner.StopHiding() {
		c.planner.UpdateAll(c.snapshot, c.plan)
		c.mergeShards(nil)
	}
}

// hideSiblingShards marks the receipts of a shard as its own, and hides those of its siblings from the planner.
func (c *command) hideSiblingShards() {
	files := depgraph.WholeWorkspace()
	for _, check := range c.snapshot.Source.Project.Config.Checks {
		for _, output := range check.Outputs {
			files = files.With(depgraph.ExcludeGlob, depgraph.ForAnyUnit(output))
		}
	}
	digest, _ := c.snapshot.Digest(files) // with any other digest, fewer receipts are hidden
	c.recorder.Shard = c.options.Shard.Origin(digest)
	c.planner.Hide(func(r *depgraph.Receipt) bool { return depgraph.SameSplit(c.recorder.Shard, r) })
}

// history returns a unit's receipts here, and then those in the shared cache, which may be nil.
func (c *command) history(shared *share.Server, check *depgraph.CheckPlan, u *depgraph.UnitPlan) depgraph.History {
	return func(yield func(*depgraph.Receipt) bool) {
		for r := range c.planner.History(check, u) {
			if !yield(r) {
				return
			}
		}
		c.planner.Visible(shared.History(depgraph.Ref{Check: check.Name, Unit: u.Name}))(yield)
	}
}

// mergeShards shows the checkers the receipts of shards, which hold only once they have. If any learns from that, the plan is made again.
func (c *command) mergeShards(shared *share.Server) {
	learned := false
	for check := range c.plan.All() {
		merger, merges := c.snapshot.Source.Project.Checks[check.Name].Checker.(checkers.Merger)
		if merges && slices.ContainsFunc(check.Units, func(u depgraph.UnitPlan) bool { return u.Decision.State == depgraph.Stale }) {
			learned = merger.Merge(c.snapshot.Source.Context, c.snapshot, check, func(u *depgraph.UnitPlan) depgraph.History { return c.history(shared, check, u) }) || learned
		}
	}
	if learned {
		c.snapshot = c.snapshot.Source.Of(c.snapshot.Files())
		c.planner.UpdateAll(c.snapshot, c.plan)
	}
}
