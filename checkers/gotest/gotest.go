// Package gotest is the checker behind use = "go-test": a unit for each Go test,
// which rests on the functions that it executed and the declarations that it can see.
package gotest

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// buildName ends the name of the unit that compiles and vets a package.
const buildName = "(build)"

// batchFolders is the most packages that one go command builds. More would keep
// too many binaries on disk, and lose too much to an edit made meanwhile.
const batchFolders = 32

type checker struct {
	name string
	settings
	// building is held by the batch that runs the go command. That uses every
	// core, and two at once would each compile what they have in common.
	building sync.Mutex
	readings atomic.Int64
}

// New returns the checker for a check with use = "go-test".
func New(spec checkers.Spec) (checkers.Checker, error) {
	o, err := parseSettings(spec)
	if err != nil {
		return nil, err
	}
	return &checker{name: spec.Name, settings: o}, nil
}

func (c *checker) Units(ctx context.Context, w checkers.Workspace) ([]depgraph.Unit, error) {
	folders, err := tree{checker: c, ctx: ctx, w: w}.selected()
	var units []depgraph.Unit
	for _, f := range folders {
		needs, tests := []string{path.Join(f.dir, buildName)}, f.tests()
		units = append(units, depgraph.Unit{Name: needs[0], Auxiliary: true, Purpose: "the package has to be compiled and vetted"})
		if c.byPackage && len(tests) > 0 {
			units = append(units, depgraph.Unit{Name: f.dir, Needs: needs, Group: f.dir})
			continue
		}
		for _, test := range tests {
			units = append(units, depgraph.Unit{Name: path.Join(f.dir, test), Needs: needs, Group: f.dir})
		}
	}
	return units, err
}

// dirOf returns the folder of a unit's package.
func (c *checker) dirOf(u depgraph.Unit) string {
	if c.byPackage && !u.Auxiliary {
		return u.Name
	}
	return path.Dir(u.Name)
}

// byFolder groups units by the folder of their package, and lists those in order.
func (c *checker) byFolder(units []depgraph.Unit) ([]string, map[string][]depgraph.Unit) {
	groups := map[string][]depgraph.Unit{}
	for _, u := range units {
		groups[c.dirOf(u)] = append(groups[c.dirOf(u)], u)
	}
	return slices.Sorted(maps.Keys(groups)), groups
}

func (c *checker) Batches(units []depgraph.Unit) [][]depgraph.Unit {
	var batches [][]depgraph.Unit
	dirs, groups := c.byFolder(units)
	for some := range slices.Chunk(dirs, batchFolders) {
		var batch []depgraph.Unit
		for _, dir := range some {
			batch = append(batch, groups[dir]...)
		}
		batches = append(batches, batch)
	}
	return batches
}

func (c *checker) Run(ctx context.Context, job checkers.Job) []checkers.Result {
	results, doubted := c.runBatch(ctx, job, job.Units, "")
	if len(doubted) == 0 {
		return results
	}
	// A probe can keep a function from being inlined, and so make it allocate.
	again, _ := c.runBatch(ctx, job, doubted, "it counts allocations, which probes can add to")
	results = slices.DeleteFunc(results, func(r checkers.Result) bool {
		return slices.ContainsFunc(doubted, func(u depgraph.Unit) bool { return u.Name == r.Units[0].Name })
	})
	return append(results, again...)
}
