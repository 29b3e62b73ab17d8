package python

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/checkers/python/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/checkers/testsel/names"
	"revalidate/depgraph"
)

const allModules = "**/*.py"

type checker struct {
	*testsel.Core
	framework    framework
	facts        source.Facts
	language     *names.Language
	dir, command string
	// listing is held while the list of tests is read and replaced.
	listing sync.Mutex
}

// framework is what pytest and unittest do not share.
type framework interface {
	// String returns the value of `use`.
	String() string
	// invocation returns the command that starts it with the plugin in a scratch folder, and parserCommand the one for a [source.Parser].
	invocation(w checkers.Workspace, scratch string, r request) checkers.Command
	parserCommand(w checkers.Workspace, scratch string) checkers.Command
	// diagnose returns the error for a process that could not do its work, or nil. err is that of starting it.
	diagnose(w checkers.Workspace, t *transcript, err error) error
	// isDirect reports whether the check's command starts it with no program in between that could read a module unseen.
	isDirect() bool
	// settings returns the variables and config that it reads before the plugin is loaded.
	settings() []depgraph.Input
	// readsEarly reports whether settings stands for one opening of a file.
	readsEarly(file string) bool
	// searchInputs returns what decides, besides the entries of the searched folders, in which files it looks for tests.
	searchInputs(t *transcript) []depgraph.Input
	// layout has the parts of a [checkers.Layout] that tell test files and settings apart.
	layout() checkers.Layout
}

func newChecker(spec checkers.Spec, example string, frameworkOf func(*checker) framework) (checkers.Checker, error) {
	c := &checker{dir: spec.Dir}
	c.framework = frameworkOf(c)
	command, err := runner.Command(spec, c.framework.String(), example)
	c.command = command
	parser := &source.Parser{Topic: "compiles without a warning for " + c.framework.String() + " " + spec.Dir + "\x00" + command, Command: c.framework.parserCommand, Plugin: runner.Plugin{Files: parserFile, Folder: "plugin"}}
	c.facts = source.Facts{Check: spec.Name, Parser: parser}
	c.language = &names.Language{Glob: allModules, Outline: outline.Parse, Resolve: outline.Resolve, Compiles: parser.Accepts}
	c.Core = testsel.New(spec.Name, c.language)
	return c, err
}

func (c *checker) Digest(ctx context.Context, w checkers.Workspace, in depgraph.Input) (depgraph.Digest, error) {
	switch {
	case testsel.IsFootprint(in):
		return c.Core.Digest(ctx, w, in)
	case in == c.changesInput():
		return depgraph.Sum(c.loadChanges(w).encode()), nil
	}
	return c.facts.Digest(ctx, w, in)
}

func (c *checker) Members(ctx context.Context, w checkers.Workspace, in depgraph.Input) []depgraph.Observation {
	if testsel.IsFootprint(in) {
		return c.Core.Members(ctx, w, in)
	}
	return c.facts.Members(ctx, w, in)
}

func (c *checker) Close() error {
	if c.facts.Parser.Failed() {
		c.Forget()
	}
	return errors.Join(c.Core.Close(), c.facts.Close())
}

// Batches makes one, since the plain runner would run them in one process, with one of each shared fixture.
func (c *checker) Batches(units []depgraph.Unit) [][]depgraph.Unit { return [][]depgraph.Unit{units} }

// fileOf returns the file of a unit. A file or folder that could not be collected is a unit itself.
func fileOf(unit string) string {
	file, _, _ := strings.Cut(unit, "::")
	return file
}

func (c *checker) Run(ctx context.Context, job checkers.Job) []checkers.Result {
	modules := source.Guard(job, allModules)
	if err := c.dropStaleBytecode(job, modules); err != nil {
		return []checkers.Result{{Units: job.Units, Err: err}}
	}
	list := c.loadList(job)
	return c.Core.Run(ctx, job, testsel.Suite{
		Tests: list.units(),
		// Many suites take little more than a second, and recording all their tests would add half to that.
		LittleSaving: 300 * time.Millisecond,
		IsSource:     func(file string) bool { return path.Ext(file) == ".py" },
		Source:       c.source(),
		Run: func(ctx context.Context, wanted testsel.Request) *testsel.Report {
			t, err := c.start(job, list.request(wanted, job), func(command checkers.Command) (*checkers.Process, error) { return job.Exec(ctx, command) })
			r := c.read(job, t, modules)
			if err == nil && !t.crashed() && !t.explainsExit() {
				err = c.failure(t)
			}
			report := r.report(err)
			if job.Untraced {
				r.addUntraced(report)
			}
			if t.listed || t.fatal {
				list.update(ctx, r)
				r.narrowImports(list.changes)
				report.Tests = list.units()
			}
			report.Common.Links = append(report.Common.Links, r.importsOf(list.changes.changers())...)
			return report
		},
	}, job.Units)
}

// request returns what the plugin needs to run some tests. If the job is about all tests, it also runs any that it finds and that are not in the list.
func (l *list) request(wanted testsel.Request, job checkers.Job) (r request) {
	asked, files := make(map[string]bool, len(wanted.Tests)), map[string]bool{}
	everything := wanted.Whole || wanted.LoadAll || wanted.WholeIfNew
	r.WholeIfNew, r.Untraced, r.confirming = wanted.WholeIfNew, job.Untraced, wanted.Confirming
	for _, u := range wanted.Tests {
		// What keeps a file from being collected may be another file.
		asked[u.Name], files[fileOf(u.Name)], everything = true, true, everything || u.Hides != "" && !testsel.IsUnlisted(u)
		if function, _, _ := strings.Cut(u.Name, "["); !job.All {
			r.Only = append(r.Only, function)
		}
	}
	if !everything {
		r.Skip = slices.DeleteFunc(l.skippable(), func(file string) bool { return files[file] })
	}
	for _, name := range l.tests {
		if !asked[name] {
			r.Leave = append(r.Leave, name)
		}
	}
	for _, name := range l.inventory.Lists[hiddenKey].Names {
		if !asked[name] && slices.ContainsFunc(slices.Collect(job.History(name)), job.Holds) {
			r.Leave = append(r.Leave, name)
		}
	}
	return r
}
