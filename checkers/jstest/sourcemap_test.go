package jstest

import (
	"slices"
	"testing"

	"revalidate/checkers/internal/source"
)

func TestMappings(t *testing.T) {
	got, ok := decodeMappings("AAAA;EACgB,C,CAAD", []int{0, 10})
	want := []segment{{unplaced, source.Position{Line: 1}}, {12, source.Position{Line: 2, Column: 16}}, {14, source.Position{Line: 2, Column: 15}}}
	if !ok || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, ok, want)
	}
	for _, bad := range []string{"g", "A!", ";;AAAA", "gggggggggA"} {
		if _, ok := decodeMappings(bad, []int{0, 10}); ok {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestBodyCountsAsNotEnteredOnlyOnEvidence(t *testing.T) {
	l := &layout{length: 100, offsets: [][]int{{15}, {35}, {}, {15, unplaced}, {10}}}
	ranges := [][3]int{{30, 40, 1}, {0, 100, 1}, {10, 20, 0}}
	if got, want := l.states(ranges), []bodyState{notEntered, entered, unknown, unknown, entered}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := l.states([][3]int{{10, 20, 0}}); got != nil {
		t.Errorf("a script that began before the counting gave %v", got)
	}
}

func FuzzMappings(f *testing.F) {
	f.Add("AAAA;EACgB,C,CAAD")
	f.Fuzz(func(t *testing.T, mappings string) {
		if segments, ok := decodeMappings(mappings, []int{0, 10, 20}); len(segments) > len(mappings)/4 || !ok && segments != nil {
			t.Fatalf("%q gave %v, %v", mappings, segments, ok)
		}
	})
}
