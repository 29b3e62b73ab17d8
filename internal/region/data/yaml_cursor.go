package data

import (
	"bytes"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"revalidate/internal/region/outline"
)

// yamlCursor finds the bytes of nodes, for which the parser gives only the line
// and column where they start. It never moves back, so siblings cannot overlap.
type yamlCursor struct {
	src *outline.Source
	// end is the offset past all that has been read.
	end int
	// line and column, as the parser counts them, are those of offset.
	line, column, offset int
}

// newYAMLCursor starts after any byte order mark, which the parser does not count.
func newYAMLCursor(src *outline.Source) *yamlCursor {
	return &yamlCursor{src: src, line: 1, column: 1, offset: len(src.Text) - len(bytes.TrimPrefix(src.Text, []byte("\ufeff")))}
}

// isYAMLBreak includes the characters that YAML 1.1 ends a line with.
func isYAMLBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

func isYAMLSpace(r rune) bool { return r == ' ' || r == '\t' || isYAMLBreak(r) }

func isEmptyNode(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0 && n.Anchor == ""
}

// locate returns the offset at which a node starts. The parser's position for an empty node is unreliable, and may be
// past the next node, so an empty node starts at the end of what has been read.
func (c *yamlCursor) locate(n *yaml.Node) int {
	if isEmptyNode(n) {
		return c.end
	}
	for c.offset < len(c.src.Text) && (c.line < n.Line || c.line == n.Line && c.column < n.Column) {
		r, size := utf8.DecodeRune(c.src.Text[c.offset:])
		if c.offset += size; !isYAMLBreak(r) {
			c.column++
		} else if r != '\r' || c.src.ByteAt(c.offset) != '\n' {
			c.line, c.column = c.line+1, 1
		}
	}
	return max(c.offset, c.end)
}

func (c *yamlCursor) advanceTo(offset int) { c.end = min(max(c.end, offset), len(c.src.Text)) }

// next returns the offset of the next token.
func (c *yamlCursor) next(offset int) int { return c.src.SkipComments(offset, outline.Whitespace+"\r") }

// skipProperties reads a node's anchor and tag, and returns where its content starts.
func (c *yamlCursor) skipProperties(n *yaml.Node, start int) (content int, tagged bool) {
	anchored := n.Anchor != ""
	tagged = n.Style&yaml.TaggedStyle != 0
	// The parser does not report the tag "!", which makes a scalar a string.
	mayBeTagged := tagged || n.Kind == yaml.ScalarNode && !isEmptyNode(n) && (n.Value != "" || n.Style != 0)
	for content = start; ; content = c.next(c.end) {
		switch first := c.src.ByteAt(content); {
		case first == '&' && anchored:
			anchored = false
			c.advanceTo(content + len("&") + len(n.Anchor))
		case first == '!' && mayBeTagged:
			tagged, mayBeTagged = true, false
			for content < len(c.src.Text) && c.src.ByteAt(content) > ' ' {
				content++
			}
			c.advanceTo(content)
		default:
			return content, tagged
		}
	}
}

func (c *yamlCursor) skipScalar(n *yaml.Node, content int) {
	text := c.src.Text
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		quote := c.src.ByteAt(content)
		for content++; content < len(text); content++ {
			if quote == '"' && text[content] == '\\' || quote == '\'' && text[content] == quote && c.src.ByteAt(content+1) == quote {
				content++
			} else if text[content] == quote {
				break
			}
		}
		c.advanceTo(content + 1)
		return
	}
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		c.advanceTo(c.src.Skip(content, "|>+-0123456789"))
		content = c.src.LineEnd(content)
	}
	// Unquoted scalars have no escapes: value and text differ in white space alone.
	for _, r := range n.Value {
		for !isYAMLSpace(r) && content < len(text) {
			written, size := utf8.DecodeRune(text[content:])
			if content += size; !isYAMLSpace(written) {
				c.advanceTo(content)
				break
			}
		}
	}
}

// skipDash reads the dash before an item of a block sequence, and returns where the item begins.
func (c *yamlCursor) skipDash(item int) int {
	dash := c.next(c.end)
	if c.src.ByteAt(dash) != '-' || dash > item && item != c.end {
		return item
	}
	c.advanceTo(dash + 1)
	return dash
}

// skipColon reads the colon before an empty value, so that the span of the entry includes it.
func (c *yamlCursor) skipColon(value *yaml.Node) {
	if colon := c.next(c.end); isEmptyNode(value) && c.src.ByteAt(colon) == ':' {
		c.advanceTo(colon + 1)
	}
}

func (c *yamlCursor) skipBracket(bracket byte) {
	if offset := c.src.SkipComments(c.end, outline.Whitespace+"\r,:?"); c.src.ByteAt(offset) == bracket {
		c.advanceTo(offset + 1)
	}
}
