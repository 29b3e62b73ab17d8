package main

// These are the longer help texts. They hold the details that the manual leaves to --help.
const (
	namesHelp = `A NAME is a check, some of its units (CHECK:PATTERN) or a commitment. It may also be a test file, a
folder of tests or a runner's id, such as tests/test_a.py::test_b or TestRound/negative. A path is
read from the current folder, then from the workspace, then from each check's dir. A name that
matches nothing is exit code 2, and a pattern that matches nothing is an error of its check.`

	runHelp = `run reruns the units (tests, files or whole checks) whose inputs have changed. Those that failed
last time start first, and then the slowest.

With --budget, the quickest go first, and a unit that last took longer than is left does not start.
Without -j, a Go package whose tests sleep lends its core to the next.`

	gateHelp = `gate is run for CI. It also runs manual checks and remembered failures, and runs tests together as
their plain runner would. It does not use the daemon, or a store that git tracks. Tests and scripts
that changed are also run as the base had them, and one that would now fail and was silenced needs
an approval.

The base comes from --base, the CI event, or else the default branch, which is the first of
origin/HEAD, origin/main, origin/master, main and master. In CI, a branch's name means the remote's
branch. If the base cannot be read, gate runs nothing and exits with 2.

Where the base is trusted to have passed, a unit that the change cannot affect is not run. It does
run if it last failed, if a program or variable has changed since, or if its check has env, tools,
setup, teardown or cache = false.`

	watchHelp = `watch runs what is stale, and does so again shortly after each save, until Ctrl-C. It rereads the
config when that changes. Changes that raise no event, such as an upgraded tool, are looked for
every two seconds, or less often in a large workspace. A change on the network starts no run, even
for a check with cache = false.

A terminal gets a live view, and a pipe the report of each run. With --json, each line is an event:
started, running, result or error.`

	statusHelp = `status says what holds and what is stale, without running a check. It does run the commands in
tools, and may start a test runner to list its tests.`

	reportHelp = `report writes what status would say. The HTML page loads nothing, and has the commitments with their
tests and code, a graph, the logs and the time saved. JUnit has a case for each unit, commitment and
remark on the evidence; what neither passes nor fails is skipped. SARIF has up to 5,000 findings.`

	whyHelp = `why says what changed under a NAME or, if nothing did, what it rests on. For an ADDRESS, which is a
file, folder, glob or FILE#REGION, it lists the units that rest on it and the commitments about it.
A test file is taken as a NAME, so write 'FILE#*' for what rests on it. why exits with 0 whatever
the state.`

	logHelp = `log prints the output of the last run of a check or unit, also if that timed out, and exits with 1
if there is none. Long output is cut to its first and last MiB, and the lines between them that read
like a failed assertion.`

	affectedHelp = `affected runs nothing. It goes by what each unit declares and last read, so it may list more than a
run would rerun. A check that has never run here may read anything, and is marked so.`

	approveHelp = `approve accepts a check, test, commitment, file, folder, protect or ignore_env as it is now, or its
absence. A test file or a glob accepts several tests. The approval goes into revalidate.approvals;
commit that with the change. It covers this exact state, and only in the change that brings it.`

	waiveHelp = `waive lets a commitment, a check or some units (CHECK:PATTERN) fail through the given day. For a
commitment, it also excuses the units that do not pass at this moment. The waiver goes into
revalidate.approvals, and is named in every report.`

	auditHelp = `audit reruns units whose receipts hold, traces them even if they have trace = false, and records the
new verdicts. It exits with 1 if a verdict differs, if a unit reads a file that its receipt does not
rest on, or if there is no receipt to audit. A manual check is audited only when named.`

	challengeHelp = `challenge NAME damages each region that a commitment is about, in a copy of the workspace, until one
of its checks fails or hangs. It exits with 1 and names each region where none did. Checks that
reach outside the repository by a relative path cannot be challenged.

With --base, it negates conditions, changes operators and literals, drops calls and returns early in
the changed lines, and runs the tests that execute them. It exits with 1 if damage went unnoticed or
a changed function is untested.`

	initHelp = `init finds the project's own commands in its scripts, Makefile, CI and tool configs, and writes
revalidate.toml. It runs none of them, and exits with 2 if this folder has a config. A command that
may rewrite files or not end is written commented out, with the reason; remove the "# " from its
lines to use it.

It skips what git ignores, folders with a config of their own, names that start with . or _, and
folders such as node_modules, vendor, testdata and examples.`

	cacheHelp = `The store is the folder .revalidate, or the one that REVALIDATE_CACHE names. A run that leaves it
over REVALIDATE_CACHE_SIZE (1GiB by default) shrinks it to about half. The oldest receipts go first,
and one that holds may lose its log but not its verdict.`

	mergeHelp = `merge adds the receipts and logs of other stores to this one, and does not change them. Each DIR is
a .revalidate folder, or one that REVALIDATE_CACHE named. A failure in one store is not hidden by a
pass on the same inputs in another.`

	daemonHelp = `The daemon keeps the hashes of files in memory, on Linux only. Commands use it if it is running, and
still decide and run checks themselves. A command in a container needs a daemon in that container.

It takes an inotify watch for each folder and file, up to half the system's limit, or
REVALIDATE_MAX_WATCHES. What it cannot watch, such as files on an overlay or a network file system,
is checked on disk each time, so there it saves little.`
)
