package watch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"revalidate/internal/engine"
	"revalidate/internal/wire"
	"revalidate/internal/workspace"
)

var errSilent = errors.New("the daemon does not answer; it may be suspended\ncommands work without it, and `revalidate daemon stop` ends it")

// longSilence is how long a daemon may send nothing before it is taken for suspended.
const longSilence = 2 * time.Second

func tell(e *engine.Engine, op string) (workspace.DaemonStatus, error) {
	var request wire.Writer
	request.String(op)
	reply, err := workspace.Call(e.DaemonFolder(), request, longSilence)
	var s workspace.DaemonStatus
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return s, errSilent
	case err != nil: // no socket, or nobody behind it
		return s, nil
	}
	return s, json.Unmarshal([]byte(reply), &s)
}

// DaemonStatus asks the daemon of the workspace at dir about itself.
func DaemonStatus(dir string) (workspace.DaemonStatus, error) {
	e, err := engine.OpenStore(dir)
	if err != nil {
		return workspace.DaemonStatus{}, err
	}
	return tell(e, workspace.OpStatus)
}

// patience bounds the wait for a daemon to start or to end.
const patience = 10 * time.Second

// StopDaemon ends the daemon of the workspace at dir, if there is one, and returns once it has let go.
func StopDaemon(dir string) error {
	e, err := engine.OpenStore(dir)
	if err != nil {
		return err
	}
	was, err := tell(e, workspace.OpStop)
	if errors.Is(err, errSilent) {
		was.Running, err = true, kill(e.DaemonFolder()) // it holds nothing that cannot be read again
	}
	if err != nil || !was.Running {
		return err
	}
	for begun := time.Now(); time.Since(begun) < patience; time.Sleep(2 * time.Millisecond) {
		if release, ok := e.BecomeDaemon(); ok {
			release()
			return nil
		}
		if now, _ := tell(e, workspace.OpStatus); now.Running && now.PID != was.PID {
			return nil // another has taken its place
		}
	}
	return errSilent
}

// StartDaemon returns once a daemon of this build serves the workspace at dir and knows the inputs of
// its receipts, with what it had to say. serve holds the arguments that make this program call Serve.
func StartDaemon(ctx context.Context, dir string, serve []string) (s workspace.DaemonStatus, notices []string, err error) {
	if !daemonSupported {
		return s, nil, errors.New("the daemon works only on Linux; every command works without it")
	}
	e, err := engine.OpenStore(dir)
	if err != nil {
		return s, nil, err
	}
	s, err = tell(e, workspace.OpStatus)
	if errors.Is(err, errSilent) || s.Running && !s.Usable() {
		err = StopDaemon(dir)
	}
	if err == nil && !s.Usable() {
		err = spawn(ctx, e, serve)
	}
	if err != nil {
		return s, nil, err
	}
	// Asking is what makes it watch. A broken config is for the next command to report.
	if warm, err := engine.Open(dir); err == nil {
		_, _ = warm.Status(ctx, engine.Options{})
		notices = warm.Close()
	}
	s, err = tell(e, workspace.OpStatus)
	return s, notices, err
}

// spawn starts a daemon and waits until one answers.
func spawn(ctx context.Context, e *engine.Engine, serve []string) error {
	ended, err := launch(e, serve)
	for begun := time.Now(); err == nil; time.Sleep(2 * time.Millisecond) {
		if answers(e) {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case complaint := <-ended:
			if !strings.Contains(complaint, errRunning.Error()) {
				return fmt.Errorf("the daemon did not start: %s", cmp.Or(complaint, "it ended at once"))
			}
			// It gave way to another, which may be on its way in or on its way out.
			if time.Since(begun) > patience {
				return errors.New("the daemon did not start: one that cannot be reached from here holds its lock")
			}
			if time.Sleep(workspace.Heartbeat); !answers(e) {
				ended, err = launch(e, serve)
			}
		default:
			if time.Since(begun) > 2*patience {
				return errSilent
			}
		}
	}
	return err
}

func answers(e *engine.Engine) bool {
	s, _ := tell(e, workspace.OpStatus)
	return s.Usable()
}

// launch starts a daemon's process. When that ends, the channel has its complaint, if any.
func launch(e *engine.Engine, serve []string) (<-chan string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	cmd := exec.Command(self, append([]string{"-C", e.Workspace().Root()}, serve...)...)
	// It keeps no folder in use, and so must be told where the store is in full.
	cmd.Dir, cmd.Env, cmd.Stderr = "/", append(os.Environ(), "REVALIDATE_CACHE="+e.Store().Dir()), &complaint
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan string, 1)
	go func() {
		_ = cmd.Wait() // its complaint says more
		ended <- strings.TrimPrefix(strings.TrimSpace(complaint.String()), "revalidate: ")
	}()
	return ended, nil
}
