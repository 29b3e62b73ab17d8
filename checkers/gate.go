package checkers

import (
	"context"

	"revalidate/depgraph"
)

// Grouper is a Checker whose units the plain runner would run in one process,
// where one can spoil things for the next. When any unit of a group has to run,
// the gate runs the whole group.
type Grouper interface {
	// GroupOf names a unit's group, such as its package or file. An empty name is no group.
	GroupOf(u depgraph.Unit) string
	// RunTogether is Run for the gate. It gets whole groups, which Batches must
	// not split, and gives the verdicts of running each as the plain runner would.
	RunTogether(ctx context.Context, h Host, units []depgraph.Unit) []Result
}

// Foreseer is a Checker that can tell what a unit may depend on without running
// it. The gate calls a unit unaffected if all that is as it was at the base.
type Foreseer interface {
	// Foresee returns every file that could change the unit's verdict, or make it
	// a unit, beyond its Inputs and what the config declares. That includes the
	// files and globs from which the list was worked out. The inputs are of kind
	// File, Region, Glob, Output or Listing, or Program for a path outside the
	// workspace. An InputSet that many units point to is compared once.
	//
	// No sets mean that nothing else in a diff can affect the unit. An error
	// says why the checker cannot tell, and the unit then needs a receipt.
	Foresee(ctx context.Context, w Workspace, u depgraph.Unit) ([]*InputSet, error)
}
