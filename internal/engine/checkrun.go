package engine

import (
	"cmp"
	"path"
	"slices"
	"sync"
	"time"

	"revalidate/cache"
	"revalidate/depgraph"
)

// checkRun is a check as one session sees it.
type checkRun struct {
	*check
	// selected is what the command asked for, and wanted that with what it needs.
	selected, wanted wanted
	// required are the units that the gate may not assume to be unaffected.
	required wanted
	// idle says that it is reported but not run: it is skipped, or manual and not named.
	idle bool
	// confined says that only its selected units may run, and not those that others need.
	confined bool

	shelf *cache.Shelf
	// units are the wanted ones, sorted by name. If they cannot be listed, one without a name says why.
	units    []unit
	unlisted bool
	// byContent holds the receipts of portable units by the digest of their subject, newest first.
	byContent map[depgraph.Digest][]*depgraph.Receipt
	// borrowed has the receipts that were taken from the shared cache in this session.
	borrowed map[string]*depgraph.Receipt
	// staged says that it has auxiliary units.
	staged bool
	// ran says that one of its units has run in the current round.
	ran bool
	// queued is how many of its units the progress display expects in this round.
	queued int

	mu   sync.Mutex
	runs map[string]*runs
	// baseline is the latest survey of what the whole check declares.
	baseline *baseline
}

// unit is a unit with where it stands.
type unit struct {
	depgraph.Unit
	decision depgraph.Decision
	// blockers, if any, override the decision.
	blockers []depgraph.Reason
	content  depgraph.Digest // of a portable unit's subject
	runs     *runs           // nil until the session takes it up
}

// runs is what became of a unit in this session.
type runs struct {
	// why is the decision's reasons when it was first taken up.
	why []depgraph.Reason
	// retried is the remembered failure that it was taken up to try again, if any.
	retried *depgraph.Receipt
	// rounds counts those in which it was started, whatever came of it.
	rounds int
	ran    bool
	// receipts are newest first.
	receipts []*depgraph.Receipt
	// problem says why the latest run gave no verdict, and state what that makes the unit.
	problem  []depgraph.Reason
	state    depgraph.State
	log      []byte
	duration time.Duration
	// suspects are inputs to read before the next run, since the last could not vouch for them.
	suspects []depgraph.Input
	blind    bool
}

func (u *unit) state() depgraph.State {
	if len(u.blockers) > 0 {
		return depgraph.Blocked
	}
	return u.decision.State
}

func (t *checkRun) find(name string) *unit {
	if i, found := slices.BinarySearchFunc(t.units, name, func(u unit, name string) int { return cmp.Compare(u.Name, name) }); found {
		return &t.units[i]
	}
	return nil
}

// matching returns the units that a reference selects. An error of the whole check stands for all of them.
func (t *checkRun) matching(ref depgraph.Ref) []*unit {
	var units []*unit
	for i := range t.units {
		if u := &t.units[i]; u.Name == "" || ref.Matches(u.Name) || ref.MayMeanHidden(u.Unit) {
			units = append(units, u)
		}
	}
	return units
}

// history returns a unit's receipts: this session's, those for the same content elsewhere, then its stored ones.
func (t *checkRun) history(u *unit) depgraph.History {
	stored := t.shelf.History(u.Name)
	borrowed := t.borrowed[u.Name]
	if u.runs == nil && !u.Portable && borrowed == nil {
		return stored
	}
	return func(yield func(*depgraph.Receipt) bool) {
		if u.runs != nil {
			for _, r := range u.runs.receipts {
				if !yield(r) {
					return
				}
			}
		}
		if borrowed != nil && !yield(borrowed) {
			return
		}
		for _, r := range t.byContent[u.content] {
			if from := r.Inputs[0].Input; from.Kind == u.Subject.Kind && path.Ext(from.Name) == path.Ext(u.Subject.Name) && !yield(r.MovedTo(u.Unit)) {
				return
			}
		}
		stored(yield)
	}
}

func (t *checkRun) indexByContent() {
	t.byContent = map[depgraph.Digest][]*depgraph.Receipt{}
	for _, name := range t.shelf.Units() {
		for r := range t.shelf.History(name) {
			if len(r.Inputs) > 0 && r.Inputs[0].Input.Address() == name {
				t.byContent[r.Inputs[0].Digest] = append(t.byContent[r.Inputs[0].Digest], r)
			}
		}
	}
	for _, receipts := range t.byContent {
		slices.SortFunc(receipts, func(a, b *depgraph.Receipt) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Unit, b.Unit)) })
	}
}

func newest(history depgraph.History) *depgraph.Receipt {
	for r := range history {
		return r
	}
	return nil
}
