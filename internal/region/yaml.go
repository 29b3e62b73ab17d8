package region

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"revalidate/depgraph"
)

// parseYAML reads YAML. A file with several documents is addressed like an array of them.
func parseYAML(src *source) (outline, error) {
	if err := checkSeparators(src); err != nil {
		return nil, err
	}
	loader, err := yaml.NewLoader(bytes.NewReader(withoutVersion(src.text)))
	if err != nil {
		return nil, err
	}
	r := yamlReader{yamlCursor: newYAMLCursor(src), anchored: map[*yaml.Node]*value{}}
	top := &value{kind: streamKind}
	for {
		var document yaml.Node
		if err := loader.Load(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, yamlError(src, err)
		}
		for _, content := range document.Content {
			start := r.locate(&document)
			if bytes.HasPrefix(src.text[start:], []byte("---")) && isEmptyNode(content) {
				r.advanceTo(start + len("---"))
			} else {
				start = r.locate(content)
			}
			m, err := r.member(start, content, 0)
			if err != nil {
				return nil, err
			}
			top.members = append(top.members, m)
		}
	}
	switch len(top.members) {
	case 0:
		top = scalar(nullKind, "null")
	case 1:
		top = top.members[0].value
	default:
		if err := top.seal().checkLimits(src, 0); err != nil {
			return nil, err
		}
	}
	return &dataOutline{src: src, top: top, format: "yaml", write: writeYAML}, nil
}

// withoutVersion rewrites a leading "%YAML 1.2", which the parser refuses, as
// 1.1. Scalars on which the two versions differ are kept as written anyway.
func withoutVersion(text []byte) []byte {
	const directive = "%YAML 1.2"
	if !bytes.Contains(text, []byte(directive)) {
		return text
	}
	patched, inPrologue := make([]byte, 0, len(text)), true
	for line := range bytes.Lines(text) {
		if inPrologue && bytes.HasPrefix(line, []byte(directive)) {
			line = bytes.Replace(line, []byte("1.2"), []byte("1.1"), 1)
		}
		inPrologue = bytes.HasPrefix(line, []byte("...")) || inPrologue && (isBlank(line) || line[0] == '#' || line[0] == '%')
		patched = append(patched, line...)
	}
	return patched
}

func yamlError(src *source, err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &SyntaxError{Message: "invalid YAML: " + brief(err.Error())}
	}
	line := min(cause.Mark.Line, len(src.starts()))
	if line == 0 {
		line = src.line(cause.Mark.Index)
	}
	if strings.Contains(cause.Message, "max depth") {
		return tooDeep(line)
	}
	message := "invalid YAML: " + brief(cause.Message)
	if from := cause.ContextMark.Line; from > 0 && from < line {
		message += fmt.Sprintf(" (%s from line %d)", cause.ContextMsg, from)
	}
	if line <= len(src.starts()) && src.at(src.skip(src.starts()[line-1], " ")) == '\t' {
		message += "; indent with spaces, not tabs"
	}
	return &SyntaxError{line, message}
}

// yamlReader turns the parser's nodes into values, in file order.
type yamlReader struct {
	*yamlCursor
	anchored map[*yaml.Node]*value
	// copied counts the members and key bytes that merges and aliased keys have copied.
	copied int
}

// member reads the value of an entry or item that begins at start.
func (r *yamlReader) member(start int, n *yaml.Node, depth int) (member, error) {
	r.advanceTo(start)
	v, err := r.value(n, depth)
	m := member{value: v, aliased: n.Kind == yaml.AliasNode}
	if start < r.end {
		m.spans = []depgraph.Span{span(start, r.end)}
	}
	return m, err
}

func (r *yamlReader) value(n *yaml.Node, depth int) (*value, error) {
	start := r.locate(n)
	if depth > maxDepth {
		return nil, tooDeep(r.src.line(start))
	}
	if n.Kind == yaml.AliasNode {
		r.advanceTo(start + len("*") + len(n.Value))
		if r.anchored[n.Alias] == nil {
			return nil, &SyntaxError{r.src.line(start), fmt.Sprintf("alias *%s is inside the value that it stands for", brief(n.Value)) + wholeFileAdvice}
		}
		return r.anchored[n.Alias], nil
	}
	v := &value{}
	content, tagged := r.passProperties(n, start)
	if tagged {
		v.tag = n.Tag
	}
	var err error
	switch n.Kind {
	case yaml.MappingNode:
		err = r.mapping(v, n, content, depth)
	case yaml.SequenceNode:
		err = r.sequence(v, n, content, depth)
	default:
		r.passScalar(n, content)
		resolveScalar(v, n, tagged)
	}
	if err != nil {
		return nil, err
	}
	if v.seal(); n.Anchor != "" {
		r.anchored[n] = v
	}
	return v, v.checkLimits(r.src, start)
}

