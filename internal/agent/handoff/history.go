package handoff

import (
	"slices"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/record"
	"revalidate/internal/result"
)

// attempt is an edit that made units fail and was then taken back.
type attempt struct {
	Time     time.Time `json:"time"`
	Edited   []string  `json:"edited"`
	Unit     string    `json:"unit"`
	Others   int       `json:"other_units,omitempty"`
	Receipt  string    `json:"receipt"`
	Evidence []string  `json:"evidence,omitempty"`
}

// run is one receipt in the order of events.
type run struct {
	Time    time.Time      `json:"time"`
	Unit    string         `json:"unit"`
	State   depgraph.State `json:"state"`
	Receipt string         `json:"receipt"`
	// After lists what had changed since the unit's run before.
	After []string `json:"after,omitempty"`
}

// mostRuns bounds the runs that are looked into.
const mostRuns = 200

// step is a receipt with the one before it, and the last pass before it. Either may be nil.
type step struct{ receipt, previous, pass *depgraph.Receipt }

// addHistory lists the latest runs, and the attempts among the latest failures, newest first.
func (h *Handoff) addHistory(s *engine.State) {
	var steps []step
	for _, u := range s.Units {
		var last step
		for _, r := range slices.Backward(slices.Collect(s.Planner.Stored(u.Check, u.Unit))) {
			if last.previous, last.receipt = last.receipt, r; last.previous != nil && last.previous.Verdict == depgraph.Pass {
				last.pass = last.previous
			}
			steps = append(steps, last)
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return b.receipt.Time.Compare(a.receipt.Time) })
	failures := 0
	for i, st := range steps {
		r := st.receipt
		entry := run{r.Time.UTC().Truncate(time.Second), depgraph.Ref{Check: r.Check, Unit: r.Unit}.String(), depgraph.Passed, r.ID.String(), nil}
		if r.Verdict == depgraph.Fail {
			if entry.State, failures = depgraph.Failed, failures+1; st.pass != nil && failures <= mostRuns {
				h.addAttempt(s, st, entry)
			}
		}
		if i < mostRuns {
			if st.previous != nil {
				entry.After = inputsOf(s.Snapshot.Decider.Between(st.previous, r))
			}
			h.Runs = append(h.Runs, entry)
		}
	}
}

// addAttempt adds a failure if all that set it apart from the pass before it is now as that pass saw it.
func (h *Handoff) addAttempt(s *engine.State, st step, entry run) {
	edits, since := s.Snapshot.Decider.Between(st.pass, st.receipt), s.Snapshot.Decider.Changes(st.pass)
	if len(edits) == 0 || slices.ContainsFunc(edits, func(edit depgraph.Reason) bool {
		return slices.ContainsFunc(since, func(r depgraph.Reason) bool { return r.Input == edit.Input })
	}) {
		return
	}
	a := attempt{Time: entry.Time, Edited: inputsOf(edits), Unit: entry.Unit, Receipt: entry.Receipt}
	if i := slices.IndexFunc(h.Undone, func(other attempt) bool {
		return slices.Equal(other.Edited, a.Edited) && other.Unit != a.Unit && other.Time.Sub(a.Time) < time.Minute
	}); i >= 0 {
		h.Undone[i].Others++
		return
	}
	store, root := s.Snapshot.Source.Store, s.Snapshot.Files().Root()
	log, _ := record.Log(store, st.receipt, root) // the findings stand without it
	a.Evidence = brief().Evidence(&result.Failure{Findings: record.Findings(st.receipt, root), Log: record.Tail(log)}, 1)
	h.Undone = append(h.Undone, a)
}
