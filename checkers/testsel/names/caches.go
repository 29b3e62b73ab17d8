package names

import (
	"slices"
	"sync"

	"revalidate/checkers/testsel"
)

// SearchCaches implements [testsel.Source].
func (g *graph) SearchCaches(roots []testsel.Root) testsel.CacheSearch {
	return resumed{g, &walker{}}.SearchCaches(roots)
}

// SearchCaches implements [testsel.Source].
func (r resumed) SearchCaches(roots []testsel.Root) testsel.CacheSearch {
	functions := sync.OnceValue(func() []*node { return r.nodesOf(roots) })
	handedOver := sync.OnceValue(func() []int32 { return r.callables(roots) })
	return func(caches testsel.Caches, ran func(testsel.Root) bool) []testsel.Root {
		s := &search{graph: r.graph, ran: ran}
		users, names := usersOf(functions(), r.numbers(caches.Variables)), r.numbers(caches.Functions)
		if len(users) > 0 {
			names = append(names, handedOver()...)
		}
		for _, name := range names {
			s.add(name)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, n := range users {
			s.follow(n)
		}
		return s.finish()
	}
}

// callables returns the names of the classes that some roots reach, and of the functions that they use as values. A cache may call those too.
func (r resumed) callables(roots []testsel.Root) (names []int32) {
	r.resume(roots, func(*testsel.Item, bool) {}, func(w *walker) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for name := range int32(len(w.names)) {
			if w.names.has(name, escaped) && len(r.functions[name]) > 0 || w.names.has(name, defined) && slices.ContainsFunc(r.functions[name], func(n *node) bool { return n.name != name }) {
				names = append(names, name)
			}
		}
	})
	return names
}

func (g *graph) numbers(names []string) (all []int32) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range names {
		all = append(all, g.number(testsel.KeyOf(name)))
	}
	return all
}

// usersOf returns those of some functions that mention one of some variables, perhaps under another name.
func usersOf(functions []*node, variables []int32) []*node {
	isOne := func(u use) bool { return slices.Contains(variables, u.name) }
	return slices.DeleteFunc(slices.Clone(functions), func(n *node) bool {
		return n.body.flags&anyOwnName == 0 && !slices.ContainsFunc(n.body.uses, func(u use) bool {
			return isOne(u) || u.kind == 0 && slices.ContainsFunc(n.module.byName[u.name], func(other *node) bool { return slices.ContainsFunc(other.head.uses, isOne) })
		})
	})
}

// search follows names through the functions that ran. Its user holds the graph's lock, except for add.
type search struct {
	graph        *graph
	ran          func(testsel.Root) bool
	queue        []int32
	queued, seen marks
}

func (s *search) add(name int32) {
	if s.queued.set(name, mentioned) {
		s.queue = append(s.queue, name)
	}
}

func (s *search) follow(n *node) {
	for _, u := range n.head.uses {
		if u.kind == '&' { // a default
			s.add(u.name)
		}
	}
	for _, u := range n.body.uses {
		s.add(u.name)
		// A variable or an import may lead to the function under another name.
		for _, other := range n.module.byName[u.name] {
			if !other.Has(Function) && s.seen.set(other.number, headReached) {
				for _, u := range other.head.uses {
					s.add(u.name)
				}
			}
		}
	}
}

func (s *search) finish() (found []testsel.Root) {
	for ; len(s.queue) > 0; s.queue = s.queue[1:] {
		for _, n := range s.graph.functions[s.queue[0]] {
			if root := (testsel.Root{File: n.module.key, Name: n.key}); !s.seen.has(n.number, bodyReached) && s.ran(root) {
				s.seen.set(n.number, bodyReached)
				found = append(found, root)
				s.follow(n)
			}
		}
	}
	return found
}

// nodesOf returns the functions among some roots.
func (g *graph) nodesOf(roots []testsel.Root) (nodes []*node) {
	for _, root := range roots {
		if root.How <= testsel.Inherited || root.How == testsel.Registering {
			for _, m := range g.byKey[root.File] {
				nodes = append(nodes, m.read().bySelector[root.Name]...)
			}
		}
	}
	return nodes
}
