package approval

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/project"
	"revalidate/internal/scripts"
	"revalidate/internal/testindex"
	"revalidate/internal/workspace"
)

// States tells the states of the subjects that are no terms, in one view. It is not safe for concurrent use.
type States struct {
	Project *project.Project
	View    *workspace.View
	tests   map[string][]testindex.Test
}

// Of returns the state of some tests, of a check's scripts, of a requirement, or of a file or region.
func (states *States) Of(s depgraph.Subject) string {
	var parts []string
	switch p, view := states.Project, states.View; s.Kind {
	case depgraph.OfTest:
		for _, t := range states.testsNamed(s.Name) {
			parts = append(parts, t.Unit, t.Case, t.Sum, fmt.Sprint(t.Skipped))
		}
	case depgraph.OfScript:
		for _, script := range Scripts(p.Checks[s.Name], testindex.Files{View: view}) {
			parts = append(parts, script.File, script.Name, script.Text)
		}
	case depgraph.OfCommitment:
		if c := p.Config.Commitment(s.Name); c != nil {
			parts = []string{c.Statement}
		}
	default:
		if t, err := fileTerm(view, view.Resolve(s.Name)); err == nil {
			return t.State()
		}
	}
	if parts == nil {
		return depgraph.Gone
	}
	return depgraph.Term{Keys: map[string][]string{string(s.Kind): parts}}.State()
}

// Scripts returns those that a check runs. The check may be nil.
func Scripts(c *project.Check, files testindex.Files) []scripts.Script {
	if c == nil {
		return nil
	}
	command := c.Command()
	return scripts.Behind(c.Run+"\n"+command, c.CommonDir(), files)
}

// NamesTest reports whether a reference in an approval takes in a test: by its unit, its file or a glob.
func NamesTest(ref depgraph.Ref, unit string) bool {
	return ref.Unit != "" && (ref.Matches(unit) || strings.HasPrefix(unit, ref.Unit+"::") || depgraph.TestID{Unit: unit}.HasUnit(ref.Unit))
}

func (states *States) testsNamed(name string) (named []testindex.Test) {
	ref := depgraph.ParseRef(name)
	if check := states.Project.Checks[ref.Check]; check != nil && states.tests[ref.Check] == nil {
		if suite, ok := check.Suite(); ok {
			states.tests = map[string][]testindex.Test{ref.Check: suite.Tests(testindex.Files{View: states.View})}
		}
	}
	for _, t := range states.tests[ref.Check] {
		if NamesTest(ref, t.Unit) {
			named = append(named, t)
		}
	}
	return named
}

// evidenceNamed returns approvals for the tests, the scripts or the requirement that a name stands for, now or at the base.
func (f finder) evidenceNamed(name string) (found []depgraph.Approval) {
	add := func(kind depgraph.SubjectKind) {
		subject := depgraph.Subject{Kind: kind, Name: name}
		found = append(found, depgraph.Approval{Subject: subject, State: (&States{Project: f.project, View: f.view}).Of(subject)})
	}
	states := []testindex.Files{{View: f.view}}
	if f.base != nil {
		states = append(states, testindex.Files{View: f.base})
	}
	ref := depgraph.ParseRef(name)
	switch check := f.project.Checks[ref.Check]; {
	case check != nil && ref.Unit == "":
		if slices.ContainsFunc(states, func(files testindex.Files) bool { return len(Scripts(check, files)) > 0 }) {
			add(depgraph.OfScript)
		}
	case check != nil:
		// A test that a plugin makes is known only by its file.
		file, _, _ := strings.Cut(ref.Unit, "::")
		if _, isTester := check.Suite(); isTester && slices.ContainsFunc(states, func(files testindex.Files) bool {
			exists, _ := files.View.Exists(file)
			return exists || len((&States{Project: f.project, View: files.View}).testsNamed(name)) > 0
		}) {
			add(depgraph.OfTest)
		}
	case slices.ContainsFunc(f.project.Config.Specs, func(table *config.Commitment) bool { return strings.HasPrefix(name, table.Name+"/") }):
		for _, files := range states {
			for _, s := range f.project.ReadSpecs(files) {
				for _, r := range s.Requirements {
					if s.NameOf(r) == name && found == nil {
						add(depgraph.OfCommitment)
					}
				}
			}
		}
	}
	return found
}
