//go:build amd64 || arm64

package trace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"revalidate/internal/stamp"
)

// To stamp a binary with its version, the go command runs git, which looks at
// every file in the repository. Counting that would tie each build to all of them.

// isVersionStamp says whether the caller, about to run git, is doing so for a
// version stamp. Until its exec succeeds, a child still shows its parent's program.
func (t *tracer) isVersionStamp(argv uint64) bool {
	if t.programName() != "go" {
		return false
	}
	line, _ := os.ReadFile(procPath(t.thread, "cmdline"))
	if !stampsBinaries(strings.Split(string(line), "\x00")[1:]) {
		return false
	}
	var args []string
	var pointer [8]byte
	for at := argv + 8; len(args) < 8 && t.read(at, pointer[:]); at += 8 {
		arg, ok := t.text(native.Uint64(pointer[:]))
		if !ok {
			break
		}
		args = append(args, arg)
	}
	return isStampQuery(strings.Join(args, " "))
}

// stampsBinaries leaves out generate and tool, which run what the user tells them to.
func stampsBinaries(args []string) bool {
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		if !strings.Contains(args[0], "=") {
			args = args[1:]
		}
		args = args[1:]
	}
	return len(args) > 0 && slices.Contains([]string{"build", "install", "list", "run", "test", "vet"}, args[0])
}

func isStampQuery(args string) bool {
	args = strings.TrimPrefix(args, "-c log.showsignature=false ")
	switch args {
	case "status --porcelain", "log -1 --format=%H:%ct", "show -s --format=%H:%ct",
		"config extensions.objectformat", "tag -l", "version":
		return true
	}
	return slices.ContainsFunc([]string{
		"log --no-decorate -n1 --format=format:%H %ct %D ", "for-each-ref --format",
		"cat-file --end-of-options blob ", "cat-file blob ", "merge-base --is-ancestor ",
	}, func(start string) bool { return strings.HasPrefix(args, start) })
}

// isPackageIndexing says whether an lstat of n only serves to key the go command's
// index of a package, for which it takes in every file of the folder, a README
// as much as a source. The listing has the name. Whatever else go needs of such
// a file, to embed it or to check a cached test, it opens or stats in another way.
func (t *tracer) isPackageIndexing(n *node) bool {
	if n == nil || !n.inside || n.now.Kind != stamp.File || !n.parent.holdsGo {
		return false
	}
	const sources = ".go .c .cc .cpp .cxx .m .h .hh .hpp .hxx .f .for .f90 .s .sx .swig .swigcxx .syso .mod .sum .work .pgo "
	ext := strings.ToLower(filepath.Ext(n.path))
	return (ext == "" || !strings.Contains(sources, ext+" ")) && t.programName() == "go"
}

// stampers are the running gits that answer such queries.
type stampers struct {
	handles []unix.PollFd
	// threads says of each thread met whether it belongs to one. It is emptied
	// whenever one exits, as ids may be reused from then on.
	threads map[int]bool
	roots   []int
}

func (s *stampers) add(pid int) {
	if fd, err := unix.PidfdOpen(pid, 0); err == nil {
		s.handles = append(s.handles, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
		s.roots, s.threads = append(s.roots, pid), map[int]bool{}
	}
}

func (s *stampers) has(thread int) bool {
	if len(s.roots) > 0 {
		s.dropExited()
	}
	if len(s.roots) == 0 {
		return false
	}
	belongs, met := s.threads[thread]
	if !met {
		pid := statusNumber(thread, "Tgid")
		for pid > 1 && pid != os.Getpid() && !slices.Contains(s.roots, pid) {
			pid = statusNumber(pid, "PPid")
		}
		belongs = slices.Contains(s.roots, pid)
		s.threads[thread] = belongs
	}
	return belongs
}

func (s *stampers) dropExited() {
	for {
		if _, err := unix.Poll(s.handles, 0); err != unix.EINTR {
			break
		}
	}
	for i, handle := range slices.Backward(s.handles) {
		if handle.Revents != 0 {
			closeFile(int(handle.Fd))
			s.handles, s.roots = slices.Delete(s.handles, i, i+1), slices.Delete(s.roots, i, i+1)
			clear(s.threads)
		}
	}
}

func (s *stampers) forget() {
	for _, handle := range s.handles {
		closeFile(int(handle.Fd))
	}
	*s = stampers{}
}
