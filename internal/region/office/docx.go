package office

import (
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
)

// wordDocument is a docx file.
type wordDocument struct {
	*outline.Named
	archive *archive
	// blocks are the paragraphs and tables of the body, and levels has the level of each heading among them.
	blocks []*xmltree.Element
	levels []int
	// catalogs are the parts from which a section takes only some entries, by the kind of relation.
	catalogs map[string]*catalog
	// entries has the entries of all catalogs, by element name and id.
	entries   map[[2]string]*xmltree.Element
	bookmarks map[string]bool
}

// catalog is a part that lists entries by id, such as styles or footnotes.
type catalog struct {
	name      string
	root      *xmltree.Element
	relations []relation
}

const catalogKinds = "styles numbering footnotes endnotes comments"

func parseDocx(f outline.File) (outline.Outline, error) {
	return parseArchive(f, "a docx document", "document", divideDocx)
}

func divideDocx(a *archive) outline.Outline {
	d := &wordDocument{archive: a, catalogs: map[string]*catalog{}, entries: map[[2]string]*xmltree.Element{}, bookmarks: map[string]bool{}}
	a.load(slices.DeleteFunc(slices.Clone(a.mainRelations), func(r relation) bool { return r.is("settings webSettings fontTable customXml glossaryDocument") }))
	for kind := range strings.FieldsSeq(catalogKinds) {
		if name := targetOf(a.mainRelations, kind); name != "" {
			d.catalogs[kind] = &catalog{name, normalized(a.tree(name, nil)), a.relations(name)}
			for _, e := range d.catalogs[kind].root.Children {
				d.entries[[2]string{e.LocalName(), e.Attr(idAttributeOf(e.LocalName()))}] = e
			}
		}
	}
	if normalized(a.root).Child("body") == nil {
		a.failf("the document has no body; save it again")
		return nil
	}
	d.findBookmarks()
	d.addBlocks(a.root.Child("body"))

	whole := d.section("", "file", 0, len(d.blocks))
	whole.Spans = []depgraph.Span{outline.Span(0, len(d.blocks)+1)}
	whole.Passages = d.allPassages
	d.addSections(whole, 0, len(d.blocks), outline.Anchors{})
	d.Named = outline.NewNamed(whole, "the document has no paragraph in a heading style")
	d.Normalize = outline.Slug
	return d
}

// allPassages returns the text of the whole file, even that of headers and comments which nothing refers to.
func (d *wordDocument) allPassages() []outline.Passage {
	main := d.archive.newPart(d.archive.main, d.archive.root.Clone(nil), d.archive.mainRelations, func(relation) bool { return true })
	return passages(d.archive.reachable(main).parts)
}

// findBookmarks records the bookmarks. It moves each one that lies between paragraphs into the paragraph that follows.
func (d *wordDocument) findBookmarks() {
	for e := range d.archive.root.Named("bookmarkStart") {
		d.bookmarks[e.Attr("name")] = true
	}
	body := d.archive.root.Child("body")
	var blocks, waiting []*xmltree.Element
	for _, e := range body.Children {
		switch e.LocalName() {
		case "bookmarkStart":
			waiting = append(waiting, e)
			continue
		case "p":
			e.Children, waiting = append(e.Children, waiting...), nil
		}
		blocks, waiting = append(append(blocks, waiting...), e), nil
	}
	body.Children = slices.Concat(blocks, waiting)
}

// addBlocks adds the children of an element. A content control counts as one block unless it has a heading.
func (d *wordDocument) addBlocks(parent *xmltree.Element) {
	for _, e := range parent.Children {
		if content := e.Child("sdtContent"); content != nil && slices.ContainsFunc(content.Children, func(p *xmltree.Element) bool { return d.level(p) > 0 }) {
			d.addBlocks(content)
		} else {
			d.blocks, d.levels = append(d.blocks, e), append(d.levels, d.level(e))
		}
	}
}

// level returns the level of a heading, from 1, or 0 for any other block. It follows inherited styles.
func (d *wordDocument) level(p *xmltree.Element) int {
	const bodyText, longestChain = 9, 20
	if p.LocalName() != "p" || outline.IsBlank(appendText(nil, p)) {
		return 0
	}
	next := p.Child("pPr", "pStyle").Attr("val")
	for e, tries := p, 0; e != nil && tries < longestChain; tries++ {
		if n, err := strconv.Atoi(e.Child("pPr", "outlineLvl").Attr("val")); err == nil {
			return max(0, n+1) % (bodyText + 1)
		}
		if n, err := strconv.Atoi(strings.TrimPrefix(strings.ToLower(e.Child("name").Attr("val")), "heading ")); err == nil && n > 0 && n <= bodyText {
			return n
		}
		e = d.entries[[2]string{"style", next}]
		next = e.Child("basedOn").Attr("val")
	}
	return 0
}

