package region

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
)

const (
	ownSuffix = ":own"
	// shadowedOwnSuffix stands in for ownSuffix beside a key that is itself
	// called "NAME:own". No JSON Pointer holds "~:", so it is never a key.
	shadowedOwnSuffix = "~:own"
)

// Document is one version of one file. It parses what it needs when first
// asked, and is safe for concurrent use.
type Document struct {
	file
	path    string
	format  format
	outline func() (outline, error)
	markers func() (outline, error)
	filler  func() []depgraph.Span
	owners  func() [][]node
}

// Open is [OpenWith] for a file that has nothing around it.
func Open(path string, data []byte) *Document { return OpenWith(path, data, nothingOutside{}) }

// OpenWith returns the document for data, which must not change afterwards. The
// extension of path chooses the format. All files are asked of the resolver when the document is first parsed.
func OpenWith(path string, data []byte, resolver Resolver) *Document {
	d := &Document{file: file{data: data, extension: extensionOf(path), resolver: resolver}, path: path, format: formatOf(path)}
	d.source = sync.OnceValues(func() (*source, error) {
		if d.format.binary {
			return nil, faultf("the file is not text")
		} else if len(data) > MaxSize {
			return nil, tooLarge(MaxSize)
		}
		text, err := Decode(data)
		if err == nil && d.format.codePages {
			text, err = fromCodePage(text)
		}
		return newSource(text), err
	})
	d.markers = parseOnce(func() (outline, error) {
		src, err := d.source()
		if err != nil {
			return nil, err
		}
		return parseMarkers(src, d.format.examples)
	})
	d.outline = d.markers
	if d.format.parse != nil {
		d.outline = parseOnce(func() (outline, error) {
			if limit := SizeLimit(path); len(data) > limit {
				return nil, tooLarge(limit)
			}
			return d.format.parse(d.file)
		})
	}
	d.filler = sync.OnceValue(d.findFiller)
	d.owners = sync.OnceValue(d.findOwners)
	return d
}

func tooLarge(limit int) error { return beyondLimit("the file is larger than %d MiB", limit>>20) }

// parserFailed begins the message for a parser that panicked.
const parserFailed = "the parser failed"

// parseOnce remembers the outcome of parse. A parser's panic becomes an error,
// so that one odd file costs only the checks that name a region in it.
func parseOnce(parse func() (outline, error)) func() (outline, error) {
	return sync.OnceValues(func() (o outline, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				o, err = nil, &SyntaxError{Message: fmt.Sprintf("%s (%v)%s", parserFailed, cause, wholeFileAdvice)}
			}
		}()
		return parse()
	})
}

// Regions returns every named region, the format's and the marked ones, in file
// order and with parents before their children.
func (d *Document) Regions() ([]Region, error) {
	o, err := d.outline()
	if err != nil {
		return nil, err
	}
	nodes := appendDescendants(nil, o.root())
	if _, notText := d.source(); notText == nil && d.format.parse != nil {
		marked, err := d.markers()
		if err != nil {
			return nil, err
		}
		nodes = appendDescendants(nodes, marked.root())
	}
	return d.inFileOrder(nodes), nil
}

func appendDescendants(nodes []node, n node) []node {
	for _, child := range n.children() {
		nodes = appendDescendants(append(nodes, child), child)
	}
	return nodes
}

// Pieces returns what "#*" stands for, in file order: regions that, with
// [Document.Filler], cover the file without overlap. There is at least one.
func (d *Document) Pieces() ([]Region, error) {
	nodes, err := d.pieces()
	if err != nil {
		return nil, err
	}
	return d.inFileOrder(nodes), nil
}

func (d *Document) pieces() ([]node, error) {
	o, err := d.outline()
	if err != nil {
		return nil, err
	}
	var pieces []node
	var visit func(n node, isRoot bool)
	visit = func(n node, isRoot bool) {
		written := writtenChildren(n)
		if len(written) == 0 {
			if isRoot {
				n = renamed(n, ownSuffix)
			}
			pieces = append(pieces, n)
			return
		}
		if rest, blank := n.own(); !blank {
			selector := n.where().selector + ownSuffix
			if o.lookup(selector) != nil {
				selector = n.where().selector + shadowedOwnSuffix
			}
			pieces = append(pieces, renamed(rest, selector))
		}
		for _, child := range written {
			visit(child, false)
		}
	}
	visit(o.root(), true)
	return pieces, nil
}

