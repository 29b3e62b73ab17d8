package spec

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// words is a text split as prose, snake_case and CamelCase all are: "TestFR001_logsIn" has test, fr, 001, logs and in.
type words struct {
	text string
	// letters is all the words in lower case with nothing between them, so that "OAuth log-in" equals "oauth_login".
	letters string
	spans   []span
}

// span says where a word is in the text, and where it begins among the letters.
type span struct{ start, end, letters int32 }

type runeClass int8

const (
	other runeClass = iota
	lower           // also a letter that has no case
	upper
	digit
)

func classOf(r rune) runeClass {
	switch {
	case 'a' <= r && r <= 'z':
		return lower
	case 'A' <= r && r <= 'Z':
		return upper
	case '0' <= r && r <= '9':
		return digit
	case r < utf8.RuneSelf || !isWordRune(r):
		return other
	case unicode.IsUpper(r):
		return upper
	}
	return lower
}

func splitWords(text string) words {
	text = norm.NFC.String(text)
	letters, spans := make([]byte, 0, len(text)), make([]span, 0, len(text)/4+1)
	previous := other
	for i, r := range text {
		class := classOf(r)
		if class != other {
			end := i + utf8.RuneLen(r)
			starts := class != previous && (previous != upper || class != lower)
			// In "HTTPServer", the last capital begins a word.
			if starts || class == upper && end < len(text) && 'a' <= text[end] && text[end] <= 'z' {
				spans = append(spans, span{start: int32(i), letters: int32(len(letters))})
			}
			spans[len(spans)-1].end = int32(end)
			if class == upper {
				r = unicode.ToLower(r)
			}
			letters = utf8.AppendRune(letters, r)
		}
		previous = class
	}
	return words{text, string(letters), spans}
}

// squash returns the letters and digits of a text in lower case.
func squash(text string) string { return splitWords(text).letters }

func (w *words) len() int { return len(w.spans) }

// joined returns the letters of the words from start up to end.
func (w *words) joined(start, end int) string {
	if end < w.len() {
		return w.letters[w.spans[start].letters:w.spans[end].letters]
	}
	return w.letters[w.spans[start].letters:]
}

// word returns a word in lower case, or nothing if there is none at i.
func (w *words) word(i int) string {
	if i < 0 || i >= w.len() {
		return ""
	}
	return w.joined(i, i+1)
}

// written returns the words from start up to end as the text has them.
func (w *words) written(start, end int) string {
	return w.text[w.spans[start].start:w.spans[end-1].end]
}

// gap returns what stands before word i and after the word before it.
func (w *words) gap(i int) string {
	start, end := 0, len(w.text)
	if i > 0 {
		start = int(w.spans[min(i, w.len())-1].end)
	}
	if i < w.len() {
		end = int(w.spans[i].start)
	}
	return w.text[start:end]
}
