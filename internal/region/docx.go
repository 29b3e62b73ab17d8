package region

import (
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

// manuscript is a docx file.
type manuscript struct {
	*namedOutline
	archive   *archive
	top       *element
	relations []relation
	// blocks are the paragraphs and tables of the body, and levels has the level of each heading among them.
	blocks []*element
	levels []int
	// catalogs are the parts from which a section takes only some entries, by the kind of relation.
	catalogs map[string]*catalog
	// entries has those by the name of their element and their id.
	entries   map[[2]string]*element
	bookmarks map[string]bool
}

type catalog struct {
	name      string
	root      *element
	relations []relation
}

const catalogKinds = "styles numbering footnotes endnotes comments"

func parseManuscript(f file) (outline, error) {
	a, root, err := openArchive(f.data, "a docx document", "document")
	if err != nil {
		return nil, err
	}
	m := &manuscript{archive: a, top: root, catalogs: map[string]*catalog{}, entries: map[[2]string]*element{}, bookmarks: map[string]bool{}}
	if m.relations, err = a.relations(a.main); err != nil {
		return nil, err
	}
	if err := a.load(slices.DeleteFunc(slices.Clone(m.relations), func(r relation) bool { return r.is("settings webSettings fontTable customXml glossaryDocument") })); err != nil {
		return nil, err
	}
	if err := m.readCatalogs(); err != nil {
		return nil, err
	}
	if root.child("body") == nil {
		return nil, faultf("the document has no body; save it again")
	}
	steady(root, map[string]string{})
	m.findBookmarks()
	m.addBlocks(root.child("body"))

	whole := m.section("", "file", 0, len(m.blocks))
	whole.spans = []depgraph.Span{span(0, len(m.blocks)+1)}
	m.divide(whole, 0, len(m.blocks), &anchors{repeats: map[string]int{}})
	m.namedOutline = newNamedOutline(whole, slug, "the document has no paragraph in a heading style")
	return m, nil
}

func (m *manuscript) readCatalogs() (err error) {
	for kind := range strings.FieldsSeq(catalogKinds) {
		c := &catalog{name: targetOf(m.relations, kind)}
		if c.name == "" {
			continue
		}
		if c.root, err = m.archive.steadyTree(c.name); err != nil {
			return err
		}
		if c.relations, err = m.archive.relations(c.name); err != nil {
			return err
		}
		m.catalogs[kind] = c
		for _, e := range c.root.kids {
			m.entries[[2]string{e.local(), e.attr(idAttributeOf(e.local()))}] = e
		}
	}
	return nil
}

// findBookmarks also moves each that stands between paragraphs into the next, which it marks.
func (m *manuscript) findBookmarks() {
	for e := range m.top.named("bookmarkStart") {
		m.bookmarks[e.attr("name")] = true
	}
	body := m.top.child("body")
	var blocks, waiting []*element
	for _, e := range body.kids {
		switch e.local() {
		case "bookmarkStart":
			waiting = append(waiting, e)
			continue
		case "p":
			e.kids, waiting = append(e.kids, waiting...), nil
		}
		blocks, waiting = append(append(blocks, waiting...), e), nil
	}
	body.kids = slices.Concat(blocks, waiting)
}

// addBlocks looks into a content control only if there is a heading in it.
func (m *manuscript) addBlocks(parent *element) {
	for _, e := range parent.kids {
		if content := e.child("sdtContent"); content != nil && slices.ContainsFunc(content.kids, func(p *element) bool { return m.level(p) > 0 }) {
			m.addBlocks(content)
		} else {
			m.blocks, m.levels = append(m.blocks, e), append(m.levels, m.level(e))
		}
	}
}

// level returns that of a heading, from 1, or 0.
func (m *manuscript) level(p *element) int {
	const bodyText, longestChain = 9, 20
	if p.local() != "p" || isBlank(appendOfficeText(nil, p)) {
		return 0
	}
	next := p.child("pPr", "pStyle").attr("val")
	for e, tries := p, 0; e != nil && tries < longestChain; tries++ {
		if n, err := strconv.Atoi(e.child("pPr", "outlineLvl").attr("val")); err == nil {
			return max(0, n+1) % (bodyText + 1)
		}
		if n, err := strconv.Atoi(strings.TrimPrefix(strings.ToLower(e.child("name").attr("val")), "heading ")); err == nil && n > 0 && n <= bodyText {
			return n
		}
		e = m.entries[[2]string{"style", next}]
		next = e.child("basedOn").attr("val")
	}
	return 0
}

// divide gives a section the sections among some blocks.
func (m *manuscript) divide(parent *made, start, end int, names *anchors) {
	first := end
	for i := start; i < end; i++ {
		if m.levels[i] == 0 {
			continue
		}
		stop := i + 1
		for stop < end && (m.levels[stop] == 0 || m.levels[stop] > m.levels[i]) {
			stop++
		}
		heading := strings.TrimSpace(string(appendOfficeText(nil, m.blocks[i])))
		child := m.section(names.name(heading[:min(len(heading), longestHeading)]), "section", i, stop)
		m.divide(child, i+1, stop, names)
		parent.subs, first, i = append(parent.subs, child), min(first, i), stop-1
	}
	parent.setRest(m.section(parent.selector, parent.kind, parent.spans[0].Start, first), false)
}

// section returns some blocks as a region. The page layout, which ends the body, belongs to the file's own.
func (m *manuscript) section(selector, kind string, start, end int) *made {
	blocks := func() []*element {
		blocks := slices.Clone(m.blocks[start:end])
		if last := len(m.blocks) - 1; last >= 0 && m.blocks[last].local() == "sectPr" {
			if blocks = slices.DeleteFunc(blocks, func(e *element) bool { return e == m.blocks[last] }); selector == "" {
				blocks = append(blocks, m.blocks[last])
			}
		}
		return blocks
	}
	// dangling are the bookmarks that it links to and that the document lacks.
	dangling := func() (links []Link) {
		for e := range tag("body").with(blocks()...).all() {
			if name := bookmarkNamedBy(e); name != "" && name != "_top" && !m.bookmarks[name] {
				links = append(links, Link{Fault: "the document has no bookmark " + strconv.Quote(name)})
			}
		}
		return links
	}
	return &made{
		place: spanned(selector, kind, span(start, end)),
		sum: func() depgraph.Digest {
			sums := []depgraph.Digest{m.alone(blocks()).digest()}
			for _, l := range dangling() {
				sums = append(sums, depgraph.SumFields(l.Fault))
			}
			return sumOf("docx", sums...)
		},
		asPart: func() ([]byte, error) { return m.alone(blocks()).file() },
		asText: func() []byte { return m.alone(blocks()).text("main footnotes endnotes") },
		links:  func() []Link { return append(m.alone(blocks()).outwardLinks(), dangling()...) },
	}
}

// bookmarkNamedBy returns the target of a link or a cross-reference within the document, or "".
func bookmarkNamedBy(e *element) string {
	field := e.attr("instr")
	switch e.local() {
	case "hyperlink":
		if e.attr("id") == "" {
			return e.attr("anchor")
		}
	case "instrText":
		field = e.content()
	}
	if words := strings.Fields(field); len(words) > 1 && among("REF PAGEREF NOTEREF", words[0]) {
		return words[1]
	}
	return ""
}

// harmManuscript changes the text of a section, and spares the headings.
func harmManuscript(t target) []harm {
	return t.outline.(*manuscript).archive.officeHarms(func(change func(string) string) map[string]*element {
		fresh, err := parseManuscript(t.file)
		if err != nil {
			return nil
		}
		m := fresh.(*manuscript)
		for i, block := range m.blocks {
			if m.levels[i] == 0 && t.covers(span(i, i+1)) {
				harmOfficeText(change, block)
			}
		}
		return map[string]*element{m.archive.main: m.top}
	})
}
