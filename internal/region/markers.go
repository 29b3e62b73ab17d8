package region

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"revalidate/depgraph"
)

const (
	markerPrefix = "@"
	markerWord   = "revalidate:"
	markerRule   = `a marker is a comment alone on its line: "revalidate:begin NAME" or "revalidate:end"`
)

// marker is a comment that begins or ends a region.
type marker struct {
	begins bool
	name   string
	line   depgraph.Span
}

// parseMarkers returns the outline of the marked regions. The lines that hold
// the markers belong to whatever surrounds them.
func parseMarkers(src *source, examples func(*source) []depgraph.Span) (outline, error) {
	type opened struct {
		marker
		region *passage
	}
	text := plainText(src)
	root := text.root()
	stack := []opened{{region: root}}
	begun := map[string]int{}
	for _, m := range findMarkers(src, examples) {
		line, top := src.line(m.line.Start), stack[len(stack)-1]
		switch {
		case m.begins && begun[m.name] > 0:
			return nil, &SyntaxError{line, fmt.Sprintf("marker %q is already used on line %d; rename one of them", m.name, begun[m.name])}
		case m.begins && len(stack) > maxDepth:
			return nil, tooDeep(line)
		case m.begins:
			begun[m.name] = line
			p := text.passage(markerPrefix+m.name, "marker")
			top.region.subs = append(top.region.subs, p)
			stack = append(stack, opened{m, p})
		case len(stack) == 1:
			return nil, &SyntaxError{line, `"revalidate:end" has no "revalidate:begin" before it; ` + markerRule}
		case m.name != "" && m.name != top.name:
			return nil, &SyntaxError{line, fmt.Sprintf("this ends %q, but %q from line %d is open; end that first", m.name, top.name, begun[top.name])}
		default:
			// A region with no lines takes the newline before it, so as to have a span.
			top.region.setBody(span(min(top.line.End, m.line.Start-1), m.line.Start))
			stack = stack[:len(stack)-1]
		}
	}
	if top := stack[len(stack)-1]; len(stack) > 1 {
		return nil, &SyntaxError{begun[top.name], fmt.Sprintf(`marker %q is never closed; add a comment "revalidate:end" on a line of its own`, top.name)}
	}
	gist := func(name string) string { return strings.ToLower(strings.TrimPrefix(name, markerPrefix)) }
	return newNamedOutline(root, gist, "the file has no markers; name lines (#L10-L20) or mark a region (#@NAME), where "+markerRule), nil
}

func findMarkers(src *source, examples func(*source) []depgraph.Span) []marker {
	var markers []marker
	var ignored []depgraph.Span
	for offset := 0; ; {
		i := bytes.Index(src.text[offset:], []byte(markerWord))
		if i < 0 {
			return markers
		}
		word := offset + i
		line := span(src.lineStart(word), src.lineEnd(word))
		offset = line.End
		m, ok := readMarker(string(src.slice(line)))
		if !ok {
			continue
		}
		if examples != nil {
			ignored, examples = examples(src), nil
		}
		if !holds(ignored, word) {
			m.line = line
			markers = append(markers, m)
		}
	}
}

// readMarker accepts a line that holds a marker and nothing but the punctuation
// of a comment. Sentences and string literals that mention one hold more.
func readMarker(line string) (marker, bool) {
	opener, rest, _ := strings.Cut(line, markerWord)
	opener, rest = strings.TrimSpace(opener), strings.TrimSpace(rest)
	if strings.HasPrefix(opener, "[") {
		// Markdown's comment in the form of a link definition: [//]: # (text).
		opener, rest = "#", strings.TrimRight(rest, `"'`)
		if !strings.Contains(line, "]: ") {
			return marker{}, false
		}
	}
	words := strings.Fields(strings.TrimRight(rest, " \t-*/>#%})]!@=|~?"))
	if !opensComment(opener) || len(words) == 0 || len(words) > 2 {
		return marker{}, false
	}
	m := marker{begins: words[0] == "begin"}
	if len(words) == 2 {
		m.name = words[1]
	}
	return m, isMarkerName(m.name) && (words[0] == "end" || m.begins && m.name != "")
}

func opensComment(opener string) bool {
	switch strings.ToLower(opener) {
	case "rem", "@rem", "dnl", "'", `"`, `.\"`:
		return true
	case "", "-", "+", ">", "|", "(":
		return false
	}
	return strings.Trim(opener, " \t!#$%&()*+-./:;<=>?@[\\]^{|}~") == ""
}

func isMarkerName(name string) bool {
	return !strings.HasSuffix(name, ".") && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("_-./", r)
	})
}
