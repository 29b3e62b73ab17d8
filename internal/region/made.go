package region

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"revalidate/depgraph"
)

// made is a region whose content is put together on demand, and is no stretch of the file's text.
type made struct {
	place
	subs []node
	// rest is the region less its children, and blank says that this leaves nothing of meaning.
	rest  *made
	blank bool

	sum    func() depgraph.Digest
	asText func() []byte
	asPart func() ([]byte, error)
	// measure is set for pictures, sound and video, and links for what can hold references.
	measure func() Measures
	links   func() []Link
	// identify, if set, writes what tells its content apart, where its part is no sure or cheap way.
	identify func(io.Writer)

	once   sync.Once
	summed depgraph.Digest
}

func (m *made) children() []node  { return m.subs }
func (m *made) own() (node, bool) { return m.rest, m.blank }
func (m *made) text() []byte      { return endLine(m.asText()) }

func (m *made) digest() depgraph.Digest {
	m.once.Do(func() { m.summed = m.sum() })
	return m.summed
}

func (m *made) part() []byte {
	data, _ := m.asPart() // [Document.Cut] gives the error
	return data
}

// setRest makes rest the region less its children, which must be in place.
func (m *made) setRest(rest *made, blank bool) {
	rest.place = m.place
	if spans := spansOutsideChildren(m); len(spans) > 0 {
		rest.spans = spans
	}
	m.rest, m.blank = rest, blank
}

// madeOf returns the region as a made one, or nil.
func madeOf(r Region) *made {
	m, _ := r.bare().(*made)
	return m
}

func spanned(selector, kind string, spans ...depgraph.Span) place {
	return place{selector: selector, kind: kind, spans: spans}
}

// sumOf digests a list of digests under a name.
func sumOf(name string, sums ...depgraph.Digest) depgraph.Digest {
	fields := appendField(nil, name)
	for _, sum := range sums {
		fields = append(fields, sum[:]...)
	}
	return depgraph.Sum(fields)
}

// joined returns a whole file as the sum of its children and of some rest, which may be nil.
func joined(spans depgraph.Span, children []node, rest *made) *made {
	root := &made{place: spanned("", "file", spans), subs: children}
	blank := rest == nil
	if blank {
		rest = &made{sum: func() depgraph.Digest { return sumOf("nothing") }, asText: func() []byte { return nil }, asPart: func() ([]byte, error) { return nil, nil }}
	}
	root.setRest(rest, blank)
	root.asPart = rest.asPart // it is asked for only as ":own", in a file without children
	root.sum = func() depgraph.Digest {
		sums := []depgraph.Digest{rest.digest()}
		for _, child := range children {
			sums = append(sums, child.digest())
		}
		return sumOf("joined", sums...)
	}
	root.asText = func() []byte {
		if len(children) == 0 {
			return rest.asText()
		}
		var texts [][]byte
		for _, child := range children {
			texts = append(texts, child.text())
		}
		return bytes.Join(texts, []byte("\n"))
	}
	root.links = func() (links []Link) {
		for _, child := range children {
			if m := child.(*made); m.links != nil {
				links = append(links, m.links()...)
			}
		}
		return links
	}
	return root
}

// openOutline has regions beyond those that it lists, such as every rectangle of a picture.
type openOutline struct {
	*namedOutline
	// find returns an unlisted region, or else a hint, which may be empty.
	find func(selector string) (found *made, hint string)
}

func (o *openOutline) lookup(selector string) node {
	if n := o.namedOutline.lookup(selector); n != nil {
		return n
	}
	if found, _ := o.find(selector); found != nil {
		return found
	}
	return nil
}

func (o *openOutline) advise(selector string) (nearest []string, hint string) {
	if _, hint = o.find(selector); hint != "" {
		return nil, hint
	}
	return o.namedOutline.advise(selector)
}

// faultf reports what is wrong with a file as a whole.
func faultf(format string, args ...any) error {
	return &SyntaxError{Message: fmt.Sprintf(format, args...)}
}

func beyondLimit(format string, args ...any) error { return faultf(format+wholeFileAdvice, args...) }
