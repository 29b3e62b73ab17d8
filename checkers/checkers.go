// Package checkers is the interface between the engine and the kinds of check.
//
// A checker lists units, runs some of them, and says what each depended on. It
// decides nothing about staleness and writes no receipt: the engine adds the
// inputs that the config declares, notices edits made during a run, and stores
// the results. This package itself reads no file.
package checkers

import (
	"context"

	"revalidate/depgraph"
	"revalidate/internal/workspace"
)

// Checker is one configured check. Its methods are called from several goroutines.
// If it is also an io.Closer, it is closed when the command ends.
type Checker interface {
	// Units lists the check's units. It is called by every command, so it must be quick.
	Units(ctx context.Context, w Workspace) ([]depgraph.Unit, error)
	// Batches splits stale units into those that Run is to get together. Batches run side by side.
	Batches(units []depgraph.Unit) [][]depgraph.Unit
	// Run gives verdicts on a batch. A unit that is in no result gets none. Results may also be for other units of the check.
	Run(ctx context.Context, job Job) []Result
}

// Interpreter is a Checker that has inputs of its own: those of kind Fact, Symbol and Facts.
type Interpreter interface {
	// Digest is asked once for each input and Workspace. An input that no longer exists has the absent digest.
	Digest(ctx context.Context, w Workspace, in depgraph.Input) (depgraph.Digest, error)
	// Members lists what an input of kind Facts stands for, to explain a change and to cover a commitment.
	Members(ctx context.Context, w Workspace, in depgraph.Input) []depgraph.Observation
}

// Explainer is an Interpreter with inputs of kind Facts whose members are too many to store.
type Explainer interface {
	// Explains reports whether an input is one of those.
	Explains(in depgraph.Input) bool
	// Explain says how it differs from when it was recorded, as far as that is known.
	Explain(ctx context.Context, w Workspace, in depgraph.Input) []depgraph.Reason
}

// Predictor is a Checker that can tell what a unit may read without running it.
type Predictor interface {
	// Predict returns every file, beyond the declared ones, that could change the
	// unit's verdict or the list of units. The gate calls the unit unaffected if all
	// are as they were at the base. After an error the unit needs a receipt.
	Predict(ctx context.Context, w Workspace, u depgraph.Unit) ([]*depgraph.InputSet, error)
}

// Merger is a Checker that remembers something of all its units, so that it has to learn what other shards saw.
type Merger interface {
	// Merge takes that in from the units' receipts, and reports whether any was new. Their digests may then be others.
	Merge(ctx context.Context, w Workspace, check *depgraph.CheckPlan, history func(*depgraph.UnitPlan) depgraph.History) bool
}

// Workspace is one snapshot of the workspace. Paths are relative to its root, with slashes.
type Workspace interface {
	// Files reads files, regions, globs and variables.
	Files() *workspace.View
	// Declared returns the files and regions that a check's inputs name for a unit, in the config's order.
	Declared(check string, u depgraph.Unit) ([]depgraph.Input, error)
	// Digest returns the digest of any input, and Members what a composite one stands for.
	Digest(in depgraph.Input) (depgraph.Digest, error)
	Members(in depgraph.Input) []depgraph.Observation
	// Holds reports whether all the inputs of a receipt have the digests that it saw.
	Holds(r *depgraph.Receipt) bool
	// WillRun reports whether the command is about to run whatever is stale in a check. Units may
	// then give one that stands for those which are yet to be listed, and leave the listing to Run.
	WillRun(check string) bool
	Memos() Memos
}

// Memos saves a checker from computing a value twice.
type Memos interface {
	// Once returns what compute gives, and calls it once for each key and snapshot. The function [Once] keeps the type.
	Once(key any, compute func() (any, error)) (any, error)
	// Cached returns what compute gives. Later commands reuse the value while the inputs keep their digests.
	Cached(name string, inputs []depgraph.Input, compute func() ([]byte, error)) ([]byte, error)
	// Save stores a value for later commands, and has the units listed again. Load
	// returns it, or nil. The checker has to find out itself whether it is still true.
	Save(name string, value []byte)
	Load(name string) []byte
}

// Once returns what compute gives, and calls it once in a snapshot for each owner, kind of value and name.
func Once[T any](w Workspace, owner any, what, name string, compute func() (T, error)) (T, error) {
	value, err := w.Memos().Once(onceKey{owner, what, name}, func() (any, error) { return compute() })
	typed, _ := value.(T) // a nil interface has no type
	return typed, err
}

type onceKey struct {
	owner      any
	what, name string
}
