// Package syntax parses source code with tree-sitter, and finds the symbols that it declares.
package syntax

import (
	"fmt"
	"iter"
)

// Node is a part of a syntax tree. One without children is a token.
type Node struct {
	// Type is the grammar's name for it, and Field its role in its parent, if it has one.
	Type, Field string
	Start, End  int
	Children    []*Node
}

// Child returns the first child that has one of these roles, or nil. So does a nil node.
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

// Walk calls visit for the node and all below it, except below those for which it returns false.
func (n *Node) Walk(visit func(*Node) bool) {
	if visit(n) {
		for _, child := range n.Children {
			child.Walk(visit)
		}
	}
}

// Tree is a file that its grammar knows all of.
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
			if among(t.Language.imports, n.Type) && !yield(n) {
				return
			}
		}
	}
}

// Error says why a file has no tree. The file may be correct all the same.
type Error struct {
	// Offset is where the trouble begins, or -1 if it lies with the file as a whole.
	Offset int
	Reason string
}

func (e *Error) Error() string { return e.Reason }

const (
	// maxSize keeps out bundles and generated tables, whose trees would take gigabytes.
	maxSize  = 4 << 20
	maxDepth = 2000
)

// Parse returns the tree of a text. The error is an [*Error].
func (l *Language) Parse(source []byte) (*Tree, error) {
	if len(source) > maxSize {
		return nil, &Error{-1, fmt.Sprintf("it is larger than %d MiB", maxSize>>20)}
	}
	var first error
	for _, grammar := range l.grammars {
		root, err := parse(grammar, l.Name, source)
		if err == nil {
			return &Tree{l, source, root}, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}
