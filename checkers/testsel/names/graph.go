package names

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/internal/source"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// Language is a [testsel.Language] whose source is divided into parts.
type Language struct {
	// Glob matches its modules.
	Glob    string
	Outline func(path string, data []byte) *Module
	// Resolve returns the files that an entry of a part's Imports loads. If that is code from
	// outside the workspace, which may do anything, it returns words that stand for it instead.
	Resolve func(from, spec string, exists func(path string) bool) (files []string, effect string)
	// Compiles reports whether the language's own compiler accepts a module. Tests depend on every byte of one that it does not.
	Compiles func(ctx context.Context, w checkers.Workspace, file string) bool
	// AllLoadedVisible lets a mention reach into any loaded module. Otherwise the module's own name has to be mentioned too.
	AllLoadedVisible bool
}

// outlineTopic names the outlines in the index. Change it when a driver outlines in another way.
const outlineTopic = "parts 16"

type moduleKey string

// Module returns the outline of a file, or nil if it cannot be read.
func (l *Language) Module(w checkers.Workspace, file string) *Module {
	m, _ := w.Memos().Once(moduleKey(file), func() (any, error) {
		record, err := w.Files().Derive(file, outlineTopic, func(data []byte) string { return l.Outline(file, data).encode() })
		if err != nil {
			return (*Module)(nil), err
		}
		return decode(record), nil
	})
	return m.(*Module)
}

// Functions returns those of a module, except any whose body has one of some digests.
func (l *Language) Functions(file string, data []byte, except ...depgraph.Digest) (functions []checkers.Function) {
	for _, p := range l.Outline(file, data).Parts {
		if p.Has(Function) && !p.Has(Anonymous) && p.Selector != "" && !slices.Contains(except, p.Body.Digest) {
			functions = append(functions, checkers.Function{File: file, Selector: p.Selector, Digest: depgraph.SumFields(p.Head.Digest.String(), p.Body.Digest.String())})
		}
	}
	return functions
}

// Version implements [testsel.Language].
func (l *Language) Version(_ context.Context, w checkers.Workspace) (depgraph.Digest, error) {
	return w.Digest(source.Glob(l.Glob))
}

// Source implements [testsel.Language]. All suites have the same.
func (l *Language) Source(ctx context.Context, w checkers.Workspace, _ string) (testsel.Source, error) {
	g, err := w.Memos().Once(l, func() (any, error) {
		g := &graph{language: l, ctx: ctx, w: w, byKey: map[testsel.Key][]*module{}, byPath: map[string]*module{}, stems: map[string]bool{}, names: map[testsel.Key]int32{}, functions: map[int32][]*node{}}
		g.stems[path.Base(w.Files().Root())] = true // the workspace may be a package itself
		for _, file := range source.Match(w, l.Glob) {
			for stem := range strings.SplitSeq(strings.TrimSuffix(file, path.Ext(file)), "/") {
				g.stems[stem] = true
			}
			m := &module{graph: g, path: file, key: testsel.KeyOf(file), number: len(g.byPath)}
			g.byPath[file], g.byKey[m.key] = m, append(g.byKey[m.key], m)
		}
		_, err := l.Version(ctx, w)
		return g, err
	})
	return g.(*graph), err
}

// graph is the modules of one snapshot. Each is read when a test first needs it.
type graph struct {
	language *Language
	ctx      context.Context
	w        checkers.Workspace
	byKey    map[testsel.Key][]*module
	byPath   map[string]*module
	// stems has the names of the folders and modules, without extensions.
	stems   map[string]bool
	walkers sync.Pool
	// items has those that belong to no part, so that each is made once.
	items sync.Map

	mu sync.Mutex
	// Names and nodes are numbered, so that a walk can mark them in a slice.
	names map[testsel.Key]int32
	nodes int32
	// functions has those of the modules that have been read, by name. A class's name also stands for its special methods.
	functions map[int32][]*node
}

