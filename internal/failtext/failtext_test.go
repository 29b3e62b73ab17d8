package failtext

import (
	"bytes"
	"slices"
	"testing"
)

func TestFailureLinesAreKeptAcrossWrites(t *testing.T) {
	text := "noise\nx.py:3: AssertionError: 1 != 2\nmore noise\n--- FAIL: TestX\nassert but cut sh"
	for size := 1; size <= len(text); size++ {
		var s Collector
		for part := range slices.Chunk([]byte(text), size) {
			s.Add(part)
		}
		if got, want := string(s.Lines()), "x.py:3: AssertionError: 1 != 2\n--- FAIL: TestX\n"; got != want {
			t.Fatalf("in writes of %d bytes: kept %q, want %q", size, got, want)
		}
	}
}

func TestKeptLinesAreBounded(t *testing.T) {
	var s Collector
	s.Add(bytes.Repeat([]byte("FAIL"), 1<<20))
	s.Add(bytes.Repeat([]byte("\nFAIL"), 1<<20))
	if n := len(s.Lines()); n < maxKept || n > maxKept+maxLine {
		t.Fatalf("kept %d bytes", n)
	}
}

func TestPrefer(t *testing.T) {
	got := Prefer([]string{"a", "b", "c", "got 1, want 2", "d"}, 3, func(s string) string { return s })
	if want := []string{"a", "b", "got 1, want 2"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}
