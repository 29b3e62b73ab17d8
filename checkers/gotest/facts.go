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
	"revalidate/depgraph"
)

// These are the types of fact that this checker digests. Receipts store the letters.
const (
	declFact      = "d" // a declaration
	signatureFact = "s" // a function less its body
	layoutFact    = "l" // the lines that a declaration is on
	placeFact     = "p" // a variable's place among the initialisers with effects
	methodsFact   = "m" // the method set of a type
	embedFact     = "e" // the files that match a //go:embed pattern
	sourceFact    = "w" // all that a package is compiled from, byte for byte
	startupFact   = "i" // what every process of a test binary depends on
	testsFact     = "t" // a folder's tests in order, or those of one name
	toolchainFact = "g" // the toolchain, its settings and the module versions
)

// fact is the key of an input that this checker digests. The module is the main one that it was built in.
type fact struct {
	sort, module, dir string
	part              part
	name              string
}

func (c *checker) input(kind depgraph.Kind, label string, f fact) depgraph.Input {
	fields := []string{f.sort, f.module, f.dir, strconv.Itoa(int(f.part)), f.name}
	return depgraph.Input{Kind: kind, Name: label, Qualifier: depgraph.FactKey{Check: c.name, Key: strings.Join(fields, "\x00")}}
}

func parseFact(in depgraph.Input) (fact, error) {
	key, _ := in.Qualifier.(depgraph.FactKey)
	fields := strings.Split(key.Key, "\x00")
	if len(fields) == 5 {
		if p, err := strconv.Atoi(fields[3]); err == nil && p >= 0 && p <= int(external) {
			return fact{fields[0], fields[1], fields[2], part(p), fields[4]}, nil
		}
	}
	return fact{}, fmt.Errorf("%s is of a kind that this version does not know", in)
}

// declInput returns an input about one declaration. Only a Symbol covers it for a commitment.
func (c *checker) declInput(kind depgraph.Kind, sort string, d decl) depgraph.Input {
	in := c.input(kind, d.file.path, fact{sort: sort, module: d.file.folder.module.dir})
	if in.Selector = d.Selector(); sort == layoutFact {
		in.Name = linesOf + in.Name
	}
	return in
}

const linesOf = "line numbers of "

func (c *checker) scopeInput(kind depgraph.Kind, label, sort string, s *scope, name string) depgraph.Input {
	return c.input(kind, label, fact{sort, s.folder.module.dir, s.folder.dir, s.part, name})
}

func (c *checker) sourceInput(s *scope) depgraph.Input {
	s = s.folder.scopes[min(s.part, internal)]()
	return c.scopeInput(depgraph.Facts, "source of "+s.folder.dir+"/", sourceFact, s, "")
}

func (c *checker) toolchainInput(m *module) depgraph.Input {
	return c.input(depgraph.Facts, "go toolchain and modules", fact{sort: toolchainFact, module: m.dir})
}

// member is a part of a composite input, which is never digested on its own.
func member(label string, digest depgraph.Digest) depgraph.Observation {
	return depgraph.Observation{Input: depgraph.Input{Kind: depgraph.Fact, Name: label}, Digest: digest}
}

