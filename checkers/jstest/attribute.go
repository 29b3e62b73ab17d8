package jstest

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/jstest/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/checkers/testsel/names"
	"revalidate/depgraph"
	"revalidate/internal/parallel"
)

// attribution works out what each test file of one process used.
type attribution struct {
	checker *checker
	job     checkers.Job
	report  *report
	// modules and manifests have those that are guarded. Any other could change unnoticed during the run, and so counts as a file.
	modules, manifests map[string]bool
	// loaded has the files that some test loaded as code, and ofTests the test files and their snapshots.
	loaded, ofTests map[string]bool
	layouts         map[[2]string]*layout
	someSpawn       bool
	// untraced says that there is no trace.
	untraced bool
	// named and types give what namedFiles and typeSources do, and work it out once.
	named func() map[string]bool
	types func() *testsel.Activity
}

func (g *attribution) attribute(r *report) *testsel.Report {
	g.report, g.ofTests, g.layouts = r, map[string]bool{}, map[[2]string]*layout{}
	g.untraced = g.job.Untraced && len(r.ended.Trace) == 0
	g.named, g.types = sync.OnceValue(g.namedFiles), sync.OnceValue(g.typeSources)
	for _, file := range r.listed {
		g.ofTests[file], g.ofTests[snapshotOf(file)] = true, true
	}
	g.findLayouts()
	report := &testsel.Report{Process: r.ended, Common: g.commonActivity(), Readers: g.readers}
	files := slices.Sorted(maps.Keys(r.tests))
	if r.ordered {
		slices.SortStableFunc(files, func(a, b string) int { return slices.Index(r.listed, a) - slices.Index(r.listed, b) })
	}
	for _, file := range files {
		o := g.outcome(file, r.tests[file])
		if report.Outcomes, g.someSpawn = append(report.Outcomes, o), g.someSpawn || o.Own.Spawns; r.entangled {
			report.Common.Links = append(report.Common.Links, inherited(o.Own))
		}
	}
	if r.entangled {
		report.Common.Widened = append(report.Common.Widened, "the test files share their modules, so each rests on what any of them used")
	}
	if g.addCommon(report.Common); g.untraced {
		g.addUntraced(report)
	}
	return report
}

// commonActivity returns what was seen outside any test file. Under mocha that is the loading of them all, and all that they read.
func (g *attribution) commonActivity() *testsel.Activity {
	common := &g.report.common
	sources := common.Files
	if len(common.Scripts) > 0 {
		sources = slices.AppendSeq(slices.Clone(sources), maps.Keys(g.loaded))
	}
	a := g.activity(common, sources)
	g.addScripts(a, "", slices.DeleteFunc(slices.Clone(common.Scripts), func(s script) bool {
		onlyDeclares := g.ofTests[s.File] && g.outline(s.File) != nil && !g.report.entangled
		if onlyDeclares {
			a.Inputs = append(a.Inputs, g.checker.loading(s.File))
		}
		return onlyDeclares
	}))
	if a.Unobserved = a.Spawns; g.checker.isNative() && !g.checker.isDirect() {
		a.Unobserved, a.Widened = true, append(a.Widened, "`command` may do more than start the runner, so it rests on all that this read")
	}
	return a
}

func snapshotOf(file string) string {
	return path.Join(path.Dir(file), "__snapshots__", path.Base(file)+".snap")
}

// inherited returns a test's activity as others may have seen its results, which is no evidence for a commitment.
func inherited(own *testsel.Activity) *testsel.Activity {
	a := *own
	a.Roots, a.Widened = slices.Clone(a.Roots), nil
	for i, root := range a.Roots {
		if root.How == testsel.Executed {
			a.Roots[i].How = testsel.Inherited
		}
	}
	return &a
}

func (g *attribution) findLayouts() {
	var scripts []script
	all := slices.Clone(g.report.common.Scripts)
	for _, t := range g.report.tests {
		all = append(all, t.Scripts...)
	}
	for _, s := range all {
		if _, known := g.layouts[[2]string{s.File, s.Text}]; !known {
			g.layouts[[2]string{s.File, s.Text}], g.loaded[s.File], scripts = nil, true, append(scripts, s)
		}
	}
	found := make([]*layout, len(scripts))
	parallel.Each(len(scripts), 1, func(i int) {
		s := scripts[i]
		if m := g.outline(s.File); m != nil {
			// What cannot be read has no layout.
			module, _ := g.job.Files().Content(s.File)
			code, _ := os.ReadFile(filepath.Join(g.report.scratch, filepath.Base(s.Text)))
			sourceMap, _ := os.ReadFile(filepath.Join(g.report.scratch, filepath.Base(s.Map)))
			if s.Text == "" {
				code = module
			}
			if found[i] = layoutOf(string(code), sourceMap, g.job.Files().Absolute(s.File), string(module), m); found[i] != nil {
				g.checker.facts.Parser.Loaded(g.job, s.File)
			}
		}
	})
	for i, s := range scripts {
		g.layouts[[2]string{s.File, s.Text}] = found[i]
	}
}

// outline returns nil for a file that is not divided into parts.
func (g *attribution) outline(file string) *names.Module {
	if g.modules[file] {
		if m := g.checker.language.Module(g.job, file); m != nil && m.Opaque == "" {
			return m
		}
	}
	return nil
}

