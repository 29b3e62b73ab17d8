package python

import (
	"context"
	"maps"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/python/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// changes has, for each module whose import is known to change what was there before it, the names of
// those variables, or one of the constants below. It only grows, since a run need not import every module.
type changes map[string][]string

const (
	theProcess = "*" // state that any test can reach
	unseen     = "!" // perhaps state that is not watched, since it runs code from outside the project
)

func (c *checker) changesName() string { return "changes on import for " + c.facts.Check }

func (c *checker) loadChanges(w checkers.Workspace) changes {
	all := changes{}
	for entry := range strings.SplitSeq(string(w.Memos().Load(c.changesName())), "\x00") {
		if name, file, ok := strings.Cut(entry, " "); ok {
			all[file] = append(all[file], name)
		}
	}
	return all
}

func (c changes) encode() []byte {
	var data []byte
	for _, file := range slices.Sorted(maps.Keys(c)) {
		for _, name := range slices.Sorted(slices.Values(c[file])) {
			data = append(data, name+" "+file+"\x00"...)
		}
	}
	return data
}

// changesInput makes every test stale when an import is found to change something more.
func (c *checker) changesInput() depgraph.Input {
	return depgraph.Input{Kind: depgraph.Fact, Name: "which modules change shared state when imported", Qualifier: depgraph.FactKey{Check: c.facts.Check, Key: "changers"}}
}

// changers returns the modules that were seen to change something. Their import counts for all tests.
func (c changes) changers() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(file string) bool { return slices.Equal(c[file], []string{unseen}) })
}

// add takes in a change by one of some modules. If one of them is known to make it, the others are not suspected.
func (c changes) add(name string, suspects ...string) {
	if !slices.ContainsFunc(suspects, func(file string) bool { return slices.Contains(c[file], name) }) {
		for _, file := range suspects {
			c[file] = append(c[file], name)
		}
	}
}

// setStartupAside takes the modules that unittest's session loads for part of it, so that all which their import does counts for all tests.
// Django changes much between two of these imports, and which of them got the blame would differ from run to run.
func (r *reading) setStartupAside() {
	startup, _ := testsel.Closure([]*testsel.Activity{r.session}, nil)
	for _, a := range startup {
		runner.Add(r.atStartup, r.moduleOf[a]...)
	}
	maps.DeleteFunc(r.early, func(file string, _ bool) bool { return r.atStartup[file] })
}

// noteChanges takes in what the imports of this run did.
func (r *reading) noteChanges(ctx context.Context, known changes) {
	maps.DeleteFunc(known, func(file string, _ []string) bool { return !r.modules[file] })
	r.eachChange(func(name string, suspects []string) { known.add(name, suspects...) })
	for file := range r.early {
		if r.collected[file] == nil && r.modules[file] && slices.ContainsFunc(r.imports[file], func(a *testsel.Activity) bool {
			return r.checker.language.LeavesProject(ctx, r.w, a.Roots)
		}) {
			known.add(unseen, file)
		}
	}
}

// eachChange calls visit for each write that an import may have made, with the variable's name and the modules that may have made it.
func (r *reading) eachChange(visit func(name string, suspects []string)) {
	for _, p := range r.processes {
		for _, group := range p.allWrites {
			var suspects []string
			for _, who := range group.who {
				if who != 0 { // the session counts for all tests anyway, and must not take the blame from a module that does not
					suspects = append(suspects, p.modules[who]...)
				}
			}
			suspects = slices.DeleteFunc(suspects, func(file string) bool { return r.atStartup[file] })
			if len(suspects) == 0 || r.isGenerated(group) || !slices.ContainsFunc(group.writes, func(w *write) bool { return !w.Caches && !w.Counts }) {
				continue
			}
			for _, slot := range group.writes[0].Slots {
				if r.slot(slot[0], slot[1]).File == "" {
					visit(theProcess, suspects)
				} else {
					visit(slot[1], suspects)
				}
			}
		}
	}
}