func (r *yamlReader) sequence(v *value, n *yaml.Node, content, depth int) error {
	if v.kind, v.members = arrayKind, make([]member, len(n.Content)); v.tag == "!!seq" {
		v.tag = ""
	}
	flow := n.Style&yaml.FlowStyle != 0
	if r.advanceTo(content); flow {
		r.advanceTo(content + 1)
	}
	for i, item := range n.Content {
		start := r.locate(item)
		if !flow {
			start = r.passDash(start)
		}
		var err error
		if v.members[i], err = r.member(start, item, depth+1); err != nil {
			return err
		}
	}
	if flow {
		r.passBracket(']')
	}
	return nil
}

func (r *yamlReader) mapping(v *value, n *yaml.Node, content, depth int) error {
	if v.kind, v.members = objectKind, make([]member, 0, len(n.Content)/2); v.tag == "!!map" {
		v.tag = ""
	}
	// A single pair in a flow sequence, [a: 1], is a flow mapping with no braces.
	braced := n.Style&yaml.FlowStyle != 0 && r.src.at(content) == '{' && (len(n.Content) == 0 || r.locate(n.Content[0]) > content)
	if braced {
		r.advanceTo(content + 1)
	}
	var merges [][]*value
	for i := 0; i+1 < len(n.Content); i += 2 {
		start := r.locate(n.Content[i])
		key, err := r.value(n.Content[i], depth+1)
		if err != nil {
			return err
		}
		r.passColon(n.Content[i+1])
		m, err := r.member(start, n.Content[i+1], depth+1)
		if err != nil {
			return err
		}
		if sources, ok := mergeSources(key, m.value); ok {
			merges = append(merges, sources)
			continue
		}
		if m.key = key.text; key.kind != stringKind || key.tag != "" {
			m.typedKey = key
		}
		if key.kind >= objectKind {
			if r.copied += key.count + key.listing; r.copied > maxValues {
				return tooManyValues(r.src.line(start))
			}
			m.key = string(appendYAMLFlow(nil, key))
		}
		v.members = append(v.members, m)
	}
	if braced {
		r.passBracket('}')
	}
	return r.merge(v, merges, content)
}

// mergeSources returns the mappings that an entry merges in, if it is a merge.
func mergeSources(key, v *value) ([]*value, bool) {
	if key.text != "<<" || key.kind != verbatimKind || key.tag != "" && key.tag != "!!merge" {
		return nil, false
	}
	sources := []*value{v}
	if v.kind == arrayKind && v.tag == "" {
		sources = nil
		for _, m := range v.members {
			sources = append(sources, m.value)
		}
	}
	for _, source := range sources {
		if source.kind != objectKind || source.tag != "" {
			return nil, false
		}
	}
	return sources, true
}

// merge adds the members that v does not have itself. Within one "<<" the first
// mapping with a key wins. Between two, readers differ, so the key is repeated.
func (r *yamlReader) merge(v *value, merges [][]*value, offset int) error {
	if len(merges) == 0 {
		return nil
	}
	type identity struct {
		key  string
		kind depgraph.Digest
	}
	identify := func(m *member) identity {
		if m.typedKey == nil {
			return identity{key: m.key}
		}
		return identity{m.key, m.typedKey.digest}
	}
	const written = -1
	givenBy := map[identity]int{}
	for i := range v.members {
		givenBy[identify(&v.members[i])] = written
	}
	for i, sources := range merges {
		for _, source := range sources {
			if r.copied += len(source.members); r.copied > maxValues {
				return tooManyValues(r.src.line(offset))
			}
			for _, m := range source.members {
				if by, given := givenBy[identify(&m)]; !given || by != written && by != i {
					givenBy[identify(&m)] = i
					v.members = append(v.members, member{key: m.key, typedKey: m.typedKey, value: m.value})
				}
			}
		}
	}
	return nil
}
