// Package source gives the checkers of Python and JavaScript their inputs: a
// module's top level, the bodies of its functions, and the names of files.
// It reads files and folders of the workspace, and runs the language's compiler.
package source

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"

	"revalidate/depgraph"
	"revalidate/internal/region/syntax"
	"revalidate/internal/wire"
)

// Outline divides a module into what takes effect when it is loaded and what does only when it is called.
type Outline struct {
	// Opaque says why the module cannot be divided. Tests then depend on every byte of it.
	Opaque  string
	Symbols []Symbol
	// Variables are the environment variables that it names, in JavaScript.
	Variables []string
	// Globs says that it makes its bundler list folders.
	Globs bool
	// Bytes is the digest of its content.
	Bytes depgraph.Digest
	// rest is the digest of the top level outside the symbols, and of their order.
	rest depgraph.Digest
}

// Symbol is all the declarations of one name.
type Symbol struct {
	Name   string
	Bodies []Body
	class  bool
	// head is the digest of all but its bodies and its members.
	head, body depgraph.Digest
}

// Body is where a function is.
type Body struct {
	// FirstLine is that of its decorators or signature. Start and End bound its statements.
	FirstLine  int
	Start, End Position
	// Inner has the start and end of the functions that it makes, in JavaScript.
	Inner [][2]Position
}

// Position has a line from 1, and a column from 0 in UTF-16 units, as source maps count them.
type Position struct{ Line, Column int }

// Compare orders positions.
func (p Position) Compare(q Position) int { return cmp.Or(p.Line-q.Line, p.Column-q.Column) }

// At returns the functions that hold a line.
func (o *Outline) At(line int) (names []string) {
	for _, s := range o.Symbols {
		if slices.ContainsFunc(s.Bodies, func(b Body) bool { return b.FirstLine <= line && line <= b.End.Line }) {
			names = append(names, s.Name)
		}
	}
	return names
}

// Parse outlines a module. Comments and layout are left out of its digests.
func Parse(path string, data []byte) *Outline {
	o := &Outline{Bytes: depgraph.Sum(data)}
	language := syntax.Of(path)
	switch plain := bytes.ReplaceAll(data, []byte("\r\n"), nil); {
	case language == nil:
		o.Opaque = "it is neither Python nor JavaScript"
		return o
	case bytes.ContainsAny(plain, "\r\u2028\u2029\ufeff"):
		o.Opaque = "it has a byte order mark or unusual line breaks"
	}
	if language.Name != "Python" {
		o.Globs = globPattern().Match(data)
		for _, m := range variablePattern().FindAllSubmatch(data, -1) {
			o.Variables = append(o.Variables, string(m[1]))
		}
	}
	tree, err := language.Parse(data)
	if unknown, ok := errors.AsType[*syntax.Error](err); ok {
		o.Opaque = unknown.Reason
	}
	if o.Opaque == "" {
		o.divide(tree)
	}
	return o
}

