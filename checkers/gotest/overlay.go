package gotest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers/gotest/internal/outline"
	"revalidate/checkers/gotest/internal/probe"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
)

// probes is the instrumented source of the suites of one module.
type probes struct {
	dir    string
	layout probe.Layout
	// sites has the function behind each site of the layout.
	sites []decl
	// probed holds the folders that are instrumented, and unprobed why each other one is not.
	probed   map[string]bool
	unprobed map[string]string
	copies   []instrumented
	// ldflags tell each package where the fallback mark file is.
	ldflags strings.Builder
}

// ldflagsRoom keeps them within the system's limit for one argument.
const ldflagsRoom = 120 << 10

// instrumented is one file of the overlay: a source file with its sites, or one that is added.
type instrumented struct {
	path  string
	sites []probe.Site
	added []byte
}

func (p *probes) fallbackFile() string { return filepath.Join(p.dir, "fallback") }
func (p *probes) sourceDir() string    { return filepath.Join(p.dir, "src") }

// instrument writes the overlay for the suites of one module.
func (b *batch) instrument(suites []*suite) (*probes, error) {
	p := &probes{dir: b.newPath(), probed: map[string]bool{}, unprobed: map[string]string{}}
	tested := map[*folder]bool{}
	for _, s := range suites {
		tested[s.target] = true
		for _, in := range s.scopes {
			b.findUnprobed(p, in)
		}
	}
	for _, s := range suites {
		for _, in := range s.scopes {
			switch f := in.folder; {
			case p.probed[f.dir] || p.unprobed[f.dir] != "" || len(in.files) == 0:
			case p.ldflags.Len() > ldflagsRoom:
				p.unprobed[f.dir] = "it imports more packages than can be probed"
			default:
				p.add(f, tested[f], s.importPaths[f.dir])
			}
		}
	}
	errs, race := make([]error, len(p.copies)), suites[0].target.module.toolchain.flags.race
	parallel.Each(len(p.copies), 8, func(i int) { errs[i] = b.writeCopy(p.copies[i], filepath.Join(p.sourceDir(), p.copies[i].path), race) })
	return p, cmp.Or(cmp.Or(errs...), os.MkdirAll(p.dir, 0o700), p.layout.Create(p.fallbackFile(), false))
}

