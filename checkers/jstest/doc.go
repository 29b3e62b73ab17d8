// Package jstest is the checker behind use = "vitest", "jest", "node-test" and "mocha", a driver for [testsel]. Each test file is a unit.
// The package runs Node, reads variables, modules and folders, and writes temporary files.
//
// It selects test files by the rules below, which add to those of package testsel.
//
// V8's own counters say which functions a file executed. A function inside another is part of it, and those in one
// top-level statement count together. What runs on loading counts for all who load the module: a call, new, reading an
// import, extends, a decorator, an assignment to exports, an import of a package, and any syntax error. Types never
// run, so no test covers one.
//
// # Widening
//
//   - require, import(), an automock, importActual, eval, or a namespace used as a value brings all names in the
//     loaded modules, but still only the executed bodies. So does native ESM, and so do node:test and mocha.
//   - Reading a function's text, or mentioning .stack, brings every byte of the modules concerned.
//   - A module counts byte for byte, and covers no commitment, if it has no source map to its own text, git ignores
//     it, or the grammar cannot read it.
//   - A test in a browser, a type test, and one without jest-circus rest on all that the runner read. So do all tests
//     if global setup or a plugin starts a process.
//   - With isolate: false, singleFork, singleThread or mocha's --parallel, each file rests on all that any file used.
//   - If ts-jest or ts-node checks types, every byte that the compiler read counts. What a loader reads, such as
//     tsconfig.json, counts for all files.
//
// # Mocha
//
// Its files share a process. All of them are always loaded, and what that does counts for all, apart from the tests
// and hooks that their suites declare. After each file, the plugin compares the objects that this can get hold of with
// what they held (plugin/writes.cjs). Where it cannot see them, or that would cost more than it can save, it reports a
// write without a value, so that any change to the file reruns the others. Files, variables and processes that one
// test uses count for all, since a package may keep what it has read.
//
// # Caches
//
// Node's compile cache is on except under mocha, since it saves each worker from compiling the installed packages. Jest's compiled
// modules go to a folder of ours, which is dropped when anything that a compiler read changes; jest alone would miss
// what a plugin reads. Vitest's fsModuleCache is off for the same reason.
//
// # Verdicts
//
// A file that does not load fails, and so does one to which vitest traces an unhandled error. Under mocha, the other
// files are then an error. Under node:test, a file that does not use it is one test, which passes on exit code 0. A
// todo, and a test that an only hides, count as skipped.
package jstest
