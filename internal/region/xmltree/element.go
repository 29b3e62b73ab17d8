// Package xmltree reads, edits and writes trees of XML or HTML elements for the markup and Office formats. It touches
// no file, clock or variable, and opens nothing that the XML names.
package xmltree

import (
	"iter"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

// MaxElements limits the memory that a tree of XML or HTML takes.
const MaxElements = 2_000_000

// Element is a node of XML or HTML. Names keep their prefixes as written.
type Element struct {
	// Name is TextName, RawName, or the name of a tag.
	Name     string
	Attrs    []Attribute // They are sorted by name.
	Children []*Element
	Text     string
	Span     depgraph.Span
}

// Attribute has its name with any prefix, and its value unescaped.
type Attribute struct{ Name, Value string }

const (
	// TextName is the name of character data.
	TextName = ""
	// RawName is the name of a node that is written without escaping: a comment, a doctype, or the text of a script.
	RawName = "!"
)

// New returns an element with attributes, given as names and values in turn.
func New(name string, attrs ...string) *Element {
	e := &Element{Name: name}
	for pair := range slices.Chunk(attrs, 2) {
		e.Set(pair[0], pair[1])
	}
	return e
}

// Append appends the children that are not nil.
func (e *Element) Append(children ...*Element) *Element {
	for _, child := range children {
		if child != nil {
			e.Children = append(e.Children, child)
		}
	}
	return e
}

// AppendText appends character data.
func (e *Element) AppendText(text string) *Element { return e.Append(&Element{Text: text}) }

// WithoutChildren returns a copy of e without its children.
func (e *Element) WithoutChildren() *Element {
	return &Element{Name: e.Name, Attrs: slices.Clone(e.Attrs), Text: e.Text}
}

// Clone returns a deep copy of e, which may be nil. If visit is set, it gets each copied element before its children.
func (e *Element) Clone(visit func(*Element)) *Element {
	if e == nil {
		return nil
	}
	copied := e.WithoutChildren()
	if visit != nil {
		visit(copied)
	}
	for _, child := range e.Children {
		copied.Append(child.Clone(visit))
	}
	return copied
}

// IsTag reports whether e is neither character data nor raw.
func (e *Element) IsTag() bool { return e.Name != TextName && e.Name != RawName }

// LocalName returns a name without its prefix.
func LocalName(name string) string { return name[strings.IndexByte(name, ':')+1:] }

// LocalName returns the name of e without its prefix.
func (e *Element) LocalName() string { return LocalName(e.Name) }

// Prefixed returns a local name with the prefix that e has.
func (e *Element) Prefixed(local string) string {
	return strings.TrimSuffix(e.Name, e.LocalName()) + local
}

// Attr returns the value of the first attribute with this local name. A nil element has none.
func (e *Element) Attr(local string) string {
	if e != nil {
		for _, a := range e.Attrs {
			if LocalName(a.Name) == local {
				return a.Value
			}
		}
	}
	return ""
}

// Set sets the attribute with this full name, and adds it if there is none.
func (e *Element) Set(name, value string) {
	i, found := slices.BinarySearchFunc(e.Attrs, name, func(a Attribute, name string) int { return strings.Compare(a.Name, name) })
	if !found {
		e.Attrs = slices.Insert(e.Attrs, i, Attribute{Name: name})
	}
	e.Attrs[i].Value = value
}

// Replace sets the existing attributes that have this local name.
func (e *Element) Replace(local, value string) {
	for i, a := range e.Attrs {
		if LocalName(a.Name) == local {
			e.Attrs[i].Value = value
		}
	}
}

// SortAttrs restores the order of the attributes after some were appended.
func (e *Element) SortAttrs() {
	slices.SortStableFunc(e.Attrs, func(a, b Attribute) int { return strings.Compare(a.Name, b.Name) })
}

// Child follows local names down from e, and returns nil if one is missing.
func (e *Element) Child(path ...string) *Element {
	for _, local := range path {
		if e == nil {
			break
		}
		i := slices.IndexFunc(e.Children, func(child *Element) bool { return child.LocalName() == local })
		if i < 0 {
			return nil
		}
		e = e.Children[i]
	}
	return e
}

// All yields e and everything below it, in document order.
func (e *Element) All() iter.Seq[*Element] {
	return func(yield func(*Element) bool) { _ = e == nil || e.walk(yield) }
}

func (e *Element) walk(yield func(*Element) bool) bool {
	return yield(e) && !slices.ContainsFunc(e.Children, func(child *Element) bool { return !child.walk(yield) })
}

// Named yields the elements with this local name, at or below e.
func (e *Element) Named(local string) iter.Seq[*Element] {
	return func(yield func(*Element) bool) {
		for found := range e.All() {
			if found.LocalName() == local && !yield(found) {
				return
			}
		}
	}
}

// Content returns all the character data below e.
func (e *Element) Content() string {
	if e != nil && len(e.Children) == 1 && e.Children[0].Name == TextName {
		return e.Children[0].Text
	}
	var text strings.Builder
	for found := range e.Named(TextName) {
		text.WriteString(found.Text)
	}
	return text.String()
}

// AppendMarkup writes e in a canonical form. In HTML, only void elements are self-closing.
func (e *Element) AppendMarkup(out []byte, html bool) []byte {
	switch e.Name {
	case TextName:
		return appendEscaped(out, e.Text, false)
	case RawName:
		return append(out, e.Text...)
	}
	out = append(append(out, '<'), e.Name...)
	for _, a := range e.Attrs {
		out = append(append(append(out, ' '), a.Name...), `="`...)
		out = append(appendEscaped(out, a.Value, true), '"')
	}
	if len(e.Children) == 0 && (!html || outline.InList(VoidElements, e.Name)) {
		return append(out, "/>"...)
	}
	out = append(out, '>')
	for _, child := range e.Children {
		out = child.AppendMarkup(out, html)
	}
	return append(append(append(out, "</"...), e.Name...), '>')
}

// appendEscaped writes character data, or with quoted set the value of an attribute.
func appendEscaped(out []byte, text string, quoted bool) []byte {
	const special = "&<>\r\"\n"
	entities := [...]string{"&amp;", "&lt;", "&gt;", "&#13;", "&quot;", "&#10;"}
	for _, c := range []byte(text) {
		if i := strings.IndexByte(special, c); i >= 0 && (quoted || c != '"' && c != '\n') {
			out = append(out, entities[i]...)
		} else {
			out = append(out, c)
		}
	}
	return out
}

// VoidElements lists the HTML elements that have no content.
const VoidElements = "area base br col embed hr img input link meta source track wbr"
