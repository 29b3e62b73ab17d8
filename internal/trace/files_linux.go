//go:build amd64 || arm64

package trace

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"revalidate/internal/stamp"
)

// The results of calls are hidden from us, so each function here works out
// what its call will do. Taking a failure for a write would hide later reads,
// so what looks like failing is noted as a look.

// mayWrite says whether permissions let the tree change a file, or a folder's entries.
func mayWrite(n *node) bool {
	return !n.inside || unix.Access(n.Path, unix.W_OK) == nil
}

// needsFolder notes that writing to n works only if its folder is there.
func (t *tracer) needsFolder(n *node) {
	t.visit(n.parent, false)
	t.look(n.parent, Stat)
}

// mayCreate says whether a new entry can be made at n.
func (t *tracer) mayCreate(n *node) bool {
	t.needsFolder(n)
	// Another thread's mkdir, which we have let continue, may finish before this call does.
	underWay := n.parent.now.Kind == stamp.Absent && n.parent.Changed&Write != 0
	return underWay || n.parent.now.Kind == stamp.Folder && mayWrite(n.parent)
}

// exists reports whether the path is there. It uses a fresh stamp, since an old one must not decide whether a change works.
func (t *tracer) exists(n *node) bool {
	if !n.inside {
		t.refresh(n)
	}
	return n.now.Kind != stamp.Absent
}

func (t *tracer) open(dir int, address, flags uint64, confined bool) {
	exclusive := flags&(unix.O_CREAT|unix.O_EXCL|unix.O_PATH) == unix.O_CREAT|unix.O_EXCL
	n := t.find(dir, address, lookup{follow: flags&unix.O_NOFOLLOW == 0 && !exclusive, confined: confined})
	if n == nil {
		return
	}
	reads, writes := flags&unix.O_ACCMODE != unix.O_WRONLY, flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0
	if (writes || flags&unix.O_CREAT != 0) && t.exists(n) {
		t.needsFolder(n)
	}
	before := n.Writes
	switch {
	case flags&(unix.O_PATH|unix.O_DIRECTORY) != 0:
		t.look(n, Stat)
	case n.now.Kind == stamp.Absent && flags&unix.O_CREAT != 0 && t.mayCreate(n):
		// Had it been there, the call would have failed, or kept its content to be read.
		if exclusive || reads && flags&unix.O_TRUNC == 0 {
			t.look(n, Stat)
		}
		if t.modify(n); exclusive || flags&unix.O_TRUNC != 0 {
			n.Replaced = true
		}
	case n.now.Kind == stamp.Special && !exclusive:
		t.openSpecial(n)
	case n.now.Kind != stamp.File || exclusive || writes && !mayWrite(n):
		t.look(n, Stat)
	case flags&unix.O_TRUNC != 0:
		t.replace(n)
	default:
		if reads {
			t.look(n, Read)
		}
		if writes {
			t.modify(n)
		}
	}
	if !reads && flags&(unix.O_APPEND|unix.O_TRUNC|unix.O_EXCL) == unix.O_APPEND {
		n.Appends += n.Writes - before
	}
}

// openSpecial marks the trace incomplete for a named pipe that the tree did not make, since another process is at its
// other end. The jobserver pipe of an outer make is exempt: it carries only permission to run a job.
func (t *tracer) openSpecial(n *node) {
	t.look(n, Stat)
	if n.Replaced || strings.HasPrefix(filepath.Base(n.Path), "GMfifo") {
		return
	}
	if info, err := os.Lstat(n.Path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		t.markIncomplete("it talks to another process through the pipe " + n.Path)
	}
}

func (t *tracer) truncate(n *node, size uint64) {
	switch {
	case n == nil || !t.exists(n) || n.now.Kind != stamp.File || !mayWrite(n):
		t.look(n, Stat)
	case size == 0:
		t.replace(n)
	default:
		t.modify(n)
	}
}

// create is for calls that make an entry only if the name is free.
func (t *tracer) create(n *node) bool {
	works := n != nil && !t.exists(n) && t.mayCreate(n)
	if t.look(n, Stat); works {
		t.replace(n)
	}
	return works
}

func (t *tracer) link(from, to *node) {
	if from != nil && (!t.exists(from) || from.now.Kind == stamp.Folder) {
		t.look(from, Stat)
		t.look(to, Stat)
		return
	}
	t.look(from, Read)
	if t.create(to) {
		t.touch(from) // one more link alters its change time
	}
}

func (t *tracer) remove(n *node, folder bool) {
	switch {
	case n == nil || !t.exists(n) || (n.now.Kind == stamp.Folder) != folder || !mayWrite(n.parent):
		t.look(n, Stat)
	case folder && !isEmpty(n.Path):
		t.look(n, Stat)
		t.list(n)
	default:
		if folder {
			t.list(n) // it has to be empty
		}
		t.replace(n)
		n.removed = true
		n.setRemoved(true)
	}
}

func isEmpty(path string) bool {
	folder, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return true
	}
	defer func() { _ = folder.Close() }()
	names, _ := folder.Readdirnames(1)
	return len(names) == 0
}

func (t *tracer) rename(from, to *node, flags uint64) {
	if from == nil || to == nil || !t.mayRename(from, to, flags) {
		t.look(from, Stat)
		t.look(to, Stat)
		return
	}
	for _, n := range []*node{from, to} {
		if strings.HasPrefix(t.watch.Root+"/", n.Path+"/") {
			t.markIncomplete("it moves the workspace itself")
			return
		}
	}
	if flags&unix.RENAME_NOREPLACE != 0 || from.now.Kind == stamp.Folder { // what is at the other end can make it fail
		t.list(to)
	}
	var ends []*node
	t.recordMove(from, to, &ends)
	if flags&unix.RENAME_EXCHANGE != 0 {
		t.recordMove(to, from, &ends)
	}
	for i, n := range ends { // they come in pairs, the old path first
		t.replace(n)
		n.setRemoved(i%2 == 0 && flags&unix.RENAME_EXCHANGE == 0)
	}
	markMoved(from)
	markMoved(to)
}

func (t *tracer) mayRename(from, to *node, flags uint64) bool {
	there, taken := t.exists(from), t.exists(to)
	switch {
	case !there || from == to || !mayWrite(from.parent) || !t.mayCreate(to) || strings.HasPrefix(to.Path, from.Path+"/"):
		return false
	case flags&unix.RENAME_EXCHANGE != 0:
		return taken
	case !taken:
		return true
	case flags&unix.RENAME_NOREPLACE != 0:
		return false
	case to.now.Kind == stamp.Folder:
		return from.now.Kind == stamp.Folder && isEmpty(to.Path)
	}
	return from.now.Kind != stamp.Folder
}

// recordMove records that all of from is read, as it will be seen under another name, and collects the paths that change.
func (t *tracer) recordMove(from, to *node, ends *[]*node) {
	t.look(from, Read)
	*ends = append(*ends, from, to)
	if from.now.Kind != stamp.Folder || !from.inside && !to.inside {
		return
	}
	t.list(from)
	for _, e := range t.entries(from) {
		source, target := t.child(from, e.Name()), t.child(to, e.Name())
		t.refresh(source)
		t.refresh(target)
		t.recordMove(source, target, ends)
	}
}

func markMoved(n *node) {
	n.moved = true
	for _, child := range n.children {
		markMoved(child)
	}
}
