// Package inputs turns a check's declarations, and a process's trace, into inputs.
//
// It reads files through a view of the workspace, and their metadata directly.
// It writes nothing and starts no process.
//
// # Reads and writes
//
// A stat counts as a read of the content, since warm Python, make and go test only stat their sources. A link counts
// by its target. A program counts by its content, and also by its place on PATH if it uses files that lie with it.
// Git's state counts by what it means, so git status changes nothing.
//
// A path that a check writes without having looked at it is no input, and is left out of listings; if another check
// reads it, it counts as an output. A path that it looks for and then makes has to stay as it was left, or be absent.
// A file that two checks update in turn, such as an ignored database, reruns them only when someone else changes it.
//
// Outside the workspace, a path is remembered as ../shared/lib.sh, ~/.gitconfig or /etc/os-release, so that a receipt
// means the right file in another checkout. The network's files in /etc do not count, and nor does what a check writes
// in a temporary folder or a dot folder of the home. With cache = false, nothing outside counts.
//
// # Caches
//
// A folder is a cache if it has a CACHEDIR.TAG and the check wrote there, if it is the __pycache__ of a module that
// the check looked at, or if its tool says so. A check that looks at three or more of the files that it lists and
// passes over others, as a linter does, is not rerun when such a cache comes or goes.
//
// # Batches
//
// With {files}, one process may read a unit's file for another's sake. A file counts for the whole batch if it is
// opened more often than the others, if the script or a file that it reads names it, or if another file in a batch of
// up to eight does. Otherwise there are up to two trials of up to 32 files each, if files seem to name each other,
// share a stem, lie in a folder that the command lists, or number 64 or more. If a trial looks at other files of the
// batch, all count.
//
// # Incomplete traces
//
// A trace is incomplete if work goes through a local socket, a named pipe or System V shared memory, if io_uring is
// used for file names, or if a process mounts, changes its root, makes 32-bit calls or cannot be inspected. The whole
// workspace then counts, with ignored files, except caches, the insides of installed packages and the ignored folders
// that checks write. With no trace at all, so do PATH, the size and time of each program there, and the outside paths
// that the script spells out.
//
// A variable of the user or the CI run counts if its name is a word in a workspace file that the check opens. If it
// opens more than 64, only its scripts and makefiles are searched. With no trace at all, it is taken to open every
// file.
package inputs
