package spec

import (
	"slices"
	"strings"
)

// index finds titles, folders and the prefixes of ids in a text, at a cost that does not grow with the specs.
type index struct {
	// phrases has its keys as [squash] gives them.
	phrases map[string]*phrase
	// longest gives, for the first headSize bytes of a longer phrase, the length of the longest that begins so.
	longest map[string]int
	// byID has the requirements that define an id. If none does, it has the scenarios that are tagged with it.
	byID map[id][]*Requirement
	// inSpec is byID for one spec, and series has the ids of one spec and prefix in order.
	inSpec map[specID][]*Requirement
	series map[specID][]id
}

type specID struct {
	spec string
	id   id
}

const (
	headSize      = 8
	maxShortTitle = 2 // words
)

// phrase is all that some words can mean.
type phrase struct {
	titleOf  []*Requirement
	folderOf []string // the specs whose names end so
	prefixOf []id     // the ids that begin so
	padding  int      // the number of digits to which those ids are filled with zeros, if they are
	// short marks a title that could occur in a name or a sentence by accident.
	short bool
	// criteria marks a word such as "Requirements", which makes the numbers after it Kiro's.
	criteria bool
}

func newIndex(requirements []*Requirement) index {
	x := index{map[string]*phrase{}, map[string]int{}, map[id][]*Requirement{}, map[specID][]*Requirement{}, map[specID][]id{}}
	specs, defined := map[string]bool{}, map[id]bool{}
	for _, r := range requirements {
		if title := squash(r.Title); title != "" {
			p := x.phrase(title)
			p.titleOf, p.short = append(p.titleOf, r), strings.Count(slug(r.Title), "-") < maxShortTitle
		}
		if !specs[r.spec] {
			specs[r.spec] = true
			for rest := r.spec; rest != ""; _, rest, _ = strings.Cut(rest, "/") {
				p := x.phrase(squash(rest))
				p.folderOf = append(p.folderOf, r.spec)
			}
		}
		if r.id != (id{}) {
			defined[r.id] = true
			x.addID(r.id, r)
		}
	}
	for _, r := range requirements {
		for _, tag := range r.tags {
			if !defined[tag] {
				x.addID(tag, r)
			}
		}
	}
	for _, ids := range x.series {
		slices.SortFunc(ids, id.compare)
	}
	if x.phrases[""] != nil {
		for word := range strings.FieldsSeq(requirementWords + " requirements requisitos requerimientos exigences anforderungen требования req reqs ac criterion criteria validates") {
			x.phrase(word).criteria = true
		}
	}
	return x
}

func (x *index) phrase(letters string) *phrase {
	if x.phrases[letters] == nil {
		x.phrases[letters] = &phrase{}
		if len(letters) > headSize {
			x.longest[letters[:headSize]] = max(x.longest[letters[:headSize]], len(letters))
		}
	}
	return x.phrases[letters]
}

func (x *index) addID(i id, r *Requirement) {
	if x.byID[i] == nil {
		p := x.phrase(i.prefix)
		p.prefixOf = append(p.prefixOf, i)
		if number := strings.TrimPrefix(squash(r.ID), i.prefix); strings.HasPrefix(number, "0") && i.parts[1] == 0 {
			p.padding = len(number)
		}
	}
	key, series := specID{r.spec, i}, specID{r.spec, id{prefix: i.prefix}}
	if x.inSpec[key] == nil {
		x.series[series] = append(x.series[series], i)
	}
	x.byID[i], x.inSpec[key] = append(x.byID[i], r), append(x.inSpec[key], r)
}

// uses reports whether a spec has ids with that prefix.
func (x *index) uses(spec, prefix string) bool {
	return x.series[specID{spec, id{prefix: prefix}}] != nil
}

// hit is a phrase in a text, from the word start up to the word end.
type hit struct {
	*phrase
	start, end int
}

// find returns the phrases in a text by their start. Of those with the same start, the longest comes first.
func (x *index) find(w *words) (hits []hit) {
	for start := range w.len() {
		first, limit := len(hits), -1
		for end := start + 1; end <= w.len(); end++ {
			letters := w.joined(start, end)
			if len(letters) > headSize {
				if limit < 0 {
					limit = x.longest[letters[:headSize]]
				}
				if len(letters) > limit {
					break
				}
			}
			if p := x.phrases[letters]; p != nil {
				hits = append(hits, hit{p, start, end})
			}
		}
		slices.Reverse(hits[first:])
	}
	return hits
}
