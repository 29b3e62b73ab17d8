// Package suggest finds the names that a mistyped one was probably meant to be. It touches nothing.
package suggest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns up to limit candidates, closest to name first, however far away they are.
func Nearest(name string, candidates []string, limit int) []string {
	distances := make(map[string]int, len(candidates))
	for _, c := range candidates {
		distances[c] = distance(name, c)
	}
	names := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	return names[:min(limit, len(names))]
}

// Typo returns the candidate of which name is probably a misspelling, if there is one.
func Typo(name string, candidates []string) (string, bool) {
	best := Nearest(name, candidates, 1)
	if len(best) == 0 || distance(name, best[0]) > max(2, len(name)/3) {
		return "", false
	}
	return best[0], true
}

// maxCompared is how many bytes at the end of each name are compared. It bounds the quadratic cost.
const maxCompared = 256

func distance(a, b string) int {
	a, b = a[max(0, len(a)-maxCompared):], b[max(0, len(b)-maxCompared):]
	return levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b))
}
