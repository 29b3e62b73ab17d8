package region

import (
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

//nolint:revive // These types are declared and documented in package outline, because formats use them too.
type (
	SyntaxError = outline.SyntaxError
	Resolver    = outline.Resolver
	Transcoding = outline.Transcoding
	Link        = outline.Link
	Passage     = outline.Passage
	Measures    = outline.Measures
	Loudness    = outline.Loudness
	Build       = outline.Build
)

// These constants are documented in package outline.
const (
	MaxSize   = outline.MaxSize
	ErrBroken = outline.ErrBroken
	Tick      = outline.Tick
	ToAnchors = outline.ToAnchors
	ToRegions = outline.ToRegions
)

// Region is an addressable part of a file.
type Region struct {
	// Selector is the part of the address after the '#'.
	Selector string
	// Kind is a word for people, such as "section", "function" or "array".
	Kind string
	// StartLine and EndLine count from 1 and are inclusive.
	StartLine, EndLine int
	Digest             depgraph.Digest
	// Spans are sorted offsets in the decoded text, and there is always at least one. Content with no bytes of its
	// own, such as the keys that a YAML alias brings in, is given offsets past the end of the text, so that observing
	// one such key covers no other. Spans are for comparing, not for slicing.
	Spans []depgraph.Span

	node outline.Node
}

// DigestInFile returns a digest that also covers what a program sees of the region when it reads the file, such as the
// order of keys. Where there is no more to see, it is the Digest.
func (r Region) DigestInFile() depgraph.Digest {
	if n, ok := r.node.(outline.InFile); ok {
		if more := n.SeenInFile(); !more.Absent() {
			return outline.SumDigests("in file", r.Digest, more)
		}
	}
	return r.Digest
}

// Verbatim reports whether the lines of the region's text are those of the file, starting at StartLine.
func (r Region) Verbatim() bool { return r.node.Where().Verbatim }

// NotFoundError reports a selector that names nothing in the file.
type NotFoundError struct {
	Selector string
	// Nearest holds selectors that do exist, likeliest first.
	Nearest []string
	// Hint says why nothing was found, when there is more to say than a misspelling.
	Hint string
}

func (e *NotFoundError) Error() string {
	message := "no region #" + e.Selector
	if e.Hint != "" {
		message += ": " + e.Hint
	}
	if len(e.Nearest) > 0 {
		message += "; nearest: #" + strings.Join(e.Nearest, ", #")
	}
	return message
}