// writeOverlay returns the path of the -overlay file for one go command.
//
// The go command caches "vet had nothing to say" for a package that it vetted
// only as an import, and believes that when the package is tested next. So a
// package that is yet to pass gets a comment more for as long as it is only imported.
func (b *batch) writeOverlay(suites []*suite) (string, error) {
	p, unvetted := suites[0].probes, map[string]bool{}
	for _, s := range suites {
		for _, in := range s.scopes[2:] {
			f := in.folder
			if _, known := unvetted[f.dir]; !known {
				unvetted[f.dir] = !slices.ContainsFunc(f.files, func(f *file) bool { return f.part == internal }) &&
					!slices.ContainsFunc(suites, func(s *suite) bool { return s.target == f }) && !b.vetted(f.dir)
			}
		}
	}
	replace := map[string]string{}
	for _, c := range p.copies {
		to := filepath.Join(p.sourceDir(), c.path)
		if c.added != nil && unvetted[path.Dir(c.path)] {
			to = b.newPath() + ".go"
			if err := os.WriteFile(to, slices.Concat(c.added, []byte("\n// Only imported.\n")), 0o600); err != nil {
				return "", err
			}
		}
		replace[b.tree.absolute(c.path)] = to
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	name := b.newPath()
	return name, cmp.Or(err, os.WriteFile(name, overlay, 0o600))
}

// vetted reports whether the package in a folder is known to pass vet as it is now.
func (b *batch) vetted(dir string) bool {
	for r := range b.job.History(path.Join(dir, buildName)) {
		if r.Verdict == depgraph.Pass && b.job.Holds(r) {
			return true
		}
	}
	return b.passed[dir]
}

// findUnprobed notes the folders that a package keeps from being instrumented.
func (b *batch) findUnprobed(p *probes, s *scope) {
	dir, toolchain := s.folder.dir, s.folder.module.toolchain
	why := ""
	switch goos := toolchain.Env["GOOS"]; {
	case b.unprobed != "":
		why = b.unprobed
	case toolchain.flags.unprobed != "":
		why = "functions cannot be probed under " + toolchain.flags.unprobed
	case goos == "windows" || goos == "plan9" || goos == "js" || goos == "wasip1":
		why = "functions cannot be probed on " + goos
	case outside(dir):
		why = dir + " is outside the workspace"
	case slices.ContainsFunc(s.shadowed(), probe.Needs):
		why = dir + "/ redeclares a predeclared name that probes need"
	case slices.ContainsFunc(s.files, func(f *file) bool { return f.Broken }):
		why = dir + "/ does not parse"
	}
	if why != "" {
		p.unprobed[dir] = why
	}
	for _, d := range s.decls {
		for _, pattern := range d.Embeds {
			var embedded fileSet
			_ = embedded.addEmbedded(b.tree, dir, pattern) // reading the batch has reported any error
			for _, f := range embedded.files {
				if name := f.Input.Name; strings.HasSuffix(name, ".go") {
					p.unprobed[path.Dir(name)] = name + " is embedded, so it cannot be probed"
				}
			}
		}
	}
}

// add instruments a folder. Its test files come last, so that they do not change the sites of the package that others import.
func (p *probes) add(f *folder, withTests bool, importPath string) {
	first := len(p.sites)
	supported := map[bool]bool{} // by whether it is the external package
	for _, file := range f.files {
		if file.part != regular && !withTests {
			break
		}
		if isExternal := file.part == external; !supported[isExternal] {
			name := probe.SupportName + [...]string{".go", "_test.go", ".x_test.go"}[file.part]
			supported[isExternal], p.copies = true, append(p.copies, instrumented{path: path.Join(f.dir, name), added: probe.Support(file.Package, f.dir)})
			fmt.Fprintf(&p.ldflags, `"-X=%s%s.%s=%s" `, importPath, [...]string{"", "", "_test"}[file.part], probe.FallbackSymbol, p.fallbackFile())
		}
		var sites []probe.Site
		for i := range file.Decls {
			if d := &file.Decls[i]; d.Body > 0 {
				sites = append(sites, probe.Site{Offset: d.Body, Index: len(p.sites) - first, Test: file.part != regular && d.Has(outline.Test)})
				p.sites = append(p.sites, decl{d, file})
			}
		}
		if len(sites) > 0 {
			p.copies = append(p.copies, instrumented{path: file.path, sites: sites})
		}
	}
	p.probed[f.dir] = true
	p.layout.Add(f.dir, len(p.sites)-first)
}

func (b *batch) writeCopy(c instrumented, to string, race bool) error {
	data := c.added
	if data == nil {
		source, err := b.tree.w.Files().Excerpt(depgraph.Input{Kind: depgraph.File, Name: c.path})
		if err != nil {
			return err
		}
		if len(source.Part) < c.sites[len(c.sites)-1].Offset {
			return fmt.Errorf("%s changed while it was being read", c.path)
		}
		data = probe.Instrument(source.Part, c.sites, race)
	}
	return cmp.Or(os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, data, 0o600))
}

// newPath returns an unused path in the scratch folder.
func (b *batch) newPath() string { return filepath.Join(b.scratch, fmt.Sprint(b.serial.Add(1))) }

// widen finds the packages that the tests have to depend on in full.
func (s *suite) widen() {
	add := func(why string, scopes ...*scope) {
		s.reasons = append(s.reasons, why+", so it rests on whole packages")
		s.whole = union(s.whole, scopes)
	}
	for _, in := range s.scopes {
		if why := s.probes.unprobed[in.folder.dir]; why != "" {
			add(why, in)
		}
		if why := in.opaque(); why != "" {
			add(why, s.closure(in)...)
		}
		for _, f := range in.files {
			for _, importPath := range f.Linked {
				add(in.opaque(), s.imported(importPath)...)
			}
		}
	}
	for _, importPath := range s.indirect {
		for _, in := range s.imported(importPath) {
			add("a fetched module imports "+importPath, s.closure(in)...)
		}
	}
	slices.Sort(s.reasons)
	s.reasons = slices.Compact(s.reasons)
}
