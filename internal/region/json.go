package region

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
)

// parseJSON reads JSON in which comments and trailing commas are allowed.
func parseJSON(src *source) (outline, error) {
	if err := checkSeparators(src); err != nil {
		return nil, err
	}
	if err := checkJSONDepth(src); err != nil {
		return nil, err
	}
	// hujson wants a newline after a comment on the last line.
	parsed, err := hujson.Parse(endLine(slices.Clip(src.text)))
	if err != nil {
		return nil, jsonError(src, err)
	}
	top := jsonValue(&parsed)
	if err := top.checkLimits(src, 0); err != nil {
		return nil, err
	}
	write := func(v *value) []byte { return jsonWriter{fromJSON: true}.append(nil, v, 0) }
	return &dataOutline{src: src, top: top, format: "json", write: write}, nil
}

// checkJSONDepth goes before hujson, whose recursion has no limit.
func checkJSONDepth(src *source) error {
	text, depth := src.text, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '/' && src.at(i+1) == '/':
			i = src.lineEnd(i) - 1
		case c == '/' && src.at(i+1) == '*':
			end := bytes.Index(text[i+2:], []byte("*/"))
			if end < 0 {
				return &SyntaxError{src.line(i), "invalid JSON: this comment is never closed"}
			}
			i += end + 3
		case c == '[' || c == '{':
			if depth++; depth > maxDepth {
				return tooDeep(src.line(i))
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return nil
}

func jsonError(src *source, err error) error {
	var line int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line)
	message := err.Error()
	if cause := errors.Unwrap(err); cause != nil {
		message = cause.Error()
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		message = "the file ends before its value is complete"
	}
	return &SyntaxError{max(1, min(line, len(src.starts()))), "invalid JSON: " + brief(message)}
}

// brief shortens a parser's message, which may quote any amount of the file, to part of one line.
func brief(message string) string {
	const longest = 160
	if line, _, cut := strings.Cut(message, "\n"); cut || len(line) > longest {
		return strings.ToValidUTF8(line[:min(len(line), longest)], "") + "..."
	}
	return message
}

func jsonValue(parsed *hujson.Value) *value {
	v := &value{}
	switch parsed := parsed.Value.(type) {
	case hujson.Literal:
		v.kind, v.text = jsonScalar(parsed)
	case *hujson.Array:
		v.kind, v.members = arrayKind, make([]member, len(parsed.Elements))
		for i := range parsed.Elements {
			item := &parsed.Elements[i]
			v.members[i] = member{value: jsonValue(item), spans: []depgraph.Span{span(item.StartOffset, item.EndOffset)}}
		}
	case *hujson.Object:
		v.kind, v.members = objectKind, make([]member, len(parsed.Members))
		for i := range parsed.Members {
			entry := &parsed.Members[i]
			kind, key := jsonScalar(entry.Name.Value.(hujson.Literal))
			m := member{key: key, value: jsonValue(&entry.Value), spans: []depgraph.Span{span(entry.Name.StartOffset, entry.Value.EndOffset)}}
			if kind != stringKind {
				m.key, m.typedKey = key[1:len(key)-1], scalar(kind, key)
			}
			v.members[i] = m
		}
	}
	// The parser's tree is larger than ours, and can go as we leave each part of it.
	parsed.Value = nil
	return v.seal()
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
		// Unescaping turns every half of a surrogate pair into the same character.
		var unescaped string
		if err := json.Unmarshal(literal, &unescaped); err != nil || strings.ContainsRune(unescaped, utf8.RuneError) {
			return verbatimKind, string(literal)
		}
		text = unescaped
	}
	return stringKind, text
}