// addSections gives a region a child for each top-level section among some blocks.
func (d *wordDocument) addSections(parent *outline.Computed, start, end int, names outline.Anchors) {
	first := end
	for i := start; i < end; i++ {
		if d.levels[i] == 0 {
			continue
		}
		stop := i + 1
		for stop < end && (d.levels[stop] == 0 || d.levels[stop] > d.levels[i]) {
			stop++
		}
		heading := strings.TrimSpace(string(appendText(nil, d.blocks[i])))
		child := d.section(names.Next(heading[:min(len(heading), outline.MaxHeading)]), "section", i, stop)
		d.addSections(child, i+1, stop, names)
		parent.Subregions, first, i = append(parent.Subregions, child), min(first, i), stop-1
	}
	parent.SetRest(d.section(parent.Selector, parent.Kind, parent.Spans[0].Start, first))
}

// section returns some blocks as a region. The page layout at the end of the body belongs only to the root.
func (d *wordDocument) section(selector, kind string, start, end int) *outline.Computed {
	blocks := func() []*xmltree.Element {
		blocks := slices.Clone(d.blocks[start:end])
		if last := len(d.blocks) - 1; last >= 0 && d.blocks[last].LocalName() == "sectPr" {
			if blocks = slices.DeleteFunc(blocks, func(e *xmltree.Element) bool { return e == d.blocks[last] }); selector == "" {
				blocks = append(blocks, d.blocks[last])
			}
		}
		return blocks
	}
	// dangling returns the links of the blocks to bookmarks that the document does not have.
	dangling := func() (links []outline.Link) {
		for e := range xmltree.New("body").Append(blocks()...).All() {
			if name := bookmarkNamedBy(e); name != "" && name != "_top" && !d.bookmarks[name] {
				links = append(links, outline.Link{Fault: "the document has no bookmark " + strconv.Quote(name)})
			}
		}
		return links
	}
	return &outline.Computed{
		Place: outline.NewPlace(selector, kind, outline.Span(start, end)),
		Sum: func() depgraph.Digest {
			sums := []depgraph.Digest{d.extract(blocks()).digest()}
			for _, l := range dangling() {
				sums = append(sums, depgraph.SumFields(l.Fault))
			}
			return outline.SumDigests("docx", sums...)
		},
		AsPart:   func() ([]byte, error) { return d.extract(blocks()).file() },
		AsText:   func() []byte { return d.extract(blocks()).text("main footnotes endnotes") },
		Links:    func() []outline.Link { return append(d.extract(blocks()).externalLinks(), dangling()...) },
		Passages: func() []outline.Passage { return passages(d.extract(blocks()).parts) },
	}
}

// bookmarkNamedBy returns the target of a link or a cross-reference within the document, or "".
func bookmarkNamedBy(e *xmltree.Element) string {
	field := e.Attr("instr")
	switch e.LocalName() {
	case "hyperlink":
		if e.Attr("id") == "" {
			return e.Attr("anchor")
		}
	case "instrText":
		field = e.Content()
	}
	if words := strings.Fields(field); len(words) > 1 && outline.InList("REF PAGEREF NOTEREF", words[0]) {
		return words[1]
	}
	return ""
}

// damageDocx changes the text of a section. It leaves headings alone, since sections are found by them.
func damageDocx(t outline.Target) []outline.Damage {
	return t.Outline.(*wordDocument).archive.damages(func(change func(string) string) map[string]*xmltree.Element {
		fresh, _ := parseDocx(t.File) // The file has been parsed, so this cannot fail.
		d := fresh.(*wordDocument)
		for i, block := range d.blocks {
			if d.levels[i] == 0 && t.Covers(outline.Span(i, i+1)) {
				changeText(change, block)
			}
		}
		return map[string]*xmltree.Element{d.archive.main: d.archive.root}
	})
}

// idAttributeOf returns the attribute that identifies an entry of a docx catalog.
func idAttributeOf(entry string) string {
	if outline.InList("style num abstractNum numPicBullet", entry) {
		return entry + "Id"
	}
	return "id"
}

