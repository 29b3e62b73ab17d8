package names

import (
	"math/bits"
	"slices"

	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// walker follows names from the roots of one test.
type walker struct {
	graph                 *graph
	visit                 func(*testsel.Item, bool)
	nodes, names, modules marks
	flags                 flag
	others                map[*testsel.Item]bool
	// loaded has the modules in the order in which they began to load, and order the effects of that.
	loaded []*module
	order  []byte
	// pending has the members of the classes and modules in reach that nothing has mentioned yet.
	pending []candidate
	// reached has the nodes that may yet lead further: to their notes, or by what becomes of their names.
	reached []candidate
	// fillings are the watched modules that change a variable elsewhere.
	fillings []filling
	// opened counts the marks open and reflecting.
	opened int32
	// progress says that something new was marked.
	progress bool
}

// candidate is a node with what is needed to pass over it quickly.
type candidate struct {
	*node
	name int32
	// tried is the walker's breadth when it was last looked at. Until that grows, only a mark on its own name can make it matter.
	tried int32
}

// These are values of tried, for a candidate that only a mark on its name can ever make matter, and for one that is always looked at.
const (
	onlyByName = -1
	untried    = -2
)

// breadth grows whenever reflection or a base class may bring more members into reach.
func (w *walker) breadth() int32 { return w.opened + int32(bits.OnesCount16(uint16(w.flags))) }

// open puts the mark open or reflecting on the name of a class.
func (w *walker) open(name int32, mark uint8) {
	if w.names.set(name, mark) {
		w.opened, w.progress = w.opened+1, true
	}
}

func (w *walker) addPending(nodes []*node) {
	for _, n := range nodes {
		if n.owner != nil || n.Has(Forwards) {
			w.pending = append(w.pending, candidate{n, n.name, untried})
		} else if n.Name != "" {
			w.pending = append(w.pending, candidate{n, n.name, onlyByName})
		}
	}
}

// filling is a module whose loading changes a variable with some name.
type filling struct {
	module *module
	name   int32
}

// resumed is a graph whose walks begin where one has ended.
type resumed struct {
	*graph
	start *walker
}

// After implements [testsel.Resumable].
func (g *graph) After(roots []testsel.Root, visit func(*testsel.Item, bool)) testsel.Source {
	w := &walker{graph: g, visit: visit, others: map[*testsel.Item]bool{}}
	w.walk(roots)
	w.visit = nil
	return resumed{g, w}
}

// Reach implements [testsel.Source].
func (g *graph) Reach(roots []testsel.Root, visit func(*testsel.Item, bool)) error {
	g.After(roots, visit)
	return nil
}

// Reach implements [testsel.Source].
func (r resumed) Reach(roots []testsel.Root, visit func(*testsel.Item, bool)) error {
	r.resume(roots, visit, func(*walker) {})
	return nil
}

// resume walks on from some roots, and shows the walker to done before it is used again.
func (r resumed) resume(roots []testsel.Root, visit func(*testsel.Item, bool), done func(*walker)) {
	w, _ := r.walkers.Get().(*walker)
	if w == nil {
		w = &walker{graph: r.graph, others: map[*testsel.Item]bool{}}
	}
	defer r.walkers.Put(w)
	clear(w.others)
	from := r.start
	w.nodes, w.names, w.modules = append(w.nodes[:0], from.nodes...), append(w.names[:0], from.names...), append(w.modules[:0], from.modules...)
	w.loaded, w.fillings = append(w.loaded[:0], from.loaded...), append(w.fillings[:0], from.fillings...)
	w.pending, w.reached = append(w.pending[:0], from.pending...), append(w.reached[:0], from.reached...)
	w.visit, w.flags, w.opened, w.order = visit, from.flags, from.opened, w.order[:0]
	w.walk(roots)
	done(w)
}

func (w *walker) walk(roots []testsel.Root) {
	w.noteWatched(roots)
	// Functions come first, so that each is visited as what it was: executed, or only inherited.
	for _, how := range []testsel.How{testsel.Executed, testsel.Inherited, testsel.Entry} {
		for _, root := range roots {
			if root.How == how {
				w.addRoot(root)
			}
		}
	}
	w.order = append(w.order, 0) // so that it shows when a module is no longer imported
	for _, root := range roots {
		if root.How > testsel.Entry {
			w.addRoot(root)
		}
	}
	for w.progress = true; w.progress; {
		w.progress = false
		w.spread()
	}
	for _, m := range w.loaded {
		if w.modules.has(int32(m.number), registered) {
			w.addToOrder(m)
		}
	}
	w.visit(w.graph.item("which modules with effects are loaded, or their order", depgraph.Sum(w.order)), false)
}

func (w *walker) noteWatched(roots []testsel.Root) {
	g := w.graph
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, root := range roots {
		if root.How == testsel.Watched {
			for _, m := range g.byKey[root.File] {
				if w.mark(m, watched); root.Name != 0 {
					w.fillings = append(w.fillings, filling{m, g.number(root.Name)})
					w.names.set(g.number(root.Name), filled)
				}
			}
		}
	}
}

func (w *walker) addRoot(root testsel.Root) {
	g := w.graph
	if root.How == testsel.Mentioned {
		g.mu.Lock()
		name := g.number(root.Name)
		g.mu.Unlock()
		w.names.set(name, mentioned)
		return
	}
	if root.How == testsel.Holds {
		for _, m := range g.byKey[root.File] {
			w.other(m.read().state)
		}
		return
	}
	if g.byKey[root.File] == nil {
		w.other(g.item("a module that is gone", depgraph.SumFields("gone")))
	}
	for _, m := range g.byKey[root.File] {
		if root.How <= testsel.Inherited || root.How == testsel.Registering {
			for _, n := range m.read().bySelector[root.Name] {
				w.execute(n, root.How)
			}
			continue
		}
		switch w.load(m); root.How {
		case testsel.Entry:
			w.show(m)
		case testsel.Reflected:
			w.takeWhole(m)
		case testsel.Verbatim:
			w.takeBytes(m)
		case testsel.Checked:
			w.check(m)
		default:
		}
	}
}

func (w *walker) other(item *testsel.Item) {
	if !w.others[item] {
		w.others[item] = true
		w.visit(item, false)
	}
}

func (w *walker) mark(m *module, mark uint8) bool {
	isNew := w.modules.set(int32(m.number), mark)
	w.progress = w.progress || isNew
	return isNew
}

func (w *walker) load(m *module) {
	if !w.mark(m, loaded) {
		return
	}
	steps := m.plan()
	if w.loaded = append(w.loaded, m); m.opaque || m.refused {
		w.takeBytes(m)
	}
	if m.opaque { // it may mention anything
		w.flags |= anyMember | memberAsValue | anyName | anyNotes | anyClass
	}
	order, least := m.order, registers
	if w.modules.has(int32(m.number), watched) {
		order, least = m.certainOrder, certain
	}
	if order != nil {
		w.visit(order, false)
	}
	for _, n := range m.variables {
		if w.names.has(n.name, filled) { // a registering function may read what it starts with
			w.reachHead(n)
		}
	}
	for _, s := range steps {
		for _, target := range s.node.targets {
			w.load(target)
		}
		for _, item := range s.node.unknown {
			w.other(item)
		}
		if s.effect >= least {
			w.addToOrder(m)
			w.head(s.node)
		}
	}
}

func (w *walker) addToOrder(m *module) {
	w.order = append(w.order, byte(m.key), byte(m.key>>8), byte(m.key>>16))
}

// register reaches the parts of a watched module that may have left something where the test looks.
func (w *walker) register(m *module) {
	if len(m.plan()) > 0 && m.order != nil && w.modules.has(int32(m.number), watched) && w.mark(m, registered) {
		w.visit(m.order, false)
		for _, s := range m.steps {
			if s.effect == registers {
				w.head(s.node)
			}
		}
	}
}

// check reaches all that could keep a module from loading.
func (w *walker) check(m *module) {
	for _, n := range m.all {
		if n.Has(MayFail) {
			w.head(n)
		}
		if n.Has(EvaluatesNotes) {
			w.notes(n)
		}
	}
}

func (w *walker) takeBytes(m *module) {
	if w.mark(m, verbatim) {
		w.visit(m.bytes, false)
	}
}

func (w *walker) enter(m *module) {
	if w.mark(m, entered) {
		for _, n := range m.implicit {
			w.head(n)
		}
	}
}

func (w *walker) show(m *module) {
	if w.mark(m, visible) {
		w.addPending(m.top)
		w.enter(m)
	}
}

func (w *walker) takeWhole(m *module) {
	if w.mark(m, whole) {
		for _, n := range m.top {
			w.head(n)
			if w.notes(n); n.Has(Alias) && n.Name == "" && len(n.targets) > 0 { // the names that it imports without listing them are its own too
				w.takeWhole(n.targets[len(n.targets)-1].read())
			}
		}
	}
}

func (w *walker) head(n *node) {
	if w.nodes.set(n.number, used) && n.owner == nil && !n.Has(Alias) {
		w.names.set(n.name, defined)
		w.progress = true
	}
	w.reachHead(n)
}

func (w *walker) reachHead(n *node) {
	if !w.nodes.set(n.number, headReached) {
		return
	}
	w.progress = true
	w.visit(n.head.item, !n.Has(Function) && n.Selector != "")
	if len(n.unknown) > 0 && n.Has(Alias) && !w.graph.language.AllLoadedVisible || n.Has(Foreign) && !n.Has(Class) {
		w.flags |= foreignCode
	}
	if w.addPending(n.members); n.notes.item != nil || n.Has(Class) || n.Has(Alias) && len(n.head.uses) > 0 {
		w.reached = append(w.reached, candidate{n, n.name, untried})
	}
	if w.enter(n.module); n.owner != nil {
		w.head(n.owner)
	}
	w.follow(n.module, n.head)
}

func (w *walker) execute(n *node, how testsel.How) {
	mark := bodyReached
	if how == testsel.Registering {
		mark = registeringBodyReached
	}
	// What the test executed itself may be among the roots that it shares with others, as a function that they all inherit.
	if how == testsel.Executed && w.nodes.set(n.number, covered) && w.nodes.has(n.number, bodyReached) {
		w.visit(n.body.item, true)
	}
	if w.head(n); n.body.item != nil && !w.nodes.has(n.number, bodyReached) && w.nodes.set(n.number, mark) {
		w.visit(n.body.item, how != testsel.Inherited)
		body := n.body
		if how == testsel.Registering {
			body.uses = slices.DeleteFunc(slices.Clone(body.uses), func(u use) bool { return w.names.has(u.name, filled) })
		}
		if w.follow(n.module, body); n.body.flags&anyOwnMember != 0 && n.owner != nil {
			w.open(n.owner.name, reflecting)
		} else if n.body.flags&anyOwnMember != 0 {
			w.flags |= anyMember
		}
	}
}

func (w *walker) notes(n *node) {
	if n.notes.item != nil && w.nodes.set(n.number, notesReached) {
		w.visit(n.notes.item, false)
		w.follow(n.module, n.notes)
	}
}

func (w *walker) follow(m *module, a aspect) {
	w.flags, w.progress = w.flags|a.flags, true
	if a.flags&anyOwnName != 0 {
		w.takeWhole(m)
	}
	for _, u := range a.uses {
		switch u.kind {
		case '&':
			w.names.set(u.name, escaped)
		case '^':
			w.names.set(u.name, handedOver)
		case '.':
			w.names.set(u.name, mentioned)
		default:
			for _, n := range m.byName[u.name] {
				w.head(n)
			}
			if m.reexports {
				w.names.set(u.name, mentioned)
			}
		}
	}
}
