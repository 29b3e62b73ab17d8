package depgraph

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// World answers questions about one state of the workspace. It gives the same
// answer each time, and may be asked from several goroutines.
type World interface {
	// Digest returns the input's digest. An error means that nothing which depends on it holds.
	Digest(Input) (Digest, error)
	// Members returns what a composite input stands for.
	Members(Input) []Observation
	// Recall returns what a composite input stood for when it had this digest.
	Recall(Digest) ([]Observation, bool)
	// Spans returns the stretches of its file that a region, or a whole file, takes up.
	Spans(Input) ([]Span, error)
	// Filler returns the stretches of a file that carry nothing, and so need no evidence.
	Filler(path string) []Span
}

// Judge makes the decisions for one World. It is safe for concurrent use.
type Judge struct {
	world   World
	holds   sync.Map // Digest of a manifest to bool
	changes sync.Map // Digest of a manifest to []Reason
}

// NewJudge returns a Judge of world.
func NewJudge(world World) *Judge { return &Judge{world: world} }

// Policy says when a receipt that holds is not good enough.
type Policy struct {
	Force    bool // never
	Retry    bool // when it failed
	Uncached bool // never, since the check looks at the outside world
	// Needed sets aside a widened receipt that is not the newest: other checks
	// may read files that a later run left behind without our seeing it.
	Needed bool
}

// Decision is where a unit stands, and why.
type Decision struct {
	State State
	// Receipt is the newest one that holds. A stale unit has one when the policy set it aside.
	Receipt *Receipt
	// Reasons say why the unit is stale or, if it failed, what changed since it last passed.
	Reasons []Reason
}

// Decide returns the state of a unit with this history.
func (j *Judge) Decide(history History, policy Policy) Decision {
	var newest, standing *Receipt
	for r := range history {
		newest = cmp.Or(newest, r)
		if j.Holds(r) {
			standing = r
			break
		}
	}
	switch {
	case newest == nil:
		return Decision{Stale, nil, []Reason{{Kind: NeverRan}}}
	case standing == nil, policy.Needed && standing != newest && len(standing.Widened) > 0:
		return Decision{Stale, nil, j.Changes(newest)}
	case policy.Uncached:
		return Decision{Stale, standing, []Reason{{Kind: Uncached}}}
	case policy.Force:
		return Decision{Stale, standing, []Reason{{Kind: Forced}}}
	case standing.Verdict == Pass || standing.Verdict == Skip:
		return Decision{Passed, standing, nil}
	case policy.Retry:
		return Decision{Stale, standing, []Reason{{Kind: Retried}}}
	}
	d := Decision{State: Failed, Receipt: standing}
	if passed := LastPass(history); passed != nil {
		d.Reasons = j.Changes(passed)
	}
	return d
}

// Contradicts reports whether a new verdict makes a unit flaky, given the receipt that stood before it.
func (j *Judge) Contradicts(standing *Receipt, verdict Verdict) bool {
	return standing != nil && (standing.Flaky || standing.Verdict != verdict) && j.Holds(standing)
}

// LastPass returns the newest passing receipt, whether or not it holds, or nil.
func LastPass(history History) *Receipt {
	for r := range history {
		if r.Verdict == Pass {
			return r
		}
	}
	return nil
}

// Holds reports whether every input of r still has the digest that r saw.
func (j *Judge) Holds(r *Receipt) bool {
	for _, m := range r.Shared {
		held, known := j.holds.Load(m.Digest)
		if !known {
			held = j.allHold(m.Observations)
			j.holds.Store(m.Digest, held)
		}
		if !held.(bool) {
			return false
		}
	}
	return j.allHold(r.Inputs)
}

func (j *Judge) allHold(observations []Observation) bool {
	for _, o := range observations {
		if now, err := j.world.Digest(o.Input); err != nil || now != o.Digest {
			return false
		}
	}
	return true
}

