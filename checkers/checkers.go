// Package checkers is the door between the engine and the kinds of check.
//
// A checker lists units, runs some of them, and says what each rested on. It
// decides nothing about staleness and has no store of its own: the engine adds
// the inputs that the config declares, guards against edits made during a run,
// and writes the receipts.
package checkers

import (
	"context"
	"errors"
	"time"

	"revalidate/depgraph"
)

// Spec is the part of a check's definition that its checker interprets.
type Spec struct {
	Name, Run, Each string
	// Dir is the check's working folder. It is empty for the root.
	Dir string
	// HasInputs says that the check has inputs or optional_inputs.
	HasInputs bool
	// Options are the keys beside "use" that are not common to all checks.
	Options map[string]any
}

// OptionError says that a key of a check's definition is wrong.
type OptionError struct{ Key, Message, Hint string }

func (e *OptionError) Error() string { return e.Message }

// Checker is one configured check. Its methods are called from several goroutines.
type Checker interface {
	// Units lists the check's units. It is called on every run, so it must be quick.
	Units(ctx context.Context, w Workspace) ([]depgraph.Unit, error)
	// Batches splits stale units into the groups that Run is to get. Groups run side by side.
	Batches(units []depgraph.Unit) [][]depgraph.Unit
	// Run judges a group. A unit that is in no result gets no verdict.
	Run(ctx context.Context, h Host, units []depgraph.Unit) []Result
}

// Interpreter is a Checker that has inputs of its own: those of kind Fact, Symbol and Facts.
type Interpreter interface {
	// Digest is asked once for each input and Workspace. An input that no longer exists has the absent digest.
	Digest(ctx context.Context, w Workspace, in depgraph.Input) (depgraph.Digest, error)
	// Members lists what an input of kind Facts stands for, to explain a change and to cover a commitment.
	Members(ctx context.Context, w Workspace, in depgraph.Input) []depgraph.Observation
}

// Divider is a Checker that can make a unit of each file or region in the check's inputs.
type Divider interface {
	// Divides reports whether it does. The inputs then only choose the units, and each rests on its own.
	Divides() bool
}

// Revised is a Checker whose earlier versions left out inputs.
type Revised interface {
	// Revision rises with each such fix. It is part of the check's definition, so older receipts go stale.
	Revision() int
}

// Closer is a Checker that may leave a process running between calls.
type Closer interface{ Close() }

// Workspace is a checker's view of the files. Paths are relative to its root, with slashes.
type Workspace interface {
	// Root returns the absolute path of the workspace.
	Root() string
	// Match returns a unit for each file, region or, after a final slash,
	// folder that glob matches. Each depends on its match. No match is an error.
	Match(glob string) ([]depgraph.Unit, error)
	// Inputs returns the files and regions that a check's inputs name, for one unit or else for all, in the config's order.
	Inputs(check string, u depgraph.Unit) ([]depgraph.Input, error)
	// Excerpt returns the content of a file or region.
	Excerpt(in depgraph.Input) (Excerpt, error)
	// Digest returns the digest of any input, and Members what a composite one stands for.
	Digest(in depgraph.Input) (depgraph.Digest, error)
	Members(in depgraph.Input) []depgraph.Observation
	// Holds reports whether all the inputs of a receipt are as they were. For a Host, that is before the run.
	Holds(r *depgraph.Receipt) bool
	// Derive returns what compute makes of a file's bytes. The value is kept
	// across runs, under the topic, until the file or this program changes.
	Derive(path, topic string, compute func(data []byte) string) (string, error)
	// Remember returns what compute gives. The value is kept across runs, under
	// the name, for as long as the inputs have the digests that they have now.
	Remember(name string, inputs []depgraph.Input, compute func() ([]byte, error)) ([]byte, error)
	// Keep stores a value across runs in place of the last one under that name, and
	// has the units listed again. Kept returns it, or nil. Nothing says that it still holds.
	Keep(name string, value []byte)
	Kept(name string) []byte
	// Once returns what compute gives, and calls it once for each key and Workspace.
	Once(key any, compute func() (any, error)) (any, error)
}

