// Package builtin is the table of checkers, and has the suite that they all pass. It touches nothing.
//
// # Adding a checker
//
//  1. Make a folder under `checkers/` with a `New(checkers.Spec) (checkers.Checker, error)`. The interface is in
//     `checkers/checkers.go`. For a checker that reads files itself, copy `checkers/text`: `checkers/internal/inspect`
//     makes its units, and `checkers/internal/options` reads its options.
//  2. Put a small workspace in its `testdata/NAME.suite`, where `NAME` is the value of `use`. It is a txtar archive
//     whose header gives `input`, `old` and `new`: replacing `old` by `new` in `input` must make the check fail.
//  3. Add a row to the table in `checkers/builtin/builtin.go`. Set `UnitPerInput` if each input is checked alone, or
//     else an edit to one reruns them all, and `StartsNoProgram` if it reads them itself.
//
// `go test ./checkers/builtin` then holds it to the common suite: a pass, a failure, a cancellation, an input that
// changes during the run, and a missing input. Describe it for users in docs/documents.md or docs/tests.md, and its
// options in docs/config.schema.json. After fixing a checker that left out an input, raise the `Revision` in its row,
// or the receipts from before the fix still hold.
package builtin
