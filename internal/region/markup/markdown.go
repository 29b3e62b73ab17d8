package markup

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

// parseMarkdown returns a section for each heading, which runs up to the next heading of its level or higher.
func parseMarkdown(src *outline.Source) (outline.Outline, error) {
	// Renderers end a line at a lone carriage return and the parser does not, so it would miss every heading.
	if text := bytes.TrimSpace(src.Text); bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') >= 0 {
		return nil, outline.Errorf(1, "the file is all one line")
	}
	doc, err := parseBlocks(src)
	if err != nil {
		return nil, err
	}
	sections := &outline.TextRules{Src: src, Name: "markdown", TrimBlankLines: true, Uses: findDefinitions(doc).usedBy}
	sections.Prepare = doc.contexts()
	root := sections.Root()
	type openSection struct {
		node         *outline.TextNode
		level, start int
	}
	open := []openSection{{node: root}}
	// closeDownTo ends the open sections of the given level and deeper ones.
	closeDownTo := func(level, end int) {
		for top := open[len(open)-1]; top.level >= level; top = open[len(open)-1] {
			top.node.SetBody(src.Trim(outline.Span(top.start, end)))
			open = open[:len(open)-1]
		}
	}
	anchors, inline := outline.Anchors{}, parser.NewParser(
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 0)),
		parser.WithInlineParsers(parser.DefaultInlineParsers()...),
	)
	for block := doc.root.FirstChild(); block != nil; block = block.NextSibling() {
		if open[len(open)-1].level > nestedLevel {
			closeDownTo(nestedLevel, doc.start(block))
		}
		walkBlocks(block, func(n ast.Node) {
			heading, ok := n.(*ast.Heading)
			if !ok || doc.isTable(heading) {
				return
			}
			level, start := heading.Level, doc.start(heading)
			if n != block {
				level += nestedLevel
			}
			closeDownTo(level, start)
			section, parent := sections.Node(anchors.Next(doc.headingText(inline, heading)), "section"), open[len(open)-1].node
			parent.Subregions = append(parent.Subregions, section)
			open = append(open, openSection{section, level, start})
		})
	}
	closeDownTo(1, len(src.Text))
	o := outline.NewNamed(root, "the file has no headings")
	o.Normalize = outline.Slug
	return o, nil
}

// contexts returns a function that gives a section what it depends on beyond its definitions.
func (b *blocks) contexts() func(*outline.TextNode) {
	var whole, values depgraph.Digest
	if bytes.IndexByte(b.src.Text, '\r') >= 0 { // Any heading, fence or definition may be hidden behind it.
		whole = depgraph.SumSecurely(bytes.TrimSpace(b.src.Text))
	}
	// Templates and MDX take values from the front matter, and from imports and exports.
	text := bytes.Clone(b.src.Text[:b.offset])
	for n := b.root.FirstChild(); n != nil; n = n.NextSibling() {
		if first := b.src.Text[b.start(n):]; bytes.HasPrefix(first, []byte("import ")) || bytes.HasPrefix(first, []byte("export ")) {
			text = append(text, b.content(n)...)
		}
	}
	if len(text) > 0 {
		values = depgraph.Sum(text)
	}
	return func(n *outline.TextNode) {
		n.ContextSum = func() depgraph.Digest { return whole }
		n.InFileSum = func() depgraph.Digest {
			if !values.Absent() && bytes.ContainsAny(n.Text(), "{<") {
				return values
			}
			return depgraph.Digest{}
		}
	}
}

// nestedLevel is added to the level of a heading inside a quote or a list. Such a heading must not end the section
// around it, whose text goes on after the quote. Its own section ends with the quote.
const nestedLevel = 10

// markdownNonComments returns everything but the places where Markdown can hold a
// comment: HTML, front matter, and lines such as "[//]: # (text)" and "{/* text */}".
// That leaves out code blocks, and bullets and headings that look like comments.
func markdownNonComments(src *outline.Source) []depgraph.Span {
	doc, err := parseBlocks(src)
	if err != nil {
		return nil
	}
	comments := []depgraph.Span{outline.Span(0, doc.offset)}
	walkBlocks(doc.root, func(n ast.Node) {
		for _, line := range doc.lines(n) {
			switch n.Kind() {
			case ast.KindHTMLBlock, ast.KindLinkReferenceDefinition:
				comments = append(comments, line)
			case ast.KindParagraph, ast.KindTextBlock:
				if text := bytes.TrimSpace(src.Slice(line)); len(text) > 0 && bytes.IndexByte([]byte("<{[%"), text[0]) >= 0 {
					comments = append(comments, line)
				}
			}
		}
	})
	outline.SortSpans(comments)
	return outline.Subtract([]depgraph.Span{src.Whole()}, comments)
}

