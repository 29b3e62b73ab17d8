// Package daemon keeps a workspace's file index in memory and up to date, so that commands need not scan.
// It holds the serving process, and the means to start it, stop it and ask for its status.
//
// It listens on a Unix socket in the store, takes a lock and saves the index there,
// starts and kills the serving process, and reads the clock.
package daemon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"revalidate/cache"
	"revalidate/internal/detach"
	"revalidate/internal/wire"
	"revalidate/internal/workspace"
)

// Daemon is the daemon of one workspace, which may or may not be running.
type Daemon struct {
	Workspace *workspace.Workspace
	Store     *cache.Store
}

var (
	errRunning      = errors.New("a daemon is running already")
	errUnresponsive = errors.New("the daemon does not answer; it may be suspended\ncommands work without it, and `revalidate daemon stop` ends it")
)

const (
	// replyTimeout is how long a daemon may send nothing before it is taken to be suspended.
	replyTimeout = 2 * time.Second
	// startStopTimeout bounds the wait for a daemon to start or to end.
	startStopTimeout = 10 * time.Second
	pollInterval     = 2 * time.Millisecond
)

// folder returns the folder of the daemon's socket.
func (d Daemon) folder() string { return d.Store.DaemonDir(d.Workspace.Root()) }

// tryLock takes the lock that the serving process holds, or reports that another process has it.
func (d Daemon) tryLock() (release func(), ok bool) {
	return d.Store.TryLock("daemon\x00" + d.Workspace.Root())
}

// send makes a status or stop request, and returns the status that the daemon replies with.
func (d Daemon) send(op string) (workspace.DaemonStatus, error) {
	var request wire.Writer
	request.String(op)
	reply, err := workspace.Call(d.folder(), request, replyTimeout)
	var s workspace.DaemonStatus
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return s, errUnresponsive
	case err != nil: // there is no socket, or no process listens on it
		return s, nil
	}
	return s, json.Unmarshal([]byte(reply), &s)
}

// Status asks the daemon about itself. It is not an error if none is running.
func (d Daemon) Status() (workspace.DaemonStatus, error) { return d.send(workspace.OpStatus) }

func (d Daemon) usable() bool {
	s, _ := d.Status()
	return s.Usable()
}

// Stop ends the daemon, if it is running, and returns once it has released its lock.
func (d Daemon) Stop() error {
	was, err := d.send(workspace.OpStop)
	if errors.Is(err, errUnresponsive) {
		was.Running, err = true, kill(d.folder()) // it holds nothing that cannot be read again
	}
	if err != nil || !was.Running {
		return err
	}
	for begun := time.Now(); time.Since(begun) < startStopTimeout; time.Sleep(pollInterval) {
		if release, ok := d.tryLock(); ok {
			release()
			return nil
		}
		if now, _ := d.Status(); now.Running && now.PID != was.PID {
			return nil // another daemon has taken its place
		}
	}
	return errUnresponsive
}

// Start returns once a daemon of this build is running, and replaces one that is suspended or of another build.
// serveArgs are the arguments that make this program call [Daemon.Serve].
func (d Daemon) Start(ctx context.Context, serveArgs []string) error {
	// The monitor relies on one queue that holds the events of all folders in order, and only Linux has that.
	if runtime.GOOS != "linux" {
		return errors.New("the daemon works only on Linux; every command works without it")
	}
	s, err := d.Status()
	if errors.Is(err, errUnresponsive) || s.Running && !s.Usable() {
		err = d.Stop()
	}
	if err != nil || s.Usable() {
		return err
	}
	exited, err := d.launch(serveArgs)
	for begun := time.Now(); err == nil && !d.usable(); time.Sleep(pollInterval) {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case message := <-exited:
			if !strings.Contains(message, errRunning.Error()) {
				return fmt.Errorf("the daemon did not start: %s", cmp.Or(message, "it ended at once"))
			}
			// Another daemon holds the lock. It may be starting, or it may be about to end.
			if time.Since(begun) > startStopTimeout {
				return errors.New("the daemon did not start: one that cannot be reached from here holds its lock")
			}
			if time.Sleep(workspace.Heartbeat); !d.usable() {
				exited, err = d.launch(serveArgs)
			}
		default:
			if time.Since(begun) > 2*startStopTimeout {
				return errUnresponsive
			}
		}
	}
	return err
}

// launch starts the serving process. When that exits, the channel receives its error message, which may be empty.
func (d Daemon) launch(serveArgs []string) (<-chan string, error) {
	cmd, err := detach.Command(append([]string{"-C", d.Workspace.Root()}, serveArgs...)...)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	// It runs in "/" so as to keep no folder in use, and therefore needs the store's absolute path.
	cmd.Dir, cmd.Env, cmd.Stderr = "/", append(os.Environ(), "REVALIDATE_CACHE="+d.Store.Dir()), &stderr
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan string, 1)
	go func() {
		_ = cmd.Wait() // its message says more than its exit code
		exited <- strings.TrimPrefix(strings.TrimSpace(stderr.String()), "revalidate: ")
	}()
	return exited, nil
}
