package gotest

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
)

// Predict goes by the import graph. Any file that is not Go source may be read by any test.
func (c *checker) Predict(ctx context.Context, w checkers.Workspace, u depgraph.Unit) ([]*depgraph.InputSet, error) {
	t, dir := tree{c, ctx, w}, c.dirOf(u)
	sets, err := checkers.Once(t.w, t.checker, "prediction", dir, func() ([]*depgraph.InputSet, error) { return t.predict(dir) })
	if err == nil && u.Auxiliary {
		sets = sets[1:] // a build reads no data
	}
	return sets, err
}

// predict returns the data that a folder's tests may read, then all that they are built from.
func (t tree) predict(dir string) ([]*depgraph.InputSet, error) {
	s, err := t.program(dir)
	if err == nil {
		err = s.unlisted()
	}
	if err != nil {
		return nil, err
	}
	sets := []*depgraph.InputSet{t.data(slices.ContainsFunc(s.scopes, s.mayReadSource)), t.inputSet("module "+s.target.module.dir, moduleFiles(s.target.module))}
	for _, in := range s.scopes {
		source, err := t.source(in)
		if err != nil {
			return nil, err
		}
		// A go.mod between a package and its module would make it another module's.
		inputs := slices.Clone(source.guards)
		for above := in.folder.dir; above != "." && !outside(above); above = path.Dir(above) {
			inputs = append(inputs, t.input(path.Join(above, "go.mod")))
		}
		sets = append(sets, t.inputSet(fmt.Sprint(s.target.module.dir, "\x00", in.folder.dir, "\x00", in.part == regular), inputs))
	}
	return sets, nil
}

// inputSet returns the same set for the same name within a snapshot.
func (t tree) inputSet(name string, inputs []depgraph.Input) *depgraph.InputSet {
	g, _ := checkers.Once(t.w, t.checker, "inputSet", name, func() (*depgraph.InputSet, error) { return &depgraph.InputSet{Inputs: inputs}, nil })
	return g
}

// data returns the files that a test may read while it runs.
func (t tree) data(withSource bool) *depgraph.InputSet {
	all := depgraph.WholeWorkspace().With(depgraph.ExcludeGlob, config.FileName, approvals.FileName)
	if withSource {
		return t.inputSet("data and source", []depgraph.Input{all})
	}
	inputs := []depgraph.Input{all.With(depgraph.ExcludeGlob, "**/*.go")}
	for _, skipped := range []string{"testdata", "_*", ".*"} { // by the go command, so Go files there are data
		inputs = append(inputs, depgraph.Input{Kind: depgraph.Glob, Name: "**/" + skipped + "/**/*.go"})
	}
	return t.inputSet("data", inputs)
}

// moduleFiles returns the files that choose a module's toolchain and the versions of what it requires.
func moduleFiles(m *module) []depgraph.Input {
	inWorkspace := slices.DeleteFunc(slices.Clone(m.toolchain.inputs), func(in depgraph.Input) bool { return in.Kind != depgraph.Stat })
	return slices.Concat(inWorkspace, m.manifests.guards)
}

// mayReadSource reports whether a package of the test binary has the means to read Go files that it does not import.
// Code from outside the workspace is not looked at, so all of it but the standard library may.
func (p *program) mayReadSource(s *scope) bool {
	return slices.ContainsFunc(s.decls, func(d decl) bool { return readsFiles(strings.Fields(d.Uses)) }) ||
		slices.ContainsFunc(s.imports, func(importPath string) bool {
			return len(p.imported[importPath]) == 0 && (!standard(importPath) ||
				slices.Contains([]string{"C", "os/exec", "syscall", "plugin", "go/parser", "go/build", "go/importer"}, importPath))
		})
}

// readsFiles reports whether a declaration mentions a name under which the standard library looks at a path.
func readsFiles(uses []string) bool {
	return slices.ContainsFunc(uses, func(use string) bool {
		switch strings.TrimPrefix(use, ".") {
		case "OpenFile":
			return !slices.Contains(uses, ".O_WRONLY") || slices.Contains(uses, ".O_RDONLY") || slices.Contains(uses, ".O_RDWR")
		case "Open", "OpenRoot", "OpenInRoot", "OpenReader", "ReadFile", "ReadDir", "Readlink", "Stat", "Lstat", "DirFS", "Walk", "WalkDir", "Glob",
			"EvalSymlinks", "StartProcess", "ParseFiles", "ParseGlob", "ServeFile", "FileServer", "NewFileTransport":
			return true
		}
		return false
	})
}
