// Package evidence asks three questions of a change: were the tests weakened, was it tested, and are the requirements met.
//
// It reads files, now and as they were, and saves memos. It runs earlier versions of tests and scripts in a copy of the workspace.
//
// It judges by the rules below. docs/evidence.md has their outcomes.
//
// # Terms
//
//   - A new test takes the place of a gone one if it has its name, or is more like it than like any other.
//   - A test asserts nothing if no assertion is left that can be reached, is about more than constants, and is not
//     caught. Helpers in its file, its Go package and other changed test files are followed. A call that is new to it
//     is taken to assert something, except in Go or if it goes into a module that the old version called.
//   - A Rust test whose old version fails is silenced if it has gained a return, a #[cfg], a dropped panic, an unused
//     closure, or a macro named like a standard assertion. So are an item's doc tests if one has no successor that
//     rustdoc asks as much of.
//   - A test backs a commitment that names it, one that names its whole check and is about code that it ran, and a
//     requirement that it cites and that was not reworded.
//   - Failing at the base is no excuse if the change edits a lockfile or Python's requirements, since the base then
//     runs with other packages than it had.
//
// # What is put back
//
// Test code is put back: files named as the runner's tests are, those in folders such as tests and __mocks__, those
// with "test" in their path that import the runner, changed doctests, and Rust's #[test] and #[cfg(test)] items. So is
// test data: other files in such folders or in testdata, snapshots, and files that a test read and only test code
// names. So are the runner's settings, including its part of a manifest.
//
// Nothing runs twice if a change only adds tests, rows, assertions, or imports and helpers with new names. An old test
// that no longer compiles or loads counts as failing, and its neighbours run without it. The copy runs the check's
// setup and the checks whose outputs it needs. It gets two minutes, plus five times what the tests last took.
//
// # Scripts
//
// Scripts are those of a package.json, the targets of make and just with their variables, tox.ini, noxfile.py,
// Taskfile.yml, and files that a command runs by path or hands to an interpreter. A rule that builds a file is none.
//
// # Untested functions
//
// Comments, types that never run, moves between files, test code and bodies such as "..." are exempt.
package evidence