// headingText returns what a browser would show for a heading, apart from punctuation, which anchors leave out anyway.
func (b *blocks) headingText(inline parser.Parser, heading ast.Node) string {
	markdown := b.content(heading)
	markdown = bytes.Trim(markdown[:min(len(markdown), outline.MaxHeading)], outline.Whitespace)
	if !bytes.ContainsAny(markdown, "_[<&`\n") {
		return string(markdown)
	}
	var visible []byte
	root := inline.Parse(text.NewReader(markdown), parser.WithContext(headingContext{parser.NewContext(), b.context}))
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // This walker returns no error.
		if !entering || n.Kind() == ast.KindImage {
			return ast.WalkSkipChildren, nil
		}
		switch n := n.(type) {
		case *ast.Text:
			words := n.Value(markdown)
			if !n.IsRaw() {
				words = bytes.ReplaceAll(words, []byte(`\&`), nil)
				words = util.ResolveEntityNames(util.ResolveNumericReferences(words))
			}
			visible = append(visible, words...)
		case *ast.AutoLink:
			visible = append(visible, n.Label(markdown)...)
		}
		return ast.WalkContinue, nil
	})
	return string(visible)
}

// headingContext lets a heading that is parsed alone see its file's link definitions.
type headingContext struct {
	parser.Context
	links parser.Context
}

func (c headingContext) Reference(label string) (parser.Reference, bool) {
	return c.links.Reference(label)
}

// MarkdownAnchors returns the fragments that a browser can jump to: the sections of the outline, and anchors in HTML.
func MarkdownAnchors(src *outline.Source, o outline.Outline) (anchors []string, err error) {
	for _, n := range outline.AppendDescendants(nil, o.Root()) {
		anchors = append(anchors, n.Where().Selector)
	}
	err = walkMarkdown(src, func(*blocks, int) {}, func(_ ast.Node, _ int, markup []byte) { anchors = append(anchors, HTMLAnchors(markup)...) })
	return anchors, err
}

// CodeBlocks returns the content of the fenced blocks in some Markdown.
func CodeBlocks(markdown []byte) (code []string) {
	doc, err := parseBlocks(outline.NewSource(markdown))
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

// blocks is the block structure of a Markdown file. Sections need no inline markup, which is slow on odd input.
type blocks struct {
	src     *outline.Source
	root    ast.Node
	context parser.Context
	// offset is where the Markdown begins, after any front matter.
	offset int
}

// parseBlocks parses the blocks, and their inline markup only if parsers for it are given.
func parseBlocks(src *outline.Source, inline ...util.PrioritizedValue) (*blocks, error) {
	doc := &blocks{src: src, context: parser.NewContext(), offset: frontMatterEnd(src)}
	if bytes.Count(src.Text, []byte("\n")) > outline.MaxNodes {
		return nil, outline.TooMany(0, outline.MaxNodes, "lines")
	} else if len(inline) > 0 && outline.CountAny(src.Text, "*_[<`") > outline.MaxNodes {
		return nil, outline.TooMany(0, outline.MaxNodes, "of the marks that begin inline markup (* _ [ < `)")
	}
	bounds := &parseBounds{tooDeepAt: -1}
	parsers := parser.DefaultBlockParsers()
	for i, p := range parsers {
		parsers[i].Value = boundedParser{p.Value.(parser.BlockParser), bounds}
	}
	doc.root = parser.NewParser(
		parser.WithBlockParsers(parsers...),
		parser.WithInlineParsers(inline...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	).Parse(text.NewReader(src.Text[doc.offset:]), parser.WithContext(doc.context))
	if bounds.tooDeepAt >= 0 {
		return nil, outline.TooDeep(src.Line(doc.offset + bounds.tooDeepAt))
	} else if bounds.blocks > maxBlocks {
		return nil, outline.TooMany(0, maxBlocks, "blocks")
	}
	return doc, nil
}

// boundedParser limits the nesting and paragraph lengths on which goldmark takes quadratic time, and the number of blocks.
type boundedParser struct {
	parser.BlockParser
	*parseBounds
}

// parseBounds is shared by the parsers of one file.
type parseBounds struct{ tooDeepAt, blocks int }

const maxBlocks = 200_000

func (p boundedParser) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if len(pc.OpenedBlocks()) > outline.MaxDepth && p.tooDeepAt < 0 {
		_, position := reader.Position()
		p.tooDeepAt = position.Start
	}
	if p.tooDeepAt >= 0 || p.blocks > maxBlocks {
		return nil, parser.NoChildren
	}
	n, state := p.BlockParser.Open(parent, reader, pc)
	if n != nil {
		p.blocks++
	}
	return n, state
}

// Continue cuts a long run of link definitions into paragraphs, which means the same and takes linear time.
func (p boundedParser) Continue(n ast.Node, reader text.Reader, pc parser.Context) parser.State {
	const longRun = 64
	if n.Kind() == ast.KindParagraph && n.Lines().Len() >= longRun {
		first := n.Lines().At(0)
		if line, _ := reader.PeekLine(); startsDefinition(line) && startsDefinition(first.Value(reader.Source())) {
			return parser.Close
		}
	}
	return p.BlockParser.Continue(n, reader, pc)
}

func startsDefinition(line []byte) bool {
	line = line[:min(len(line), longestLabel)]
	return bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("[")) && bytes.Contains(line, []byte("]:"))
}

