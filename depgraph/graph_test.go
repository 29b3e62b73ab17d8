package depgraph

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSortGivesAnOrderOrACycle(t *testing.T) {
	checks := []string{"a", "b", "c", "d", "e"}
	name := rapid.SampledFrom(append(checks[:5:5], "elsewhere"))
	rapid.Check(t, func(t *rapid.T) {
		needs := rapid.MapOf(name, rapid.SliceOfN(name, 0, 2)).Draw(t, "needs")
		sorted, cycle := Sort(checks, needs)
		if cycle != nil {
			for i := 1; i < len(cycle); i++ {
				if !slices.Contains(needs[cycle[i-1]], cycle[i]) {
					t.Fatalf("%v is no path", cycle)
				}
			}
			if len(cycle) < 2 || cycle[0] != cycle[len(cycle)-1] || slices.Contains(cycle, "elsewhere") {
				t.Fatalf("%v is no cycle", cycle)
			}
			return
		}
		for i, c := range sorted {
			if slices.ContainsFunc(needs[c], func(need string) bool { return slices.Index(sorted, need) >= i }) {
				t.Fatalf("%s is too early in %v", c, sorted)
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(sorted)), checks) {
			t.Fatalf("sorted = %v", sorted)
		}
	})
}

func TestBlock(t *testing.T) {
	// The pair says whether it blocks when it is not going to run, and when it is.
	for state, want := range map[State][2]bool{Passed: {}, Stale: {true, false}, Failed: {true, true}, Errored: {true, true}, Blocked: {true, true}} {
		for i, willRun := range []bool{false, true} {
			if reason, blocks := Block("build", state, willRun); blocks != want[i] || blocks && reason != (Reason{Needs, "build", string(state)}) {
				t.Errorf("Block(%s, %v) = %v, %v", state, willRun, reason, blocks)
			}
		}
	}
}

func TestGraph(t *testing.T) {
	claim, lint, alone, file := Node{"commitment", "k"}, Node{"check", "lint"}, Node{"check", "alone"}, Node{"input", "lint"}
	reads, backs := Edge{lint, file, "reads"}, Edge{claim, lint, "backed-by"}
	g := NewGraph([]Node{alone, lint}, []Edge{backs, reads, backs})
	if got := g.Nodes(); !slices.Equal(got, []Node{alone, lint, claim, file}) {
		t.Errorf("Nodes = %v", got)
	}
	if got := g.Edges(); !slices.Equal(got, []Edge{reads, backs}) {
		t.Errorf("Edges = %v", got)
	}
	if got := g.RestingOn(file); !slices.Equal(got, []Node{lint, claim}) || len(g.RestingOn(claim)) > 0 {
		t.Errorf("RestingOn = %v", got)
	}
}
