package office

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
)

// presentation is a pptx file.
type presentation struct {
	*outline.Named
	archive *archive
	// slides has the name of each slide's part, by its selector.
	slides map[string]string
}

func parsePptx(f outline.File) (outline.Outline, error) {
	return parseArchive(f, "a pptx deck", "presentation", func(a *archive) outline.Outline { return dividePptx(a, f.Data) })
}

func dividePptx(a *archive, file []byte) outline.Outline {
	p, slideRelations := &presentation{archive: a, slides: map[string]string{}}, only(a.mainRelations, "slide")
	a.load(only(a.mainRelations, "slide tableStyles"))
	var slides []outline.Node
	for e := range normalized(a.root).Child("sldIdLst").Named("sldId") {
		selector := "slide=" + strconv.Itoa(len(slides)+1)
		if p.slides[selector] = relatedBy(slideRelations, e); p.slides[selector] == "" {
			a.failf("slide %d is missing from the archive; save the file again", len(slides)+1)
			return nil
		}
		slides = append(slides, p.slide(outline.NewPlace(selector, "slide", outline.Span(len(slides), len(slides)+1)), p.slides[selector]))
	}
	var template *outline.Computed
	if len(slides) == 0 { // Without slides, the file is one piece, so that any change to it shows.
		template = outline.Fixed(depgraph.Sum(file), nil, file)
	}
	root := outline.NewRoot(outline.Span(0, max(1, len(slides))), slides, template)
	p.Named = outline.NewNamed(root, "the deck has no slides")
	p.Unlisted = func(string) (outline.Node, string) {
		return nil, fmt.Sprintf("slides are written as #slide=1, and the deck has %d", len(slides))
	}
	return p
}

func (p *presentation) slide(at outline.Place, name string) *outline.Computed {
	return &outline.Computed{
		Place:    at,
		Sum:      func() depgraph.Digest { return p.extract(name, false).digest() },
		AsPart:   func() ([]byte, error) { return p.extract(name, true).file() },
		Links:    func() []outline.Link { return p.extract(name, false).externalLinks() },
		AsText:   func() []byte { return p.extract(name, false).text("slide notesSlide") },
		Passages: func() []outline.Passage { return passages(p.archive.reachable(p.archive.parts[name]).parts) },
	}
}

// extract returns a presentation of one slide. Programs open it only if its master lists the layout, which listLayout
// adds. That list follows from the other parts, so the digest is made without it.
func (p *presentation) extract(slide string, listLayout bool) partSet {
	a, named := p.archive, p.archive.root.Prefixed
	related := func(part, kind string) string {
		if a.parts[part] == nil {
			return ""
		}
		return targetOf(a.parts[part].relations, kind)
	}
	layout := related(slide, "slideLayout")
	master := related(layout, "slideMaster")
	root := xmltree.New(a.root.Name, "xmlns:r", relationshipTypes)
	for _, attr := range a.root.Attrs {
		if strings.HasPrefix(attr.Name, "xmlns") && attr.Name != "xmlns:r" || attr.Name == "rtl" {
			root.Set(attr.Name, attr.Value)
		}
	}
	relations := only(a.mainRelations, "tableStyles")
	list := func(item, kind, target string, attrs ...string) {
		if target != "" {
			root.Append(xmltree.New(named(item + "Lst")).Append(xmltree.New(named(item), append(attrs, "r:id", kind)...)))
			relations = append(relations, relation{id: kind, kind: relationshipTypes + "/" + kind, target: target})
		}
	}
	list("sldMasterId", "slideMaster", master, "id", "2147483648")
	list("notesMasterId", "notesMaster", related(related(slide, "notesSlide"), "notesMaster"))
	list("sldId", "slide", slide, "id", "256")
	for _, setting := range []string{"sldSz", "notesSz", "defaultTextStyle"} {
		root.Append(a.root.Child(setting).Clone(nil))
	}
	if theme := related(master, "theme"); theme != "" {
		relations = append(relations, relation{id: "theme", kind: relationshipTypes + "/theme", target: theme})
	}
	given := []*officePart{a.newPart(a.main, root, relations, func(r relation) bool { return r.is("theme") || a.parts[slide].hasTable }), a.parts[slide]}
	given[0].contentType = "application/vnd.openxmlformats-officedocument.presentationml.presentation.main+xml"
	if listLayout && master != "" {
		listing := *a.parts[master]
		id := relationID(len(listing.relations))
		listing.relations = append(slices.Clip(listing.relations), relation{id: id, kind: relationshipTypes + "/slideLayout", target: layout})
		listing.data = func() []byte {
			layouts := xmltree.New(named("sldLayoutIdLst"))
			empty := layouts.AppendMarkup(nil, false)
			layouts.Append(xmltree.New(named("sldLayoutId"), "id", "2147483649", "xmlns:r", relationshipTypes, "r:id", id))
			return bytes.Replace(a.parts[master].data(), empty, layouts.AppendMarkup(nil, false), 1)
		}
		given = append(given, &listing)
	}
	return a.reachable(given...)
}

// damagePptx changes the text of slides, with their notes and charts.
func damagePptx(t outline.Target) []outline.Damage {
	p := t.Outline.(*presentation)
	return p.archive.damages(func(change func(string) string) map[string]*xmltree.Element {
		changed := map[string]*xmltree.Element{}
		for selector, slide := range p.slides {
			if wanted := t.Node.Where().Selector; wanted != "" && wanted != selector {
				continue
			}
			for _, r := range append([]relation{{kind: "notesSlide", target: slide}}, p.archive.parts[slide].relations...) {
				trial := *p.archive // A failure must not spread to the archive, which is shared.
				if root := trial.tree(r.target, nil); trial.err == nil && r.is("notesSlide chart") {
					changeText(change, root)
					changed[r.target] = root
				}
			}
		}
		return changed
	})
}
