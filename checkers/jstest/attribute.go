package jstest

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
	"revalidate/internal/stamp"
)

// attribution divides the paths that one run read among its test files.
// A path that the tracer saw and the plugin cannot attribute is an input of them all.
type attribution struct {
	checker *checker
	report  *report
	job     checkers.Job
	modules map[string]bool
	layouts map[[2]string]*layout
	sets    runner.Sets
	// shared has the paths that every test depends on, and installed those for which common has an input.
	shared, installed map[string]bool
	// scripts has the files that some test loaded as code.
	scripts map[string]bool
	// ofTests has the test files and their snapshots.
	ofTests map[string]bool
	common  []*depgraph.InputSet
	// traced is the part of the trace that every test depends on.
	traced *checkers.Process
}

func (c *checker) attribute(job checkers.Job, r *report, modules map[string]bool) *attribution {
	g := &attribution{
		checker: c, report: r, job: job, modules: modules, layouts: map[[2]string]*layout{},
		shared: map[string]bool{}, installed: map[string]bool{}, scripts: map[string]bool{}, ofTests: map[string]bool{},
	}
	// The runner reads these to load them or to find them, which affects only some tests.
	loaded, attributed := map[string]bool{}, map[string]bool{}
	for _, file := range runner.LoadInventory(job, c.Check).Lists[""].Names {
		g.ofTests[file], g.ofTests[snapshotOf(file)] = true, true
	}
	for _, t := range r.tests {
		for _, o := range t.observations {
			for _, s := range o.Scripts {
				g.layouts[[2]string{s.File, s.Source}], g.scripts[s.File] = nil, path.Ext(s.File) != ".json"
				loaded[s.File] = modules[s.File] || path.Ext(s.File) == ".json" && !isSetting(s.File)
			}
			runner.Add(attributed, o.Files...)
		}
	}
	g.findLayouts()

	common, present := append(c.settings(), c.Names("**/__mocks__/**")), []depgraph.Input{}
	for _, access := range runner.Accesses(job, r.ended) {
		switch file := access.Path; {
		case isCache(file):
		case isInstalled(file) && access.Changed == 0:
			g.installed[file], common = true, append(common, depgraph.Input{Kind: depgraph.Stat, Name: file})
		case r.main[file]:
			g.shared[file] = true
		case g.ofTests[file]:
		case access.First.Kind != stamp.File:
			g.shared[file] = !attributed[file]
		case !loaded[file] && access.Opens > r.opened[file]:
			g.shared[file] = true
		case access.Changed == 0:
			present = append(present, c.Exists(file)) // a mocked module is only resolved, but has to be there
		}
	}
	for file := range r.main {
		if o, _ := source.OutlineOf(job, file); o != nil { // what cannot be read is an error for its input
			common = append(common, runner.Inputs(depgraph.Env, o.Variables...)...)
		}
	}
	g.common = []*depgraph.InputSet{g.sets.One(present), g.sets.One(common)}
	g.traced = r.ended.Narrow(func(file string, kind depgraph.Kind) depgraph.Kind { return g.keep(&fileInputs{}, file, kind) })
	return g
}

func snapshotOf(file string) string {
	return path.Join(path.Dir(file), "__snapshots__", path.Base(file)+".snap")
}

func isSetting(file string) bool {
	return path.Base(file) == "package.json" || strings.Contains(path.Base(file), "config")
}

func isInstalled(file string) bool { return strings.Contains("/"+file+"/", "/node_modules/") }

func isCache(file string) bool {
	return strings.Contains(file, "node_modules/.vite") || strings.Contains(file, "node_modules/.cache") || strings.Contains(file, ".timestamp-")
}

func (g *attribution) findLayouts() {
	keys := slices.Collect(maps.Keys(g.layouts))
	found := make([]*layout, len(keys))
	parallel.Each(len(keys), 1, func(i int) {
		file, name := keys[i][0], filepath.Base(keys[i][1])
		if o, _ := source.OutlineOf(g.job, file); o != nil && g.modules[file] && o.Opaque == "" {
			// What cannot be read has no layout.
			script, _ := os.ReadFile(filepath.Join(g.report.scratch, name))
			module, _ := os.ReadFile(filepath.Join(g.job.Files().Root(), file))
			if found[i] = layoutOf(string(script), string(module), o); found[i] != nil {
				g.checker.Parser.Loaded(g.job, file)
			}
		}
	})
	for i, key := range keys {
		g.layouts[key] = found[i]
	}
}

// fileInputs is what one test file depends on beyond what they all do.
type fileInputs struct {
	inputs map[depgraph.Input]bool
	// paths has the kind that a path of the trace counts as, and lists the folders that it listed.
	paths             map[string]depgraph.Kind
	lists             map[string]bool
	unobserved, globs bool
	widened           []string
}

