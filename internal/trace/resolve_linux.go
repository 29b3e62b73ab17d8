//go:build amd64 || arm64

package trace

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"revalidate/internal/stamp"
)

// node is a physical path that the tree has come across.
type node struct {
	path     string
	parent   *node
	children map[string]*node
	inside   bool // under the root
	pseudo   bool // in /proc, /sys or /dev, and not under the root

	now    stamp.Stamp // as last seen
	known  bool        // now is set
	target string      // of a link, once read
	// unsettled nodes are looked at afresh every time. We hear of a removal before
	// it happens, so one look afterwards could still find what is about to go.
	unsettled bool
	// moved is set on the ends of a rename, and unsettles all beneath them.
	moved bool

	record
}

func (t *tracer) child(parent *node, name string) *node {
	if n := parent.children[name]; n != nil {
		return n
	}
	n := &node{parent: parent, path: strings.TrimSuffix(parent.path, "/") + "/" + name, moved: parent.moved}
	n.inside = parent.inside || n.path == t.watch.Root
	n.pseudo = !n.inside && (parent.pseudo || n.path == "/proc" || n.path == "/sys" || n.path == "/dev")
	if parent.children == nil {
		parent.children = map[string]*node{}
	}
	parent.children[n.path[len(n.path)-len(name):]] = n
	return n
}

// refresh looks at the path as it is now.
func (t *tracer) refresh(n *node) {
	if len(n.path) >= unix.PathMax {
		t.miss("it uses a path that is too long to follow")
	}
	var err error
	if n.now, err = stamp.Of(n.path); err != nil && n.inside {
		t.miss("it looks at " + n.path + ", which cannot be examined")
	}
	n.known, n.target = true, ""
}

// visit refreshes a node unless the last look will do: for a folder that is
// passed through, or for what lies outside the root and is left alone.
func (t *tracer) visit(n *node, last bool) {
	var current bool
	switch {
	case !n.known || n.unsettled || n.moved:
	case n.now.Kind == stamp.Folder:
		current = !last || !n.inside
	default:
		current = !n.inside && !n.pseudo && n.changed == 0 && (last || n.now.Kind != stamp.Absent)
	}
	if !current {
		t.refresh(n)
	}
}

// lookup says how a call treats its path.
type lookup struct {
	follow   bool // a link at the end is followed
	emptyOK  bool // an empty path means the descriptor itself
	confined bool // the starting folder stands in for the root
}

// find resolves a path argument, or returns nil if it names nothing with a path.
func (t *tracer) find(dir int, address uint64, how lookup) *node {
	path, ok := t.text(address)
	if !ok && address != 0 {
		return nil
	}
	if path == "" && !how.emptyOK {
		return nil
	}
	return t.resolve(dir, path, how)
}

func (t *tracer) resolve(dir int, path string, how lookup) *node {
	start, top := t.top, t.top
	if how.confined || !strings.HasPrefix(path, "/") {
		if start = t.opened(dir); start == nil {
			return nil
		}
	}
	if how.confined {
		top = start
	}
	return t.walk(top, start, path, how.follow)
}

// mostLinks is the kernel's limit for one path.
const mostLinks = 40

// walk follows a path as the kernel will, noting the links on the way. The node
// that it returns has been visited.
func (t *tracer) walk(top, n *node, path string, follow bool) *node {
	for links := 0; path != ""; {
		name, rest, more := strings.Cut(path, "/")
		path = rest
		switch {
		case name == "" || name == ".":
			continue
		case name == "..":
			if n != top {
				t.visit(n, true)
				t.look(n, Stat) // the path needs this folder, yet no longer mentions it
				n = n.parent
			}
			continue
		case n.pseudo && n.path == "/proc" && (name == "self" || name == "thread-self"):
			name = strconv.Itoa(t.thread)
		}
		n = t.child(n, name)
		last := strings.Trim(path, "/") == ""
		t.visit(n, last)
		switch {
		case n.now.Kind == stamp.Link && (follow || more):
			t.look(n, Stat)
			if links++; links > mostLinks || !t.readLink(n) {
				return nil
			}
			if path = n.target; more {
				path += "/" + rest
			}
			if n = n.parent; path[0] == '/' {
				n = top
			}
		case last:
			return n
		case n.now.Kind != stamp.Folder:
			return t.beneath(n, path)
		}
	}
	t.visit(n, true)
	return n
}

func (t *tracer) readLink(n *node) bool {
	if n.target == "" {
		if target, ok := t.linkTarget(n.path); ok {
			n.target = target
		}
	}
	return n.target != ""
}

// beneath names the absent path that lies past something that is no folder.
// With ".." ahead there is no such path, and the obstacle is what was seen.
func (t *tracer) beneath(n *node, path string) *node {
	names := strings.Split(path, "/")
	if slices.Contains(names, "..") {
		t.look(n, Stat)
		return nil
	}
	for _, name := range names {
		if name != "" && name != "." {
			n = t.child(n, name)
			n.now, n.known = stamp.Stamp{}, false
		}
	}
	return n
}
