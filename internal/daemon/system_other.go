//go:build !linux

package daemon

import (
	"errors"
	"os/exec"
)

// supported is false where events of different folders may arrive out of order.
const supported = false

func detach(*exec.Cmd) {}

func kill(string) error { return errors.ErrUnsupported }
