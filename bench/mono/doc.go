// Command mono measures revalidate beside Ninja and other peers on generated
// monorepos, and prints the tables of docs/performance.md. It writes only in a temporary folder.
//
//	go run ./bench/mono [-peers] [-million]
//
// It needs ninja, git and GNU time.
//
// It generates packages of 100 files of 2 KiB, each with one check on `src/*.txt` that appends a line to a log, and
// the same for Ninja. The tools take turns. A time is the median of 11 runs, or of 3 where a run takes seconds. The
// benchmark fails unless the log shows that just the right checks ran.
//
// -peers -node-modules DIR adds Turborepo, Nx and Task, which must be on PATH, and takes about 15 minutes. -server
// HOST:PORT fills an empty store from a shared cache, beside a status that only hashes the files. The published run
// used Bazel's reference worker.
//
// About 20 MB of each figure for memory is there before any work, most of it the mapped binary. A no-op on a million
// files spends about 70% of its time in the kernel's stat.
package main
