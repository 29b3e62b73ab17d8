package names

import (
	"slices"
)

// spread reaches what has come into reach since the last call.
func (w *walker) spread() {
	byAnyName := w.graph.language.AllLoadedVisible
	for _, m := range w.loaded {
		if w.flags&anyName != 0 || w.names.has(m.name, handedOver) {
			w.takeWhole(m)
		} else if byAnyName || w.names.has(m.name, mentioned) {
			w.show(m)
		}
		if slices.ContainsFunc(m.holders, func(n int32) bool { return w.nodes.has(n, used) }) {
			w.register(m)
		}
	}
	for _, f := range w.fillings {
		if w.names.has(f.name, defined) {
			w.register(f.module)
		}
	}
	w.pending = w.filter(&w.pending, mentioned, func(n *node) bool {
		wanted := w.names.has(n.name, mentioned) && n.Name != "" || n.Has(Forwards) && w.forwards(n, nil)
		if n.owner != nil && !wanted {
			wanted = n.Has(Implicit) || !n.Has(Protocol) && (w.flags&(anyMember|foreignCode) != 0 || w.names.has(n.owner.name, open))
		}
		if wanted {
			w.head(n)
		}
		return !wanted
	})
	w.reached = w.filter(&w.reached, escaped|handedOver, func(n *node) bool {
		if w.passOn(n); w.notesAreRead(n) {
			w.notes(n)
		}
		return n.Has(Class|Alias) || !w.nodes.has(n.number, notesReached)
	})
}

// forwards reports whether a name that has been mentioned may pass through a part. path has the parts that lead to it.
func (w *walker) forwards(n *node, path []*node) bool {
	return !slices.Contains(path, n) && slices.ContainsFunc(n.targets, func(m *module) bool {
		return slices.ContainsFunc(m.read().top, func(next *node) bool {
			return next.Name != "" && w.names.has(next.name, mentioned) || next.Has(Forwards) && w.forwards(next, append(path, n))
		})
	})
}

// filter returns the candidates for which keep is true, which may append more. marks are those that keep looks for on a candidate's own name.
func (w *walker) filter(list *[]candidate, marks uint8, keep func(*node) bool) []candidate {
	kept, breadth := 0, w.breadth()
	for i := 0; i < len(*list); i++ {
		c := (*list)[i]
		if c.tried != onlyByName && c.tried != breadth || w.names.has(c.name, marks) {
			if !keep(c.node) {
				continue
			} else if c.tried != onlyByName && !c.Has(Forwards) {
				c.tried = breadth
			}
		}
		(*list)[kept] = c
		kept++
	}
	return (*list)[:kept]
}

// passOn gives the name of a class or an alias the marks of what it is made from, and the other way round.
func (w *walker) passOn(n *node) {
	if !n.Has(Class | Alias) {
		return
	}
	uses := n.head.uses
	if n.Has(Class) && n.Has(Foreign) || slices.ContainsFunc(uses, func(u use) bool { return w.names.has(u.name, open) }) {
		w.open(n.name, open)
	}
	if w.names.has(n.name, reflecting) {
		w.open(n.name, open)
		for _, u := range uses {
			w.open(u.name, reflecting)
		}
	}
	for _, mark := range []uint8{escaped, handedOver} {
		if n.Has(Alias) && len(uses) > 0 && w.names.has(n.name, mark) {
			w.progress = w.names.set(uses[len(uses)-1].name, mark) || w.progress
		}
	}
}

func (w *walker) notesAreRead(n *node) bool {
	switch reads := w.flags&(anyNotes|foreignCode) != 0; {
	case n.Has(Exposed):
		return true
	case n.owner != nil && !n.Has(Function|Class):
		return reads
	case n.Has(Class):
		return reads && (w.flags&(anyClass|foreignCode|memberAsValue) != 0 || w.names.has(n.name, escaped)) || n.Has(Foreign)
	case w.names.has(n.name, escaped):
		return reads
	}
	return n.owner != nil && w.flags&anyNotes != 0 && (w.flags&memberAsValue != 0 || w.names.has(n.owner.name, open))
}
