package gotest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/outline"
)

// program is the source of one test binary: the packages of local modules that go into it.
type program struct {
	target *folder
	// scopes begins with the target's two packages. It includes folders that an
	// import points to but that hold no package, since they may come to.
	scopes []*scope
	byDir  map[string]*scope
	// importPaths has each folder's, and imported the local packages that each import path may stand for.
	importPaths map[string]string
	imported    map[string][]*scope
	// nonLocal are the imports that no local folder serves, and fetched describes those that are not standard.
	nonLocal map[string]bool
	fetched  map[string]fetchedPackage
	// indirect are the local packages that fetched ones import.
	indirect []string
}

// program returns that of the tests in a folder.
func (t tree) program(dir string) (*program, error) {
	return checkers.Once(t.w, t.checker, "program", dir, func() (*program, error) {
		f, err := t.ownFolder(dir)
		if err != nil || f == nil {
			return nil, errors.Join(errors.New(dir+" cannot be read as a package"), err)
		}
		imports, err := t.importsOf(f.module)
		if err != nil {
			return nil, err
		}
		return t.assemble([]*folder{f}, imports.fetched)
	})
}

// assemble follows the imports of some folders of one module, and of their tests.
func (t tree) assemble(targets []*folder, fetched map[string]fetchedPackage) (*program, error) {
	m := targets[0].module
	p := &program{
		target: targets[0], byDir: map[string]*scope{}, importPaths: map[string]string{},
		imported: map[string][]*scope{}, nonLocal: map[string]bool{}, fetched: fetched,
	}
	var queue []string
	for _, f := range targets {
		p.scopes = append(p.scopes, f.scopes[internal](), f.scopes[external]())
		p.byDir[f.dir], p.importPaths[f.dir] = f.scopes[internal](), m.path+m.within(t, f.dir)
		queue = append(append(queue, f.scopes[internal]().imports...), f.scopes[external]().imports...)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		importPath := queue[0]
		if _, followed := p.imported[importPath]; followed {
			continue
		}
		p.imported[importPath], p.nonLocal[importPath] = nil, true
		for _, dir := range m.folders(importPath) {
			if p.byDir[dir] == nil {
				f, err := t.folder(m, dir)
				if err != nil {
					return nil, err
				}
				p.byDir[dir], p.importPaths[dir] = f.scopes[regular](), importPath
				p.scopes, queue = append(p.scopes, p.byDir[dir]), append(queue, p.byDir[dir].imports...)
			}
			owner, err := t.moduleDir(dir)
			if err != nil {
				return nil, err
			}
			if len(p.byDir[dir].files) == 0 {
				continue
			}
			// A module inside another's folder is fetched like any other, unless it is local itself.
			p.imported[importPath] = append(p.imported[importPath], p.byDir[dir])
			if slices.ContainsFunc(m.local, func(l localModule) bool { return l.dir == owner }) {
				delete(p.nonLocal, importPath)
			}
		}
		if p.nonLocal[importPath] {
			p.indirect, queue = union(p.indirect, fetched[importPath].Local), append(queue, fetched[importPath].Local...)
		}
	}
	return p, nil
}

// scopeOf returns the package that a file is compiled into.
func (p *program) scopeOf(f *file) *scope {
	if f.part == external {
		return p.scopes[1]
	}
	return p.byDir[f.folder.dir]
}

// standard reports whether an import that no local folder serves is the standard library's.
func standard(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return !strings.Contains(first, ".")
}

// fetchedImports returns the imports that other modules have to serve, sorted.
func (p *program) fetchedImports() (paths []string) {
	for importPath := range p.nonLocal {
		if !standard(importPath) {
			paths = append(paths, importPath)
		}
	}
	slices.Sort(paths)
	return paths
}

// closure returns s and then the local packages that it imports, directly or not.
func (p *program) closure(s *scope) []*scope {
	all, followed := []*scope{s}, map[string]bool{}
	for i := 0; i < len(all); i++ {
		for _, importPath := range all[i].imports {
			if !followed[importPath] {
				followed[importPath], all = true, append(all, p.imported[importPath]...)
			}
		}
	}
	return all
}

// opaque returns the packages whose use the names in the source do not show, each with the reason.
func (p *program) opaque() map[*scope]string {
	reasons := map[*scope]string{}
	add := func(why string, scopes []*scope) {
		for _, in := range scopes {
			reasons[in] = why
		}
	}
	for _, in := range p.scopes {
		if file := in.folder.assembly(); file != "" {
			add(file+" is not Go", p.closure(in))
		}
		for _, f := range in.files {
			if f.Opaque != "" {
				why := fmt.Sprintf("%s uses %s", f.path, f.Opaque)
				add(why, p.closure(in))
				for _, importPath := range f.Linked {
					add(why, p.imported[importPath])
				}
			}
		}
	}
	for _, importPath := range p.indirect {
		for _, in := range p.imported[importPath] {
			add("a fetched module imports "+importPath, p.closure(in))
		}
	}
	return reasons
}

// testDecls returns the functions that run under a test's name: one, or one in each of the folder's packages.
func (p *program) testDecls(name string) []decl {
	return slices.DeleteFunc(slices.Concat(p.scopes[0].names[name], p.scopes[1].names[name]), func(d decl) bool {
		return d.file.part == regular || !d.Has(outline.Test)
	})
}

func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
