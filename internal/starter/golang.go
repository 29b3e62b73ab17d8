package starter

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// goModules adds one check for the tests of all modules. Without any tests, each module gets go vet.
func goModules(p *project) {
	tests := Check{Name: "go-test", Use: "go-test", Off: missing("go")}
	var commands []command
	var vets []Check
	for _, dir := range p.goModuleFolders() {
		commands = append(commands, command{dir: dir, tool: "go test"})
		code, hasTests := p.goFiles(dir)
		if hasTests {
			tests.Source = cmp.Or(tests.Source, p.first("", "go.work go.mod"), path.Join(dir, "go.mod"))
		} else if code {
			vets = append(vets, Check{
				Name: "go-vet", Source: path.Join(dir, "go.mod"), Run: "go vet ./...", Dir: dir,
				Tools: []string{"go version"}, Off: p.goUnusable(dir),
			})
		}
		if slices.ContainsFunc(strings.Split(dir, "/"), goSkips) {
			tests.Packages = append(tests.Packages, "./"+dir+"/...")
		}
	}
	if tests.Source == "" {
		for _, vet := range vets {
			p.add(vet, command{dir: vet.Dir, tool: "go vet"})
		}
		return
	}
	if len(tests.Packages) > 0 {
		tests.Packages = slices.Insert(tests.Packages, 0, "./...")
	}
	p.add(tests, commands...)
}

// goSkips reports whether ./... passes over a file or folder of that name.
func goSkips(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || listed("testdata vendor", name)
}

// goModuleFolders lists the modules that were found or that go.work names.
func (p *project) goModuleFolders() []string {
	used, _ := p.goWorkUses("") // goUnusable reports the error
	dirs := slices.DeleteFunc(slices.Concat(p.folders, used), func(dir string) bool { return !p.has(dir, "go.mod") })
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// goUnusable says why the go command cannot work on the module in dir, if so.
func (p *project) goUnusable(dir string) string {
	for _, above := range upward(dir) {
		if p.has(above, "go.work") {
			if used, err := p.goWorkUses(above); err != nil {
				return err.Error()
			} else if !slices.Contains(used, dir) {
				return path.Join(above, "go.work") + " does not use this module"
			}
			break
		}
	}
	return missing("go")
}

// goWorkUses returns the folders inside the project that the go.work in dir uses.
func (p *project) goWorkUses(dir string) (uses []string, err error) {
	text, _ := p.read(dir, "go.work") // most projects have none
	work, err := modfile.ParseWork(path.Join(dir, "go.work"), []byte(text), nil)
	if err != nil {
		return nil, err
	}
	for _, use := range work.Use {
		used := use.Path
		if !filepath.IsAbs(used) {
			used = p.path(dir, used)
		}
		if rel, err := filepath.Rel(p.root, used); err == nil && rel == "." {
			uses = append(uses, "")
		} else if err == nil && filepath.IsLocal(rel) {
			uses = append(uses, filepath.ToSlash(rel))
		}
	}
	return uses, nil
}

// goFiles reports whether ./... in the module would match any code, and any tests.
func (p *project) goFiles(module string) (code, tests bool) {
	root := p.path(module)
	_ = filepath.WalkDir(root, func(file string, e fs.DirEntry, err error) error { // what cannot be read holds nothing
		if err != nil || file == root {
			return nil
		}
		name := e.Name()
		if e.IsDir() {
			rel, _ := filepath.Rel(p.root, file)
			if goSkips(name) || name == "node_modules" || p.has(filepath.ToSlash(rel), "go.mod") {
				return fs.SkipDir
			}
			return nil
		}
		if goSkips(name) || !strings.HasSuffix(name, ".go") {
			return nil
		}
		if tests = strings.HasSuffix(name, "_test.go"); tests {
			return fs.SkipAll
		}
		// A module that only pins tools hides its one file behind a build tag.
		code = code || name != "tools.go"
		return nil
	})
	return code, tests
}
