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
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"revalidate/internal/challenge"
	"revalidate/internal/query"
	"revalidate/internal/share"
	"revalidate/internal/trace"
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
