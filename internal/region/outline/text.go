package outline

import (
	"sync"

	"revalidate/depgraph"
)

// TextRules says how the [TextNode] values of one outline are read and digested.
type TextRules struct {
	Src *Source
	// Name goes into each digest, so that equal text in different formats has different digests.
	Name string
	// TrimBlankLines is set if blank lines around a span of text mean nothing.
	TrimBlankLines bool
	// Uses, if set, returns the text elsewhere in the file that some spans depend on, such as imports.
	Uses func(body []depgraph.Span) []*Excerpt
}

// PlainText returns the rules under which every byte counts, blank lines too.
func PlainText(src *Source) *TextRules { return &TextRules{Src: src, Name: "text"} }

// Node returns a node whose content is the text in the sorted spans.
func (r *TextRules) Node(selector, kind string, body ...depgraph.Span) *TextNode {
	n := &TextNode{Place: Place{Selector: selector, Kind: kind, Verbatim: true}, rules: r}
	n.SetBody(body...)
	return n
}

// Root returns the node for the whole file.
func (r *TextRules) Root() *TextNode { return r.Node("", "file", Span(0, len(r.Src.Text))) }

// Excerpt is text that regions depend on. It is digested once, however many of them use it.
type Excerpt struct {
	Text   []byte
	Digest depgraph.Digest
}

// NewExcerpt digests the text.
func NewExcerpt(text []byte) *Excerpt { return &Excerpt{text, depgraph.Sum(text)} }

// TextNode is a [Node] whose content is some spans of the file's text.
type TextNode struct {
	Place
	// Body equals Spans, except that it is empty for a region that has no bytes.
	Body       []depgraph.Span
	Subregions []Node

	rules *TextRules
	once  sync.Once
	sum   depgraph.Digest
}

// SetBody sets the sorted spans of the node's text, leaving out empty ones.
func (n *TextNode) SetBody(body ...depgraph.Span) {
	n.Body = Subtract(body, nil)
	if n.Spans = n.Body; len(n.Body) == 0 {
		n.Spans = []depgraph.Span{n.rules.Src.PastEnd()}
	}
	n.Extent = Bounds(n.Spans)
}

// Children implements [Node].
func (n *TextNode) Children() []Node { return n.Subregions }

// Own implements [Node].
func (n *TextNode) Own() (Node, bool) {
	all := SpansOutsideChildren(n)
	var kept []depgraph.Span
	for _, s := range all {
		if trimmed := n.rules.Src.Trim(s); trimmed.Start == trimmed.End {
			continue
		} else if n.rules.TrimBlankLines {
			s = trimmed
		}
		kept = append(kept, s)
	}
	if len(kept) == 0 {
		return n.rules.Node(n.Selector, n.Kind, all...), true
	}
	return n.rules.Node(n.Selector, n.Kind, kept...), false
}

// Text implements [Node].
func (n *TextNode) Text() []byte {
	var text []byte
	for _, s := range n.Body {
		if n.rules.TrimBlankLines {
			if s = n.rules.Src.Trim(s); s.Start == s.End {
				continue
			}
			if len(text) > 0 {
				text = append(text, '\n')
			}
		}
		text = EndLine(append(text, n.rules.Src.Slice(s)...))
	}
	return EndLine(text)
}

func (n *TextNode) uses() []*Excerpt {
	if n.rules.Uses == nil {
		return nil
	}
	return n.rules.Uses(n.Body)
}

// Part implements [Node].
func (n *TextNode) Part() ([]byte, error) {
	text := n.Text()
	for _, e := range n.uses() {
		text = append(append(text, '\n'), e.Text...)
	}
	return text, nil
}

// Digest implements [Node].
func (n *TextNode) Digest() depgraph.Digest {
	n.once.Do(func() {
		own := depgraph.Sum(n.Text())
		fields := []string{n.rules.Name, string(own[:])}
		for _, e := range n.uses() {
			fields = append(fields, string(e.Digest[:]))
		}
		n.sum = depgraph.SumFields(fields...)
	})
	return n.sum
}
