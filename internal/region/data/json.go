package data

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

// valueText returns a scalar without quotes, or a container as indented JSON with sorted keys, however it was written.
func valueText(v *value) []byte {
	switch {
	case v.kind == repeatedKind:
		var text []byte
		for _, m := range v.members {
			text = append(text, valueText(m.value)...)
		}
		return text
	case v.kind >= objectKind:
		return outline.EndLine(jsonWriter{}.append(nil, v, 0))
	case v.tag != "":
		return outline.EndLine([]byte(v.tag + " " + v.text))
	}
	return outline.EndLine([]byte(v.text))
}

// jsonWriter writes canonical JSON. What JSON cannot express becomes a string, and a tagged value {"TAG": value}.
type jsonWriter struct {
	// fromJSON is set if verbatim text is JSON already.
	fromJSON bool
}

func (w jsonWriter) append(out []byte, v *value, depth int) []byte {
	if v.tag != "" {
		untagged := *v
		untagged.tag = ""
		out = append(appendQuoted(append(out, '{'), v.tag), ": "...)
		return append(w.append(out, &untagged, depth), '}')
	}
	switch v.kind {
	case objectKind:
		return w.appendMembers(out, v.entries(), "{}", depth)
	case arrayKind, streamKind, repeatedKind:
		return w.appendMembers(out, v.entries(), "[]", depth)
	case stringKind:
		return appendQuoted(out, v.text)
	}
	if w.fromJSON || v.kind != verbatimKind && json.Valid([]byte(v.text)) {
		return append(out, v.text...)
	}
	return appendQuoted(out, v.text)
}

func (w jsonWriter) appendMembers(out []byte, members []*member, brackets string, depth int) []byte {
	out = append(out, brackets[0])
	for i, m := range members {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendIndent(append(out, '\n'), depth+1)
		switch {
		case brackets == "[]":
		case w.fromJSON && m.typedKey != nil:
			out = append(append(out, m.typedKey.text...), ": "...)
		default:
			out = append(appendQuoted(out, m.key), ": "...)
		}
		out = w.append(out, m.value, depth+1)
	}
	if len(members) > 0 {
		out = appendIndent(append(out, '\n'), depth)
	}
	return append(out, brackets[1])
}

func appendIndent(out []byte, depth int) []byte { return append(out, strings.Repeat("  ", depth)...) }

// appendQuoted writes a string in the form that JSON, YAML and TOML all read alike.
func appendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r < ' ' || r >= 0x7f && r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return append(out, '"')
}

// readJSON reads JSON in which comments and trailing commas are allowed.
func readJSON(src *outline.Source) (*value, error) {
	if err := checkJSONDepth(src); err != nil {
		return nil, err
	}
	// hujson needs a newline after a comment on the last line.
	parsed, err := hujson.Parse(outline.EndLine(slices.Clip(src.Text)))
	if err != nil {
		return nil, jsonError(src, err)
	}
	return jsonValue(&parsed), nil
}

func writeJSON(v *value) []byte { return jsonWriter{fromJSON: true}.append(nil, v, 0) }

// CheckJSONLimits refuses JSON that has too many values or levels, for a format that parses it in another way.
func CheckJSONLimits(src *outline.Source) error {
	return errors.Join(checkSeparators(src), checkJSONDepth(src))
}

// checkJSONDepth must run before hujson, whose recursion has no limit.
func checkJSONDepth(src *outline.Source) error {
	text, depth := src.Text, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '/' && src.ByteAt(i+1) == '/':
			i = src.LineEnd(i) - 1
		case c == '/' && src.ByteAt(i+1) == '*':
			end := bytes.Index(text[i+2:], []byte("*/"))
			if end < 0 {
				return outline.Errorf(src.Line(i), "invalid JSON: this comment is never closed")
			}
			i += end + 3
		case c == '[' || c == '{':
			if depth++; depth > outline.MaxDepth {
				return outline.TooDeep(src.Line(i))
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return nil
}

func jsonError(src *outline.Source, err error) error {
	var line int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line)
	message := err.Error()
	if cause := errors.Unwrap(err); cause != nil {
		message = cause.Error()
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		message = "the file ends before its value is complete"
	}
	return outline.Errorf(max(1, min(line, len(src.LineStarts()))), "invalid JSON: %s", outline.Shorten(message))
}

func jsonValue(parsed *hujson.Value) *value {
	v := &value{at: outline.Span(parsed.StartOffset, parsed.EndOffset)}
	switch parsed := parsed.Value.(type) {
	case hujson.Literal:
		v.kind, v.text = jsonScalar(parsed)
	case *hujson.Array:
		v.kind, v.members = arrayKind, make([]member, len(parsed.Elements))
		for i := range parsed.Elements {
			item := &parsed.Elements[i]
			v.members[i] = member{value: jsonValue(item), spans: []depgraph.Span{outline.Span(item.StartOffset, item.EndOffset)}}
		}
	case *hujson.Object:
		v.kind, v.members = objectKind, make([]member, len(parsed.Members))
		for i := range parsed.Members {
			entry := &parsed.Members[i]
			kind, key := jsonScalar(entry.Name.Value.(hujson.Literal))
			m := member{key: key, value: jsonValue(&entry.Value), spans: []depgraph.Span{outline.Span(entry.Name.StartOffset, entry.Value.EndOffset)}}
			if kind != stringKind {
				m.key, m.typedKey = key[1:len(key)-1], scalar(kind, key)
			}
			v.members[i] = m
		}
	}
	// The parser's tree is larger than ours, so each part of it is released as soon as it is converted.
	parsed.Value = nil
	return v.finish()
}

// jsonScalar keeps numbers as written: no machine type holds them all exactly.
func jsonScalar(literal hujson.Literal) (valueKind, string) {
	switch literal.Kind() {
	case 'n':
		return nullKind, "null"
	case 't', 'f':
		return booleanKind, string(literal)
	case '0':
		return numberKind, string(literal)
	}
	if !utf8.Valid(literal) {
		return verbatimKind, string(literal)
	}
	text := string(literal[1 : len(literal)-1])
	if strings.Contains(text, `\`) {
		// Unescaping would turn every lone surrogate into the same character, so such a string stays verbatim.
		var unescaped string
		if err := json.Unmarshal(literal, &unescaped); err != nil || strings.ContainsRune(unescaped, utf8.RuneError) {
			return verbatimKind, string(literal)
		}
		text = unescaped
	}
	return stringKind, text
}
