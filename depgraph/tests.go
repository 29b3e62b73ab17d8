package depgraph

import (
	"slices"
	"sort"
	"strings"
)

// Case is a test within a unit: a subtest in Go, or a test of a JavaScript file. Its name is the one that its runner gives it.
type Case struct {
	Name    string
	Verdict Verdict
}

// Wildcard stands in the name of a case for text that is known only when the test runs.
const Wildcard = "\x01"

// TestID says which units, and which of their cases, come from one test in the source. An empty Case stands for them all.
type TestID struct{ Unit, Case string }

// HasUnit reports whether a unit is the test, or the test with some parameters.
func (id TestID) HasUnit(unit string) bool {
	rest, found := strings.CutPrefix(unit, id.Unit)
	return found && (rest == "" || rest[0] == '[')
}

// HasCase reports whether a case of the test's unit is the test or one of its subtests.
func (id TestID) HasCase(name string) bool {
	parts := strings.Split(id.Case, Wildcard)
	rest, found := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 {
		return id.Case == "" || found && (rest == "" || rest[0] == '/')
	}
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, rest, found = strings.Cut(rest, part)
		}
	}
	return found && strings.HasSuffix(rest, parts[len(parts)-1])
}

// Ref returns the reference to the test's units in a check.
func (id TestID) Ref(check string) Ref { return Ref{check, Escape(id.Unit) + `{,\[*}`} }

// Passes reports whether a passing receipt shows that the test ran.
func (id TestID) Passes(r *Receipt) bool {
	return r.Verdict == Pass && (id.Case == "" || slices.ContainsFunc(r.Cases, func(c Case) bool { return c.Verdict == Pass && id.HasCase(c.Name) }))
}

// Citation says that a test of a check names a requirement.
type Citation struct {
	Check string
	TestID
}

// UnitsOf returns the units of a test or, if there are none, those that stand for a failure to list it.
func (c *CheckPlan) UnitsOf(id TestID) (units []*UnitPlan) {
	first := sort.Search(len(c.Units), func(i int) bool { return c.Units[i].Name >= id.Unit })
	for i := first; i < len(c.Units) && strings.HasPrefix(c.Units[i].Name, id.Unit); i++ {
		if id.HasUnit(c.Units[i].Name) {
			units = append(units, &c.Units[i])
		}
	}
	if units != nil {
		return units
	}
	for i := range c.Units {
		if u := &c.Units[i]; u.Name == "" || u.Hides != "" && (Ref{c.Name, id.Unit}).MayMeanHidden(u.Unit) {
			units = append(units, u)
		}
	}
	return units
}

// SkippedCases names the cases that chose not to run, in a unit that did run.
func (r *Receipt) SkippedCases() (names []string) {
	for _, c := range r.Cases {
		if c.Verdict == Skip && r.Verdict != Skip {
			names = append(names, c.Name)
		}
	}
	return names
}
