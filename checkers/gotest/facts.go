package gotest

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// These are the types of fact that this checker digests. Receipts store the letters.
const (
	sourceFact      = "w" // all that a package is compiled from, byte for byte; its argument says whether with tests
	toolchainFact   = "g" // the toolchain, its settings, and what the manifests say besides versions
	versionsFact    = "v" // the versions of the modules behind the fetched imports in its argument
	orderFact       = "o" // whether the tests in its argument, as far as they are still there, run in that order
	commitmentsFact = "c" // what the commitments that name the unit in its argument are about
	noteFact        = "n" // nothing that can change; the receipt only keeps its argument
)

// fact is the key of an input that this checker digests. The module is the main one that it was built in.
type fact struct{ sort, module, dir, argument string }

func (c *checker) input(label string, f fact) depgraph.Input {
	key := strings.Join([]string{f.sort, f.module, f.dir, f.argument}, "\x00")
	return depgraph.Input{Kind: depgraph.Facts, Name: label, Qualifier: depgraph.FactKey{Check: c.name, Key: key}}
}

func parseFact(in depgraph.Input) (fact, error) {
	key, _ := in.Qualifier.(depgraph.FactKey)
	if fields := strings.Split(key.Key, "\x00"); len(fields) == 4 {
		return fact{fields[0], fields[1], fields[2], fields[3]}, nil
	}
	return fact{}, fmt.Errorf("%s is of a kind that this version does not know", in)
}

func (c *checker) sourceInput(s *scope) depgraph.Input {
	return c.input("source of "+s.folder.dir+"/", fact{sourceFact, s.folder.module.dir, s.folder.dir, strconv.FormatBool(s.part != regular)})
}

func (c *checker) orderInput(f *folder) depgraph.Input {
	return c.input("order of the tests in "+f.dir+"/", fact{orderFact, f.module.dir, f.dir, strings.Join(f.tests(), " ")})
}

// moduleInputs returns what a program is built with, besides local source.
func (c *checker) moduleInputs(p *program) []depgraph.Input {
	dir := p.target.module.dir
	return []depgraph.Input{
		c.input("go toolchain and modules", fact{sort: toolchainFact, module: dir}),
		c.input("versions of fetched modules", fact{sort: versionsFact, module: dir, argument: strings.Join(p.fetchedImports(), " ")}),
	}
}

// member is a part of a composite input, which is never digested on its own.
func member(label string, digest depgraph.Digest) depgraph.Observation {
	return depgraph.Observation{Input: depgraph.Input{Kind: depgraph.Fact, Name: label}, Digest: digest}
}

func (c *checker) Digest(ctx context.Context, w checkers.Workspace, in depgraph.Input) (depgraph.Digest, error) {
	if testsel.IsFootprint(in) {
		return c.Core.Digest(ctx, w, in)
	}
	members, err := tree{c, ctx, w}.members(in)
	return depgraph.NewManifest(members).Digest, err
}

func (c *checker) Members(ctx context.Context, w checkers.Workspace, in depgraph.Input) []depgraph.Observation {
	if testsel.IsFootprint(in) {
		return c.Core.Members(ctx, w, in)
	}
	members, _ := tree{c, ctx, w}.members(in) // Digest reports the error
	return depgraph.NewManifest(members).Observations
}

func (t tree) members(in depgraph.Input) ([]depgraph.Observation, error) {
	f, err := parseFact(in)
	if err != nil || f.sort == noteFact {
		return nil, err
	}
	if f.sort == commitmentsFact {
		var members []depgraph.Observation
		for _, address := range t.checker.about(f.argument) {
			members = append(members, member("commitment about "+address, depgraph.SumFields(address)))
		}
		return members, nil
	}
	m, err := t.module(f.module)
	switch {
	case err != nil:
		return nil, err
	case f.sort == toolchainFact:
		return t.toolchainMembers(m)
	case f.sort == versionsFact:
		return t.versionMembers(m, strings.Fields(f.argument))
	}
	folder, err := t.folder(m, f.dir)
	if err != nil {
		return nil, err
	}
	if f.sort == orderFact {
		return folder.reordered(strings.Fields(f.argument)), nil
	}
	s := folder.scopes[regular]
	if f.argument == "true" {
		s = folder.scopes[internal]
	}
	source, err := t.source(s())
	return slices.Clone(source.files), err
}

