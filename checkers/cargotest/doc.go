// Package cargotest is the checker behind use = "cargo-test", a driver for [testsel]. Each test is a unit, and so are the doc tests of each item.
// The package runs cargo, rustdoc and test programs, reads source, and writes temporary files.
//
// It selects tests by the rules below, which add to those of package testsel.
//
// The workspace's own crates are compiled with -C instrument-coverage. Each test program is a suite. A test is named
// by the file of its module, or by its crate's root if several programs share it or #[path] has moved it. Only the
// programs can list their tests, so after an edit beyond function bodies even a query has cargo build them.
//
// # What a test rests on
//
//   - The functions that it executed, and the signatures, constants, statics, const fn and macro_rules! that those
//     name. Names are not resolved, so new means every new.
//   - The rest of its crate and of the workspace's libraries that it links: types, traits, impl headers, use, mod,
//     macro calls outside functions, functions under an attribute macro, and included files. What is under
//     #[cfg(test)] counts only for unit tests.
//   - Manifests, Cargo.lock, cargo's config, the toolchain and all variables.
//   - Build scripts, procedural macros and their libraries, byte for byte, with what a script names in
//     rerun-if-changed, or else its whole package.
//
// A doc test also rests on the examples of modules and types, the bodies of async functions and of those that return
// impl Trait, and all files that doc tests read.
//
// A test writes to each static that its functions name, unless that is plain data. It writes to the process if it
// calls set_var, set_current_dir, set_hook, or a function named like init, try_init or install. It does so too if
// a static of a dependency changes while it runs, or has come to point to data, which may change unseen. All tests
// do if a dependency is native, or if the program has dependencies and can set the environment or the working folder.
// So does one that leaves a file changed, by the rule of package testsel.
//
// The verdicts of a test program come from libtest's --logfile, since a child process can print anything.
//
// # Widening
//
//   - A macro or derive that is neither the standard library's nor a local macro_rules! brings all constants, statics
//     and macros.
//   - line!, Location::caller, a backtrace or a string that ends in .rs brings every byte of the program's source.
//   - Starting a process, or opening a file in target, brings every byte that was compiled.
//   - A doc test with its own main, or one that edition 2024 merges, rests on all that ran with it, and covers no
//     commitment.
//   - There are no counters outside Linux, with remapped paths, under RUSTC_WORKSPACE_WRAPPER, or if the toolchain
//     refuses them. Every compiled byte then counts, no function is covered, and tests run side by side.
package cargotest
