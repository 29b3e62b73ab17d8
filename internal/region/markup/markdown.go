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

// parseMarkdown returns a section for each heading. A section runs up to the
// next heading of its level or a higher one.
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

// nestedLevel is added to the level of a heading inside a quote or a list. Such
// a heading must not end the section around it, whose text goes on after the
// quote. Its own section ends with the quote.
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