type module struct {
	graph  *graph
	path   string
	key    testsel.Key
	number int

	reading sync.Once
	// name is the one by which it is imported.
	name                int32
	top, all            []*node
	implicit, variables []*node
	byName              map[int32][]*node
	// bySelector has the parts that a root can name.
	bySelector map[testsel.Key][]*node
	// reexports says that it imports names without listing them.
	reexports bool
	// bytes stands for all of it. opaque says that there is no finer way.
	bytes  *testsel.Item
	opaque bool
	// state stands for what its variables hold while tests run.
	state *testsel.Item

	planning sync.Once
	steps    []step
	// order is the order of its effects, if it has any, and certainOrder that of the certain ones.
	order, certainOrder *testsel.Item
	// holders has the numbers of the parts in which its own statements may leave something.
	holders []int32
	// refused says that the compiler does not accept it.
	refused bool

	searching sync.Once
	// hasEffects says that it, or a module that it loads, may have some.
	hasEffects bool
}

// node is a part in its place.
type node struct {
	*Part
	module       *module
	owner        *node
	members      []*node
	number, name int32
	// key is that of its RootName.
	key               testsel.Key
	head, body, notes aspect
	// targets are the modules that it imports, and unknown stands for imports from outside the workspace.
	targets []*module
	unknown []*testsel.Item

	asking sync.Once
	// leavesProject is the answer of [Language.LeavesProject] for its body.
	leavesProject bool
}

type aspect struct {
	item  *testsel.Item
	uses  []use
	flags flag
}

type use struct {
	name int32
	// kind is the character before the name, or 0.
	kind byte
}

// flag is a set of the uses that stand for reflection.
type flag uint16

const (
	anyMember flag = 1 << iota
	memberAsValue
	anyOwnMember
	anyOwnName
	anyName
	anyNotes
	anyClass
	changesState
	changesSystem
	// foreignCode stands for code from outside the workspace.
	foreignCode
)

func flagOf(word string) flag {
	return 1 << slices.Index([]string{AnyMember, MemberAsValue, AnyOwnMember, AnyOwnName, AnyName, AnyNotes, AnyClass, ChangesState, ChangesSystem, word}, word)
}

// number returns that of a name. The caller holds g.mu.
func (g *graph) number(name testsel.Key) int32 {
	n, known := g.names[name]
	if !known {
		n = int32(len(g.names))
		g.names[name] = n
	}
	return n
}

// item returns the one item with these words and this digest.
func (g *graph) item(words string, digest depgraph.Digest) *testsel.Item {
	type key struct {
		words  string
		digest depgraph.Digest
	}
	item, known := g.items.Load(key{words, digest})
	if !known {
		item, _ = g.items.LoadOrStore(key{words, digest}, testsel.NewItem(words, "", "", digest))
	}
	return item.(*testsel.Item)
}

// read makes the nodes of the module, if that has not been done.
func (m *module) read() *module {
	m.reading.Do(func() {
		g := m.graph
		bytes, _ := g.w.Digest(depgraph.Input{Kind: depgraph.Stat, Name: m.path}) // Version has reported any error
		outline := g.language.Module(g.w, m.path)
		if m.bytes, m.opaque = testsel.NewItem(m.path, "", "bytes", bytes), outline == nil || outline.Opaque != ""; m.opaque {
			outline = &Module{}
		}
		m.state = testsel.NewItem(m.path, "", "state", depgraph.SumFields("state"))
		m.addNodes(outline.Parts)
		for _, n := range m.all {
			for _, spec := range n.Imports {
				n.resolve(spec)
			}
		}
	})
	return m
}

