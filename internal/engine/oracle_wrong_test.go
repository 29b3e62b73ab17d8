package engine_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/result"
)

type planner = func(t *testing.T, root string) *result.Result

// TestOracleCatchesWrongPlanners gives each planner only checks that its fault bears on, so that it is caught soon.
func TestOracleCatchesWrongPlanners(t *testing.T) {
	requireTracing(t)
	for _, c := range []struct {
		name    string
		planner planner
		kind    checkKind
		reruns  bool
	}{
		{"trusts size and time", trustingTimes(), globbed, false},
		{"forgets files", forgetting(depgraph.File), wholeFiles, false},
		{"forgets globs", forgetting(depgraph.Glob), globbed, false},
		{"forgets regions", forgetting(depgraph.Region), markdownRegion, false},
		{"forgets listings", forgetting(depgraph.Listing), tracedListing, false},
		{"forgets absences and stats", forgetting(depgraph.Stat), tracedFiles, false},
		{"forgets variables", forgetting(depgraph.Env), variable, false},
		{"forgets outputs", forgetting(depgraph.Output), producer, false},
		{"forgets definitions", forgetting(depgraph.Definition), variable, false},
		{"reruns failures", func(t *testing.T, root string) *result.Result {
			return runEngine(t, root, engine.Options{Retry: true})
		}, wholeFiles, true},
		{"reruns on any new time", forcingOnTimes(), wholeFiles, true},
		{"keeps one receipt", keepingNewest, wholeFiles, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := oracle{incremental: c.planner, kinds: []checkKind{c.kind}}
			err := o.run(t, 1, 1000)
			if errors.Is(err, errReran) != c.reruns || !c.reruns && !errors.Is(err, errReused) && !errors.Is(err, errWrongState) {
				t.Fatalf("the oracle found: %v", err)
			}
		})
	}
}

// times describes a workspace as make sees it.
func times(root string) string {
	var all strings.Builder
	all.WriteString(root)
	for _, p := range readTree(root).paths() {
		if info := must(os.Lstat(filepath.Join(root, p))); !info.IsDir() {
			fmt.Fprint(&all, p, info.Size(), info.Mode(), info.ModTime())
		}
	}
	return all.String()
}

func trustingTimes() planner {
	var seen string
	var last *result.Result
	return func(t *testing.T, root string) *result.Result {
		if now := times(root); now != seen {
			seen, last = now, runEngine(t, root, engine.Options{})
		}
		return last
	}
}

func forcingOnTimes() planner {
	var seen string
	return func(t *testing.T, root string) *result.Result {
		was := seen
		seen = times(root)
		return runEngine(t, root, engine.Options{Force: was != seen})
	}
}

// forgetting is the real planner on receipts that have lost their inputs of one kind.
func forgetting(kind depgraph.Kind) planner {
	return func(t *testing.T, root string) *result.Result {
		res := runEngine(t, root, engine.Options{})
		receipts := standing(res)
		for _, r := range receipts {
			r.Inputs, r.Shared = slices.DeleteFunc(slices.Collect(r.Observations()), func(o depgraph.Observation) bool { return o.Input.Kind == kind }), nil
		}
		store := cache.Open(filepath.Join(root, ".revalidate"))
		defer store.Close()
		store.Save(cache.Batch{Receipts: receipts})
		return res
	}
}

// keepingNewest is the real planner on a store with no receipts but those that held last.
func keepingNewest(t *testing.T, root string) *result.Result {
	res := runEngine(t, root, engine.Options{})
	store := cache.Open(filepath.Join(root, ".revalidate"))
	defer store.Close()
	check(store.Clear())
	store.Save(cache.Batch{Receipts: standing(res)})
	return res
}

func standing(res *result.Result) (receipts []*depgraph.Receipt) {
	for _, u := range res.Units {
		if u.Receipt != nil {
			receipts = append(receipts, u.Receipt)
		}
	}
	return receipts
}
