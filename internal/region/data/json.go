package data

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"revalidate/depgraph"
	"revalidate/internal/region/outline"
)

// maxFolded is the size in bytes of the largest container whose members may be dropped and read again on demand.
const maxFolded = 4 << 10

// jsonReader reads JSON in which comments and trailing commas are allowed.
type jsonReader struct {
	src *outline.Source
	// at is the offset of the next byte to read.
	at int
	// values counts those read so far, and kept those directly in containers that are too large to fold.
	values, kept int
}

func readJSON(src *outline.Source) (*value, error) {
	r := jsonReader{src: src}
	v, err := r.value(0)
	if err == nil {
		err = r.skipSpace()
	}
	if err == nil && r.at < len(src.Text) {
		err = r.unexpected("after the value")
	}
	return v, err
}

// unfolded returns the value with its members. A file is folded only once it has too many values to list, so that
// reading members again costs little.
func (v *value) unfolded() *value {
	if v.folded == nil {
		return v
	}
	again, _ := (&jsonReader{src: v.folded, at: v.at.Start}).value(0) // It was read before.
	return again
}

// CheckJSONLimits refuses JSON that has too many values or levels, for a format that loads all of it in another way.
func CheckJSONLimits(src *outline.Source) error {
	v, err := readJSON(src)
	if e, ok := errors.AsType[*outline.SyntaxError](err); ok && !e.IsLimit() {
		return nil // The other parser reports bad syntax.
	} else if err != nil {
		return err
	}
	if v.count > maxLoaded {
		return outline.TooMany(0, maxLoaded, "values")
	}
	return nil
}

func (r *jsonReader) unexpected(where string) error {
	if r.at >= len(r.src.Text) {
		return outline.Errorf(r.src.Line(r.at), "invalid JSON: the file ends before its value is complete")
	}
	c, _ := utf8.DecodeRune(r.src.Text[r.at:])
	return outline.Errorf(r.src.Line(r.at), "invalid JSON: invalid character %q %s", c, where)
}

// skipSpace skips white space and comments.
func (r *jsonReader) skipSpace() error {
	for {
		switch c := r.src.ByteAt(r.at); {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			r.at++
		case c == '/' && r.src.ByteAt(r.at+1) == '/':
			// Readers end a comment at a carriage return too.
			for r.at < len(r.src.Text) && r.src.Text[r.at] != '\n' && r.src.Text[r.at] != '\r' {
				r.at++
			}
		case c == '/' && r.src.ByteAt(r.at+1) == '*':
			length := bytes.Index(r.src.Text[r.at+2:], []byte("*/"))
			if length < 0 {
				return outline.Errorf(r.src.Line(r.at), "invalid JSON: this comment is never closed")
			}
			r.at += length + len("/**/")
		default:
			return nil
		}
	}
}

// skipPast skips to the next token, and past it if it is c.
func (r *jsonReader) skipPast(c byte) (found bool, err error) {
	if err = r.skipSpace(); err == nil && r.src.ByteAt(r.at) == c {
		r.at++
		return true, nil
	}
	return false, err
}

func (r *jsonReader) value(depth int) (v *value, err error) {
	if err := r.skipSpace(); err != nil {
		return nil, err
	} else if r.values++; r.values > outline.MaxValues {
		return nil, outline.TooMany(r.src.Line(r.at), outline.MaxValues, "values")
	}
	v = &value{at: outline.Span(r.at, r.at)}
	switch r.src.ByteAt(r.at) {
	case '{':
		v.kind, err = objectKind, r.members(v, '}', depth+1)
	case '[':
		v.kind, err = arrayKind, r.members(v, ']', depth+1)
	default:
		v.kind, v.text, err = r.scalar()
	}
	if v.at.End = r.at; err != nil {
		return nil, err
	}
	if v.finish(); r.values > outline.MaxRegions+1 && len(v.members) > 0 && r.at-v.at.Start <= maxFolded {
		v.members, v.byKey, v.folded = nil, nil, r.src
	}
	return v, nil
}

