// Package suggest finds the names that a mistyped one was probably meant to be.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns up to limit candidates, closest to name first, however far away they are.
func Nearest(name string, candidates []string, limit int) []string {
	type scored struct {
		name     string
		distance int
	}
	all := make([]scored, len(candidates))
	for i, c := range candidates {
		all[i] = scored{c, distance(name, c)}
	}
	slices.SortFunc(all, func(a, b scored) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.name, b.name))
	})
	all = slices.Compact(all)
	names := make([]string, min(limit, len(all)))
	for i := range names {
		names[i] = all[i].name
	}
	return names
}

// Typo returns the candidate that name looks like a slip for, if there is one.
func Typo(name string, candidates []string) (string, bool) {
	best := Nearest(name, candidates, 1)
	if len(best) == 0 || distance(name, best[0]) > max(2, len(name)/3) {
		return "", false
	}
	return best[0], true
}

// longest bounds the quadratic cost of comparing two names.
const longest = 256

func distance(a, b string) int {
	a, b = a[max(0, len(a)-longest):], b[max(0, len(b)-longest):]
	return levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b))
}
