package region

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"revalidate/depgraph"
)

const (
	// maxValues bounds the memory that a parsed data file takes.
	maxValues = 5_000_000
	// maxListing bounds the bytes in all of a file's selectors and values
	// together, which long keys and aliases can make vastly more than the file.
	maxListing = 1 << 30
)

// valueKind is the type of a value, as far as JSON, YAML and TOML agree on it.
type valueKind byte

const (
	stringKind valueKind = iota
	numberKind
	booleanKind
	nullKind
	// verbatimKind is kept as written, since readers differ on what it is: a
	// date, YAML's "yes" and "010", a JSON string with half a surrogate pair.
	verbatimKind
	objectKind
	arrayKind
	// streamKind holds the documents of a YAML file that has several.
	streamKind
	// repeatedKind holds every value of a key that is given more than once.
	// Readers differ on which of them counts, so all of them do.
	repeatedKind
)

// value is parsed data. It is not changed once sealed, and an alias shares it.
type value struct {
	kind valueKind
	text string
	// tag is a YAML tag that is written out.
	tag string
	// members are in file order.
	members []member

	digest depgraph.Digest
	// byKey holds the indexes of an object's members, sorted by key.
	byKey []int32
	// height, count and listing measure the value with its aliases expanded.
	height, count, listing int
	// leaves counts the values in it that have no members, and unwritten counts
	// those of them that have no bytes here.
	leaves, unwritten int
}

// member is an entry of an object or an item of an array.
type member struct {
	key string
	// typedKey is set for a key that is not a string. Then key is its text.
	typedKey *value
	value    *value
	// spans hold the key and the value. There are none if it is merged in from elsewhere.
	spans []depgraph.Span
	// aliased is set if the spans hold just an alias of the value.
	aliased bool
	// leavesBefore and unwrittenBefore are sums over the members before this one.
	leavesBefore, unwrittenBefore int
}

func (m *member) unwritten() int {
	if len(m.spans) == 0 || m.aliased && len(m.value.members) > 0 {
		return m.value.leaves
	}
	return m.value.unwritten
}

func scalar(kind valueKind, text string) *value { return (&value{kind: kind, text: text}).seal() }

// seal computes what follows from a value's content. Its members are sealed already.
func (v *value) seal() *value {
	if v.kind == objectKind {
		v.sortKeys()
		if v.joinRepeats() {
			v.sortKeys()
		}
	}
	v.height, v.count, v.listing, v.leaves, v.unwritten = 0, 1, len(v.text)+len(v.tag), 0, 0
	for i := range v.members {
		m := &v.members[i]
		m.leavesBefore, m.unwrittenBefore = v.leaves, v.unwritten
		v.unwritten += m.unwritten()
		v.height = max(v.height, m.value.height+1)
		v.count += m.value.count
		v.leaves += m.value.leaves
		v.listing += m.value.listing + (len(m.key)+2)*m.value.count
	}
	v.leaves = max(v.leaves, 1)

	var scratch [256]byte
	fields := appendField(appendField(append(scratch[:0], byte(v.kind)), v.tag), v.text)
	for i := range v.members {
		m := v.sorted(i)
		if fields = appendField(fields, m.key); m.typedKey != nil {
			fields = append(append(fields, 1), m.typedKey.digest[:]...)
		}
		fields = append(append(fields, 0), m.value.digest[:]...)
	}
	v.digest = depgraph.Sum(fields)
	return v
}

func appendField(fields []byte, field string) []byte {
	return append(binary.AppendUvarint(fields, uint64(len(field))), field...)
}

// sorted returns the member at an index of the canonical order.
func (v *value) sorted(i int) *member {
	if v.kind == objectKind {
		i = int(v.byKey[i])
	}
	return &v.members[i]
}

func (v *value) sortKeys() {
	v.byKey = make([]int32, len(v.members))
	for i := range v.byKey {
		v.byKey[i] = int32(i)
	}
	slices.SortFunc(v.byKey, func(a, b int32) int {
		if order := strings.Compare(v.members[a].key, v.members[b].key); order != 0 {
			return order
		}
		return int(a - b)
	})
}

// joinRepeats makes one member of those that have the same key, and reports whether there were any.
func (v *value) joinRepeats() (joined bool) {
	for i, next := 0, 1; i < len(v.members); i, next = next, next+1 {
		first := v.sorted(i)
		for next < len(v.members) && v.sorted(next).key == first.key {
			next++
		}
		if next == i+1 {
			continue
		}
		all := member{key: first.key, value: &value{kind: repeatedKind}}
		for ; i < next; i++ {
			m := v.sorted(i)
			all.spans, all.value.members = append(all.spans, m.spans...), append(all.value.members, *m)
			m.value = nil
		}
		all.value.seal()
		*first, joined = all, true
	}
	if joined {
		v.members = slices.DeleteFunc(v.members, func(m member) bool { return m.value == nil })
	}
	return joined
}

// search returns where a key is, or would be, in an object's canonical order.
func (v *value) search(key string) (int, bool) {
	return slices.BinarySearchFunc(v.byKey, key, func(i int32, key string) int { return strings.Compare(v.members[i].key, key) })
}

// index returns the index in members of what an unescaped step of a JSON Pointer names.
func (v *value) index(step string) (int, bool) {
	switch v.kind {
	case objectKind:
		if i, ok := v.search(step); ok {
			return int(v.byKey[i]), true
		}
	case arrayKind, streamKind:
		i, err := strconv.Atoi(step)
		return i, err == nil && i >= 0 && i < len(v.members) && strconv.Itoa(i) == step
	}
	return 0, false
}

func (v *value) kindName() string {
	return [...]string{
		stringKind: "string", numberKind: "number", booleanKind: "boolean", nullKind: "null", verbatimKind: "scalar",
		objectKind: "object", arrayKind: "array", streamKind: "documents", repeatedKind: "repeated",
	}[v.kind]
}

// checkLimits refuses a sealed value, found at the offset, that is beyond a limit.
func (v *value) checkLimits(src *source, offset int) error {
	switch {
	case v.height > maxDepth:
		return tooDeep(src.line(offset))
	case v.count > maxValues:
		return tooManyValues(src.line(offset))
	case v.listing > maxListing:
		message := fmt.Sprintf("the addresses and values come to more than %d GiB, with any aliases expanded", maxListing>>30)
		return &SyntaxError{src.line(offset), message + wholeFileAdvice}
	}
	return nil
}

// checkSeparators refuses a file with too many values before a parser allocates them all.
func checkSeparators(src *source) error {
	for _, separator := range []string{",", "\n"} {
		if bytes.Count(src.text, []byte(separator)) > maxValues {
			return &SyntaxError{Message: fmt.Sprintf("the file has more than %d million lines or commas", maxValues/1_000_000) + wholeFileAdvice}
		}
	}
	return nil
}

func tooManyValues(line int) error {
	return &SyntaxError{line, fmt.Sprintf("more than %d million values, with any aliases expanded", maxValues/1_000_000) + wholeFileAdvice}
}

// appendInline writes any value but a string on one line, as both TOML and YAML do.
func (v *value) appendInline(out []byte, key func([]byte, *member) []byte, item func([]byte, *value) []byte) []byte {
	if v.kind < objectKind {
		return append(out, v.text...)
	}
	brackets := "[]"
	if v.kind == objectKind {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, m := range v.entries() {
		if i > 0 {
			out = append(out, ", "...)
		}
		if v.kind == objectKind {
			out = key(out, m)
		}
		out = item(out, m.value)
	}
	return append(out, brackets[1])
}