func (m *module) addNodes(parts []Part) {
	g := m.graph
	g.mu.Lock()
	defer g.mu.Unlock()
	base, _, _ := strings.Cut(path.Base(m.path), ".")
	if base == "__init__" {
		base = path.Base(path.Dir(m.path))
	}
	m.name, m.byName, m.bySelector = g.number(testsel.KeyOf(base)), map[int32][]*node{}, map[testsel.Key][]*node{}
	for i := range parts {
		n := &node{Part: &parts[i], module: m, number: g.nodes, name: g.number(testsel.KeyOf(parts[i].Name))}
		g.nodes++
		n.head, n.body, n.notes = g.aspect(n.Head), g.aspect(n.Body), g.aspect(n.Notes)
		if n.Owner > 0 && n.Owner <= i {
			n.owner = m.all[n.Owner-1]
		}
		n.makeItems()
		if n.owner != nil {
			n.owner.members = append(n.owner.members, n)
		} else if m.top, m.byName[n.name] = append(m.top, n), append(m.byName[n.name], n); n.Has(Implicit) {
			m.implicit, m.reexports = append(m.implicit, n), m.reexports || n.Has(Alias) && n.Name == ""
		}
		if n.owner == nil && n.Has(Mutable) {
			m.variables = append(m.variables, n)
		}
		if n.body.item != nil {
			if g.functions[n.name] = append(g.functions[n.name], n); n.owner != nil && n.Has(Implicit) {
				g.functions[n.owner.name] = append(g.functions[n.owner.name], n)
			}
		}
		n.key = testsel.KeyOf(n.RootName())
		m.all, m.bySelector[n.key] = append(m.all, n), append(m.bySelector[n.key], n)
	}
}

func (g *graph) aspect(a Aspect) (parsed aspect) {
	for word := range strings.FieldsSeq(a.Uses) {
		word, from, conditional := strings.Cut(word, "@")
		if conditional && !g.stems[from] {
			continue
		}
		switch kind := word[0]; kind {
		case '*':
			parsed.flags |= flagOf(word)
		case '?':
		case '!':
			if !g.stems[word[1:]] {
				parsed.flags |= foreignCode
			}
		case '.', '&', '^':
			parsed.uses = append(parsed.uses, use{g.number(testsel.KeyOf(word[1:])), kind})
		default:
			parsed.uses = append(parsed.uses, use{name: g.number(testsel.KeyOf(word))})
		}
	}
	return parsed
}

// makeItems digests a node before it joins its module. Its place counts where that can matter: among
// the parts of the same name, among the fields of its class, and after the parts that it mentions.
func (n *node) makeItems() {
	same, fields, after := len(n.module.byName[n.name]), 0, []byte{}
	if n.owner != nil {
		same = 0
		for _, other := range n.owner.members {
			if other.name == n.name {
				same++
			}
			if !n.Has(Function) && !other.Has(Function) {
				fields++
			}
		}
	}
	if n.Name == "" {
		same = 0 // those that matter are effects, whose order counts
	}
	for _, u := range n.head.uses {
		if u.kind == 0 {
			after = append(after, byte(len(n.module.byName[u.name])))
		}
	}
	selector, which := n.Address(), fmt.Sprint(n.Name, " ", same)
	n.head.item = testsel.NewItem(n.module.path, selector, which, depgraph.SumSecurely(fmt.Appendf(after, " %d %s", fields, n.Head.Digest[:])))
	if !n.Body.Digest.Absent() {
		n.body.item = testsel.NewItem(n.module.path, selector, which+" body", n.Body.Digest)
	}
	if !n.Notes.Digest.Absent() {
		n.notes.item = testsel.NewItem(n.module.path, selector, which+" notes", n.Notes.Digest)
	}
}

func (n *node) resolve(spec string) {
	g := n.module.graph
	files, effect := g.language.Resolve(n.module.path, spec, func(file string) bool { return g.byPath[file] != nil })
	for _, file := range files {
		if target := g.byPath[file]; target != nil {
			n.targets = append(n.targets, target)
		}
	}
	if effect != "" {
		n.unknown = append(n.unknown, g.item(effect, depgraph.SumFields(effect)))
	}
}