// narrowImports marks the imports of which all the changes are known, and the functions through which they make them.
// A test file is left as it is: it is loaded for its own tests alone, unless it changes something.
func (r *reading) narrowImports(known changes) {
	registering := r.registeringFunctions(known)
	for _, p := range r.processes {
		// What pytest's hooks do to the entries of a table shows only to the tests that get at those. Django's start-up may put them into a database.
		for i, root := range r.activity(p, 0).Roots {
			if root.How == testsel.Executed && r.version != "" {
				r.activity(p, 0).Roots[i].How = testsel.Registering
			}
		}
	}
	for file := range r.early {
		isWatched := r.collected[file] == nil && !slices.Contains(known[file], theProcess) && !slices.Contains(known[file], unseen)
		loaded := testsel.Module(file, testsel.Loaded)
		for _, a := range r.imports[file] {
			for i, root := range a.Roots {
				if registering[root] {
					a.Roots[i].How = testsel.Registering
				}
			}
			if !isWatched || len(r.moduleOf[a]) > 1 || !slices.Contains(a.Roots, loaded) {
				continue
			}
			a.Roots = slices.DeleteFunc(a.Roots, func(root testsel.Root) bool { return root == loaded })
			for _, name := range known[file] {
				a.Roots = append(a.Roots, testsel.Root{File: loaded.File, Name: testsel.KeyOf(name), How: testsel.Watched})
			}
			if len(known[file]) == 0 {
				a.Roots = append(a.Roots, testsel.Module(file, testsel.Watched))
			}
		}
	}
}

// registeringFunctions returns those that ran in every import that changed some variable, and those that only ask what such variables contain.
func (r *reading) registeringFunctions(known changes) map[testsel.Root]bool {
	common, seen := map[string][]testsel.Root{}, map[string]bool{}
	r.eachChange(func(name string, suspects []string) {
		key := name + " " + strings.Join(suspects, "\x00")
		if seen[key] {
			return
		}
		var ran []testsel.Root
		for _, a := range r.importsOf(suspects) {
			ran = append(ran, a.Roots...)
		}
		if before, known := common[name]; known {
			ran = slices.DeleteFunc(before, func(root testsel.Root) bool { return !slices.Contains(ran, root) })
		}
		seen[key], common[name] = true, ran
	})
	all := map[testsel.Root]bool{}
	for _, roots := range common {
		for _, root := range roots {
			all[root] = root.How == testsel.Executed
		}
	}
	variables := runner.Add(map[string]bool{}, slices.Concat(slices.Collect(maps.Values(known))...)...)
	for at := range r.roots {
		m := r.outlineOf(at.file)
		if m == nil || len(variables) == 0 {
			continue
		}
		for _, p := range outline.At(m, at.line) {
			uses := strings.Fields(p.Body.Uses)
			asks := slices.ContainsFunc(uses, func(use string) bool { return use[0] == '?' && variables[use[1:]] })
			if asks && !slices.ContainsFunc(uses, func(use string) bool {
				name, _, _ := strings.Cut(strings.TrimPrefix(use, "."), "@")
				return variables[name] && !slices.Contains(uses, "?"+name)
			}) {
				all[testsel.Function(at.file, p.Selector)] = true
			}
		}
	}
	return all
}

// importsOf returns the activities of loading some modules.
func (r *reading) importsOf(files []string) (all []*testsel.Activity) {
	for _, file := range files {
		all = append(all, r.imports[file]...)
	}
	return all
}

// checkLateImports makes a test rest on whatever could keep a module from loading, if collecting its file does not load that.
func (r *reading) checkLateImports(t *record) {
	own := r.activity(t.in, t.Account)
	if len(own.Links) == 0 {
		return
	}
	collector := own.Links[0]
	if r.onCollection[collector] == nil {
		_, r.onCollection[collector] = testsel.Closure([]*testsel.Activity{collector, r.session}, nil)
	}
	late, _ := testsel.Closure([]*testsel.Activity{own}, r.onCollection[collector])
	for _, a := range late {
		r.use(own, testsel.Checked, r.moduleOf[a]...)
	}
}
