package jstest

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf16"
)

// segment ties a place in a script to one in the module that it was compiled from. Both are offsets in UTF-16 units, as V8 counts.
type segment struct{ to, from int }

// wrapper matches what a runner puts before the first line of a module, which its source map does not know of.
var wrapper = regexp.MustCompile(`^(\(\{"Object.<anonymous>":function\([^)]*\)\{|'use strict';async \([^)]*\)=>\{\{)`)

func units(text string) []uint16 { return utf16.Encode([]rune(text)) }

func lineStarts(text []uint16) []int {
	starts := []int{0}
	for i, unit := range text {
		if unit == '\n' {
			starts = append(starts, i+1)
		}
	}
	return starts
}

// mappingsOf returns those of a source map, which is the script's inline one unless given, if its one source is this module.
// A map that leaves out the text of its source, as those of tsx do, has to give the module's absolute path.
func mappingsOf(script string, sourceMap []byte, abs, module string) (string, bool) {
	if at := strings.LastIndex(script, "//# sourceMappingURL=data:"); len(sourceMap) == 0 && at >= 0 {
		line, _, _ := strings.Cut(script[at:], "\n")
		_, encoded, _ := strings.Cut(strings.TrimSpace(line), "base64,")
		sourceMap, _ = base64.StdEncoding.DecodeString(encoded) // what is damaged is no JSON either
	}
	var m struct {
		Sources, SourcesContent []string
		Mappings                string
	}
	if json.Unmarshal(sourceMap, &m) != nil || len(m.Sources) != 1 {
		return "", false
	}
	if text := strings.Join(m.SourcesContent, ""); text != "" {
		return m.Mappings, text == module
	}
	return m.Mappings, m.Sources[0] == abs && !strings.Contains(module, "sourceMappingURL")
}

// decodeMappings is given where the lines of the script and of the module start.
func decodeMappings(mappings string, script, module []int) (segments []segment, ok bool) {
	fromLine, fromColumn := 0, 0
	for line, group := range strings.Split(mappings, ";") {
		column := 0
		for field := range strings.FieldsFuncSeq(group, func(r rune) bool { return r == ',' }) {
			values, ok := decodeVLQ(field)
			if !ok || line >= len(script) {
				return nil, false
			}
			if column += values[0]; len(values) < 4 {
				continue
			}
			if fromLine, fromColumn = fromLine+values[2], fromColumn+values[3]; fromLine < 0 || fromLine >= len(module) || fromColumn < 0 || column < 0 {
				return nil, false
			}
			segments = append(segments, segment{script[line] + column, module[fromLine] + fromColumn})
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
