package main

import (
	"regexp"
	"slices"
	"strings"
)

// literal matches a string, a number or a boolean.
const literal = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|-?\b\d+(?:\.\d+)?\b|\b(?:true|false|True|False)\b`

var (
	literals = regexp.MustCompile(literal)
	words    = regexp.MustCompile(`\w+`)
	// mismatches find the two values in what pytest, unittest, vitest, jest, Node, Rust and most Go tests say about a failure.
	mismatches = []*regexp.Regexp{
		mismatch(`(?m)^E\s+(?:AssertionError: )?(?:assert )?(V) (?:==|!=|is) (V)$`),
		mismatch(`(?m)^ *left: (V)\n *right: (V)$`),
		mismatch(`(?m)(?:^|: )(V) (?:!==|==|!=) (V)$`),
		mismatch(`(?m)^\+ (V)\n- (V)$`),
		mismatch(`expected (V) to (?:be|equal|deeply equal|strictly equal) (V)`),
		mismatch(`(?is)\b(?:expected|want(?:ed)?)\b[:= ]+(V)[,;\s]+(?:but )?(?:got|received|actual)\b[:= ]+(V)`),
		mismatch(`(?is)(?:\bgot\b|=)[:= ]+(V)[,;\s]+(?:but )?(?:expected|want(?:ed)?)\b[:= ]+(V)`),
	}
)

func mismatch(pattern string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(pattern, "(V)", "("+literal+")"))
}

// expectActual replaces each expected value that the failure gives with the actual one.
func (t test) expectActual() (splices []splice) {
	for _, pattern := range mismatches {
		for _, m := range pattern.FindAllStringSubmatch(t.message, -1) {
			splices = append(splices, t.swapLiteral(m[1], m[2])...)
		}
	}
	return splices
}

// swapLiteral finds the literal that most likely gave one of two values, and replaces it with the other, since
// a message may have them in either order. A literal on the line that failed comes first, then one in the test,
// and then one whose line shares most words with the message, as a row of a table does.
func (t test) swapLiteral(a, b string) (best []splice) {
	other := map[string]string{unquote(a): b, unquote(b): a}
	said, most := words.FindAllString(t.message, -1), 0
	for _, at := range literals.FindAllStringIndex(t.text, -1) {
		old := t.text[at[0]:at[1]]
		with, ok := other[unquote(old)]
		if !ok {
			continue
		}
		start := strings.LastIndexByte(t.text[:at[0]], '\n') + 1
		line, _, more := strings.Cut(t.text[start:], "\n")
		score := len(slices.DeleteFunc(words.FindAllString(line, -1), func(w string) bool { return !slices.Contains(said, w) }))
		if t.from <= at[0] && at[0] < t.to {
			score += 100
		}
		if t.blames(t.message, at[0], at[1]) {
			score += 1000
		}
		// Go names the line that reports a failure, which follows the comparison.
		if next := start + len(line) + 1; more && strings.HasPrefix(strings.TrimSpace(line), "if ") && t.blames(t.message, next, next) {
			score += 2000
		}
		if old != unquote(old) {
			with = old[:1] + unquote(with) + old[:1]
		} else {
			with = unquote(with)
		}
		// Of two on one line, the later is more often the expected one.
		if score >= most {
			best, most = t.replace(at[0], at[1], with), score
		}
	}
	return best
}

func unquote(value string) string {
	if strings.ContainsAny(value[:1], `"'`) {
		return value[1 : len(value)-1]
	}
	return value
}
