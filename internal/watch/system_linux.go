package watch

import (
	"syscall"

	"golang.org/x/sys/unix"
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

// detached puts the daemon out of reach of the terminal's signals.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
