package starter

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"revalidate/checkers"
	"revalidate/checkers/gotest"
	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

// goTests keeps the flags of go test, less those that only report.
func goTests(s *step) bool {
	var flags, packages []string
	args := without(s.args, "-v -json -failfast -cover -covermode= -coverpkg= -coverprofile=")
	if i := slices.Index(values(args), "-run"); i >= 0 && i+1 < len(args) && outline.InList(". .*", args[i+1].value) { // it chooses all
		args = slices.Delete(args, i, i+2)
	}
	for i, w := range args {
		if isPackage := w.value == "." || strings.HasPrefix(w.value, "./"); isPackage && !slices.Contains(values(args[:i]), "-args") {
			packages = append(packages, w.value)
		} else if w.value != "-count=1" {
			flags = append(flags, w.value)
		}
	}
	if len(packages) == 0 {
		packages = []string{"."}
	}
	s.tests = true
	if _, err := gotest.New(checkers.Spec{Options: map[string]any{"flags": strings.Join(flags, " "), "packages": strings.Join(packages, " ")}}); err == nil && !s.setsVariables() {
		s.Use, s.Run, s.Flags, s.Packages = "go-test", "", flags, packages
	}
	if slices.Equal(s.Packages, []string{"./..."}) {
		s.Packages = nil
	}
	return true
}

// goModules adds one check for the tests of all modules, unless a task runs them. Without any tests, each module gets go vet.
func goModules(p *project) {
	tests := Check{Name: "go-test", Use: "go-test", Missing: missing("go")}
	var withCode []string
	for _, dir := range p.goModuleFolders() {
		code, hasTests := p.goFiles(dir)
		if hasTests {
			tests.Source = cmp.Or(tests.Source, p.first("", "go.work go.mod"), path.Join(dir, "go.mod"))
		} else if code {
			withCode = append(withCode, dir)
		}
		if slices.ContainsFunc(strings.Split(dir, "/"), goSkips) {
			tests.Packages = append(tests.Packages, "./"+dir+"/...")
		}
	}
	if len(tests.Packages) > 0 {
		tests.Packages = slices.Insert(tests.Packages, 0, "./...")
	}
	// A race fails the project's CI, and so it must here.
	testsRaces := func(c pipelineCommand) bool { return says(c.line, `(?m)^[^#]*\bgo test\b.* -race\b`) }
	if slices.ContainsFunc(p.pipeline, testsRaces) {
		tests.Flags = []string{"-race"}
	}
	if tests.Source != "" && !p.runs("", "go test") {
		p.addSteps([]*step{{Check: tests, project: p, tool: "go test", tests: true}})
	}
	for _, dir := range withCode {
		if tests.Source == "" {
			p.addDefault(dir, path.Join(dir, "go.mod"), "go vet ./...", p.goUnusable(dir))
		}
	}
}

// goSkips reports whether a file or folder of that name holds no package of the project's own for ./... to match.
func goSkips(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || outline.InList("testdata vendor node_modules", name)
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
	return ""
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
	for _, file := range p.Match(strings.TrimPrefix(depgraph.Escape(module)+"/**/*.go", "/")) {
		below := upward(file)[:len(upward(file))-len(upward(module))]
		if !slices.ContainsFunc(below, func(part string) bool { return goSkips(path.Base(part)) || p.has(part, "go.mod") }) {
			isTest := strings.HasSuffix(file, "_test.go")
			// A module that only pins tools hides its one file behind a build tag.
			code, tests = code || !isTest && path.Base(file) != "tools.go", tests || isTest
		}
	}
	return code, tests
}
