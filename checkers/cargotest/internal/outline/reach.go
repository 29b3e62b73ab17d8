package outline

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// File is a source file. It is read when a test first needs it.
type File struct {
	Path string
	// Read returns its declarations, and the digest of its bytes.
	Read func() ([]*Decl, depgraph.Digest)

	once  sync.Once
	bytes *testsel.Item
	nodes []*node
	// byKey has the declarations by the keys of their selectors.
	byKey map[testsel.Key][]*node
}

// node is a declaration with its items. For one without a Body, body only says that a test is evidence for it.
type node struct {
	*Decl
	head, body, examples, calls *testsel.Item
}

func (f *File) load() *File {
	f.once.Do(func() {
		decls, digest := f.Read()
		f.bytes, f.byKey = testsel.NewItem(f.Path, "", "bytes", digest), map[testsel.Key][]*node{}
		for _, d := range decls {
			item := func(aspect string, p Part) *testsel.Item {
				return testsel.NewItem(f.Path, d.Selector, aspect, p.Digest)
			}
			n := &node{d, item("head", d.Head), item("body", d.Body), item("examples", d.Examples), item("calls of macros", d.Calls)}
			f.nodes, f.byKey[testsel.KeyOf(d.Selector)] = append(f.nodes, n), append(f.byKey[testsel.KeyOf(d.Selector)], n)
		}
	})
	return f
}

// Functions returns the roots for those at a line or, if that is 0, for all.
func (f *File) Functions(line int, how testsel.How) (roots []testsel.Root) {
	for _, n := range f.load().nodes {
		if n.Has(Function) && (line == 0 || n.Line <= line && line <= n.EndLine) {
			roots = append(roots, testsel.Root{File: testsel.KeyOf(f.Path), Name: testsel.KeyOf(n.Selector), How: how})
		}
	}
	return roots
}

// Source is the Rust files of a workspace, as a [testsel.Source]. These roots have a meaning:
//
//	Entry, Loaded   the file was compiled into the test's program, with or without cfg(test)
//	Executed        as usual, and so is Inherited
//	Verbatim        every byte of the file counts, and any of its functions may have run
//
// [Named], [Examples], [AllExamples] and [Listing] make the others.
type Source struct {
	files map[testsel.Key][]*File
	// slots has an item for each static variable. Names are not resolved, so those of one name are one.
	slots sync.Map
}

// NewSource returns the source that has these files.
func NewSource(files map[string]*File) *Source {
	s := &Source{files: map[testsel.Key][]*File{}}
	for path, f := range files {
		s.files[testsel.KeyOf(path)] = append(s.files[testsel.KeyOf(path)], f)
	}
	return s
}

// Named returns the root for the declarations that have a name.
func Named(name string) testsel.Root {
	return testsel.Root{Name: testsel.KeyOf(strings.TrimPrefix(name, "r#")), How: testsel.Mentioned}
}

// AllExamples returns the root for what all doc tests rest on.
func AllExamples() testsel.Root { return Named("--doc") }

// Examples returns the root for the doc tests of the items that have a name.
func Examples(name string) testsel.Root {
	root := Named(name)
	root.How = testsel.Checked
	return root
}

// Listing returns the root for all that decides which tests there are.
func Listing() testsel.Root { return Named("--list") }

// Reach implements [testsel.Source].
func (s *Source) Reach(roots []testsel.Root, visit func(*testsel.Item, bool)) error {
	s.After(roots, visit)
	return nil
}

// SearchCaches implements [testsel.Source]. No write is taken for filling a cache, so nothing is behind one.
func (*Source) SearchCaches([]testsel.Root) testsel.CacheSearch {
	return func(testsel.Caches, func(testsel.Root) bool) []testsel.Root { return nil }
}

// After implements [testsel.Resumable].
func (s *Source) After(roots []testsel.Root, visit func(*testsel.Item, bool)) testsel.Source {
	w := &walk{Source: s, program: &program{byName: map[testsel.Key][]*node{}, statics: map[string]bool{}}, seen: map[any]bool{}, visit: visit}
	w.link(roots)
	w.follow(roots)
	return w
}

