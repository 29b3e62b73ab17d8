package region

import (
	"cmp"
	"fmt"
	"io"
	"path"

	"github.com/yuin/goldmark/ast"
)

// Cut is [Document.Part] with the cause of a failure, such as a decoder's, and the extension that the part should have.
func (d *Document) Cut(r Region) (part []byte, extension string, err error) {
	extension = cmp.Or(d.format.partExtension, path.Ext(d.path))
	if m := madeOf(r); m != nil {
		part, err = m.asPart()
		return part, extension, err
	}
	return d.Part(r), extension, nil
}

// Identify writes bytes that stand for a region's content as surely as its file's bytes stand for the file.
func (d *Document) Identify(w io.Writer, r Region) {
	if m := madeOf(r); m != nil && m.identify != nil {
		m.identify(w)
		return
	}
	text := d.Text(r)
	fmt.Fprintf(w, "%d:%s%s", len(text), text, d.Part(r))
}

// Verbatim reports whether the lines of a region's text are those of the file, from its first.
func (r Region) Verbatim() bool {
	switch r.bare().(type) {
	case *made, *dataNode:
		return false
	}
	return true
}

// bare returns a region's node under its own name.
func (r Region) bare() node {
	if a, ok := r.node.(*alias); ok {
		return a.node
	}
	return r.node
}

// Size returns that of the file in bytes.
func (d *Document) Size() int { return len(d.data) }

// Value is a region of JSON, YAML or TOML as JSON.
type Value struct {
	Selector string
	JSON     []byte
}

// Values returns the value of a region of data, or one for each document of a YAML file that has several. For another format it returns none.
func (d *Document) Values(r Region) (values []Value) {
	data, ok := r.bare().(*dataNode)
	if !ok {
		return nil
	}
	nodes := []node{data}
	if data.value.kind == streamKind {
		nodes = data.children()
	}
	for _, n := range nodes {
		if v := n.(*dataNode).value; v.kind != nullKind || len(nodes) == 1 { // a last "---" makes an empty document
			values = append(values, Value{n.where().selector, jsonWriter{fromJSON: data.outline.format == "json"}.append(nil, v, 0)})
		}
	}
	return values
}

// CodeBlocks returns the content of the fenced blocks in some Markdown.
func CodeBlocks(markdown []byte) (code []string) {
	doc, err := parseBlocks(newSource(markdown))
	if err != nil {
		return nil
	}
	walkBlocks(doc.root, func(n ast.Node) {
		if n.Kind() == ast.KindFencedCodeBlock {
			code = append(code, string(doc.content(n)))
		}
	})
	return code
}
