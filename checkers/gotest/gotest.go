package gotest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/internal/options"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// buildName ends the name of the unit that compiles and vets a package.
const buildName = "(build)"

// batchFolders is the most packages that one go command builds. More would keep
// too many binaries on disk, and lose too much to an edit made meanwhile.
const batchFolders = 32

type checker struct {
	*testsel.Core
	name string
	// patterns name packages relative to the workspace, and may end in "...". flags are for go test.
	patterns, flags []string
	// byPackage makes one unit of all the tests of a package.
	byPackage   bool
	commitments []checkers.Commitment
	// building is held by the batch that runs the go command. That uses every
	// core, and two at once would each compile what they have in common.
	building sync.Mutex
}

// New returns the checker for a check with use = "go-test".
func New(spec checkers.Spec) (checkers.Checker, error) {
	c := &checker{name: spec.Name, commitments: spec.Commitments, patterns: []string{path.Join(spec.Dir, "...")}}
	c.Core = testsel.New(spec.Name, c)
	o := options.OverTests("go-test", spec, `choose folders with packages = ["./dir/..."]`)
	if patterns, given := o.Words("packages", `["./..."]`); given && len(patterns) == 0 {
		o.Refuse("packages", "is empty", "leave it out to test every package")
	} else if given {
		c.patterns = nil
		for _, written := range patterns {
			pattern := path.Join(spec.Dir, written)
			inner := strings.TrimSuffix("/"+pattern, "/...")
			if path.IsAbs(written) || outside(pattern) || strings.Contains(inner, "...") || strings.ContainsAny(pattern, "*?") {
				o.Refuse("packages", fmt.Sprintf("has %q, which is no folder of the workspace", written), `write "./dir", or "./dir/..." for all below it too`)
			}
			c.patterns = append(c.patterns, pattern)
		}
	}
	c.flags, _ = o.Words("flags", `["-race"]`)
	if _, err := parseFlags(c.flags, true); err != nil {
		o.Refuse("flags", err.Message, err.Hint)
	}
	value := o.Value("granularity")
	if c.byPackage = value == "package"; !c.byPackage && value != "test" && value != nil {
		o.Refuse("granularity", fmt.Sprintf("cannot be %#v", value), `use "test" or "package"`)
	}
	return c, o.Err()
}

func (c *checker) Units(ctx context.Context, w checkers.Workspace) ([]depgraph.Unit, error) {
	folders, err := tree{c, ctx, w}.selected()
	var units []depgraph.Unit
	mayHaveTests := false
	for _, f := range folders {
		tests := c.testUnits(f)
		c.Listed(w, f.dir, tests)
		mayHaveTests = mayHaveTests || len(tests) > 0 || slices.ContainsFunc(f.files, func(file *file) bool { return file.Broken })
		units = append(units, depgraph.Unit{Name: path.Join(f.dir, buildName), Auxiliary: true, Purpose: "the package has to be compiled and vetted"})
		units = append(units, tests...)
	}
	if err == nil && !mayHaveTests {
		return nil, errors.New("its packages have no tests; write one, check `dir`, `packages` and the build tags, or use run = \"go vet ./...\" instead")
	}
	return units, err
}

// testUnits returns the units of a folder's tests, in the order in which go test runs them.
func (c *checker) testUnits(f *folder) (units []depgraph.Unit) {
	needs := []string{path.Join(f.dir, buildName)}
	for _, test := range f.tests() {
		if c.byPackage {
			return []depgraph.Unit{{Name: f.dir, Needs: needs, Group: f.dir}}
		}
		units = append(units, depgraph.Unit{Name: path.Join(f.dir, test), Needs: needs, Group: f.dir})
	}
	return units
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
