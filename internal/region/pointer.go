package region

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/suggest"
)

// dataOutline addresses a value by JSON Pointer. Its nodes are made on demand,
// so finding one key in a large file costs little more than parsing it.
type dataOutline struct {
	src *source
	top *value
	// format keeps equal values in different formats from having equal digests.
	format string
	// write returns a value as a file of the format.
	write func(*value) []byte
}

// dataNode is a value at one place in a file.
type dataNode struct {
	place
	outline *dataOutline
	value   *value
	// aliased is set if the members of the value are written elsewhere.
	aliased bool
	// firstUnwritten is the offset past the end of the text from which the
	// unwritten leaves of the value are numbered. See [Region.Spans].
	firstUnwritten int
	// route digests what the pointer does not tell about the way here. It is
	// nearly always zero. See [dataNode.routeTo].
	route depgraph.Digest
}

func (o *dataOutline) root() node { return o.rootNode() }

func (o *dataOutline) rootNode() *dataNode {
	n := &dataNode{outline: o, value: o.top, firstUnwritten: o.src.nowhere().End}
	n.kind, n.extent, n.spans = o.top.kindName(), o.src.whole(), []depgraph.Span{o.src.whole()}
	n.addUnwritten(o.top.unwritten)
	return n
}

func (n *dataNode) addUnwritten(count int) {
	if count > 0 {
		n.spans = append(slices.Clip(n.spans), span(n.firstUnwritten, n.firstUnwritten+count))
	}
}

func (n *dataNode) child(i int) *dataNode {
	m := &n.value.members[i]
	c := &dataNode{outline: n.outline, value: m.value, route: n.routeTo(m)}
	c.selector, c.kind = n.selector+"/"+n.step(i), m.value.kindName()
	c.borrowed = n.aliased || len(m.spans) == 0
	c.aliased = c.borrowed || m.aliased
	if c.firstUnwritten = n.firstUnwritten + m.unwrittenBefore; n.aliased {
		c.firstUnwritten = n.firstUnwritten + m.leavesBefore
	}
	if c.borrowed {
		c.extent = n.extent
		c.addUnwritten(m.value.leaves)
	} else {
		c.spans, c.extent = m.spans, hull(m.spans)
		c.addUnwritten(m.unwritten())
	}
	return c
}

func (n *dataNode) step(i int) string {
	if n.value.kind != objectKind {
		return strconv.Itoa(i)
	}
	return escapeStep(n.value.members[i].key)
}

