// Package python is the driver behind use = "pytest" and use = "unittest". Each test is a unit. The package runs Python, reads
// variables and folders, writes temporary files and removes out-of-date bytecode from the workspace.
//
// It selects tests by the rules below, which add to those of package testsel.
//
// No code is rewritten. A file is collected again when its tests are stale or an edit could change them or keep it
// from loading, and every file is when one comes or goes. A test whose id differs from run to run is new each time.
// Only the first three failures of a run get pytest's traceback, since Python's is far quicker to make.
//
// # What is recorded
//
//   - A statement that is no definition, import or assignment counts for all who load its module. So does an import
//     from outside the standard library, and a call that may change an installed package.
//   - A decorator or metaclass that only fills a table of the project's counts for the tests that can reach that
//     table.
//   - A module or file that an installed package loads, as Django does routes and templates, counts for each later
//     test that enters that part of the package.
//   - Variables that the project reads count for that test, and those that the runner or a library reads count for
//     all.
//
// Shared state is what the project's variables, classes, closures, parameters and shared fixtures lead to, and the
// public names of the installed modules that it imports. It also takes in the environment, the working folder,
// sys.path, stand-ins in sys.modules, functions' defaults and code, the locale, the decimal context, the settings
// of loggers, and the files that a test leaves outside a temporary folder of its own. An import that changes any of it counts for all tests. What a fixture changes in an installed package
// and puts back does not count.
//
// # Widening
//
//   - Reading a frame's line brings every byte of the modules whose functions ran. Reading source or bytecode,
//     forking, or setting a profiler brings every byte of the loaded modules.
//   - Reaching an installed package, or a class derived from the standard library, brings all methods of the classes
//     that it could be given.
//   - A thread that outlives a test brings all that ran while it lived.
//   - A module that git ignores or the grammar cannot read counts byte for byte, and covers no commitment.
//
// # unittest and Django
//
// A script such as manage.py counts byte for byte, and so does the file of a doctest. If setUpClass or setUpModule
// fails or skips, so does each of its tests; a failing teardown fails the last. What Django loads at start-up counts
// for all tests by name. Committed rows, the local-memory cache and the receivers of signals are shared state that any
// test can reach.
package python
