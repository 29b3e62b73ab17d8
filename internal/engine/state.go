package engine

import (
	"cmp"
	"context"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/approval"
	"revalidate/internal/executor"
	"revalidate/internal/plan"
	"revalidate/internal/record"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
)

// State is a result with the values that it was made from, for further
// questions about the same snapshot. It is good until the engine is closed.
type State struct {
	*result.Result
	Snapshot *snapshot.Snapshot
	Planner  *plan.Planner
	Plan     *depgraph.Plan
}

// Planned returns the entries of the plan for a unit of the result.
func (s *State) Planned(u *result.Unit) (*depgraph.CheckPlan, *depgraph.UnitPlan) {
	check := s.Plan.Checks[u.Check]
	return check, check.Find(u.Unit)
}

// ImpactOf returns where some changes to the state's files would lead.
func (s *State) ImpactOf(changes []depgraph.Change) *depgraph.Impact {
	diff := s.Snapshot.Diff(func() []depgraph.Change { return changes }, nil, nil)
	return s.Planner.Impact(s.Snapshot, s.Plan, diff, nil, func(depgraph.Node) bool { return false })
}

// Status reports where the selected units and commitments stand. It runs no check.
func (e *Engine) Status(ctx context.Context, o Options) (*State, error) {
	c, err := e.newCommand(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := c.makePlan(); err != nil {
		return nil, err
	}
	return c.state(), nil
}

// List is like Status, but only lists the units. Its plan has no decisions, and it has no result.
func (e *Engine) List(ctx context.Context) (*State, error) {
	c, err := e.newCommand(ctx, Options{})
	if err != nil {
		return nil, err
	}
	c.planner.ListAll(c.snapshot, c.plan)
	return &State{nil, c.snapshot, c.planner, c.plan}, nil
}

// command has the parts that one call of the engine works with.
type command struct {
	options  Options
	local    *executor.Local
	recorder *record.Recorder
	tools    *record.Tools
	planner  *plan.Planner
	// approvals and waivers are as they were at the start, so a check that rewrites them gains nothing.
	approvals []depgraph.Approval
	waivers   depgraph.Waivers

	// snapshot is the one that the plan's decisions hold for.
	snapshot *snapshot.Snapshot
	plan     *depgraph.Plan
}

// newCommand takes the first snapshot, and selects the checks of the plan.
func (e *Engine) newCommand(ctx context.Context, o Options) (*command, error) {
	c := &command{
		options: o, local: executor.NewLocal(e.Workspace), recorder: record.New(e.Workspace),
		planner: &plan.Planner{Mode: depgraph.Mode{Force: o.Force || o.Audit != nil, Retry: o.Retry, RetryIf: o.RetryIf, Gate: o.Gate, Shard: o.Shard.Count > 0}, Base: o.Base},
	}
	c.tools = &record.Tools{Recorder: c.recorder, Executor: c.local}
	source := &snapshot.Source{
		Context: ctx, Project: e.Project, Workspace: e.Workspace, Store: e.Store, Journal: e.journal, Now: e.Request.Now, Secrets: e.Secrets, Tool: c.tools.Digest,
	}
	if o.Budget > 0 {
		var stop func()
		ctx, stop = context.WithTimeoutCause(ctx, o.Budget, checkers.ErrBudget)
		e.stops = append(e.stops, stop)
	}
	e.Workspace.ParseUntil(ctx)
	c.snapshot = source.Take()
	selection := plan.Selection{Names: o.Names, Tags: o.Tags, Skip: o.Skip}
	if !o.ConfigNames {
		selection.Dir = cmp.Or(e.Request.Dir, ".")
	}
	var err error
	if c.plan, err = c.planner.Select(c.snapshot, selection); err == nil && o.Audit != nil {
		c.plan.RunOnly(o.Audit)
		c.recorder.Audit = true
	}
	return c, err
}

// makePlan reads the approvals, and decides where every unit stands.
func (c *command) makePlan() error {
	source := c.snapshot.Source
	file, err := approval.Load(source.Workspace)
	if err != nil {
		return err
	}
	c.approvals, c.waivers = file.Approvals, depgraph.WaiversAt(file.Waivers, source.Now())
	c.planner.UpdateAll(c.snapshot, c.plan)
	c.mergeShards(nil)
	return nil
}

// state makes the result, and saves what the command has recorded.
func (c *command) state() *State {
	s := &State{c.result(), c.snapshot, c.planner, c.plan}
	c.snapshot.Source.Journal.Flush()
	return s
}
