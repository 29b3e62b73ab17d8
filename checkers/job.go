package checkers

import (
	"context"
	"errors"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
)

// Job is a batch of units, with what a checker needs to run them.
type Job struct {
	// Workspace is the snapshot from before the run.
	Workspace
	Host
	Units []depgraph.Unit
	// Dir is the working folder of the first unit.
	Dir string
	// Together is set by the gate. The units are then whole groups, and each group has to run as the plain runner would run it.
	Together bool
	// All says that the command is about all the units of the check, and not just some that were named.
	All bool
	// Shard says that other machines run the rest of them.
	Shard bool
	// Untraced says that no process of the job will be traced.
	Untraced bool
	// Start is the time from which a change to an input voids the run.
	Start stamp.Time
}

// Host runs processes for a checker, within the check's limits.
type Host interface {
	// Exec runs a command and traces what it reads. It returns a Process even with
	// an error, which says that the command timed out, was stopped or could not start.
	Exec(ctx context.Context, c Command) (*Process, error)
	// Core waits for a free core, for work that is to run in parallel. The job has
	// one from the start, which this grants too. It fails if ctx ends first.
	Core(ctx context.Context, c Claim) (release func(), ok bool)
	// Guard voids the run if one of these changes from now on, without making them
	// inputs. A checker guards the files behind its own inputs before it reads them.
	Guard(inputs ...depgraph.Input)
	// History yields the receipts of any unit of the check, newest first.
	History(unit string) depgraph.History
}

// Claim asks for a core.
type Claim struct {
	// Rank orders the claims that wait, lowest first.
	Rank int64
	// Borrow accepts the core of a sleeping command that Lends. When that wakes, the two
	// compete, so a failure on a borrowed or lent core should be confirmed by another run.
	Borrow bool
}

// Result is the outcome for one or more units.
type Result struct {
	Units []depgraph.Unit
	// Verdict is set unless Err says why there is none.
	Verdict  depgraph.Verdict
	Err      error
	Log      []byte
	Findings []depgraph.Finding
	Cases    []depgraph.Case
	// Duration is the time spent on each unit.
	Duration time.Duration
	// Processes are those whose reads are inputs of the units.
	Processes []*Process
	// Read lists further inputs that the checker knows of only now. Common lists more
	// of them, in sets that are stored and checked once for all the results that share them.
	Read   []depgraph.Input
	Common []*depgraph.InputSet
	// Widened says, for people, why the inputs are broader than usual.
	Widened []string
	// Apart says that the units ran without the rest of their group, and Coupling how they depend on other tests.
	Apart    bool
	Coupling depgraph.Coupling
}

// ErrBudget is the error of units that were not started, since too little time was left. They stay stale.
var ErrBudget = errors.New("it did not fit in the budget")

// ErrGone is the error of units that the run has shown not to exist. The checker has saved a list without them.
var ErrGone = errors.New("it no longer exists")

// Unstarted reports whether the checker left the result's units out for lack of time.
func (r Result) Unstarted() bool { return len(r.Processes) == 0 && errors.Is(r.Err, ErrBudget) }
