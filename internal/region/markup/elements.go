package markup

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
)

func parseXML(src *outline.Source) (outline.Outline, error) {
	if outline.Sniff(src.Text) != "" {
		return nil, outline.WrongType(src.Text, "XML")
	}
	if outline.CountAny(src.Text, "<=") > maxNodes {
		return nil, outline.TooMany(0, maxNodes, "of the marks that begin a tag or an attribute (< =)")
	}
	top, err := xmltree.Read(bytes.NewReader(src.Text), bytes.Count(src.Text, []byte("&")), nil)
	if err != nil {
		return nil, err
	}
	return newElementOutline(src, top, nil), nil
}

// elementTree divides HTML or XML by the ids of its elements.
type elementTree struct {
	top  *xmltree.Element
	html bool
	// source is nil for XML.
	source *htmlSource
	parent map[*xmltree.Element]*xmltree.Element
	byID   map[string][]*xmltree.Element
	// changedBy has, by id, the scripts that name it and the animations that target it.
	changedBy map[string][]*xmltree.Element
	// isRegion has the elements that are listed as regions, and sums caches the digest of each whole element.
	isRegion map[*xmltree.Element]bool
	sums     map[*xmltree.Element]depgraph.Digest
	// shared has the elements that affect every region: style sheets, the base URL and what those refer to.
	shared    []*xmltree.Element
	sharedSum depgraph.Digest
}

func idOf(e *xmltree.Element) string {
	for _, a := range e.Attrs {
		if a.Name == "id" || a.Name == "xml:id" {
			return a.Value
		}
	}
	return ""
}

func newElementOutline(src *outline.Source, top *xmltree.Element, source *htmlSource) outline.Outline {
	html := source != nil
	t := &elementTree{
		top: top, html: html, source: source, parent: map[*xmltree.Element]*xmltree.Element{}, byID: map[string][]*xmltree.Element{},
		isRegion: map[*xmltree.Element]bool{}, sums: map[*xmltree.Element]depgraph.Digest{},
	}
	for e := range top.All() {
		for _, child := range e.Children {
			if child.IsTag() {
				t.parent[child] = e
			}
		}
		if id := idOf(e); id != "" {
			t.byID[id] = append(t.byID[id], e)
		}
		if outline.InList("style base", e.LocalName()) || e.Name == "link" && strings.Contains(strings.ToLower(e.Attr("rel")), "stylesheet") {
			t.shared = append(t.shared, e)
		}
	}
	t.findChanges()
	t.sum(top, false)
	t.shared = append(t.shared, t.referencedBy(t.shared...)...)
	var sums []depgraph.Digest
	for _, e := range slices.Concat(t.prolog(), t.shared) {
		sums = append(sums, t.sum(e, false))
	}
	t.sharedSum = outline.SumDigests(strconv.FormatBool(html), sums...)

	if top.Span = src.Whole(); html {
		source.findRepairs(nil, top, true)
		source.trace, source.tokens = nil, nil
	}
	root := t.region(top, "", false, depgraph.Digest{})
	root.Spans = []depgraph.Span{outline.Span(0, src.PastEnd().End)} // The extra offset is for the elements that HTML implies.
	t.addRegions(root, top, depgraph.Digest{})
	o := outline.NewNamed(root, "no element has an id")
	// An element that the parser moved can be named, but is no piece of its own. Its span lies past the text.
	o.Unlisted = func(id string) (outline.Node, string) {
		if len(t.byID[id]) == 0 {
			return nil, ""
		}
		e := t.byID[id][0]
		var logic depgraph.Digest
		if html {
			logic = source.withLogic(logic, 0, e.Span.Start)
		}
		moved, start := t.region(e, id, false, logic), src.PastEnd().End+e.Span.Start
		moved.Spans = []depgraph.Span{outline.Span(start, start+1)}
		return moved, ""
	}
	return o
}

// findChanges fills changedBy.
func (t *elementTree) findChanges() {
	t.changedBy = map[string][]*xmltree.Element{}
	note := func(id string, e *xmltree.Element) {
		if known := t.changedBy[id]; len(t.byID[id]) > 0 && (len(known) == 0 || known[len(known)-1] != e) {
			t.changedBy[id] = append(known, e)
		}
	}
	for e := range t.top.All() {
		if name := e.LocalName(); name == "script" && len(e.Children) > 0 {
			for word := range strings.FieldsFuncSeq(e.Children[0].Text, func(r rune) bool { return r == '"' || r == '\'' || r == '`' || r == '#' }) {
				note(word, e)
			}
		} else if name == "set" || strings.HasPrefix(name, "animate") {
			note(strings.TrimPrefix(e.Attr("href"), "#"), e)
		}
	}
}

// prolog returns the doctype and the processing instructions around the root element.
func (t *elementTree) prolog() []*xmltree.Element {
	return slices.DeleteFunc(slices.Clone(t.top.Children), func(e *xmltree.Element) bool { return e.Name != xmltree.RawName || strings.HasPrefix(e.Text, "<!--") })
}

