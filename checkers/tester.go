package checkers

import (
	"context"

	"revalidate/depgraph"
)

// Tester is a Checker whose units are tests, so that a change can be asked whether it weakened them and whether they ran it.
type Tester interface {
	// Layout tells the runner's files apart. It reads none.
	Layout() Layout
	// Executors returns, for each function, those of the receipts whose tests executed it.
	Executors(receipts []*depgraph.Receipt, functions []Function) [][]*depgraph.Receipt
	// Try runs tests in a copy of the workspace as their runner would, and records nothing of what they use.
	// What cannot be compiled or loaded is a failed unit that Hides the tests. A result without a unit is an error of the run.
	Try(ctx context.Context, job Job, t Trial) []Result
}

// Layout is what a runner's files look like.
type Layout struct {
	// Sources is a glob for the source files of its language, and TestFiles one for the base names of those that hold tests.
	Sources, TestFiles string
	// Libraries are the modules that only test code imports.
	Libraries []string
	// SharesNames says that the test files of a folder are compiled together.
	SharesNames bool
	// SharesSuite says that all test files add to one suite, so that an `only` or a hook at the top of one holds for the others.
	SharesSuite bool
	// Inline says that any source file can have tests among its code.
	Inline bool
	// Settings returns the part of a file that configures the runner, and whether it is such a file.
	Settings func(file string, data []byte) (part string, is bool)
	// ID returns the units and cases of a test, given its name after those of the groups around it.
	ID func(file string, names []string) depgraph.TestID
	// Functions returns those of a source file that have something to execute.
	Functions func(file string, data []byte) []Function
}

// Function is a function in the source, with a digest that leaves out comments and types that never run.
type Function struct {
	File, Selector string
	Digest         depgraph.Digest
}

// Address returns the address of the function's region.
func (f Function) Address() string { return f.File + "#" + f.Selector }

// Trial says which tests to try: all that the runner finds, except some.
type Trial struct {
	// Leave has the units that are not to run.
	Leave map[string]bool
	// Load has the units that are known and are to run, and the files that may hold unknown ones. With LoadAll, any file may.
	Load    map[string]bool
	LoadAll bool
	// Original is the root of the workspace that was copied.
	Original string
}