// referenceOf returns the kind of entry that an element refers to, the attribute that has the id, and the catalog.
func referenceOf(local string) (entry, attr, catalog string) {
	switch local {
	case "pStyle", "rStyle", "tblStyle", "basedOn", "numStyleLink":
		return "style", "val", "styles"
	case "numId":
		return "num", "val", "numbering"
	case "abstractNumId":
		return "abstractNum", "val", "numbering"
	case "lvlPicBulletId":
		return "numPicBullet", "val", "numbering"
	case "footnoteReference", "endnoteReference", "commentReference", "commentRangeStart", "commentRangeEnd":
		entry, _, _ = strings.Cut(local, "R")
		return entry, "id", entry + "s"
	}
	return "", "", ""
}

// extraction copies blocks of a document, with the styles, lists and notes that they use. It renumbers those, so that
// the result does not depend on what comes before the blocks.
type extraction struct {
	doc    *wordDocument
	ids    map[[2]string]string
	counts map[string]int
	// pending are the entries that have been referred to, in the order in which they are to be copied.
	pending []pendingEntry
}

type pendingEntry struct {
	entry       *xmltree.Element
	id, catalog string
}

func (x *extraction) renumber(kind, id string) (fresh string, first bool) {
	key := [2]string{kind, id}
	if fresh, known := x.ids[key]; known {
		return fresh, false
	}
	if x.counts[kind]++; kind != "style" {
		id = strconv.Itoa(x.counts[kind])
	}
	x.ids[key] = id
	return id, true
}

// include queues an entry for copying, and returns its new id.
func (x *extraction) include(kind, id, catalog string) string {
	entry := x.doc.entries[[2]string{kind, id}]
	if entry == nil || x.doc.catalogs[catalog] == nil {
		if kind == "style" {
			return id
		}
		return "0"
	}
	id, first := x.renumber(kind, id)
	if first {
		x.pending = append(x.pending, pendingEntry{entry, id, catalog})
	}
	return id
}

func (x *extraction) copy(e *xmltree.Element) *xmltree.Element {
	copied := e.Clone(func(e *xmltree.Element) {
		if kind, attr, catalog := referenceOf(e.LocalName()); kind != "" {
			e.Replace(attr, x.include(kind, e.Attr(attr), catalog))
		} else if outline.InList("bookmarkStart docPr cNvPr ins del moveFrom moveTo", e.LocalName()) {
			id, _ := x.renumber("mark", e.LocalName()+e.Attr("id"))
			e.Replace("id", id)
		}
	})
	for e := range copied.All() {
		for i, start := range slices.Backward(e.Children) {
			if start.LocalName() == "bookmarkStart" {
				e.Children = slices.Insert(e.Children, i+1, xmltree.New(start.Prefixed("bookmarkEnd"), start.Prefixed("id"), start.Attr("id")))
			}
		}
	}
	return copied
}

// extract returns some blocks as a document of their own.
func (d *wordDocument) extract(blocks []*xmltree.Element) partSet {
	x := &extraction{doc: d, ids: map[[2]string]string{}, counts: map[string]int{}}
	root := d.archive.root.WithoutChildren().Append(x.copy(d.archive.root.Child("body").WithoutChildren().Append(blocks...)))
	taken := map[string]*xmltree.Element{}
	if styles := d.catalogs["styles"]; styles != nil {
		taken["styles"] = styles.root.WithoutChildren().Append(styles.root.Child("docDefaults").Clone(nil))
		for _, e := range styles.root.Children {
			if outline.InList("1 true on", e.Attr("default")) {
				x.include("style", e.Attr("styleId"), "styles")
			}
		}
	}
	for i := 0; i < len(x.pending); i++ {
		w := x.pending[i]
		if taken[w.catalog] == nil {
			taken[w.catalog] = d.catalogs[w.catalog].root.WithoutChildren()
		}
		entry := x.copy(w.entry)
		entry.Replace(idAttributeOf(entry.LocalName()), w.id)
		taken[w.catalog].Append(entry)
	}
	if lists := taken["numbering"]; lists != nil { // The schema requires this order.
		rank := func(e *xmltree.Element) int {
			return slices.Index([]string{"numPicBullet", "abstractNum", "num"}, e.LocalName())
		}
		slices.SortStableFunc(lists.Children, func(a, b *xmltree.Element) int { return rank(a) - rank(b) })
	}
	given := []*officePart{d.archive.newPart(d.archive.main, root, d.archive.mainRelations, func(r relation) bool {
		return r.is("theme") || slices.ContainsFunc(strings.Fields(catalogKinds), func(kind string) bool { return r.is(kind) && taken[kind] != nil })
	})}
	given[0].contentType = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
	for kind, entries := range taken {
		c := d.catalogs[kind]
		given = append(given, d.archive.newPart(c.name, entries, c.relations, func(relation) bool { return false }))
	}
	return d.archive.reachable(given...)
}
