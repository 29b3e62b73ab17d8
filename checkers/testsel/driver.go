package testsel

import (
	"context"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/trace"
)

// Language describes the source of one check's tests.
type Language interface {
	// Version changes whenever the answer of any Source may. It is asked by every command, so it parses nothing.
	Version(ctx context.Context, w checkers.Workspace) (depgraph.Digest, error)
	// Source returns the source in a snapshot. It is called once for each snapshot and suite.
	Source(ctx context.Context, w checkers.Workspace, suite string) (Source, error)
}

// Source is the code of one suite in one snapshot. It is safe for concurrent use.
type Source interface {
	// Reach calls visit once for each item that a test with these roots could notice. covers says
	// that the test is evidence for the item's region: it executed the function, or can see the variable or type.
	Reach(roots []Root, visit func(item *Item, covers bool)) error
	// SearchCaches returns the search for a test with these roots.
	SearchCaches(roots []Root) CacheSearch
}

// CacheSearch returns the functions that a test may have been spared by some caches. It follows names from those of the test's
// functions that mention one of their Variables, and from their Functions, through the functions for which ran is true.
type CacheSearch func(caches Caches, ran func(Root) bool) []Root

// Caches has the names of the variables and fields that may hold results, and of the functions that may have a cache around them.
type Caches struct{ Variables, Functions []string }

// Resumable is a Source that can follow the roots which many tests share once for them all.
type Resumable interface {
	// After is Reach, and returns a Source whose Reach goes on from there and leaves out what has been visited.
	After(roots []Root, visit func(item *Item, covers bool)) Source
}

// Suite is the tests that the plain runner runs in one process, where one can affect the next.
type Suite struct {
	// Name tells it from the check's other suites.
	Name string
	// Tests are all that it is known to have, in the plain runner's order.
	Tests []depgraph.Unit
	// Isolated says that its tests cannot affect each other, so that only the stale ones need to run.
	Isolated bool
	// Overlaps says that work which a test starts can go on during later tests, and is then taken for theirs.
	Overlaps bool
	// LittleSaving is the time below which skipping tests is not worth the risk, and so is a tenth of the suite's time. It defaults to a second.
	LittleSaving time.Duration
	// IsSource, if set, tells the files that cover no commitment by being read.
	IsSource func(file string) bool
	// Source has the globs of the files whose every use the driver sees, unless a test starts a process.
	// Without a trace, each test rests on all the other files.
	Source []string
	// Run runs tests in one process, in the plain runner's order. It may be called several times.
	Run func(ctx context.Context, r Request) *Report
}

// Request says which tests to run.
type Request struct {
	Tests []depgraph.Unit
	// Whole says that these are all that the suite has. The process is then to be as like the plain runner's as it can.
	Whole bool
	// WholeIfNew says that all the tests are to run if the process finds any new one.
	WholeIfNew bool
	// LoadAll says that all the files of the suite are to be loaded, also those of which no test runs.
	LoadAll bool
	// Confirming says that an earlier process of this run has reported the failures in full.
	Confirming bool
}

// Report is what one process of a runner did.
type Report struct {
	// Process is nil if none was started.
	Process *checkers.Process
	// Tests, if set, are all that the suite has now, in order.
	Tests []depgraph.Unit
	// Outcomes are in the order in which the tests began. They may include tests that were not asked for.
	Outcomes []*Outcome
	// Err is a failure that belongs to no test. Failed tests keep their verdicts, and the others get none, unless the process was only stopped early.
	Err error
	// Crashed says that the process ended in the middle of a test. The tests without an outcome get another process.
	Crashed bool
	// Common is what every test of the process depends on.
	Common *Activity
	// Loaded, if set, is the loading of all the test files. It says that a request without Whole or LoadAll loads fewer.
	Loaded *Activity
	// Readers says which tests depend on a path of the workspace that the tracer saw. If it is nil, all do.
	Readers func(trace.Access) Readers
	// Looked and Listed count for every test if there is no trace. They are absolute paths, such as those of installed packages.
	Looked, Listed []string
}

// Readers is a set of tests.
type Readers uint8

// The sets of tests that can depend on a traced path.
const (
	// Everyone is for a path that the driver cannot account for.
	Everyone Readers = iota
	// ThoseSeen are the tests whose activities name the path, and the unobserved ones.
	ThoseSeen
	// ThoseSpawning adds the tests that start processes, since a child looked at the path.
	ThoseSpawning
	// Nobody is for the runner's caches, and for paths that the driver has inputs of its own for.
	Nobody
)

// Outcome is how one test ended.
type Outcome struct {
	Unit depgraph.Unit
	// Verdict is set unless Err says why there is none.
	Verdict  depgraph.Verdict
	Err      error
	Log      []byte
	Findings []depgraph.Finding
	Cases    []depgraph.Case
	Duration time.Duration
	// Own is what the test did itself. It may be nil.
	Own *Activity
	// Writes are what it left behind for later tests.
	Writes []Write
	// Suspected are the writes that it or some other tests made. They count for those of them that can reach a slot, or else for all.
	Suspected []*Suspicion
	// Final says that running it with other tests would tell nothing more, or cost another timeout.
	Final bool
	// NeedsNeighbours says that the driver has seen it block without the tests before it.
	NeedsNeighbours bool
	// Misplaced says that it failed for being the last to use something, so that the failure may be a later test's.
	Misplaced bool
}

// Activity is some work that was recorded: that of a test, or work that tests share, such as an import or a fixture.
type Activity struct {
	Roots []Root
	// Files were read or looked for and Lists were listed, by their paths in the workspace. Variables were read.
	Files, Lists, Variables []string
	// Inputs are any others that it depends on.
	Inputs []depgraph.Input
	// Spawns says that it started a process, and Unobserved that it may have done anything that the tracer saw.
	Spawns, Unobserved bool
	// Widened says, for people, why it depends on more than usual.
	Widened []string
	// Links are the activities whose results it used. They may form cycles.
	Links []*Activity
}

// Write is a change to state that outlives a test.
type Write struct {
	// Slot is the variable through which other tests reach the state.
	Slot Slot
	// Via is the name of the field that holds it, if the slot holds it only indirectly.
	Via string
	// Key and Value are digests of the place within the slot and of what was put there. A driver
	// that cannot see values leaves both zero, and any change to the test then counts as another value.
	Key, Value uint64
	// Adds says that nothing was there before. Counts says that a number was raised.
	Adds, Counts bool
	// Caches says that it is known to fill a cache.
	Caches bool
	// FromData says that a file or a variable may have been read to make the value.
	FromData bool
	// Unsure says that it may be the write of another test, which then has it too.
	Unsure bool
	// private says that its test may have read a secret.
	private bool
}

// Suspicion is some writes to one object, which the Slots lead to.
type Suspicion struct {
	Slots  []Slot
	Writes []Write
}

// Slot is a variable, by the File and Selector of its [Item]. Without a File, it is state of the whole process, which any test may notice.
type Slot struct{ File, Selector string }
