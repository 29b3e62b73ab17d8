package region

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// offsetAttribute carries a tag's place in the file through the parser, which keeps none.
const offsetAttribute = "data-revalidate-offset"

// parseHTML builds the tree that a browser would, with the ends that it implies.
func parseHTML(src *source) (outline, error) {
	if signatureOf(src.text) != "" {
		return nil, misnamed(src.text, "HTML")
	}
	if 2*bytes.Count(src.text, []byte("<")) > maxElements {
		return nil, tooManyElements()
	}
	marked, ends := markTags(src.text)
	parsed, err := html.ParseWithOptions(bytes.NewReader(marked), html.ParseOptionEnableScripting(false))
	if err != nil {
		return nil, beyondLimit("%v", err)
	}
	top, err := fromHTML(parsed, ends, 0)
	if err != nil {
		return nil, err
	}
	return newMarkupOutline(src, top, true), nil
}

// markTags gives each tag that has an id its offset, and returns where the elements that begin there end.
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
		// This only places the elements. What they hold is for the parser to say.
		closes := kind == html.EndTagToken || kind == html.StartTagToken && among("p li dt dd td th tr option", name) && len(open) > 0 && open[len(open)-1].name == name
		for i := len(open) - 1; closes && i >= max(0, len(open)-maxDepth); i-- {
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
		case kind == html.SelfClosingTagToken || kind == html.StartTagToken && among(voidElements, name):
			ends[start] = end
		case kind == html.StartTagToken:
			open = append(open, opened{name, start})
		}
		if name == "noscript" {
			z.NextIsNotRawText()
		}
	}
}

const voidElements = "area base br col embed hr img input link meta source track wbr"

func fromHTML(n *html.Node, ends map[int]int, depth int) (*element, error) {
	e := &element{name: n.Data}
	switch n.Type {
	case html.DocumentNode:
		e.name = "document"
	case html.TextNode:
		if e.name, e.text = textNode, n.Data; n.Parent.Namespace == "" && among("script style", n.Parent.Data) {
			e.name = rawNode
		}
	case html.CommentNode:
		e.name, e.text = rawNode, "<!--"+n.Data+"-->"
	case html.DoctypeNode:
		var doctype strings.Builder
		_ = html.Render(&doctype, n) // a strings.Builder takes all
		return &element{name: rawNode, text: doctype.String()}, nil
	}
	if depth > maxDepth {
		return nil, tooDeep(0)
	}
	for _, a := range n.Attr {
		if a.Key != offsetAttribute {
			e.attrs = append(e.attrs, attribute{strings.TrimPrefix(a.Namespace+":"+a.Key, ":"), a.Val})
		} else if start, err := strconv.Atoi(a.Val); err == nil && ends[start] > start {
			e.at = span(start, ends[start])
		}
	}
	e.sortAttrs()
	for child := range n.ChildNodes() {
		kid, err := fromHTML(child, ends, depth+1)
		if err != nil {
			return nil, err
		}
		e.kids = append(e.kids, kid)
	}
	return e, nil
}
