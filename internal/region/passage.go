package region

import (
	"sync"

	"revalidate/depgraph"
)

// passage is a region whose content is the text in its spans.
type passage struct {
	place
	style *style
	// body is the text's spans. It is empty for a region that has no bytes.
	body []depgraph.Span
	subs []node

	once sync.Once
	sum  depgraph.Digest
}

// style is what the passages of one outline have in common.
type style struct {
	src *source
	// name keeps equal text in different formats from having equal digests.
	name string
	// loose is set if blank lines around a stretch of text mean nothing.
	loose bool
	// needs, if set, returns what a passage takes from elsewhere in the file.
	needs func(body []depgraph.Span) []*excerpt
}

// excerpt is text that regions take their value from. It is digested once,
// however many of them use it.
type excerpt struct {
	text   []byte
	digest depgraph.Digest
}

func newExcerpt(text []byte) *excerpt { return &excerpt{text, depgraph.Sum(text)} }

func (s *style) passage(selector, kind string, body ...depgraph.Span) *passage {
	p := &passage{place: place{selector: selector, kind: kind}, style: s}
	p.setBody(body...)
	return p
}

// root returns the passage that is the whole file.
func (s *style) root() *passage { return s.passage("", "file", span(0, len(s.src.text))) }

func (p *passage) setBody(body ...depgraph.Span) {
	p.body = subtract(body, nil)
	if p.spans = p.body; len(p.body) == 0 {
		p.spans = []depgraph.Span{p.style.src.nowhere()}
	}
	p.extent = hull(p.spans)
}

func (p *passage) children() []node { return p.subs }

func (p *passage) own() (node, bool) {
	src := p.style.src
	all := spansOutsideChildren(p)
	var kept []depgraph.Span
	for _, s := range all {
		if trimmed := src.trim(s); trimmed.Start == trimmed.End {
			continue
		} else if p.style.loose {
			s = trimmed
		}
		kept = append(kept, s)
	}
	if len(kept) == 0 {
		return p.style.passage(p.selector, p.kind, all...), true
	}
	return p.style.passage(p.selector, p.kind, kept...), false
}

func (p *passage) text() []byte {
	var text []byte
	for _, s := range p.body {
		if p.style.loose {
			if s = p.style.src.trim(s); s.Start == s.End {
				continue
			}
			if len(text) > 0 {
				text = append(text, '\n')
			}
		}
		text = endLine(append(text, p.style.src.slice(s)...))
	}
	return endLine(text)
}

func (p *passage) needs() []*excerpt {
	if p.style.needs == nil {
		return nil
	}
	return p.style.needs(p.body)
}

func (p *passage) part() []byte {
	text := p.text()
	for _, e := range p.needs() {
		text = append(append(text, '\n'), e.text...)
	}
	return text
}

func (p *passage) digest() depgraph.Digest {
	p.once.Do(func() {
		own := depgraph.Sum(p.text())
		fields := []string{p.style.name, string(own[:])}
		for _, e := range p.needs() {
			fields = append(fields, string(e.digest[:]))
		}
		p.sum = depgraph.SumFields(fields...)
	})
	return p.sum
}
