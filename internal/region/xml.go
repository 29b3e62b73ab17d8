package region

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"strings"
)

func parseXML(src *source) (outline, error) {
	if signatureOf(src.text) != "" {
		return nil, misnamed(src.text, "XML")
	}
	top, err := readXML(bytes.NewReader(src.text), bytes.Count(src.text, []byte("&")), nil)
	if err != nil {
		return nil, err
	}
	return newMarkupOutline(src, top, false), nil
}

// xmlReader builds a tree. It opens nothing that the XML names.
type xmlReader struct {
	*xml.Decoder
	// input runs dry when too many bytes are held, and held counts the nodes.
	input *io.LimitedReader
	held  int
	// open has the document first, and heldBefore the count at the start of each element.
	open       []*element
	heldBefore []int
	pending    []byte
}

// readXML returns a node whose children are the root element and what stands around it. ampersands bounds
// how often an entity may be used. If take is set, it is offered each complete element; one that it
// takes is left out of the tree and counts towards no limit, so a long file can be read in little memory.
func readXML(r io.Reader, ampersands int, take func(*element) (bool, error)) (*element, error) {
	x := &xmlReader{input: &io.LimitedReader{R: r, N: 2 * MaxSize}, open: []*element{{name: "document"}}}
	x.Decoder = xml.NewDecoder(x.input)
	x.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
		start := int(x.InputOffset())
		token, err := x.RawToken()
		if err != nil {
			return x.open[0], x.ended(err)
		}
		switch t := token.(type) {
		case xml.CharData:
			x.pending = append(x.pending, t...)
		case xml.StartElement:
			err = x.begin(t, start)
		case xml.EndElement:
			err = x.end(prefixed(t.Name), take)
		case xml.Comment:
			x.add(&element{name: rawNode, text: "<!--" + string(t) + "-->"})
		case xml.ProcInst:
			if t.Target != "xml" {
				x.add(&element{name: rawNode, text: "<?" + t.Target + " " + string(t.Inst) + "?>"})
			}
		case xml.Directive:
			x.add(&element{name: rawNode, text: "<!" + string(t) + ">"})
			err = x.declare(t, ampersands)
		}
		if err == nil && x.held > maxElements {
			err = tooManyElements()
		}
		if err != nil {
			return nil, err
		}
	}
}

func tooManyElements() error {
	return beyondLimit("more than %d million elements, attributes and texts", maxElements/1_000_000)
}

func prefixed(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

func (x *xmlReader) invalid(format string, args ...any) error {
	line, _ := x.InputPos()
	return &SyntaxError{line, "invalid XML: " + brief(fmt.Sprintf(format, args...))}
}

// add appends the pending text and then e, unless that is nil, to the innermost open element.
func (x *xmlReader) add(e *element) {
	parent := x.open[len(x.open)-1]
	if len(x.pending) > 0 && (len(x.open) > 1 || !isBlank(x.pending)) {
		parent.withText(string(x.pending))
		x.held++
	}
	if x.pending = x.pending[:0]; e != nil {
		parent.kids = append(parent.kids, e)
		x.held += 1 + len(e.attrs)
	}
}

func (x *xmlReader) begin(t xml.StartElement, start int) error {
	if len(x.open) > maxDepth {
		line, _ := x.InputPos()
		return tooDeep(line)
	}
	e := &element{name: prefixed(t.Name), attrs: make([]attribute, len(t.Attr)), at: span(start, start)}
	for i, a := range t.Attr {
		e.attrs[i] = attribute{prefixed(a.Name), a.Value}
	}
	e.sortAttrs()
	x.heldBefore = append(x.heldBefore, x.held)
	x.add(e)
	x.open = append(x.open, e)
	return nil
}

func (x *xmlReader) end(name string, take func(*element) (bool, error)) error {
	depth := len(x.open) - 1
	e := x.open[depth]
	if depth == 0 {
		return x.invalid("</%s> closes nothing", name)
	} else if e.name != name {
		return x.invalid("<%s> is closed by </%s>", e.name, name)
	}
	x.add(nil)
	before := x.heldBefore[depth-1]
	e.at.End, x.open, x.heldBefore = int(x.InputOffset()), x.open[:depth], x.heldBefore[:depth-1]
	if take == nil {
		return nil
	}
	taken, err := take(e)
	if parent := x.open[depth-1]; taken {
		parent.kids = parent.kids[:len(parent.kids)-1]
		if n := len(parent.kids); n > 0 && parent.kids[n-1].name == textNode {
			parent.kids = parent.kids[:n-1]
		}
		x.held, x.input.N = before, x.input.N+int64(e.at.End-e.at.Start)
	}
	return err
}

// declare takes in the entities that a doctype spells out. They stand for plain text, and are not expanded further.
func (x *xmlReader) declare(doctype []byte, ampersands int) error {
	if x.Entity != nil {
		return nil
	}
	x.Entity = maps.Clone(xml.HTMLEntity)
	for _, m := range regexp.MustCompile(`<!ENTITY\s+([^\s%]+)\s+("[^"]*"|'[^']*')`).FindAllSubmatch(doctype, -1) {
		if ampersands < 0 || len(m[2])*ampersands > MaxSize {
			return beyondLimit("its entities could expand to more than %d MiB", MaxSize>>20)
		}
		x.Entity[string(m[1])] = string(m[2][1 : len(m[2])-1])
	}
	return nil
}

// ended returns nil if err is the end of a complete document.
func (x *xmlReader) ended(err error) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch x.add(nil); {
	case x.input.N <= 0:
		return beyondLimit("more than %d MiB of XML would have to be held at once", 2*MaxSize>>20)
	case errors.Is(err, io.EOF) && len(x.open) > 1, isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		return x.invalid("the file is cut short inside <%s>", x.open[len(x.open)-1].name)
	case isSyntax && strings.HasPrefix(syntax.Msg, "invalid character entity"):
		return x.invalid("%s; write & as &amp;, and note that external entities are never fetched", syntax.Msg)
	case isSyntax:
		return x.invalid("%s", syntax.Msg)
	case !errors.Is(err, io.EOF):
		return x.invalid("%v", err)
	case rootElement(x.open[0]) == nil:
		return x.invalid("there is no element")
	}
	return nil
}

func rootElement(document *element) *element {
	for _, kid := range document.kids {
		if kid.isTag() {
			return kid
		}
	}
	return nil
}
