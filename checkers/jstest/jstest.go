// Package jstest is the checker behind use = "vitest" and use = "jest": a unit for each test
// file, which rests on the top level of the modules that it loaded and the functions that it executed.
package jstest

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/depgraph"
)

const (
	vitest, jest = "vitest", "jest"
	allModules   = "**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"
)

type checker struct {
	source.Facts
	runner, dir, command string
	// listing is held while the inventory is read and replaced.
	listing sync.Mutex
}

// NewVitest returns the checker for a check with use = "vitest".
func NewVitest(spec checkers.Spec) (checkers.Checker, error) { return newChecker(spec, vitest) }

// NewJest returns the checker for a check with use = "jest".
func NewJest(spec checkers.Spec) (checkers.Checker, error) { return newChecker(spec, jest) }

func newChecker(spec checkers.Spec, name string) (checkers.Checker, error) {
	command, err := runner.Command(spec, name, "pnpm exec "+name)
	if err != nil {
		return nil, err
	}
	c := &checker{runner: name, dir: spec.Dir, command: command}
	c.Facts = source.Facts{Check: spec.Name, Parser: &source.Parser{Topic: "compiles for " + name + " " + spec.Dir, Command: c.parserCommand}}
	return c, nil
}

// Units asks the runner only when a file that could be a test has come or gone, or its settings have changed.
func (c *checker) Units(ctx context.Context, w checkers.Workspace) ([]depgraph.Unit, error) {
	c.listing.Lock()
	defer c.listing.Unlock()
	inventory := runner.Recall(w, c.Check)
	if !inventory.Complete {
		inputs := slices.Concat(c.settings(), []depgraph.Input{
			{Kind: depgraph.Definition, Name: c.Check},
			source.Glob("**/{package.json,tsconfig*.json,*.config.*,vitest.*}"),
			c.Names(allModules), c.Mentions(allModules, "import.meta.vitest"), c.Names("**/*.{test,spec}.*"),
		})
		for _, in := range inputs {
			_, _ = w.Digest(in) // the view now has it as it was before the runner looked
		}
		files, err := c.list(ctx, w)
		if err != nil {
			return nil, err
		}
		inventory.Lists[""], inventory.Complete = runner.Listed{Names: files, Inputs: inputs}, true
		inventory.Keep()
	}
	var units []depgraph.Unit
	for _, file := range inventory.Lists[""].Names {
		units = append(units, depgraph.Unit{Name: file})
	}
	if len(units) == 0 {
		return nil, fmt.Errorf("%s finds no test files; check its config, and the check's `dir` and `command`", c.runner)
	}
	return units, nil
}

// settings are what every test rests on beyond the files that the runner is seen to read.
func (c *checker) settings() []depgraph.Input {
	files := runner.Upwards(c.dir, "package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb",
		"node_modules/"+c.runner+"/package.json")
	return slices.Concat(runner.Inputs(depgraph.Stat, files...), runner.Inputs(depgraph.Env, "NODE_ENV", "NODE_OPTIONS", "NODE_PATH", "TZ"))
}

// configuredBy notes the modules that the runner's config imports, since they too can change which files are tests.
func (c *checker) configuredBy(w checkers.Workspace, modules map[string]bool) {
	c.listing.Lock()
	defer c.listing.Unlock()
	const key = "config"
	inventory, names := runner.Recall(w, c.Check), slices.Sorted(maps.Keys(modules))
	known := inventory.Lists[key].Names
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(known, name) }) {
		names = slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, known))))
		inventory.Lists[key] = runner.Listed{Names: names, Inputs: runner.Inputs(depgraph.Stat, names...)}
		inventory.Keep()
	}
}

// Batches makes as few as fit on a command line, since the runner has workers of its own.
func (c *checker) Batches(units []depgraph.Unit) [][]depgraph.Unit {
	size := 2000
	if filepath.Separator == '\\' {
		size = 100
	}
	return slices.Collect(slices.Chunk(units, size))
}

func (c *checker) Run(ctx context.Context, h checkers.Job) []checkers.Result {
	units, modules := h.Units, source.Guard(h, allModules)
	var results []checkers.Result
	err := c.inScratch(h.Files().Root(), func(scratch string) error {
		command := c.invocation(h.Files().Root(), scratch, units)
		p, err := h.Exec(ctx, command)
		r := readReport(p, scratch)
		if err == nil {
			err = c.unexplained(r)
		}
		c.configuredBy(h, r.main)
		g := c.groundsOf(h, r, modules)
		for _, u := range units {
			results = append(results, g.result(u, err))
		}
		return nil
	})
	if err != nil {
		return []checkers.Result{{Units: units, Err: err}}
	}
	return results
}

// unexplained returns why no test has passed for sure: something failed that belongs to none of them.
func (c *checker) unexplained(r *report) error {
	someFailed := slices.ContainsFunc(slices.Collect(maps.Values(r.tests)), func(t *test) bool { return t.verdict == runner.Failed })
	switch {
	case len(r.strays) > 0:
		return fmt.Errorf("%s failed outside any test file: %.500s", c.runner, strings.Join(r.strays, "; "))
	case r.finished && r.ended.Signal == "" && (r.ended.ExitCode == 0 || someFailed):
		return nil
	}
	return c.failure(r.ended)
}
