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

// blocks is the block structure of a Markdown file. Inline markup is left
// unparsed: only headings need it, and it is slow on odd input.
type blocks struct {
	src     *outline.Source
	root    ast.Node
	context parser.Context
	// offset is where the Markdown begins, after any front matter.
	offset int
}

func parseBlocks(src *outline.Source) (*blocks, error) { return parseWithInline(src, nil) }

// parseWithInline parses the blocks, and their inline markup with the given parsers.
func parseWithInline(src *outline.Source, inline []util.PrioritizedValue) (*blocks, error) {
	doc := &blocks{src: src, context: parser.NewContext(), offset: frontMatterEnd(src)}
	tooDeepAt := -1
	parsers := parser.DefaultBlockParsers()
	for i, p := range parsers {
		parsers[i].Value = boundedParser{p.Value.(parser.BlockParser), &tooDeepAt}
	}
	doc.root = parser.NewParser(
		parser.WithBlockParsers(parsers...),
		parser.WithInlineParsers(inline...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	).Parse(text.NewReader(src.Text[doc.offset:]), parser.WithContext(doc.context))
	if tooDeepAt >= 0 {
		return nil, outline.TooDeep(src.Line(doc.offset + tooDeepAt))
	}
	return doc, nil
}

// boundedParser limits the nesting and paragraph lengths on which goldmark takes quadratic time.
type boundedParser struct {
	parser.BlockParser
	tooDeepAt *int
}

func (p boundedParser) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if len(pc.OpenedBlocks()) > outline.MaxDepth && *p.tooDeepAt < 0 {
		_, position := reader.Position()
		*p.tooDeepAt = position.Start
	}
	if *p.tooDeepAt >= 0 {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// Continue cuts a long run of link definitions into several paragraphs, which
// means the same and is read in linear time.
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
	const longestLabel = 1000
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

// isTable reports whether what CommonMark takes for an underlined heading is,
// on GitHub, a table with a horizontal rule below it.
func (b *blocks) isTable(heading *ast.Heading) bool {
	for i, line := range b.lines(heading) {
		row := b.src.Slice(line)
		if i > 0 && len(bytes.Trim(row, "|-: \t\n")) == 0 && bytes.ContainsRune(row, '|') && bytes.ContainsRune(row, '-') {
			return true
		}
	}
	return false
}
