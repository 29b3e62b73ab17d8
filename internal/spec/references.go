package spec

import (
	"slices"
	"strings"

	"revalidate/internal/region/outline"
)

// reference is one id or range of ids in a text, or one title.
type reference struct {
	// start and end are its words. list is the first word of the list that it is part of.
	list, start, end int
	first, last      id // the same unless it is a range
	titleOf          []*Requirement
	// certain marks what is meant as an id even if no spec has it, unlike the end of test_api_404.
	certain bool
}

// isStory reports whether it is one of Kiro's requirements as a whole, as in "Requirements: 2".
func (r reference) isStory() bool {
	return r.titleOf == nil && r.first.prefix == "" && r.first.parts[1] == 0
}

// scan is a text with the phrases that were found in it.
type scan struct {
	*index
	words
	hits []hit
}

func (x *index) scan(text string) *scan {
	s := &scan{index: x, words: splitWords(text)}
	s.hits = x.find(&s.words)
	return s
}

// references returns what the text cites. An id within a longer id, or a title within a longer title, does not count.
func (s *scan) references() (found []reference) {
	idsEnd, titlesEnd := 0, 0
	for _, h := range s.hits {
		if h.titleOf != nil && h.end > titlesEnd && s.citesTitle(h) {
			found, titlesEnd = append(found, reference{list: h.start, start: h.start, end: h.end, titleOf: h.titleOf}), h.end
		}
		if h.start >= idsEnd {
			if list := s.idsAt(h); list != nil {
				found, idsEnd = append(found, list...), list[len(list)-1].end
			}
		}
	}
	return found
}

// idsAt returns the ids that follow a prefix, a word such as "Requirements", or a folder and a slash.
func (s *scan) idsAt(h hit) []reference {
	if !isNumber(s.word(h.end)) {
		return nil
	}
	gap := s.gap(h.end)
	kiro := h.criteria && strings.Trim(gap, " \t:：*_-#.=([\"'") == ""
	if h.prefixOf != nil {
		if ref, ok := s.prefixedAt(h); ok && (!kiro || s.byID[ref.first] != nil || gap == "-") {
			return s.listFrom(ref, h)
		}
	}
	inFolder := gap == "/" && slices.ContainsFunc(h.folderOf, func(spec string) bool { return s.uses(spec, "") })
	if !kiro && !inFolder {
		return nil
	}
	ref, ok := s.numberAt(id{}, h.end)
	if !ok {
		return nil
	}
	if ref.list, ref.certain = h.start, true; inFolder {
		ref.list = h.end
	}
	return s.listFrom(ref, h)
}

// prefixedAt reads an id such as FR-001, fr_001 or FR001.
func (s *scan) prefixedAt(h hit) (reference, bool) {
	prefix, gap, digits := s.joined(h.start, h.end), s.gap(h.end), s.word(h.end)
	capitals, usual, hyphen := isCapitals(s.written(h.start, h.end)), outline.InList(usualPrefixes, prefix), gap == "-" || gap == "\u2011"
	if !hyphen && gap != "" && gap != "_" && (gap != " " || !usual || !capitals) {
		return reference{}, false
	}
	if h.start > 0 && s.gap(h.start) == "-" && !isNumber(s.word(h.start-1)) && isCapitals(s.written(h.start-1, h.start)) {
		return reference{}, false // It is the end of another prefix.
	}
	ref, ok := s.numberAt(id{prefix: prefix}, h.end)
	ref.list, ref.start, ref.certain = h.start, h.start, capitals && hyphen || usual && gap != " "
	if !ref.certain && !usual {
		// Such a prefix may be a plain word, so the digits must be as in the spec: test_api_2_pages does not cite API-02.
		padded := digits[0] == '0'
		ok = ok && (len(digits) == h.padding || len(digits) > h.padding && !padded)
		ref.certain = padded
	}
	return ref, ok
}

func isCapitals(s string) bool { return s == strings.ToUpper(s) }

// numberAt reads the number at a word, with as many further parts as belong to the id.
func (s *scan) numberAt(prefix id, start int) (ref reference, ok bool) {
	longer, ok := prefix.with(s.word(start))
	ref = reference{start: start, end: start + 1, first: longer}
	for i := start + 1; ok; i++ {
		var fits bool
		gap, word := s.gap(i), s.word(i)
		if longer, fits = longer.with(word); !fits || len(gap) > 1 || strings.Trim(gap, "._-") != "" {
			break
		}
		// The ends of "1.2" and "3a" always belong to the id. That of "fr_001_404" does only if a spec has such an id.
		attached := gap == "." && isNumber(word) || gap == "" && !isCapitals(s.written(i, i+1))
		if attached && ref.end == i || s.byID[longer] != nil && (prefix.prefix != "" || gap != "-") {
			ref.first, ref.end = longer, i+1
		}
	}
	ref.last = ref.first
	return ref, ok
}

