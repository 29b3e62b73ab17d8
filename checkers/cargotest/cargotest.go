package cargotest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/cargotest/internal/cargo"
	"revalidate/checkers/cargotest/internal/outline"
	"revalidate/checkers/internal/options"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// buildName is that of the unit which compiles everything that `cargo test` does.
const buildName = "(build)"

type checker struct {
	*testsel.Core
	name, dir string
	flags     cargo.Flags
}

// New returns the checker for a check with use = "cargo-test".
func New(spec checkers.Spec) (checkers.Checker, error) {
	c := &checker{name: spec.Name, dir: spec.Dir}
	c.Core = testsel.New(spec.Name, c)
	o := options.OverTests("cargo-test", spec, `choose packages with flags = ["-p", "NAME"]`)
	words, _ := o.Words("flags", `["--workspace"]`)
	var refused string
	if c.flags, refused = cargo.ParseFlags(words); refused != "" {
		o.Refuse("flags", fmt.Sprintf("has %q, which cargo-test cannot honour as it is written", refused),
			"keep to the flags that choose packages, targets, features and a profile, or use run = \"cargo test ...\" in place of `use`")
	}
	return c, o.Err()
}

// rustFiles leaves out what build scripts write, in case the target folder is not ignored.
func rustFiles() depgraph.Input {
	return source.Glob("**/*.rs").With(depgraph.ExcludeGlob, "**/target/**/{out,revalidate}/**")
}

// Version implements [testsel.Language].
func (*checker) Version(_ context.Context, w checkers.Workspace) (depgraph.Digest, error) {
	return w.Digest(rustFiles())
}

// Source implements [testsel.Language]. All suites have the same, and a test's roots say which files are in its program.
func (c *checker) Source(_ context.Context, w checkers.Workspace, _ string) (testsel.Source, error) {
	return outline.NewSource(c.files(w)), nil
}

func (c *checker) files(w checkers.Workspace) map[string]*outline.File {
	files, _ := w.Memos().Once(c, func() (any, error) {
		files := map[string]*outline.File{}
		for _, m := range w.Members(rustFiles()) {
			files[m.Input.Name] = &outline.File{Path: m.Input.Name, Read: func() ([]*outline.Decl, depgraph.Digest) {
				encoded, _ := w.Files().Derive(m.Input.Name, "Rust outline 2", func(data []byte) string { return outline.Encode(outline.Parse(data)) }) // if it cannot be read, nothing compiles
				return outline.Decode(encoded), m.Digest
			}}
		}
		return files, nil
	})
	return files.(map[string]*outline.File)
}

// The inventory has a list of tests for each suite, and this one, whose inputs say whether those are up to date.
const inputsList = ""

func testUnit(suite, name string) depgraph.Unit {
	u := depgraph.Unit{Name: name, Needs: []string{buildName}, Group: suite}
	if strings.HasSuffix(suite, docSuite) { // each has a process of its own
		u.Group = ""
	}
	return u
}

// Units needs cargo only if the command is not going to run it anyway, and then not after an edit to a function's body.
func (c *checker) Units(ctx context.Context, w checkers.Workspace) ([]depgraph.Unit, error) {
	inventory := runner.LoadInventory(w, c.name)
	if !inventory.Complete && !w.WillRun(c.name) && !c.isKnownBroken(w) {
		b, err := c.build(ctx, w, func(command checkers.Command) (*checkers.Process, error) { return runner.List(ctx, w, command) }, "")
		if err == nil && !b.Failed && b.list(nil, false) == nil {
			inventory = runner.LoadInventory(w, c.name)
		}
	}
	units := []depgraph.Unit{{Name: buildName, Auxiliary: true, Purpose: "the tests have to be compiled"}}
	for _, suite := range slices.Sorted(maps.Keys(inventory.Lists)) {
		first := len(units)
		for _, name := range inventory.Lists[suite].Names {
			units = append(units, testUnit(suite, name))
		}
		if suite != inputsList {
			c.Listed(w, suite, units[first:])
		}
	}
	if !inventory.Complete { // the run reports what kept them from being listed
		unlisted := testsel.Unlisted("(new tests)")
		unlisted.Needs = []string{buildName}
		return append(units, unlisted), nil
	} else if len(units) == 1 {
		return nil, errNoTests
	}
	return units, nil
}

var errNoTests = errors.New("cargo finds no tests; write one, check `dir` and `flags`, or use run = \"cargo check\" instead")

// isKnownBroken reports whether the last build failed on just this source, so that trying to list its tests would be a waste.
func (c *checker) isKnownBroken(w checkers.Workspace) bool {
	version, err := w.Digest(depgraph.WholeWorkspace())
	return err == nil && string(w.Memos().Load("broken "+c.name)) == version.String()
}

// Batches makes one, since one cargo builds them all.
func (*checker) Batches(units []depgraph.Unit) [][]depgraph.Unit { return [][]depgraph.Unit{units} }

// Run builds the tests, and runs one program after the other as cargo does.
func (c *checker) Run(ctx context.Context, job checkers.Job) []checkers.Result {
	job.Guard(runner.Inputs(depgraph.Stat, slices.Collect(maps.Keys(c.files(job)))...)...)
	b, err := c.build(ctx, job, func(command checkers.Command) (*checkers.Process, error) { return job.Exec(ctx, command) }, "")
	stale := map[string]bool{}
	for _, u := range job.Units {
		stale[u.Name] = true
	}
	if err == nil && !b.Failed {
		err = b.list(stale, job.All)
	}
	results := []checkers.Result{b.result(err)}
	if b.Failed {
		version, _ := job.Digest(depgraph.WholeWorkspace()) // one that cannot be had matches none
		job.Memos().Save("broken "+c.name, []byte(version.String()))
	}
	if err != nil || b.Failed {
		return results
	}
	delete(stale, buildName)
	for _, s := range b.suites {
		tests := slices.DeleteFunc(slices.Clone(s.units), func(u depgraph.Unit) bool {
			return !stale[u.Name] && (!job.All || slices.Contains(b.known.Lists[s.name].Names, u.Name) || holds(job, u))
		})
		for _, u := range tests {
			delete(stale, u.Name)
		}
		if len(tests) > 0 {
			results = append(results, s.results(job, tests)...)
		}
	}
	gone := slices.DeleteFunc(slices.Clone(job.Units), func(u depgraph.Unit) bool { return !stale[u.Name] })
	return append(results, checkers.Result{Units: gone, Err: checkers.ErrGone})
}

// holds reports whether a test that the plan did not have has a receipt from earlier, as after a change of branch.
func holds(job checkers.Job, u depgraph.Unit) bool {
	for receipt := range job.History(u.Name) {
		if job.Holds(receipt) {
			return true
		}
	}
	return false
}

var _ checkers.TestFinder = (*checker)(nil)

// FindTests takes a file or a folder, or a path of modules as cargo prints it.
func (c *checker) FindTests(w checkers.Workspace, name checkers.TestName) []string {
	if path.Ext(name.Path) == ".rs" {
		return []string{depgraph.Escape(name.Path+name.ID) + "{,::*}"}
	}
	if strings.HasPrefix(name.Written, ":") { // in "tests::adds", the module has been taken for the check
		name.Written = c.name + ":" + name.Written
	}
	return append(name.InFolder(w, "*.rs"), "*::"+depgraph.Escape(name.Written)+"{,::*}")
}