// activity returns what an observation read, apart from code. The project's own code among its readers is in sources.
func (g *attribution) activity(o *observation, sources []string) *testsel.Activity {
	a := &testsel.Activity{Files: o.Files, Lists: o.Lists, Variables: variablesOf(g.job, o.Variables, sources), Spawns: o.has(spawns)}
	for _, file := range o.Holds {
		a.Roots = append(a.Roots, testsel.Module(file, testsel.Holds))
	}
	if o.has(enumerates) || a.Spawns {
		a.Variables = append(a.Variables, testsel.AllVariables)
	}
	if a.Spawns {
		a.Widened = []string{"a process or a thread was started for it, so it rests on all that this may have read"}
	}
	return a
}

// variablesOf leaves out the variables that only describe the session, unless one of the project's files names them.
func variablesOf(w checkers.Workspace, read, sources []string) []string {
	variables := testsel.ReadByRunner(read)
	for _, file := range sources {
		named, _ := w.Files().Derive(file, "names of variables", func(data []byte) string { // what cannot be read names none
			if !strings.Contains(string(data), "env") {
				return ""
			}
			return strings.Join(slices.Compact(slices.Sorted(slices.Values(variableName.FindAllString(string(data), -1)))), " ")
		})
		for name := range strings.FieldsSeq(named) {
			if slices.Contains(read, name) {
				variables = append(variables, name)
			}
		}
	}
	return variables
}

var variableName = regexp.MustCompile(`\b[A-Z][A-Z0-9_]+\b`)

func (g *attribution) outcome(file string, t *test) *testsel.Outcome {
	result := t.Result(depgraph.Unit{Name: file})
	o := &testsel.Outcome{Unit: result.Units[0], Verdict: result.Verdict, Log: t.log, Findings: t.Findings, Cases: result.Cases, Duration: result.Duration, Final: true}
	if o.Verdict == 0 {
		o.Err, o.Log = errors.New(g.checker.runner+" gave no verdict on it"), slices.Concat(t.log, g.report.ended.Output)
	}
	var sources []string
	for _, s := range t.Scripts {
		sources = append(sources, s.File)
	}
	if g.report.ordered {
		t.Holds = append(t.Holds, sources...)
	}
	o.Own = g.activity(&t.observation, sources)
	o.Own.Files, o.Own.Inputs = append(o.Own.Files, snapshotOf(file)), []depgraph.Input{{Kind: depgraph.File, Name: file}}
	if o.Own.Unobserved = t.observed < max(1, t.runs); o.Own.Unobserved {
		o.Own.Variables = append(o.Own.Variables, testsel.AllVariables)
		o.Own.Widened = append(o.Own.Widened, "what it executed could not be seen, so it rests on all that the runner read")
	}
	for _, f := range t.Findings {
		o.Own.Files = append(o.Own.Files, f.File) // a finding has a line
	}
	// A module with a type error leaves no script.
	if typed := g.report.typed; len(typed) > 0 && (o.Verdict != depgraph.Pass || g.checker.isNative() || slices.ContainsFunc(sources, func(file string) bool { return typed[file] })) {
		o.Own.Links = append(o.Own.Links, g.types())
	}
	g.addScripts(o.Own, file, t.Scripts)
	o.Writes = g.writesOf(t)
	return o
}

// addScripts adds the modules that a test file loaded, and the functions that it executed.
func (g *attribution) addScripts(a *testsel.Activity, testFile string, scripts []script) {
	var anyName, readsStack bool
	var active []string
	for _, s := range scripts {
		m := g.outline(s.File)
		if m == nil {
			a.Files = append(a.Files, s.File)
			if ext := path.Ext(s.File); ext != ".json" && ext != ".css" {
				anyName = true
				a.Widened = append(a.Widened, "it rests on every byte of "+s.File+", whose functions could not be told apart")
			}
			continue
		}
		states := g.layouts[[2]string{s.File, s.Text}].states(m, s.Functions)
		if states == nil && s.File != testFile {
			a.Widened = append(a.Widened, "it rests on every byte of "+s.File+", whose functions could not be told apart")
		}
		for i := range m.Parts {
			p, root := &m.Parts[i], testsel.Function(s.File, m.Parts[i].RootName())
			uses := p.Head.Uses
			if len(p.Extents) > 0 && (states == nil || states[i] != notEntered) {
				if uses, active = uses+" "+p.Body.Uses, append(active, s.File); states == nil || states[i] == unknown {
					root.How = testsel.Inherited
				}
				a.Roots = append(a.Roots, root)
			}
			readsStack = readsStack || strings.Contains(" "+uses+" ", " "+outline.ReadsStack+" ")
		}
		a.Roots = append(a.Roots, testsel.Module(s.File, testsel.Loaded))
		if s.AnyName || g.report.exposed[s.File] {
			a.Roots = append(a.Roots, testsel.Module(s.File, testsel.Reflected))
		}
		if states == nil || s.Printed {
			a.Roots = append(a.Roots, testsel.Module(s.File, testsel.Verbatim))
		}
	}
	for _, s := range scripts {
		if anyName && g.modules[s.File] {
			a.Roots = append(a.Roots, testsel.Module(s.File, testsel.Reflected))
		}
		if readsStack && slices.Contains(active, s.File) {
			a.Roots = append(a.Roots, testsel.Module(s.File, testsel.Verbatim))
		}
	}
	if readsStack {
		a.Widened = append(a.Widened, "it may read line numbers from a stack trace, so it rests on every byte of the modules whose functions it executed")
	}
}
