package outline

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"revalidate/depgraph"
)

// Source is decoded text, with an index of its lines.
type Source struct {
	Text []byte
	// LineStarts returns the offset of each line. A final newline starts no line.
	LineStarts func() []int
}

// NewSource returns the source for decoded text. Its lines are indexed on first use.
func NewSource(text []byte) *Source {
	return &Source{text, sync.OnceValue(func() []int {
		starts, offset := make([]int, 0, bytes.Count(text, []byte("\n"))+1), 0
		for line := range bytes.Lines(text) {
			starts = append(starts, offset)
			offset += len(line)
		}
		return starts
	})}
}

// LineRange returns the span of some whole lines, counted from 1.
func (s *Source) LineRange(first, last int) depgraph.Span {
	return Span(s.LineStarts()[first-1], s.LineEnd(s.LineStarts()[last-1]))
}

// Slice returns the text in a span.
func (s *Source) Slice(at depgraph.Span) []byte { return s.Text[at.Start:at.End] }

// Line returns the number, from 1, of the line that holds the offset.
func (s *Source) Line(offset int) int {
	after, _ := slices.BinarySearch(s.LineStarts(), offset+1)
	return max(after, 1)
}

// Lines returns the first and last line that a span touches.
func (s *Source) Lines(at depgraph.Span) (first, last int) {
	return s.Line(at.Start), s.Line(max(at.Start, at.End-1))
}

// LineStart returns the start of the line that holds the offset.
func (s *Source) LineStart(offset int) int {
	return bytes.LastIndexByte(s.Text[:offset], '\n') + 1
}

// LineEnd returns the offset just past the line that holds the offset.
func (s *Source) LineEnd(offset int) int {
	if i := bytes.IndexByte(s.Text[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(s.Text)
}

// Whole returns the span of all the text. For an empty file that is [Source.PastEnd].
func (s *Source) Whole() depgraph.Span { return Span(0, max(1, len(s.Text))) }

// PastEnd returns the span for a region that has no bytes. An empty span would count as covered by any evidence.
func (s *Source) PastEnd() depgraph.Span { return Span(len(s.Text), len(s.Text)+1) }

// Trim drops the blank lines at both ends of a span. A blank span comes back empty.
func (s *Source) Trim(at depgraph.Span) depgraph.Span {
	text := s.Slice(at)
	first := len(text) - len(bytes.TrimLeft(text, Whitespace))
	if first == len(text) {
		return Span(at.Start, at.Start)
	}
	last := len(bytes.TrimRight(text, Whitespace))
	if i := bytes.IndexByte(text[last:], '\n'); i >= 0 {
		at.End = at.Start + last + i + 1
	}
	at.Start += bytes.LastIndexByte(text[:first], '\n') + 1
	return at
}

// Skip returns the first offset, from the given one, whose byte is not in set.
func (s *Source) Skip(offset int, set string) int {
	return len(s.Text) - len(bytes.TrimLeft(s.Text[offset:], set))
}

// SkipComments is like [Source.Skip], and also skips comments that begin with '#'.
func (s *Source) SkipComments(offset int, set string) int {
	for {
		if offset = s.Skip(offset, set); s.ByteAt(offset) != '#' {
			return offset
		}
		offset = s.LineEnd(offset)
	}
}

// ByteAt returns the byte at the offset, or zero past the end.
func (s *Source) ByteAt(offset int) byte {
	if offset < len(s.Text) {
		return s.Text[offset]
	}
	return 0
}

// Whitespace is the set of bytes that blank text consists of.
const Whitespace = " \t\n"

// IsBlank reports whether text has only [Whitespace].
func IsBlank(text []byte) bool { return len(bytes.TrimLeft(text, Whitespace)) == 0 }

// EndLine appends a newline unless text ends with one.
func EndLine(text []byte) []byte {
	if bytes.HasSuffix(text, []byte("\n")) {
		return text
	}
	return append(text, '\n')
}

// Span returns the span from start up to end, which is exclusive.
func Span(start, end int) depgraph.Span { return depgraph.Span{Start: start, End: end} }

// Bounds returns the smallest span that holds all of the sorted spans, of which there must be one at least.
func Bounds(spans []depgraph.Span) depgraph.Span {
	return Span(spans[0].Start, spans[len(spans)-1].End)
}

// SortSpans sorts spans by their start.
func SortSpans(spans []depgraph.Span) {
	slices.SortFunc(spans, func(a, b depgraph.Span) int { return cmp.Compare(a.Start, b.Start) })
}

// Subtract returns the parts of from that lie in no hole. Both lists are sorted.
func Subtract(from, holes []depgraph.Span) []depgraph.Span {
	var rest []depgraph.Span
	for _, s := range from {
		for len(holes) > 0 && holes[0].Start < s.End {
			if holes[0].Start > s.Start {
				rest = append(rest, Span(s.Start, holes[0].Start))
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

// SpansOutsideChildren returns the spans of n that none of its [DirectChildren] has.
func SpansOutsideChildren(n Node) []depgraph.Span {
	var holes []depgraph.Span
	for _, child := range DirectChildren(n) {
		holes = append(holes, child.Where().Spans...)
	}
	SortSpans(holes)
	return Subtract(n.Where().Spans, holes)
}

// Contains reports whether one of the sorted, disjoint spans holds the offset.
func Contains(spans []depgraph.Span, offset int) bool {
	i, _ := slices.BinarySearchFunc(spans, offset, func(s depgraph.Span, offset int) int {
		return cmp.Compare(s.End-1, offset)
	})
	return i < len(spans) && spans[i].Start <= offset
}
