// Command replay takes the latest commits of a Go, Rust, Python or JavaScript project through revalidate,
// one after another, beside the project's own test runner.
//
//	go run ./bench/replay -revalidate BIN CHECKOUT          times both, and the runner's best peer
//	go run ./bench/replay -revalidate BIN -bugs CHECKOUT    undoes the code of each commit, and compares verdicts
//	go run ./bench/replay -revalidate BIN -gate CHECKOUT    times the gate beside a full run
//	go run ./bench/replay -revalidate BIN -own CMD CHECKOUT times the config that init writes beside the project's own commands
//	go run ./bench/replay -revalidate BIN -generate 10000   times a no-op on generated Python tests
//	go run ./bench/replay -summary FILE...                  sums up what -out wrote
//
// The project's tests run with your rights, but without a network. The exit code is 1 if a verdict differs, and 2 on an error.
//
// It makes the figures for real commits in docs/performance.md.
//
// # Method
//
// `bench/replay` and `bench/edits` take the checkout of a Go, Rust, Python or JavaScript project whose
// packages are installed. Each side gets its own copy. They need Linux, `unshare`, `ip` and GNU time: the tests run in
// a network namespace that has only loopback.
//
// A replay takes the latest first-parent commits that change code or tests, up to `-to`, after a first run at the
// commit before them. The sides take turns in going first, and `-skip` leaves some out.
//
// The plain runners keep their caches and bytecode. The peers are pytest-testmon, vitest --changed and jest
// --changedSince, against the commit before.
//
//   - CPU time includes all descendants. What a resident helper uses between two runs is added to its side's next run.
//   - Each Go side has its own build cache. All start as copies of one that holds the dependencies, but not the
//     project.
//   - Verdicts come from a second, untimed `go test -json`, from a pytest plugin that writes a line for each test, and
//     from the JSON reports of vitest and jest, whose tests are counted by file. pytest goes on after a collection
//     error.
//   - Except in Rust, changed files are dated back, since `go test` caches no result that rests on a file which is
//     only seconds old.
//   - `-bugs` takes commits that change both code and tests. It runs revalidate at each, undoes all but the tests and
//     the Go dependencies, and compares verdicts. A build or collection error fails the tests that it hides.
//   - `-generate` writes a pytest project with random call graphs, and measures a no-op beside `pytest
//     --collect-only`.
//
// # The published runs
//
// The projects are networkx/networkx, pallets/click, tkem/cachetools, pygments/pygments, carltongibson/django-filter,
// more-itertools/more-itertools, pmndrs/zustand, delvedor/find-my-way, expressjs/express,
// hashicorp/hcl, expr-lang/expr and rapidfuzz/strsim-rs.
//
//   - Under unittest, django-filter ran its runtests.py with Django 5.2, and the others -m unittest.
//   - Rust is compared with cargo test --no-fail-fast.
//   - find-my-way had -runner node-test -flag 'test/[c-h]*.test.js', and express the flags of its own script with a
//     longer timeout. Three files of express fail on both sides.
//   - pygments lacks tests/contrast, which needs another package, and testmon crashes on it. pytest imports some of
//     pygments before it loads a plugin, so all tests rest on every byte of those modules.
//   - On hcl, one test builds a program from the module and finds no packages for that in the cache, since ours have
//     probes. On expr, linking dozens of small packages is a third of the time.
//   - The gate ran with -gate -commits 20 -flag -short on golang/mod, up to fe2ec04. Half of those commits change
//     go.mod, so without receipts nearly everything runs.
//   - The 20 projects for init are rs/xid, golang-jwt/jwt, gorilla/mux, google/go-querystring, uber-go/zap,
//     mahmoud/boltons, python-hyper/h11, dbader/schedule, mdn/django-locallibrary-tutorial, eliben/pycparser,
//     unjs/destr, developit/mitt, bombshell-dev/clack, tinylibs/tinyspy, ai/nanoevents, matklad/xshell,
//     RazrFalcon/pico-args, servo/rust-fnv, kgabis/parson and DaveGamble/cJSON. They were not replayed: each had up to
//     three operators swapped and a space added, one at a time, and exit codes were compared.
//   - To measure without the tracer, build ./internal/scripttest/untraced and put it in front of the benchmark.
package main
