// Package gotest is the checker behind use = "go-test". Each Go test is a unit, which depends on the
// functions that it executed and the declarations that those name. The package runs the go command and
// test binaries, reads variables, the clock and modules outside the workspace, and writes temporary files.
//
// It selects tests by the rules below, which add to those of package testsel.
//
// Packages are compiled through -overlay with a probe at the start of each function. A test gets what happens from its
// start to its last cleanup. A package is compiled and vetted if its source, or a declaration that it can reach, has
// changed, and linked only if a test is stale. If only other parts of its imports have changed, its (build) unit
// passes once those compile, except in the gate, under -vet=LIST, or where a test rests on whole packages.
//
// # What a test rests on
//
//   - The names that its executed code reaches. A type brings its method set, and a variable its embedded files. A
//     function that is only named counts by its signature.
//   - Start-up: init functions, TestMain, initialisers that call something or can panic, their order, imports that
//     register something, //go:debug lines and redeclared builtins.
//   - The order of its package's tests, though not their number, and any earlier test that wrote a file which it
//     reads.
//   - All variables, if it calls os.Environ, start-up code computes a name, or a fetched package in its binary reads
//     any.
//   - The compiler, go env without paths and proxies, the flags, vendor, and the versions of the modules in its
//     binary.
//   - Line numbers, if it asks for them, spells one out, or uses a fetched package that asks for them, other than one
//     of assertions.
//
// # Shared state
//
// Writes are read from the source of the executed functions. Values are not seen, so nothing counts as a cache or a
// counter. Assigning to a package-level variable writes to it, and so does handing it on or calling its methods,
// unless it is a number, a string, an error or a regexp. Calls such as os.Setenv, flag.Set, http.Handle and
// pkg.Register, and calls into C, write to the process, which every test can notice. In a test file, so do
// http.DefaultClient, expvar, flag.Parse and a call into a fetched package that keeps at most an error.
//
// A test that leaves a file changed writes to the process too. The trace shows that, by the rule of package testsel. Also exempt
// are the go command's cache, and what os.MkdirTemp or os.CreateTemp makes in the system's temporary folder. Without a trace, it
// counts if the test executes a function that changes files through package os, other than by appending, and either
// that function names a package-level variable or the test makes no temporary file or folder.
//
// A test does not reach a variable merely because start-up code names it. It does if start-up may have left another
// way there, such as a closure or a goroutine.
//
// # Widening
//
//   - A test rests on every declaration of its binary if it starts that binary again, starts any process without a
//     tracer, or ran with a failing test under a TestMain that does something afterwards.
//   - A package counts byte for byte, with its local imports, if it has cgo, assembly or //go:linkname, or a fetched
//     module imports it. The first two also bring every C and assembly file of the workspace.
//   - A replaced module outside the workspace, and a package whose .go files are embedded, count byte for byte and
//     have no probes.
//   - No package has probes under -cover or -toolexec, on other systems than Linux, macOS and the BSDs, or if a test
//     fails with them because it counts allocations.
//
// A function without a probe covers no commitment.
package gotest
