package markup

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"

	"revalidate/internal/region/outline"
	"revalidate/internal/region/xmltree"
)

// maxInlineMarks limits the marks in one paragraph, since parsing them can be quadratic.
const maxInlineMarks = 20_000

// walkMarkdown parses inline markup too, and calls visit with each node, its offset and, if it is HTML, its source. It
// calls atBracket at each square bracket outside code and math.
func walkMarkdown(src *outline.Source, atBracket func(doc *blocks, offset int), visit func(n ast.Node, offset int, markup []byte)) error {
	doc, err := parseBlocks(src)
	if err != nil {
		return err
	}
	walkBlocks(doc.root, func(n ast.Node) {
		if !n.IsRaw() && err == nil && outline.CountAny(doc.content(n), "[<*`") > maxInlineMarks {
			err = outline.Errorf(src.Line(doc.start(n)), "this paragraph has more than %d brackets and other marks; split it", maxInlineMarks)
		}
	})
	if err != nil {
		return err
	}
	watcher := bracketWatcher(func(offset int) { atBracket(doc, doc.offset+offset) })
	full, err := parseBlocks(src, append(parser.DefaultInlineParsers(), util.Prioritized(watcher, 0), util.Prioritized(mathParser{}, 0))...)
	if err != nil {
		return err
	}
	body := src.Text[doc.offset:]
	return ast.Walk(full.root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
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

// bracketWatcher is an inline parser that reports the offset of each square bracket, and consumes nothing.
type bracketWatcher func(offset int)

func (bracketWatcher) Trigger() []byte { return []byte("[]") }

func (w bracketWatcher) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	_, at := block.Position()
	w(at.Start)
	return nil
}

// mathParser is an inline parser that passes over $math$ and $$math$$, in which brackets are no links.
type mathParser struct{}

func (mathParser) Trigger() []byte { return []byte("$") }

// Parse tells math from prices as GitHub and pandoc do: a single dollar sign has no space on its inner side, and no letter or digit on its outer.
func (mathParser) Parse(_ ast.Node, block text.Reader, _ parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	line, _ := block.PeekLine()
	mark := line[:1]
	if bytes.HasPrefix(line, []byte("$$")) {
		mark = line[:2]
	}
	isWord := func(c rune) bool { return c < utf8.RuneSelf && util.IsAlphaNumeric(byte(c)) }
	if len(mark) == 1 && (isWord(before) || len(line) == 1 || util.IsSpace(line[1])) {
		return nil
	}
	block.Advance(len(mark))
	for previous, opened := byte('$'), false; ; block.AdvanceLine() {
		if line, _ = block.PeekLine(); line == nil {
			return nil
		}
		for i := 0; i < len(line); previous, i = line[i], i+1 {
			after, _ := utf8.DecodeRune(line[i+1:])
			switch c := line[i]; {
			case c == '\\' && i+1 < len(line):
				i++
			case c == '[':
				opened = true
			case c == '`' || c == ']' && after == '(' && !opened: // the sign was in the text of a link, or the next is in code
				return nil
			case c == '$' && len(mark) == 1 && (util.IsSpace(previous) || isWord(after)):
				return nil
			case bytes.HasPrefix(line[i:], mark):
				block.Advance(i + len(mark))
				return ast.NewString(nil)
			}
		}
	}
}

// MarkdownLinks returns the links of some Markdown, in the order of their lines.
func MarkdownLinks(markdown []byte) (links []outline.Link, err error) {
	src := outline.NewSource(markdown)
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
			links = append(links, outline.Link{Fault: fmt.Sprintf("the %s [%s] has no definition", what, outline.Shorten(string(label))), Line: src.Line(offset)})
		}
	}, func(n ast.Node, offset int, markup []byte) {
		var destination []byte
		switch n := n.(type) {
		case *ast.Link:
			if !bytes.HasPrefix(src.Text[offset:], []byte("[^")) { // The parser takes a footnote of one word for a link.
				destination = n.Destination
			}
		case *ast.Image:
			destination = n.Destination
		}
		if len(destination) > 0 {
			links = append(links, outline.Link{Target: html.UnescapeString(string(util.UnescapePunctuations(destination))), Line: src.Line(offset)})
		}
		line, counted := src.Line(offset), 0
		eachTag(markup, func(e *xmltree.Element, within int) {
			line, counted = line+bytes.Count(markup[counted:within], []byte("\n")), within
			for _, l := range linksIn(e) {
				links = append(links, outline.Link{Target: l.Target, Line: line})
			}
		})
	})
	slices.SortStableFunc(links, func(a, b outline.Link) int { return a.Line - b.Line })
	return links, err
}

// labelAt returns the label that needs a definition if the bracket at an offset begins "[^note]", or is the first
// closing bracket of "[text][label]" or "[label][]". Otherwise it returns nil.
func labelAt(src *outline.Source, offset int) []byte {
	after := src.Text[offset:min(len(src.Text), offset+longestLabel)]
	isNote := bytes.HasPrefix(after, []byte("[^"))
	if !isNote && !bytes.HasPrefix(after, []byte("][")) {
		return nil
	}
	label, rest, closed := bytes.Cut(after[bytes.IndexByte(after, '[')+1:], []byte("]"))
	if !closed || bytes.ContainsRune(label, '[') || bytes.HasPrefix(rest, []byte("(")) {
		return nil
	}
	if isNote {
		if len(label) == 1 || bytes.ContainsAny(label, outline.Whitespace) {
			return nil
		}
		return label
	}
	open, depth := offset-1, 0
	for ; open >= 0 && offset-open < longestLabel && (src.Text[open] != '[' || depth > 0); open-- {
		depth += bytes.Count(src.Text[open:open+1], []byte("]")) - bytes.Count(src.Text[open:open+1], []byte("["))
	}
	// Brackets right after a word, as in a[i][j], are an index and no link.
	if open < 0 || src.Text[open] != '[' || src.Text[open+1] == '^' || bytes.HasPrefix(label, []byte("^")) ||
		open > 0 && (util.IsAlphaNumeric(src.Text[open-1]) || bytes.ContainsAny(src.Text[open-1:open], `])\`)) {
		return nil
	}
	if len(label) == 0 {
		label = src.Text[open+1 : offset]
	}
	if outline.IsBlank(label) {
		return nil
	}
	return label
}
