package spec

import (
	"cmp"
	"slices"
	"strings"
)

// Cited returns the requirements that a test cites, sorted by name, and the mistakes in its citations.
//
// name is the test's name as an identifier or a title, after those of its classes or describes and a space. notes is its
// docstring, its markers and the comment above it, with newlines between them. at is its place.
func (s *Set) Cited(name, notes string, at Place) (cited []*Requirement, problems []Problem) {
	text := s.index.scan(name + "\n\n" + notes)
	var filePath *scan
	ambiguousList := -1 // One folder settles a whole list, so the list gets one problem.
	for _, ref := range text.references() {
		if ref.isStory() {
			continue // One test is no evidence for all the criteria of a story.
		}
		specs := text.specsBoundTo(ref)
		bound := specs != nil
		if !bound {
			specs = text.onlySpec(ref)
		}
		if len(specs) != 1 && len(text.candidates(ref)) > 0 {
			if filePath == nil {
				filePath = s.index.scan(at.File)
			}
			specs = text.narrow(ref, specs, filePath)
		}
		switch all := text.candidates(ref); {
		case len(specs) == 1 && text.has(specs[0], ref):
			cited = append(cited, text.resolve(specs[0], ref)...)
			if end := (reference{first: ref.last}); ref.last != ref.first && !text.has(specs[0], end) {
				problems = append(problems, text.unknown(ref, ref.last, specs, at))
			}
		case len(all) == 0 || bound && len(specs) == 1:
			if ref.certain {
				problems = append(problems, text.unknown(ref, ref.first, specs, at))
			}
		case ref.titleOf == nil && all[0].id != ref.first: // A tag stands for all the scenarios that have it.
			cited = append(cited, all...)
		case ref.list != ambiguousList:
			problems, ambiguousList = append(problems, text.ambiguous(ref, at)), ref.list
		}
	}
	if len(problems) > 1 {
		slices.SortFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Message, b.Message) })
	}
	return sortedSet(cited), slices.Compact(problems)
}

func sortedSet(requirements []*Requirement) []*Requirement {
	slices.SortFunc(requirements, compareNames)
	return slices.Compact(requirements)
}

// candidates returns the requirements of all specs that have the title or the first id of ref.
func (x *index) candidates(ref reference) []*Requirement {
	if ref.titleOf != nil {
		return ref.titleOf
	}
	return x.byID[ref.first]
}

// has reports whether a spec has the title or the first id of ref.
func (x *index) has(spec string, ref reference) bool {
	if ref.titleOf != nil {
		return slices.ContainsFunc(ref.titleOf, func(r *Requirement) bool { return r.spec == spec })
	}
	return x.inSpec[specID{spec, ref.first}] != nil
}

// resolve returns the requirements of one spec that ref stands for.
func (x *index) resolve(spec string, ref reference) (found []*Requirement) {
	switch {
	case ref.titleOf != nil:
		return slices.DeleteFunc(slices.Clone(ref.titleOf), func(r *Requirement) bool { return r.spec != spec })
	case ref.first == ref.last && !ref.isStory():
		return x.inSpec[specID{spec, ref.first}]
	}
	for _, i := range x.series[specID{spec, id{prefix: ref.first.prefix}}] {
		inLastStory := i.prefix == "" && ref.last.parts[1] == 0 && i.parts[0] == ref.last.parts[0]
		if i.compare(ref.first) >= 0 && (i.compare(ref.last) <= 0 || inLastStory) {
			found = append(found, x.inSpec[specID{spec, i}]...)
		}
	}
	return found
}

// onlySpec returns the spec that has what ref stands for, if just one does.
func (x *index) onlySpec(ref reference) []string {
	// The candidates are sorted by name, so those of one spec are next to each other.
	if all := x.candidates(ref); len(all) > 0 && all[0].spec == all[len(all)-1].spec {
		return []string{all[0].spec}
	}
	return nil
}

// specsBoundTo returns the specs that the text gives for ref in so many words: "001-login/FR-001", or "Feature: checkout".
func (s *scan) specsBoundTo(ref reference) []string {
	fits := func(spec string) bool {
		return s.has(spec, ref) || ref.titleOf == nil && s.uses(spec, ref.first.prefix)
	}
	if specs := s.folderEndingAt(ref.list).specs(); s.gap(ref.list) == "/" && slices.ContainsFunc(specs, fits) {
		return specs
	}
	var feature hit
	for _, h := range s.hits {
		// The last one before ref counts, or else the first one after it.
		if s.word(h.start-1) == "feature" && strings.Contains(s.gap(h.start), ":") && s.gap(h.end) != "-" &&
			slices.ContainsFunc(h.folderOf, fits) && (feature.phrase == nil || feature.start < h.start && h.start < ref.start) {
			feature = h
		}
	}
	return feature.specs()
}

// narrow chooses among the specs that have what ref stands for, by the folders that the text and then the path name.
// If specs is not empty, it chooses among those.
func (s *scan) narrow(ref reference, specs []string, filePath *scan) []string {
	for _, source := range []*scan{s, filePath} {
		var named []string
		end := 0
		for _, h := range source.hits {
			if h.folderOf == nil || h.end <= end {
				continue // "auth" does not count within "auth-tokens".
			}
			end = h.end
			for _, spec := range h.folderOf {
				if s.has(spec, ref) && (specs == nil || slices.Contains(specs, spec)) && !slices.Contains(named, spec) {
					named = append(named, spec)
				}
			}
		}
		if len(named) == 1 {
			return named
		} else if named != nil {
			specs = named
		}
	}
	// In a repository of several projects, a test belongs to the project whose folder it is in.
	inProject := slices.DeleteFunc(slices.Clone(specs), func(spec string) bool {
		return !strings.HasPrefix(filePath.text, spec[:strings.LastIndexByte(spec, '/')+1])
	})
	if len(inProject) == 1 {
		return inProject
	}
	return specs
}

func (s *scan) unknown(ref reference, missing id, specs []string, at Place) Problem {
	ids, where := s.phrases[missing.prefix].prefixOf, "no spec has"
	if len(specs) == 1 && s.uses(specs[0], missing.prefix) {
		ids, where = s.series[specID{specs[0], id{prefix: missing.prefix}}], specs[0]+" does not have"
	}
	nearestID := slices.MinFunc(ids, func(a, b id) int { return cmp.Compare(a.distance(missing), b.distance(missing)) })
	nearest := s.byID[nearestID][0]
	if len(specs) == 1 && s.has(specs[0], reference{first: nearestID}) {
		nearest = s.inSpec[specID{specs[0], nearestID}][0]
	}
	if missing != ref.first {
		where = "ends at an id that " + where
	}
	return problem(UnknownID, at, "the test cites %s, which %s; the nearest is %s at %s: correct the id, or add the requirement",
		oneLine(s.written(ref.start, ref.end)), where, nearest.Name, nearest.Place)
}

// maxNamed is how many of the specs that share an id a message names.
const maxNamed = 3

func (s *scan) ambiguous(ref reference, at Place) Problem {
	all := s.candidates(ref)
	var places []string
	for _, r := range all[:min(len(all), maxNamed)] {
		places = append(places, r.String())
	}
	if len(all) > maxNamed {
		places = append(places, "and others")
	}
	return problem(AmbiguousID, at, "the test cites %s, which several specs have (%s); add the folder of the one that you mean, as in %s",
		oneLine(s.written(ref.start, ref.end)), strings.Join(places, ", "), all[0].Name)
}
