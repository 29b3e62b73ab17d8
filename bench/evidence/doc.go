// Command evidence measures how well revalidate gate notices weakened tests, in a Go, Rust, Python or JavaScript project.
//
//	go run ./bench/evidence -revalidate BIN -planted 40 CHECKOUT                breaks code, and silences its tests
//	go run ./bench/evidence -revalidate BIN -before OLD -commits 20 CHECKOUT    takes real commits through the gate
//	go run ./bench/evidence -summary FILE...                                    sums up what -out wrote
//
// The project's tests run with your rights but without a network, and with -planted on code that was broken at
// random. The exit code is 1 if the gate missed a planted request, and 2 on an error.
//
// # Method
//
// `-planted` draws seeded edits until one compiles and fails one to three test functions, twice. It then commits each
// way of silencing those tests, or of rewriting what they expect, on top of the base. A request counts only if the
// plain runner passes on it. The gate starts each with the base's receipts alone, and failing for another reason
// counts as a miss. `-commits` gates first-parent commits against their parents, with receipts kept. The two binaries
// take turns, each with its own copy, store and caches.
//
// The published runs had -planted 40 -ways 6 on go-humanize, cachetools and ufo, with 18 ways to silence a test and 3
// to rewrite it. For real commits, -before was the build of b0dce86, which ran no old tests. The other runners had 49 requests
// under unittest, 18 on rapidfuzz/strsim-rs, 20 on delvedor/find-my-way and 20 on expressjs/body-parser.
package main