// members reads the members of a container, from its opening bracket to its closing one.
func (r *jsonReader) members(v *value, closing byte, depth int) error {
	if depth > outline.MaxDepth {
		return outline.TooDeep(r.src.Line(r.at))
	}
	r.at++
	for counted, separated := 0, true; ; {
		if closed, err := r.skipPast(closing); closed || err != nil {
			return err
		} else if !separated {
			return r.unexpected("after a value, where ',' or '" + string(closing) + "' should be")
		}
		m, err := r.member(closing == '}', depth)
		if err != nil {
			return err
		}
		if v.members = append(v.members, m); r.at-v.at.Start > maxFolded {
			r.kept, counted = r.kept+len(v.members)-counted, len(v.members)
		}
		if r.kept > outline.MaxNodes {
			return outline.TooMany(r.src.Line(r.at), outline.MaxNodes, "keys and items directly in objects and arrays of over 4 KiB")
		}
		if separated, err = r.skipPast(','); err != nil {
			return err
		}
	}
}

func (r *jsonReader) member(hasKey bool, depth int) (m member, err error) {
	start := r.at
	if hasKey {
		if r.src.ByteAt(r.at) != '"' {
			return m, r.unexpected("where a key in double quotes should be")
		}
		kind, key, err := r.scalar()
		if err != nil {
			return m, err
		} else if m.key = key; kind != stringKind {
			m.key, m.typedKey = key[1:len(key)-1], scalar(kind, key)
		}
		if found, err := r.skipPast(':'); err != nil {
			return m, err
		} else if !found {
			return m, r.unexpected("after a key, where ':' should be")
		}
	}
	m.value, err = r.value(depth)
	m.spans = []depgraph.Span{outline.Span(start, r.at)}
	return m, err
}

// scalar reads a string, a number, a boolean or null. It keeps numbers as written: no machine type holds them all exactly.
func (r *jsonReader) scalar() (valueKind, string, error) {
	text, start := r.src.Text, r.at
	if r.src.ByteAt(start) == '"' {
		for r.at++; r.at < len(text) && text[r.at] != '"' && text[r.at] >= ' '; r.at++ {
			if text[r.at] == '\\' {
				r.at++
			}
		}
		if r.src.ByteAt(r.at) != '"' {
			return 0, "", r.unexpected("in a string")
		}
		r.at++
	} else {
		for c := r.src.ByteAt(r.at); 'a' <= c|' ' && c|' ' <= 'z' || '0' <= c && c <= '9' || c == '+' || c == '-' || c == '.'; c = r.src.ByteAt(r.at) {
			r.at++
		}
	}
	if r.at == start {
		return 0, "", r.unexpected("where a value should be")
	}
	literal := text[start:r.at]
	escaped := bytes.IndexByte(literal, '\\') >= 0
	if (literal[0] != '"' || escaped) && !json.Valid(literal) {
		return 0, "", outline.Errorf(r.src.Line(start), "invalid JSON: this is no string, number, true, false or null, or it has an unknown escape")
	}
	switch first := literal[0]; {
	case first == 'n':
		return nullKind, "null", nil
	case first == 't' || first == 'f':
		return booleanKind, string(literal), nil
	case first != '"':
		return numberKind, string(literal), nil
	case !utf8.Valid(literal):
		return verbatimKind, string(literal), nil
	case !escaped:
		return stringKind, string(literal[1 : len(literal)-1]), nil
	}
	// Unescaping would turn every lone surrogate into the same character, so such a string stays verbatim.
	var unescaped string
	if err := json.Unmarshal(literal, &unescaped); err != nil || strings.ContainsRune(unescaped, utf8.RuneError) {
		return verbatimKind, string(literal), nil
	}
	return stringKind, unescaped, nil
}
