package region

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// valueText is the same for every way of writing a value: a scalar bare, and a
// container as indented JSON with sorted keys.
func valueText(v *value) []byte {
	switch {
	case v.kind == repeatedKind:
		var text []byte
		for _, m := range v.members {
			text = append(text, valueText(m.value)...)
		}
		return text
	case v.kind >= objectKind:
		return endLine(jsonWriter{}.append(nil, v, 0))
	case v.tag != "":
		return endLine([]byte(v.tag + " " + v.text))
	}
	return endLine([]byte(v.text))
}

// jsonWriter writes canonical JSON. What JSON has no form for becomes a string,
// and a tagged value becomes an object with the tag as its one key.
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

// entries returns the members in canonical order, with a repeated key once for each of its values.
func (v *value) entries() []*member {
	entries := make([]*member, 0, len(v.members))
	for i := range v.members {
		if m := v.sorted(i); m.value.kind == repeatedKind {
			entries = append(entries, m.value.entries()...)
		} else {
			entries = append(entries, m)
		}
	}
	return entries
}

func appendIndent(out []byte, depth int) []byte {
	for range depth {
		out = append(out, "  "...)
	}
	return out
}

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
