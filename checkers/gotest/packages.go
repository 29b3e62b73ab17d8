package gotest

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
)

// part says which of a folder's packages something belongs to.
type part uint8

const (
	regular  part = iota // the package as others import it
	internal             // the same with its own test files
	external             // the package named with _test
)

// folder is the Go source in one folder, as one main module builds it.
type folder struct {
	dir    string
	module *module
	// sources are all its Go files, and files those that the build selects.
	sources fileSet
	files   []*file
	// native are its files in other languages that the go command compiles or links.
	native fileSet
	scopes [3]func() *scope
}

type file struct {
	*outline.File
	path   string
	folder *folder
	part   part
	// digests returns that of the declarations under each selector.
	digests func() map[string]declDigests
	// functions returns those that have a body, by the key of their selector.
	functions func() map[testsel.Key][]decl
}

type declDigests struct{ whole, signature, layout depgraph.Digest }

// decl is a declaration with its file.
type decl struct {
	*outline.Decl
	file *file
}

// assembly returns one of the folder's files of assembly or object code, or "". These can set variables without any sign in Go.
func (f *folder) assembly() string {
	for _, file := range f.native.files {
		if slices.Contains([]string{".s", ".S", ".syso"}, path.Ext(file.Input.Name)) {
			return file.Input.Name
		}
	}
	return ""
}

func (t tree) folder(m *module, dir string) (*folder, error) {
	return checkers.Once(t.w, t.checker, "folder", m.dir+"\x00"+dir, func() (*folder, error) {
		f := &folder{dir: dir, module: m}
		for p := range f.scopes {
			f.scopes[p] = sync.OnceValue(func() *scope { return newScope(f, part(p)) })
		}
		if err := cmp.Or(f.sources.addGlob(t, dir, "*.go"), f.native.addGlob(t, dir, "*.{[csS],cc,cpp,syso}")); err != nil {
			return f, err
		}
		f.files = make([]*file, len(f.sources.files))
		errs := make([]error, len(f.files))
		parallel.Each(len(f.files), 8, func(i int) { f.files[i], errs[i] = t.file(f, f.sources.files[i].Input.Name) })
		f.files = slices.DeleteFunc(f.files, func(file *file) bool { return file == nil })
		slices.SortFunc(f.files, func(a, b *file) int { return cmp.Or(cmp.Compare(a.part, b.part), cmp.Compare(a.path, b.path)) })
		return f, cmp.Or(errs...)
	})
}

// file returns nil if the build leaves the file out.
func (t tree) file(in *folder, rel string) (*file, error) {
	name, toolchain := path.Base(rel), in.module.toolchain
	if name[0] == '_' || name[0] == '.' || !toolchain.selects(name, "") {
		return nil, nil
	}
	record, err := t.derive(rel, "go-test outline", func(data []byte) string { return outline.Parse(data).Encode() })
	if err != nil {
		return nil, err
	}
	o, whole := outline.Decode(record)
	if !whole {
		return nil, fmt.Errorf("the stored outline of %s is damaged; run `revalidate cache clear`", rel)
	}
	if !toolchain.selects(name, o.Constraints) || !toolchain.cgo() && slices.Contains(o.Imports, outline.Import{Path: "C"}) {
		return nil, nil
	}
	f := &file{File: o, path: rel, folder: in}
	if strings.HasSuffix(name, "_test.go") {
		if f.part = internal; strings.HasSuffix(o.Package, "_test") {
			f.part = external
		}
	}
	f.digests = sync.OnceValue(f.digestDecls)
	f.functions = sync.OnceValue(func() map[testsel.Key][]decl {
		byKey := map[testsel.Key][]decl{}
		for _, d := range f.sites() {
			key := testsel.KeyOf(d.Selector())
			byKey[key] = append(byKey[key], decl{d, f})
		}
		return byKey
	})
	return f, nil
}

// sites returns the functions that can have a probe.
func (f *file) sites() (functions []*outline.Decl) {
	for i := range f.Decls {
		if f.Decls[i].Body > 0 {
			functions = append(functions, &f.Decls[i])
		}
	}
	return functions
}

