package outline

import (
	"bytes"
	"io"
	"sync"

	"revalidate/depgraph"
)

// Computed is a [Node] whose content comes from functions, such as a slide or a column. They are called on demand.
type Computed struct {
	Place
	Subregions []Node
	// Rest is the node without its children. A node that has children must be given one with [Computed.SetRest].
	Rest *Computed

	// Sum, AsText and AsPart are required. They give the digest, the text and the part.
	Sum    func() depgraph.Digest
	AsText func() []byte
	AsPart func() ([]byte, error)
	// Measure is set for pictures, sound and video, and Links for content that can hold references.
	Measure func() Measures
	Links   func() []Link
	// Identify writes bytes that identify the content. It is set where the part is lossy or costly to make.
	Identify func(io.Writer)

	restIsBlank bool
	once        sync.Once
	digest      depgraph.Digest
}

// Fixed returns a node whose digest, text and part are known already.
func Fixed(sum depgraph.Digest, text, part []byte) *Computed {
	return &Computed{
		Sum:    func() depgraph.Digest { return sum },
		AsText: func() []byte { return bytes.Clone(text) },
		AsPart: func() ([]byte, error) { return part, nil },
	}
}

// Children implements [Node].
func (c *Computed) Children() []Node { return c.Subregions }

// Own implements [Node].
func (c *Computed) Own() (Node, bool) { return c.Rest, c.restIsBlank }

// Text implements [Node].
func (c *Computed) Text() []byte { return EndLine(c.AsText()) }

// Part implements [Node].
func (c *Computed) Part() ([]byte, error) { return c.AsPart() }

// Digest implements [Node].
func (c *Computed) Digest() depgraph.Digest {
	c.once.Do(func() { c.digest = c.Sum() })
	return c.digest
}

// SetRest gives rest the spans that no child has, and makes it the result of Own. The children must be set already.
func (c *Computed) SetRest(rest *Computed) {
	c.Rest, rest.Place = rest, c.Place
	if spans := SpansOutsideChildren(c); len(spans) > 0 {
		rest.Spans = spans
	}
}

// NewRoot returns the node for a whole file that consists of computed children and of a rest, which may be nil.
func NewRoot(whole depgraph.Span, children []Node, rest *Computed) *Computed {
	root := &Computed{Place: NewPlace("", "file", whole), Subregions: children, restIsBlank: rest == nil}
	if rest == nil {
		rest = Fixed(SumDigests("nothing"), nil, nil)
	}
	root.SetRest(rest)
	root.AsPart = rest.AsPart // The root's part is asked for only as ":own", in a file without children.
	root.Sum = func() depgraph.Digest {
		sums := []depgraph.Digest{rest.Digest()}
		for _, child := range children {
			sums = append(sums, child.Digest())
		}
		return SumDigests("joined", sums...)
	}
	root.AsText = func() []byte {
		if len(children) == 0 {
			return rest.AsText()
		}
		var texts [][]byte
		for _, child := range children {
			texts = append(texts, child.Text())
		}
		return bytes.Join(texts, []byte("\n"))
	}
	root.Links = func() (links []Link) {
		for _, child := range children {
			if c := child.(*Computed); c.Links != nil {
				links = append(links, c.Links()...)
			}
		}
		return links
	}
	return root
}
