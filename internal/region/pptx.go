package region

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

// deck is a presentation.
type deck struct {
	*openOutline
	archive      *archive
	presentation *element
	relations    []relation
	// slides has the name of each slide's part, by its selector.
	slides map[string]string
}

func parseDeck(f file) (outline, error) {
	a, presentation, err := openArchive(f.data, "a pptx deck", "presentation")
	if err != nil {
		return nil, err
	}
	d := &deck{archive: a, presentation: presentation, slides: map[string]string{}}
	if d.relations, err = a.relations(a.main); err != nil {
		return nil, err
	}
	steady(presentation, map[string]string{})
	byID := map[string]relation{}
	for _, r := range d.relations {
		byID[r.id] = r
	}
	if err := a.load(slices.DeleteFunc(slices.Clone(d.relations), func(r relation) bool { return !r.is("slide tableStyles") })); err != nil {
		return nil, err
	}
	d.relations = slices.DeleteFunc(d.relations, func(r relation) bool { return !r.is("tableStyles") })
	var slides []node
	for e := range presentation.child("sldIdLst").named("sldId") {
		selector := "slide=" + strconv.Itoa(len(slides)+1)
		i := slices.IndexFunc(e.attrs, func(a attribute) bool { return strings.HasSuffix(a.name, ":id") })
		if i < 0 || !byID[e.attrs[i].value].is("slide") || byID[e.attrs[i].value].external {
			return nil, faultf("slide %d is missing from the archive; save the file again", len(slides)+1)
		}
		d.slides[selector] = byID[e.attrs[i].value].target
		slides = append(slides, d.slide(spanned(selector, "slide", span(len(slides), len(slides)+1)), d.slides[selector]))
	}
	var template *made
	if len(slides) == 0 { // all that it has is what no slide uses
		template = &made{sum: func() depgraph.Digest { return depgraph.Sum(f.data) }, asText: func() []byte { return nil }, asPart: func() ([]byte, error) { return f.data, nil }}
	}
	root := joined(span(0, max(1, len(slides))), slides, template)
	d.openOutline = &openOutline{newNamedOutline(root, strings.ToLower, "the deck has no slides"), func(string) (*made, string) {
		return nil, fmt.Sprintf("slides are written as #slide=1, and the deck has %d", len(slides))
	}}
	return d, nil
}

func (d *deck) slide(at place, name string) *made {
	return &made{
		place:  at,
		sum:    func() depgraph.Digest { return d.alone(name, false).digest() },
		asPart: func() ([]byte, error) { return d.alone(name, true).file() },
		links:  func() []Link { return d.alone(name, false).outwardLinks() },
		asText: func() []byte { return d.alone(name, false).text("slide notesSlide") },
	}
}

// alone returns a deck of one slide. To open, its master must list the layout, which follows from the rest and so needs no digest.
func (d *deck) alone(slide string, toOpen bool) bundle {
	a, named := d.archive, d.presentation.sibling
	related := func(part, kind string) string {
		if a.parts[part] == nil {
			return ""
		}
		return targetOf(a.parts[part].relations, kind)
	}
	layout := related(slide, "slideLayout")
	master := related(layout, "slideMaster")
	root := tag(d.presentation.name, "xmlns:r", relationshipTypes)
	for _, attr := range d.presentation.attrs {
		if strings.HasPrefix(attr.name, "xmlns") && attr.name != "xmlns:r" || attr.name == "rtl" {
			root.set(attr.name, attr.value)
		}
	}
	relations := slices.Clone(d.relations)
	list := func(item, kind, target string, attrs ...string) {
		if target != "" {
			root.with(tag(named(item + "Lst")).with(tag(named(item), append(attrs, "r:id", kind)...)))
			relations = append(relations, relation{id: kind, kind: relationshipTypes + "/" + kind, target: target})
		}
	}
	list("sldMasterId", "slideMaster", master, "id", "2147483648")
	list("notesMasterId", "notesMaster", related(related(slide, "notesSlide"), "notesMaster"))
	list("sldId", "slide", slide, "id", "256")
	for _, setting := range []string{"sldSz", "notesSz", "defaultTextStyle"} {
		root.with(d.presentation.child(setting).clone(nil))
	}
	if theme := related(master, "theme"); theme != "" {
		relations = append(relations, relation{id: "theme", kind: relationshipTypes + "/theme", target: theme})
	}
	given := []*officePart{a.partOf(a.main, root, relations, func(r relation) bool { return r.is("theme") || a.parts[slide].hasTable }), a.parts[slide]}
	given[0].contentType = "application/vnd.openxmlformats-officedocument.presentationml.presentation.main+xml"
	if toOpen && master != "" {
		listing := *a.parts[master]
		id := relationID(len(listing.relations))
		listing.relations = append(slices.Clip(listing.relations), relation{id: id, kind: relationshipTypes + "/slideLayout", target: layout})
		listing.data = func() []byte {
			layouts := tag(named("sldLayoutIdLst"))
			empty := layouts.appendMarkup(nil, false)
			layouts.with(tag(named("sldLayoutId"), "id", "2147483649", "xmlns:r", relationshipTypes, "r:id", id))
			return bytes.Replace(a.parts[master].data(), empty, layouts.appendMarkup(nil, false), 1)
		}
		given = append(given, &listing)
	}
	return a.gather(given...)
}

// harmDeck changes the text of slides, with their notes and charts.
func harmDeck(t target) []harm {
	d := t.outline.(*deck)
	return d.archive.officeHarms(func(change func(string) string) map[string]*element {
		spoiled := map[string]*element{}
		for selector, slide := range d.slides {
			if wanted := t.node.where().selector; wanted != "" && wanted != selector {
				continue
			}
			for _, r := range append([]relation{{kind: "notesSlide", target: slide}}, d.archive.parts[slide].relations...) {
				if root, err := d.archive.tree(r.target, nil); err == nil && r.is("notesSlide chart") {
					harmOfficeText(change, root)
					spoiled[r.target] = root
				}
			}
		}
		return spoiled
	})
}
