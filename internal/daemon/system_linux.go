package daemon

import (
	"errors"
	"net"

	"golang.org/x/sys/unix"

	"revalidate/internal/workspace"
)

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
