package region

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/text/unicode/rangetable"
)

// longestHeading bounds the quadratic cost of parsing inline markup. The anchor
// of a longer heading is made from its beginning.
const longestHeading = 2048

// anchorUnicode is the version of Unicode that GitHub's anchors follow. Fixing it
// also keeps addresses from changing with the version of Go.
const anchorUnicode = "13.0.0"

// anchors names the headings of one file as GitHub does.
type anchors struct {
	inline parser.Parser
	links  parser.Context
	// repeats holds every anchor given out, with the last number appended to it.
	repeats map[string]int
}

func newAnchors(links parser.Context) *anchors {
	inline := parser.NewParser(
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 0)),
		parser.WithInlineParsers(parser.DefaultInlineParsers()...),
	)
	return &anchors{inline, links, map[string]int{}}
}

// next returns the anchor of the next heading, given its Markdown.
func (a *anchors) next(heading []byte) string {
	return a.name(a.visibleText(heading[:min(len(heading), longestHeading)]))
}

// name returns the anchor of the next heading, given its plain text.
func (a *anchors) name(heading string) string {
	anchor := a.claim(slug(heading))
	if anchor == "" {
		// The empty selector is the whole file. GitHub calls the next such heading "-1".
		return a.claim("-0")
	}
	return anchor
}

func (a *anchors) claim(base string) string {
	for anchor := base; ; anchor = base + "-" + strconv.Itoa(a.repeats[base]) {
		if _, taken := a.repeats[anchor]; !taken {
			a.repeats[anchor] = 0
			return anchor
		}
		a.repeats[base]++
	}
}

// visibleText returns what a browser would show for inline Markdown, give or
// take punctuation, which anchors leave out.
func (a *anchors) visibleText(markdown []byte) string {
	markdown = bytes.Trim(markdown, whitespace)
	if !bytes.ContainsAny(markdown, "_[<&`\n") {
		return string(markdown)
	}
	var visible []byte
	var collect func(parent ast.Node)
	collect = func(parent ast.Node) {
		for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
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
			case *ast.Image:
			default:
				collect(n)
			}
		}
	}
	collect(a.inline.Parse(text.NewReader(markdown), parser.WithContext(headingContext{parser.NewContext(), a.links})))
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

// slug lowers the case, turns spaces into hyphens and drops all else that is not part of a word.
func slug(heading string) string {
	// The dotted capital I is the one letter whose lower case is two characters.
	heading = strings.ReplaceAll(heading, "\u0130", "i\u0307")
	known := rangetable.Assigned(anchorUnicode)
	return strings.Map(func(r rune) rune {
		switch {
		case r > unicode.MaxASCII && !unicode.Is(known, r):
			return -1
		case r == ' ' || r == '-':
			return '-'
		case unicode.IsLetter(r) || unicode.In(r, unicode.Nd, unicode.Mark, unicode.Nl, unicode.Pc, unicode.Other_Alphabetic):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
