package python

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/python/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/checkers/testsel/names"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
)

// reading turns a transcript into the core's terms.
type reading struct {
	*transcript
	checker *checker
	w       checkers.Workspace
	// modules are those that have outlines, which those that git ignores lack. loaded has all of which any code ran.
	modules, loaded map[string]bool
	activities      map[accountOf]*testsel.Activity
	// imports has the import of each module, and named the paths that any account read or listed.
	imports map[string][]*testsel.Activity
	named   map[string]bool
	// atStartup has the modules whose import is not told apart from the session.
	atStartup map[string]bool
	// moduleOf is imports the other way round, and onCollection has all that collecting a file leads to.
	moduleOf     map[*testsel.Activity][]string
	onCollection map[*testsel.Activity]map[*testsel.Activity]bool
	roots        map[site][]testsel.Root
	suspicions   map[*writeGroup]*testsel.Suspicion
	// session is what every test depends on.
	session *testsel.Activity
	// readSource has the activities that look at functions without calling them.
	readSource []*testsel.Activity
	// spawns says that any account started a process.
	spawns bool
}

type accountOf struct {
	in     *process
	number int
}

func (c *checker) read(w checkers.Workspace, t *transcript, modules map[string]bool) *reading {
	r := &reading{
		transcript: t, checker: c, w: w, modules: modules, loaded: map[string]bool{}, activities: map[accountOf]*testsel.Activity{},
		imports: map[string][]*testsel.Activity{}, named: map[string]bool{}, atStartup: map[string]bool{}, roots: map[site][]testsel.Root{}, session: &testsel.Activity{},
		suspicions: map[*writeGroup]*testsel.Suspicion{}, moduleOf: map[*testsel.Activity][]string{}, onCollection: map[*testsel.Activity]map[*testsel.Activity]bool{},
	}
	for _, p := range t.processes {
		for _, pieces := range p.accounts {
			for _, a := range pieces {
				runner.Add(r.loaded, slices.Concat(a.Module, a.Entries, a.Reflected)...)
			}
		}
	}
	files := slices.Collect(maps.Keys(r.loaded))
	parallel.Each(len(files), 1, func(i int) { r.outlineOf(files[i]) })
	for _, p := range t.processes {
		for number, pieces := range p.accounts {
			for _, a := range pieces {
				r.add(r.activity(p, number), p, a)
			}
		}
		r.session.Links = append(r.session.Links, r.activity(p, 0))
	}
	if t.python != "" {
		r.setStartupAside()
	}
	if t.projectRunners > 1 { // what the script that started the tests read was not recorded
		r.widen(r.session, nil, 0, "spawns")
	}
	for file := range r.loaded {
		// An import that failed has made its module count byte for byte.
		if modules[file] && !slices.ContainsFunc(r.imports[file], func(a *testsel.Activity) bool {
			return slices.Contains(a.Roots, testsel.Module(file, testsel.Verbatim))
		}) {
			c.facts.Parser.Loaded(w, file)
		}
	}
	for _, a := range r.readSource {
		for _, root := range testsel.Sum(&testsel.Activity{Links: []*testsel.Activity{a, r.session}}, nil).Roots {
			if root.Loads() {
				a.Roots = append(a.Roots, testsel.Root{File: root.File, How: testsel.Verbatim})
			}
		}
	}
	r.session.Inputs = r.settings()
	return r
}

func (r *reading) outlineOf(file string) *names.Module {
	if !r.modules[file] {
		return nil
	}
	return r.checker.language.Module(r.w, file)
}

func (r *reading) activity(in *process, number int) *testsel.Activity {
	key := accountOf{in, number}
	if r.activities[key] == nil {
		r.activities[key] = &testsel.Activity{}
	}
	return r.activities[key]
}

// use adds a module. One without an outline counts byte for byte, and may mention any name.
func (r *reading) use(to *testsel.Activity, how testsel.How, files ...string) {
	for _, file := range files {
		if r.modules[file] {
			to.Roots = append(to.Roots, testsel.Module(file, how))
		} else {
			to.Files, r.named[file] = append(to.Files, file), true
		}
	}
}

func (r *reading) add(to *testsel.Activity, in *process, a *account) {
	for _, n := range a.Entered {
		if n < 0 || n >= len(in.sites) {
			a.Traits = append(a.Traits, "unobserved")
		} else if at := in.sites[n]; r.modules[at.file] {
			to.Roots = append(to.Roots, r.rootsAt(at)...)
		} else {
			r.use(to, testsel.Loaded, at.file)
		}
	}
	for _, n := range a.Links {
		to.Links = append(to.Links, r.activity(in, n))
	}
	for _, file := range a.Module {
		if r.imports[file], r.moduleOf[to] = append(r.imports[file], to), append(r.moduleOf[to], file); !r.modules[file] {
			r.reflectImports(to, in, a.Number)
		}
	}
	for _, name := range a.Names {
		to.Roots = append(to.Roots, testsel.Root{Name: testsel.KeyOf(name), How: testsel.Mentioned})
	}
	r.use(to, testsel.Loaded, a.Module...)
	r.use(to, testsel.Entry, a.Entries...)
	r.use(to, testsel.Reflected, a.Reflected...)
	r.use(to, testsel.Verbatim, a.Verbatim...)
	to.Files, to.Lists = append(to.Files, a.Files...), append(to.Lists, a.Lists...)
	to.Variables = slices.Concat(to.Variables, a.Variables, testsel.ReadByRunner(a.Settings))
	runner.Add(r.named, slices.Concat(a.Files, a.Lists)...)
	for _, trait := range a.Traits {
		r.widen(to, in, a.Number, trait)
	}
}

