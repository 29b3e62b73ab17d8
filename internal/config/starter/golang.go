package starter

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// goModules adds a check for each module: its tests, or go vet if it has none.
func goModules(p *project) {
	for _, dir := range p.goModuleFolders() {
		code, tests := p.goFiles(dir)
		c := Check{Name: "go-test", Source: path.Join(dir, "go.mod"), Use: "go-test", Dir: dir, Off: p.goUnusable(dir)}
		switch {
		case tests:
			p.add(c, command{dir: dir, tool: "go test"})
		case code:
			c.Name, c.Use, c.Run, c.Tools = "go-vet", "", "go vet ./...", []string{"go version"}
			p.add(c, command{dir: dir, tool: "go vet"})
		}
	}
}

// goModuleFolders lists the modules that were found or that go.work names.
func (p *project) goModuleFolders() []string {
	dirs := slices.Concat(p.folders, p.goWorkUses(""))
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !p.has(dir, "go.mod") })
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// goUnusable says why the go command cannot work on the module in dir, if so.
func (p *project) goUnusable(dir string) string {
	for _, above := range upward(dir) {
		if p.has(above, "go.work") {
			if !slices.Contains(p.goWorkUses(above), dir) {
				return path.Join(above, "go.work") + " does not use this module"
			}
			break
		}
	}
	return missing("go")
}

// goWorkUses returns the folders inside the project that the go.work in dir uses.
func (p *project) goWorkUses(dir string) []string {
	text, _ := p.read(dir, "go.work") // most projects have none
	var uses []string
	inBlock := false
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "//")
		line, isUse := strings.CutPrefix(strings.TrimSpace(line), "use")
		if inBlock && isUse {
			line = "use" + line
		}
		switch line = strings.TrimSpace(line); {
		case isUse && line == "(":
			inBlock = true
		case line == ")":
			inBlock = false
		case line != "" && (isUse || inBlock):
			used := strings.Trim(line, "\"`")
			if !filepath.IsAbs(used) {
				used = p.path(dir, used)
			}
			if rel, err := filepath.Rel(p.root, used); err == nil && rel == "." {
				uses = append(uses, "")
			} else if err == nil && filepath.IsLocal(rel) {
				uses = append(uses, filepath.ToSlash(rel))
			}
		}
	}
	return uses
}

// goFiles reports whether ./... in the module would match any code, and any tests.
func (p *project) goFiles(module string) (code, tests bool) {
	root := p.path(module)
	_ = filepath.WalkDir(root, func(file string, e fs.DirEntry, err error) error { // what cannot be read holds nothing
		if err != nil || file == root {
			return nil
		}
		name := e.Name()
		hidden := name[0] == '.' || name[0] == '_'
		if e.IsDir() {
			rel, _ := filepath.Rel(p.root, file)
			if hidden || listed("testdata vendor node_modules", name) || p.has(filepath.ToSlash(rel), "go.mod") {
				return fs.SkipDir
			}
			return nil
		}
		if hidden || !strings.HasSuffix(name, ".go") {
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
