package region

import (
	"strings"

	"revalidate/depgraph"
)

// harmData gives every value in the target another of its type.
func harmData(t target) []harm {
	o := t.outline.(*dataOutline)
	// A value that comes by an alias or a merge is damaged where it is written.
	wanted := map[*value]bool{}
	var want func(*value)
	want = func(v *value) {
		if !wanted[v] {
			wanted[v] = true
			for _, m := range v.members {
				want(m.value)
			}
		}
	}
	if n, ok := t.node.(*dataNode); ok {
		want(n.value)
	}
	harms := []harm{{what: "values changed"}, {what: "values emptied"}, {what: "values made extreme"}}
	change := func(v *value, at depgraph.Span) {
		if wanted[v] || t.covers(at) {
			for i, with := range otherValues(v, string(o.src.slice(at)), o.format) {
				harms[i].edits = append(harms[i].edits, splice{at, with})
			}
		}
	}
	var visit func(*value)
	visit = func(v *value) {
		for _, m := range v.members {
			switch {
			case len(m.spans) == 0 || m.aliased:
			case len(m.value.members) > 0:
				visit(m.value)
			default:
				change(m.value, o.valueIn(m.spans[0], v.kind == objectKind || v.kind == repeatedKind))
			}
		}
	}
	if visit(o.top); len(o.top.members) == 0 {
		change(o.top, o.valueIn(o.src.trim(span(0, len(o.src.text))), false))
	}
	return harms
}

// valueIn returns the span of a member less its key or dash, and less any anchor and tag.
func (o *dataOutline) valueIn(at depgraph.Span, keyed bool) depgraph.Span {
	text, i := string(o.src.slice(at)), 0
	skipBlanks := func() { i = len(text) - len(strings.TrimLeft(text[i:], whitespace)) }
	switch {
	case keyed:
		i = o.afterKey(text)
	case o.format == "yaml" && strings.HasPrefix(text, "-") && strings.IndexAny(text+" ", whitespace) == 1:
		i = 1
	}
	for skipBlanks(); o.format == "yaml" && i < len(text) && (text[i] == '&' || text[i] == '!'); skipBlanks() {
		i += strings.IndexAny(text[i:]+" ", whitespace)
	}
	return span(at.Start+i, at.Start+max(i, len(strings.TrimRight(text, whitespace))))
}

// afterKey returns the offset past the first separator of key and value that is not in quotes.
func (o *dataOutline) afterKey(text string) int {
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote == '"' && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case (c == '"' || c == '\'') && (i == 0 || o.format == "toml"):
			quote = c
		case o.format == "toml":
			if c == '=' {
				return i + 1
			}
		case c == ':' && (text[0] == '"' || text[0] == '\'' || i+1 == len(text) || strings.Contains(whitespace, text[i+1:i+2])):
			return i + 1
		}
	}
	return len(text)
}

// otherValues returns what to write for a value that has no members, for each of harmData's harms.
func otherValues(v *value, written, format string) [3]string {
	text := func(s string) string { return `"` + s + `"` }
	switch {
	case written == "":
		return [3]string{" damaged", " 0", " -1"} // a null in YAML, right after its colon
	case v.kind == numberKind:
		next, ok := successor(v.text)
		if !ok {
			next = "1"
		}
		if v.text == "0" {
			return [3]string{next, "2147483647", "-2147483647"}
		}
		return [3]string{next, "0", "-2147483647"}
	case v.kind == arrayKind:
		return [3]string{`["damaged"]`, written, written}
	case v.kind == objectKind && format == "toml":
		return [3]string{`{damaged = 1}`, written, written}
	case v.kind == objectKind:
		return [3]string{`{"damaged": 1}`, written, written}
	}
	truths := map[string]string{"true": "false", "false": "true", "yes": "no", "no": "yes", "on": "off", "off": "on"}
	if other := truths[strings.ToLower(v.text)]; other != "" && v.kind != stringKind {
		return [3]string{other, other, other}
	}
	if year, rest, isDate := strings.Cut(written, "-"); v.kind == verbatimKind && isDate && len(year) == 4 {
		if next, ok := successor(year); ok {
			return [3]string{next + "-" + rest, "1970-01-01", "9999-12-31"}
		}
	}
	return [3]string{text("damaged"), text(""), text(strings.Repeat("damaged ", 200))}
}
