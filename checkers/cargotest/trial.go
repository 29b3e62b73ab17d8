package cargotest

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"revalidate/checkers"
	"revalidate/checkers/cargotest/internal/outline"
	"revalidate/checkers/cargotest/internal/probe"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

var _ checkers.Tester = (*checker)(nil)

// Layout implements [checkers.Tester].
func (*checker) Layout() checkers.Layout {
	return checkers.Layout{
		Sources: "**/*.rs", TestFiles: "{test,tests,*_test,*_tests}.rs", Inline: true, Settings: settingsIn, Functions: functionsIn,
		ID: func(file string, names []string) depgraph.TestID {
			return depgraph.TestID{Unit: file + "::" + strings.Join(names, "::")}
		},
	}
}

// settingsIn returns the keys of a manifest that can switch tests off.
func settingsIn(file string, data []byte) (part string, is bool) {
	if path.Base(file) != "Cargo.toml" {
		return "", false
	}
	var manifest struct {
		Package struct{ Autotests any }
		Lib     struct{ Test, Doctest, Harness any }
		Bin     []struct{ Test, Harness any }
		Test    any
	}
	_ = toml.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &manifest) // cargo reports one that does not parse
	settings, _ := json.Marshal(manifest)
	return string(settings), true
}

func functionsIn(file string, data []byte) (functions []checkers.Function) {
	for _, d := range outline.Parse(data) {
		if d.Has(outline.Function) && !d.Has(outline.TestOnly) && path.Base(file) != "build.rs" {
			functions = append(functions, checkers.Function{File: file, Selector: d.Selector, Digest: depgraph.SumFields(d.Head.Digest.String(), d.Body.Digest.String())})
		}
	}
	return functions
}

// Try implements [checkers.Tester].
func (c *checker) Try(ctx context.Context, job checkers.Job, trial checkers.Trial) (results []checkers.Result) {
	b, err := c.build(ctx, job, func(command checkers.Command) (*checkers.Process, error) { return job.Exec(ctx, command) }, trial.Original)
	if err != nil {
		return []checkers.Result{{Err: err}}
	} else if b.Failed {
		return []checkers.Result{{Units: []depgraph.Unit{{Name: buildName, Hides: "*"}}, Verdict: depgraph.Fail, Log: b.Log, Findings: b.Findings}}
	}
	for _, s := range b.suites {
		err := s.list()
		left := slices.DeleteFunc(slices.Clone(s.units), func(u depgraph.Unit) bool { return trial.Leave[u.Name] })
		for before := -1; err == nil && len(left) > 0 && len(left) != before; { // after a crash, those that had no turn
			report := s.run(left, func(*testsel.Report, []probe.Log) {})
			before, err = len(left), report.Err
			for _, o := range report.Outcomes {
				if i := slices.IndexFunc(left, func(u depgraph.Unit) bool { return u.Name == o.Unit.Name }); i >= 0 && o.Verdict != 0 {
					left = slices.Delete(left, i, i+1)
					results = append(results, checkers.Result{Units: []depgraph.Unit{o.Unit}, Verdict: o.Verdict, Log: o.Log, Findings: o.Findings})
				}
			}
		}
		if err != nil {
			results = append(results, checkers.Result{Err: err})
		}
	}
	return results
}