// Changes lists how the world differs from what r saw, sorted by input.
func (j *Judge) Changes(r *Receipt) []Reason {
	reasons := j.changesIn(r.Inputs)
	for _, m := range r.Shared {
		found, known := j.changes.Load(m.Digest)
		if !known {
			found = sortReasons(j.changesIn(m.Observations))
			j.changes.Store(m.Digest, found)
		}
		// Many units share one list rather than each holding a copy.
		switch shared := found.([]Reason); {
		case len(reasons) == 0:
			reasons = shared
		case len(shared) > 0:
			reasons = sortReasons(slices.Concat(reasons, shared))
		}
	}
	return undivided(reasons)
}

func (j *Judge) changesIn(observations []Observation) []Reason {
	var reasons []Reason
	for _, o := range observations {
		now, err := j.world.Digest(o.Input)
		switch {
		case err != nil:
			reasons = append(reasons, Reason{Unreadable, o.Input.String(), err.Error()})
		case now == o.Digest:
		case o.Input.Kind.Composite():
			reasons = append(reasons, j.memberChanges(o, now)...)
		default:
			reasons = append(reasons, change(o.Input, o.Digest, now))
		}
	}
	return reasons
}

func (j *Judge) memberChanges(o Observation, now Digest) []Reason {
	if before, ok := j.world.Recall(o.Digest); ok || o.Digest.Absent() {
		if reasons := Compare(before, j.world.Members(o.Input)); len(reasons) > 0 {
			return reasons
		}
	}
	return []Reason{change(o.Input, o.Digest, now)}
}

// Between lists the inputs that two receipts both have, and saw differently.
func (j *Judge) Between(before, after *Receipt) []Reason {
	was := map[Input]Digest{}
	for o := range before.Observations() {
		was[o.Input] = o.Digest
	}
	var reasons []Reason
	for o := range after.Observations() {
		d, shared := was[o.Input]
		if !shared || d == o.Digest {
			continue
		}
		if o.Input.Kind.Composite() {
			from, known := j.world.Recall(d)
			if to, alsoKnown := j.world.Recall(o.Digest); known && alsoKnown {
				reasons = append(reasons, Compare(from, to)...)
				continue
			}
		}
		reasons = append(reasons, change(o.Input, d, o.Digest))
	}
	return undivided(sortReasons(reasons))
}

// undivided reports one change for a file that took the place of its regions, or they its place, as
// when a syntax error comes or goes. It leaves a list alone that is too long for anyone to read.
func undivided(reasons []Reason) []Reason {
	const readable = 2000
	if len(reasons) > readable || !slices.ContainsFunc(reasons, func(r Reason) bool { return r.Kind == Removed }) {
		return reasons
	}
	var kept []Reason
	var opposite ReasonKind
	for _, r := range reasons {
		if last := len(kept) - 1; last >= 0 && r.Kind == opposite && strings.HasPrefix(r.Input, kept[last].Input+"#") {
			kept[last].Kind = Changed
			continue
		}
		switch kept, opposite = append(kept, r), ""; r.Kind {
		case Added:
			opposite = Removed
		case Removed:
			opposite = Added
		}
	}
	return kept
}

// Compare lists the inputs that were changed, added or removed between two lists.
func Compare(before, after []Observation) []Reason {
	was := make(map[Input]Digest, len(before))
	for _, o := range before {
		was[o.Input] = o.Digest
	}
	var reasons []Reason
	for _, o := range after {
		if d := was[o.Input]; d != o.Digest {
			reasons = append(reasons, change(o.Input, d, o.Digest))
		}
		delete(was, o.Input)
	}
	for in, d := range was {
		if !d.Absent() {
			reasons = append(reasons, change(in, d, Digest{}))
		}
	}
	return sortReasons(reasons)
}

func change(in Input, before, after Digest) Reason {
	kind := Changed
	switch {
	case before.Absent():
		kind = Added
	case after.Absent():
		kind = Removed
	}
	return Reason{Kind: kind, Input: in.String()}
}

func sortReasons(reasons []Reason) []Reason {
	slices.SortFunc(reasons, func(a, b Reason) int {
		return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Kind, b.Kind))
	})
	return slices.Compact(reasons)
}