// program is the declarations that were compiled into one test program.
type program struct {
	loaded  []*File
	nodes   []*node
	byName  map[testsel.Key][]*node
	statics map[string]bool
}

// walk follows names through a program. It has seen items and words, and goes on from those of its base.
type walk struct {
	*Source
	*program
	base  *walk
	seen  map[any]bool
	visit func(*testsel.Item, bool)
}

// Reach implements [testsel.Source] for the roots that come after those of the walk.
func (w *walk) Reach(roots []testsel.Root, visit func(*testsel.Item, bool)) error {
	(&walk{w.Source, w.program, w, map[any]bool{}, visit}).follow(roots)
	return nil
}

// link finds the declarations of the program, and follows those that matter to all its tests.
func (w *walk) link(roots []testsel.Root) {
	withTests := map[*File]bool{}
	for _, root := range roots {
		for _, f := range w.files[root.File] {
			if root.Loads() {
				withTests[f] = withTests[f] || root.How == testsel.Entry
			}
		}
	}
	w.loaded = slices.Collect(maps.Keys(withTests))
	for _, f := range w.loaded {
		for _, n := range f.load().nodes {
			if n.Has(TestOnly) && !withTests[f] {
				continue
			}
			// A macro can be imported under another name, and is then mentioned without its "!".
			key := testsel.KeyOf(strings.TrimSuffix(n.Name, "!"))
			w.nodes, w.byName[key] = append(w.nodes, n), append(w.byName[key], n)
			for _, name := range n.Statics {
				w.statics[name] = true
			}
		}
	}
	w.each(func(n *node) bool { return n.Has(Global) }, w.head)
	w.each(func(n *node) bool { return w.mayDeclare(n.Calls.Words, map[*node]bool{}) }, func(n *node) { w.item(n.calls, false, n.Calls.Words) })
	w.word("write_fmt") // write! calls it
}

// mayDeclare reports whether some words lead, through the macros that they name, to something like an impl block, or to a macro whose source is not known.
func (p *program) mayDeclare(words []string, seen map[*node]bool) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return word == anyName || word != anyByte && countsEverywhere(word) || p.isForeignMacro(word) || slices.ContainsFunc(p.named(word), func(n *node) bool {
			isNew := strings.HasSuffix(n.Name, "!") && !seen[n]
			seen[n] = true
			return isNew && p.mayDeclare(n.Head.Words, seen)
		})
	})
}

func (p *program) named(word string) []*node {
	return p.byName[testsel.KeyOf(strings.TrimSuffix(word, "!"))]
}

func (p *program) isForeignMacro(word string) bool {
	return isOtherMacro(word) && !slices.ContainsFunc(p.named(word), func(n *node) bool { return n.Name == word })
}

func (w *walk) follow(roots []testsel.Root) {
	for _, how := range []testsel.How{testsel.Executed, testsel.Inherited} { // so that evidence is not lost
		for _, root := range roots {
			for _, f := range w.files[root.File] {
				for _, n := range f.load().byKey[root.Name] {
					if root.How == how {
						w.body(n, how == testsel.Executed)
					}
				}
			}
		}
	}
	for _, root := range roots {
		switch root.How {
		case testsel.Mentioned:
			w.mentioned(root)
		case testsel.Checked:
			w.examplesOf(w.byName[root.Name])
		case testsel.Verbatim:
			for _, f := range w.files[root.File] {
				w.item(f.load().bytes, false, nil)
				for _, n := range f.nodes {
					w.body(n, false)
				}
			}
		}
	}
}

func (w *walk) examples(n *node) {
	if n.hasExamples() {
		w.item(n.examples, false, n.Examples.Words)
	}
}

func (n *node) hasExamples() bool { return n.Examples.Digest != depgraph.Digest{} }

func (n *node) hasUnknownDocs() bool { return slices.Contains(n.Head.Words, unknownDocs) }

