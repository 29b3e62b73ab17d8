package jstest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/checkers/jstest/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/checkers/testsel/names"
	"revalidate/depgraph"
)

const (
	vitest, jest    = "vitest", "jest"
	nodeTest, mocha = "node-test", "mocha"
	allModules      = "**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
	allManifests    = "**/package.json"
)

type checker struct {
	*testsel.Core
	facts                source.Facts
	language             *names.Language
	runner, dir, command string
	// listing is held while the inventory is read and replaced.
	listing sync.Mutex
}

// NewVitest returns the checker for a check with use = "vitest".
func NewVitest(spec checkers.Spec) (checkers.Checker, error) { return newChecker(spec, vitest) }

// NewJest returns the checker for a check with use = "jest".
func NewJest(spec checkers.Spec) (checkers.Checker, error) { return newChecker(spec, jest) }

// NewNodeTest returns the checker for a check with use = "node-test".
func NewNodeTest(spec checkers.Spec) (checkers.Checker, error) { return newChecker(spec, nodeTest) }

// NewMocha returns the checker for a check with use = "mocha".
func NewMocha(spec checkers.Spec) (checkers.Checker, error) { return newChecker(spec, mocha) }

// isNative reports whether the runner leaves it to Node to load modules, with whatever loader the project adds.
func (c *checker) isNative() bool { return c.runner == nodeTest || c.runner == mocha }

func newChecker(spec checkers.Spec, name string) (checkers.Checker, error) {
	example := "pnpm exec " + name
	if name == nodeTest {
		example = "node --import=tsx --test test/*.ts"
	}
	command, err := runner.Command(spec, name, example)
	c := &checker{runner: name, dir: spec.Dir, command: command}
	parser := &source.Parser{Topic: "compiles for " + name + " " + spec.Dir + c.loaderInCommand(), Command: c.parserCommand, Plugin: plugin()}
	c.facts = source.Facts{Check: spec.Name, Parser: parser}
	c.language = &names.Language{Glob: allModules, Outline: outline.Parse, Resolve: outline.Resolver(name == vitest), Compiles: parser.Accepts, AllLoadedVisible: true}
	c.Core = testsel.New(spec.Name, c.language)
	return c, err
}

// Close ends the parser's process, and saves what the core worked out.
func (c *checker) Close() error {
	if c.facts.Parser.Failed() {
		c.Forget()
	}
	return errors.Join(c.Core.Close(), c.facts.Close())
}

// These are the lists of the inventory. Only the first has inputs, so the others outlive it.
const (
	configList    = "config"    // the files that the runner's config read
	testList      = "tests"     // the test files that the runner last found
	entangledList = "entangled" // there if they share modules or globals
)

// Units needs the runner only when a file that could be a test has come or gone, or its settings have changed.
func (c *checker) Units(ctx context.Context, w checkers.Workspace) ([]depgraph.Unit, error) {
	inventory := c.inventory(w)
	if !inventory.Complete && w.WillRun(c.facts.Check) {
		return append(unitsOf(inventory.Lists[testList].Names, entangled(inventory)), testsel.Unlisted("(new files)")), nil
	}
	if !inventory.Complete {
		if err := c.list(ctx, w); err != nil {
			return nil, err
		}
		inventory = c.inventory(w)
	}
	if len(inventory.Lists[testList].Names) == 0 {
		return nil, c.errNoTests()
	}
	return unitsOf(inventory.Lists[testList].Names, entangled(inventory)), nil
}

func (c *checker) errNoTests() error {
	return fmt.Errorf("%s finds no test files; check its config, and the check's `dir` and `command`", c.runner)
}

func entangled(inventory *runner.Inventory) bool {
	_, found := inventory.Lists[entangledList]
	return found
}

// unitsOf makes one group of files that are entangled.
func unitsOf(files []string, entangled bool) (units []depgraph.Unit) {
	for _, file := range files {
		u := depgraph.Unit{Name: file}
		if entangled {
			u.Group = entangledList
		}
		units = append(units, u)
	}
	return units
}

func (c *checker) inventory(w checkers.Workspace) *runner.Inventory {
	c.listing.Lock()
	defer c.listing.Unlock()
	return runner.LoadInventory(w, c.facts.Check)
}

// listInputs returns what decides which files are tests, apart from what the config reads. The snapshot keeps their digests from before the runner looks.
func (c *checker) listInputs(w checkers.Workspace) []depgraph.Input {
	inputs := []depgraph.Input{
		{Kind: depgraph.Definition, Name: c.facts.Check},
		{Kind: depgraph.Stat, Name: "node_modules/" + c.runner + "/package.json"},
		source.Glob("**/{tsconfig*.json,vite*.config.*,jest*.config.*,vitest.*,.mocharc*}"),
		c.facts.Names(allModules), c.facts.Names(allManifests), c.facts.Mentions(allModules, "import.meta.vitest"), c.testNames(),
	}
	for _, file := range source.Match(w, allManifests) {
		inputs = append(inputs, c.manifest(file))
	}
	for _, in := range inputs {
		_, _ = w.Digest(in) // what cannot be read never holds
	}
	return inputs
}

// saveList stores the test files that a process found.
func (c *checker) saveList(w checkers.Workspace, r *report, inputs []depgraph.Input) {
	c.listing.Lock()
	defer c.listing.Unlock()
	inventory := runner.LoadInventory(w, c.facts.Check)
	inputs = slices.Concat(inputs, runner.Inputs(depgraph.Stat, r.config.Files...), runner.Inputs(depgraph.Listing, r.config.Lists...),
		runner.Inputs(depgraph.Env, variablesOf(w, r.config.Variables, r.config.Files)...))
	if c.isNative() { // a pattern in the command may name files of any kind, and those that git ignores
		for _, file := range r.listed {
			inputs = append(inputs, depgraph.Input{Kind: depgraph.Listing, Name: path.Dir(file)})
		}
	}
	lists := map[string]runner.Listed{configList: {Inputs: inputs}, testList: {Names: r.listed}}
	if r.entangled {
		lists[entangledList] = runner.Listed{}
	}
	// Saving has the units listed again.
	if !inventory.Complete || !maps.EqualFunc(lists, inventory.Lists, func(a, b runner.Listed) bool { return slices.Equal(a.Names, b.Names) }) {
		inventory.Lists, inventory.Complete = lists, true
		inventory.Save()
	}
}

// Batches makes one, since the runner has workers of its own.
func (c *checker) Batches(units []depgraph.Unit) [][]depgraph.Unit { return [][]depgraph.Unit{units} }

func (c *checker) Run(ctx context.Context, job checkers.Job) []checkers.Result {
	modules, manifests := source.Guard(job, allModules), source.Guard(job, allManifests)
	inventory, scripts := c.inventory(job), map[string]bool{}
	known := inventory.Lists[testList].Names
	return c.Core.Run(ctx, job, testsel.Suite{
		Tests: unitsOf(known, entangled(inventory)), Isolated: !entangled(inventory) && c.runner != mocha, IsSource: func(file string) bool { return modules[file] || scripts[file] && path.Ext(file) != ".json" },
		Source: c.source(), Overlaps: c.runner == mocha,
		Run: func(ctx context.Context, request testsel.Request) *testsel.Report {
			skip := runner.Add(map[string]bool{}, known...)
			for _, u := range request.Tests {
				delete(skip, u.Name)
			}
			return c.run(ctx, &attribution{checker: c, job: job, modules: modules, manifests: manifests, loaded: scripts}, slices.Collect(maps.Keys(skip)))
		},
	}, job.Units)
}