// rootsAt returns those for a function that was entered.
func (r *reading) rootsAt(at site) []testsel.Root {
	if r.roots[at] == nil {
		roots := []testsel.Root{testsel.Module(at.file, testsel.Verbatim)}
		if m := r.outlineOf(at.file); m != nil {
			for _, p := range outline.At(m, at.line) {
				roots = append(roots, testsel.Function(at.file, p.Selector))
				roots[0].How = testsel.Loaded
			}
		}
		r.roots[at] = roots
	}
	return r.roots[at]
}

// reflectImports makes a module depend on all the names of those that it imports.
func (r *reading) reflectImports(to *testsel.Activity, in *process, number int) {
	for _, piece := range in.accounts[number] {
		for _, n := range piece.Links {
			r.use(to, testsel.Reflected, in.modules[n]...)
		}
	}
}

func (r *reading) widen(to *testsel.Activity, in *process, number int, trait string) {
	switch trait {
	case "environment", "spawns":
		to.Spawns, to.Variables = to.Spawns || trait == "spawns", append(testsel.ReadByRunner(to.Variables), testsel.AllVariables)
		r.spawns = r.spawns || to.Spawns
	case "lines":
		to.Widened = append(to.Widened, "it reads line numbers from a frame, so it rests on every byte of the modules whose functions ran")
		r.useRun(to, in, number, map[int]bool{})
	case "source":
		to.Widened = append(to.Widened, "it reads the source or the bytecode of functions, so it rests on every byte of the modules that it loads")
		r.readSource = append(r.readSource, to)
	default:
		to.Unobserved = to.Unobserved || trait == "unobserved"
		to.Widened = append(to.Widened, "it forks, profiles, crashes or imports code that reads line numbers, so it rests on every byte of the modules that were loaded")
		r.use(to, testsel.Verbatim, slices.Collect(maps.Keys(r.loaded))...)
	}
}

// useRun adds every byte of each module in which code ran for an account or its fixtures. An import is left out, but a reload is not.
func (r *reading) useRun(to *testsel.Activity, in *process, number int, seen map[int]bool) {
	if seen[number] {
		return
	}
	seen[number] = true
	for _, piece := range in.accounts[number] {
		for _, n := range piece.Entered {
			if n >= 0 && n < len(in.sites) {
				r.use(to, testsel.Verbatim, in.sites[n].file)
			}
		}
		r.use(to, testsel.Verbatim, piece.Reflected...)
		for _, n := range piece.Links {
			if slices.ContainsFunc(in.accounts[n], func(a *account) bool { return len(a.Fixture) > 0 }) {
				r.useRun(to, in, n, seen)
			}
		}
	}
}

// report returns what the core needs. err is a failure that belongs to no test.
func (r *reading) report(err error) *testsel.Report {
	common := &testsel.Activity{Links: []*testsel.Activity{r.session}, Inputs: []depgraph.Input{r.checker.changesInput()}}
	report := &testsel.Report{Process: r.ended, Err: err, Crashed: err == nil && r.crashed(), Common: common, Readers: r.readers, Loaded: &testsel.Activity{}}
	sessionInputs := sync.OnceValues(r.sessionInputs)
	for _, name := range slices.Sorted(maps.Keys(r.collected)) {
		c := r.collected[name]
		if report.Loaded.Links = append(report.Loaded.Links, r.activity(c.in, c.Account)); c.Verdict != runner.Passed {
			o := r.outcome(name+map[string]string{runner.Failed: uncollected}[c.Verdict], c)
			o.Own, o.Final = &testsel.Activity{Links: []*testsel.Activity{o.Own}}, true
			shared, session := sessionInputs()
			o.Own.Inputs, _ = r.collectionInputs(c, session, nil)
			o.Own.Links = append([]*testsel.Activity{{Inputs: shared}}, o.Own.Links...)
			report.Outcomes = append(report.Outcomes, o)
		}
	}
	byName := make(map[string]*testsel.Outcome, len(r.ran))
	for _, t := range r.ran {
		o := r.outcome(t.Test, t)
		r.checkLateImports(t)
		if r.addWrites(o, t); t.Verdict == "" && err == nil {
			how := cmp.Or(r.ended.Signal, fmt.Sprint("exit code ", r.ended.ExitCode))
			o.Verdict, o.Log, o.Final = depgraph.Fail, r.ended.Output, true
			o.Findings = []depgraph.Finding{{File: fileOf(t.Test), Message: "Python ended in the middle of it (" + how + ")"}}
			r.widen(o.Own, t.in, t.Account, "unobserved")
		}
		if first := byName[t.Test]; first == nil {
			byName[t.Test], report.Outcomes = o, append(report.Outcomes, o)
		} else if first.Own.Links = append(first.Own.Links, o.Own); o.Verdict == depgraph.Fail { // two tests can have one name
			first.Verdict, first.Log, first.Findings = o.Verdict, o.Log, append(first.Findings, o.Findings...)
		}
	}
	return report
}

func (r *reading) outcome(listed string, c *record) *testsel.Outcome {
	result := c.Result(unitNamed(listed))
	if c.Fatal {
		result.Log = r.ended.Output
	}
	return &testsel.Outcome{
		Unit: result.Units[0], Verdict: result.Verdict, Log: result.Log, Findings: result.Findings, Duration: result.Duration,
		Own: r.activity(c.in, c.Account), Misplaced: c.Misplaced,
	}
}
