package config

import (
	"bytes"
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// syntaxError adds a line and a hint to the parser's error. The text before the offset done was well formed.
func syntaxError(data []byte, done int, cause error) *Error {
	at, message := len(data), cause.Error()
	if pe, ok := errors.AsType[*unstable.ParserError](cause); ok {
		at = min(max(cap(data)-cap(pe.Highlight), 0), len(data))
	}
	start := min(nextExpression(data, done), at)
	unclosed := strings.Contains(message, "incomplete") || strings.Contains(message, "not terminated")
	if unclosed {
		at = start // the end of the file says nothing about which bracket or quote is open
	}

	before := data[:at]
	line, _, _ := bytes.Cut(data[bytes.LastIndexByte(before, '\n')+1:], []byte("\n"))
	err := &Error{Line: bytes.Count(before, []byte("\n")) + 1, Message: "invalid TOML: " + message}
	err.Hint = syntaxHint(message, strings.TrimSpace(string(line)))
	if first := bytes.Count(data[:start], []byte("\n")) + 1; first < err.Line {
		return err.hint("%s; the value that starts on line %d is still open here", err.Hint, first)
	}
	if unclosed {
		return err.hint("close the bracket or quotes of the value that starts here")
	}
	return err
}

// nextExpression returns the start of the first line after done's that is not blank or a comment.
func nextExpression(data []byte, done int) int {
	skip := done > 0
	for line := range bytes.Lines(data[done:]) {
		if text := bytes.TrimSpace(line); !skip && len(text) > 0 && text[0] != '#' {
			break
		}
		done, skip = done+len(line), false
	}
	return done
}

func syntaxHint(message, line string) string {
	says := func(s string) bool { return strings.Contains(message, s) }
	starts := func(s string) bool { return strings.HasPrefix(line, s) }
	switch {
	case starts("<<<<<<<"), starts("======="), starts(">>>>>>>"):
		return "resolve the merge conflict"
	case starts("```"):
		return "remove the Markdown fence around the config"
	case strings.Contains(line, "\r"):
		return "save the file with LF or CRLF line endings, not CR alone"
	case says("UTF-8"):
		return "save the file as UTF-8"
	case says("escape"):
		return `a backslash is special between double quotes: write \\, or put the string in single quotes`
	case strings.ContainsAny(line, "“”‘’"):
		return `use straight quotes (" or ') around strings`
	case strings.ContainsAny(line, "\u00a0\u200b\u202f\u3000\ufeff"), says("U+00A0"), says("U+3000"):
		return "this line holds an invisible character or an unusual space: type it again with plain spaces"
	case starts("//"), starts(";"):
		return "comments start with #"
	case says("table name"):
		return `a table starts like [checks.lint]; other names than letters, digits, - and _ need quotes: [checks."unit tests"]`
	case says("new lines"), says("unterminated"):
		return `close the quotes; a string of several lines goes between ''' and '''`
	case says("after array value"):
		return `separate items with commas and close the list: ["a", "b"]`
	case says("expected newline"):
		return `put one key on a line and strings in quotes; a string that holds " goes between ' and '`
	case says("start of value"), says("keyword"), says("must be quoted"), says("expected value"):
		return `a value is a "string" in quotes, a number, true, false or a ["list"]`
	}
	return `a line is either a [table] or key = "value"`
}
