package gotest

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// module is a main module: one in whose folder the go command is run.
type module struct {
	dir, path string
	toolchain *toolchain
	// env keeps the go command from a go.work that does not list the module.
	env []string
	// local are the modules whose source is in folders, this one included.
	local []localModule
	// manifests are the files that decide on the versions of the others.
	manifests fileSet
	// required has the versions that the main modules ask for. settings is all else that the manifests say.
	required map[string]string
	settings []depgraph.Observation
	ignored  []string
}

type localModule struct{ path, dir string }

// moduleDir returns the folder of the go.mod that governs dir, or "".
func (t tree) moduleDir(dir string) (string, error) {
	return checkers.Once(t.w, t.checker, "module folder", dir, func() (string, error) {
		if digest, err := t.w.Digest(t.input(path.Join(dir, "go.mod"))); err != nil || !digest.Absent() {
			return dir, err
		}
		if dirs := t.above(dir); len(dirs) > 1 {
			return t.moduleDir(dirs[1])
		}
		return "", nil
	})
}

func (t tree) module(dir string) (*module, error) {
	return checkers.Once(t.w, t.checker, "module", dir, func() (*module, error) {
		own, err := t.goMod(dir)
		if err != nil {
			return nil, err
		}
		m := &module{dir: dir, path: own.Module.Mod.Path, required: map[string]string{}}
		for _, ignore := range own.Ignore {
			m.ignored = append(m.ignored, ignore.Path)
		}
		if m.toolchain, err = t.toolchain(dir); err != nil {
			return nil, err
		}
		mains, vendorParent, err := m.readWork(t)
		if err != nil {
			return nil, err
		}
		for _, main := range mains {
			file, err := t.goMod(main)
			if err != nil {
				return nil, err
			}
			m.local = append(m.local, localModule{file.Module.Mod.Path, main})
			m.addReplacements(t, main, file.Replace)
			for _, r := range file.Require {
				m.required[r.Mod.Path] += r.Mod.Version
			}
			if err := m.manifests.addFile(t, path.Join(main, "go.sum")); err != nil {
				return nil, err
			}
		}
		for _, l := range m.local {
			err = cmp.Or(err, m.manifests.addFile(t, path.Join(l.dir, "go.mod")))
			if file, err := t.goMod(l.dir); err == nil { // otherwise the go command refuses it, if it is needed
				m.settings = append(m.settings, member(path.Join(l.dir, "go.mod"), m.digestSettings(file.Syntax)))
			}
		}
		vendored := len(m.manifests.files)
		err = cmp.Or(err, m.manifests.addGlob(t, path.Join(vendorParent, "vendor"), "**"))
		m.settings = append(m.settings, m.manifests.files[vendored:]...)
		return m, err
	})
}

// digestSettings digests a manifest without its comments, and without the lines that only choose versions of fetched modules.
func (m *module) digestSettings(file *modfile.FileSyntax) depgraph.Digest {
	var lines []string
	add := func(words []string) {
		choosesVersion := len(words) > 1 && slices.Contains([]string{"require", "replace", "exclude", "retract", "tool"}, words[0])
		if !choosesVersion || slices.ContainsFunc(m.local, func(l localModule) bool {
			name := strings.Trim(words[1], `"`)
			return strings.HasPrefix(name+"/", l.path+"/") || strings.HasPrefix(l.path, name+"/")
		}) {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	for _, statement := range file.Stmt {
		switch s := statement.(type) {
		case *modfile.Line:
			add(s.Token)
		case *modfile.LineBlock:
			for _, line := range s.Line {
				add(slices.Concat(s.Token, line.Token))
			}
		}
	}
	return depgraph.SumFields(lines...)
}

func (t tree) read(rel string) ([]byte, error) {
	text, err := t.derive(rel, "go-test text", func(data []byte) string { return string(data) })
	return []byte(text), err
}

func (t tree) goMod(dir string) (*modfile.File, error) {
	name := path.Join(dir, "go.mod")
	return checkers.Once(t.w, t.checker, "go.mod", dir, func() (*modfile.File, error) {
		data, err := t.read(name)
		if err != nil {
			return nil, err
		}
		file, err := modfile.Parse(name, data, func(_, version string) (string, error) { return version, nil })
		if err == nil && file.Module == nil {
			err = fmt.Errorf("%s has no module line; add one, as `go mod init` does", name)
		}
		return file, err
	})
}

// readWork returns the folders of the main modules, and the one that may hold "vendor".
func (m *module) readWork(t tree) (mains []string, vendorParent string, err error) {
	work := m.toolchain.Env["GOWORK"]
	if work == "" || work == "off" {
		return []string{m.dir}, m.dir, nil
	}
	work = t.relative(".", work)
	data, err := t.read(work)
	if err != nil {
		return nil, "", err
	}
	file, err := modfile.ParseWork(work, data, nil)
	if err != nil {
		return nil, "", err
	}
	for _, use := range file.Use {
		mains = append(mains, t.relative(path.Dir(work), use.Path))
	}
	err = cmp.Or(m.manifests.addFile(t, work), m.manifests.addFile(t, work+".sum"))
	if !slices.Contains(mains, m.dir) {
		m.env = []string{"GOWORK=off"}
		return []string{m.dir}, m.dir, err
	}
	m.addReplacements(t, path.Dir(work), file.Replace)
	m.settings = append(m.settings, member(work, m.digestSettings(file.Syntax)))
	return mains, path.Dir(work), err
}

func (m *module) addReplacements(t tree, dir string, replacements []*modfile.Replace) {
	for _, r := range replacements {
		if r.New.Version == "" {
			m.local = append(m.local, localModule{r.Old.Path, t.relative(dir, r.New.Path)})
		}
	}
}

// folders returns those from which an import path may be served. The go
// command picks at most one, and depending on all of them is only too wide.
func (m *module) folders(importPath string) (dirs []string) {
	for _, l := range m.local {
		if rest, ok := strings.CutPrefix(importPath, l.path); ok && (rest == "" || rest[0] == '/') {
			dirs = union(dirs, []string{path.Join(l.dir, rest)})
		}
	}
	return dirs
}

// within returns dir as a path from the module's folder, beginning with a slash unless it is empty.
func (m *module) within(t tree, dir string) string {
	rest := strings.TrimPrefix(t.absolute(dir), t.absolute(m.dir))
	return strings.ReplaceAll(rest, string(os.PathSeparator), "/")
}

// ignores reports whether an ignore directive keeps a folder out of "...".
func (m *module) ignores(t tree, dir string) bool {
	return slices.ContainsFunc(m.ignored, func(pattern string) bool {
		within, name := m.within(t, dir)+"/", "/"+path.Clean(pattern)+"/"
		return strings.HasPrefix(within, name) || !strings.HasPrefix(pattern, "./") && strings.Contains(within, name)
	})
}