// addRegions adds to r the outermost elements below its own that have a usable id and are in file order.
// logic digests the template logic before the element, apart from that inside the regions which do not contain it.
func (t *elementTree) addRegions(r *outline.Computed, of *xmltree.Element, logic depgraph.Digest) {
	free, before := of.Span.Start, logic
	var visit func(e *xmltree.Element)
	visit = func(e *xmltree.Element) {
		for _, child := range e.Children {
			id := idOf(child)
			if child.Span.End = min(child.Span.End, of.Span.End); !outline.ValidName(id) || t.byID[id][0] != child || child.Span.Start < free || child.Span.End <= child.Span.Start {
				visit(child)
				continue
			}
			if t.html {
				before = t.source.withLogic(before, free, child.Span.Start)
			}
			inner := t.region(child, id, false, before)
			t.isRegion[child], free, r.Subregions = true, child.Span.End, append(r.Subregions, inner)
			t.addRegions(inner, child, before)
		}
	}
	if visit(of); len(r.Subregions) > 0 {
		r.SetRest(t.region(of, r.Selector, true, logic))
	}
}

// sum digests an element, or with own set the element without the regions in it. The cache is filled before any region
// exists and only read afterwards, so it needs no lock.
func (t *elementTree) sum(e *xmltree.Element, own bool) depgraph.Digest {
	if sum, known := t.sums[e]; known && !own {
		return sum
	}
	fields := outline.AppendField(outline.AppendField(nil, e.Name), e.Text)
	for _, a := range e.Attrs {
		fields = outline.AppendField(outline.AppendField(append(fields, 1), a.Name), a.Value)
	}
	for _, child := range e.Children {
		if fields = append(fields, 0); !own || !t.isRegion[child] {
			sum := t.sum(child, own)
			fields = append(fields, sum[:]...)
		}
	}
	sum := depgraph.Sum(fields)
	if !own && e.IsTag() {
		t.sums[e] = sum
	}
	return sum
}

// withoutRegions returns a copy of an element without the regions in it.
func (t *elementTree) withoutRegions(e *xmltree.Element) *xmltree.Element {
	rest := e.WithoutChildren()
	for _, child := range e.Children {
		if !t.isRegion[child] {
			rest.Append(t.withoutRegions(child))
		}
	}
	return rest
}

// references yields the ids of the elements that affect how e is rendered. A hyperlink refers to none.
func references(e *xmltree.Element, yield func(id string)) {
	inStyle := func(text string) {
		for _, after := range strings.Split(text, "url(")[1:] {
			if inner, _, _ := strings.Cut(after, ")"); strings.HasPrefix(strings.Trim(inner, ` "'`), "#") {
				yield(strings.Trim(inner, ` "'`)[1:])
			}
		}
	}
	inStyle(e.Text)
	for _, a := range e.Attrs {
		if id, local := strings.CutPrefix(a.Value, "#"); local && xmltree.LocalName(a.Name) == "href" && !outline.InList("a area", e.LocalName()) {
			yield(id)
		}
		inStyle(a.Value)
	}
}

// referencedBy returns the elements that the given ones refer to, directly or not. Following long chains for every
// region would take quadratic time, so after a limit it returns the root element.
func (t *elementTree) referencedBy(from ...*xmltree.Element) []*xmltree.Element {
	var needed []*xmltree.Element
	seen, steps := map[*xmltree.Element]bool{}, 20_000
	need := func(id string) {
		for _, e := range t.byID[id] {
			if !seen[e] {
				seen[e], needed = true, append(needed, e)
			}
		}
	}
	for _, start := range from {
		for e := range start.All() {
			references(e, need)
		}
	}
	for i := 0; i < len(needed); i++ {
		for e := range needed[i].All() {
			if steps--; steps < 0 {
				return []*xmltree.Element{xmltree.Root(t.top)}
			}
			references(e, need)
		}
	}
	return needed
}

// region returns the region for an element, or with own set for the element without the regions in it.
func (t *elementTree) region(e *xmltree.Element, id string, own bool, logic depgraph.Digest) *outline.Computed {
	body := func() *xmltree.Element {
		if own {
			return t.withoutRegions(e)
		}
		return e
	}
	// context returns the tags that enclose the element, innermost first, and the other elements that it depends on.
	context := func() (ancestors, referenced []*xmltree.Element) {
		for p := t.parent[e]; p != nil && p != t.top; p = t.parent[p] {
			ancestors = append(ancestors, p.WithoutChildren())
		}
		if sameID := t.byID[idOf(e)]; len(sameID) > 1 {
			referenced = sameID[1:]
		}
		return ancestors, slices.Concat(referenced, t.referencedBy(append([]*xmltree.Element{body()}, ancestors...)...))
	}
	r := &outline.Computed{
		Place: outline.Place{Selector: id, Kind: e.LocalName(), Spans: []depgraph.Span{e.Span}, Extent: e.Span},
		Sum: func() depgraph.Digest {
			ancestors, referenced := context()
			sums := []depgraph.Digest{t.sharedSum, t.sum(e, own)}
			for _, p := range ancestors {
				sums = append(sums, t.sum(p, true))
			}
			for _, need := range referenced {
				sums = append(sums, t.sum(need, false))
			}
			return outline.SumDigests("markup "+strconv.Itoa(len(ancestors)), sums...)
		},
		AsText: func() []byte { return t.text(body()) },
		AsPart: func() ([]byte, error) {
			ancestors, referenced := context()
			return t.part(body(), ancestors, referenced), nil
		},
		Links: func() []outline.Link { return linksIn(body()) },
	}
	r.ContextSum = func() depgraph.Digest { return t.contextSum(e, r.Spans, own, logic) }
	return r
}

