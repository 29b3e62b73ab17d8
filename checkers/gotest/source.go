package gotest

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// source is the code of one test binary. Besides functions, its roots can be these folders of the program:
// Entry for the list of its tests, Loaded for all of its declarations, and Verbatim for all of its bytes.
type source struct {
	*graph
	tree tree
	// files and folders have the program's, by their keys.
	files   map[testsel.Key]*file
	folders map[testsel.Key][]*scope
	// startup are the declarations that run in every process, and common what else every process depends on.
	startup []decl
	common  []*testsel.Item
	changes *changes
	methods func() map[string][]decl
	// named has the answers of namedBy.
	named sync.Map
}

// askedLines is the root of a test that executed a statement which asks for line numbers.
var askedLines = testsel.Root{Name: testsel.KeyOf(linesOf), How: testsel.Mentioned}

// Version implements [testsel.Language].
func (c *checker) Version(ctx context.Context, w checkers.Workspace) (depgraph.Digest, error) {
	t := tree{c, ctx, w}
	folders, err := t.selected()
	var members []depgraph.Observation
	var modules []*module
	for _, f := range folders {
		modules = union(modules, []*module{f.module})
	}
	for _, m := range modules {
		settings, unknown := t.toolchainMembers(m)
		imports, unread := t.importsOf(m)
		if err := cmp.Or(unknown, unread); err != nil {
			return depgraph.Digest{}, err
		}
		members = slices.Concat(members, settings, m.manifests.files, imports.sources)
	}
	return depgraph.NewManifest(members).Digest, err
}

// Source implements [testsel.Language]. A suite is named by its folder.
func (c *checker) Source(ctx context.Context, w checkers.Workspace, dir string) (testsel.Source, error) {
	return tree{c, ctx, w}.sourceOf(dir)
}

func (t tree) sourceOf(dir string) (*source, error) {
	return checkers.Once(t.w, t.checker, "suite", dir, func() (*source, error) {
		p, err := t.program(dir)
		if err != nil {
			return nil, err
		}
		s := &source{graph: newGraph(p, nil), tree: t, files: map[testsel.Key]*file{}, folders: map[testsel.Key][]*scope{}, common: p.startupItems()}
		s.changes = &changes{program: p, known: map[decl][]change{}, levels: map[decl]int{}}
		for _, in := range p.scopes {
			key := testsel.KeyOf(in.folder.dir)
			s.folders[key], s.startup = append(s.folders[key], in), append(s.startup, in.startup...)
			for _, f := range in.files {
				s.files[testsel.KeyOf(f.path)] = f
			}
		}
		s.methods = sync.OnceValue(func() map[string][]decl {
			byName := map[string][]decl{}
			for _, in := range p.scopes {
				for name, methods := range in.methodsByName {
					byName[name] = append(byName[name], methods...)
				}
			}
			return byName
		})
		return s, nil
	})
}

// declsOf returns the declarations that a root stands for.
func (s *source) declsOf(root testsel.Root) (decls []decl) {
	if root.How == testsel.Loaded {
		for _, in := range s.folders[root.File] {
			decls = append(decls, in.decls...)
		}
	} else if f := s.files[root.File]; f != nil && (root.How <= testsel.Inherited || root.How == testsel.AtStartup) {
		// A test of the same name in the folder's other package runs as part of the unit.
		if decls = f.functions()[root.Name]; len(decls) > 0 && f.part != regular && decls[0].Has(outline.Test) {
			return s.testDecls(decls[0].Name)
		}
	}
	return decls
}

func (d decl) root(how testsel.How) testsel.Root {
	root := testsel.Function(d.file.path, d.Selector())
	root.How = how
	return root
}

// Reach implements [testsel.Source].
func (s *source) Reach(roots []testsel.Root, visit func(item *testsel.Item, covers bool)) error {
	var atStartup, executed, inherited []decl
	seesLines := slices.Contains(roots, askedLines)
	for _, root := range roots {
		switch root.How {
		case testsel.AtStartup:
			atStartup = append(atStartup, s.declsOf(root)...)
		case testsel.Executed:
			executed = append(executed, s.declsOf(root)...)
		case testsel.Entry:
			visit(testsel.NewItem("tests of "+s.target.dir+"/", "", "", depgraph.SumFields(s.target.tests()...)), false)
		case testsel.Verbatim:
			for _, in := range s.folders[root.File][:min(1, len(s.folders[root.File]))] {
				all, err := s.tree.source(in)
				if err != nil {
					return err
				}
				for _, f := range all.files {
					visit(testsel.NewItem(f.Input.Name, "", "bytes", f.Digest), false)
				}
			}
		default:
			decls := s.declsOf(root)
			inherited = append(inherited, decls...)
			seesLines = seesLines || root.How == testsel.Loaded && slices.ContainsFunc(decls, func(d decl) bool { return len(d.AskLines) > 0 })
		}
	}
	for _, item := range s.common {
		visit(item, false)
	}
	nodes, covered := s.reach(slices.Concat(s.startup, atStartup, executed), inherited)
	inUse := s.inUse(atStartup, slices.Concat(executed, inherited))
	seesLines = seesLines || traitsOf(nodes)&outline.SeesLines != 0
	var embedded fileSet
	for i, n := range nodes {
		for j, item := range n.items() {
			if j == 0 && n.Kind == outline.Var && !inUse[n] {
				item = n.unshared()
			}
			if seesLines || !strings.HasPrefix(item.File, linesOf) {
				visit(item, j == 0 && i < covered && n.inFull)
			}
		}
		for _, pattern := range n.Embeds {
			if err := embedded.addEmbedded(s.tree, n.file.folder.dir, pattern); err != nil {
				return err
			}
		}
		for _, f := range embedded.files {
			visit(testsel.NewItem(f.Input.Name, "", "embedded in "+n.Name, f.Digest), i < covered)
		}
		embedded = fileSet{}
	}
	return nil
}