// Filler returns the sorted stretches of text that are in no piece: blank lines,
// and in data the comments and the keys and punctuation of containers. A file
// that does not parse has none. The caller must not change the result.
func (d *Document) Filler() []depgraph.Span { return d.filler() }

func (d *Document) findFiller() []depgraph.Span {
	pieces, err := d.pieces()
	if err != nil {
		return nil
	}
	var taken []depgraph.Span
	for _, piece := range pieces {
		taken = append(taken, piece.where().spans...)
	}
	sortSpans(taken)
	o, _ := d.outline()
	return slices.Clip(subtract(o.root().where().spans, taken))
}

// Find returns the region that a selector, given without its '#', names. The
// error is a [*NotFoundError] or a [*SyntaxError]. Lines and markers are found
// even if the file does not parse in its format.
func (d *Document) Find(selector string) (Region, error) {
	n, err := d.find(selector)
	if err != nil {
		return Region{}, err
	}
	r := d.region(n)
	r.Selector = selector
	return r, nil
}

func (d *Document) find(selector string) (node, error) {
	if first, last, ok := parseLineRange(selector); ok && !d.format.binary && !d.shadowsLines(selector) {
		src, err := d.source()
		if err != nil {
			return nil, err
		}
		return lineRange(src, selector, first, last)
	}
	parse := d.outline
	if strings.HasPrefix(selector, markerPrefix) && !d.format.binary {
		parse = d.markers
	}
	o, err := parse()
	if err != nil {
		return nil, err
	}
	if n := o.lookup(selector); n != nil {
		return n, nil
	}
	for _, suffix := range []string{shadowedOwnSuffix, ownSuffix} {
		if name, ok := strings.CutSuffix(selector, suffix); ok {
			if n := o.lookup(name); n != nil {
				return withoutChildren(n), nil
			}
		}
	}
	return nil, d.notFound(o, selector)
}

func (d *Document) shadowsLines(selector string) bool {
	if !d.format.namesLikeLines {
		return false
	}
	o, err := d.outline()
	return err == nil && o.lookup(selector) != nil
}

func withoutChildren(n node) node {
	if len(writtenChildren(n)) > 0 {
		n, _ = n.own()
	}
	return n
}

func (d *Document) notFound(o outline, selector string) error {
	e := &NotFoundError{Selector: selector}
	if selector == "*" {
		e.Hint = "it stands for all the pieces of the file, and one region is needed here"
		return e
	}
	name, own := strings.CutSuffix(selector, ownSuffix)
	e.Nearest, e.Hint = o.advise(name)
	if own {
		for i := range e.Nearest {
			e.Nearest[i] += ownSuffix
		}
	}
	if marked, err := d.markers(); err == nil && marked.lookup(markerPrefix+name) != nil {
		e.Nearest, e.Hint = []string{markerPrefix + selector}, ""
	} else if lines, ok := respellLineRange(selector); ok && !d.format.binary {
		e.Nearest, e.Hint = nil, "lines are written as #"+lines
	}
	return e
}

// Text returns a region of this document as text that ends with a newline.
func (d *Document) Text(r Region) []byte { return d.render(r, node.text) }

// Part returns a region of this document as a file in the document's format,
// together with whatever it takes its value from.
func (d *Document) Part(r Region) []byte { return d.render(r, node.part) }

func (d *Document) render(r Region, as func(node) []byte) []byte {
	n := r.node
	if n == nil {
		var err error
		if n, err = d.find(r.Selector); err != nil {
			return nil
		}
	}
	return as(n)
}

func (d *Document) region(n node) Region {
	p := n.where()
	r := Region{Selector: p.selector, Kind: p.kind, Digest: n.digest(), Spans: slices.Clone(p.spans), node: n}
	if p.extent != (depgraph.Span{}) {
		src, _ := d.source()
		r.StartLine, r.EndLine = src.lines(p.extent)
	}
	return r
}

func (d *Document) inFileOrder(nodes []node) []Region {
	byStart := func(a, b node) int { return cmp.Compare(a.where().extent.Start, b.where().extent.Start) }
	if !slices.IsSortedFunc(nodes, byStart) {
		slices.SortStableFunc(nodes, byStart)
	}
	regions := make([]Region, len(nodes))
	for i, n := range nodes {
		regions[i] = d.region(n)
	}
	return regions
}

// alias is a node under another selector.
type alias struct {
	node
	place place
}

func (a *alias) where() *place { return &a.place }

func renamed(n node, selector string) node {
	a := &alias{n, *n.where()}
	a.place.selector = selector
	return a
}
