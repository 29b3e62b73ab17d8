// Package region divides a file's bytes into addressable parts and digests
// each by its content. It touches no file.
//
// Every format keeps the same promises. A digest covers a region's content and
// whatever gives that content its value from elsewhere in the file, but not its
// position. Regions with equal digests have equal text and part. A child's
// spans lie within its parent's, and those of siblings never overlap.
package region

import (
	"fmt"
	"strings"

	"revalidate/depgraph"
)

// MaxSize is the size in bytes of the largest file that is divided into regions.
const MaxSize = 64 << 20

// maxDepth bounds every kind of nesting, and with it the recursion in this
// package and in the parsers that it calls.
const maxDepth = 500

// Region is an addressable part of a file.
type Region struct {
	// Selector is the part of the address after the '#'.
	Selector string
	// Kind is a word for people, such as "section", "function" or "array".
	Kind string
	// StartLine and EndLine count from 1 and are inclusive.
	StartLine, EndLine int
	Digest             depgraph.Digest
	// Spans are sorted offsets in the decoded text, and there is always at least
	// one. Content with no bytes of its own, such as the keys that a YAML alias
	// brings in, is given offsets past the end of the text, so that observing
	// one such key covers no other. Spans are for comparing, not for slicing.
	Spans []depgraph.Span

	node node
}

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

// SyntaxError reports a file that is malformed or beyond a limit.
type SyntaxError struct {
	// Line counts from 1. It is 0 when the fault lies with the file as a whole.
	Line    int
	Message string
}

func (e *SyntaxError) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// wholeFileAdvice ends the message for a limit, which no small edit would cure.
const wholeFileAdvice = "; name the whole file instead of a region"

func tooDeep(line int) error {
	return &SyntaxError{line, fmt.Sprintf("nested more than %d levels deep", maxDepth) + wholeFileAdvice}
}
