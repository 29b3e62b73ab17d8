package jstest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/internal/runner"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
)

// transformCache is a folder in which jest keeps compiled modules. Jest keys them by their own text, and so misses a
// change to a plugin or to another file that the compiler read. The folder is therefore used only
// while all that the compilers read for it stays the same, and all of that is an input of the tests that use it.
type transformCache struct {
	// dir is empty for every runner but jest.
	dir    string
	inputs []depgraph.Input
	memo   *runner.Inventory
}

const cachePrefix = "revalidate-jest-"

// takeCache returns the cache if it is still valid, and otherwise an empty one. It is invalid from now until keep is called.
func (c *checker) takeCache(w checkers.Workspace) (*transformCache, error) {
	if c.runner != jest {
		return &transformCache{}, nil
	}
	memo := runner.LoadInventory(w, c.facts.Check+"\x00compiled in "+w.Files().Root())
	cache := &transformCache{memo: memo, inputs: memo.Lists["inputs"].Inputs}
	for _, cache.dir = range memo.Lists["folder"].Names {
		if !strings.HasPrefix(filepath.Base(cache.dir), cachePrefix) { // the memo may have come from another machine
			cache.dir, cache.inputs = "", nil
		} else if _, err := os.Stat(cache.dir); err != nil || !memo.Complete {
			_ = os.RemoveAll(cache.dir) // it is in the temporary folder
			cache.dir, cache.inputs = "", nil
		}
	}
	var err error
	if cache.dir == "" {
		cache.dir, err = os.MkdirTemp("", cachePrefix)
	}
	memo.Lists, memo.Complete = map[string]runner.Listed{"folder": {Names: []string{cache.dir}}}, false
	memo.Save()
	return cache, err
}

// keep adds the inputs of earlier runs to a report, and those of this run to the cache. announced says that the plugin has made up for a missing trace.
func (t *transformCache) keep(report *testsel.Report, inputs []depgraph.Input, announced bool) {
	if t.dir == "" {
		return
	}
	// The glob of a run without a trace is left out. Each test has its own, less what ignore_untraced names.
	report.Common.Inputs = append(report.Common.Inputs, slices.DeleteFunc(slices.Clone(t.inputs), func(in depgraph.Input) bool { return announced && in.Kind == depgraph.Glob })...)
	if (announced || len(report.Process.Trace) > 0 && report.Process.Incomplete == "") && report.Process.Signal == "" {
		all := runner.Add(runner.Add(map[depgraph.Input]bool{}, t.inputs...), inputs...)
		t.memo.Lists["inputs"], t.memo.Complete = runner.Listed{Inputs: slices.Collect(maps.Keys(all))}, true
		t.memo.Save()
	}
}
