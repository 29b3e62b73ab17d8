package evidence

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/project"
	"revalidate/internal/testcode"
	"revalidate/internal/testindex"
)

// suiteChange is what a change does to the tests of one check.
type suiteChange struct {
	*review
	check *project.Check
	plan  *depgraph.CheckPlan
	suite testindex.Suite
	// restored has the tests, their data and their settings as they were. code has the other source files that were edited.
	restored map[string][]byte
	code     []string
	removals func() *removals
	// sources are the files of test code whose two versions are compared.
	sources map[string]bool
	// causes are the edits that an old test may notice.
	causes []string
	// shortened are the files of data that have only lost lines.
	shortened []depgraph.Change

	// movedFiles are the files of code that are gone and had tests among it.
	movedFiles []movedFile

	// wanted has the units whose old versions are to run, besides those that only the old files have.
	wanted  map[string]bool
	loadAll bool
}

// selectOldTests works out which tests are not what they were. A file that only gains tests leaves its others as they are.
func (r *review) selectOldTests(check *project.Check, plan *depgraph.CheckPlan) *suiteChange {
	c := &suiteChange{review: r, check: check, plan: plan, restored: map[string][]byte{}, sources: map[string]bool{}, wanted: map[string]bool{}}
	c.suite, _ = check.Suite()
	roles, changedTests := map[string]role{}, []string(nil)
	for _, edit := range r.Edits {
		if roles[edit.Path] = r.roleOf(c.suite, plan, edit.Path); roles[edit.Path] == codeRole {
			if !c.addCode(edit) {
				continue
			}
			roles[edit.Path] = testCodeRole
		} else {
			c.restored[edit.Path] = r.earlier(edit.Path)
		}
		if c.suite.IsSource(edit.Path) && edit.Kind != depgraph.Added && !c.compare(edit, roles[edit.Path]).None() {
			changedTests = append(changedTests, edit.Path)
		}
	}
	if c.removals = sync.OnceValue(func() *removals { return r.findRemovals(c.code) }); len(changedTests) > 0 {
		c.followRenames(changedTests)
	}
	var shared []depgraph.Change // the files that tests of other files may use too
	for _, edit := range r.Edits {
		file, role := edit.Path, roles[edit.Path]
		if role == codeRole {
			continue
		}
		changes := testcode.Changes{Others: true}
		if c.suite.IsSource(file) {
			c.sources[file], changes = true, c.compare(edit, role)
		}
		switch {
		case changes.None():
			continue
		case role == settingsRole:
			c.wantBelow(path.Dir(file))
		case changes.Others && (edit.Kind != depgraph.Removed || len(changes.Tests) == 0):
			shared = append(shared, depgraph.Change{Path: file, Kind: edit.Kind})
		}
		if changes.Others && role == testCodeRole {
			c.want(func(unit string) bool { return c.suite.Inline && strings.HasPrefix(unit, file+"::") }) // a macro may make them
			changes.Tests = r.versionsOf(file).before().Tests()
		}
		c.wantTests(file, changes.Tests)
		// Data that is still there matters only if a test is seen to use it.
		if role != testDataRole || edit.Kind == depgraph.Removed {
			c.causes = append(c.causes, file)
		}
		if v := r.versionsOf(file); role == testDataRole && edit.Kind == depgraph.Changed && hasOnlyLostLines(v.was(), v.is()) {
			c.shortened = append(c.shortened, depgraph.Change{Path: file, Kind: edit.Kind})
		}
	}
	c.wantUsersOf(shared)
	if restored := r.changedScripts(check); len(restored) > 0 {
		maps.Copy(c.restored, restored)
		c.causes = slices.AppendSeq(c.causes, maps.Keys(restored))
		c.wantBelow(".")
	}
	return c
}

func (c *suiteChange) compare(edit testindex.Edit, role role) testcode.Changes {
	v := c.versionsOf(edit.Path)
	switch {
	case edit.Kind == depgraph.Added && (role == settingsRole || c.suite.SharesSuite && v.now().ActsOnSuite()):
		return testcode.Changes{Others: true}
	case edit.Kind == depgraph.Added:
		return testcode.Compare(nil, v.now())
	case edit.Kind == depgraph.Removed:
		return testcode.Changes{Tests: v.before().Tests(), Others: true}
	}
	return testcode.Compare(v.before(), v.now())
}

