//go:build amd64 || arm64

package trace

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"revalidate/internal/stamp"
)

// record is what the tree has done to a path.
type record struct {
	looked, changed Op
	first           stamp.Stamp
	opens, writes   int
	threads         []int
	unsteady        bool
	replaced        bool // nothing of the old content is left, if the call worked

	entries map[Entry]struct{}
	holdsGo bool   // one of them is a Go source
	listed  uint64 // the stamp of a folder whose entries are all in entries

	program *loading // set once it has been executed
}

// sight compares a node with how it first looked.
func (n *node) sight() {
	switch {
	case n.looked|n.changed == 0:
		n.first = n.now
	case !n.inside || n.changed != 0:
	case n.now.Kind != n.first.Kind, n.now.Kind != stamp.Folder && n.now != n.first:
		n.unsteady = true
	}
}

// showsOld says whether a look now can see anything from before the command.
// A stamp that is still the first one shows that the replacing failed, or is yet to happen.
func (n *node) showsOld() bool {
	return !n.replaced || n.first.Kind != stamp.Absent && n.now == n.first
}

// look notes a look at a node that has just been visited. A nil node is nothing to note.
func (t *tracer) look(n *node, op Op) {
	if n == nil || !n.showsOld() {
		return
	}
	n.sight()
	if n.now.Kind == stamp.Absent {
		op = Stat
	}
	if n.looked == 0 && n.inside && n.now.Kind == stamp.File && t.watch.OnLook != nil {
		t.watch.OnLook(n.path)
	}
	n.looked |= op
	if op&Read != 0 {
		n.opens++
	}
	switch {
	case !n.inside || slices.Contains(n.threads, t.thread):
	case len(n.threads) == maxThreads:
		n.threads[maxThreads-1] = 0
	default:
		n.threads = append(n.threads, t.thread)
	}
}

const maxThreads = 16

func (t *tracer) touch(n *node) {
	if n == nil || n.now.Kind == stamp.Absent {
		t.look(n, Stat)
		return
	}
	n.sight()
	n.changed |= Touch
}

// amend notes a write that may leave old content in place.
func (t *tracer) amend(n *node) {
	n.sight()
	if n.changed&Write == 0 && n.inside && t.watch.OnWrite != nil {
		t.watch.OnWrite(n.path)
	}
	n.changed |= Write
	n.writes++
}

// replace notes a write that leaves nothing of what was there.
func (t *tracer) replace(n *node) {
	t.amend(n)
	n.replaced = true
}

// list notes a listing. Its entries are read again only if the folder may have changed.
func (t *tracer) list(n *node) {
	t.look(n, List)
	if n.now.Kind == stamp.Folder {
		n.looked |= List // a folder of its own may hold another's files next time
	}
	if !n.inside || !n.showsOld() || n.now.Kind != stamp.Folder || n.listed == n.now.Sum {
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
	entries, err := os.ReadDir(n.path)
	if err != nil && n.inside && !errors.Is(err, fs.ErrNotExist) {
		t.miss("it uses the folder " + n.path + ", which cannot be listed")
	}
	return entries
}

func (t *tracer) accesses() []Access {
	var noted []*node
	var collect func(*node)
	collect = func(n *node) {
		if n.looked|n.changed != 0 && !n.pseudo {
			noted = append(noted, n)
		}
		for _, child := range n.children {
			collect(child)
		}
	}
	collect(t.top)
	slices.SortFunc(noted, func(a, b *node) int { return cmp.Compare(a.path, b.path) })
	all := make([]Access, len(noted))
	for i, n := range noted {
		all[i] = Access{Path: n.path, Looked: n.looked, Changed: n.changed, First: n.first, Opens: n.opens, Threads: n.threads, Writes: n.writes, Replaced: n.replaced, Unsteady: n.unsteady}
		if len(n.entries) > 0 {
			all[i].Entries = slices.SortedFunc(maps.Keys(n.entries), func(a, b Entry) int {
				return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
			})
		}
	}
	return all
}
