package region

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// resolveScalar gives v the kind and text of a scalar node.
func resolveScalar(v *value, n *yaml.Node, tagged bool) {
	v.text = n.Value
	switch {
	case tagged && n.Style&yaml.TaggedStyle == 0:
		v.tag = "!"
	case v.tag == "!!str":
		v.tag = ""
		return
	}
	if n.Style&^yaml.TaggedStyle != 0 {
		return
	}
	if v.kind = plainKind(v.text); v.tag != "" && v.kind != stringKind {
		v.kind = verbatimKind
	}
	switch v.kind {
	case nullKind:
		v.text = "null"
	case booleanKind:
		v.text = strings.ToLower(v.text)
	}
}

// plainKind returns the kind of an unquoted scalar. It is a string only if it
// is one in every version of YAML, so that quoting "no" or 010 is a change.
func plainKind(text string) valueKind {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nullKind
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return booleanKind
	}
	if len(text) <= len("+.inf") {
		switch strings.ToLower(text) {
		case "y", "n", "yes", "no", "on", "off", "true", "false", "null", "<<", "=", ".inf", "+.inf", "-.inf", ".nan":
			return verbatimKind
		}
	}
	digits := strings.TrimLeft(text, "+-._")
	switch {
	case digits == "" || !isDigits(digits[:1]):
		return stringKind
	case json.Valid([]byte(text)):
		return numberKind
	case strings.Count(text, ".") > 1:
		return stringKind
	case strings.Trim(text, "0123456789+-._,:eETtZz \t") == "":
		return verbatimKind
	case len(digits) > 2 && digits[0] == '0' && strings.ContainsAny(digits[1:2], "xXoObB") &&
		strings.Trim(digits[2:], "0123456789abcdefABCDEF_+-,.pP") == "":
		return verbatimKind
	}
	return stringKind
}

// writeYAML writes block style with sorted keys and no aliases.
func writeYAML(v *value) []byte {
	if v.kind != streamKind && v.kind != repeatedKind {
		return appendYAMLBlock(nil, v, 0)
	}
	var out []byte
	for _, m := range v.entries() {
		out = appendYAMLBlock(append(out, "---\n"...), m.value, 0)
	}
	return out
}

// appendYAMLBlock writes v from the current column, which is that of the given depth.
func appendYAMLBlock(out []byte, v *value, depth int) []byte {
	if len(v.members) == 0 {
		return append(appendYAMLFlow(out, v), '\n')
	}
	if v.tag != "" {
		out = append(appendYAMLTag(out, v.tag), '\n')
	}
	for i, m := range v.entries() {
		if i > 0 || v.tag != "" {
			out = appendIndent(out, depth)
		}
		if v.kind != objectKind {
			out = appendYAMLBlock(append(out, "- "...), m.value, depth+1)
			continue
		}
		// YAML wants a long key, or one that is not a scalar, marked as a key.
		const longestKey = 1000
		if key := appendYAMLKey(nil, m); len(key) > longestKey || m.typedKey != nil && (m.typedKey.tag != "" || m.typedKey.kind >= objectKind) {
			out = appendIndent(fmt.Appendf(out, "? %s\n", key), depth)
		} else {
			out = append(out, key...)
		}
		if len(m.value.members) > 0 && m.value.tag == "" {
			out = appendIndent(append(out, ":\n"...), depth+1)
		} else {
			out = append(out, ": "...)
		}
		out = appendYAMLBlock(out, m.value, depth+1)
	}
	return out
}

func appendYAMLKey(out []byte, m *member) []byte {
	if m.typedKey != nil {
		return appendYAMLFlow(out, m.typedKey)
	}
	return appendYAMLString(out, m.key)
}

func appendYAMLFlow(out []byte, v *value) []byte {
	if v.tag != "" {
		out = append(appendYAMLTag(out, v.tag), ' ')
	}
	if v.kind == stringKind {
		return appendYAMLString(out, v.text)
	}
	key := func(out []byte, m *member) []byte { return append(appendYAMLKey(out, m), ": "...) }
	return v.appendInline(out, key, appendYAMLFlow)
}

func appendYAMLString(out []byte, text string) []byte {
	if text == "" || strings.IndexByte(asciiLetters+"_/", text[0]) < 0 || strings.HasSuffix(text, " ") ||
		strings.Trim(text, asciiLetters+"0123456789_-./ ") != "" || plainKind(text) != stringKind {
		return appendQuoted(out, text)
	}
	return append(out, text...)
}

func appendYAMLTag(out []byte, tag string) []byte {
	local := strings.HasPrefix(tag, "!")
	if !local {
		out = append(out, "!<"...)
	}
	for i, c := range []byte(tag) {
		if c == '!' && i < 2 || strings.IndexByte(asciiLetters+"0123456789_-./:,", c) >= 0 {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	if !local {
		out = append(out, '>')
	}
	return out
}
