//go:build amd64 || arm64

package trace

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"revalidate/internal/stamp"
)

// loading is what the kernel opens, unseen, to run a program.
type loading struct {
	of          stamp.Stamp
	interpreter string // from a #! line
	loader      string // from an ELF header
}

// mostInterpreters is the kernel's limit on scripts that interpret scripts.
const mostInterpreters = 5

func (t *tracer) execute(n *node, argv uint64) {
	if n != nil && filepath.Base(n.path) == "git" && t.isVersionStamp(argv) {
		t.stampers.add(t.thread)
		return
	}
	for range mostInterpreters + 1 {
		if n == nil || n.now.Kind != stamp.File {
			t.look(n, Stat)
			return
		}
		t.look(n, Exec)
		if n.program == nil || n.program.of != n.now || n.changed != 0 {
			n.program = readLoading(n)
		}
		if n.program.interpreter == "" {
			t.checkPrivileges(n)
			if n.program.loader != "" {
				t.look(t.resolve(unix.AT_FDCWD, n.program.loader, lookup{follow: true}), Read)
			}
			return
		}
		n = t.resolve(unix.AT_FDCWD, n.program.interpreter, lookup{follow: true})
	}
}

func readLoading(n *node) *loading {
	l := &loading{of: n.now}
	fd, err := unix.Open(n.path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return l
	}
	defer closeFile(fd)
	readAt := func(offset, size uint64) []byte {
		data := make([]byte, min(size, 1<<16))
		got, _ := unix.Pread(fd, data, int64(offset))
		return data[:max(got, 0)]
	}
	switch head := readAt(0, 256); {
	case bytes.HasPrefix(head, []byte("#!")):
		name := bytes.TrimLeft(head[2:], " \t")
		if end := bytes.IndexAny(name, " \t\n\x00"); end >= 0 {
			name = name[:end]
		}
		l.interpreter = string(name)
	case bytes.HasPrefix(head, []byte("\x7fELF\x02\x01")) && len(head) >= 64:
		const headerSize, interpreterType = 56, 3
		headers := readAt(native.Uint64(head[32:]), headerSize*uint64(native.Uint16(head[56:])))
		for ; len(headers) >= headerSize; headers = headers[headerSize:] {
			if native.Uint32(headers) == interpreterType {
				l.loader = unix.ByteSliceToString(readAt(native.Uint64(headers[8:]), native.Uint64(headers[32:])))
			}
		}
	}
	return l
}

// checkPrivileges notes a program that would gain privileges if it were not traced.
func (t *tracer) checkPrivileges(n *node) {
	var st unix.Stat_t
	if !t.unprivileged || unix.Stat(n.path, &st) != nil {
		return
	}
	differs := func(field string, id uint32) bool {
		ids := procField(procPath(t.thread, "status"), field)
		return len(ids) < 2 || ids[1] != strconv.Itoa(int(id))
	}
	_, noCapabilities := unix.Getxattr(n.path, "security.capability", nil)
	if st.Mode&unix.S_ISUID != 0 && differs("Uid", st.Uid) ||
		st.Mode&unix.S_ISGID != 0 && differs("Gid", st.Gid) ||
		noCapabilities == nil && differs("Uid", 0) {
		t.hinder("it runs " + n.path + ", which loses its privileges when traced")
	}
}

// searchedPath notes the places where we looked in vain for the command's own program.
func (t *tracer) searchedPath(name, found string) {
	if strings.Contains(name, "/") {
		return
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.Join(dir, name) == found {
			return
		}
		if filepath.IsAbs(dir) {
			t.look(t.walk(t.top, t.top, dir+"/"+name, true), Stat)
		}
	}
}
