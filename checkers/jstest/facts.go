package jstest

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/jstest/internal/outline"
	"revalidate/checkers/testsel"
	"revalidate/depgraph"
	"revalidate/internal/workspace"
)

// These are the keys of the checker's own facts. Receipts store them.
const loadingFact, manifestFact, testNamesFact = "L", "M", "T"

// manifest is what a package.json means to the runner.
func (c *checker) manifest(file string) depgraph.Input {
	return depgraph.Input{Kind: depgraph.Fact, Name: file, Qualifier: depgraph.FactKey{Check: c.facts.Check, Key: manifestFact}}
}

// loading is what one of mocha's test files does when it is loaded, apart from declaring its tests.
func (c *checker) loading(file string) depgraph.Input {
	return depgraph.Input{Kind: depgraph.Fact, Name: file, Qualifier: depgraph.FactKey{Check: c.facts.Check, Key: loadingFact}}
}

// testNames is which files are named like tests, even if git ignores them.
func (c *checker) testNames() depgraph.Input {
	return depgraph.Input{Kind: depgraph.Fact, Name: "files named like tests", Qualifier: depgraph.FactKey{Check: c.facts.Check, Key: testNamesFact}}
}

// Digest implements [checkers.Interpreter].
func (c *checker) Digest(ctx context.Context, w checkers.Workspace, in depgraph.Input) (depgraph.Digest, error) {
	switch key, _ := in.Qualifier.(depgraph.FactKey); {
	case testsel.IsFootprint(in):
		return c.Core.Digest(ctx, w, in)
	case key.Key == testNamesFact:
		return depgraph.SumFields(namedLikeTests(w, c.dir)...), nil
	case key.Key == manifestFact || key.Key == loadingFact:
		if digest, err := w.Digest(depgraph.Input{Kind: depgraph.Stat, Name: in.Name}); err != nil || digest.Absent() {
			return digest, err
		}
		topic, derive := "keys for test runners", runnerKeys
		if key.Key == loadingFact {
			topic, derive = "code outside tests, and imports", func(data []byte) string { return outline.OutsideTests(in.Name, data).String() }
		}
		part, err := w.Files().Derive(in.Name, topic, derive)
		return depgraph.SumFields(part), err
	}
	return c.facts.Digest(ctx, w, in)
}

// Members implements [checkers.Interpreter].
func (c *checker) Members(ctx context.Context, w checkers.Workspace, in depgraph.Input) []depgraph.Observation {
	if testsel.IsFootprint(in) {
		return c.Core.Members(ctx, w, in)
	}
	return c.facts.Members(ctx, w, in)
}

// otherToolsKeys are those of a package.json that no runner reads, nor the compilers that they use. Any other key counts.
const otherToolsKeys = "version description keywords author contributors maintainers license homepage repository bugs funding private files " +
	"publishConfig scripts engines devEngines packageManager pnpm overrides resolutions volta " +
	"eslintConfig eslintIgnore prettier stylelint xo standard lint-staged husky simple-git-hooks commitlint release size-limit knip"

// runnerKeys digests the rest of a package.json. Of dependencies only the names count, since what is loaded of them is traced.
func runnerKeys(data []byte) string {
	var keys map[string]json.RawMessage
	if json.Unmarshal(data, &keys) != nil {
		return depgraph.Sum(data).String()
	}
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		var value bytes.Buffer
		var versions map[string]string
		if strings.HasSuffix(strings.ToLower(key), "dependencies") && json.Unmarshal(keys[key], &versions) == nil {
			fields = append(fields, key, strings.Join(slices.Sorted(maps.Keys(versions)), " "))
		} else if !slices.Contains(strings.Fields(otherToolsKeys), key) && json.Compact(&value, keys[key]) == nil {
			fields = append(fields, key, value.String())
		}
	}
	return depgraph.SumFields(fields...).String()
}

var testName = regexp.MustCompile(`[./_-](test|spec)\.\w+$|(^|/)(__tests__|tests?)/.*\.[cm]?[jt]sx?$`)

// namedLikeTests walks a folder, but not the packages and caches in it.
func namedLikeTests(w checkers.Workspace, dir string) (files []string) {
	root := w.Files().Root()
	_ = fs.WalkDir(os.DirFS(root), path.Clean(dir), func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // the runner finds nothing there either
		case !entry.IsDir():
			if (strings.Contains(file, "test") || strings.Contains(file, "spec")) && testName.MatchString(file) {
				files = append(files, file)
			}
		case slices.Contains([]string{"node_modules", "site-packages", ".git"}, entry.Name()), w.Files().InStore(file),
			w.Files().Ignored(file, true) && workspace.IsTaggedCache(filepath.Join(root, file)):
			return fs.SkipDir
		}
		return nil
	})
	return files
}
