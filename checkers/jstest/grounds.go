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
	"time"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
)

// grounds divides what one run looked at among its test files. The tracer has
// the last word: what it saw and the plugin cannot account for counts for them all.
type grounds struct {
	*checker
	*report
	h       checkers.Job
	modules map[string]bool
	layouts map[[2]string]*layout
	sets    runner.Sets
	// shared has the paths that every test rests on, and installed those for which common has an input.
	shared, installed map[string]bool
	// scripts has the files that some test loaded as code.
	scripts map[string]bool
	// ofTests has the test files and their snapshots.
	ofTests map[string]bool
	common  []*depgraph.InputSet
	// traced is the part of the trace that every test rests on.
	traced *checkers.Process
}

func (c *checker) groundsOf(h checkers.Job, r *report, modules map[string]bool) *grounds {
	g := &grounds{
		checker: c, report: r, h: h, modules: modules, layouts: map[[2]string]*layout{},
		shared: map[string]bool{}, installed: map[string]bool{}, scripts: map[string]bool{}, ofTests: map[string]bool{},
	}
	// The runner reads these to load them or to find them, and only some tests are any the wiser.
	loaded, charged := map[string]bool{}, map[string]bool{}
	for _, file := range runner.Recall(h, c.Check).Lists[""].Names {
		g.ofTests[file], g.ofTests[snapshotOf(file)] = true, true
	}
	for _, t := range r.tests {
		for _, o := range t.observations {
			for _, s := range o.Scripts {
				g.layouts[[2]string{s.File, s.Source}], g.scripts[s.File] = nil, path.Ext(s.File) != ".json"
				loaded[s.File] = modules[s.File] || path.Ext(s.File) == ".json" && !isSetting(s.File)
			}
			for _, file := range o.Files {
				charged[file] = true
			}
		}
	}
	g.findLayouts()

	common, present := append(c.settings(), c.Names("**/__mocks__/**")), []depgraph.Input{}
	for _, look := range runner.Accesses(h, r.ended) {
		switch file := look.Path; {
		case isCache(file):
		case isInstalled(file) && !look.Written:
			g.installed[file], common = true, append(common, depgraph.Input{Kind: depgraph.Stat, Name: file})
		case r.main[file]:
			g.shared[file] = true
		case g.ofTests[file]:
		case !look.IsFile:
			g.shared[file] = !charged[file]
		case !loaded[file] && look.Opens > r.opened[file]:
			g.shared[file] = true
		case !look.Written:
			present = append(present, c.Exists(file)) // a mocked module is only resolved, but has to be there
		}
	}
	for file := range r.main {
		if o, _ := source.OutlineOf(h, file); o != nil { // what cannot be read is an error for its input
			common = append(common, runner.Inputs(depgraph.Env, o.Variables...)...)
		}
	}
	g.common = []*depgraph.InputSet{g.sets.One(present), g.sets.One(common)}
	g.traced = r.ended.Narrow(func(file string, kind depgraph.Kind) depgraph.Kind { return g.keep(&sight{}, file, kind) })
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

func (g *grounds) findLayouts() {
	keys := slices.Collect(maps.Keys(g.layouts))
	found := make([]*layout, len(keys))
	parallel.Each(len(keys), 1, func(i int) {
		file, name := keys[i][0], filepath.Base(keys[i][1])
		if o, _ := source.OutlineOf(g.h, file); o != nil && g.modules[file] && o.Opaque == "" {
			// What cannot be read has no layout.
			script, _ := os.ReadFile(filepath.Join(g.scratch, name))
			module, _ := os.ReadFile(filepath.Join(g.h.Files().Root(), file))
			if found[i] = layoutOf(string(script), string(module), o); found[i] != nil {
				g.Parser.Loaded(g.h, file)
			}
		}
	})
	for i, key := range keys {
		g.layouts[key] = found[i]
	}
}

// sight is what one test file rests on beyond what they all do.
type sight struct {
	inputs map[depgraph.Input]bool
	// looks has the kind that a path of the trace counts as, and lists the folders that it listed.
	looks        map[string]depgraph.Kind
	lists        map[string]bool
	blind, globs bool
	widened      []string
}

func (g *grounds) result(u depgraph.Unit, unexplained error) checkers.Result {
	t := g.test(u.Name)
	r := checkers.Result{
		Units: []depgraph.Unit{u}, Verdict: runner.Verdict(t.verdict), Log: t.log, Findings: t.findings,
		Duration: time.Duration(t.seconds * float64(time.Second)),
	}
	if r.Verdict == 0 || unexplained != nil && r.Verdict != depgraph.Fail {
		r.Verdict, r.Err, r.Log = 0, cmp.Or(unexplained, errors.New(g.runner+" gave no verdict on it")), slices.Concat(t.log, g.ended.Output)
	}
	s := &sight{inputs: map[depgraph.Input]bool{}, looks: map[string]depgraph.Kind{snapshotOf(u.Name): depgraph.File}, lists: map[string]bool{}}
	if s.blind = len(t.observations) < max(1, t.runs); s.blind {
		s.widened = append(s.widened, "what it executed could not be seen, so it rests on all that the runner read")
	}
	for _, o := range t.observations {
		g.see(s, u.Name, o)
	}
	// A module that does not compile leaves no script, though another test may have loaded an older or a mocked one.
	for _, f := range t.findings {
		if _, known := s.looks[f.File]; !known && f.File != "" && !s.inputs[g.Top(f.File)] {
			s.looks[f.File] = depgraph.Stat
		}
	}
	r.Read = []depgraph.Input{{Kind: depgraph.File, Name: u.Name}}
	r.Common, r.Widened = slices.Concat(g.common, g.sets.Split(slices.Collect(maps.Keys(s.inputs)))), slices.Compact(s.widened)
	r.Processes = []*checkers.Process{g.traced, g.ended.Narrow(func(file string, kind depgraph.Kind) depgraph.Kind {
		if own := g.keep(s, file, kind); own != g.keep(&sight{}, file, kind) {
			return own
		}
		return 0
	})}
	return r
}

func (g *grounds) see(s *sight, testFile string, o observation) {
	if o.Spawns {
		s.blind, s.widened = true, append(s.widened, "it starts a process or a thread, or has Node walk folders, so it rests on all that the runner read")
	}
	if o.Checked {
		// The modules that no test loaded are shared already.
		s.inputs[g.Names("**/*.d.{ts,mts,cts}")] = true
		for file := range g.scripts {
			if !g.ofTests[file] {
				s.looks[file] = depgraph.Stat
			}
		}
		s.widened = append(s.widened, "ts-jest checks types, so it rests on every byte that the compiler read")
	}
	for _, script := range o.Scripts {
		outline, _ := source.OutlineOf(g.h, script.File) // what cannot be read has no layout
		if outline != nil {
			s.globs = s.globs || outline.Globs
			for _, in := range runner.Inputs(depgraph.Env, outline.Variables...) {
				s.inputs[in] = true
			}
		}
		var fates []fate
		if l := g.layouts[[2]string{script.File, script.Source}]; l != nil {
			fates = l.fates(script.Ranges)
		}
		if o.Typed && strings.Contains(path.Ext(script.File), "ts") {
			s.looks[script.File] = depgraph.Stat // a type error in any of it fails the test
		}
		if fates == nil {
			if s.looks[script.File] = depgraph.Stat; g.modules[script.File] && script.File != testFile {
				s.widened = append(s.widened, "it rests on every byte of "+script.File+", whose functions could not be told apart")
			} else if path.Ext(script.File) == ".json" {
				s.looks[script.File] = depgraph.File
			}
			continue
		}
		s.inputs[g.Top(script.File)] = true
		for _, symbol := range outline.Symbols {
			if own := fates[:len(symbol.Bodies)]; len(own) > 0 && slices.Max(own) != passedOver {
				in := g.Executed(script.File, symbol.Name)
				if slices.Max(own) == unknown {
					in.Kind = depgraph.Fact
				}
				s.inputs[in] = true
			}
			fates = fates[len(symbol.Bodies):]
		}
	}
	for _, file := range o.Files {
		s.looks[file] = cmp.Or(s.looks[file], depgraph.File)
	}
	for _, dir := range o.Lists {
		s.lists[dir] = true
	}
}

func (g *grounds) keep(s *sight, file string, kind depgraph.Kind) depgraph.Kind {
	switch {
	case isCache(file) || g.installed[file]:
		return 0
	case kind == depgraph.Listing:
		// The runner lists folders to find tests, for which there is another input. Node lists a tree in one call.
		below := func(dir string) bool { return s.lists[dir] || dir == "." && s.lists[""] }
		if s.blind || s.globs || slices.ContainsFunc(runner.Upwards(file, ""), below) {
			return kind
		}
		return depgraph.Stat
	case s.looks[file] == 0 && !s.blind && !g.shared[file]:
		return 0
	case s.looks[file] == depgraph.Stat || g.modules[file] || g.scripts[file]:
		return depgraph.Stat // loading a module executes few of its functions, so it covers none
	}
	return kind
}
