// Package syntax parses source code with tree-sitter, and finds the symbols that it declares.
// It touches no file, variable or process, and reads the clock only to limit the time of a parse.
package syntax

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"

	"revalidate/internal/region/outline"
)

// Node is a part of a syntax tree. A node without children is a token.
type Node struct {
	// Type is the grammar's name for the node, and Field is its role in its parent, if it has one.
	Type, Field string
	// Start and End are offsets in bytes.
	Start, End int
	Children   []*Node
	// hasError is set if the node is or holds a syntax error.
	hasError bool
}

// Child returns the child for the first of these fields that the node has. It returns nil if there is none, or if n is nil.
func (n *Node) Child(fields ...string) *Node {
	if n == nil {
		return nil
	}
	for _, field := range fields {
		for _, child := range n.Children {
			if child.Field == field {
				return child
			}
		}
	}
	return nil
}

// Walk calls visit for the node and then for its descendants. It skips the children of a node for which visit returns false.
func (n *Node) Walk(visit func(*Node) bool) {
	if visit(n) {
		for _, child := range n.Children {
			child.Walk(visit)
		}
	}
}

// Tree is a parsed file. It has no syntax error outside its [Unparsed] tokens.
type Tree struct {
	Language *Language
	Source   []byte
	Root     *Node
}

// Text returns the source of a node, which may be nil.
func (t *Tree) Text(n *Node) string {
	if n == nil {
		return ""
	}
	return string(t.Source[n.Start:n.End])
}

// Imports yields the statements at the top level that bring names into the file.
func (t *Tree) Imports() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, n := range t.Root.Children {
			if outline.InList(t.Language.imports, n.Type) && !yield(n) {
				return
			}
		}
	}
}

// Error says why a file has no tree. The file may still be valid, since a grammar can lag behind its language.
type Error struct {
	// Offset is where the error begins, or -1 if it concerns the whole file.
	Offset int
	Reason string
}

func (e *Error) Error() string { return e.Reason }

const (
	// maxSize keeps out bundles and generated tables, whose trees would take gigabytes.
	maxSize = 1 << 20
	// maxNodes bounds the memory of a tree. Ordinary code of the largest size has about half as many.
	maxNodes = 600_000
)

// Parse returns the tree of a text. The error is an [*Error].
func (l *Language) Parse(source []byte) (*Tree, error) {
	if len(source) > maxSize {
		return nil, &Error{-1, fmt.Sprintf("it is larger than %d MiB", maxSize>>20)}
	}
	if outline.CountAny(source, "()[]{}<>,;:.=+-*/&|!~?") > maxNodes/2 { // The parser's own tree can be counted only once it is built.
		return nil, tooManyNodes()
	}
	if at := otherLineBreak(source); at >= 0 {
		return nil, &Error{at, "a line ends in a way that the grammar does not know"}
	}
	var first error
	for _, grammar := range l.grammars {
		root, err := l.parseWith(grammar, source)
		if err == nil {
			return &Tree{l, source, root}, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func tooManyNodes() error {
	return &Error{-1, fmt.Sprintf("it has more than %d,000 punctuation marks or %d,000 nodes of syntax", maxNodes/2000, maxNodes/1000)}
}

// otherLineBreak returns the offset of a carriage return without a line feed, or of a Unicode line break, or else -1.
// In some languages these end a comment, and the grammar would take the code after them for part of it.
func otherLineBreak(source []byte) int {
	for at := 0; ; at++ {
		i := bytes.IndexAny(source[at:], "\r\u2028\u2029")
		if i < 0 {
			return -1
		} else if at += i; !bytes.HasPrefix(source[at:], []byte("\r\n")) {
			return at
		}
	}
}

// parseWith parses the source with one grammar. Masks and skipping apply only if that finds an error.
func (l *Language) parseWith(grammar string, source []byte) (*Node, error) {
	root, err := parse(grammar, source)
	if err != nil || !root.hasError {
		return root, err
	}
	root = cmp.Or(l.parseMasked(grammar, source), root)
	if n := l.confineErrors(root, nil); n != nil {
		return nil, &Error{n.Start, "the " + l.Name + " grammar does not know this syntax"}
	}
	return root, nil
}
