package depgraph

import (
	"reflect"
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

func TestGraph(t *testing.T) {
	claim, lint, alone, file := Node{CommitmentNode, "k"}, Node{CheckNode, "lint"}, Node{CheckNode, "alone"}, Node{InputNode, "lint"}
	backs := func(units ...Ref) Edge { return Edge{From: claim, To: lint, Kind: "backed-by", Units: units} }
	reads, about := Edge{From: lint, To: file, Kind: "reads"}, Edge{From: claim, To: file, Kind: "about"}
	g := NewGraph([]Node{alone, lint}, []Edge{about, backs(Ref{"lint", "a"}), reads, backs(Ref{"lint", "b"})})
	merged := backs(Ref{"lint", "a"}, Ref{"lint", "b"})
	if got := g.Nodes(); !slices.Equal(got, []Node{alone, lint, claim, file}) {
		t.Errorf("Nodes = %v", got)
	}
	if got := g.Edges(); !reflect.DeepEqual(got, []Edge{reads, merged, about}) {
		t.Errorf("Edges = %v", got)
	}
	if got := g.From(claim); !reflect.DeepEqual(got, []Edge{about, merged}) {
		t.Errorf("From = %v", got)
	}
	if got := g.Dependents(file); !slices.Equal(got, []Node{lint, claim}) || len(g.Dependents(claim)) > 0 {
		t.Errorf("Dependents = %v", got)
	}
}