func escapeStep(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

func unescapeStep(step string) string {
	return strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
}

// routeTo tells apart steps that a pointer spells alike: an index and a key of
// digits, an item and a document, the keys 1 and "1", a member of a tagged and
// of an untagged container. Without it, changing one into the other would change
// no piece.
func (n *dataNode) routeTo(m *member) depgraph.Digest {
	v := n.value
	if v.tag == "" && v.kind != streamKind && m.typedKey == nil && !isDigits(m.key) {
		return n.route
	}
	var key depgraph.Digest
	if m.typedKey != nil {
		key = m.typedKey.digest
	}
	depth := strconv.Itoa(strings.Count(n.selector, "/"))
	return depgraph.SumFields(string(n.route[:]), depth, v.kindName(), v.tag, string(key[:]))
}

func (n *dataNode) children() []node {
	if n.value.kind == repeatedKind {
		return nil
	}
	children := make([]node, len(n.value.members))
	for i := range children {
		children[i] = n.child(i)
	}
	return children
}

// own is a container with only the members that are merged in from elsewhere.
func (n *dataNode) own() (node, bool) {
	rest := *n
	rest.value = &value{kind: n.value.kind, tag: n.value.tag}
	for _, m := range n.value.members {
		if len(m.spans) == 0 {
			rest.value.members = append(rest.value.members, m)
		}
	}
	rest.value.seal()
	if rest.spans = spansOutsideChildren(n); len(rest.spans) == 0 {
		rest.spans = []depgraph.Span{n.outline.src.nowhere()}
	}
	return &rest, len(rest.value.members) == 0
}

func (n *dataNode) digest() depgraph.Digest {
	return depgraph.SumFields(n.outline.format, string(n.route[:]), string(n.value.digest[:]))
}

func (n *dataNode) text() []byte { return valueText(n.value) }

func (n *dataNode) part() []byte { return endLine(n.outline.write(n.value)) }

func (o *dataOutline) lookup(selector string) node {
	if n, rest := o.rootNode().follow(selector); rest == "" {
		return n
	}
	return nil
}

// follow goes along a pointer as far as it leads, and returns what is left of it.
func (n *dataNode) follow(pointer string) (*dataNode, string) {
	for strings.HasPrefix(pointer, "/") {
		step, _, _ := strings.Cut(pointer[1:], "/")
		i, ok := n.value.index(unescapeStep(step))
		if !ok || n.step(i) != step {
			break
		}
		n, pointer = n.child(i), pointer[1+len(step):]
	}
	return n, pointer
}

func (o *dataOutline) advise(selector string) (nearest []string, hint string) {
	selector = unescapeURL(selector)
	if !strings.HasPrefix(selector, "/") {
		hint = "data is addressed by JSON Pointer, as in #/server/port"
		selector = "/" + strings.TrimLeft(selector, "$.")
	}
	dotted := "/" + strings.TrimLeft(strings.NewReplacer("].", "/", "][", "/", ".", "/", "[", "/", "]", "").Replace(selector), "/")
	for _, guess := range []string{selector, dotted, strings.TrimRight(selector, "/")} {
		if guess != "" && o.lookup(guess) != nil {
			return []string{guess}, hint
		}
	}
	n, rest := o.rootNode().follow(selector)
	if further, left := o.rootNode().follow(dotted); len(further.selector) > len(n.selector) {
		n, rest = further, left
	}
	if why := n.whyNoMember(); why != "" {
		hint = why
	}
	return n.nearest(rest), hint
}

func (n *dataNode) whyNoMember() string {
	name, count := "#"+n.selector, len(n.value.members)
	if n.selector == "" {
		name = "the file"
	}
	switch kind := n.value.kind; {
	case kind == streamKind:
		return fmt.Sprintf("the file has %d documents, so a pointer starts with #/0 to #/%d", count, count-1)
	case kind == repeatedKind:
		return fmt.Sprintf("the key of %s is given %d times, and can only be named as a whole", name, count)
	case kind < objectKind:
		return name + " is a single value"
	case count == 0:
		return name + " is empty"
	case kind == arrayKind:
		return fmt.Sprintf("%s is an array whose items are numbered 0 to %d", name, count-1)
	}
	return ""
}

// nearest returns pointers that resemble this node's followed by rest, whose first step leads nowhere.
func (n *dataNode) nearest(rest string) []string {
	var found []string
	if n.value.kind != objectKind {
		for i := 0; n.value.kind != repeatedKind && i < len(n.value.members) && i < 100 && len(found) < maxNearest; i++ {
			if inside, left := n.child(i).follow(rest); left == "" {
				found = append(found, inside.selector)
			}
		}
		return found
	}
	rest = strings.TrimPrefix(rest, "/")
	// The key may hold slashes that were not escaped.
	for end := min(len(rest), 1024); end > 0; end = strings.LastIndexByte(rest[:end], '/') {
		if i, ok := n.value.index(rest[:end]); ok {
			inside, _ := n.child(i).follow(rest[end:])
			return []string{inside.selector}
		}
	}
	step, _, _ := strings.Cut(rest, "/")
	at, _ := n.value.search(unescapeStep(step))
	var keys []string
	for _, i := range around(n.value.byKey, at) {
		keys = append(keys, n.value.members[i].key)
	}
	for _, key := range suggest.Nearest(unescapeStep(step), keys, maxNearest) {
		i, _ := n.value.index(key)
		inside, _ := n.child(i).follow(rest[len(step):])
		found = append(found, inside.selector)
	}
	return found
}