// listFrom reads the rest of a list that begins with ref: "FR-001, 002 and FR-005..FR-007", or "1.2 (why), 3.1-3.4".
func (s *scan) listFrom(ref reference, prefix hit) []reference {
	list, digits := []reference{ref}, s.word(prefix.end)
	for {
		previous := &list[len(list)-1]
		start, isRange, ok := s.afterSeparator(previous.end)
		if !ok {
			return list
		}
		number, size := start, prefix.end-prefix.start
		repeated := start+size < s.len() && s.joined(start, start+size) == s.joined(prefix.start, prefix.end)
		if repeated {
			number += size
		}
		next, ok := s.numberAt(id{prefix: ref.first.prefix}, number)
		if !ok || !repeated && !s.looksAlike(*previous, next, digits, isRange) {
			return list
		}
		switch {
		case isRange && next.first.compare(previous.first) > 0:
			previous.last, previous.end = next.first, next.end
		case isRange && !repeated:
			return list
		default:
			next.list, next.start, next.certain = ref.list, start, ref.certain
			list = append(list, next)
		}
	}
}

// looksAlike reports whether a number without a prefix continues a list, unlike that in "FR-001, 100 times".
func (s *scan) looksAlike(previous, next reference, digits string, isRange bool) bool {
	word, gap := s.word(next.start), s.gap(next.start)
	if previous.first.prefix == "" {
		return !next.isStory() || previous.isStory() || !isRange && s.gap(next.end) != " "
	}
	if len(word) != len(digits) {
		return digits[0] != '0' && (gap == "/" || isRange && !strings.Contains(gap, "-")) && s.byID[next.first] != nil
	}
	return word[0] == '0' || s.byID[next.first] != nil && (s.gap(next.end) != " " || !strings.Contains(gap, " "))
}

// afterSeparator returns the word after the comma, dash or "and" that stands before word i, if one does.
func (s *scan) afterSeparator(i int) (next int, isRange, ok bool) {
	gap := s.gap(i)
	if strings.HasPrefix(gap, " (") {
		for i++; i < s.len() && !strings.ContainsAny(s.gap(i), ")\n"); {
			i++
		}
		_, gap, _ = strings.Cut(s.gap(i), ")")
	}
	separator := strings.Trim(gap, " \t*\"'`")
	switch word := s.word(i); {
	case (word == "to" || word == "through" || word == "thru") && (separator == "" || separator == "_"):
		return i + 1, true, true
	case word == "and" && (separator == "" || separator == "," || separator == "_"):
		return i + 1, false, true
	case strings.HasPrefix(separator, ",\n"): // The list goes on in the next line of a comment.
		return i, false, true
	}
	switch separator {
	case "-", "–", "—", "..", "...", "…", "~", "〜", "～":
		return i, true, true
	case ",", "/", "&", "+", ";", "、", "，", "_":
		return i, false, true
	}
	return i, false, false
}

// citesTitle reports whether a title is cited. A short one must be the whole of a name, a line or a labelled value.
func (s *scan) citesTitle(h hit) bool {
	if !h.short {
		return true
	}
	before, after, label := s.gap(h.start), s.gap(h.end), s.word(h.start-1)
	ends := h.end == s.len() || strings.ContainsAny(after, "\n\"`)]") || strings.HasPrefix(after, "'") && len(after) > 1
	if label == "test" && (before == "" || before == "_") { // test_user_login, or the class TestUserLogin
		return (h.start == 1 || strings.ContainsAny(s.gap(h.start-1), " \n.:")) && (ends || strings.ContainsAny(after, " /[:"))
	}
	if folder := s.folderEndingAt(h.start); slices.ContainsFunc(h.titleOf, func(r *Requirement) bool { return slices.Contains(folder.specs(), r.spec) }) {
		return ends || before == "/" && after != "-" && after != "_"
	}
	// A line that continues a sentence follows one that ends in a word or a comma.
	lineEnd, _, newLine := strings.Cut(before, "\n")
	starts := h.start == 0 || newLine && (strings.Trim(lineEnd, " ,") != "" || strings.Count(before, "\n") > 1 || strings.Contains(before, `"`))
	labelled := strings.ContainsAny(before, ":\"'") && outline.InList("requirement requirements req scenario feature spec covers verifies validates", label)
	return ends && (starts || labelled)
}

func (h hit) specs() []string {
	if h.phrase == nil {
		return nil
	}
	return h.folderOf
}

// folderEndingAt returns the longest name of a spec that ends before that word, or else an empty hit.
func (s *scan) folderEndingAt(word int) hit {
	for _, h := range s.hits {
		if h.end == word && h.folderOf != nil {
			return h
		}
	}
	return hit{}
}
