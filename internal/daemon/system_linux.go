package daemon

import (
	"errors"
	"math"
	"net"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"revalidate/internal/workspace"
)

// detach puts a process out of reach of the terminal's signals, and keeps our
// caller's descriptors from it, or a pipe or lock among them would stay open for hours.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) // old kernels lack it
}

// kill ends the process that listens on the socket in folder, by the id that the kernel gives for it.
func kill(folder string) error {
	conn, err := workspace.Dial(folder)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	file, err := conn.(*net.UnixConn).File()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	peer, err := unix.GetsockoptUcred(int(file.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || peer.Pid <= 0 {
		return errors.New("the daemon does not answer, and its process cannot be seen from here")
	}
	return unix.Kill(int(peer.Pid), unix.SIGKILL)
}
