package jstest

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"revalidate/checkers"
	"revalidate/depgraph"
)

var _ checkers.Tester = (*checker)(nil)

// Layout implements [checkers.Tester].
func (c *checker) Layout() checkers.Layout {
	return checkers.Layout{
		Sources: allModules, TestFiles: "{*[.-]{test,spec,test-d}.*,{test,spec}.*,{vitest,jest}[.-]setup.*,setup{Tests,-tests,Jest,-jest}.*}",
		Libraries: []string{"vitest", "@jest/globals", "node:test", "mocha"}, SharesSuite: c.runner == mocha, Settings: c.settingsIn, ID: c.testID,
		Functions: func(file string, data []byte) []checkers.Function { return c.language.Functions(file, data) },
	}
}

func (c *checker) settingsIn(file string, data []byte) (part string, is bool) {
	if path.Base(file) == "package.json" && (c.runner == jest || c.runner == mocha) {
		var manifest map[string]any
		_ = json.Unmarshal(data, &manifest) // the runner reports one that does not parse
		settings, _ := json.Marshal(manifest[c.runner])
		return string(settings), true
	}
	configs := map[string]string{jest: "jest*.config.*", vitest: "{vite*.config.*,vitest.{workspace,projects}.*}", mocha: ".mocharc*", nodeTest: "node.config.json"}
	return string(data), doublestar.MatchUnvalidated(configs[c.runner], path.Base(file))
}

// testID joins titles as the runner does. A title that is not known at all may stand for any number of them.
func (c *checker) testID(file string, names []string) depgraph.TestID {
	between := map[string]string{jest: " ", mocha: " ", vitest: " > ", nodeTest: " > "}[c.runner]
	return depgraph.TestID{Unit: file, Case: strings.ReplaceAll(strings.Join(names, between), depgraph.Wildcard+between, depgraph.Wildcard)}
}

// Try implements [checkers.Tester].
func (c *checker) Try(ctx context.Context, job checkers.Job, trial checkers.Trial) (results []checkers.Result) {
	command, remove, err := c.prepare(job, request{Skip: slices.Collect(maps.Keys(trial.Leave))})
	defer remove()
	if err != nil {
		return []checkers.Result{{Err: err}}
	}
	p, err := job.Exec(ctx, command)
	r := readReport(p, command.Scratch)
	for file, t := range r.tests {
		result := t.Result(depgraph.Unit{Name: file})
		if result.Log = t.log; result.Verdict == depgraph.Fail && len(result.Cases) == 0 {
			result.Units[0].Hides = file + "*"
		}
		results = append(results, result)
	}
	if err == nil {
		err = c.unexplained(r)
	}
	if err != nil {
		results = append(results, checkers.Result{Err: err})
	}
	return results
}
