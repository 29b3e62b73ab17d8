package spec

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

type blockKind int

const (
	heading blockKind = iota
	item              // the first paragraph of a list item
	paragraph
	row // of a table
	code
)

// block is a part of a Markdown file.
type block struct {
	kind blockKind
	line int
	text string // without markup
	// level is that of a heading. For other blocks it is the number of list items around them.
	level int
	// section is the nearest heading above the block; for a heading, the nearest of a higher level.
	section *block
	// number is that of an item in a numbered list.
	number           int
	checkbox, ticked bool
	// overview marks a heading such as "Traceability" or "Tasks".
	overview bool
	// within is the blocks under a heading, or the rest of a list item.
	within []*block
	// taken marks a block that is part of a requirement, and defines is the requirement that begins with it.
	taken   bool
	defines *Requirement
}

// wording returns the text of the block from first on, followed by that of all blocks within it.
func (b *block) wording(first string) string {
	parts := []string{first}
	for _, inner := range b.within {
		if inner.text != "" {
			parts = append(parts, inner.text)
		}
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

// take marks the block as the definition of r, so that no other format reads it or what is within it.
func (b *block) take(r *Requirement) {
	b.defines, b.taken = r, true
	for _, inner := range b.within {
		inner.taken = true
	}
}

// lazy compiles a pattern on first use, so that a project without specs does not pay for it.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// maxNesting bounds the depth of lists and quotes, which costs the parser quadratic time. Deeper markers are plain text.
const maxNesting = 40

type shallowParser struct{ parser.BlockParser }

func (p shallowParser) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxNesting && parent.Kind() != ast.KindList {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, context)
}

var blockParser = sync.OnceValue(func() parser.Parser {
	parsers := parser.DefaultBlockParsers()
	for i, p := range parsers {
		if inner := p.Value.(parser.BlockParser); bytes.ContainsAny(inner.Trigger(), ">+") {
			parsers[i].Value = shallowParser{inner}
		}
	}
	return parser.NewParser(parser.WithBlockParsers(parsers...))
})

// pageReader turns the tree of a Markdown file into a list of blocks.
type pageReader struct {
	source       []byte
	blocks       []*block
	section      *block
	offset, line int // a position in source, and its line
}

// parseMarkdown returns the blocks of a file in order, without its comments and front matter.
func parseMarkdown(source []byte) []*block {
	r := &pageReader{source: source, line: 1}
	if bytes.HasPrefix(source, []byte("---")) {
		matter := frontMatter().Find(source)
		r.source, r.line = source[len(matter):], 1+bytes.Count(matter, []byte("\n"))
	}
	r.walk(blockParser().Parse(text.NewReader(r.source)), 0)
	for i, b := range r.blocks {
		end := i + 1
		for end < len(r.blocks) && b.contains(r.blocks[end]) {
			end++
		}
		b.within = r.blocks[i+1 : end]
	}
	return r.blocks
}

var frontMatter = lazy(`(?s)^---[ \t]*\n[\w-]+:.*?\n---[ \t]*\n`)

func (b *block) contains(next *block) bool {
	if b.kind == heading {
		return next.kind != heading || next.level > b.level
	}
	return b.kind == item && next.kind != heading && next.level > b.level
}

func (r *pageReader) walk(parent ast.Node, depth int) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.ListItem:
			r.walk(n, depth+1)
		case *ast.Heading:
			for r.section != nil && r.section.level >= n.Level {
				r.section = r.section.section
			}
			r.section = r.add(heading, n.Level, n.Lines().Sliced(0, n.Lines().Len()))
			r.section.overview = isOverviewTitle(r.section.text)
		case *ast.Paragraph, *ast.TextBlock, *ast.HTMLBlock:
			r.addText(n, depth)
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			r.add(code, depth, n.Lines().Sliced(0, n.Lines().Len()))
		default:
			r.walk(n, depth)
		}
	}
}

// addText adds a paragraph. Each row of a table in it, and each of a run of definitions, becomes a block of its own.
func (r *pageReader) addText(n ast.Node, depth int) {
	lines := n.Lines().Sliced(0, n.Lines().Len())
	if html, ok := n.(*ast.HTMLBlock); ok {
		if html.HasClosure() {
			lines = append(lines, html.ClosureLine)
		}
		r.add(code, depth, lines).text = plain(r.join(lines))
		return
	}
	isRow := func(i int) bool { return bytes.HasPrefix(lines[i].Value(r.source), []byte("|")) }
	defines := func(i int) bool { return opensDefinition(plain(r.join(lines[i : i+1]))) }
	for start, end := 0, 1; start < len(lines); start, end = end, end+1 {
		isItem := start == 0 && n.PreviousSibling() == nil && n.Parent().Kind() == ast.KindListItem
		run := !isItem && len(lines) > 1 && defines(start)
		for end < len(lines) && !isRow(start) && !isRow(end) && (!run || !defines(end)) {
			end++
		}
		switch {
		case isItem:
			r.addItem(depth-1, lines[:end])
		case !isRow(start):
			r.add(paragraph, depth, lines[start:end])
		case len(bytes.Trim(lines[start].Value(r.source), "|-: \t\n")) > 0:
			r.add(row, depth, lines[start:end])
		}
	}
}

func (r *pageReader) addItem(level int, lines []text.Segment) {
	b, start := r.add(item, level, lines), lines[0].Start
	marker := r.source[bytes.LastIndexByte(r.source[:start], '\n')+1 : start]
	b.number, _ = strconv.Atoi(string(bytes.Trim(marker, "> \t.)"))) // A bullet has no number.
	// Kiro writes [-] and [~] for a task that is started or queued.
	if t := b.text; len(t) >= 3 && t[0] == '[' && t[2] == ']' && strings.ContainsAny(t[1:2], " xX-~") && !strings.HasPrefix(t[3:], "(") {
		b.checkbox, b.ticked, b.text = true, t[1] == 'x' || t[1] == 'X', strings.TrimLeft(t[3:], `\* `)
	}
}

func (r *pageReader) add(kind blockKind, level int, lines []text.Segment) *block {
	if len(lines) > 0 && lines[0].Start > r.offset {
		r.line += bytes.Count(r.source[r.offset:lines[0].Start], []byte("\n"))
		r.offset = lines[0].Start
	}
	b := &block{kind: kind, line: r.line, level: level, section: r.section}
	switch raw := r.join(lines); kind {
	case code:
		b.text = oneLine(raw)
	case row:
		b.text = strings.Trim(plain(strings.ReplaceAll(raw, "|", " | ")), "| ")
	default:
		b.text = plain(raw)
	}
	r.blocks = append(r.blocks, b)
	return b
}

func (r *pageReader) join(lines []text.Segment) string {
	var b strings.Builder
	for _, line := range lines {
		b.Write(r.source[line.Start:line.Stop])
		b.WriteByte('\n')
	}
	return b.String()
}
