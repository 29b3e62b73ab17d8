package region

import (
	"bytes"
	"path"
	"strings"
)

// appendOfficeText appends the text of paragraphs, a line each, with the cells of a table's row between tabs.
func appendOfficeText(out []byte, e *element) []byte {
	start := len(out)
	switch e.local() {
	case "t", "v":
		return append(out, e.content()...)
	case "pPr", "rPr", "del", "moveFrom", "Fallback", "fld":
		return out
	case "tab":
		return append(out, '\t')
	case "br", "cr":
		return append(out, '\n')
	case "noBreakHyphen":
		return append(out, '-')
	}
	for _, kid := range e.kids {
		out = appendOfficeText(out, kid)
	}
	switch e.local() {
	case "tc", "pt":
		out = append(out[:start], append(bytes.ReplaceAll(bytes.TrimSpace(out[start:]), []byte("\n"), []byte(" ")), '\t')...)
	case "p", "tr", "strCache", "numCache":
		if out = out[:start+len(bytes.TrimRight(out[start:], "\t"))]; len(out) > start {
			out = endLine(out)
		}
	}
	return out
}

// text returns the text of the charts and diagrams in a bundle, and of its other parts whose types end in these words.
func (b bundle) text(kinds string) (text []byte) {
	for _, p := range b.parts {
		if among(kinds+" chart diagramData", strings.TrimSuffix(strings.TrimPrefix(path.Ext(p.contentType), "."), "+xml")) {
			if document, err := readXML(bytes.NewReader(p.data()), 0, nil); err == nil {
				text = appendOfficeText(text, document)
			}
		}
	}
	return text
}

// harmOfficeText changes the text and the values below some elements.
func harmOfficeText(change func(string) string, roots ...*element) {
	for _, root := range roots {
		for e := range root.all() {
			if among("t v", e.local()) {
				e.kids = []*element{{text: change(e.content())}}
			}
		}
	}
}

// officeHarms returns the file with the parts that spoil gives, for each way of changing text.
func (a *archive) officeHarms(spoil func(change func(string) string) map[string]*element) []harm {
	return []harm{
		{what: "words and numbers garbled", data: a.rewritten(spoil(otherCell))},
		{what: "text removed", data: a.rewritten(spoil(func(string) string { return "" }))},
	}
}
