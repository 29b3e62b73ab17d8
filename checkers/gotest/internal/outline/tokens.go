package outline

import (
	"cmp"
	"go/scanner"
	"go/token"
	"slices"
	"strings"
)

// lexeme is a token with its place.
type lexeme struct {
	offset, line int
	text         string
}

// scan returns the tokens of src, less the separators that only layout decides on.
func scan(src []byte) []lexeme {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(src))
	s.Init(file, src, nil, 0)
	tokens := make([]lexeme, 0, len(src)/5)
	for previous := token.ILLEGAL; ; {
		pos, kind, text := s.Scan()
		if kind == token.EOF {
			return tokens
		}
		if kind == token.SEMICOLON || text == "" {
			text = kind.String()
		}
		closes := kind == token.RBRACE || kind == token.RPAREN
		if closes && (previous == token.SEMICOLON || previous == token.COMMA) {
			tokens = tokens[:len(tokens)-1]
		}
		tokens, previous = append(tokens, lexeme{file.Offset(pos), file.Line(pos), text}), kind
	}
}

func (r *reader) between(from, to token.Pos) []lexeme {
	at := func(pos token.Pos) int {
		i, _ := slices.BinarySearchFunc(r.tokens, r.file.Offset(pos), func(l lexeme, offset int) int { return cmp.Compare(l.offset, offset) })
		return i
	}
	return r.tokens[at(from):at(to)]
}

// text returns the tokens between two positions. No token holds a NUL.
func (r *reader) text(from, to token.Pos) string {
	var b strings.Builder
	for _, l := range r.between(from, to) {
		b.WriteString(l.text)
		b.WriteByte(0)
	}
	return b.String()
}
