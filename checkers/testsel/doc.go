// Package testsel is what all test checkers share. It decides which tests to run together, runs
// them through a driver, confirms failures, and works out what each test depends on.
//
// A driver lists tests, describes their source, and runs them while it reports what each touched.
// This package starts no process of its own. It reads the workspace and saves memos.
//
// driver.go has the whole contract with a driver.
//
// A receipt keeps only what its test was seen to use (footprint.go). What that reaches is worked out from the source
// when a digest is needed (core.go), so a name that was absent needs no record, and a new override is noticed.
// division.go says which part of a trace is each test's; a read that cannot be attributed counts for all.
//
// A driver is also a checkers.Tester, in its trial.go, which runs tests without recording. Package evidence uses that
// for old tests.
//
// # Confirming a failure
//
// A test that fails without the tests before it is run again with them, and that verdict stands. This is left out if
// it has passed without them before, or if it is new or rewritten and they take over ten seconds. A second process has
// only the tests that the first left open, and a third has the whole suite if that adds less time than has been spent.
// A test that is known to need its neighbours rests on all that they did, and always runs with them. One that runs for
// another's sake keeps its receipt, unless its verdict differs.
//
// # Shared state
//
// Each write that a test leaves behind is remembered by the variable that leads to it (state.go). A receipt holds only
// for the versions of those writes that it saw.
//
//   - The earlier tests that write what a stale test can reach run before it.
//   - If a changed test writes something else than it did, or is removed, the tests that can reach that run too.
//   - A test that can reach a cache which an earlier one filled rests on the functions that filled it, and on what
//     they read.
//
// A test that changes a file writes to the whole process, where its driver has a trace that is divided by test
// (files.go). Exempt are a path that it both makes and removes, with all below it, and a log, which is a file that no test
// of the process uses without appending to it, and that none reads or replaces.
//
// Caches and counters are exempt as docs/limits.md says, since otherwise nearly every test of a real project would
// rest on every other.
package testsel
