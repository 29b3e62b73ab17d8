package region

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

// markup divides HTML or XML by the ids of its elements.
type markup struct {
	top    *element
	html   bool
	parent map[*element]*element
	byID   map[string][]*element
	// divides has the elements that are listed as regions.
	divides map[*element]bool
	sums    map[*element]depgraph.Digest
	// common is what bears on every element: style sheets and what they refer to, and the doctype.
	common    []*element
	commonSum depgraph.Digest
}

func idOf(e *element) string {
	for _, a := range e.attrs {
		if a.name == "id" || a.name == "xml:id" {
			return a.value
		}
	}
	return ""
}

func newMarkupOutline(src *source, top *element, html bool) outline {
	m := &markup{top: top, html: html, parent: map[*element]*element{}, byID: map[string][]*element{}, divides: map[*element]bool{}, sums: map[*element]depgraph.Digest{}}
	for e := range top.all() {
		for _, kid := range e.kids {
			if kid.isTag() {
				m.parent[kid] = e
			}
		}
		if id := idOf(e); id != "" {
			m.byID[id] = append(m.byID[id], e)
		}
		if among("style base", e.local()) || e.name == "link" && strings.Contains(strings.ToLower(e.attr("rel")), "stylesheet") {
			m.common = append(m.common, e)
		}
	}
	m.sum(top, false)
	m.common = append(m.common, m.drawnOn(m.common...)...)
	var sums []depgraph.Digest
	for _, e := range slices.Concat(m.prolog(), m.common) {
		sums = append(sums, m.sum(e, false))
	}
	m.commonSum = sumOf(strconv.FormatBool(html), sums...)

	top.at = src.whole()
	root := m.region(top, "")
	root.spans = []depgraph.Span{span(0, src.nowhere().End)} // the elements that HTML implies have no bytes
	m.divide(root, top)
	// An element that the parser moved out of its place can be named, but among the pieces it is part of its parent.
	return &openOutline{newNamedOutline(root, strings.ToLower, "no element has an id"), func(id string) (*made, string) {
		if len(m.byID[id]) == 0 {
			return nil, ""
		}
		e := m.byID[id][0]
		moved := m.content(e, false)
		moved.place = place{selector: id, kind: e.local(), spans: []depgraph.Span{span(src.nowhere().End+e.at.Start, src.nowhere().End+e.at.Start+1)}, extent: e.at}
		return moved, ""
	}}
}

// prolog returns the doctype and the processing instructions around the root element.
func (m *markup) prolog() []*element {
	return slices.DeleteFunc(slices.Clone(m.top.kids), func(e *element) bool { return e.name != rawNode || strings.HasPrefix(e.text, "<!--") })
}

func (m *markup) region(e *element, id string) *made {
	r := m.content(e, false)
	r.place = place{selector: id, kind: e.local(), spans: []depgraph.Span{e.at}, extent: e.at}
	return r
}

func (m *markup) divide(r *made, of *element) {
	free := of.at.Start
	var visit func(e *element)
	visit = func(e *element) {
		for _, kid := range e.kids {
			id := idOf(kid)
			if kid.at.End = min(kid.at.End, of.at.End); !addressable(id) || m.byID[id][0] != kid || kid.at.Start < free || kid.at.End <= kid.at.Start {
				visit(kid)
				continue
			}
			child := m.region(kid, id)
			m.divides[kid], free, r.subs = true, kid.at.End, append(r.subs, child)
			m.divide(child, kid)
		}
	}
	if visit(of); len(r.subs) > 0 {
		r.setRest(m.content(of, true), false)
	}
}

// addressable reports whether a name can be a selector without being taken for another kind.
func addressable(name string) bool {
	return name != "" && name != "*" && !strings.HasPrefix(name, markerPrefix) && !strings.HasSuffix(name, ownSuffix)
}

// sum digests an element, or with own set the element less the regions in it. All whole elements are digested once, before any region exists.
func (m *markup) sum(e *element, own bool) depgraph.Digest {
	if sum, known := m.sums[e]; known && !own {
		return sum
	}
	fields := appendField(appendField(nil, e.name), e.text)
	for _, a := range e.attrs {
		fields = appendField(appendField(append(fields, 1), a.name), a.value)
	}
	for _, kid := range e.kids {
		if fields = append(fields, 0); !own || !m.divides[kid] {
			sum := m.sum(kid, own)
			fields = append(fields, sum[:]...)
		}
	}
	sum := depgraph.Sum(fields)
	if !own && e.isTag() {
		m.sums[e] = sum
	}
	return sum
}

// less returns a copy of an element without the regions in it.
func (m *markup) less(e *element) *element {
	rest := e.shell()
	for _, kid := range e.kids {
		if !m.divides[kid] {
			rest.with(m.less(kid))
		}
	}
	return rest
}

