package monitor

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// raisesEvents reports whether dir is on a local file system. On a network or
// FUSE mount, such as a container's view of its host, changes made elsewhere raise no event.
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
