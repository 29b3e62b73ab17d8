package watch

import (
	"bytes"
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

var errSilent = errors.New("the daemon does not answer; it may be suspended. Commands work without it")

func tell(e *engine.Engine, op string) (workspace.DaemonStatus, error) {
	var request wire.Writer
	request.String(op)
	reply, err := workspace.Call(e.DaemonFolder(), request)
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
	if was, err := tell(e, workspace.OpStop); err != nil || !was.Running {
		return err
	}
	for begun := time.Now(); time.Since(begun) < patience; time.Sleep(2 * time.Millisecond) {
		if release, ok := e.BecomeDaemon(); ok {
			release()
			return nil
		}
	}
	return errSilent
}

// StartDaemon returns once a daemon of this build serves the workspace at dir and
// knows the inputs of its receipts. serve holds the arguments that make this program call Serve.
func StartDaemon(ctx context.Context, dir string, serve []string) (workspace.DaemonStatus, error) {
	if !daemonSupported {
		return workspace.DaemonStatus{}, errors.New("the daemon works only on Linux; every command works without it")
	}
	e, err := engine.OpenStore(dir)
	if err != nil {
		return workspace.DaemonStatus{}, err
	}
	s, err := tell(e, workspace.OpStatus)
	if err == nil && s.Running && !s.Usable() {
		err = StopDaemon(dir)
	}
	if err == nil && !s.Usable() {
		err = spawn(e, serve)
	}
	if err != nil {
		return workspace.DaemonStatus{}, err
	}
	// Asking is what makes it watch. A broken config is for the next command to report.
	if warm, err := engine.Open(dir); err == nil {
		_, _ = warm.Status(ctx, engine.Options{})
		warm.Close()
	}
	return tell(e, workspace.OpStatus)
}

func spawn(e *engine.Engine, serve []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	cmd := exec.Command(self, append([]string{"-C", e.Workspace().Root()}, serve...)...)
	// It keeps no folder in use, and so must be told where the store is in full.
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "REVALIDATE_CACHE="+e.StoreFolder())
	cmd.Stderr, cmd.SysProcAttr = &complaint, detached()
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for begun := time.Now(); time.Since(begun) < patience; time.Sleep(2 * time.Millisecond) {
		if s, _ := tell(e, workspace.OpStatus); s.Usable() {
			return nil
		}
		select {
		case <-ended:
			// Of two that start at once, one gives way to the other.
			if text := strings.TrimSpace(complaint.String()); !strings.Contains(text, errRunning.Error()) {
				return fmt.Errorf("the daemon did not start: %s", strings.TrimPrefix(text, "revalidate: "))
			}
		default:
		}
	}
	return errSilent
}
