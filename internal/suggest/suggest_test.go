package suggest

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	for _, c := range []struct {
		name, candidates string
		limit            int
		want             string
	}{
		{"lint", "test lints hint", 3, "hint lints test"}, // ties are in alphabetical order
		{"lint", "test lints hint", 1, "hint"},
		{"LINT", "lints lint", 2, "lint lints"},
		{"lint", "hint hint test", 2, "hint test"},
		{"lint", "", 3, ""},
	} {
		if got := Nearest(c.name, strings.Fields(c.candidates), c.limit); !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("Nearest(%q, %q, %d) = %q, want %q", c.name, c.candidates, c.limit, got, c.want)
		}
	}
}

func TestLongNamesAreComparedByTheirEnds(t *testing.T) {
	end := strings.Repeat("x", maxCompared)
	if d := distance("one/"+end, "another/"+end); d != 0 {
		t.Errorf("the distance is %d", d)
	}
}

func TestTypo(t *testing.T) {
	candidates := []string{"inputs", "optional_inputs", "run"}
	for name, want := range map[string]string{
		"inptus":       "inputs",
		"optionl_inpt": "optional_inputs", // a longer name may have more mistakes
		"imptz":        "",
		"description":  "",
	} {
		if got, ok := Typo(name, candidates); got != want || ok != (want != "") {
			t.Errorf("Typo(%q) = %q, %t; want %q", name, got, ok, want)
		}
	}
	if got, ok := Typo("a", nil); ok {
		t.Errorf("without candidates, got %q", got)
	}
}