var (
	globPattern     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("import\\.meta\\.glob|import\\(\\s*`") })
	variablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\benv(?:\??\.|\[["'])([A-Z_][A-Z0-9_]*)\b`) })
)

// divider sends each token of a tree to the top level, or to the head or the body of a symbol.
type divider struct {
	*syntax.Tree
	python     bool
	lineStarts []int
	declared   map[*syntax.Node]syntax.Symbol
	byName     map[string]*draft
	// written is the end of the last token.
	written int
}

type draft struct {
	Symbol
	heads, bodies wire.Writer
}

func (o *Outline) divide(tree *syntax.Tree) {
	d := &divider{Tree: tree, python: tree.Language.Name == "Python", declared: map[*syntax.Node]syntax.Symbol{}, byName: map[string]*draft{}}
	offset := 0
	for line := range bytes.SplitAfterSeq(tree.Source, []byte("\n")) {
		d.lineStarts, offset = append(d.lineStarts, offset), offset+len(line)
	}
	var drafts []*draft
	for _, s := range tree.Symbols() {
		if d.declared[s.Node] = s; d.byName[s.Name] == nil {
			d.byName[s.Name] = &draft{Symbol: Symbol{Name: s.Name, class: s.Kind == syntax.Class}}
			drafts = append(drafts, d.byName[s.Name])
		}
	}
	var rest wire.Writer
	d.write(&rest, tree.Root, nil)
	o.rest = depgraph.SumSecurely(rest)
	for _, s := range drafts {
		if s.head = depgraph.SumSecurely(s.heads); len(s.Bodies) > 0 {
			s.body = depgraph.SumSecurely(s.bodies)
		}
		o.Symbols = append(o.Symbols, s.Symbol)
	}
}

// write adds a node to out. Inside a symbol's head, that symbol takes the bodies of the functions that are met.
func (d *divider) write(out *wire.Writer, n *syntax.Node, in *draft) {
	if n.IsComment() || n.Type == "line_continuation" {
		if d.isDirective(n) {
			out.String(d.Text(n))
		}
		return
	}
	start := n.Start
	if s, declares := d.declared[n]; declares {
		out.String(s.Name)
		in, start = d.byName[s.Name], s.Start
		if out = &in.heads; s.Kind == syntax.Class {
			in = nil
		}
	}
	n = d.canonical(n)
	out.String(n.Type)
	if len(n.Children) == 0 || strings.Contains(n.Type, "string") || strings.HasPrefix(n.Type, "jsx_") || n.Type == "template_literal_type" {
		// A line break can end a statement of JavaScript, and the grammar does not know every case.
		out.Bool(!d.python && 0 < d.written && d.written < n.Start && bytes.IndexByte(d.Source[d.written:n.Start], '\n') >= 0)
		out.String(d.Text(n))
		d.written = n.End
		return
	}
	end := n.Start
	for _, child := range n.Children {
		d.between(out, end, child.Start)
		if end = max(end, child.End); in != nil && child.Field == "body" && n.IsFunction() && d.deferred(out, child) {
			in.Bodies = append(in.Bodies, Body{d.position(start).Line, d.position(child.Start), d.position(child.End), d.inner(child)})
			d.write(&in.bodies, child, nil)
		} else {
			d.write(out, child, in)
		}
	}
	d.between(out, end, n.End)
	out.Byte(0)
}

// canonical returns a node of JavaScript in the shape that the digests in stored receipts are made from,
// where the grammar gives it another.
func (d *divider) canonical(n *syntax.Node) *syntax.Node {
	join := func(nodeType string, children ...*syntax.Node) *syntax.Node {
		return &syntax.Node{Type: nodeType, Start: children[0].Start, End: children[len(children)-1].End, Children: children}
	}
	switch c := n.Children; {
	case n.Type == "meta_property" && c[0].Type == "import":
		last := len(c) - 1
		name := &syntax.Node{Type: "property_identifier", Start: c[last].Start, End: c[last].End}
		return join("member_expression", slices.Concat([]*syntax.Node{join("import", c[0])}, c[1:last], []*syntax.Node{name})...)
	case n.Type == "for_statement" && !d.python:
		var children []*syntax.Node
		for _, child := range c {
			if last := len(children) - 1; child.Type == ";" {
				child, children = join("expression_statement", children[last], child), children[:last]
			}
			children = append(children, child)
		}
		return join(n.Type, children...)
	}
	return n
}

// between adds what lies between two nodes, since grammars hide some tokens.
func (d *divider) between(out *wire.Writer, from, to int) {
	if text := bytes.TrimSpace(d.Source[from:max(from, to)]); len(text) > 0 {
		out.String(string(text))
	}
}

// inner returns the start and end of each function and class in a body of JavaScript.
func (d *divider) inner(body *syntax.Node) (extents [][2]Position) {
	body.Walk(func(n *syntax.Node) bool {
		nested := !d.python && (n.IsFunction() || n.Type == "class_body")
		if nested {
			extents = append(extents, [2]Position{d.position(n.Start), d.position(n.End)})
		}
		return !nested && !d.python
	})
	return extents
}

// isDirective reports whether a comment may affect the interpreter, a compiler or a test runner.
func (d *divider) isDirective(comment *syntax.Node) bool {
	text := d.Text(comment)
	if d.python {
		return d.position(comment.Start).Line <= 2 && strings.Contains(text, "coding")
	}
	return slices.ContainsFunc([]string{"@vite", "@jest", "@jsx", "@flow", "@ts-", "@module-tag", "__PURE__", "sourceMappingURL"}, func(word string) bool { return strings.Contains(text, word) })
}

// deferred reports whether a body has no effect until it is called. It adds to head what does
// have one earlier: the docstring, and whether the function is a generator.
func (d *divider) deferred(head *wire.Writer, body *syntax.Node) bool {
	if d.python {
		first := slices.IndexFunc(body.Children, func(n *syntax.Node) bool { return !n.IsComment() })
		if first >= 0 && body.Children[first].Type == "expression_statement" {
			if doc := d.Text(body.Children[first]); strings.IndexAny(strings.TrimLeft(doc, "rRuU( \t\r\n"), `"'`) == 0 {
				head.String(doc)
			}
		}
	}
	waits, yields := true, false
	body.Walk(func(n *syntax.Node) bool {
		waits = waits && n.Type != syntax.Unparsed // It may hold any of what follows.
		if d.python {
			// Calling a generator enters none of it. Whether a function is one shows in its own statements.
			yields = yields || n.Type == "yield"
			return !n.IsFunction() && n.Type != "lambda"
		}
		// A bundler resolves these, or lifts them out, when it loads the module.
		if callee := n.Child("function"); callee != nil && callee.End-callee.Start < 20 {
			waits = waits && !slices.Contains([]string{"import", "import.meta.glob", "vi.mock", "vi.unmock", "vi.hoisted"}, d.Text(callee))
		}
		return waits
	})
	head.Bool(yields)
	return waits
}

func (d *divider) position(offset int) Position {
	line, _ := slices.BinarySearch(d.lineStarts, offset+1)
	return Position{line, len(utf16.Encode(bytes.Runes(d.Source[d.lineStarts[line-1]:offset])))}
}
