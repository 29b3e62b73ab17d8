package outline

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
	"unicode"

	"revalidate/depgraph"
)

// Damage is one kind of change, made all over a region so that a check of any part of it can notice.
type Damage struct {
	// What says what was done, as in "conditions negated".
	What string
	// Data is the whole damaged file. A text format gives Edits to the decoded text instead, and the caller applies them.
	Data  []byte
	Edits []Edit
}

// Edit replaces a span of the decoded text.
type Edit struct {
	At   depgraph.Span
	With string
}

// Replace adds an edit.
func (d *Damage) Replace(at depgraph.Span, with string) { d.Edits = append(d.Edits, Edit{at, with}) }

// Build says how to find out whether damaged source code still builds, which no parser can tell.
type Build struct {
	// Command, if set, builds without running anything. It is started in the
	// nearest folder at or above the file that holds a file named Root.
	Command []string
	Root    string
	// Signs are strings that a check prints when it fails because the code does not build.
	Signs []string
}

// Target is the region to damage, with its file and that file's outline.
type Target struct {
	File
	Outline Outline
	// Node is a [TextNode] for a line range or a marked region, whatever the format.
	Node Node
}

// Covers reports whether a span lies within the target. An empty span stands for the byte after it.
func (t Target) Covers(at depgraph.Span) bool {
	return len(Subtract([]depgraph.Span{Span(at.Start, max(at.End, at.Start+1))}, t.Node.Where().Spans)) == 0
}

// Lines yields the target's part of each line, except for lines that hold a marker. A binary file has none.
func (t Target) Lines() iter.Seq2[depgraph.Span, string] {
	return func(yield func(depgraph.Span, string) bool) {
		src, err := t.Source()
		if err != nil || bytes.IndexByte(src.Text, 0) >= 0 {
			return
		}
		for _, s := range t.Node.Where().Spans {
			for start, end := s.Start, min(s.End, len(src.Text)); start < end; start = src.LineEnd(start) {
				at := Span(start, min(src.LineEnd(start), end))
				if line := string(src.Slice(at)); !strings.Contains(line, MarkerWord) && !yield(at, line) {
					return
				}
			}
		}
	}
}

// Scramble replaces every letter and digit with another, and keeps the rest.
func Scramble(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z':
			return 'a' + (r-'a'+13)%26
		case 'A' <= r && r <= 'Z':
			return 'A' + (r-'A'+13)%26
		case '0' <= r && r <= '9':
			return '0' + (r-'0'+1)%10
		case unicode.IsLetter(r):
			return 'x'
		}
		return r
	}, text)
}

// ScrambleDigits replaces every digit with another that is not zero, and keeps the rest.
func ScrambleDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '1' + (r-'0')%9
		}
		return r
	}, text)
}

// ScrambleCell returns a different number for a number, and different text for text.
func ScrambleCell(value string) string {
	if _, err := strconv.ParseFloat(value, 64); err == nil && !strings.ContainsAny(value, "eEnN") {
		return ScrambleDigits(value)
	}
	return Scramble(value)
}

// Increment adds one to the whole part of a decimal number, and keeps the rest as it is written.
func Increment(number string) (string, bool) {
	unsigned := strings.TrimPrefix(number, "-")
	end := strings.IndexAny(unsigned+".", ".eE")
	whole, rest := unsigned[:end], unsigned[end:]
	n, err := strconv.ParseUint(whole, 10, 63)
	if err != nil || len(whole) > 1 && whole[0] == '0' || strings.Trim(rest, "0123456789.eE+-") != "" {
		return "", false
	}
	return number[:len(number)-len(unsigned)] + strconv.FormatUint(n+1, 10) + rest, true
}
