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

// executable names the other files that the kernel opens, without a system call, to run a program.
type executable struct {
	of          stamp.Stamp
	interpreter string // from a #! line
	loader      string // from an ELF header
}

// maxInterpreters is the kernel's limit on scripts that interpret scripts.
const maxInterpreters = 5

func (t *tracer) execute(n *node, argv uint64) {
	if n != nil && filepath.Base(n.Path) == "git" && t.isVersionStamp(argv) {
		t.versionGits.add(t.thread)
		return
	}
	for range maxInterpreters + 1 {
		if n == nil || n.now.Kind != stamp.File {
			t.look(n, Stat)
			return
		}
		t.look(n, Exec)
		if n.program == nil || n.program.of != n.now || n.Changed != 0 {
			n.program = readExecutable(n)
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

func readExecutable(n *node) *executable {
	l := &executable{of: n.now}
	fd, err := unix.Open(n.Path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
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
	if !t.unprivileged || unix.Stat(n.Path, &st) != nil {
		return
	}
	differs := func(field string, id uint32) bool {
		ids := procField(procPath(t.thread, "status"), field)
		return len(ids) < 2 || ids[1] != strconv.Itoa(int(id))
	}
	_, noCapabilities := unix.Getxattr(n.Path, "security.capability", nil)
	if st.Mode&unix.S_ISUID != 0 && differs("Uid", st.Uid) ||
		st.Mode&unix.S_ISGID != 0 && differs("Gid", st.Gid) ||
		noCapabilities == nil && differs("Uid", 0) {
		t.markInterference("it runs " + n.Path + ", which loses its privileges when traced")
	}
}

// searchedPath records the folders on PATH in which the command's own program was not found.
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