// examplesOf follows the doc tests of some namesakes. Where their text may come from a file or a macro, it can name anything.
func (w *walk) examplesOf(named []*node) {
	for _, n := range named {
		w.examples(n)
	}
	isWrittenOut := slices.ContainsFunc(named, func(n *node) bool { return n.Name != "" && n.hasExamples() }) && !slices.ContainsFunc(named, (*node).hasUnknownDocs)
	if !isWrittenOut && slices.ContainsFunc(w.nodes, (*node).hasUnknownDocs) {
		w.each(func(*node) bool { return true }, w.head)
	}
}

func (w *walk) mentioned(root testsel.Root) {
	switch root {
	case Listing():
		for _, files := range w.files {
			for _, f := range files {
				for _, n := range f.load().nodes {
					w.item(n.head, false, nil)
					w.item(n.examples, false, nil)
				}
			}
		}
	case AllExamples():
		w.each(func(n *node) bool { return !n.Has(Function) }, w.examples)
		w.each(func(n *node) bool { return n.Has(Leaks) }, func(n *node) { w.body(n, false) })
	default:
		for _, n := range w.byName[root.Name] {
			w.head(n)
		}
	}
}

func (w *walk) each(is func(*node) bool, do func(*node)) {
	for _, n := range w.nodes {
		if is(n) {
			do(n)
		}
	}
}

func (w *walk) has(what any) bool { return w != nil && (w.seen[what] || w.base.has(what)) }

func (w *walk) item(item *testsel.Item, covers bool, words []string) {
	if !w.has(item) {
		w.seen[item] = true
		w.visit(item, covers)
		for _, word := range words {
			w.word(word)
		}
	}
}

func (w *walk) head(n *node) { w.item(n.head, false, n.Head.Words) }

func (w *walk) body(n *node, covers bool) {
	w.head(n)
	w.item(n.body, covers && n.Selector != "", n.Body.Words)
}

func (w *walk) word(word string) {
	if w.has(word) {
		return
	}
	w.seen[word] = true
	for _, n := range w.named(word) {
		if w.head(n); !n.Has(Function) {
			w.body(n, true)
		}
	}
	switch {
	case w.isForeignMacro(word):
		w.word(anyName)
	case word == anyName: // a function with a body of its own is seen to run
		w.each(func(n *node) bool { return n.Name != "" && n.Body.Digest == depgraph.Digest{} }, w.head)
	case word == anyByte:
		for _, f := range w.loaded {
			w.item(f.bytes, false, nil)
		}
	case w.statics[word]:
		slot, _ := w.slots.LoadOrStore(word, testsel.NewItem(slotOf(word).File, "", "", depgraph.Digest{}))
		w.item(slot.(*testsel.Item), false, nil)
	}
}

func slotOf(static string) testsel.Slot { return testsel.Slot{File: "the static " + static} }

// Statics returns the names of the static variables that are followed in the program with these roots.
func (s *Source) Statics(common []testsel.Root) []string {
	return slices.Collect(maps.Keys(s.After(common, func(*testsel.Item, bool) {}).(*walk).statics))
}

// Writes returns a function that gives what a test of the program with these roots may have left for later ones, given its own roots.
func (s *Source) Writes(common []testsel.Root) func(own []testsel.Root) []testsel.Write {
	ignore := func(*testsel.Item, bool) {}
	p := s.After(common, ignore).(*walk).program
	// Any test may have run the code that no counter shows.
	unseen := &walk{Source: s, program: p, seen: map[any]bool{}, visit: ignore}
	unseen.each(func(n *node) bool { return n.Has(Code) }, unseen.head)
	return func(own []testsel.Root) (writes []testsel.Write) {
		w := &walk{s, p, unseen, map[any]bool{}, ignore}
		w.follow(own)
		for _, name := range slices.Sorted(maps.Keys(p.statics)) {
			if w.has(name) {
				writes = append(writes, testsel.Write{Slot: slotOf(name)})
			}
		}
		if w.has(process) {
			writes = append(writes, testsel.Write{})
		}
		return writes
	}
}
