package gotest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"revalidate/checkers/gotest/internal/outline"
	"revalidate/depgraph"
)

// program is the source of one test binary: the packages of local modules that go into it.
type program struct {
	target *folder
	// scopes begins with the target's two packages. It includes folders that an
	// import points to but that hold no package, since they may come to.
	scopes []*scope
	byDir  map[string]*scope
	// importPaths has each folder's, and foreign the imports that no local folder serves.
	importPaths map[string]string
	nonLocal    map[string]bool
}

// assemble follows the imports of a folder's tests, and of any further packages.
func (t tree) assemble(target *folder, indirect ...string) (*program, error) {
	m := target.module
	p := &program{
		target: target, scopes: []*scope{target.scopes[internal](), target.scopes[external]()},
		byDir:       map[string]*scope{target.dir: target.scopes[internal]()},
		importPaths: map[string]string{target.dir: m.path + m.within(t, target.dir)}, nonLocal: map[string]bool{},
	}
	followed := map[string]bool{}
	follow := func(importPath string) error {
		if followed[importPath] {
			return nil
		}
		followed[importPath], p.nonLocal[importPath] = true, true
		for _, dir := range m.folders(importPath) {
			if p.byDir[dir] == nil {
				f, err := t.folder(m, dir)
				if err != nil {
					return err
				}
				p.byDir[dir], p.importPaths[dir] = f.scopes[regular](), importPath
				p.scopes = append(p.scopes, p.byDir[dir])
			}
			// A module inside another's folder is fetched like any other, unless it is local itself.
			owner, err := t.moduleDir(dir)
			if err != nil {
				return err
			}
			if len(p.byDir[dir].files) > 0 && slices.ContainsFunc(m.local, func(l localModule) bool { return l.dir == owner }) {
				delete(p.nonLocal, importPath)
			}
		}
		return nil
	}
	for i := 0; i < len(p.scopes); i++ {
		for _, importPath := range append(p.scopes[i].imports(), indirect...) {
			if err := follow(importPath); err != nil {
				return nil, err
			}
		}
		indirect = nil
	}
	return p, nil
}

func (s *scope) imports() (paths []string) {
	for _, f := range s.files {
		for _, i := range f.Imports {
			paths = append(paths, i.Path)
		}
	}
	return paths
}

// scopeOf returns the package that a file is compiled into.
func (p *program) scopeOf(f *file) *scope {
	if f.part == external {
		return p.scopes[1]
	}
	return p.byDir[f.folder.dir]
}

// imported returns the local packages that an import path may stand for.
func (p *program) imported(importPath string) (scopes []*scope) {
	for _, dir := range p.target.module.folders(importPath) {
		if s := p.byDir[dir]; s != nil && len(s.files) > 0 {
			scopes = append(scopes, s)
		}
	}
	return scopes
}

// standard reports whether an import that no local folder serves is the standard library's.
func standard(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return !strings.Contains(first, ".")
}

// registers reports whether importing a standard package changes the behaviour of other packages.
func registers(importPath string) bool {
	return slices.Contains([]string{"crypto/md5", "crypto/sha1", "crypto/sha256", "crypto/sha3", "crypto/sha512", "crypto/tls/fipsonly",
		"expvar", "image/gif", "image/jpeg", "image/png", "net/http/pprof", "testing/quick", "time/tzdata"}, importPath)
}

