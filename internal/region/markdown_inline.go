package region

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
)

// maxInlineMarks bounds the marks in one paragraph, since parsing them can be quadratic.
const maxInlineMarks = 20_000

// walkMarkdown parses inline markup too, and calls visit with each node, its offset and any HTML that it is.
// If watch is set, it is called at each bracket outside code.
func walkMarkdown(src *source, watch func(doc *blocks, offset int), visit func(n ast.Node, offset int, markup []byte)) error {
	doc, err := parseBlocks(src)
	if err != nil {
		return err
	}
	walkBlocks(doc.root, func(n ast.Node) {
		if !n.IsRaw() && err == nil {
			content, marks := doc.content(n), 0
			for _, mark := range []string{"[", "<", "*", "`"} {
				marks += bytes.Count(content, []byte(mark))
			}
			if marks > maxInlineMarks {
				err = &SyntaxError{src.line(doc.start(n)), fmt.Sprintf("this paragraph has more than %d brackets and other marks; split it", maxInlineMarks)}
			}
		}
	})
	if err != nil {
		return err
	}
	inline := parser.DefaultInlineParsers()
	if watch != nil {
		inline = append(inline, util.Prioritized(bracketWatcher(func(offset int) { watch(doc, doc.offset+offset) }), 0))
	}
	blockParsers, unused := parser.DefaultBlockParsers(), -1
	for i, p := range blockParsers {
		blockParsers[i].Value = boundedParser{p.Value.(parser.BlockParser), &unused}
	}
	body := src.text[doc.offset:]
	root := parser.NewParser(
		parser.WithBlockParsers(blockParsers...), parser.WithInlineParsers(inline...), parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	).Parse(text.NewReader(body))
	return ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		var markup []byte
		switch n := n.(type) {
		case *ast.RawHTML:
			markup = n.Segments.Value(body)
		case *ast.HTMLBlock:
			if markup = n.Lines().Value(body); n.HasClosure() {
				markup = append(slices.Clip(markup), n.ClosureLine.Value(body)...)
			}
		}
		if entering {
			visit(n, doc.offset+max(n.Pos(), 0), markup)
		}
		return ast.WalkContinue, nil
	})
}

// bracketWatcher is an inline parser that only looks.
type bracketWatcher func(offset int)

func (bracketWatcher) Trigger() []byte { return []byte("[]") }

func (w bracketWatcher) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	_, at := block.Position()
	w(at.Start)
	return nil
}

// markdownLinks returns the links of some Markdown, in the order of their lines.
func markdownLinks(markdown []byte) (links []Link, err error) {
	src := newSource(markdown)
	var defined *definitions
	err = walkMarkdown(src, func(doc *blocks, offset int) {
		if defined == nil {
			defined = findDefinitions(doc)
		}
		if label := labelAt(src, offset); label != nil && defined.byLabel[labelKey(label)] == nil {
			what := "reference"
			if label[0] == '^' {
				what = "footnote"
			}
			links = append(links, Link{Fault: fmt.Sprintf("the %s [%s] has no definition", what, brief(string(label))), Line: src.line(offset)})
		}
	}, func(n ast.Node, offset int, markup []byte) {
		var destination []byte
		switch n := n.(type) {
		case *ast.Link:
			if !bytes.HasPrefix(src.text[offset:], []byte("[^")) { // a footnote of one word reads like a link
				destination = n.Destination
			}
		case *ast.Image:
			destination = n.Destination
		}
		if len(destination) > 0 {
			links = append(links, Link{Target: html.UnescapeString(string(util.UnescapePunctuations(destination))), Line: src.line(offset)})
		}
		line, counted := src.line(offset), 0
		eachTag(markup, func(e *element, within int) {
			line, counted = line+bytes.Count(markup[counted:within], []byte("\n")), within
			for _, l := range linksIn(e) {
				links = append(links, Link{Target: l.Target, Line: line})
			}
		})
	})
	slices.SortStableFunc(links, func(a, b Link) int { return a.Line - b.Line })
	return links, err
}

// labelAt returns the label that must be defined if the bracket at an offset begins "[^note]", or is the first closing one of "[text][label]" or "[label][]".
func labelAt(src *source, offset int) []byte {
	const longestLabel = 1000
	after := src.text[offset:min(len(src.text), offset+longestLabel)]
	isNote := bytes.HasPrefix(after, []byte("[^"))
	if !isNote && !bytes.HasPrefix(after, []byte("][")) {
		return nil
	}
	label, rest, closed := bytes.Cut(after[bytes.IndexByte(after, '[')+1:], []byte("]"))
	if !closed || bytes.ContainsRune(label, '[') || bytes.HasPrefix(rest, []byte("(")) {
		return nil
	}
	if isNote {
		if len(label) == 1 || bytes.ContainsAny(label, whitespace) {
			return nil
		}
		return label
	}
	open, depth := offset-1, 0
	for ; open >= 0 && offset-open < longestLabel && (src.text[open] != '[' || depth > 0); open-- {
		depth += bytes.Count(src.text[open:open+1], []byte("]")) - bytes.Count(src.text[open:open+1], []byte("["))
	}
	// What follows a word, as in a[i][j], is an index.
	if open < 0 || src.text[open] != '[' || src.text[open+1] == '^' || bytes.HasPrefix(label, []byte("^")) ||
		open > 0 && (util.IsAlphaNumeric(src.text[open-1]) || bytes.ContainsAny(src.text[open-1:open], `])\`)) {
		return nil
	}
	if len(label) == 0 {
		label = src.text[open+1 : offset]
	}
	if isBlank(label) {
		return nil
	}
	return label
}