const linesOf = "line numbers of "

// itemsOf returns the item of a declaration itself, and then the others that come with it.
func (p *program) itemsOf(n nodeKey) []*testsel.Item {
	selector := n.Selector()
	digests := n.file.digests()[selector]
	if !n.inFull {
		return []*testsel.Item{testsel.NewItem(n.file.path, selector, "signature", digests.signature)}
	}
	items := []*testsel.Item{testsel.NewItem(n.file.path, selector, "", digests.whole)}
	if n.Kind == outline.Func || n.Kind == outline.Var {
		items = append(items, testsel.NewItem(linesOf+n.file.path, selector, "", digests.layout))
	}
	if in := p.scopeOf(n.file); !n.Has(outline.Startup) && len(in.startup) > 0 && in.readsVariable(n.decl) {
		items = append(items, testsel.NewItem("order of initialisation in "+n.file.path, selector, "", depgraph.SumFields(strconv.Itoa(in.effectsBefore(n.Name)))))
	}
	return items
}

// startupItems lists what every process of the binary depends on, besides the declarations that run in it.
// A package that does nothing at start-up adds nothing, so importing it reruns no other test.
func (p *program) startupItems() (items []*testsel.Item) {
	note := func(name string, fields ...string) {
		if len(fields) > 0 {
			items = append(items, testsel.NewItem(name, "", "", depgraph.SumFields(fields...)))
		}
	}
	for importPath := range p.nonLocal {
		if !standard(importPath) || registers(importPath) {
			note("import "+importPath, "")
		}
	}
	for _, s := range p.scopes {
		if len(s.startup) > 0 {
			note("order of initialisation in "+s.folder.dir+"/", append(s.initOrder(), p.startsAfter(s)...)...)
		}
		if file := s.folder.assembly(); file != "" {
			note("assembly in "+s.folder.dir+"/", file)
		}
		note("predeclared names in "+s.folder.dir+"/", s.shadowed()...)
		for _, f := range s.files {
			if f.Debug+f.Opaque != "" {
				note("directives in "+f.path, f.Debug, f.Opaque)
			}
			for _, i := range f.Imports {
				if i.Name == "_" && p.nonLocal[i.Path] && i.Path != "embed" {
					note("import "+i.Path+" in "+f.path, "")
				}
			}
		}
	}
	return items
}

// registers reports whether importing a standard package changes the behaviour of other packages.
func registers(importPath string) bool {
	return slices.Contains([]string{"crypto/md5", "crypto/sha1", "crypto/sha256", "crypto/sha3", "crypto/sha512", "crypto/tls/fipsonly",
		"expvar", "image/gif", "image/jpeg", "image/png", "net/http/pprof", "testing/quick", "time/tzdata"}, importPath)
}

// startsAfter returns the folders of the packages that do something at start-up and that s waits for.
func (p *program) startsAfter(s *scope) (dirs []string) {
	for _, below := range p.closure(s)[1:] {
		if len(below.startup) > 0 {
			dirs = append(dirs, below.folder.dir)
		}
	}
	slices.Sort(dirs)
	return dirs
}

// SearchCaches implements [testsel.Source].
func (s *source) SearchCaches(roots []testsel.Root) testsel.CacheSearch {
	return func(caches testsel.Caches, ran func(testsel.Root) bool) []testsel.Root {
		return s.behind(roots, caches, ran)
	}
}

func (s *source) behind(roots []testsel.Root, caches testsel.Caches, ran func(testsel.Root) bool) (behind []testsel.Root) {
	var from []decl
	for _, root := range roots {
		from = append(from, slices.DeleteFunc(slices.Clone(s.declsOf(root)), func(d decl) bool {
			return !slices.ContainsFunc(strings.Fields(d.Uses), func(use string) bool { return slices.Contains(caches.Variables, strings.TrimPrefix(use, ".")) })
		})...)
	}
	for _, d := range s.follow(from, func(d decl) bool { return ran(d.root(testsel.Executed)) || ran(d.root(testsel.Inherited)) })[len(from):] {
		if d.Kind == outline.Func {
			behind = append(behind, d.root(testsel.Inherited))
		}
	}
	return behind
}

// follow returns some declarations and then all that their names lead to, through variables and the functions that ran.
func (s *source) follow(from []decl, ran func(decl) bool) []decl {
	all, seen := slices.Clone(from), map[decl]bool{}
	for _, d := range from {
		seen[d] = true
	}
	for i := 0; i < len(all); i++ {
		for _, d := range s.namedBy(all[i]) {
			if !seen[d] && (d.Kind == outline.Var || ran(d)) {
				seen[d], all = true, append(all, d)
			}
		}
	}
	return all
}

// namedBy returns the declarations and methods that one mentions.
func (s *source) namedBy(d decl) (all []decl) {
	if known, ok := s.named.Load(d); ok {
		return known.([]decl)
	}
	for use := range strings.FieldsSeq(d.Uses) {
		named, _ := s.resolve(d.file, use)
		if use[0] == '.' {
			named = s.methods()[use[1:]]
		}
		all = append(all, named...)
	}
	s.named.Store(d, all)
	return all
}
