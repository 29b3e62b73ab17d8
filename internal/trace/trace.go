// Package trace runs a command, ends its whole process tree, bounds its output and, on Linux,
// records which paths the tree touches. It reports facts; what they mean for a receipt is decided elsewhere.
//
// It starts and signals processes, reads /proc and the memory of its own descendants, and stats the paths that they use.
//
// On Linux, a launcher process starts each command (launcher_*.go). For a traced command the launcher has installed a seccomp
// filter, which suspends each system call of interest until the supervisor (both in seccomp_linux.go) has shown
// it to a tracer (tracer_linux.go). A table of rules (rules_linux.go) says what each call means.
package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"revalidate/internal/stamp"
)

// Command says what to run. It gets no input and no terminal.
type Command struct {
	// Args, Dir and Env are as in os/exec: a bare program name is looked up on
	// our own PATH, and a nil Env is our own environment.
	Args []string
	Dir  string
	Env  []string
	// Watch is nil for an untraced run.
	Watch *Watch
	// Linger leaves background children running after an exit with 0, until the
	// result's End is called. What they print from then on is discarded.
	Linger bool
	// Activity, if set, lets the caller ask about the command while it runs.
	Activity *Activity
	// Verbose keeps VerboseClip of each end of its output.
	Verbose bool
}

// Watch asks for a trace.
type Watch struct {
	// Root is the workspace: absolute, with links resolved.
	Root string
	// OnWrite, if set, is called once per path under Root, before the first
	// Write to it. The tree's file calls wait until it returns.
	OnWrite func(path string)
	// OnLook, if set, is called in the same way at the first look at a regular file under Root.
	OnLook func(path string)
	// OnTouch, if set, is called in the same way before a Touch that is the first change to a regular file under Root.
	OnTouch func(path string)
	// Sockets, if set, is shared by commands whose traces are used together. One may then talk to another's server.
	Sockets *Sockets
	// Divider, if set, is the physical path of a folder. A look at the name N in it begins period N of the trace. The first period is 0.
	Divider string
}

// Result is what became of a command.
type Result struct {
	// ExitCode is -1 if the command died of a signal, which Signal then names, as in "SIGKILL".
	ExitCode int
	Signal   string
	// Output is stdout and stderr, interleaved, and cut to the first and last MiB.
	Output []byte
	// Accesses has one entry per path, sorted. It leaves out /proc, /sys and /dev.
	Accesses []Access
	// Incomplete says why the trace may have missed reads. It is empty if the
	// trace is complete, or none was asked for.
	Incomplete string
	// Interfered means that tracing may have changed what the command did, so
	// only an untraced run gives its verdict. Incomplete then says how.
	Interfered bool
	// End is set if processes linger. It ends them and returns the trace of the whole tree, which this result lacks.
	End func() Result
}

// Op is a set of things done to a path. A "look" is any use of a path that does not change it.
type Op uint8

// The first four are ways to look at a path, and the rest are ways to change it.
const (
	// Stat is any look at metadata or existence, and any look that found nothing.
	Stat Op = 1 << iota
	// Read is opening a file to read it, or giving its content another name.
	Read
	// List is reading a folder's entries.
	List
	// Exec is running a program, directly or as a script's interpreter.
	Exec
	// Write is creating, truncating, opening to write, removing or renaming.
	Write
	// Touch is a change to metadata alone: times, mode, owner, attributes or link count.
	Touch
)

// Access is all that a process tree did to one path.
type Access struct {
	// Path is absolute and physical. Each link on the way to it is an Access of its own.
	Path string
	// Looked holds the looks that could see what was there before the command:
	// all those made until the tree created, truncated, replaced or removed the
	// path. Appending and touching leave old content in place, so later looks count.
	// List always counts.
	Looked Op
	// Changed holds the changes. A call that plainly cannot succeed is only a look.
	Changed Op
	// Opens counts the calls that set Read.
	Opens int
	// Threads are the ids of the threads that looked at a path under Root. If there are too many to list, the last is 0.
	Threads []int
	// Writes counts the calls that set Write, and Appends those of them that opened the file only to add to its end.
	Writes, Appends int
	// Replaced says that one of those calls left nothing of the original content.
	Replaced bool
	// Removed says that the last of those calls took the path away.
	Removed bool
	// FromRoot says that the tree reached the path by way of Root, as with "../shared", and Absolute that it did in another way.
	FromRoot, Absolute bool
	// First is the path's own stamp just before the first call that used it.
	First stamp.Stamp
	// ChangedByOthers is set under Root if the stamp (for a folder, the kind) came to
	// differ from First before the tree itself changed the path.
	ChangedByOthers bool
	// Entries is the sorted union of what the listings of a folder under Root found.
	Entries []Entry
	// Uses says when the tree used the path, if the watch has a Divider. It includes looks at what the tree wrote itself.
	Uses []Use
}

// Use is what was done to a path in one period. Each Exec begins another Use.
type Use struct {
	Period int
	Ops    Op
	// Created says that the path was absent before its first Write, and Removed that the last one took it away.
	Created, Removed bool
}

// Entry is a name in a folder.
type Entry struct {
	Name string
	Kind stamp.Kind
}

// termTimeout is how long a process has between being asked to end and being killed.
const termTimeout = time.Second

// Run runs a command and returns once its whole tree has ended. An error means
// that there is no verdict: the command could not start, or ctx ended. In the
// second case the error wraps ctx's cause, and the result holds the output.
func Run(ctx context.Context, c Command) (Result, error) {
	if len(c.Args) == 0 {
		return Result{}, errors.New("no command to run")
	}
	if ctx.Err() != nil {
		return Result{}, stopped(ctx)
	}
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	dir, err := filepath.Abs(c.Dir)
	if err := cmp.Or(err, cmd.Err); err != nil {
		return Result{}, cannotStart(c, err)
	}
	cmd.Dir, cmd.Env = dir, c.Env
	out, err := newCapture(c.Verbose)
	if err != nil {
		return Result{}, cannotStart(c, err)
	}
	result, err := run(ctx, c, cmd, out.sink)
	result.Output = out.finish(result.End != nil)
	if ctx.Err() != nil {
		if result.End != nil {
			result.End()
		}
		result.End = nil
		return result, stopped(ctx)
	}
	return result, err
}

func stopped(ctx context.Context) error {
	return fmt.Errorf("stopped: %w", context.Cause(ctx))
}

func cannotStart(c Command, err error) error {
	return fmt.Errorf("cannot start %s: %w", c.Args[0], err)
}

// Activity lets the caller of Run ask whether a running command is idle.
type Activity struct {
	// launcher is the process id of the command's launcher while it runs, and otherwise zero.
	launcher atomic.Int64
}

// Asleep reports whether every thread of the command's tree is waiting at this
// moment, and for something other than a core or a disk. Where that cannot be
// told, and before and after the command, it reports false.
func (p *Activity) Asleep() bool {
	launcher := int(p.launcher.Load())
	return launcher != 0 && treeAsleep(launcher)
}
