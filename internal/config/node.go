package config

import (
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A node is a TOML value with its key and line. The items of a list carry the list's key.
type node struct {
	name string
	text string // a string's content, or another scalar as written

	first, last *node // children, in the order written
	next        *node
	index       map[string]*node // only for tables too large to search

	size   int32
	line   int32
	kind   kind
	origin origin
}

type kind uint8

const (
	kindString kind = iota
	kindBool
	kindInteger
	kindFloat
	kindTime
	kindList
	kindTable
)

func (k kind) String() string {
	return [...]string{"a string", "true or false", "a whole number", "a decimal number", "a date or time", "a list", "a table"}[k]
}

// An origin is the syntax that made a node. It decides what may still be added to a table.
type origin uint8

const (
	byValue     origin = iota // after "=", and so complete
	byHeader                  // [a] or [[a]]
	byPrefix                  // the a of [a.b], which may yet get a header of its own
	byDottedKey               // the a of a.b = 1
)

// indexThreshold is the size from which a map beats walking a table's keys.
const indexThreshold = 24

func (n *node) add(child *node) *node {
	if n.first == nil {
		n.first = child
	} else {
		n.last.next = child
	}
	n.last = child
	n.size++
	switch {
	case n.index != nil:
		n.index[child.name] = child
	case n.size == indexThreshold && n.kind == kindTable:
		n.index = make(map[string]*node)
		for c := range n.children {
			n.index[c.name] = c
		}
	}
	return child
}

func (n *node) get(name string) *node {
	if n.index != nil {
		return n.index[name]
	}
	for c := range n.children {
		if c.name == name {
			return c
		}
	}
	return nil
}

func (n *node) children(yield func(*node) bool) {
	for c := n.first; c != nil && yield(c); {
		c = c.next
	}
}

func (n *node) lineOf(key string) int {
	if n == nil {
		return 0
	}
	if c := n.get(key); c != nil && key != "" {
		return int(c.line)
	}
	return int(n.line)
}

// scalar returns the value of a node that is no list or table, or nil if its text has none.
func (n *node) scalar() any {
	switch n.kind {
	case kindString:
		return n.text
	case kindBool:
		return n.text == "true"
	case kindInteger:
		if i, err := strconv.ParseInt(n.text, 0, 64); err == nil {
			return i
		}
	default:
		var doc map[string]any
		if toml.Unmarshal([]byte("v = "+n.text), &doc) == nil {
			return doc["v"]
		}
	}
	return nil
}

// plain returns the value in the types that go-toml decodes to.
func (n *node) plain() any {
	switch n.kind {
	case kindList:
		list := make([]any, 0, n.size)
		for c := range n.children {
			list = append(list, c.plain())
		}
		return list
	case kindTable:
		table := make(map[string]any, n.size)
		for c := range n.children {
			table[c.name] = c.plain()
		}
		return table
	default:
		return n.scalar()
	}
}

// quoteKey returns name as it has to be written in a key.
func quoteKey(name string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name != "" && strings.Trim(name, bare) == "" {
		return name
	}
	return strconv.Quote(name)
}
