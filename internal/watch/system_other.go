//go:build !linux

package watch

import (
	"errors"
	"os/exec"

	"revalidate/internal/workspace"
)

// daemonSupported is false where events of different folders may arrive out of order.
const daemonSupported = false

// raisesEvents cannot tell here. Only `watch` asks, which at worst misses a save.
func raisesEvents(string) bool { return true }

func mountsIn(*workspace.Workspace) mounts { return nil }

func detach(*exec.Cmd) {}

func kill(string) error { return errors.ErrUnsupported }
