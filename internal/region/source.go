package region

import (
	"bytes"
	"slices"
	"sync"

	"revalidate/depgraph"
)

// source is decoded text, with an index of its lines.
type source struct {
	text []byte
	// starts returns the offset of each line. A final newline starts no line.
	starts func() []int
}

func newSource(text []byte) *source {
	return &source{text, sync.OnceValue(func() []int {
		starts, offset := make([]int, 0, bytes.Count(text, []byte("\n"))+1), 0
		for line := range bytes.Lines(text) {
			starts = append(starts, offset)
			offset += len(line)
		}
		return starts
	})}
}

func (s *source) slice(at depgraph.Span) []byte { return s.text[at.Start:at.End] }

// line returns the number, from 1, of the line that holds the offset.
func (s *source) line(offset int) int {
	after, _ := slices.BinarySearch(s.starts(), offset+1)
	return max(after, 1)
}

// lines returns the first and last line that a span touches.
func (s *source) lines(at depgraph.Span) (first, last int) {
	return s.line(at.Start), s.line(max(at.Start, at.End-1))
}

// lineStart returns the start of the line that holds the offset.
func (s *source) lineStart(offset int) int {
	return bytes.LastIndexByte(s.text[:offset], '\n') + 1
}

// lineEnd returns the offset just past the line that holds the offset.
func (s *source) lineEnd(offset int) int {
	if i := bytes.IndexByte(s.text[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(s.text)
}

// whole is the span of all the text. An empty file gets [source.nowhere].
func (s *source) whole() depgraph.Span { return span(0, max(1, len(s.text))) }

// nowhere is the span of a region that has no bytes. An empty span would count
// as covered by any evidence at all.
func (s *source) nowhere() depgraph.Span { return span(len(s.text), len(s.text)+1) }

// trim drops the blank lines at both ends of a span. A blank span comes back empty.
func (s *source) trim(at depgraph.Span) depgraph.Span {
	text := s.slice(at)
	first := len(text) - len(bytes.TrimLeft(text, whitespace))
	if first == len(text) {
		return span(at.Start, at.Start)
	}
	last := len(bytes.TrimRight(text, whitespace))
	if i := bytes.IndexByte(text[last:], '\n'); i >= 0 {
		at.End = at.Start + last + i + 1
	}
	at.Start += bytes.LastIndexByte(text[:first], '\n') + 1
	return at
}

// skip returns the first offset, from the given one, whose byte is not in set.
func (s *source) skip(offset int, set string) int {
	return len(s.text) - len(bytes.TrimLeft(s.text[offset:], set))
}

// skipComments is like skip, and also passes over comments that begin with '#'.
func (s *source) skipComments(offset int, set string) int {
	for {
		if offset = s.skip(offset, set); s.at(offset) != '#' {
			return offset
		}
		offset = s.lineEnd(offset)
	}
}

// at returns the byte at the offset, or zero past the end.
func (s *source) at(offset int) byte {
	if offset < len(s.text) {
		return s.text[offset]
	}
	return 0
}

const whitespace = " \t\n"

func isBlank(text []byte) bool { return len(bytes.TrimLeft(text, whitespace)) == 0 }

// endLine appends a newline unless text ends with one.
func endLine(text []byte) []byte {
	if bytes.HasSuffix(text, []byte("\n")) {
		return text
	}
	return append(text, '\n')
}
