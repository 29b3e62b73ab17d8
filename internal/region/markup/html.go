package markup

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
)

// eachTag calls visit with each start tag in some HTML, and its offset.
func eachTag(markup []byte, visit func(e *xmltree.Element, offset int)) {
	if len(markup) == 0 {
		return
	}
	z := html.NewTokenizer(bytes.NewReader(markup))
	for offset := 0; z.Next() != html.ErrorToken; {
		size := len(z.Raw())
		if t := z.Token(); t.Type == html.StartTagToken || t.Type == html.SelfClosingTagToken {
			e := &xmltree.Element{Name: t.Data}
			for _, a := range t.Attr {
				e.Attrs = append(e.Attrs, xmltree.Attribute{Name: a.Key, Value: a.Val})
			}
			visit(e, offset)
		}
		offset += size
	}
}

// linksIn returns the URLs that an element and those below it name.
func linksIn(top *xmltree.Element) (links []outline.Link) {
	for e := range top.All() {
		for _, a := range e.Attrs {
			switch name := xmltree.LocalName(a.Name); {
			case e.Name == "base" || strings.TrimSpace(a.Value) == "":
			case outline.InList("href src poster", name) || name == "data" && e.Name == "object":
				links = append(links, outline.Link{Target: strings.TrimSpace(a.Value)})
			case name == "srcset" && !strings.Contains(a.Value, ":"):
				for candidate := range strings.SplitSeq(a.Value, ",") {
					if words := strings.Fields(candidate); len(words) > 0 {
						links = append(links, outline.Link{Target: words[0]})
					}
				}
			}
		}
	}
	return links
}

// offsetAttribute carries the offset of a tag through the parser, which does not keep offsets.
const offsetAttribute = "data-revalidate-offset"

// parseHTML builds the tree that a browser would, including the end tags that HTML implies.
func parseHTML(src *outline.Source) (outline.Outline, error) {
	if outline.Sniff(src.Text) != "" {
		return nil, outline.WrongType(src.Text, "HTML")
	}
	if 2*bytes.Count(src.Text, []byte("<")) > xmltree.MaxElements {
		return nil, xmltree.TooManyElements()
	}
	marked, ends := markTags(src.Text)
	parsed, err := html.ParseWithOptions(bytes.NewReader(marked), html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, outline.LimitErrorf(0, "%v", err)
	}
	top, err := fromHTML(parsed, ends, 0)
	if err != nil {
		return nil, err
	}
	return newElementOutline(src, top, true), nil
}

// markTags adds [offsetAttribute] to each tag that has an id, and returns where each element ends, by its start.
func markTags(text []byte) (marked []byte, ends map[int]int) {
	type opened struct {
		name  string
		start int
	}
	var open []opened
	ends = map[int]int{}
	z := html.NewTokenizer(bytes.NewReader(text))
	for end := 0; ; {
		kind := z.Next()
		if kind == html.ErrorToken {
			for _, o := range open {
				ends[o.start] = end
			}
			return append(marked, text[end:]...), ends
		}
		start := end
		end += len(z.Raw())
		rawName, more := z.TagName()
		name, hasID := string(rawName), false
		for more && kind != html.EndTagToken {
			var key []byte
			key, _, more = z.TagAttr()
			hasID = hasID || string(key) == "id"
		}
		if cut := start + 1 + len(name); hasID && cut < end {
			marked = append(fmt.Appendf(append(marked, text[start:cut]...), ` %s="%d" `, offsetAttribute, start), text[cut:end]...)
		} else {
			marked = append(marked, text[start:end]...)
		}
		// This stack only finds where elements end. The parser decides what they contain.
		closes := kind == html.EndTagToken || kind == html.StartTagToken && outline.InList("p li dt dd td th tr option", name) && len(open) > 0 && open[len(open)-1].name == name
		for i := len(open) - 1; closes && i >= max(0, len(open)-outline.MaxDepth); i-- {
			if open[i].name == name {
				for _, o := range open[i:] {
					ends[o.start] = start
				}
				if kind == html.EndTagToken {
					ends[open[i].start] = end
				}
				open, closes = open[:i], false
			}
		}
		switch {
		case kind == html.SelfClosingTagToken || kind == html.StartTagToken && outline.InList(xmltree.VoidElements, name):
			ends[start] = end
		case kind == html.StartTagToken:
			open = append(open, opened{name, start})
		}
		if name == "noscript" {
			z.NextIsNotRawText()
		}
	}
}

// fromHTML converts the parser's tree, and gives each element with an id its span.
func fromHTML(n *html.Node, ends map[int]int, depth int) (*xmltree.Element, error) {
	e := &xmltree.Element{Name: n.Data}
	switch n.Type {
	case html.DocumentNode:
		e.Name = "document"
	case html.TextNode:
		if e.Name, e.Text = xmltree.TextName, n.Data; n.Parent.Namespace == "" && outline.InList("script style", n.Parent.Data) {
			e.Name = xmltree.RawName
		}
	case html.CommentNode:
		e.Name, e.Text = xmltree.RawName, "<!--"+n.Data+"-->"
	case html.DoctypeNode:
		var doctype strings.Builder
		_ = html.Render(&doctype, n) // Writing to a strings.Builder cannot fail.
		return &xmltree.Element{Name: xmltree.RawName, Text: doctype.String()}, nil
	}
	if depth > outline.MaxDepth {
		return nil, outline.TooDeep(0)
	}
	for _, a := range n.Attr {
		if a.Key != offsetAttribute {
			e.Attrs = append(e.Attrs, xmltree.Attribute{Name: strings.TrimPrefix(a.Namespace+":"+a.Key, ":"), Value: a.Val})
		} else if start, err := strconv.Atoi(a.Val); err == nil && ends[start] > start {
			e.Span = outline.Span(start, ends[start])
		}
	}
	e.SortAttrs()
	for child := range n.ChildNodes() {
		child, err := fromHTML(child, ends, depth+1)
		if err != nil {
			return nil, err
		}
		e.Children = append(e.Children, child)
	}
	return e, nil
}

// HTMLAnchors returns the fragments that a browser can jump to in some HTML or SVG.
func HTMLAnchors(markup []byte) (anchors []string) {
	eachTag(markup, func(e *xmltree.Element, _ int) {
		if anchors = append(anchors, idOf(e)); e.Name == "a" {
			anchors = append(anchors, e.Attr("name"))
		}
	})
	return anchors
}
