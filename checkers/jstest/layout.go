package jstest

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"revalidate/checkers/jstest/internal/outline"
	"revalidate/checkers/testsel/names"
)

// layout is where the functions of a module went in a script.
type layout struct {
	length int
	// bodies has, for each body of each part, the offsets of its own code in the script. That of a function which it
	// makes says nothing of whether it was entered itself. An offset counts only if the script has the same token there as
	// the module, since a compiler also maps to a body what it adds around it, and a plugin may move code without saying so.
	bodies [][][]int
	// inner has, for each part, the offsets of the functions that it makes. An earlier test file may have made one that this one calls.
	inner [][]int
}

// layoutOf returns nil unless the script is shown to come from just this version of the module.
func layoutOf(script string, sourceMap []byte, abs, module string, m *names.Module) *layout {
	code, source := units(script), units(module)
	var segments []segment
	shift := len(wrapper.FindString(script))
	if mappings, ok := mappingsOf(script, sourceMap, abs, module); ok {
		segments, _ = decodeMappings(mappings, append([]int{shift}, lineStarts(code)[1:]...), lineStarts(source))
	} else if keepsPlaces(code[shift:], source) {
		for at := range source {
			segments = append(segments, segment{shift + at, at})
		}
	} else {
		return nil
	}
	slices.SortStableFunc(segments, func(a, b segment) int { return a.from - b.from })
	l, offsets := &layout{length: len(code), bodies: make([][][]int, len(m.Parts)), inner: make([][]int, len(m.Parts))}, unitOffsets(module)
	at := func(offset int) int { return offsets[min(offset, len(module))] }
	for i := range m.Parts {
		for _, body := range outline.Bodies(&m.Parts[i]) {
			var own []int
			first, _ := slices.BinarySearchFunc(segments, at(body.Start), func(s segment, from int) int { return s.from - from })
			for _, s := range segments[first:] {
				if s.from >= at(body.End) {
					break
				} else if token := tokenAt(source, s.from); token == nil || !slices.Equal(token, tokenAt(code, s.to)) {
					continue
				}
				if slices.ContainsFunc(body.Inner, func(inner [2]int) bool { return at(inner[0]) <= s.from && s.from <= at(inner[1]) }) {
					l.inner[i] = append(l.inner[i], s.to)
				} else {
					own = append(own, s.to)
				}
			}
			l.bodies[i] = append(l.bodies[i], own)
		}
	}
	return l
}

// keepsPlaces reports whether a script begins with a module, of which at most the types are gone. Node
// overwrites those with spaces, and with a semicolon or a parenthesis where the code would else mean something different.
func keepsPlaces(script, module []uint16) bool {
	if len(script) < len(module) {
		return false
	}
	for i, unit := range module {
		if r := rune(script[i]); script[i] != unit && !unicode.IsSpace(r) && !strings.ContainsRune("\ufeff;()", r) {
			return false
		}
	}
	return true
}

// unitOffsets returns the offset in UTF-16 units for each in bytes at which a character starts, and for the end.
func unitOffsets(text string) []int {
	offsets := make([]int, len(text)+1)
	for at, r := range text {
		offsets[at] = offsets[len(text)]
		offsets[len(text)] += utf16.RuneLen(r)
	}
	return offsets
}

// tokenAt returns the word or the other character at an offset. It is nil for a space and for what closes a statement, which compilers map loosely.
func tokenAt(text []uint16, at int) []uint16 {
	if at < 0 || at >= len(text) || text[at] <= ' ' || strings.ContainsRune("});,", rune(text[at])) {
		return nil
	}
	end := at
	for end < len(text) && (text[end] == '_' || '0' <= text[end] && text[end] <= '9' || 'a' <= text[end]|0x20 && text[end]|0x20 <= 'z') {
		end++
	}
	return text[at:max(end, at+1)]
}

// state is what is known of whether one of a part's functions was entered.
type state uint8

const (
	notEntered state = iota
	unknown
	entered
)

// states returns the state of each part. It returns nil if there is no layout, or V8 was not counting when the script began.
func (l *layout) states(m *names.Module, functions []function) []state {
	slices.SortStableFunc(functions, func(a, b function) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	if l == nil || len(functions) == 0 || functions[0].Start != 0 || functions[0].End != l.length {
		return nil
	}
	// A function's first token may belong to it, or to the code that makes it without entering it.
	isFirst := func(offset int) bool {
		_, found := slices.BinarySearchFunc(functions, offset, func(f function, at int) int { return f.Start - at })
		return found
	}
	ran := func(offset int) bool {
		i, _ := slices.BinarySearchFunc(functions, offset, func(f function, at int) int { return f.Start - at })
		for _, f := range slices.Backward(functions[:i]) {
			if offset < f.End {
				return f.Entered
			}
		}
		return true
	}
	called := map[string]bool{}
	for _, f := range functions {
		name := f.Name[strings.LastIndexAny(f.Name, " .")+1:] // as in "get size"
		called[name] = called[name] || f.Entered && name != ""
	}
	states := make([]state, len(m.Parts))
	for i, bodies := range l.bodies {
		for _, body := range bodies {
			switch body = slices.DeleteFunc(slices.Clone(body), isFirst); {
			case slices.ContainsFunc(body, ran):
				states[i] = entered
			case len(body) == 0:
				states[i] = max(states[i], unknown)
			}
		}
		if !functions[0].Entered && states[i] != entered && slices.ContainsFunc(l.inner[i], func(offset int) bool { return !isFirst(offset) && ran(offset) }) {
			states[i] = entered
		}
	}
	// A function may have run under its own name without any code that is mapped to it.
	for i := range m.Parts {
		if states[i] == entered {
			delete(called, m.Parts[i].Name)
		}
	}
	for i := range m.Parts {
		if m.Parts[i].Owner == 0 && called[m.Parts[i].Name] {
			states[i] = max(states[i], unknown)
		}
	}
	return states
}