// reordered returns a member if some of these tests now run in another order.
func (f *folder) reordered(before []string) []depgraph.Observation {
	places, last := map[string]int{}, 0
	for i, name := range f.tests() {
		places[name] = i + 1
	}
	for _, name := range before {
		if places[name] != 0 && places[name] < last {
			return []depgraph.Observation{member("place of "+name, depgraph.SumFields(name))}
		}
		last = max(last, places[name])
	}
	return nil
}

// versionMembers takes the manifests byte for byte where the go command did not say what they mean.
func (t tree) versionMembers(m *module, importPaths []string) (members []depgraph.Observation, err error) {
	all, err := t.importsOf(m)
	if err != nil {
		return nil, err
	}
	if all.refused || slices.ContainsFunc(importPaths, func(p string) bool { return all.fetched[p].Name == "" }) {
		return slices.Clone(m.manifests.files), nil
	}
	for _, importPath := range importPaths {
		for name, version := range all.fetched[importPath].Modules {
			members = append(members, member("module "+name, depgraph.SumFields(version, m.required[name])))
		}
	}
	return members, nil
}

func (t tree) toolchainMembers(m *module) ([]depgraph.Observation, error) {
	members := slices.Clone(m.settings)
	for name, value := range m.toolchain.Env {
		if value != "" && affectsBuild(name) {
			members = append(members, member("go env "+name, depgraph.SumFields(value)))
		}
	}
	compiler, err := t.w.Digest(depgraph.Input{Kind: depgraph.Program, Name: filepath.Join(m.toolchain.Env["GOTOOLDIR"], "compile")})
	return append(members, member("go compiler", compiler)), err
}

func (f *fileSet) addEmbedded(t tree, dir, pattern string) error {
	pattern = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(pattern, "all:"))
	if path.IsAbs(pattern) || slices.Contains(strings.Split(pattern, "/"), "..") {
		return nil // the go command refuses it
	}
	return cmp.Or(f.addGlob(t, dir, pattern), f.addGlob(t, dir, pattern+"/**"))
}

// source returns the files that a package is compiled from. For a package with tests, those of both test packages are included.
func (t tree) source(s *scope) (fileSet, error) {
	dir := s.folder.dir
	return checkers.Once(t.w, t.checker, "source", fmt.Sprint(s.folder.module.dir, "\x00", dir, "\x00", s.part == regular), func() (fileSet, error) {
		files := slices.DeleteFunc(slices.Clone(s.folder.files), func(f *file) bool { return s.part == regular && f.part != regular })
		owner, _ := t.moduleDir(dir) // without one, the digest differs
		all := fileSet{[]depgraph.Observation{member("module of "+dir+"/", depgraph.SumFields(owner))}, slices.Clone(s.folder.sources.guards)}
		for _, file := range s.folder.sources.files {
			if s.part != regular || !strings.HasSuffix(file.Input.Name, "_test.go") {
				all.files = append(all.files, file)
			}
		}
		all.files, all.guards = append(all.files, s.folder.native.files...), append(all.guards, s.folder.native.guards...)
		var err error
		for _, f := range files {
			for i := range f.Decls {
				for _, pattern := range f.Decls[i].Embeds {
					err = cmp.Or(err, all.addEmbedded(t, dir, pattern))
				}
			}
		}
		if s.folder.assembly() == "" && !slices.ContainsFunc(files, func(f *file) bool { return f.Opaque != "" }) {
			return all, err
		}
		// An #include or a linker flag can name a file in any folder.
		const native = "**/*.{[acFfhmoSs],cc,cpp,cxx,def,f90,for,hh,hpp,hxx,inc,so,swig,swigcxx,sx}"
		err = cmp.Or(err, all.addGlob(t, dir, native), all.addMembers(t, depgraph.Input{Kind: depgraph.Glob, Name: native}))
		compiler, _, _ := strings.Cut(s.folder.module.toolchain.Env["CC"], " ")
		digest, unreadable := t.w.Digest(depgraph.Input{Kind: depgraph.Program, Name: compiler})
		all.files = append(all.files, member("program:"+compiler, digest))
		return all, cmp.Or(err, unreadable)
	})
}
