package office

import (
	"bytes"
	"path"
	"slices"
	"strconv"
	"strings"

	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
)

// normalized applies [normalize] to the root element of a part, and returns it.
func normalized(root *xmltree.Element) *xmltree.Element {
	normalize(root, map[string]string{})
	return root
}

// normalize removes what programs write differently at each save: editing history, proofing marks, random ids and the
// results of date and slide number fields. axes renumbers the ids of chart axes in order.
func normalize(e *xmltree.Element, axes map[string]string) {
	e.Attrs = slices.DeleteFunc(e.Attrs, func(a xmltree.Attribute) bool {
		name := xmltree.LocalName(a.Name)
		return strings.HasPrefix(name, "rsid") || outline.InList("paraId textId anchorId editId durableId uid dirty err smtClean", name) || a.Name == "xml:space"
	})
	e.Children = slices.DeleteFunc(e.Children, func(child *xmltree.Element) bool {
		return child.Name == xmltree.TextName && len(e.Children) > 1 && strings.TrimSpace(child.Text) == "" ||
			outline.InList("proofErr lastRenderedPageBreak rsid rsids nsid tmpl latentStyles", child.LocalName()) || child.Attr("name") == "_GoBack" || child.LocalName() == "bookmarkEnd" ||
			child.LocalName() == "ext" && (child.Child("creationId") != nil || child.Child("modId") != nil || child.Child("uniqueId") != nil)
	})
	switch e.LocalName() {
	case "axId", "crossAx":
		if axes[e.Attr("val")] == "" {
			axes[e.Attr("val")] = strconv.Itoa(len(axes) + 1)
		}
		e.Replace("val", axes[e.Attr("val")])
	case "fld":
		e.Replace("id", "{00000000-0000-0000-0000-000000000000}")
		if t := e.Child("t"); t != nil && (e.Attr("type") == "slidenum" || strings.HasPrefix(e.Attr("type"), "datetime")) {
			t.Children = nil
		}
	}
	children := e.Children
	e.Children = children[:0]
	for _, child := range children {
		normalize(child, axes)
		if n := len(e.Children); (child.LocalName() != "extLst" || len(child.Children) > 0) && (n == 0 || !joinRuns(e.Children[n-1], child)) {
			e.Children = append(e.Children, child)
		}
	}
	if outline.InList("w:t w:instrText w:delText", e.Name) {
		e.Set("xml:space", "preserve")
	}
}

// joinRuns moves the text of a run into the one before if their formatting is equal. Editors split runs anywhere.
func joinRuns(first, second *xmltree.Element) bool {
	properties := func(run *xmltree.Element) (string, bool) {
		n := len(run.Children)
		if run.LocalName() != "r" || n == 0 || n > 2 || run.Children[n-1].LocalName() != "t" || n == 2 && run.Children[0].LocalName() != "rPr" {
			return "", false
		}
		if n == 1 || len(run.Children[0].Children)+len(run.Children[0].Attrs) == 0 {
			return "", true
		}
		return string(run.Children[0].AppendMarkup(nil, false)), true
	}
	a, plain := properties(first)
	if !plain {
		return false
	}
	b, plain := properties(second)
	if plain && a == b {
		first.Child("t").Append(second.Child("t").Children...)
	}
	return plain && a == b
}

// appendText appends the text of paragraphs, a line each, with the cells of a table's row between tabs.
func appendText(out []byte, e *xmltree.Element) []byte {
	start := len(out)
	switch e.LocalName() {
	case "t", "v":
		return append(out, e.Content()...)
	case "pPr", "rPr", "del", "moveFrom", "Fallback", "fld":
		return out
	case "tab":
		return append(out, '\t')
	case "br", "cr":
		return append(out, '\n')
	case "noBreakHyphen":
		return append(out, '-')
	}
	for _, child := range e.Children {
		out = appendText(out, child)
	}
	switch e.LocalName() {
	case "tc", "pt":
		out = append(out[:start], append(bytes.ReplaceAll(bytes.TrimSpace(out[start:]), []byte("\n"), []byte(" ")), '\t')...)
	case "p", "tr", "strCache", "numCache":
		if out = out[:start+len(bytes.TrimRight(out[start:], "\t"))]; len(out) > start {
			out = outline.EndLine(out)
		}
	}
	return out
}

// text returns the text of the charts and diagrams, and of the parts whose content types end in one of the kinds.
func (s partSet) text(kinds string) (text []byte) {
	for _, p := range s.parts {
		if outline.InList(kinds+" chart diagramData", strings.TrimSuffix(strings.TrimPrefix(path.Ext(p.contentType), "."), "+xml")) {
			if document, err := xmltree.Read(bytes.NewReader(p.data()), 0, nil); err == nil {
				text = appendText(text, document)
			}
		}
	}
	return text
}

// changeText applies change to the text and the values below some elements.
func changeText(change func(string) string, roots ...*xmltree.Element) {
	for _, root := range roots {
		for e := range root.All() {
			if outline.InList("t v", e.LocalName()) {
				e.Children = []*xmltree.Element{{Text: change(e.Content())}}
			}
		}
	}
}

// damages returns a damaged file for each way of changing text. damage returns the parts that it changed.
func (a *archive) damages(damage func(change func(string) string) map[string]*xmltree.Element) []outline.Damage {
	return []outline.Damage{
		{What: "words and numbers garbled", Data: a.rewritten(damage(outline.ScrambleCell))},
		{What: "text removed", Data: a.rewritten(damage(func(string) string { return "" }))},
	}
}