func (g *attribution) result(u depgraph.Unit, unexplained error) checkers.Result {
	t := g.report.test(u.Name)
	r := t.Result(u)
	r.Log = t.log
	if r.Verdict == 0 || unexplained != nil && r.Verdict != depgraph.Fail {
		r.Verdict, r.Err, r.Log = 0, cmp.Or(unexplained, errors.New(g.checker.runner+" gave no verdict on it")), slices.Concat(t.log, g.report.ended.Output)
	}
	s := &fileInputs{inputs: map[depgraph.Input]bool{}, paths: map[string]depgraph.Kind{snapshotOf(u.Name): depgraph.File}, lists: map[string]bool{}}
	if s.unobserved = len(t.observations) < max(1, t.runs); s.unobserved {
		s.widened = append(s.widened, "what it executed could not be seen, so it rests on all that the runner read")
	}
	for _, o := range t.observations {
		g.addObservation(s, u.Name, o)
	}
	// A module that does not compile leaves no script, though another test may have loaded an older or a mocked one.
	for _, f := range t.Findings {
		if _, known := s.paths[f.File]; !known && f.File != "" && !s.inputs[g.checker.Top(f.File)] {
			s.paths[f.File] = depgraph.Stat
		}
	}
	r.Read = []depgraph.Input{{Kind: depgraph.File, Name: u.Name}}
	r.Common, r.Widened = slices.Concat(g.common, g.sets.Split(slices.Collect(maps.Keys(s.inputs)))), slices.Compact(s.widened)
	r.Processes = []*checkers.Process{g.traced, g.report.ended.Narrow(func(file string, kind depgraph.Kind) depgraph.Kind {
		if own := g.keep(s, file, kind); own != g.keep(&fileInputs{}, file, kind) {
			return own
		}
		return 0
	})}
	return r
}

func (g *attribution) addObservation(s *fileInputs, testFile string, o observation) {
	if o.Spawns {
		s.unobserved, s.widened = true, append(s.widened, "it starts a process or a thread, or has Node walk folders, so it rests on all that the runner read")
	}
	if o.Checked {
		// The modules that no test loaded are shared already.
		s.inputs[g.checker.Names("**/*.d.{ts,mts,cts}")] = true
		for file := range g.scripts {
			if !g.ofTests[file] {
				s.paths[file] = depgraph.Stat
			}
		}
		s.widened = append(s.widened, "ts-jest checks types, so it rests on every byte that the compiler read")
	}
	for _, script := range o.Scripts {
		outline, _ := source.OutlineOf(g.job, script.File) // what cannot be read has no layout
		if outline != nil {
			s.globs = s.globs || outline.Globs
			runner.Add(s.inputs, runner.Inputs(depgraph.Env, outline.Variables...)...)
		}
		var states []bodyState
		if l := g.layouts[[2]string{script.File, script.Source}]; l != nil {
			states = l.states(script.Ranges)
		}
		if o.Typed && strings.Contains(path.Ext(script.File), "ts") {
			s.paths[script.File] = depgraph.Stat // a type error in any of it fails the test
		}
		if states == nil {
			if s.paths[script.File] = depgraph.Stat; g.modules[script.File] && script.File != testFile {
				s.widened = append(s.widened, "it rests on every byte of "+script.File+", whose functions could not be told apart")
			} else if path.Ext(script.File) == ".json" {
				s.paths[script.File] = depgraph.File
			}
			continue
		}
		s.inputs[g.checker.Top(script.File)] = true
		for _, symbol := range outline.Symbols {
			if own := states[:len(symbol.Bodies)]; len(own) > 0 && slices.Max(own) != notEntered {
				in := g.checker.Executed(script.File, symbol.Name)
				if slices.Max(own) == unknown {
					in.Kind = depgraph.Fact
				}
				s.inputs[in] = true
			}
			states = states[len(symbol.Bodies):]
		}
	}
	for _, file := range o.Files {
		s.paths[file] = cmp.Or(s.paths[file], depgraph.File)
	}
	runner.Add(s.lists, o.Lists...)
}

func (g *attribution) keep(s *fileInputs, file string, kind depgraph.Kind) depgraph.Kind {
	switch {
	case isCache(file) || g.installed[file]:
		return 0
	case kind == depgraph.Listing:
		// The runner lists folders to find tests, for which there is another input. Node lists a tree in one call.
		below := func(dir string) bool { return s.lists[dir] || dir == "." && s.lists[""] }
		if s.unobserved || s.globs || slices.ContainsFunc(runner.Upwards(file, ""), below) {
			return kind
		}
		return depgraph.Stat
	case s.paths[file] == 0 && !s.unobserved && !g.shared[file]:
		return 0
	case s.paths[file] == depgraph.Stat || g.modules[file] || g.scripts[file]:
		return depgraph.Stat // loading a module executes few of its functions, so it covers none
	}
	return kind
}