func (c *checker) Digest(ctx context.Context, w checkers.Workspace, in depgraph.Input) (depgraph.Digest, error) {
	t := tree{checker: c, ctx: ctx, w: w}
	if in.Kind == depgraph.Facts {
		members, err := t.members(in)
		return depgraph.NewManifest(members).Digest, err
	}
	f, err := parseFact(in)
	if err != nil {
		return depgraph.Digest{}, err
	}
	if f.sort == layoutFact {
		in.Name = strings.TrimPrefix(in.Name, linesOf)
	}
	folder, err := t.folderOf(f.module, cmp.Or(f.dir, path.Dir(in.Name)))
	if err != nil {
		return depgraph.Digest{}, err
	}
	switch f.sort {
	case placeFact:
		return depgraph.SumFields(strconv.Itoa(folder.scopes[f.part]().effectsBefore(f.name))), nil
	case testsFact:
		if f.name == "" {
			return depgraph.SumFields(folder.tests()...), nil
		}
		count := len(folder.scopes[internal]().names[f.name]) + len(folder.scopes[external]().names[f.name])
		return depgraph.SumFields(strconv.Itoa(count)), nil
	}
	var digests declDigests
	if i := slices.IndexFunc(folder.files, func(file *file) bool { return file.path == in.Name }); i >= 0 {
		if folder.files[i].Broken {
			return depgraph.Digest{}, fmt.Errorf("%s does not parse", in.Name)
		}
		digests = folder.files[i].digests()[in.Selector]
	}
	switch f.sort {
	case signatureFact:
		return digests.signature, nil
	case layoutFact:
		return digests.layout, nil
	}
	return digests.whole, nil
}

func (c *checker) Members(ctx context.Context, w checkers.Workspace, in depgraph.Input) []depgraph.Observation {
	members, _ := tree{checker: c, ctx: ctx, w: w}.members(in) // Digest reports the error
	return depgraph.NewManifest(members).Observations
}

func (t tree) folderOf(moduleDir, dir string) (*folder, error) {
	m, err := t.module(moduleDir)
	if err != nil {
		return nil, err
	}
	return t.folder(m, dir)
}

func (t tree) members(in depgraph.Input) ([]depgraph.Observation, error) {
	f, err := parseFact(in)
	if err != nil {
		return nil, err
	}
	if f.sort == toolchainFact {
		return t.toolchainMembers(f.module)
	}
	folder, err := t.folderOf(f.module, f.dir)
	if err != nil {
		return nil, err
	}
	var members []depgraph.Observation
	switch f.sort {
	case methodsFact:
		for _, d := range folder.scopes[f.part]().methodSet(f.name) {
			members = append(members, member(d.file.path+"#"+d.Selector(), d.Signature))
		}
	case embedFact:
		var embedded fileSet
		err = embedded.addEmbedded(t, f.dir, f.name)
		members = embedded.files
		for i := range members {
			members[i].Input.Kind = depgraph.File // so that it covers a commitment about the file
		}
	case sourceFact:
		var source fileSet
		source, err = t.source(folder.scopes[f.part]())
		owner, _ := t.moduleDir(f.dir) // without one, the digest differs
		members = append(slices.Clone(source.files), member("module of "+f.dir+"/", depgraph.SumFields(owner)))
	case startupFact:
		var p *program
		if p, err = t.assemble(folder); err == nil {
			members = t.startup(p)
		}
	}
	return members, err
}

func (t tree) toolchainMembers(moduleDir string) ([]depgraph.Observation, error) {
	m, err := t.module(moduleDir)
	if err != nil {
		return nil, err
	}
	members := slices.Clone(m.manifests.files)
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
	return once(t, "source", fmt.Sprint(s.folder.module.dir, "\x00", dir, "\x00", s.part == regular), func() (fileSet, error) {
		files := slices.DeleteFunc(slices.Clone(s.folder.files), func(f *file) bool { return s.part == regular && f.part != regular })
		all := fileSet{guards: slices.Clone(s.folder.sources.guards)}
		for _, file := range s.folder.sources.files {
			if s.part != regular || !strings.HasSuffix(file.Input.Name, "_test.go") {
				all.files = append(all.files, file)
			}
		}
		err := all.addGlob(t, dir, "*.{[csS],cc,cpp,syso}")
		for _, f := range files {
			for i := range f.Decls {
				for _, pattern := range f.Decls[i].Embeds {
					err = cmp.Or(err, all.addEmbedded(t, dir, pattern))
				}
			}
		}
		if !slices.ContainsFunc(files, func(f *file) bool { return f.Opaque == "cgo" || f.Opaque == "assembly" }) {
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
