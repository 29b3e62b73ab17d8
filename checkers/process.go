package checkers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/environ"
	"revalidate/internal/shell"
	"revalidate/internal/trace"
)

// Command is a process to run.
type Command struct {
	Args []string
	// Dir is relative to the workspace's root.
	Dir string
	// Env is added to the inherited environment.
	Env []string
	// For lists the units that it checks. What one of them declares is no input of the others.
	For []depgraph.Unit
	// Untraced is for a command whose inputs the checker knows, such as a compiler.
	Untraced bool
	// Scratch is a folder outside the workspace whose files the checker made, and so are no inputs.
	Scratch string
	// Lends lets others borrow its core while all its threads sleep.
	Lends bool
	// Verbose keeps far more of its output, for a checker that parses it.
	Verbose bool
	// Divider divides its trace into periods, as in [trace.Watch].
	Divider string
}

// Resolve returns the command as it is started in the workspace at root, with the variables in env.
// linger says that its background processes are to outlast it.
func (c Command) Resolve(root string, env environ.Env, programs shell.Finder, linger bool) (trace.Command, error) {
	dir := filepath.Join(root, c.Dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || c.Dir == ".." || strings.HasPrefix(c.Dir, "../") {
		return trace.Command{}, fmt.Errorf("its working folder, %s, is not a folder of the workspace", c.Dir)
	}
	args, further, err := programs.Resolve(c.Args, linger)
	return trace.Command{Args: args, Dir: dir, Env: env.With("PWD=" + dir).With(c.Env...).With(further...), Linger: linger, Verbose: c.Verbose}, err
}

// ErrTimeout is wrapped by the error of a command that reached the check's timeout.
var ErrTimeout = errors.New("timed out")

// Process is a command that has ended.
type Process struct {
	// ExitCode is meaningful if Signal is empty.
	ExitCode int
	Signal   string
	// Output is stdout and stderr together, cut to its head and tail.
	Output   []byte
	Duration time.Duration
	// Trace has what it and its children did with each path. Incomplete, if set, says why that may lack reads.
	Trace      []trace.Access
	Incomplete string
	// Announced, unless it is nil, stands in for a Trace that could not be taken. It has the Path and Looked of what
	// a runner's own recorder saw. Source has the globs of the files that cannot have been read unseen.
	Announced []trace.Access
	Source    []string
	// Origin names the machine that it ran on, if that is not this one.
	Origin string

	// End is set while background processes linger. It ends them, and only then is the Trace there.
	End func()

	// Whole, Among and Keep are set by Narrow.
	Whole *Process
	Among []string
	Keep  func(path string, kind depgraph.Kind) depgraph.Kind
}

// Narrow returns a process to put in a result in place of p, for units that depend on only part of its
// trace. keep returns the kind that a path is to count as, or 0 to drop it. The checker answers for what
// it drops, with inputs of its own and with Guard. Each part is stored once, however many results have it.
// If any paths are given, keep drops all others, so it need not be asked about them.
func (p *Process) Narrow(keep func(path string, kind depgraph.Kind) depgraph.Kind, among ...string) *Process {
	part := *p
	part.Whole, part.Among, part.Keep = p, among, keep
	return &part
}
