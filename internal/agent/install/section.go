package install

import (
	"bytes"
	"slices"
	"strings"
)

// section is lines of ours in a text file of the user's, between two comments.
type section struct{ begin, body, end string }

// find returns where the section's lines are, less the last line ending. Both offsets are -1 if it is not there.
func (s section) find(f *file) (from, to int, err error) {
	from, offset := -1, 0
	for line := range bytes.Lines(f.text) {
		switch text := string(bytes.TrimRight(line, blank)); {
		case text == s.begin && from < 0:
			from = offset
		case text == s.end && from >= 0:
			return from, offset + len(text), nil
		}
		offset += len(line)
	}
	if from >= 0 {
		return 0, 0, f.refuse(f.lineAt(from), "revalidate's section begins here and has no end", "put the line "+s.end+" after it")
	}
	return -1, -1, nil
}

// write brings the section up to date or, if it is not there, inserts it at the start of a line or at the end of the file.
func (s section) write(f *file, at int) error {
	from, to, err := s.find(f)
	if err != nil {
		return err
	}
	text := s.begin + "\n" + s.body + "\n" + s.end
	if from < 0 {
		switch from, to = at, at; {
		case at == 0 && len(f.text) == 0:
			text += "\n"
		case at == 0:
			text += "\n\n"
		case f.text[at-1] == '\n':
			text = "\n" + text + "\n"
		default:
			text = "\n\n" + text
		}
	}
	f.text = slices.Concat(f.text[:from], []byte(strings.ReplaceAll(text, "\n", f.newline())), f.text[to:])
	return nil
}

// remove removes the section with the line endings that write added.
func (s section) remove(f *file) error {
	from, to, err := s.find(f)
	if err != nil || from < 0 {
		return err
	}
	newline := []byte(f.newline())
	before := f.text[:from]
	after, ended := bytes.CutPrefix(f.text[to:], newline)
	switch gap := slices.Concat(newline, newline); {
	case from == 0:
		after = bytes.TrimPrefix(after, newline)
	case !ended:
		before = bytes.TrimSuffix(before, gap)
	case bytes.HasSuffix(before, gap):
		before = bytes.TrimSuffix(before, newline)
	}
	f.text = slices.Concat(before, after)
	f.removable = len(f.text) == 0
	return nil
}
