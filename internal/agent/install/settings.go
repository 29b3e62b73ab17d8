package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// settings is a JSON file that is edited as text, so that order, layout and comments stay as they are.
// An edit makes every value that was found before it invalid.
type settings struct {
	*file
	root hujson.Value
}

const blank = " \t\r\n"

// openSettings reads a JSON file, which may have comments if the host allows them, and refuses what the host would.
// An empty file reads as an empty object, and an installation makes it one.
func (p *plan) openSettings(path string, comments bool) *settings {
	f := p.open(path)
	s := &settings{file: f, root: hujson.Value{Value: &hujson.Object{}}}
	if len(bytes.Trim(f.text, blank)) == 0 {
		if p.remove {
			return s
		}
		f.text = []byte("{}" + f.newline())
	}
	strict := f.text
	if comments {
		strict = withoutComments(f.text)
	}
	if wrong, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(strict, new(json.RawMessage))); ok {
		f.refuse(f.lineAt(max(0, int(wrong.Offset)-1)), "invalid JSON: "+wrong.Error(), "correct it")
	}
	s.set(f.text)
	s.expect(&s.root, '{', "the file")
	return s
}

// withoutComments blanks the comments in a text, or returns it as it is if it does not parse even with them.
func withoutComments(text []byte) []byte {
	text = append(slices.Clone(text), '\n')
	root, err := hujson.Parse(text)
	if err != nil {
		return text[:len(text)-1]
	}
	for v := range root.All() { // the extras are parts of text
		extras := []hujson.Extra{v.BeforeExtra, v.AfterExtra}
		switch container := v.Value.(type) {
		case *hujson.Object:
			extras = append(extras, container.AfterExtra)
		case *hujson.Array:
			extras = append(extras, container.AfterExtra)
		}
		for _, extra := range extras {
			copy(extra, bytes.Repeat([]byte(" "), len(extra)))
		}
	}
	return text[:len(text)-1]
}

// set replaces the text, unless the new one does not parse.
func (s *settings) set(text []byte) {
	// The parser wants a last comment to end with a newline.
	if root, err := hujson.Parse(append(slices.Clone(text), '\n')); err != nil {
		s.refuse(0, "invalid JSON: "+strings.TrimPrefix(err.Error(), "hujson: "), "correct it")
	} else {
		s.root, s.text = root, text
	}
}

func (s *settings) expect(v *hujson.Value, kind hujson.Kind, what string) {
	if v.Value.Kind() != kind {
		want := map[hujson.Kind]string{'{': "an object", '[': "a list"}[kind]
		s.refuse(s.lineAt(v.StartOffset), what+" must be "+want, "correct it")
	}
}

// entry is a member of an object or an element of an array.
type entry struct {
	name  string
	start int
	value *hujson.Value
}

func entries(container *hujson.Value) []entry {
	var all []entry
	if container == nil {
		return nil
	}
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			m := &c.Members[i]
			all = append(all, entry{textOf(&m.Name), m.Name.StartOffset, &m.Value})
		}
	case *hujson.Array:
		for i := range c.Elements {
			all = append(all, entry{"", c.Elements[i].StartOffset, &c.Elements[i]})
		}
	}
	return all
}

// member returns the value that a host would read under a name, which is the last of several, or nil.
func member(object *hujson.Value, name string) *hujson.Value {
	for _, e := range slices.Backward(entries(object)) {
		if e.name == name {
			return e.value
		}
	}
	return nil
}

// textOf returns a string's text, a number's digits, and "" for anything that is missing or not a literal.
func textOf(v *hujson.Value) string {
	if v != nil {
		if literal, ok := v.Value.(hujson.Literal); ok {
			return literal.String()
		}
	}
	return ""
}

// ensure returns the container at a path of names, and makes it if need be. All above it are objects.
func (s *settings) ensure(kind hujson.Kind, path ...string) *hujson.Value {
	v := &s.root
	for i, name := range path {
		want, empty := hujson.Kind('{'), "{}"
		if i == len(path)-1 && kind == '[' {
			want, empty = kind, "[]"
		}
		next := member(v, name)
		switch {
		case s.plan.err != nil:
			return nil
		case next == nil:
			s.append(v, name, json.RawMessage(empty))
			return s.ensure(kind, path...)
		}
		s.expect(next, want, fmt.Sprintf("%q", name))
		v = next
	}
	return v
}