// references yields the ids that an element takes its look from. A hyperlink takes nothing.
func references(e *element, yield func(id string)) {
	inStyle := func(text string) {
		for _, after := range strings.Split(text, "url(")[1:] {
			if inner, _, _ := strings.Cut(after, ")"); strings.HasPrefix(strings.Trim(inner, ` "'`), "#") {
				yield(strings.Trim(inner, ` "'`)[1:])
			}
		}
	}
	inStyle(e.text)
	for _, a := range e.attrs {
		if id, local := strings.CutPrefix(a.value, "#"); local && localName(a.name) == "href" && !among("a area", e.local()) {
			yield(id)
		}
		inStyle(a.value)
	}
}

// drawnOn returns the elements that some refer to, directly or not. Following a web of
// references for every region would be quadratic, so one that leads into a web draws on the whole file.
func (m *markup) drawnOn(from ...*element) []*element {
	var needed []*element
	seen, steps := map[*element]bool{}, 20_000
	need := func(id string) {
		for _, e := range m.byID[id] {
			if !seen[e] {
				seen[e], needed = true, append(needed, e)
			}
		}
	}
	for _, start := range from {
		for e := range start.all() {
			references(e, need)
		}
	}
	for i := 0; i < len(needed); i++ {
		for e := range needed[i].all() {
			if steps--; steps < 0 {
				return []*element{rootElement(m.top)}
			}
			references(e, need)
		}
	}
	return needed
}

// content returns a region without its place.
func (m *markup) content(e *element, own bool) *made {
	body := func() *element {
		if own {
			return m.less(e)
		}
		return e
	}
	// around has the tags that enclose the element, innermost first, and needs what it draws on.
	context := func() (around, needs []*element) {
		for p := m.parent[e]; p != nil && p != m.top; p = m.parent[p] {
			around = append(around, p.shell())
		}
		if twins := m.byID[idOf(e)]; len(twins) > 1 {
			needs = twins[1:]
		}
		return around, slices.Concat(needs, m.drawnOn(append([]*element{body()}, around...)...))
	}
	return &made{
		sum: func() depgraph.Digest {
			around, needs := context()
			sums := []depgraph.Digest{m.commonSum, m.sum(e, own)}
			for _, p := range around {
				sums = append(sums, m.sum(p, true))
			}
			for _, need := range needs {
				sums = append(sums, m.sum(need, false))
			}
			return sumOf("markup "+strconv.Itoa(len(around)), sums...)
		},
		asText: func() []byte { return m.text(body()) },
		asPart: func() ([]byte, error) {
			around, needs := context()
			return m.part(body(), around, needs), nil
		},
		links: func() []Link { return linksIn(body()) },
	}
}

func (m *markup) part(body *element, around, needs []*element) (out []byte) {
	nodes := body.kids
	if body.name != m.top.name || len(around) > 0 {
		inside := map[*element]bool{}
		for e := range body.all() {
			inside[e] = true
		}
		for _, p := range around {
			body = p.with(body)
		}
		holder := tag(body.sibling("defs"))
		if m.html {
			holder = tag("svg", "style", "position:absolute;width:0;height:0")
		}
		whole := body.shell().with(body.kids...)
		for _, e := range slices.Concat(m.common, needs) {
			switch {
			case inside[e]:
			case m.html && among("style link base", e.name):
				whole.kids = slices.Insert(whole.kids, 0, e)
			default:
				holder.with(e)
			}
		}
		if len(holder.kids) > 0 {
			whole.with(holder)
		}
		nodes = append(m.prolog(), whole)
	}
	if m.html {
		out = []byte("\ufeff") // it outranks whatever encoding the page declares
	}
	for _, e := range nodes {
		out = append(e.appendMarkup(out, m.html), '\n')
	}
	return out
}

// text returns what a reader sees of an element, a line for each block, or its markup if that is nothing.
func (m *markup) text(e *element) []byte {
	const inline = "a abbr b bdi bdo cite code data del dfn em i ins kbd label mark q s samp small span strong sub sup time tspan u var"
	var out []byte
	space := func(c byte) {
		if out = bytes.TrimRight(out, " "); len(out) > 0 && out[len(out)-1] != '\n' {
			out = append(out, c)
		}
	}
	var visit func(e *element, verbatim bool)
	visit = func(e *element, verbatim bool) {
		for i := 0; e.name == textNode && i < len(e.text); i++ {
			if c := e.text[i]; verbatim || !strings.ContainsRune(" \t\r\n", rune(c)) {
				out = append(out, c)
			} else {
				space(' ')
			}
		}
		mixed := !m.html && slices.ContainsFunc(e.kids, func(kid *element) bool { return kid.name == textNode && strings.TrimSpace(kid.text) != "" })
		for _, kid := range e.kids {
			if among("script style", kid.local()) {
				continue
			}
			apart := func() {
				if among("td th", kid.name) {
					space(' ')
				} else if kid.isTag() && !mixed && !among(inline, kid.local()) {
					space('\n')
				}
			}
			apart()
			visit(kid, verbatim || e.name == "pre")
			apart()
		}
	}
	if visit(e, false); isBlank(out) {
		return e.appendMarkup(nil, m.html)
	}
	return bytes.TrimRight(out, " ")
}
