package mutation

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"revalidate/bench/harness"
)

// A Share is the part of the edits that should be of one class or kind. An edit belongs to the first that fits it.
type Share struct {
	name   string
	weight int
	// kinds has the edits that are left, by kind and then by subject.
	kinds map[string]map[string][]Edit
	tally
}

// tally counts the edits that were tried, and those that counted.
type tally struct{ tried, counted int }

// ParseMix reads shares such as "body=2,constant=1".
func ParseMix(text string) (mix []Share) {
	for part := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(part, "=")
		weight, err := strconv.Atoi(number)
		if err != nil || weight < 1 {
			harness.Failf("-mix has %q, not NAME=WEIGHT with a positive weight", part)
		}
		mix = append(mix, Share{name: name, weight: weight})
	}
	return mix
}

// A Drawer chooses each edit once, by the seed and by which edits counted so far. It is told nothing
// of revalidate's verdicts, so it cannot lean towards edits that revalidate handles well.
type Drawer struct {
	random          *rand.Rand
	shares          []Share
	current         *Share
	kinds, subjects map[string]tally
}

// NewDrawer leaves out the edits that fit no share.
func NewDrawer(edits []Edit, mix []Share, seed uint64) *Drawer {
	d := &Drawer{random: rand.New(rand.NewPCG(seed, 0)), shares: slices.Clone(mix), kinds: map[string]tally{}, subjects: map[string]tally{}}
	left := 0
	for _, e := range edits {
		i := slices.IndexFunc(mix, func(s Share) bool { return s.name == e.Class || s.name == e.Kind })
		if i < 0 {
			continue
		}
		s := &d.shares[i]
		if s.kinds == nil {
			s.kinds = map[string]map[string][]Edit{}
		}
		if s.kinds[e.Kind] == nil {
			s.kinds[e.Kind] = map[string][]Edit{}
		}
		s.kinds[e.Kind][e.subject] = append(s.kinds[e.Kind][e.subject], e)
		left++
	}
	if left == 0 {
		harness.Failf("the project has no edit that fits -mix and the other flags")
	}
	return d
}

// Next takes the share that is furthest behind, then a kind, a subject and an edit. Kinds and subjects
// that counted more often are more likely; how many edits they have plays no part.
func (d *Drawer) Next() (e Edit, ok bool) {
	var open []*Share
	for i := range d.shares {
		if len(d.shares[i].kinds) > 0 {
			open = append(open, &d.shares[i])
		}
	}
	if len(open) == 0 {
		return Edit{}, false
	}
	// Three edits in vain are as one that counted, so that a share which never breaks a test cannot take every turn.
	progress := func(s *Share) float64 {
		return (float64(s.counted) + float64(s.tried-s.counted)/3 + 0.5) / float64(s.weight)
	}
	s := slices.MinFunc(open, func(a, b *Share) int { return cmp.Compare(progress(a), progress(b)) })
	kind := d.pick(slices.Sorted(maps.Keys(s.kinds)), d.kinds)
	subjects := s.kinds[kind]
	subject := d.pick(slices.Sorted(maps.Keys(subjects)), d.subjects)
	i := d.random.IntN(len(subjects[subject]))
	e, d.current = subjects[subject][i], s
	if subjects[subject] = slices.Delete(subjects[subject], i, i+1); len(subjects[subject]) == 0 {
		if delete(subjects, subject); len(subjects) == 0 {
			delete(s.kinds, kind)
		}
	}
	return e, true
}

// pick draws a name, with a chance in proportion to how often its edits counted.
func (d *Drawer) pick(names []string, tallies map[string]tally) string {
	for {
		name := names[d.random.IntN(len(names))]
		if t := tallies[name]; d.random.IntN(t.tried+1) <= t.counted {
			return name
		}
	}
}

// Learn takes in whether the edit that Next returned last has counted.
func (d *Drawer) Learn(e Edit, counts bool) {
	plus := func(t tally) tally {
		if t.tried++; counts {
			t.counted++
		}
		return t
	}
	d.current.tally, d.kinds[e.Kind], d.subjects[e.subject] = plus(d.current.tally), plus(d.kinds[e.Kind]), plus(d.subjects[e.subject])
}