// contextSum digests what an element depends on beyond its part: the template logic before it, the scripts and animations
// that change it or an element in it, and its text as written if the parser did not keep all of that in place.
func (t *elementTree) contextSum(e *xmltree.Element, spans []depgraph.Span, own bool, logic depgraph.Digest) depgraph.Digest {
	var fields []byte
	if !logic.Absent() {
		fields = append(fields, logic[:]...)
	}
	seen := map[*xmltree.Element]bool{}
	var visit func(inner *xmltree.Element)
	visit = func(inner *xmltree.Element) {
		for _, changer := range t.changedBy[idOf(inner)] {
			if sum := t.sum(changer, false); !seen[changer] {
				seen[changer], fields = true, append(fields, sum[:]...)
			}
		}
		for _, child := range inner.Children {
			if !own || !t.isRegion[child] {
				visit(child)
			}
		}
	}
	if len(t.changedBy) > 0 && e != t.top {
		visit(e)
	}
	if t.html && t.source.repaired[e] {
		if !own {
			spans = []depgraph.Span{e.Span}
		}
		for _, at := range spans {
			text := t.source.text
			written := depgraph.SumSecurely(bytes.TrimSpace(text[min(at.Start, len(text)):min(at.End, len(text))]))
			fields = append(fields, written[:]...)
		}
	}
	if len(fields) == 0 {
		return depgraph.Digest{}
	}
	return depgraph.SumSecurely(fields)
}

// part writes an element inside its ancestors, with the shared and referenced elements in a hidden container.
func (t *elementTree) part(body *xmltree.Element, ancestors, referenced []*xmltree.Element) (out []byte) {
	nodes := body.Children
	if body.Name != t.top.Name || len(ancestors) > 0 {
		inside := map[*xmltree.Element]bool{}
		for e := range body.All() {
			inside[e] = true
		}
		for _, p := range ancestors {
			body = p.Append(body)
		}
		holder := xmltree.New(body.Prefixed("defs"))
		if t.html {
			holder = xmltree.New("svg", "style", "position:absolute;width:0;height:0")
		}
		whole := body.WithoutChildren().Append(body.Children...)
		for _, e := range slices.Concat(t.shared, referenced) {
			switch {
			case inside[e]:
			case t.html && outline.InList("style link base", e.Name):
				whole.Children = slices.Insert(whole.Children, 0, e)
			default:
				holder.Append(e)
			}
		}
		if len(holder.Children) > 0 {
			whole.Append(holder)
		}
		nodes = append(t.prolog(), whole)
	}
	if t.html {
		out = []byte("\ufeff") // A byte order mark overrides the encoding that the page declares.
	}
	for _, e := range nodes {
		out = append(e.AppendMarkup(out, t.html), '\n')
	}
	return out
}

// text returns what a reader sees of an element, a line for each block, or its markup if that is nothing.
func (t *elementTree) text(e *xmltree.Element) []byte {
	const inline = "a abbr b bdi bdo cite code data del dfn em i ins kbd label mark q s samp small span strong sub sup time tspan u var"
	var out []byte
	space := func(c byte) {
		if out = bytes.TrimRight(out, " "); len(out) > 0 && out[len(out)-1] != '\n' {
			out = append(out, c)
		}
	}
	var visit func(e *xmltree.Element, verbatim bool)
	visit = func(e *xmltree.Element, verbatim bool) {
		for i := 0; e.Name == xmltree.TextName && i < len(e.Text); i++ {
			if c := e.Text[i]; verbatim || !strings.ContainsRune(" \t\r\n", rune(c)) {
				out = append(out, c)
			} else {
				space(' ')
			}
		}
		mixed := !t.html && slices.ContainsFunc(e.Children, func(child *xmltree.Element) bool {
			return child.Name == xmltree.TextName && strings.TrimSpace(child.Text) != ""
		})
		for _, child := range e.Children {
			if outline.InList("script style", child.LocalName()) {
				continue
			}
			separate := func() {
				if outline.InList("td th", child.Name) {
					space(' ')
				} else if child.IsTag() && !mixed && !outline.InList(inline, child.LocalName()) {
					space('\n')
				}
			}
			separate()
			visit(child, verbatim || e.Name == "pre")
			separate()
		}
	}
	if visit(e, false); outline.IsBlank(out) {
		return e.AppendMarkup(nil, t.html)
	}
	return bytes.TrimRight(out, " ")
}
