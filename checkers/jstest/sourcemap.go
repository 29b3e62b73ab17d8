package jstest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf16"

	"revalidate/checkers/internal/source"
	"revalidate/depgraph"
)

// segment ties an offset in a script, in UTF-16 units as V8 counts, to a place in the module that it was compiled from.
type segment struct {
	offset int
	from   source.Position
}

// unplaced is the offset of what lies on a script's first line, which a wrapper shifts by an unknown amount.
const unplaced = -1

// layout is where the functions of a module went in a script.
type layout struct {
	length int
	// offsets has, for each body of each symbol in turn, those of its own statements. Those of
	// a function that it makes say nothing of whether it was entered itself.
	offsets [][]int
}

// layoutOf returns nil unless the script is shown to come from just this version of the module.
func layoutOf(script, module string, o *source.Outline) *layout {
	segments, ok := mapped(script, o.Bytes)
	if at := strings.Index(script, module); !ok && at >= 0 && depgraph.Sum([]byte(module)) == o.Bytes {
		segments, ok = verbatim(utf16Length(script[:at]), module, o), true
	}
	if !ok {
		return nil
	}
	slices.SortStableFunc(segments, func(a, b segment) int { return a.from.Compare(b.from) })
	l := &layout{length: utf16Length(script)}
	for _, s := range o.Symbols {
		for _, body := range s.Bodies {
			var offsets []int
			i, _ := slices.BinarySearchFunc(segments, body.Start, func(s segment, at source.Position) int { return s.from.Compare(at) })
			for ; i < len(segments) && segments[i].from.Compare(body.End) < 0; i++ {
				holds := func(inner [2]source.Position) bool {
					return inner[0].Compare(segments[i].from) <= 0 && segments[i].from.Compare(inner[1]) <= 0
				}
				if !slices.ContainsFunc(body.Inner, holds) {
					offsets = append(offsets, segments[i].offset)
				}
			}
			l.offsets = append(l.offsets, offsets)
		}
	}
	return l
}

func utf16Length(text string) int { return len(utf16.Encode([]rune(text))) }

func lineStarts(text string) []int {
	starts := []int{0}
	for line := range strings.Lines(text) {
		starts = append(starts, starts[len(starts)-1]+utf16Length(line))
	}
	return starts
}

// verbatim returns a segment for the start of each body, in a script that holds the module as it is written.
func verbatim(at int, module string, o *source.Outline) (segments []segment) {
	starts := lineStarts(module)
	for _, s := range o.Symbols {
		for _, body := range s.Bodies {
			segments = append(segments, segment{at + starts[body.Start.Line-1] + body.Start.Column, body.Start})
		}
	}
	return segments
}

// mapped returns the segments of a script's inline source map, if that has one source, with this digest.
func mapped(script string, module depgraph.Digest) ([]segment, bool) {
	at := strings.LastIndex(script, "//# sourceMappingURL=data:")
	if at < 0 {
		return nil, false
	}
	line, _, _ := strings.Cut(script[at:], "\n")
	_, encoded, _ := strings.Cut(strings.TrimSpace(line), "base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	var m struct {
		Sources, SourcesContent []string
		Mappings                string
	}
	if err != nil || json.Unmarshal(data, &m) != nil || len(m.Sources) != 1 || len(m.SourcesContent) != 1 || depgraph.Sum([]byte(m.SourcesContent[0])) != module {
		return nil, false
	}
	segments, ok := decodeMappings(m.Mappings, lineStarts(script))
	return withoutComments(segments, script), ok
}

// withoutComments drops the segments on lines of comment that repeat the one before. A compiler
// that keeps comments can map them so, and a function would seem to run with the code around it.
func withoutComments(segments []segment, script string) (kept []segment) {
	var isComment []bool
	inBlock := false
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		inBlock = inBlock || strings.HasPrefix(line, "/*")
		isComment = append(isComment, strings.HasPrefix(line, "//") || inBlock && (!strings.Contains(line, "*/") || strings.HasSuffix(line, "*/")))
		inBlock = inBlock && !strings.Contains(line, "*/")
	}
	starts := lineStarts(script)
	for i, s := range segments {
		next, _ := slices.BinarySearch(starts, s.offset+1)
		if i == 0 || s.from != segments[i-1].from || next < 1 || next > len(isComment) || !isComment[next-1] {
			kept = append(kept, s)
		}
	}
	return kept
}

func decodeMappings(mappings string, starts []int) (segments []segment, ok bool) {
	from := source.Position{Line: 1}
	for line, group := range strings.Split(mappings, ";") {
		column := 0
		for field := range strings.FieldsFuncSeq(group, func(r rune) bool { return r == ',' }) {
			values, ok := decodeVLQ(field)
			if !ok || line >= len(starts) {
				return nil, false
			}
			if column += values[0]; len(values) < 4 {
				continue
			}
			from.Line, from.Column = from.Line+values[2], from.Column+values[3]
			if segments = append(segments, segment{starts[line] + column, from}); line == 0 {
				segments[len(segments)-1].offset = unplaced
			}
		}
	}
	return segments, true
}

// decodeVLQ reads one or more numbers: five bits to a digit, the lowest first, with the sign in the lowest of all.
func decodeVLQ(field string) (values []int, ok bool) {
	const digits, more = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 32
	value, shift := 0, 0
	for _, c := range []byte(field) {
		digit := strings.IndexByte(digits, c)
		if digit < 0 || shift > 25 {
			return nil, false
		}
		if value, shift = value|digit%more<<shift, shift+5; digit < more {
			values = append(values, (value>>1)*(1-2*(value&1)))
			value, shift = 0, 0
		}
	}
	return values, shift == 0 && len(values) > 0
}

// bodyState is what is known of whether a function was entered.
type bodyState uint8

const (
	notEntered bodyState = iota
	unknown
	entered
)

// states returns the state of each body, or nil if V8 was not counting when the script began.
// A body is notEntered only if all the code compiled from it lies in functions that were never entered.
func (l *layout) states(ranges [][3]int) []bodyState {
	if !slices.ContainsFunc(ranges, func(r [3]int) bool { return r[0] == 0 && r[1] >= l.length && r[2] > 0 }) {
		return nil
	}
	slices.SortFunc(ranges, func(a, b [3]int) int { return cmp.Or(a[0]-b[0], b[1]-a[1]) })
	// A function's first token belongs to the code around it, which makes the function without entering it.
	ran := func(offset int) bool {
		i, _ := slices.BinarySearchFunc(ranges, offset, func(r [3]int, at int) int { return r[0] - at })
		for _, r := range slices.Backward(ranges[:i]) {
			if offset < r[1] {
				return r[2] > 0
			}
		}
		return true
	}
	states := make([]bodyState, len(l.offsets))
	for i, offsets := range l.offsets {
		switch {
		case slices.ContainsFunc(offsets, func(offset int) bool { return offset != unplaced && ran(offset) }):
			states[i] = entered
		case len(offsets) == 0 || slices.Contains(offsets, unplaced):
			states[i] = unknown
		}
	}
	return states
}
