// Command edits makes seeded edits to a copy of a project, and runs revalidate beside the project's
// own test runner after each.
//
//	go run ./bench/edits -revalidate BIN -out safety.jsonl CHECKOUT
//	go run ./bench/edits -revalidate BIN -mode speed -out speed.jsonl CHECKOUT
//	go run ./bench/edits -summary safety.jsonl speed.jsonl
//
// Safety counts the tests that fail under the plain runner and that revalidate reports as passed.
// Speed times both. Each result is appended to the output as soon as it is known, so a run that is
// cut short still gives figures. The exit code is 1 if a verdict was wrong, and 2 on an error.
//
// The project's tests run with your rights but without a network, on code that was broken at random. Read
// them first, and consider a memory limit: a broken loop can allocate until its timeout.
//
// # Method
//
// It makes one edit at a time to the unedited project. By default 22% are to function bodies, 32% to declarations, 14%
// add shared state, 12% shadow a name, 12% concern reflection, 5% are to data and 3% to the tests. -mix changes those
// shares. The set-up is that of bench/replay.
//
//   - An edit is breaking if the plain runner, without its cache of results, fails a test that did not fail before.
//   - Code that no test executes and names that nothing mentions are left alone, and revalidate runs only after a
//     breaking edit. `-harmless` lifts both limits. Kinds and functions whose edits break nothing are drawn less
//     often.
//   - An edit that hangs the runner is dropped, except in Go. So is one that does not compile in Go or Rust, unless it
//     removes or renames a definition.
//   - Tests that a crash hides from the plain runner are run again by name, if revalidate passed any of them.
//   - A difference counts if the plain runner repeats its verdict twice. A failure of ours that `--retry` clears is
//     listed apart.
//   - revalidate gets a `--budget` of three timeouts.
//
// # The published runs
//
// They had flags such as -seed 11 -edits 50 -timeout 15s. Of the 800 edits, 428 are outside function bodies. These are
// the projects, with the number of breaking edits and of commits that bench/replay -bugs undid:
//
//   - pytest: tkem/cachetools 28d4506 (189, 12), pallets/click 2c8cd3ac (0, 10), carltongibson/django-filter ec717ea1
//     (95, 20), pallets/jinja 5ef70112 (0, 10), pytoolz/toolz 568c2b8 (187, 0).
//   - Go: dustin/go-humanize 4d1d908 (139, 0), hashicorp/hcl 2efc266 (40, 14), spf13/pflag 5fdac2d (84, 12).
//   - vitest: unjs/ufo 11308c0 (66, 15), pmndrs/zustand f094eebe (0, 8).
//   - unittest: cachetools (90), django-filter (33), Python-Markdown/markdown bb50627d (29).
//   - Rust: globset 0.4.9 with -flag --lib (30), dtolnay/semver dda4b83 (25), rapidfuzz/strsim-rs 43d4443 (25), and the
//     workspace of matklad/xshell 52f71ba without tests/compile_time.rs (9). The edits are to literals, conditions,
//     operators and doc tests, or make a function panic. Those that do not compile are dropped.
//   - node-test: delvedor/find-my-way b8f9502 (40). mocha: expressjs/body-parser b1f3d58 (40).
//   - Without the tracer: go-humanize (50), ufo (27), cachetools (60).
package main
