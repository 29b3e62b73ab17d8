package testcode

import (
	"bytes"
	"go/scanner"
	"go/token"
	"path"
	"regexp"
	"strings"
	"sync"

	"revalidate/internal/region"
	"revalidate/internal/region/syntax"
)

// Suppression is a comment that switches off a linter, a type checker or a measure of coverage.
type Suppression struct {
	Line int
	// Marker is its directive, such as "noqa: E501", and Text the whole line.
	Marker, Text string
}

var suppression = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(?:#|//|/\*+|^\s*\*)\s*(@ts-(?:ignore|expect-error|nocheck)|(?:es|ox)lint-disable(?:-next-line|-line)?(?: [\w@/-]+(?:, ?[\w@/-]+)*)?|biome-ignore \S+|` +
		`(?:type|pyright|ty): ?ignore(?:\[[^\]]*\])?|mypy: ignore-errors|(?:ruff: ?|flake8: ?)?(?i:noqa)(?:: ?\w+(?:, ?\w+)*)?|pylint: ?disable\S*|pragma: no cover|nosec|` +
		`nolint(?::[\w,-]+)?|lint:(?:file-)?ignore \S+|NOLINT\w*|rubocop:disable \S+|(?:istanbul|c8|v8) ignore|!?\[allow\([\w:, ]+\)\])`)
})

// IsSource reports whether a file is in a language whose comments can be found.
func IsSource(name string) bool { return path.Ext(name) == ".go" || syntax.Of(name) != nil }

// Suppressions returns those in the comments of a source file.
func Suppressions(name string, data []byte) (found []Suppression) {
	text, err := region.Decode(data)
	if err != nil || !IsSource(name) || !suppression().Match(text) {
		return nil
	}
	lines := strings.Split(string(text), "\n")
	for _, at := range comments(name, text) {
		for _, m := range suppression().FindAllSubmatchIndex(text[at[0]:at[1]], -1) {
			line := bytes.Count(text[:at[0]+m[2]], []byte("\n"))
			found = append(found, Suppression{line + 1, string(text[at[0]+m[2] : at[0]+m[3]]), strings.TrimSpace(lines[line])})
		}
	}
	return found
}

// comments returns where each comment begins and ends. In a file that does not parse, one may be anywhere.
func comments(name string, text []byte) (spans [][2]int) {
	if path.Ext(name) == ".go" {
		var s scanner.Scanner
		file := token.NewFileSet().AddFile("", -1, len(text))
		s.Init(file, text, nil, scanner.ScanComments)
		for at, tok, comment := s.Scan(); tok != token.EOF; at, tok, comment = s.Scan() {
			if tok == token.COMMENT {
				spans = append(spans, [2]int{file.Offset(at), file.Offset(at) + len(comment)})
			}
		}
		return spans
	}
	tree, err := syntax.Of(name).Parse(text)
	if err != nil {
		return [][2]int{{0, len(text)}}
	}
	tree.Root.Walk(func(n *syntax.Node) bool {
		if n.IsComment() || is(n, "attribute_item inner_attribute_item") { // Rust has attributes for this
			spans = append(spans, [2]int{n.Start, n.End})
		}
		return !n.IsComment()
	})
	return spans
}
