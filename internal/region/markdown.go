package region

import (
	"bytes"

	"github.com/yuin/goldmark/ast"

	"revalidate/depgraph"
)

// parseMarkdown returns a section for each heading. A section runs up to the
// next heading of its level or a higher one.
func parseMarkdown(src *source) (outline, error) {
	// Renderers end a line there and the parser does not, so it would miss every heading.
	if text := bytes.TrimSpace(src.text); bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') >= 0 {
		return nil, &SyntaxError{1, "the file is all one line"}
	}
	doc, err := parseBlocks(src)
	if err != nil {
		return nil, err
	}
	sections := &style{src: src, name: "markdown", loose: true, needs: findDefinitions(doc).neededBy}
	root := sections.root()
	b := sectionBuilder{style: sections, open: []openSection{{passage: root}}}
	anchors := newAnchors(doc.context)
	for block := doc.root.FirstChild(); block != nil; block = block.NextSibling() {
		if b.open[len(b.open)-1].level > nestedLevel {
			b.closeDownTo(nestedLevel, doc.start(block))
		}
		walkBlocks(block, func(n ast.Node) {
			heading, ok := n.(*ast.Heading)
			if !ok || doc.isTable(heading) {
				return
			}
			level := heading.Level
			if n != block {
				level += nestedLevel
			}
			b.begin(anchors.next(doc.content(heading)), level, doc.start(heading))
		})
	}
	b.closeDownTo(1, len(src.text))
	return newNamedOutline(root, slug, "the file has no headings"), nil
}

// nestedLevel is added to the level of a heading inside a quote or a list. Such
// a heading must not end the section around it, whose text goes on after the
// quote. Its own section ends with the quote.
const nestedLevel = 10

type openSection struct {
	*passage
	level, start int
}

type sectionBuilder struct {
	style *style
	open  []openSection
}

func (b *sectionBuilder) begin(anchor string, level, start int) {
	b.closeDownTo(level, start)
	section, parent := b.style.passage(anchor, "section"), b.open[len(b.open)-1]
	parent.subs = append(parent.subs, section)
	b.open = append(b.open, openSection{section, level, start})
}

// closeDownTo ends the open sections of the given level and deeper ones.
func (b *sectionBuilder) closeDownTo(level, end int) {
	for top := b.open[len(b.open)-1]; top.level >= level; top = b.open[len(b.open)-1] {
		top.setBody(b.style.src.trim(span(top.start, end)))
		b.open = b.open[:len(b.open)-1]
	}
}

// markdownExamples returns everything but the places where Markdown can hold a
// comment: HTML, front matter, and lines such as "[//]: # (text)" and "{/* text */}".
// That leaves out code blocks, and bullets and headings that look like comments.
func markdownExamples(src *source) []depgraph.Span {
	doc, err := parseBlocks(src)
	if err != nil {
		return nil
	}
	comments := []depgraph.Span{span(0, doc.offset)}
	walkBlocks(doc.root, func(n ast.Node) {
		for _, line := range doc.lines(n) {
			switch n.Kind() {
			case ast.KindHTMLBlock, ast.KindLinkReferenceDefinition:
				comments = append(comments, line)
			case ast.KindParagraph, ast.KindTextBlock:
				if text := bytes.TrimSpace(src.slice(line)); len(text) > 0 && bytes.IndexByte([]byte("<{[%"), text[0]) >= 0 {
					comments = append(comments, line)
				}
			}
		}
	})
	sortSpans(comments)
	return subtract([]depgraph.Span{src.whole()}, comments)
}
