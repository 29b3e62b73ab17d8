package region

import (
	"bytes"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region/markup"
	"revalidate/internal/region/outline"
)

// Links returns the links, pictures, footnotes and citations of a region. Regions with equal digests have the same
// links, apart from their line numbers.
func (d *Document) Links(r Region) ([]Link, error) {
	if c, ok := r.node.(*outline.Computed); ok && c.Links != nil {
		return d.withLines(c.Links(), c.Extent), nil
	}
	if d.format != &markup.Markdown {
		return nil, outline.Errorf(0, "links are found only in Markdown, HTML, SVG, notebooks, docx and pptx")
	}
	// A section's part includes the definitions that it uses, so it can be parsed alone. Lines and markers need the
	// whole file.
	src, _ := d.file.Source()              // The region was found in it, so it decodes.
	if r.Spans[0].Start >= len(src.Text) { // The region has no bytes.
		return nil, nil
	}
	markdown, shift, last := src.Text, 0, r.EndLine
	if r.Kind == "section" {
		markdown, shift, last = d.Part(r), r.StartLine-1, r.StartLine+bytes.Count(d.Text(r), []byte("\n"))-1
	} else if strings.HasSuffix(r.Selector, outline.OwnSuffix) && r.Kind == "file" {
		markdown, shift = d.Part(r), src.Line(src.Trim(r.Spans[0]).Start)-1
		last = shift + bytes.Count(d.Text(r), []byte("\n"))
	}
	links, err := markup.MarkdownLinks(markdown)
	for i := range links {
		links[i].Line += shift
	}
	return slices.DeleteFunc(links, func(l Link) bool { return l.Line < r.StartLine || l.Line > last }), err
}

// withLines sets the line of each link, in file order, by searching a span of the text for its target.
func (d *Document) withLines(links []Link, within depgraph.Span) []Link {
	src, err := d.file.Source()
	for i, misses := 0, 0; err == nil && i < len(links) && misses < 100; i++ {
		if at := bytes.Index(src.Text[within.Start:min(within.End, len(src.Text))], []byte(links[i].Target)); at >= 0 && links[i].Target != "" {
			links[i].Line, within.Start = src.Line(within.Start+at), within.Start+at+len(links[i].Target)
		} else {
			misses++
		}
	}
	return links
}

// Anchors returns the fragments that a browser can jump to in Markdown, HTML or SVG.
func (d *Document) Anchors() ([]string, error) {
	src, err := d.file.Source()
	if err != nil {
		return nil, err
	}
	if d.format != &markup.Markdown {
		return markup.HTMLAnchors(src.Text), nil
	}
	o, err := d.outline()
	if err != nil {
		return nil, err
	}
	return markup.MarkdownAnchors(src, o)
}

// LinkingOf returns what a fragment means in a link to a file of this name: [ToAnchors], [ToRegions] or zero.
func LinkingOf(name, fragment string) outline.Linking {
	switch links := tableFormat(name).Linking; {
	case links == outline.ToAnchors:
		return outline.ToAnchors
	case links == outline.ToRegions || IsLines(fragment) || links == outline.ToPointers && strings.HasPrefix(fragment, "/"):
		return outline.ToRegions
	}
	return 0
}
