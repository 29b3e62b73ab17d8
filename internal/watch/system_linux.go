package watch

import (
	"errors"
	"math"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// daemonSupported is true where one queue holds the events of all folders in order, which sync relies on.
const daemonSupported = true

// raisesEvents reports whether dir is on a local file system. On a network or
// FUSE mount, such as a container's view of its host, others' changes raise none.
func raisesEvents(dir string) bool {
	const zfs = 0x2fc12fc1
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC,
		unix.OVERLAYFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC, zfs:
		return true
	}
	return false
}

// mountsIn returns what is mounted inside a workspace.
func mountsIn(ws *workspace.Workspace) mounts {
	table, _ := os.ReadFile("/proc/self/mountinfo") // without /proc, none is known
	found := mounts{}
	for line := range strings.Lines(string(table)) {
		const id, point = 0, 4
		fields := strings.SplitN(line, " ", point+2)
		if len(fields) <= point {
			continue
		}
		if rel, inside := ws.Relative(mountEscapes.Replace(fields[point])); inside && rel != "" {
			if st, _ := stamp.Of(ws.Absolute(rel)); st.Kind != stamp.Folder {
				rel, _ = workspace.Split(rel)
			}
			found[rel] += fields[id] + " "
		}
	}
	return found
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// detach puts a process out of reach of the terminal's signals, and keeps our
// caller's descriptors from it, or a pipe or lock among them would stay open for hours.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) // old kernels lack it
}

// kill ends the process that listens on the socket in folder, as the kernel names it.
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