// addCode takes in an edited file that is no test. Its doctests, if the runner has any, are tests even so.
// It reports whether the file has other tests too. Its earlier version is then today's code with the old tests.
func (c *suiteChange) addCode(edit testindex.Edit) (hasTests bool) {
	file := edit.Path
	if !c.suite.IsSource(file) {
		return false
	}
	c.code = append(c.code, file)
	v := c.versionsOf(file)
	if c.suite.Inline && edit.Kind == depgraph.Changed && v.original().Parsed && v.now().Parsed {
		text, docs := testcode.WithOldTests(v.original(), v.now())
		if v.before, c.restored[file] = sync.OnceValue(func() *testcode.File { return testcode.Parse(file, text) }), text; docs {
			c.causes = append(c.causes, file)
			c.want(func(unit string) bool { return strings.HasPrefix(unit, file+"::doc(") })
		}
		return true
	}
	if c.suite.Inline {
		return c.addCodeThatCameOrWent(edit)
	}
	// unittest passes over a folder that is no package. The file comes back empty, since what it held was code.
	if _, isSettings := c.suite.Settings(file, nil); isSettings && edit.Kind == depgraph.Removed && path.Base(file) == "__init__.py" &&
		len(c.now.Match(path.Join(depgraph.Escape(path.Dir(file)), "**", c.suite.TestFiles))) > 0 {
		c.restored[file], c.causes = []byte{}, append(c.causes, file)
		c.wantBelow(path.Dir(file))
		return false
	}
	if path.Ext(file) != ".py" || !c.runsDoctests() {
		return false
	}
	if text := testcode.WithOldDoctests(v.was(), v.is()); text != nil {
		c.restored[file], c.causes = text, append(c.causes, file)
		c.want(func(unit string) bool { return strings.HasPrefix(unit, file+"::") })
	}
	return false
}

// runsDoctests reports whether the runner takes tests from modules that are not test files, or is told to.
func (c *suiteChange) runsDoctests() bool {
	command := c.check.Command()
	return strings.Contains(command, "--doctest-modules") || slices.ContainsFunc(c.plan.Units, func(u depgraph.UnitPlan) bool {
		file, _, _ := strings.Cut(u.Name, "::")
		return path.Ext(file) == ".py" && !strings.Contains(path.Base(file), "test")
	})
}

func (c *suiteChange) want(is func(unit string) bool) {
	for i := range c.plan.Units {
		if u := &c.plan.Units[i]; !u.Auxiliary && is(u.Name) {
			c.wanted[u.Name] = true
		}
	}
}

func (c *suiteChange) wantBelow(folder string) {
	c.loadAll = true
	c.want(func(unit string) bool { return folder == "." || strings.HasPrefix(unit, folder+"/") })
}

// wantTests wants the units of some tests of a file. A method may also be a test of any class that derives from its own.
func (c *suiteChange) wantTests(file string, tests []*testcode.Decl) {
	methods := map[string]bool{}
	for _, d := range tests {
		id := c.suite.ID(file, d.Path())
		units := slices.DeleteFunc(c.plan.UnitsOf(id), func(u *depgraph.UnitPlan) bool { return !id.HasUnit(u.Name) })
		for _, u := range units {
			c.wanted[u.Name] = true
		}
		if methods[d.Name] = d.Group != nil; len(units) == 0 && d.Group != nil && !strings.HasPrefix(d.Group.Name, "Test") {
			c.loadAll = true // the classes that had it can be found only by loading their files
		}
	}
	if len(methods) > 0 {
		c.want(func(unit string) bool {
			test := withoutParameters(unit)
			return strings.Count(test, "::") > 1 && methods[test[strings.LastIndex(test, "::")+2:]]
		})
	}
}

// wantUsersOf wants the units that rest on some files.
func (c *suiteChange) wantUsersOf(changes []depgraph.Change) {
	impact := c.state.ImpactOf(changes)
	for i := 0; len(changes) > 0 && i < len(c.plan.Units); i++ {
		if u := &c.plan.Units[i]; !u.Auxiliary && !c.wanted[u.Name] && u.State() != depgraph.Unaffected {
			if touch := impact.Unit(c.plan, u); touch.Touched() {
				if file, _, _ := strings.Cut(touch.Path[0], "#"); !slices.Contains(c.causes, file) {
					c.causes = append(c.causes, file)
				}
				c.wanted[u.Name] = true
			}
		}
	}
}

func hasOnlyLostLines(was, is []byte) bool {
	kept := slices.Collect(bytes.Lines(bytes.TrimSpace(is)))
	for line := range bytes.Lines(was) {
		if len(kept) > 0 && bytes.Equal(bytes.TrimRight(line, ", \r\n"), bytes.TrimRight(kept[0], ", \r\n")) {
			kept = kept[1:]
		}
	}
	return len(kept) == 0
}

// trialOf returns the trial of the known units for which run is true, and of any others that the files have.
func (c *suiteChange) trialOf(run func(unit string) bool, files []string) checkers.Trial {
	t := checkers.Trial{Leave: map[string]bool{}, Load: map[string]bool{}}
	for i := range c.plan.Units {
		if name := c.plan.Units[i].Name; run(name) {
			t.Load[name] = true
		} else {
			t.Leave[name] = true
		}
	}
	for _, file := range files {
		t.Load[file] = true
	}
	return t
}

// withoutParameters returns the name of a unit up to those of a Python test.
func withoutParameters(unit string) string {
	file, test, isFunction := strings.Cut(unit, "::")
	if test, _, _ = strings.Cut(test, "["); isFunction {
		return file + "::" + test
	}
	return unit
}
