//go:build cgo

package syntax

import (
	"context"
	"fmt"
	"time"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/c"
	"github.com/smacker/go-tree-sitter/cpp"
	"github.com/smacker/go-tree-sitter/csharp"
	"github.com/smacker/go-tree-sitter/java"
	"github.com/smacker/go-tree-sitter/javascript"
	"github.com/smacker/go-tree-sitter/python"
	"github.com/smacker/go-tree-sitter/ruby"
	"github.com/smacker/go-tree-sitter/rust"
	"github.com/smacker/go-tree-sitter/typescript/tsx"
	"github.com/smacker/go-tree-sitter/typescript/typescript"
)

// patience bounds a parse, since recovering from errors can take quadratic time.
const patience = 20 * time.Second

func grammarNamed(name string) *sitter.Language {
	return map[string]func() *sitter.Language{
		"c": c.GetLanguage, "cpp": cpp.GetLanguage, "csharp": csharp.GetLanguage, "java": java.GetLanguage,
		"javascript": javascript.GetLanguage, "python": python.GetLanguage, "ruby": ruby.GetLanguage,
		"rust": rust.GetLanguage, "tsx": tsx.GetLanguage, "typescript": typescript.GetLanguage,
	}[name]()
}

func parse(grammar, language string, source []byte) (*Node, error) {
	parser := sitter.NewParser()
	defer parser.Close()
	parser.SetLanguage(grammarNamed(grammar))
	parser.SetOperationLimit(int(patience.Microseconds()))
	tree, err := parser.ParseCtx(context.Background(), nil, source)
	if err != nil {
		return nil, &Error{-1, "it takes too long to parse"}
	}
	defer tree.Close()
	if root := tree.RootNode(); root.HasError() {
		return nil, &Error{firstError(root), "the " + language + " grammar does not know this syntax"}
	}
	c := copier{sitter.NewTreeCursor(tree.RootNode()), map[sitter.Symbol]string{}}
	defer c.Close()
	return c.copy(0)
}

func firstError(n *sitter.Node) int {
	cursor := sitter.NewTreeCursor(n)
	defer cursor.Close()
	for more := true; more && !n.IsError(); {
		for more = cursor.GoToFirstChild(); more && !cursor.CurrentNode().HasError(); {
			more = cursor.GoToNextSibling()
		}
		if more {
			n = cursor.CurrentNode()
		}
	}
	return int(n.StartByte())
}

// copier takes a tree out of C's memory, so that it is safe for concurrent use and needs no closing.
type copier struct {
	*sitter.TreeCursor
	types map[sitter.Symbol]string
}

func (c copier) copy(depth int) (*Node, error) {
	from := c.CurrentNode()
	symbol := from.Symbol()
	if c.types[symbol] == "" {
		c.types[symbol] = from.Type()
	}
	n := &Node{Type: c.types[symbol], Field: c.CurrentFieldName(), Start: int(from.StartByte()), End: int(from.EndByte())}
	if depth > maxDepth {
		return nil, &Error{n.Start, fmt.Sprintf("it is nested more than %d levels deep", maxDepth)}
	}
	if !c.GoToFirstChild() {
		return n, nil
	}
	for more := true; more; more = c.GoToNextSibling() {
		child, err := c.copy(depth + 1)
		if err != nil {
			return nil, err
		}
		n.Children = append(n.Children, child)
	}
	c.GoToParent()
	return n, nil
}
