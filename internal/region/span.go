package region

import (
	"cmp"
	"slices"

	"revalidate/depgraph"
)

func span(start, end int) depgraph.Span { return depgraph.Span{Start: start, End: end} }

// hull returns the smallest span that holds all of the sorted spans.
func hull(spans []depgraph.Span) depgraph.Span {
	if len(spans) == 0 {
		return depgraph.Span{}
	}
	return span(spans[0].Start, spans[len(spans)-1].End)
}

func sortSpans(spans []depgraph.Span) {
	slices.SortFunc(spans, func(a, b depgraph.Span) int { return cmp.Compare(a.Start, b.Start) })
}

// subtract returns the parts of from that lie in no hole. Both are sorted.
func subtract(from, holes []depgraph.Span) []depgraph.Span {
	var rest []depgraph.Span
	for _, s := range from {
		for len(holes) > 0 && holes[0].Start < s.End {
			if holes[0].Start > s.Start {
				rest = append(rest, span(s.Start, holes[0].Start))
			}
			s.Start = max(s.Start, holes[0].End)
			if holes[0].End > s.End {
				break
			}
			holes = holes[1:]
		}
		if s.Start < s.End {
			rest = append(rest, s)
		}
	}
	return rest
}

// spansOutsideChildren returns the spans of n that no written child has.
func spansOutsideChildren(n node) []depgraph.Span {
	var holes []depgraph.Span
	for _, child := range writtenChildren(n) {
		holes = append(holes, child.where().spans...)
	}
	sortSpans(holes)
	return subtract(n.where().spans, holes)
}

// holds reports whether one of the sorted, disjoint spans holds the offset.
func holds(spans []depgraph.Span, offset int) bool {
	i, _ := slices.BinarySearchFunc(spans, offset, func(s depgraph.Span, offset int) int {
		return cmp.Compare(s.End-1, offset)
	})
	return i < len(spans) && spans[i].Start <= offset
}
