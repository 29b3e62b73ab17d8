package spec

import (
	"slices"
	"strings"
)

// minSimilarity is the share of their words that two tasks must have in common to be versions of one task.
const minSimilarity = 0.6

// version is a task as it was or as it is. It is paired once its other version is found.
type version struct {
	task
	wording string
	words   []string // sorted
	paired  *version
}

func versions(tasks []task) []*version {
	all := make([]*version, len(tasks))
	for i, t := range tasks {
		words := t.words()
		all[i] = &version{task: t, wording: strings.Join(words, " "), words: words}
		slices.Sort(words)
	}
	return all
}

// tickedTasks returns the tasks that are ticked now, each paired with what it was before unless it is new. No two get the
// same earlier task, so a second task with the same words is new.
func tickedTasks(before, now []task) (ticked []*version) {
	old, current := versions(before), versions(now)
	type key struct {
		file, text string
		ticked     bool
	}
	for _, keyOf := range []func(*version) key{
		func(v *version) key { return key{v.File, v.identity(), v.ticked} },
		func(v *version) key { return key{file: v.File, text: v.identity()} },
		func(v *version) key { return key{text: v.wording, ticked: v.ticked} },
		func(v *version) key { return key{text: v.wording} },
	} {
		pairEqual(old, current, keyOf)
	}
	old = slices.DeleteFunc(old, func(v *version) bool { return v.paired != nil })
	for _, v := range current {
		if !v.ticked {
			continue
		}
		if ticked = append(ticked, v); v.paired == nil {
			v.pairSimilar(old)
		}
	}
	return ticked
}

// identity tells the tasks of one file apart. A requirement stays the same however it is reworded.
func (v *version) identity() string {
	if v.self != nil {
		return v.self.Name
	}
	return v.wording
}

func pairEqual[K comparable](old, current []*version, keyOf func(*version) K) {
	free := map[K][]*version{}
	for _, v := range old {
		if v.paired == nil {
			free[keyOf(v)] = append(free[keyOf(v)], v)
		}
	}
	for _, v := range current {
		if same := free[keyOf(v)]; v.paired == nil && len(same) > 0 {
			v.paired, same[0].paired, free[keyOf(v)] = same[0], v, same[1:]
		}
	}
}

func (v *version) pairSimilar(old []*version) {
	best := minSimilarity
	for _, other := range old {
		if other.paired == nil {
			if score := similarity(v.words, other.words); score > best {
				best, v.paired = score, other
			}
		}
	}
	if v.paired != nil {
		v.paired.paired = v
	}
}

// similarity returns the share of the words in two sorted lists that both have.
func similarity(a, b []string) float64 {
	common, total := 0, len(a)+len(b)
	for len(a) > 0 && len(b) > 0 {
		switch strings.Compare(a[0], b[0]) {
		case -1:
			a = a[1:]
		case 1:
			b = b[1:]
		default:
			a, b, common = a[1:], b[1:], common+2
		}
	}
	return float64(common) / float64(max(total, 1))
}
