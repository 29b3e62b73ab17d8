package region

import (
	"iter"
	"slices"
	"strings"

	"revalidate/depgraph"
)

// maxElements bounds the memory that a tree of XML or HTML takes.
const maxElements = 2_000_000

// element is a node of XML or HTML. Names keep their prefixes as written.
type element struct {
	// name is textNode, rawNode, or that of a tag.
	name  string
	attrs []attribute // sorted by name
	kids  []*element
	text  string
	at    depgraph.Span
}

type attribute struct{ name, value string }

const (
	textNode = ""
	// rawNode is written as it stands: a comment, a doctype, or the text of a script.
	rawNode = "!"
)

// tag returns an element with attributes, given as names and values in turn.
func tag(name string, attrs ...string) *element {
	e := &element{name: name}
	for pair := range slices.Chunk(attrs, 2) {
		e.set(pair[0], pair[1])
	}
	return e
}

// with appends the children that are not nil.
func (e *element) with(kids ...*element) *element {
	for _, kid := range kids {
		if kid != nil {
			e.kids = append(e.kids, kid)
		}
	}
	return e
}

func (e *element) withText(text string) *element { return e.with(&element{text: text}) }

// shell returns a copy of e without its children.
func (e *element) shell() *element {
	return &element{name: e.name, attrs: slices.Clone(e.attrs), text: e.text}
}

// clone returns a deep copy of e, which may be nil. If visit is set, it gets each copied element before its children.
func (e *element) clone(visit func(*element)) *element {
	if e == nil {
		return nil
	}
	copied := e.shell()
	if visit != nil {
		visit(copied)
	}
	for _, kid := range e.kids {
		copied.with(kid.clone(visit))
	}
	return copied
}

func (e *element) isTag() bool { return e.name != textNode && e.name != rawNode }

func localName(name string) string { return name[strings.IndexByte(name, ':')+1:] }

func (e *element) local() string { return localName(e.name) }

// sibling returns a name with the prefix that e has.
func (e *element) sibling(local string) string { return strings.TrimSuffix(e.name, e.local()) + local }

// attr returns the value of the first attribute with this local name. A nil element has none.
func (e *element) attr(local string) string {
	if e != nil {
		for _, a := range e.attrs {
			if localName(a.name) == local {
				return a.value
			}
		}
	}
	return ""
}

func (e *element) set(name, value string) {
	i, found := slices.BinarySearchFunc(e.attrs, name, func(a attribute, name string) int { return strings.Compare(a.name, name) })
	if !found {
		e.attrs = slices.Insert(e.attrs, i, attribute{name: name})
	}
	e.attrs[i].value = value
}

// change gives a new value to the attributes with this local name.
func (e *element) change(local, value string) {
	for i, a := range e.attrs {
		if localName(a.name) == local {
			e.attrs[i].value = value
		}
	}
}

func (e *element) sortAttrs() {
	slices.SortStableFunc(e.attrs, func(a, b attribute) int { return strings.Compare(a.name, b.name) })
}

// child follows local names down from e, and returns nil if one is missing.
func (e *element) child(path ...string) *element {
	for _, local := range path {
		if e == nil {
			break
		}
		i := slices.IndexFunc(e.kids, func(kid *element) bool { return kid.local() == local })
		if i < 0 {
			return nil
		}
		e = e.kids[i]
	}
	return e
}

// all yields e and everything below it, in document order.
func (e *element) all() iter.Seq[*element] {
	return func(yield func(*element) bool) { _ = e == nil || e.walk(yield) }
}

func (e *element) walk(yield func(*element) bool) bool {
	return yield(e) && !slices.ContainsFunc(e.kids, func(kid *element) bool { return !kid.walk(yield) })
}

// named yields the elements with this local name, at or below e.
func (e *element) named(local string) iter.Seq[*element] {
	return func(yield func(*element) bool) {
		for found := range e.all() {
			if found.local() == local && !yield(found) {
				return
			}
		}
	}
}

// content returns all the character data below e.
func (e *element) content() string {
	if e != nil && len(e.kids) == 1 && e.kids[0].name == textNode {
		return e.kids[0].text
	}
	var text strings.Builder
	for found := range e.named(textNode) {
		text.WriteString(found.text)
	}
	return text.String()
}

// appendMarkup writes e in one spelling. In HTML, void elements have no end tag.
func (e *element) appendMarkup(out []byte, html bool) []byte {
	switch e.name {
	case textNode:
		return appendEscaped(out, e.text, false)
	case rawNode:
		return append(out, e.text...)
	}
	out = append(append(out, '<'), e.name...)
	for _, a := range e.attrs {
		out = append(append(append(out, ' '), a.name...), `="`...)
		out = append(appendEscaped(out, a.value, true), '"')
	}
	if len(e.kids) == 0 && (!html || among(voidElements, e.name)) {
		return append(out, "/>"...)
	}
	out = append(out, '>')
	for _, kid := range e.kids {
		out = kid.appendMarkup(out, html)
	}
	return append(append(append(out, "</"...), e.name...), '>')
}

func appendEscaped(out []byte, text string, quoted bool) []byte {
	for i := range len(text) {
		switch c := text[i]; {
		case c == '&':
			out = append(out, "&amp;"...)
		case c == '<':
			out = append(out, "&lt;"...)
		case c == '>':
			out = append(out, "&gt;"...)
		case c == '\r':
			out = append(out, "&#13;"...)
		case quoted && c == '"':
			out = append(out, "&quot;"...)
		case quoted && c == '\n':
			out = append(out, "&#10;"...)
		default:
			out = append(out, c)
		}
	}
	return out
}

// among reports whether word is in a list separated by spaces.
func among(list, word string) bool {
	for list != "" {
		var next string
		if next, list, _ = strings.Cut(list, " "); next == word {
			return true
		}
	}
	return false
}
