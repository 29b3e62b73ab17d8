package text

import "testing"

func TestCountWords(t *testing.T) {
	for text, want := range map[string]int{"": 0, "# One - two\n": 2, "don't re-run 3.5": 3, "日本語": 3, "Go言語test": 4} {
		if got := countWords(text); got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}
