package main

import (
	"slices"

	"revalidate/internal/region/syntax"
)

// A script is a parsed file of Rust, Python, JavaScript or TypeScript.
type script struct {
	source
	root *syntax.Node
}

// parseScript gives an empty tree for a file that cannot be parsed.
func parseScript(s source) script {
	if language := syntax.Of(s.file); language != nil {
		if tree, err := language.Parse([]byte(s.text)); err == nil {
			return script{s, tree.Root}
		}
	}
	return script{s, &syntax.Node{}}
}

// of gives no text for nil.
func (s script) of(n *syntax.Node) string {
	if n == nil {
		return ""
	}
	return s.text[n.Start:n.End]
}

func (s script) swap(n *syntax.Node, with string) []splice { return s.replace(n.Start, n.End, with) }

// under returns the nodes of a type under a node, outer ones first.
func under(top *syntax.Node, kind string) (nodes []*syntax.Node) {
	top.Walk(func(n *syntax.Node) bool {
		if n.Type == kind {
			nodes = append(nodes, n)
		}
		return true
	})
	return nodes
}

// around returns the nodes of a type that hold a node, inner ones first.
func (s script) around(inner *syntax.Node, kind string) []*syntax.Node {
	nodes := slices.DeleteFunc(under(s.root, kind), func(n *syntax.Node) bool { return n.Start > inner.Start || n.End < inner.End })
	slices.Reverse(nodes)
	return nodes
}

// items returns the children of a node that are neither brackets, commas nor comments.
func items(list *syntax.Node) []*syntax.Node {
	return slices.DeleteFunc(slices.Clone(list.Children), func(n *syntax.Node) bool { return n.IsComment() || len(n.Type) == 1 })
}
