// Command revalidate reruns the checks whose inputs changed, and says which commitments their receipts back.
//
// This package turns flags into calls and errors into exit codes. It reads the process's arguments,
// variables, clock, terminal and signals, and hands them down as values.
//
// On Windows, the setting below makes a junction a link. Otherwise nothing behind it would be an input.
//
//go:debug winsymlink=0
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"revalidate/internal/agent/install"
	"revalidate/internal/challenge"
	"revalidate/internal/query"
	"revalidate/internal/share"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

const (
	exitHolds       = 0   // everything selected holds
	exitUnproven    = 1   // something does not
	exitUnusable    = 2   // bad usage or config, or the tool could not work
	exitInterrupted = 130 // a signal ended the command
)

// errUnproven ends a command whose report says that something does not hold.
var errUnproven = errors.New("something does not hold")

func main() { os.Exit(execute(os.Args[1:])) }

// tuneCollector puts off the first collection until 16 MB, which most commands never reach.
// A command that does holds a large index, so from then on it gets less room than Go's default.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
		runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, 60)
	}
}

// leaveGitHook unsets the variables that git sets for the hooks of a commit, since they would lead a
// check that uses another repository back to this one. It returns the index that they named.
func leaveGitHook() (index workspace.CommitIndex) {
	file := os.Getenv("GIT_INDEX_FILE")
	if file == "" && os.Getenv("PRE_COMMIT") != "1" {
		return index
	}
	if cwd, err := os.Getwd(); err == nil && file != "" {
		index = workspace.FindCommitIndex(cwd, file)
	}
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"} {
		_ = os.Unsetenv(name)
	}
	return index
}

// leaveGitAlias undoes what git did if it started us as an alias, as hooks have it do: checks must not inherit its variables.
func leaveGitAlias() {
	settings, _, isAlias := strings.Cut(os.Getenv("GIT_CONFIG_PARAMETERS"), "'"+install.GitAlias)
	if !isAlias {
		return
	}
	_ = os.Chdir("./" + os.Getenv("GIT_PREFIX")) // if that folder is gone, the top will do
	for _, name := range []string{"GIT_CONFIG_PARAMETERS", "GIT_DIR", "GIT_WORK_TREE", "GIT_PREFIX"} {
		_ = os.Unsetenv(name)
	}
	if settings != "" {
		_ = os.Setenv("GIT_CONFIG_PARAMETERS", strings.TrimSpace(settings))
	}
}

var errNoCommitIndex = errors.New("git is making a commit from an index of its own, but GIT_INDEX_FILE was unset, so checks cannot see what is being committed\n" +
	"run `revalidate install git` to renew the pre-commit hook, and take any `unset GIT_INDEX_FILE` out of your own")

// lacksCommitIndex reports whether a hook of `git commit -a` or the like has hidden that commit's index.
// Git gives the hooks of every commit the author's date, and holds the index's lock only if the commit has its own.
func (a *app) lacksCommitIndex() bool {
	if a.commitIndex.File != "" || a.env.Get("GIT_AUTHOR_DATE") == "" || a.env.Get("GIT_EXEC_PATH") == "" {
		return false
	}
	dir, _ := filepath.Abs(a.dir)
	_, gitDir, _ := workspace.FindRepository(dir)
	_, err := os.Lstat(filepath.Join(gitDir, "index.lock"))
	return gitDir != "" && err == nil
}

func execute(args []string) int {
	tuneCollector()
	leaveGitAlias()
	commitIndex := leaveGitHook()
	ctx, stop := interruptible()
	defer stop()
	defer trace.Close()
	a := &app{env: os.Environ(), commitIndex: commitIndex}
	_ = os.Unsetenv(share.HeadersVariable) // so that git and other helpers do not inherit the credentials
	root := a.root()
	addBuiltInCommands(root)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err != nil && !errors.Is(err, errUnproven) {
		// The flags may not have been parsed as far as --json.
		a.json = a.json || slices.Contains(args, "--json")
		if printErr := a.printer().Problem(err); printErr != nil {
			fmt.Fprintln(os.Stderr, "revalidate:", err)
		}
	}
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case err == nil:
		return exitHolds
	case errors.Is(err, errUnproven), errors.Is(err, query.ErrNoReceipt), errors.Is(err, challenge.ErrNotPassing):
		return exitUnproven
	}
	return exitUnusable
}

// interruptible returns a context that the first signal ends. A later one ends the process.
func interruptible() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		<-signals
		cancel(errors.New("interrupted"))
		// A launcher such as npm passes on the Ctrl-C that the terminal has sent here too, and that is no second request.
		for first := time.Now(); time.Since(first) < time.Second/2; {
			<-signals
		}
		os.Exit(exitInterrupted)
	}()
	return ctx, func() { cancel(nil) }
}
