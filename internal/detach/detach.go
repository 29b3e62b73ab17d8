// Package detach starts this program again, as a process that may outlast the one that started it.
package detach

import (
	"os"
	"os/exec"
)

// Command returns a command that is out of reach of the terminal's signals, and has none of our streams.
func Command(args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, args...)
	cmd.SysProcAttr = attributes()
	return cmd, nil
}