// append adds a last entry to a container, laid out like its neighbours. The name is empty for an array.
func (s *settings) append(container *hujson.Value, name string, value any) {
	if s.plan.err != nil { // the container may be missing, or be no container
		return
	}
	step, from, end := s.indentStep(), container.StartOffset+1, container.EndOffset-1
	var comma, lead, tail string
	if all := entries(container); len(all) > 0 {
		last := all[len(all)-1]
		comma, from, lead = ",", last.value.EndOffset, s.spaceBefore(last.start)
		if tail = s.spaceBefore(end); strings.Contains(lead, "\n") {
			lead = s.newline() + s.indentAt(last.start)
		}
	} else if step != "" {
		tail = s.newline() + s.indentAt(container.StartOffset)
		lead = tail + step
	}
	comments := string(bytes.TrimRight(s.text[from:end], blank))
	if comments != "" && !strings.Contains(lead, "\n") {
		lead = s.newline()
	}

	var b strings.Builder
	encoder, colon := json.NewEncoder(&b), ":"
	encoder.SetEscapeHTML(false)
	if _, indent, spread := strings.Cut(lead, "\n"); spread {
		encoder.SetIndent(indent, step)
		colon = ": "
	}
	if name != "" {
		fmt.Fprintf(&b, "%q%s", name, colon)
	}
	s.plan.fail(encoder.Encode(value))
	added := strings.ReplaceAll(strings.TrimSuffix(b.String(), "\n"), "\n", s.newline())
	s.set(slices.Concat(s.text[:from], []byte(comma+comments+lead+added+tail), s.text[end:]))
}

// drop removes the entry of a container that holds a value. It is the inverse of append, and keeps every comment around it.
func (s *settings) drop(container, value *hujson.Value) {
	all := entries(container)
	i := slices.IndexFunc(all, func(e entry) bool { return e.value == value })
	from, to := all[i].start-len(s.spaceBefore(all[i].start)), value.EndOffset
	comma := -1
	if i < len(all)-1 {
		comma = to + len(value.AfterExtra)
	} else if i > 0 {
		comma = all[i-1].value.EndOffset + len(all[i-1].value.AfterExtra)
	}
	before, after := slices.Clone(s.text[:from]), slices.Clone(s.text[to:])
	if comma >= to {
		after = slices.Delete(after, comma-to, comma-to+1)
	} else if comma >= 0 {
		before = slices.Delete(before, comma, comma+1)
	}
	rest := bytes.TrimLeft(after, blank)
	switch line := before[bytes.LastIndexByte(before, '\n')+1:]; {
	case from == container.StartOffset+1 && len(rest) == len(s.text)-container.EndOffset+1:
		after = rest
	case bytes.Contains(line, []byte("//")) && !bytes.HasPrefix(bytes.TrimLeft(after, " \t\r"), []byte("\n")):
		before = append(before, s.text[from:all[i].start]...) // the space may be what ends a comment
	}
	s.set(append(before, after...))
}

// dropIfEmpty removes a member of an object if it is a container with no entries and no comments in it.
func (s *settings) dropIfEmpty(object *hujson.Value, name string) {
	if v := member(object, name); v != nil && slices.Contains([]string{"{}", "[]"}, withoutSpace(s.text[v.StartOffset:v.EndOffset])) {
		s.drop(object, v)
	}
}

func withoutSpace(text []byte) string { return strings.Join(strings.Fields(string(text)), "") }

// markIfRemovable marks a file that is left with no settings, or with only its version.
func (s *settings) markIfRemovable() {
	rest := withoutSpace(s.text)
	s.removable = rest == "{}" || rest == `{"version":1}`
}

func (s *settings) spaceBefore(offset int) string {
	return string(s.text[len(bytes.TrimRight(s.text[:offset], blank)):offset])
}

// indentAt returns the indentation of the line that holds an offset.
func (s *settings) indentAt(offset int) string {
	line := s.text[bytes.LastIndexByte(s.text[:offset], '\n')+1 : offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// indentStep returns one level of the file's indentation, or "" if it has all on one line.
func (s *settings) indentStep() string {
	all := entries(&s.root)
	if len(all) == 0 {
		return "  "
	}
	if start := all[len(all)-1].start; strings.Contains(s.spaceBefore(start), "\n") {
		return s.indentAt(start)
	}
	return ""
}
