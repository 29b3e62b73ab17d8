//go:build !linux

package daemon

import (
	"errors"
	"os/exec"
)

func detach(*exec.Cmd) {}

func kill(string) error { return errors.ErrUnsupported }
