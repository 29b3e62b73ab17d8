package region

import (
	"slices"
	"strconv"
	"strings"
)

// idAttributeOf returns the attribute that identifies an entry of a docx catalog.
func idAttributeOf(entry string) string {
	switch entry {
	case "style", "num", "abstractNum", "numPicBullet":
		return entry + "Id"
	}
	return "id"
}

// referenceOf says which kind of entry an element names, in which attribute, and which catalog has it.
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

// extraction copies blocks of a document, with the styles, lists and notes that they use. It numbers those afresh, so that what stands before the blocks does not matter.
type extraction struct {
	*manuscript
	ids    map[[2]string]string
	counts map[string]int
	// waiting are the entries that are named and not yet copied.
	waiting []wantedEntry
}

type wantedEntry struct {
	entry       *element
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

func (x *extraction) want(kind, id, catalog string) string {
	entry := x.entries[[2]string{kind, id}]
	if entry == nil || x.catalogs[catalog] == nil {
		if kind == "style" {
			return id
		}
		return "0"
	}
	id, first := x.renumber(kind, id)
	if first {
		x.waiting = append(x.waiting, wantedEntry{entry, id, catalog})
	}
	return id
}

func (x *extraction) copy(e *element) *element {
	copied := e.clone(func(e *element) {
		if kind, attr, catalog := referenceOf(e.local()); kind != "" {
			e.change(attr, x.want(kind, e.attr(attr), catalog))
		} else if among("bookmarkStart docPr cNvPr ins del moveFrom moveTo", e.local()) {
			id, _ := x.renumber("mark", e.local()+e.attr("id"))
			e.change("id", id)
		}
	})
	for e := range copied.all() {
		for i, start := range slices.Backward(e.kids) {
			if start.local() == "bookmarkStart" {
				e.kids = slices.Insert(e.kids, i+1, tag(start.sibling("bookmarkEnd"), start.sibling("id"), start.attr("id")))
			}
		}
	}
	return copied
}

// alone returns a document of some blocks.
func (m *manuscript) alone(blocks []*element) bundle {
	x := &extraction{manuscript: m, ids: map[[2]string]string{}, counts: map[string]int{}}
	root := m.top.shell().with(x.copy(m.top.child("body").shell().with(blocks...)))
	taken := map[string]*element{}
	if styles := m.catalogs["styles"]; styles != nil {
		taken["styles"] = styles.root.shell().with(styles.root.child("docDefaults").clone(nil))
		for _, e := range styles.root.kids {
			if among("1 true on", e.attr("default")) {
				x.want("style", e.attr("styleId"), "styles")
			}
		}
	}
	for i := 0; i < len(x.waiting); i++ {
		w := x.waiting[i]
		if taken[w.catalog] == nil {
			taken[w.catalog] = m.catalogs[w.catalog].root.shell()
		}
		entry := x.copy(w.entry)
		entry.change(idAttributeOf(entry.local()), w.id)
		taken[w.catalog].with(entry)
	}
	if lists := taken["numbering"]; lists != nil { // the schema fixes the order of their kinds
		rank := func(e *element) int { return slices.Index([]string{"numPicBullet", "abstractNum", "num"}, e.local()) }
		slices.SortStableFunc(lists.kids, func(a, b *element) int { return rank(a) - rank(b) })
	}
	given := []*officePart{m.archive.partOf(m.archive.main, root, m.relations, func(r relation) bool {
		return r.is("theme") || slices.ContainsFunc(strings.Fields(catalogKinds), func(kind string) bool { return r.is(kind) && taken[kind] != nil })
	})}
	given[0].contentType = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
	for kind, entries := range taken {
		c := m.catalogs[kind]
		given = append(given, m.archive.partOf(c.name, entries, c.relations, func(relation) bool { return false }))
	}
	return m.archive.gather(given...)
}
