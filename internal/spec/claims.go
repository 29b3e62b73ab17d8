package spec

import (
	"slices"
)

// Claim is a ticked task, with the requirements that it says are met.
type Claim struct {
	// Task is the words of the task, clipped.
	Task string
	Place
	Requirements []*Requirement // sorted by Name
	// Any means that one verified requirement is enough: the task cites a story that no requirement is linked to.
	Any bool
}

const maxTaskLength = 80

// Claims returns the tasks that are ticked now, were not ticked before, and cite something. A ticked task that was only
// moved, renumbered, archived or lightly reworded claims just what it did not cite before. A nil before has no tasks.
func (s *Set) Claims(before *Set) (claims []Claim) {
	ownByFile := map[string][]*Requirement{}
	for _, t := range tickedTasks(before.allTasks(), s.allTasks()) {
		wasTicked := t.paired != nil && t.paired.ticked
		if wasTicked && t.paired.identity() == t.identity() {
			continue
		}
		own, known := ownByFile[t.File]
		if !known {
			own = s.ownRequirements(t.File)
			ownByFile[t.File] = own
		}
		claimed, anyOne := s.claimedBy(t.task, own)
		if wasTicked {
			// The old words are read against both sets, since the requirements may have been added to or renumbered.
			meansNow, _ := s.claimedBy(t.paired.task, own)
			meantThen, _ := before.claimedBy(t.paired.task, before.ownRequirements(t.paired.File))
			claimed = slices.DeleteFunc(claimed, func(r *Requirement) bool {
				return slices.Contains(meansNow, r) || slices.ContainsFunc(meantThen, func(old *Requirement) bool { return old.Text == r.Text })
			})
		}
		if len(claimed) > 0 {
			claims = append(claims, Claim{clip(t.title, maxTaskLength), t.Place, sortedSet(claimed), anyOne})
		}
	}
	return claims
}

// ownRequirements returns the requirements of the specs that the tasks in a file belong to.
// For an OpenSpec change, these are all the requirements of the capabilities that it has deltas for.
func (s *Set) ownRequirements(taskFile string) []*Requirement {
	specs := map[string]bool{}
	consider := func(file string) {
		if file == taskFile || slices.Contains(TaskFiles(file), taskFile) {
			specs[specName(file)] = true
		}
	}
	for _, doc := range s.specs {
		consider(doc.path)
	}
	for _, file := range s.archive {
		consider(file)
	}
	return slices.DeleteFunc(slices.Clone(s.Requirements), func(r *Requirement) bool { return !specs[r.spec] })
}

func (s *Set) claimedBy(t task, own []*Requirement) (claimed []*Requirement, anyOne bool) {
	if t.self != nil && s.byName[t.self.Name] != nil {
		return []*Requirement{s.byName[t.self.Name]}, false
	}
	var ownSpecs []string
	for _, r := range own {
		ownSpecs = append(ownSpecs, r.spec)
	}
	ownSpecs = slices.Compact(ownSpecs)
	text := s.index.scan(t.text())
	for _, ref := range text.references() {
		specs := text.specsBoundTo(ref)
		if specs == nil || slices.ContainsFunc(specs, func(spec string) bool { return slices.Contains(ownSpecs, spec) }) {
			specs = slices.DeleteFunc(slices.Clone(ownSpecs), func(spec string) bool { return specs != nil && !slices.Contains(specs, spec) })
		}
		for _, spec := range specs {
			claimed = append(claimed, text.resolve(spec, ref)...)
		}
	}
	stories := storiesIn(text.text)
	for _, r := range own {
		if slices.ContainsFunc(r.stories, func(story int) bool { return slices.Contains(stories, story) }) {
			claimed = append(claimed, r)
		}
	}
	if claimed == nil && stories != nil {
		return slices.Clone(own), true
	}
	return claimed, false
}
