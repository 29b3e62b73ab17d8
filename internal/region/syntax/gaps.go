package syntax

import (
	"bytes"
	"regexp"
	"slices"

	"revalidate/internal/region/outline"
)

// mask replaces some valid syntax with text of the same length that the grammar knows.
// Only the parser sees the replacement: a [Tree] has the original source.
type mask struct {
	// pattern finds the syntax. Its first group is overwritten with the replacement, padded with spaces.
	pattern, replacement string
	// within lists the types of node in which a match really is that syntax. They must keep
	// the replaced bytes inside the symbol or import that they belong to. No mask may hide code that runs.
	within string
}

// match is a place where the pattern of a mask was found.
type match struct {
	mask
	start, end int
}

// parseMasked parses the source with the masks applied. A pattern can also match in a string or an expression,
// so it withdraws the matches that turn out to be in the wrong type of node and parses again.
// It returns nil if no match is left, or if three parses do not settle them.
func (l *Language) parseMasked(grammar string, source []byte) *Node {
	var matches []match
	for _, m := range l.masks {
		for _, at := range regexp.MustCompile(m.pattern).FindAllSubmatchIndex(source, -1) {
			matches = append(matches, match{m, at[2], at[3]})
		}
	}
	for parses := 0; parses < 3 && len(matches) > 0; parses++ {
		text := bytes.Clone(source)
		for _, m := range matches {
			copy(text[m.start:m.end], append([]byte(m.replacement), bytes.Repeat([]byte(" "), m.end-m.start)...))
		}
		root, err := parse(grammar, text)
		if err != nil {
			return nil
		}
		applied := len(matches)
		matches = slices.DeleteFunc(matches, func(m match) bool { return !outline.InList(m.within, root.around(m.start, m.end).Type) })
		if len(matches) == applied {
			return root
		}
	}
	return nil
}

// around returns the smallest node that holds these bytes and more.
func (n *Node) around(start, end int) *Node {
	i, _ := slices.BinarySearchFunc(n.Children, end, func(child *Node, at int) int { return child.End - at })
	if i < len(n.Children) && n.Children[i].Start <= start && n.Children[i].End-n.Children[i].Start > end-start {
		return n.Children[i].around(start, end)
	}
	return n
}

// Unparsed is the type of a token that stands for a pair of brackets with a syntax error between them.
// It declares no symbol, and nothing else is known about what it holds.
const Unparsed = "unparsed"

// confineErrors turns the innermost skippable node around each error into an [Unparsed] token.
// The body of a namespace is never skipped, since it declares symbols.
// It returns the first error that has no such node around it, or nil.
func (l *Language) confineErrors(n, parent *Node) (unconfined *Node) {
	if !n.hasError {
		return nil
	}
	if n.Type == "ERROR" || !slices.ContainsFunc(n.Children, func(child *Node) bool { return child.hasError }) {
		unconfined = n
	}
	for i := 0; unconfined == nil && i < len(n.Children); i++ {
		unconfined = l.confineErrors(n.Children[i], n)
	}
	if unconfined != nil && outline.InList(l.skippable, n.Type) && (n.Field != "body" || !outline.InList(l.classes, parent.Type)) && hasCertainBounds(n) {
		n.Type, n.Children, n.hasError = Unparsed, nil, false
		return nil
	}
	return unconfined
}

// hasCertainBounds reports whether a node's own brackets are both in the text, and the brackets and quotes between them
// pair up. Otherwise the parser may have recovered by closing the node too early or too late.
func hasCertainBounds(n *Node) bool {
	last := len(n.Children) - 1
	if last < 1 || n.Children[0].hasError || n.Children[last].hasError {
		return false
	}
	closers := map[string]string{"(": ")", "[": "]", "{": "}", "${": "}", `"`: `"`, "'": "'", "`": "`"}
	var expected []string
	paired := true
	for _, child := range n.Children[1:last] {
		child.Walk(func(token *Node) bool {
			switch top := len(expected) - 1; {
			case token.Start == token.End: // The parser made this token up.
			case top >= 0 && token.Type == expected[top]:
				expected = expected[:top]
			case closers[token.Type] != "":
				expected = append(expected, closers[token.Type])
			case outline.InList(") ] } {| |}", token.Type):
				paired = false
			}
			return token.hasError
		})
	}
	return paired && len(expected) == 0
}
