package python

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers/internal/runner"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// earlyVariables are read before the plugin is loaded, or from C.
const earlyVariables = `PYTHONPATH PYTHONHOME PYTHONOPTIMIZE PYTHONWARNINGS PYTHONHASHSEED
	PYTHONDEVMODE PYTHONUTF8 PYTHONIOENCODING PYTHONINTMAXSTRDIGITS PYTHONSAFEPATH PYTHONNOUSERSITE PYTHONWARNDEFAULTENCODING PYTHONASYNCIODEBUG
	PYTHON_GIL PYTHON_CPU_COUNT LANG LC_ALL LC_CTYPE LC_COLLATE LC_NUMERIC LC_TIME TZ LD_LIBRARY_PATH LD_PRELOAD`

// settings returns what every test depends on that neither the plugin nor the trace shows.
func (r *reading) settings() []depgraph.Input {
	c := r.checker
	inputs := slices.Concat(runner.Inputs(depgraph.Env, strings.Fields(earlyVariables)...), runner.Inputs(depgraph.Stat, c.environments()...), r.importable(), c.framework.settings())
	return append(inputs, runner.Inputs(depgraph.Env, runner.VariablesIn(c.command)...)...)
}

// importable returns an input for each folder from which Python may import, so that a new module is
// noticed if it shadows another, or is one whose import failed.
func (r *reading) importable() (inputs []depgraph.Input) {
	sought := map[string]map[string]bool{}
	seek := func(dir string, names ...string) {
		if sought[dir] == nil {
			sought[dir] = map[string]bool{}
		}
		runner.Add(sought[dir], names...)
	}
	var topLevel []string
	for _, name := range r.sought {
		if strings.Contains(name, "/") {
			seek(path.Dir(name), path.Base(name))
		} else {
			topLevel = append(topLevel, name)
		}
	}
	for _, abs := range r.path {
		if !filepath.IsAbs(abs) {
			abs = filepath.Join(r.w.Files().Absolute(r.checker.dir), abs)
		}
		if dir, inside := r.w.Files().Relative(filepath.Clean(abs)); inside && !slices.Contains(r.installed, abs) {
			seek(path.Clean(dir), topLevel...)
		}
	}
	for file := range r.loaded {
		// It may have been found before the plugin began.
		for name := strings.TrimSuffix(file, ".py"); name != "."; name = path.Dir(name) {
			seek(path.Dir(name), path.Base(name))
		}
	}
	for file := range r.collected { // a test file that goes takes only its own tests along
		if stem, isModule := strings.CutSuffix(path.Base(file), ".py"); isModule {
			for _, names := range sought {
				delete(names, stem)
			}
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(sought)) {
		inputs = append(inputs, r.checker.facts.Importable(dir, slices.Sorted(maps.Keys(sought[dir]))))
	}
	return inputs
}

// sessionInputs returns what decides which files are collected, and whether any can be. It also returns the roots of that.
func (r *reading) sessionInputs() (inputs []depgraph.Input, roots []testsel.Root) {
	c, all := r.checker, testsel.Sum(r.session, nil)
	for _, folder := range r.installed {
		if rel, inside := r.w.Files().Relative(filepath.Clean(folder)); inside {
			inputs = append(inputs, depgraph.Input{Kind: depgraph.Listing, Name: rel})
		} else {
			inputs = append(inputs, depgraph.Input{Kind: depgraph.Program, Name: folder})
		}
	}
	roots = checked(all.Roots)
	return slices.Concat(c.Inputs(roots), inputs, r.readOnCollection(all, c.dir),
		[]depgraph.Input{{Kind: depgraph.Definition, Name: c.facts.Check}, {Kind: depgraph.Program, Name: systemPython()}}), roots
}

// collectionInputs returns what else decides whether a file can be collected and which
// tests it has. It also reports whether collecting the file is what loads one of some modules.
func (r *reading) collectionInputs(c *record, session []testsel.Root, modules []string) (inputs []depgraph.Input, loads bool) {
	own := testsel.Sum(r.activity(c.in, c.Account), r.session)
	loads = slices.ContainsFunc(own.Roots, func(root testsel.Root) bool {
		return root.Loads() && !slices.Contains(session, root) && slices.ContainsFunc(modules, func(file string) bool { return testsel.KeyOf(file) == root.File })
	})
	if r.use(&own, testsel.Reflected, c.Collected); c.Verdict != runner.Passed { // it may only lack a module
		inputs = append(inputs, r.checker.facts.Names(allModules))
	}
	return slices.Concat(r.checker.Inputs(session, checked(own.Roots)), inputs, r.readOnCollection(own, path.Dir(c.Collected))), loads
}

// checked adds to some roots whatever could keep their modules from loading.
func checked(roots []testsel.Root) []testsel.Root {
	for _, root := range roots {
		if root.Loads() {
			roots = append(roots, testsel.Root{File: root.File, How: testsel.Checked})
		}
	}
	return roots
}

// readOnCollection returns the inputs of an activity that are not code, with the files that the runner may look for from a folder.
func (r *reading) readOnCollection(a testsel.Activity, dir string) (inputs []depgraph.Input) {
	for _, file := range runner.Upwards(dir, "conftest.py", "__init__.py") {
		inputs = append(inputs, r.checker.facts.Exists(file))
	}
	files := slices.DeleteFunc(a.Files, func(file string) bool { return file == "" || r.isCache(file) })
	return slices.Concat(inputs, a.Inputs, runner.Inputs(depgraph.Stat, files...), runner.Inputs(depgraph.Listing, a.Lists...))
}

// isCache reports whether a path lies where Python keeps bytecode, or where pytest says that its cache is.
func (r *reading) isCache(file string) bool {
	return slices.Contains(strings.Split(file, "/"), workspace.BytecodeFolder) || r.cache != "" && workspace.Within(file, r.cache)
}

// readers says which tests depend on a path that the tracer saw.
func (r *reading) readers(a trace.Access) testsel.Readers {
	isOurs := func(thread int) bool { return r.processes[thread] != nil }
	unannounced, accounted := a.Opens-r.opened[a.Path], r.named[a.Path] || r.searched[a.Path] || r.searched[a.Path+"/history"] // pytest asks whether each entry is an environment of conda
	if r.checker.framework.readsEarly(a.Path) {
		unannounced, accounted = unannounced-1, true
	}
	byOthers := slices.ContainsFunc(a.Threads, func(thread int) bool { return !isOurs(thread) })
	switch {
	case r.isCache(a.Path), a.Changed != 0 && r.searched[a.Path] && !r.named[a.Path]:
		return testsel.Nobody
	case byOthers && r.spawns && (r.modules[a.Path] || !slices.ContainsFunc(a.Threads, isOurs)):
		return testsel.ThoseSpawning
	case unannounced > 0 || a.Looked&trace.Exec != 0 || !accounted && !r.modules[a.Path]:
		return testsel.Everyone
	case a.First.Kind == stamp.Absent && r.searched[a.Path] && slices.Contains([]string{".py", ".ini", ".toml"}, path.Ext(a.Path)): // a conftest.py or a config
		return testsel.Everyone
	case byOthers:
		return testsel.ThoseSpawning
	}
	return testsel.ThoseSeen
}