// frontMatterEnd returns the offset past a leading block of YAML or TOML, or 0.
func frontMatterEnd(src *outline.Source) int {
	offset := src.LineEnd(0)
	fence := string(bytes.TrimRight(src.Text[:offset], outline.Whitespace))
	if fence != "---" && fence != "+++" {
		return 0
	}
	// If a blank line follows and then something other than a key, the fence is a horizontal rule.
	if first := src.Skip(offset, outline.Whitespace); first >= src.LineEnd(offset) {
		if src.ByteAt(first) == '#' || !bytes.ContainsAny(src.Text[first:src.LineEnd(first)], ":=") {
			return 0
		}
	}
	for line := range bytes.Lines(src.Text[offset:]) {
		offset += len(line)
		if end := string(bytes.TrimRight(line, outline.Whitespace)); end == fence || end == "..." && fence == "---" {
			return offset
		}
	}
	return 0
}

// walkBlocks visits n and the blocks within it in file order.
func walkBlocks(n ast.Node, visit func(ast.Node)) {
	if n.Type() == ast.TypeInline {
		return
	}
	visit(n)
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		walkBlocks(child, visit)
	}
}

// start returns the start of a block's first line.
func (b *blocks) start(n ast.Node) int {
	offset := n.Pos()
	if n.Kind() != ast.KindFencedCodeBlock && n.Lines().Len() > 0 {
		offset = n.Lines().At(0).Start
	}
	return b.src.LineStart(min(b.offset+offset, len(b.src.Text)))
}

// lines returns the lines of a block, without the marks of the quotes and lists around it.
func (b *blocks) lines(n ast.Node) []depgraph.Span {
	lines := make([]depgraph.Span, n.Lines().Len())
	for i := range lines {
		line := n.Lines().At(i)
		lines[i] = outline.Span(b.offset+line.Start, b.offset+line.Stop)
	}
	return lines
}

func (b *blocks) content(n ast.Node) []byte {
	var content []byte
	for _, line := range b.lines(n) {
		content = outline.EndLine(append(content, b.src.Slice(line)...))
	}
	return content
}

// isTable reports whether an underlined heading of CommonMark is, on GitHub, a table above a horizontal rule.
func (b *blocks) isTable(heading *ast.Heading) bool {
	for i, line := range b.lines(heading) {
		row := b.src.Slice(line)
		if i > 0 && len(bytes.Trim(row, "|-: \t\n")) == 0 && bytes.ContainsRune(row, '|') && bytes.ContainsRune(row, '-') {
			return true
		}
	}
	return false
}
