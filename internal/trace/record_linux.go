//go:build amd64 || arm64

package trace

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"revalidate/internal/stamp"
)

// checkStamp records the stamp of a node at its first use, and notices if someone else changes it later.
func (n *node) checkStamp() {
	switch {
	case n.Looked|n.Changed == 0:
		n.First = n.now
	case !n.inside || n.Changed != 0:
	case n.now.Kind != n.First.Kind, n.now.Kind != stamp.Folder && n.now != n.First:
		n.ChangedByOthers = true
	}
}

// showsOriginal reports whether a look could see anything that was there before the command. If the
// stamp is still the first one, the call that was to replace the path has failed or is yet to happen.
func (n *node) showsOriginal() bool {
	return !n.Replaced || n.First.Kind != stamp.Absent && n.now == n.First
}

// look records a look at a node that has just been visited. It does nothing for a nil node.
func (t *tracer) look(n *node, op Op) {
	if n == nil {
		return
	}
	if t.use(n, op); !n.showsOriginal() {
		return
	}
	n.checkStamp()
	if n.now.Kind == stamp.Absent {
		op = Stat
	}
	if n.Looked == 0 && n.inside && n.now.Kind == stamp.File {
		if stamp.ExposeWrites(n.Path); t.watch.OnLook != nil {
			t.watch.OnLook(n.Path)
		}
	}
	n.Looked |= op
	if op&Read != 0 {
		n.Opens++
	}
	switch {
	case !n.inside || slices.Contains(n.Threads, t.thread):
	case len(n.Threads) == maxThreads:
		n.Threads[maxThreads-1] = 0
	default:
		n.Threads = append(n.Threads, t.thread)
	}
}

const maxThreads = 16

// use notes the period in which something is done to a node, or begins the period that the node names.
func (t *tracer) use(n *node, op Op) {
	switch last := len(n.Uses) - 1; {
	case t.watch.Divider == "":
	case n.parent.Path == t.watch.Divider:
		t.period, _ = strconv.Atoi(filepath.Base(n.Path))
	case last >= 0 && n.Uses[last].Period == t.period && op&Exec == 0:
		n.Uses[last].Ops |= op
	default:
		n.Uses = append(n.Uses, Use{Period: t.period, Ops: op})
	}
}

func (t *tracer) touch(n *node) {
	if n == nil || n.now.Kind == stamp.Absent {
		t.look(n, Stat)
		return
	}
	n.checkStamp()
	if n.Changed == 0 && n.inside && n.now.Kind == stamp.File && t.watch.OnTouch != nil {
		t.watch.OnTouch(n.Path)
	}
	t.use(n, Touch)
	n.Changed |= Touch
}

// modify notes a write that may leave old content in place.
func (t *tracer) modify(n *node) {
	n.checkStamp()
	if n.Changed&Write == 0 && n.inside && t.watch.OnWrite != nil {
		t.watch.OnWrite(n.Path)
	}
	t.use(n, 0)
	if last := len(n.Uses) - 1; last >= 0 && n.Uses[last].Ops&Write == 0 {
		n.Uses[last].Ops |= Write
		n.Uses[last].Created = n.now.Kind == stamp.Absent
	}
	n.Changed |= Write
	n.Writes++
	n.setRemoved(false)
}

// setRemoved notes whether the write that has just been recorded takes the path away.
func (n *node) setRemoved(removed bool) {
	if n.Removed = removed; len(n.Uses) > 0 {
		n.Uses[len(n.Uses)-1].Removed = removed
	}
}

// replace notes a write that leaves nothing of what was there.
func (t *tracer) replace(n *node) {
	t.modify(n)
	n.Replaced = true
}

// list notes a listing. Its entries are read again only if the folder may have changed.
func (t *tracer) list(n *node) {
	t.look(n, List)
	if n.now.Kind == stamp.Folder {
		n.Looked |= List // even a folder that the tree made may hold someone else's files next time
	}
	if !n.inside || !n.showsOriginal() || n.now.Kind != stamp.Folder || n.listed == n.now.Sum {
		return
	}
	if n.now.Changed.Latest() < stamp.Now() {
		n.listed = n.now.Sum
	}
	entries := t.entries(n)
	if n.entries == nil {
		n.entries = make(map[Entry]struct{}, len(entries))
	}
	for _, e := range entries {
		n.entries[Entry{e.Name(), stamp.KindOf(e.Type())}] = struct{}{}
		n.holdsGo = n.holdsGo || strings.HasSuffix(e.Name(), ".go")
	}
}

func (t *tracer) entries(n *node) []fs.DirEntry {
	entries, err := os.ReadDir(n.Path)
	if err != nil && n.inside && !errors.Is(err, fs.ErrNotExist) {
		t.markIncomplete("it uses the folder " + n.Path + ", which cannot be listed")
	}
	return entries
}

// accesses appends the accesses to n and to the paths under it, in no order.
func (n *node) accesses(all []Access) []Access {
	if n.Looked|n.Changed != 0 && !n.pseudo {
		if len(n.entries) > 0 {
			n.Entries = slices.SortedFunc(maps.Keys(n.entries), func(a, b Entry) int {
				return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
			})
		}
		all = append(all, n.Access)
	}
	for _, child := range n.children {
		all = child.accesses(all)
	}
	return all
}
