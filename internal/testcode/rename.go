package testcode

import (
	"cmp"
	"slices"
	"strings"
)

// Swaps returns the names that a later version of a file has in the place of others, in tests that are otherwise
// the same. It also has the modules from which that version imports the same names instead.
func Swaps(before, now *File) (swaps [][2]string) {
	is := now.byKey()
	for _, d := range before.Decls {
		later := is[d.key()]
		if len(later) == 0 || len(later[0].tokens) != len(d.tokens) || d.Kind != Test && d.Kind != Import {
			continue
		}
		for i, token := range d.tokens {
			if other := later[0].tokens[i]; other != token && (d.Kind == Test || i == 0) {
				swaps = append(swaps, [2]string{token, other})
			}
		}
	}
	return swaps
}

// Renamed returns the text of the file with other names, in its code and its imports, for some names and modules.
func (f *File) Renamed(names map[string]string) []byte {
	type edit struct {
		at       int
		old, new string
	}
	var edits []edit
	for _, d := range f.Decls {
		for i, token := range d.tokens {
			if names[token] == "" {
				continue
			}
			if d.Kind != Import && i < len(d.offsets) {
				edits = append(edits, edit{d.offsets[i], token, names[token]})
			} else if at := indexOfWord(string(f.text[d.start:d.end]), token); d.Kind == Import && at >= 0 {
				edits = append(edits, edit{d.start + at, token, names[token]})
			}
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.at, b.at) })
	var text []byte
	end := 0
	for _, e := range edits {
		if e.at >= end && strings.HasPrefix(string(f.text[e.at:min(len(f.text), e.at+len(e.old))]), e.old) {
			text, end = append(append(text, f.text[end:e.at]...), e.new...), e.at+len(e.old)
		}
	}
	return append(text, f.text[end:]...)
}

// indexOfWord returns where some text first has a name or a module by itself, and not as part of a longer one. It returns -1 if nowhere.
func indexOfWord(text, word string) int {
	const around = " \t\r\n,;(){}:\"'`"
	for at := 0; at+len(word) <= len(text); at++ {
		if end := at + len(word); text[at:end] == word && (at == 0 || strings.Contains(around, text[at-1:at])) && (end == len(text) || strings.Contains(around, text[end:end+1])) {
			return at
		}
	}
	return -1
}
