package gotest

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"revalidate/checkers"
	"revalidate/checkers/gotest/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

var _ checkers.Tester = (*checker)(nil)

// Layout implements [checkers.Tester].
func (c *checker) Layout() checkers.Layout {
	return checkers.Layout{
		Sources: "**/*.go", TestFiles: "*_test.go", Libraries: []string{"testing"}, SharesNames: true, ID: c.testID, Functions: functionsIn,
		Settings: func(string, []byte) (string, bool) { return "", false },
	}
}

// testID knows only the last name of a subtest, which its test may have put among others.
func (c *checker) testID(file string, names []string) depgraph.TestID {
	id := depgraph.TestID{Unit: path.Join(path.Dir(file), names[0])}
	if c.byPackage {
		id = depgraph.TestID{Unit: path.Dir(file), Case: names[0]}
	}
	if len(names) > 1 {
		id.Case = names[0] + "/" + depgraph.Wildcard + subtestName(names[len(names)-1]) + depgraph.Wildcard
	}
	return id
}

// subtestName rewrites a name as package testing does.
func subtestName(given string) string {
	var name strings.Builder
	for _, r := range given {
		switch {
		case unicode.IsSpace(r):
			name.WriteByte('_')
		case !strconv.IsPrint(r):
			name.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		default:
			name.WriteRune(r)
		}
	}
	return name.String()
}

func functionsIn(file string, data []byte) (functions []checkers.Function) {
	for _, d := range outline.Parse(data).Decls {
		if d.Body > 0 && d.Name != "_" {
			functions = append(functions, checkers.Function{File: file, Selector: d.Selector(), Digest: d.Digest})
		}
	}
	return functions
}

// Try implements [checkers.Tester].
func (c *checker) Try(ctx context.Context, job checkers.Job, trial checkers.Trial) (results []checkers.Result) {
	all, err := c.Units(ctx, job)
	job.Units = slices.DeleteFunc(all, func(u depgraph.Unit) bool { return u.Auxiliary || trial.Leave[u.Name] })
	if err == nil {
		err = c.withBatch(ctx, job, func(b *batch, suites []*suite) {
			overlay, wanted := b.newOverlay(suites, "nothing is recorded"), map[*suite][]depgraph.Unit{}
			for _, s := range suites {
				// Without stale units, building a suite does not start it.
				wanted[s], s.stale, s.overlay, s.unchanged = s.stale, nil, overlay, true
			}
			b.buildInRounds(suites)
			for _, s := range suites {
				results = append(results, s.try(ctx, wanted[s])...)
			}
		})
	}
	if err != nil {
		results = append(results, checkers.Result{Err: err})
	}
	return results
}

// try runs some tests of a suite that has been built, and after a crash those that had no turn.
func (s *suite) try(ctx context.Context, units []depgraph.Unit) (results []checkers.Result) {
	if s.built.Verdict == depgraph.Fail {
		s.built.Units = []depgraph.Unit{{Name: path.Join(s.target.dir, buildName), Hides: strings.TrimPrefix(s.target.dir, ".") + "*"}}
	}
	if s.built.Verdict != depgraph.Pass {
		return []checkers.Result{s.built}
	}
	left, byPackage := s.target.tests(), s.tree.checker.byPackage
	left = slices.DeleteFunc(left, func(test string) bool {
		return !byPackage && !slices.ContainsFunc(units, func(u depgraph.Unit) bool { return path.Base(u.Name) == test })
	})
	var outcomes []*testsel.Outcome
	for before := -1; len(left) > 0 && len(outcomes) > before && ctx.Err() == nil; {
		some := left[:min(len(left), maxPattern/200)]
		before, outcomes = len(outcomes), append(outcomes, s.verdicts(s.execute(ctx, some, false), some).Outcomes...)
		for _, o := range outcomes[before:] {
			left = slices.DeleteFunc(left, func(test string) bool { return test == path.Base(o.Unit.Name) })
		}
	}
	if byPackage {
		outcomes = []*testsel.Outcome{merge(units[0], outcomes)}
	}
	for _, o := range outcomes {
		results = append(results, checkers.Result{Units: []depgraph.Unit{o.Unit}, Verdict: o.Verdict, Err: o.Err, Log: o.Log, Findings: o.Findings, Cases: o.Cases})
	}
	return results
}
