package gotest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/outline"
	"revalidate/depgraph"
)

// fetchedPackage is what is known of a package from another module, together with all that it imports.
type fetchedPackage struct {
	// Name is empty if the go command could not list it all.
	Name string
	// Local are the local packages among its imports, and Modules the versions of the others, by path.
	Local   []string
	Modules map[string]string
	// Traits says whether their source may read variables, start processes or ask for line numbers.
	Traits outline.Trait
}

// imports is what the selected packages of one module import.
type imports struct {
	// sources are the files of the local packages.
	sources []depgraph.Observation
	fetched map[string]fetchedPackage
	// refused says that the go command does not accept the module's requirements as they are.
	refused bool
}

var errUnlisted = errors.New("the go command could not list the imports of a fetched package; run `go mod download`")

func (t tree) importsOf(m *module) (*imports, error) {
	return checkers.Once(t.w, t.checker, "imports", m.dir, func() (*imports, error) {
		all := &imports{}
		targets, err := t.selected()
		if targets = slices.DeleteFunc(slices.Clone(targets), func(f *folder) bool { return f.module != m }); len(targets) == 0 {
			return all, err
		}
		// A fetched package may import a local one, which imports further fetched ones.
		p, err := t.assemble(targets, nil)
		for listed := -1; err == nil && len(p.fetchedImports()) > listed; {
			paths := p.fetchedImports()
			if listed = len(paths); listed+len(m.required) > 0 {
				all.fetched, all.refused = t.listFetched(m, paths)
				p, err = t.assemble(targets, all.fetched)
			}
		}
		if err != nil {
			return nil, err
		}
		for _, in := range p.scopes {
			source, err := t.source(in)
			if all.sources = append(all.sources, source.files...); err != nil {
				return nil, err
			}
		}
		return all, nil
	})
}

// listedPackage is a package as go list gives it.
type listedPackage struct {
	ImportPath, Name, Dir   string
	Incomplete              bool
	GoFiles, CgoFiles, Deps []string
	Module                  *listedModule
}

type listedModule struct {
	Path, Version string
	Replace       *listedModule
}

// listFetched asks the go command, unless it has answered for the same imports and requirements.
func (t tree) listFetched(m *module, paths []string) (fetched map[string]fetchedPackage, refused bool) {
	args := slices.Concat([]string{m.toolchain.command(), "list", "-e", "-deps", "-json=ImportPath,Name,Dir,Incomplete,GoFiles,CgoFiles,Deps,Module"},
		m.toolchain.flags.selecting, m.toolchain.flags.mod, []string{"--", "unsafe"}, paths)
	name := "go list\x00" + t.absolute(m.dir) + "\x00" + depgraph.SumFields(append(args, fmt.Sprint(signs))...).String()
	data, _ := t.w.Memos().Cached(name, slices.Concat(m.toolchain.inputs, m.manifests.guards), func() ([]byte, error) { // a build shows the error
		out, err := t.runGo(m.dir, m.env, args...)
		if err != nil {
			return nil, err
		}
		all := m.summarize(out, paths)
		data, err := json.Marshal(all)
		if len(all) < len(paths) {
			err = errUnlisted // so that it is not kept
		}
		return data, err
	})
	refused = json.Unmarshal(data, &fetched) != nil
	return fetched, refused
}

func (m *module) summarize(listing []byte, paths []string) map[string]fetchedPackage {
	listed, traits := map[string]*listedPackage{}, map[string]outline.Trait{}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); ; {
		p := &listedPackage{}
		if decoder.Decode(p) != nil {
			break
		}
		if listed[p.ImportPath] = p; p.version() != "" {
			traits[p.ImportPath] = p.traits()
		}
	}
	all := map[string]fetchedPackage{}
	for _, importPath := range paths {
		p := listed[importPath]
		if p == nil || p.Incomplete || p.Module == nil {
			continue
		}
		sum := fetchedPackage{Name: p.Name, Modules: map[string]string{}}
		for _, name := range append(p.Deps, importPath) {
			if name != importPath && len(m.folders(name)) > 0 {
				sum.Local = append(sum.Local, name)
			}
			if dep := listed[name]; dep != nil && dep.version() != "" {
				sum.Modules[dep.Module.Path], sum.Traits = dep.version(), sum.Traits|traits[name]&^outline.SeesLines
				if dep.Module.Path == p.Module.Path && traits[importPath]&outline.Test == 0 {
					sum.Traits |= traits[name] & outline.SeesLines
				}
			}
		}
		all[importPath] = sum
	}
	return all
}

// version returns that of the package's module, or "" if that is in a folder or the standard library.
func (p *listedPackage) version() string {
	switch m := p.Module; {
	case m == nil || m.Replace != nil && m.Replace.Version == "":
		return ""
	case m.Replace != nil:
		return m.Replace.Path + " " + m.Replace.Version
	}
	return p.Module.Version
}

// signs are the words that show a trait in fetched source. Test marks
// a package of assertions, which puts line numbers only in its messages.
var signs = map[outline.Trait]string{
	outline.ReadsEnv:  "Getenv LookupEnv Environ( ExpandEnv UserConfigDir UserCacheDir",
	outline.Spawns:    "exec.Command exec.Cmd StartProcess",
	outline.SeesLines: "runtime.Caller",
	outline.Test:      ".Helper()",
}

func (p *listedPackage) traits() (traits outline.Trait) {
	if len(p.CgoFiles) > 0 {
		traits = outline.ReadsEnv
	}
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		text, err := os.ReadFile(filepath.Join(p.Dir, name))
		for trait, words := range signs {
			if err != nil && trait != outline.Test || slices.ContainsFunc(strings.Fields(words), func(word string) bool { return bytes.Contains(text, []byte(word)) }) {
				traits |= trait
			}
		}
	}
	return traits
}

// unlisted returns an error if it is not known what the program's fetched packages import.
func (p *program) unlisted() error {
	if slices.ContainsFunc(p.fetchedImports(), func(importPath string) bool { return p.fetched[importPath].Name == "" }) {
		return errUnlisted
	}
	return nil
}
