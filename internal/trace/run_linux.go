//go:build amd64 || arm64

package trace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"golang.org/x/sys/unix"
)

// Unavailable says why tracing cannot work here, or returns "" if it can. The
// first call finds out by setting tracing up, which the next traced Run then uses.
func Unavailable() string { return probe() }

var probe = sync.OnceValue(func() string {
	k, err := takeTracingKeeper()
	if err != nil {
		return err.Error()
	}
	k.release()
	return ""
})

func takeTracingKeeper() (*keeper, error) {
	// From then on a listener can let calls go on, and learns when its last process has gone.
	if !kernelAtLeast(5, 9) {
		return nil, errors.New("tracing needs Linux 5.9 or later")
	}
	k, err := takeKeeper(true)
	switch {
	case errors.Is(err, unix.EBUSY):
		return nil, errors.New("tracing cannot be nested, and this process is being traced already")
	case err != nil:
		return nil, fmt.Errorf("tracing was refused: %w", err)
	}
	return k, nil
}

func kernelAtLeast(wantMajor, wantMinor int) bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > wantMajor || major == wantMajor && minor >= wantMinor
}

func run(ctx context.Context, c Command, cmd *exec.Cmd, sink *os.File) (result Result, err error) {
	var untraced string
	switch {
	case c.Watch == nil:
	case c.Linger:
		untraced = "a command that may leave processes running is not traced"
	case Unavailable() != "":
		untraced = Unavailable()
	default:
		k, err := takeTracingKeeper()
		if err == nil {
			return k.run(ctx, c, cmd, sink)
		}
		untraced = err.Error()
	}
	if k, failure := takeKeeper(false); failure == nil {
		result, err = k.run(ctx, c, cmd, sink)
	} else {
		result, err = runDirect(ctx, c, cmd, sink)
	}
	result.Incomplete = untraced
	return result, err
}

// run has the keeper run one command, and then releases or retires it.
func (k *keeper) run(ctx context.Context, c Command, cmd *exec.Cmd, sink *os.File) (Result, error) {
	encoded, err := job{path: cmd.Path, dir: cmd.Dir, args: cmd.Args, env: cmd.Environ(), linger: c.Linger}.encode()
	if err != nil {
		k.release()
		return Result{}, cannotStart(c, err)
	}
	var t *tracer
	if k.supervisor != nil {
		t = newTracer(*c.Watch, k.supervisor)
		t.searchedPath(c.Args[0], cmd.Path)
		k.supervisor.begin(t)
	}
	unfollow := c.Pulse.follow(k.process.Pid)
	keepWaiting := context.AfterFunc(ctx, k.hangUp)
	var exit report
	if err = k.send(encoded, sink); err == nil {
		exit, err = k.receive()
	}
	unfollow()
	lingers := c.Linger && exit.leftovers && !exit.status.Signaled()
	emptied := err == nil
	if exit.leftovers && !lingers {
		_, lost := k.receive()
		emptied = lost == nil
	}
	undisturbed := keepWaiting()
	if !emptied {
		k.abandon()
	} else if !undisturbed {
		k.awaitExit()
	}

	result := resultOf(exit.status)
	if t != nil {
		k.supervisor.end()
		if !emptied {
			t.miss("it left a process behind that could not be ended")
		}
		t.fill(&result)
	}
	if emptied && undisturbed {
		k.finish(lingers)
	}
	if exit.errno != 0 {
		if _, missing := os.Stat(cmd.Dir); missing != nil {
			return Result{}, cannotStart(c, missing)
		}
		return Result{}, cannotStart(c, exit.errno)
	}
	return result, err
}

// finish disposes of a keeper whose command has exited in good order. One with
// lingering children exits by itself: hanging up on it would end them.
func (k *keeper) finish(lingers bool) {
	if lingers {
		k.awaitExit()
	} else {
		k.release()
	}
}
