// Package approval finds the changes that need a person's approval, and records approvals and waivers.
//
// It reads files, now and at commits, and runs git. It writes only revalidate.approvals.
//
// Beyond the cases in docs/ci.md, a config needs an approval if it cannot be compared: it was moved, hides one that
// the base has above it, or does not parse at the base. So does removing the config where the gate starts, and moving
// a protected submodule whose earlier commit is missing. A check's timeout and lock are free to change. So is making
// it stricter, by dropping manual, fewer retries, less in ignore_env, or cache = false.
package approval
