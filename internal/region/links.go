package region

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"revalidate/depgraph"

	"github.com/yuin/goldmark/ast"
	"golang.org/x/net/html"
)

// Link is a reference that a region makes.
type Link struct {
	// Target is a URL, which may be relative. It is empty if Fault says why the reference leads nowhere.
	Target, Fault string
	// Line is in the file, or 0 if it is not known.
	Line int
}

// Links returns the links, pictures, footnotes and citations of a region. Regions with equal digests have the same, but for their lines.
func (d *Document) Links(r Region) ([]Link, error) {
	if m := madeOf(r); m != nil && m.links != nil {
		return d.placed(m.links(), m.extent), nil
	}
	if !IsMarkdown(d.path) {
		return nil, faultf("links are found only in Markdown, HTML, SVG, notebooks, docx and pptx")
	}
	// A section's part has the definitions that it uses. Lines and markers need the whole file.
	src, _ := d.source() // r was found in it
	markdown, shift, last := src.text, 0, r.EndLine
	if r.Kind == "section" {
		markdown, shift, last = d.Part(r), r.StartLine-1, r.StartLine+bytes.Count(d.Text(r), []byte("\n"))-1
	} else if strings.HasSuffix(r.Selector, ownSuffix) && r.Kind == "file" && len(src.text) > 0 {
		markdown, shift = d.Part(r), src.line(src.trim(r.Spans[0]).Start)-1
		last = shift + bytes.Count(d.Text(r), []byte("\n"))
	}
	links, err := markdownLinks(markdown)
	for i := range links {
		links[i].Line += shift
	}
	return slices.DeleteFunc(links, func(l Link) bool { return l.Line < r.StartLine || l.Line > last }), err
}

// placed gives links, which are in file order, the lines on which their targets are spelled within a stretch.
func (d *Document) placed(links []Link, within depgraph.Span) []Link {
	src, err := d.source()
	for i, misses := 0, 0; err == nil && i < len(links) && misses < 100; i++ {
		if at := bytes.Index(src.text[within.Start:min(within.End, len(src.text))], []byte(links[i].Target)); at >= 0 && links[i].Target != "" {
			links[i].Line, within.Start = src.line(within.Start+at), within.Start+at+len(links[i].Target)
		} else {
			misses++
		}
	}
	return links
}

// IsMarkdown reports whether a file's name says that it is Markdown.
func IsMarkdown(name string) bool {
	return among(".md .markdown .mdown .mkd .mdx", extensionOf(name))
}

func extensionOf(name string) string { return strings.ToLower(path.Ext(name)) }

// Anchors returns the fragments that a browser can jump to in Markdown, HTML or SVG.
func (d *Document) Anchors() ([]string, error) {
	src, err := d.source()
	if err != nil {
		return nil, err
	}
	var anchors []string
	fromTags := func(markup []byte) {
		eachTag(markup, func(e *element, _ int) {
			if anchors = append(anchors, idOf(e)); e.name == "a" {
				anchors = append(anchors, e.attr("name"))
			}
		})
	}
	if !IsMarkdown(d.path) {
		fromTags(src.text)
		return anchors, nil
	}
	o, err := d.outline()
	if err != nil {
		return nil, err
	}
	for _, n := range appendDescendants(nil, o.root()) {
		anchors = append(anchors, n.where().selector)
	}
	err = walkMarkdown(src, nil, func(_ ast.Node, _ int, markup []byte) { fromTags(markup) })
	return anchors, err
}

// eachTag calls visit with each start tag in some HTML, and its offset.
func eachTag(markup []byte, visit func(e *element, offset int)) {
	if len(markup) == 0 {
		return
	}
	z := html.NewTokenizer(bytes.NewReader(markup))
	for offset := 0; z.Next() != html.ErrorToken; {
		size := len(z.Raw())
		if t := z.Token(); t.Type == html.StartTagToken || t.Type == html.SelfClosingTagToken {
			e := &element{name: t.Data}
			for _, a := range t.Attr {
				e.attrs = append(e.attrs, attribute{a.Key, a.Val})
			}
			visit(e, offset)
		}
		offset += size
	}
}

// linksIn returns the URLs that an element and those below it name.
func linksIn(top *element) (links []Link) {
	for e := range top.all() {
		for _, a := range e.attrs {
			switch name := localName(a.name); {
			case e.name == "base" || strings.TrimSpace(a.value) == "":
			case among("href src poster", name) || name == "data" && e.name == "object":
				links = append(links, Link{Target: strings.TrimSpace(a.value)})
			case name == "srcset" && !strings.Contains(a.value, ":"):
				for candidate := range strings.SplitSeq(a.value, ",") {
					if words := strings.Fields(candidate); len(words) > 0 {
						links = append(links, Link{Target: words[0]})
					}
				}
			}
		}
	}
	return links
}