// startup lists what every process of the binary depends on, whichever test it runs.
// A package that does nothing at start-up adds nothing, so importing it reruns no other test.
func (t tree) startup(p *program) []depgraph.Observation {
	var members []depgraph.Observation
	note := func(name string, fields ...string) {
		if len(fields) > 0 {
			members = append(members, member(name, depgraph.SumFields(fields...)))
		}
	}
	for importPath := range p.nonLocal {
		if !standard(importPath) || registers(importPath) {
			note("import "+importPath, "")
		}
	}
	for _, s := range p.scopes {
		for _, d := range s.startup {
			members = append(members, depgraph.Observation{Input: t.checker.declInput(depgraph.Symbol, declFact, d), Digest: d.file.digests()[d.Name].whole})
		}
		if len(s.startup) > 0 {
			note("order of initialisation in "+s.folder.dir+"/", append(s.initOrder(), p.startsAfter(s)...)...)
		}
		note("predeclared names in "+s.folder.dir+"/", s.shadowed()...)
		for _, f := range s.files {
			if f.Debug != "" {
				note("//go:debug in "+f.path, f.Debug)
			}
			if f.Opaque != "" {
				note(f.Opaque+" in "+f.path, "")
			}
			for _, i := range f.Imports {
				if i.Name == "_" && p.nonLocal[i.Path] && i.Path != "embed" {
					note("import "+i.Path, "")
				}
			}
		}
	}
	return members
}

// startsAfter returns the folders of the packages that do something at start-up and that s waits for.
func (p *program) startsAfter(s *scope) []string {
	dirs := map[string]bool{}
	for _, below := range p.closure(s)[1:] {
		if len(below.startup) > 0 {
			dirs[below.folder.dir] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

// closure returns s and then the local packages that it imports, directly or not.
func (p *program) closure(s *scope) []*scope {
	all, followed := []*scope{s}, map[string]bool{}
	for i := 0; i < len(all); i++ {
		for _, importPath := range all[i].imports() {
			if !followed[importPath] {
				followed[importPath], all = true, append(all, p.imported(importPath)...)
			}
		}
	}
	return all
}

// unlisted stands among the imports of a package for those that the go command could not find.
const unlisted = "<unlisted>"

var errUnlisted = errors.New("the go command could not list the imports of a fetched package; run `go mod download`")

// importsOfFetched returns, for each fetched package that the folders import, the local
// packages that it imports in turn. No local source shows those imports.
func (t tree) importsOfFetched(m *module, programs []*program) (map[string][]string, error) {
	fetched := map[string]bool{}
	for _, p := range programs {
		for importPath := range p.nonLocal {
			if !standard(importPath) {
				fetched[importPath] = true
			}
		}
	}
	if len(fetched) == 0 {
		return nil, nil
	}
	args := slices.Concat([]string{m.toolchain.command(), "list", "-e", "-f", `{{.ImportPath}} {{join .Deps " "}} {{if .Incomplete}}` + unlisted + `{{end}}`},
		m.toolchain.flags.selecting, m.toolchain.flags.mod, []string{"--"}, slices.Sorted(maps.Keys(fetched)))
	name := "go list\x00" + t.absolute(m.dir) + "\x00" + depgraph.SumFields(args...).String()
	out, err := t.w.Memos().Cached(name, slices.Concat(m.toolchain.inputs, m.manifests.guards), func() ([]byte, error) {
		out, err := t.runGo(m.dir, m.env, args...)
		if err == nil && bytes.Contains(out, []byte(unlisted)) {
			err = errUnlisted // so that it is not kept
		}
		return out, err
	})
	if errors.Is(err, errUnlisted) {
		err = nil
	}
	back := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		importPath, deps, _ := strings.Cut(line, " ")
		back[importPath] = slices.DeleteFunc(strings.Fields(deps), func(dep string) bool { return dep != unlisted && len(m.folders(dep)) == 0 })
	}
	return back, err
}

// opaque returns why the names in a package's source do not tell all that it uses, or "".
func (s *scope) opaque() string {
	for _, f := range s.files {
		if f.Opaque != "" {
			return fmt.Sprintf("%s uses %s", f.path, f.Opaque)
		}
	}
	return ""
}

// testDecls returns the functions that run under a test's name: one, or one in each of the folder's packages.
func (p *program) testDecls(name string) []decl {
	return slices.DeleteFunc(slices.Concat(p.scopes[0].names[name], p.scopes[1].names[name]), func(d decl) bool {
		return d.file.part == regular || !d.Has(outline.Test)
	})
}