// Excerpt is a file or region on its own.
type Excerpt struct {
	Text []byte // as plain text
	Part []byte // in its file's format
	// Extension is that of Part's format, with its dot.
	Extension string
	// FirstLine is the line of its file on which it begins, or 0 if the format has none.
	FirstLine int
}

// Host runs processes for a checker, within the check's limits.
type Host interface {
	Workspace
	// Dir returns the working folder for a unit's commands.
	Dir(u depgraph.Unit) string
	// Exec runs a command and sees what it reads. It returns a Process even with
	// an error, which says that the command timed out, was stopped or could not start.
	Exec(ctx context.Context, c Command) (*Process, error)
	// Looks returns the paths of the workspace that a process was seen to look at.
	Looks(p *Process) []Look
	// Narrow returns a process to cite in place of p, for units that rest on only some
	// of what it looked at. keep returns the kind that a path is to count as, or 0.
	// The checker answers for the rest, with inputs of its own and with Guard. A result may
	// cite several parts of one process, and each is stored once for all the results that cite it.
	Narrow(p *Process, keep func(path string, kind depgraph.Kind) depgraph.Kind) *Process
	// History yields the receipts of any unit of the check, newest first.
	History(unit string) depgraph.History
	// Guard voids the run if one of these changes from now on, without making them
	// inputs. A checker guards the files behind its own inputs before it reads them.
	Guard(inputs ...depgraph.Input)
	// Parallel calls fn for each index below n, on as many cores as are free.
	Parallel(n int, fn func(i int))
	// Core waits for a core, for work that is not known all at once. The checker
	// holds one from the start, which this grants too. It fails if ctx ends first.
	Core(ctx context.Context, c Claim) (release func(), ok bool)
	// TimeLeft returns what remains of the run's budget, if it has one.
	TimeLeft() (left time.Duration, limited bool)
	// Locate returns the file that a process meant by a path in its output.
	Locate(p *Process, printed string) (string, bool)
}

// Claim asks for a core.
type Claim struct {
	// Rank orders the claims that wait, lowest first.
	Rank int64
	// Borrow accepts the core of a command that Lends. When that wakes, the two
	// compete, so a failure on a borrowed or lent core wants confirming.
	Borrow bool
}

// ErrBudget is the error of units that were not started, since too little time was left. They stay stale.
var ErrBudget = errors.New("it did not fit in the budget")

// ErrTimeout is wrapped by the error of a command that reached the check's timeout.
var ErrTimeout = errors.New("timed out")

// Command is a process to run.
type Command struct {
	Args []string
	Dir  string
	// Env is added to the inherited environment.
	Env []string
	// For lists the units that it judges. What one of them declares is no input of the others.
	For []depgraph.Unit
	// Untraced is for a command whose inputs the checker knows, such as a compiler.
	Untraced bool
	// Scratch is a folder outside the workspace whose files the checker made, and so are no inputs.
	Scratch string
	// Lends lets others borrow its core while all its threads sleep.
	Lends bool
}

// Process is a command that has ended.
type Process struct {
	// ExitCode is meaningful if Signal is empty.
	ExitCode int
	Signal   string
	// Output is stdout and stderr together, cut to its head and tail.
	Output   []byte
	Duration time.Duration
}

// Look is what a process and its children did with a path.
type Look struct {
	Path string
	// IsFile says that it was a regular file, and Written that they changed it.
	IsFile, Written bool
	// Opens counts the times that it was opened for reading or run.
	Opens int
	// Threads are the ids of those that looked. A process's first thread has its id.
	Threads []int
}

// Result is the outcome for one or more units.
type Result struct {
	Units []depgraph.Unit
	// Verdict is set unless Err says why there is none.
	Verdict  depgraph.Verdict
	Err      error
	Log      []byte
	Findings []depgraph.Finding
	// Duration is the time spent on each unit.
	Duration time.Duration
	// Processes are those whose reads are inputs of the units.
	Processes []*Process
	// Read lists further inputs that the checker knows of only now.
	Read []depgraph.Input
	// Common lists more of them, in sets that are stored and checked once for all the results that point to them.
	Common []*InputSet
	// Widened says why the inputs are broader than usual.
	Widened []string
	// Apart says that the units ran without the rest of their group. See [Grouper].
	Apart bool
}

// InputSet is inputs that many units have in common.
type InputSet struct{ Inputs []depgraph.Input }
