package config

import (
	"bytes"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A treeBuilder builds the tree of a TOML document in one pass over go-toml's parser. The library's own
// decoder gives no lines for valid keys, and its search for duplicates is quadratic in the number of
// tables. FuzzDocument checks that the two give the same results.
type treeBuilder struct {
	data []byte
	text string // a copy of data, which all strings without escapes share
	free []node // allocated in batches

	offset int // the last position whose line was asked for
	line   int32
}

// maxKeyParts bounds the depth of the tree, and so the recursion over it.
const maxKeyParts = 100

func readDocument(data []byte) (*node, *Error) {
	r := treeBuilder{data: data, text: string(data), line: 1}
	root := &node{kind: kindTable, origin: byHeader, line: 1}
	table, done := root, 0

	var p unstable.Parser
	p.Reset(data)
	for p.NextExpression() {
		var err *Error
		if e := p.Expression(); e.Kind == unstable.KeyValue {
			err = r.keyValue(table, e)
			done = int(e.Raw.Offset + e.Raw.Length)
		} else {
			table, err = r.header(root, e)
			done = r.offset + 1
		}
		if err != nil {
			return nil, err
		}
	}
	if err := p.Error(); err != nil {
		return nil, syntaxError(data, done, err)
	}
	return root, nil
}

// header returns the table that a [header] or [[header]] opens.
func (r *treeBuilder) header(root *node, e *unstable.Node) (*node, *Error) {
	parent, key, err := r.descend(root, e, byPrefix)
	if err != nil {
		return nil, err
	}
	name, line := r.str(key.Data), r.lineAt(key)
	old := parent.get(name)
	switch {
	case e.Kind == unstable.ArrayTable && (old == nil || old.kind == kindList && old.origin == byHeader):
		if old == nil {
			old = parent.add(r.node(name, line, kindList, byHeader))
		}
		return old.add(r.node(name, line, kindTable, byHeader)), nil
	case old == nil:
		return parent.add(r.node(name, line, kindTable, byHeader)), nil
	case e.Kind == unstable.Table && old.origin == byPrefix:
		old.origin, old.line = byHeader, line
		return old, nil
	}
	return nil, redefinedError(e, key, line, old)
}

func (r *treeBuilder) keyValue(table *node, e *unstable.Node) *Error {
	parent, key, err := r.descend(table, e, byDottedKey)
	if err != nil {
		return err
	}
	name, line := r.str(key.Data), r.lineAt(key)
	if old := parent.get(name); old != nil {
		return redefinedError(e, key, line, old)
	}
	return r.value(parent.add(r.node(name, line, kindString, byValue)), e.Value())
}

// descend follows all but the last part of e's key from table, making the tables that are missing.
func (r *treeBuilder) descend(table *node, e *unstable.Node, as origin) (parent *node, last *unstable.Node, err *Error) {
	parts := e.Key()
	for depth := 1; parts.Next() && !parts.IsLast(); depth++ {
		key := parts.Node()
		name, line := r.str(key.Data), r.lineAt(key)
		next := table.get(name)
		switch {
		case depth == maxKeyParts:
			return nil, nil, errorAt(&node{line: line}, "a key has more than %d parts", maxKeyParts).
				hint("put a name that holds dots in quotes")
		case next == nil:
			next = table.add(r.node(name, line, kindTable, as))
		case next.origin == byValue, as == byDottedKey && next.origin != byDottedKey:
			return nil, nil, redefinedError(e, key, line, next)
		case next.kind == kindList:
			next = next.last
		}
		table = next
	}
	return table, parts.Node(), nil
}

var kinds = [...]kind{
	unstable.String: kindString, unstable.Bool: kindBool, unstable.Integer: kindInteger, unstable.Float: kindFloat,
	unstable.LocalDate: kindTime, unstable.LocalTime: kindTime, unstable.LocalDateTime: kindTime, unstable.DateTime: kindTime,
	unstable.Array: kindList, unstable.InlineTable: kindTable,
}

func (r *treeBuilder) value(n *node, v *unstable.Node) *Error {
	switch n.kind = kinds[v.Kind]; n.kind {
	case kindList:
		for items := v.Children(); items.Next(); {
			item, line := items.Node(), r.line
			if item.Kind != unstable.Array { // the parser gives lists no position
				line = r.lineAt(item)
			}
			if err := r.value(n.add(r.node(n.name, line, kindString, byValue)), item); err != nil {
				return err
			}
		}
		return nil
	case kindTable:
		for entries := v.Children(); entries.Next(); {
			if err := r.keyValue(n, entries.Node()); err != nil {
				return err
			}
		}
		return nil
	}
	n.text = r.str(v.Data)
	if n.kind != kindString && n.scalar() == nil {
		return errorAt(n, "%s is out of range or malformed", n.text).hint("correct it, or put it in quotes if it is text")
	}
	return nil
}

func (r *treeBuilder) node(name string, line int32, k kind, o origin) *node {
	if len(r.free) == 0 {
		r.free = make([]node, min(len(r.data)/16+1, 400))
	}
	n := &r.free[0]
	r.free = r.free[1:]
	n.name, n.line, n.kind, n.origin = name, line, k, o
	return n
}

// lineAt must be called in document order: it counts on from the previous call.
func (r *treeBuilder) lineAt(n *unstable.Node) int32 {
	offset := int(n.Raw.Offset)
	r.line += int32(strings.Count(r.text[r.offset:offset], "\n"))
	r.offset = offset
	return r.line
}

// str returns b as a string, without copying if it is a piece of the document.
func (r *treeBuilder) str(b []byte) string {
	if at := cap(r.data) - cap(b); len(b) > 0 && at >= 0 && at < len(r.data) && &r.data[at] == &b[0] {
		return r.text[at : at+len(b)]
	}
	return string(b)
}

// redefinedError reports that e, at the part upTo of its key, collides with old.
func redefinedError(e, upTo *unstable.Node, line int32, old *node) *Error {
	var path []string
	for parts := e.Key(); parts.Next(); {
		path = append(path, quoteKey(string(parts.Node().Data)))
		if parts.Node() == upTo {
			break
		}
	}
	name, at := strings.Join(path, "."), &node{line: line}
	if e.Kind != unstable.KeyValue {
		name = "[" + name + "]"
	}
	err := errorAt(at, "%s is already defined on line %d", name, old.line)
	if old.kind == kindTable {
		return err.hint("rename one of them, or move these keys to the table on line %d", old.line)
	}
	return err.hint("keep one of the two, or merge them")
}

// syntaxError adds a line and a hint to the parser's error. The text before the offset done was well formed.
func syntaxError(data []byte, done int, cause error) *Error {
	at, message := len(data), cause.Error()
	if pe, ok := errors.AsType[*unstable.ParserError](cause); ok {
		at = min(max(cap(data)-cap(pe.Highlight), 0), len(data))
	}
	start := min(nextExpression(data, done), at)
	unclosed := strings.Contains(message, "incomplete") || strings.Contains(message, "not terminated")
	if unclosed {
		at = start // the end of the file says nothing about which bracket or quote is open
	}

	before := data[:at]
	line, _, _ := bytes.Cut(data[bytes.LastIndexByte(before, '\n')+1:], []byte("\n"))
	err := &Error{Line: bytes.Count(before, []byte("\n")) + 1, Message: "invalid TOML: " + message}
	err.Hint = syntaxHint(message, strings.TrimSpace(string(line)))
	if first := bytes.Count(data[:start], []byte("\n")) + 1; first < err.Line {
		return err.hint("%s; the value that starts on line %d is still open here", err.Hint, first)
	}
	if unclosed {
		return err.hint("close the bracket or quotes of the value that starts here")
	}
	return err
}

// nextExpression returns the start of the first line after done's that is not blank or a comment.
func nextExpression(data []byte, done int) int {
	skip := done > 0
	for line := range bytes.Lines(data[done:]) {
		if text := bytes.TrimSpace(line); !skip && len(text) > 0 && text[0] != '#' {
			break
		}
		done, skip = done+len(line), false
	}
	return done
}

func syntaxHint(message, line string) string {
	says := func(s string) bool { return strings.Contains(message, s) }
	starts := func(s string) bool { return strings.HasPrefix(line, s) }
	switch {
	case starts("<<<<<<<"), starts("======="), starts(">>>>>>>"):
		return "resolve the merge conflict"
	case starts("```"):
		return "remove the Markdown fence around the config"
	case strings.Contains(line, "\r"):
		return "save the file with LF or CRLF line endings, not CR alone"
	case says("UTF-8"):
		return "save the file as UTF-8"
	case says("escape"):
		return `a backslash is special between double quotes: write \\, or put the string in single quotes`
	case strings.ContainsAny(line, "“”‘’"):
		return `use straight quotes (" or ') around strings`
	case strings.ContainsAny(line, "\u00a0\u200b\u202f\u3000\ufeff"), says("U+00A0"), says("U+3000"):
		return "this line holds an invisible character or an unusual space: type it again with plain spaces"
	case starts("//"), starts(";"):
		return "comments start with #"
	case says("table name"):
		return `a table starts like [checks.lint]; other names than letters, digits, - and _ need quotes: [checks."unit tests"]`
	case says("new lines"), says("unterminated"):
		return `close the quotes; a string of several lines goes between ''' and '''`
	case says("after array value"):
		return `separate items with commas and close the list: ["a", "b"]`
	case says("expected newline"):
		return `put one key on a line and strings in quotes; a string that holds " goes between ' and '`
	case says("start of value"), says("keyword"), says("must be quoted"), says("expected value"):
		return `a value is a "string" in quotes, a number, true, false or a ["list"]`
	}
	return `a line is either a [table] or key = "value"`
}
