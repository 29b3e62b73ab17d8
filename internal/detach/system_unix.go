//go:build unix

package detach

import (
	"os"
	"strconv"
	"syscall"
)

// attributes also keeps our caller's descriptors from the new process, or a pipe or lock among them would stay open.
func attributes() *syscall.SysProcAttr {
	open, _ := os.ReadDir("/dev/fd") // without the list they stay open until that process ends
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return &syscall.SysProcAttr{Setsid: true}
}
