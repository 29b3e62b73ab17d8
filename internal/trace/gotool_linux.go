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

// stampsBinaries reports whether these arguments of the go command make it stamp a version.
// It leaves out generate and tool, which run what the user tells them to.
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

// isPackageIndexing reports whether an lstat of n only serves to compute the key of the go command's package index.
// For that, go stats every file of the folder, even a README, whose name the listing has recorded already.
// If go needs more of such a file, to embed it or to check a cached test, it opens or stats it in another way.
func (t *tracer) isPackageIndexing(n *node) bool {
	if n == nil || !n.inside || n.now.Kind != stamp.File || !n.parent.holdsGo {
		return false
	}
	const sources = ".go .c .cc .cpp .cxx .m .h .hh .hpp .hxx .f .for .f90 .s .sx .swig .swigcxx .syso .mod .sum .work .pgo "
	ext := strings.ToLower(filepath.Ext(n.Path))
	return (ext == "" || !strings.Contains(sources, ext+" ")) && t.programName() == "go"
}

// versionGits are the running git processes that answer such queries. Their accesses are ignored.
type versionGits struct {
	pidfds map[int]int // by process id
	// threads caches whether a thread belongs to one of them. It is emptied
	// whenever one exits, as ids may be reused from then on.
	threads map[int]bool
}

// add takes in a process that is not yet among them.
func (g *versionGits) add(pid int) {
	if fd, err := unix.PidfdOpen(pid, 0); err == nil {
		g.pidfds[pid], g.threads = fd, map[int]bool{}
	}
}

// has reports whether a thread belongs to one of these processes or to a descendant of one.
func (g *versionGits) has(thread int) bool {
	for pid, fd := range g.pidfds {
		if exited := poll(fd, unix.POLLIN, 0) != 0; exited {
			closeFile(fd)
			delete(g.pidfds, pid)
			clear(g.threads)
		}
	}
	if len(g.pidfds) == 0 {
		return false
	}
	belongs, known := g.threads[thread]
	if !known {
		for pid := statusNumber(thread, "Tgid"); pid > 1 && pid != os.Getpid() && !belongs; pid = statusNumber(pid, "PPid") {
			_, belongs = g.pidfds[pid]
		}
		g.threads[thread] = belongs
	}
	return belongs
}

func (g *versionGits) close() {
	for _, fd := range g.pidfds {
		closeFile(fd)
	}
}