func (f *file) digestDecls() map[string]declDigests {
	digests := make(map[string]declDigests, len(f.Decls))
	// A constraint can set the file's language version, and a package's name shows in its types' names.
	context := depgraph.SumFields(f.Package, f.Constraints)
	chain := func(before, next depgraph.Digest) depgraph.Digest {
		var buf [48]byte
		return depgraph.Sum(append(append(append(buf[:0], context[:]...), before[:]...), next[:]...))
	}
	for i := range f.Decls {
		d := &f.Decls[i]
		was := digests[d.Selector()]
		digests[d.Selector()] = declDigests{chain(was.whole, d.Digest), chain(was.signature, d.Signature), chain(was.layout, d.Layout)}
	}
	return digests
}

// tests returns the names of the folder's tests, in the order in which go test runs them.
func (f *folder) tests() []string {
	var names []string
	listed := map[string]bool{}
	for _, prefix := range []string{"Test", "Fuzz", "Example"} {
		for _, file := range f.files {
			for i := range file.Decls {
				if d := &file.Decls[i]; file.part != regular && d.Has(outline.Test) && strings.HasPrefix(d.Name, prefix) && !listed[d.Name] {
					names, listed[d.Name] = append(names, d.Name), true
				}
			}
		}
	}
	return names
}

func (f *folder) hasTestFiles() bool {
	return len(f.files) > 0 && f.files[len(f.files)-1].part != regular
}

// ownFolder returns a folder as its own module builds it, or nil if it is in no module.
func (t tree) ownFolder(dir string) (*folder, error) {
	moduleDir, err := t.moduleDir(dir)
	if err != nil || moduleDir == "" {
		return nil, err
	}
	m, err := t.module(moduleDir)
	if err != nil {
		return nil, err
	}
	return t.folder(m, dir)
}

// selected returns the folders that the check's patterns match, sorted.
func (t tree) selected() ([]*folder, error) {
	return checkers.Once(t.w, t.checker, "selected", "", t.findSelected)
}

func (t tree) findSelected() ([]*folder, error) {
	all := map[string]*folder{}
	for _, pattern := range t.checker.patterns {
		dirs, wild, err := t.candidates(pattern)
		if err != nil {
			return nil, err
		}
		folders, errs := make([]*folder, len(dirs)), make([]error, len(dirs))
		parallel.Each(len(dirs), 1, func(i int) { folders[i], errs[i] = t.ownFolder(dirs[i]) })
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		folders = slices.DeleteFunc(folders, func(f *folder) bool { return f == nil || len(f.files) == 0 || wild && f.module.ignores(t, f.dir) })
		if len(folders) == 0 {
			return nil, fmt.Errorf("./%s matches no package of a Go module; correct `packages`, or run `go mod init`", pattern)
		}
		for _, f := range folders {
			all[f.dir] = f
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *folder) int { return cmp.Compare(a.dir, b.dir) }), nil
}

// candidates returns the folders with Go files that a pattern reaches, by the
// rules of the go command, except that it also enters other modules that git does not ignore.
func (t tree) candidates(pattern string) (dirs []string, wild bool, err error) {
	if path.Base(pattern) != "..." {
		return []string{pattern}, false, nil
	}
	below := func(glob string) string { return path.Join(depgraph.Escape(path.Dir(pattern)), "**", glob) }
	var sources, manifests fileSet
	glob := depgraph.Input{Kind: depgraph.Output, Name: below("*.go")}.With(depgraph.ExcludeGlob, below("testdata"), below("vendor/*/*"), below("_*"), below(".*"))
	err = cmp.Or(sources.addMembers(t, glob), manifests.addMembers(t, depgraph.Input{Kind: depgraph.Glob, Name: below("go.mod")}))
	entered := map[string]bool{}
	for _, m := range manifests.files {
		entered[path.Dir(m.Input.Name)] = true
	}
	own, _ := t.moduleDir(path.Dir(pattern)) // any error comes again
	for _, s := range sources.files {
		dirs = append(dirs, path.Dir(s.Input.Name))
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool {
		physical, err := filepath.EvalSymlinks(t.absolute(dir))
		if err == nil && physical != t.absolute(dir) {
			return true
		}
		owner, err := t.moduleDir(dir)
		return err == nil && owner != own && !entered[owner]
	}), true, err
}
