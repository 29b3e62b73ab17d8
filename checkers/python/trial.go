package python

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/internal/source"
	"revalidate/checkers/python/internal/outline"
	"revalidate/depgraph"
)

var _ checkers.Tester = (*checker)(nil)

// Layout implements [checkers.Tester].
func (c *checker) Layout() checkers.Layout {
	l := c.framework.layout()
	l.Sources = allModules
	l.ID = func(file string, names []string) depgraph.TestID {
		return depgraph.TestID{Unit: file + "::" + strings.Join(names, "::")}
	}
	l.Functions = func(file string, data []byte) []checkers.Function {
		return c.language.Functions(file, data, emptyBodies()...)
	}
	return l
}

// emptyBodies returns the digests of the bodies that only declare a function, as in a protocol or an abstract class.
var emptyBodies = sync.OnceValue(func() (digests []depgraph.Digest) {
	for _, body := range []string{"...", "pass", `"doc"`, "raise NotImplementedError", "raise NotImplementedError()"} {
		for _, p := range outline.Parse("a.py", []byte("def f():\n    "+body+"\n")).Parts {
			digests = append(digests, p.Body.Digest)
		}
	}
	return digests
})

// Try implements [checkers.Tester]. After a crash, the tests that had no turn get another process.
func (c *checker) Try(ctx context.Context, job checkers.Job, trial checkers.Trial) (results []checkers.Result) {
	if err := c.dropStaleBytecode(job, runner.Add(map[string]bool{}, source.Match(job, allModules)...)); err != nil {
		return []checkers.Result{{Err: err}}
	}
	r := request{Original: trial.Original, Leave: slices.Collect(maps.Keys(trial.Leave))}
	loaded := map[string]bool{}
	for name := range trial.Load {
		loaded[fileOf(name)] = true
	}
	for _, name := range r.Leave {
		if file := fileOf(name); !trial.LoadAll && !loaded[file] {
			r.Skip = append(r.Skip, file)
		}
	}
	r.Skip = slices.Compact(slices.Sorted(slices.Values(r.Skip)))
	for {
		t, err := c.start(job, r, func(command checkers.Command) (*checkers.Process, error) { return job.Exec(ctx, command) })
		for _, test := range t.ran {
			result := test.Result(unitNamed(test.Test))
			if r.Leave = append(r.Leave, test.Test); test.Verdict == "" {
				result.Verdict, result.Log = depgraph.Fail, []byte(cmp.Or(err, c.failure(t)).Error())
			}
			results = append(results, result)
		}
		if err == nil && t.crashed() {
			continue
		}
		for name, collected := range t.collected {
			if collected.Verdict == runner.Failed {
				results = append(results, collected.Result(unitNamed(name+uncollected)))
			}
		}
		if err == nil && !t.explainsExit() {
			err = c.failure(t)
		}
		if err != nil {
			results = append(results, checkers.Result{Err: err})
		}
		return results
	}
}
