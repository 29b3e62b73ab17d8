package testsel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"revalidate/checkers/internal/runner"
	"revalidate/depgraph"
	"revalidate/internal/environ"
)

// attribution turns activities into inputs. It does the work once for all the tests that have it in common.
type attribution struct {
	numbers   map[*Activity]Key
	works     map[string]*work
	divisions map[*Report]*division
	caches    map[*Report]*filledCaches
	reaches   map[reachKey]*reach
	// baseKeys has the hashes of the bases, by where they are in memory.
	baseKeys map[*Root]uint64
	slots    slotIndex
	// items are all that any test reached, and err is the latest failure to find them.
	items map[*Item]bool
	err   error
	sets  runner.Sets
	setOf map[*Activity]*depgraph.InputSet
}

func newAttribution() attribution {
	return attribution{
		numbers: map[*Activity]Key{}, works: map[string]*work{}, divisions: map[*Report]*division{}, caches: map[*Report]*filledCaches{},
		reaches: map[reachKey]*reach{}, baseKeys: map[*Root]uint64{}, items: map[*Item]bool{}, setOf: map[*Activity]*depgraph.InputSet{},
	}
}

// work is the sum of some activities.
type work struct {
	Activity
	// sets have the Inputs and Variables.
	sets []*depgraph.InputSet
	// large has the activities with many paths, which are then not among its own. That way many tests can share the record of them.
	large    []*Activity
	includes map[*Activity]bool
}

// workOf returns the sum of some activities and of all that they link to.
func (a *attribution) workOf(from ...*Activity) *work {
	numbers := make([]Key, len(from))
	for i, activity := range from {
		if a.numbers[activity] == 0 {
			a.numbers[activity] = Key(len(a.numbers) + 1)
		}
		numbers[i] = a.numbers[activity]
	}
	slices.Sort(numbers)
	key := string(appendKeys(nil, numbers...))
	if a.works[key] == nil {
		all, includes := Closure(from, nil)
		a.works[key] = a.sum(all...)
		a.works[key].includes = includes
	}
	return a.works[key]
}

// Sum returns the sum of an activity and of all that it links to, apart from what another one, which may be nil, leads to.
// Its Inputs include those for its Variables.
func Sum(from, without *Activity) Activity {
	_, known := Closure([]*Activity{without}, nil)
	all, _ := Closure([]*Activity{from}, known)
	sum := add(all)
	for _, next := range all {
		sum.Inputs = append(sum.Inputs, next.Inputs...)
	}
	return sum
}

// Closure returns some activities and all that they link to, apart from those that are known.
func Closure(from []*Activity, known map[*Activity]bool) (all []*Activity, seen map[*Activity]bool) {
	seen = map[*Activity]bool{nil: true}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !seen[next] && !known[next] {
			seen[next], all, queue = true, append(all, next), append(queue, next.Links...)
		}
	}
	return all, seen
}

func (a *attribution) sum(activities ...*Activity) *work {
	const manyPaths = 32
	w, small := &work{}, slices.Clone(activities)
	for i, next := range activities {
		if len(next.Files)+len(next.Lists) > manyPaths {
			rest := *next
			rest.Files, rest.Lists = nil, nil
			w.large, small[i] = append(w.large, next), &rest
		}
	}
	w.Activity = add(small)
	if len(w.Inputs) > 0 {
		w.sets = append(w.sets, a.sets.One(w.Inputs))
	}
	for _, next := range activities {
		if len(next.Inputs) > 0 {
			if a.setOf[next] == nil {
				a.setOf[next] = a.sets.One(next.Inputs)
			}
			w.sets = append(w.sets, a.setOf[next])
		}
	}
	return w
}

// add returns the sum of some activities. Its only Inputs are those for their Variables.
func add(activities []*Activity) (w Activity) {
	for _, next := range activities {
		w.Roots, w.Files, w.Lists = append(w.Roots, next.Roots...), append(w.Files, next.Files...), append(w.Lists, next.Lists...)
		w.Variables, w.Widened = append(w.Variables, next.Variables...), append(w.Widened, next.Widened...)
		w.Spawns, w.Unobserved = w.Spawns || next.Spawns, w.Unobserved || next.Unobserved
	}
	for _, list := range []*[]string{&w.Files, &w.Lists, &w.Variables, &w.Widened} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	for _, name := range w.Variables {
		if name == AllVariables {
			w.Inputs = append(w.Inputs, depgraph.Input{Kind: depgraph.Variables, Name: AllVariables})
		} else if name != "" && name != "PWD" && name != "OLDPWD" && !strings.Contains(name, "=") {
			w.Inputs = append(w.Inputs, depgraph.Input{Kind: depgraph.Env, Name: name})
		}
	}
	w.Roots = sortRoots(w.Roots)
	return w
}

// AllVariables stands among an activity's Variables for all but those of the session.
const AllVariables = "*"

// ReadByRunner leaves out the variables that only describe the session, such as the terminal's width.
// A driver uses it for those that the runner or a library reads, since nearly every one of them looks at a few.
func ReadByRunner(variables []string) []string {
	return slices.DeleteFunc(slices.Clone(variables), environ.DescribesSession)
}

// attribute works out the work that a test shares with those of its file, the rest of its work, and the roots of both.
func (r *run) attribute(o *outcome) {
	activity := cmp.Or(o.Own, &Activity{})
	o.shared = r.workOf(append([]*Activity{o.report.Common}, activity.Links[:min(1, len(activity.Links))]...)...)
	rest, _ := Closure(activity.Links, o.shared.includes)
	o.own, o.other = r.sum(activity), r.sum(rest...)
	o.roots = slices.Concat(o.own.Roots, o.other.Roots)
	if _, resumable := r.source.(Resumable); resumable {
		o.base, o.roots = o.shared.Roots, slices.DeleteFunc(o.roots, func(root Root) bool {
			_, found := slices.BinarySearchFunc(o.shared.Roots, root, compareRoots)
			return found
		})
	} else {
		o.roots = append(o.roots, o.shared.Roots...)
	}
	o.roots = sortRoots(o.roots)
}

func hashRoots(roots []Root) uint64 {
	data := make([]byte, 0, 9*len(roots))
	for _, root := range roots {
		data = append(appendKeys(data, root.File, root.Name), byte(root.How))
	}
	return xxh3.Hash(data)
}

// reach follows the names from a base, which may be nil, and then from some roots, unless it has since the last slot was added.
func (r *run) reach(base, roots []Root) *reach {
	var from *reach
	key := reachKey{roots: hashRoots(roots)}
	if len(base) > 0 {
		if key.base = r.baseKeys[&base[0]]; key.base == 0 {
			key.base = hashRoots(base)
			r.baseKeys[&base[0]] = key.base
		}
		if from = r.reaches[reachKey{roots: key.base}]; from == nil {
			from = r.reach(nil, base)
		}
	}
	if r.reaches[key] == nil {
		if r.slots.byAddress == nil {
			r.slots = r.state.index()
		}
		found, err := reachOf(r.source, from, roots, r.slots, func(item *Item, _ bool) { r.items[item] = true })
		r.reaches[key], r.err = found, cmp.Or(err, r.err)
	}
	return r.reaches[key]
}

type reachKey struct{ base, roots uint64 }

func (r *run) reachOfTest(o *outcome) *reach {
	if o.reach == nil || o.slotCount != len(r.state) {
		o.reach, o.slotCount = r.reach(o.base, o.roots), len(r.state)
	}
	return o.reach
}
