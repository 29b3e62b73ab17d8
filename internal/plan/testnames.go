package plan

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/project"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace"
)

// testNames turns test files, folders and runners' ids into references to units.
type testNames struct {
	snapshot *snapshot.Snapshot
	// dir is the folder in which the command was given.
	dir string
}

// find returns the references for a name that comes without a check. A manual check counts only if no other has the tests.
func (t testNames) find(written string) (refs []depgraph.Ref) {
	p := t.snapshot.Source.Project
	for _, manual := range []bool{false, true} {
		for _, from := range origins(written) {
			for _, name := range p.Order {
				if c := p.Checks[name]; c.Manual == manual {
					refs = append(refs, t.matching(c, written, from, false)...)
				}
			}
			if refs != nil {
				return refs
			}
		}
	}
	return nil
}

// findIn returns the references for CHECK:NAME. That is the reference itself, unless it only makes sense as the name of tests.
func (t testNames) findIn(c *project.Check, ref depgraph.Ref) []depgraph.Ref {
	if _, finds := c.Checker.(checkers.TestFinder); !finds || ref.Unit == "" {
		return []depgraph.Ref{ref}
	}
	units, err := t.units(c)
	isGlob := strings.ContainsAny(ref.Unit, "*?{")
	if err != nil || slices.ContainsFunc(units, func(u depgraph.Unit) bool {
		return ref.Matches(u.Name) && u.Hides == "" || isGlob && ref.MayMeanHidden(u)
	}) {
		return []depgraph.Ref{ref}
	}
	for _, from := range origins(ref.Unit) {
		if refs := t.matching(c, ref.Unit, from, true); refs != nil {
			return refs
		}
	}
	return []depgraph.Ref{ref}
}

// origin is a folder from which a relative path is read.
type origin int

const (
	currentFolder origin = iota
	workspaceRoot
	checkFolder // the runner prints its ids from here
)

// origins returns those to try for a name, in order.
func origins(written string) []origin {
	if first, _, _ := strings.Cut(filepath.ToSlash(written), "/"); first == "." || first == ".." || filepath.IsAbs(written) {
		return []origin{currentFolder}
	}
	return []origin{currentFolder, workspaceRoot, checkFolder}
}

// matching returns a check's references for a name, less those that are known to match no test.
// Unless the user named the check, it is not asked about a path that has nothing to do with its folder.
func (t testNames) matching(c *project.Check, written string, from origin, named bool) (refs []depgraph.Ref) {
	finder, finds := c.Checker.(checkers.TestFinder)
	if !finds || written == "" {
		return nil
	}
	name, inside := t.read(written, from, c)
	if dir := path.Clean(c.CommonDir()); !inside || !named && !contains(dir, name.Path) && !contains(name.Path, dir) {
		return nil
	}
	for _, pattern := range finder.FindTests(t.snapshot, name) {
		ref := depgraph.Ref{Check: c.Name, Unit: pattern}
		// A check whose tests cannot be listed may have them, and has its error to report.
		if units, err := t.units(c); err != nil || slices.ContainsFunc(units, func(u depgraph.Unit) bool {
			return !u.Auxiliary && ref.Matches(u.Name) || ref.MayMeanHidden(u)
		}) {
			refs = append(refs, ref)
		}
	}
	return refs
}

func contains(dir, rel string) bool { return dir == "." || workspace.Within(rel, dir) }

// read splits a name, and reports whether its path lies in the workspace.
func (t testNames) read(written string, from origin, c *project.Check) (name checkers.TestName, inside bool) {
	view := t.snapshot.Files()
	abs, _, _ := strings.Cut(written, "::")
	name = checkers.TestName{Written: written, ID: written[len(abs):]}
	if !filepath.IsAbs(abs) {
		abs = filepath.Join([...]string{physical(t.dir), view.Root(), view.Absolute(c.CommonDir())}[from], abs)
	}
	rel, inside := view.Relative(filepath.Clean(abs))
	if !inside { // the workspace may be reached through a link
		rel, inside = view.Relative(physical(abs))
	}
	name.Path = cmp.Or(rel, ".")
	return name, inside
}

// physical returns a path as an absolute one, with the links resolved as far as it exists.
func physical(name string) string {
	abs, _ := filepath.Abs(name) // the workspace was found from the current folder, so there is one
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		return resolved
	} else if dir := filepath.Dir(abs); dir != abs {
		return filepath.Join(physical(dir), filepath.Base(abs))
	}
	return abs
}

func (t testNames) units(c *project.Check) ([]depgraph.Unit, error) {
	type key struct{ check *project.Check }
	return snapshot.Once(t.snapshot, key{c}, func() ([]depgraph.Unit, error) { return c.Checker.Units(t.snapshot.Source.Context, t.snapshot) })
}

// known returns the names of all tests and test files, or nil if no check runs tests.
func (t testNames) known() (names []string) {
	for _, c := range t.snapshot.Source.Project.Checks {
		if _, finds := c.Checker.(checkers.TestFinder); !finds {
			continue
		}
		units, _ := t.units(c) // there is less to suggest
		for _, u := range units {
			if file, _, _ := strings.Cut(u.Name, "::"); !u.Auxiliary {
				names = append(names, u.Name, file, path.Base(u.Name))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
