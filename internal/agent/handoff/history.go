package handoff

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/inputs"
	"revalidate/internal/record"
	"revalidate/internal/report"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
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

// maxRuns bounds the runs that are looked into.
const maxRuns = 200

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
		switch r.Verdict {
		case depgraph.Skip:
			entry.State = depgraph.Skipped
		case depgraph.Fail:
			if entry.State, failures = depgraph.Failed, failures+1; st.pass != nil && failures <= maxRuns {
				h.addAttempt(s, st, entry)
			}
		default:
		}
		if i < maxRuns {
			if st.previous != nil {
				entry.After = inputsOf(s.Snapshot.Decider.Between(st.previous, r))
			}
			h.Runs = append(h.Runs, entry)
		}
	}
}

// addAttempt lists a failure as undone if every input that changed between it and the pass before it has changed back.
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
	source := s.Snapshot.Source
	log, _ := record.Log(source, st.receipt) // the findings are shown even if the log is gone
	a.Evidence = report.Brief().Evidence(&result.Failure{Findings: record.Findings(st.receipt, source.Workspace.Root(), source.Secrets), Log: record.Tail(log)}, 1)
	h.Undone = append(h.Undone, a)
}

type change struct {
	Address string              `json:"address"`
	Kind    depgraph.ReasonKind `json:"kind"`
}

// addChanges lists the regions that differ from the base, and lists new files that look temporary separately.
func (h *Handoff) addChanges(s *engine.State, diff *depgraph.Diff, base *snapshot.Base) {
	changes := diff.Changes()
	var untracked map[string]bool
	if slices.ContainsFunc(changes, func(c depgraph.Change) bool { return c.Kind == depgraph.Added }) {
		untracked = base.Commit.Untracked()
	}
	for _, c := range changes {
		if untracked[c.Path] && isScratch(c.Path) && !slices.ContainsFunc(s.Snapshot.Source.Project.Config.Commitments, func(commitment *config.Commitment) bool {
			return slices.ContainsFunc(inputs.Subjects(s.Snapshot.Files(), commitment), func(in depgraph.Input) bool { return in.Name == c.Path })
		}) {
			h.Scratch = append(h.Scratch, c.Path)
			continue
		}
		for _, r := range c.Parts() {
			h.Changes = append(h.Changes, change{r.Input, r.Kind})
		}
	}
}

// isScratch reports whether a file looks temporary, by its extension or a word in its path, such as "repro" in "repro_crash.py".
func isScratch(rel string) bool {
	const words = "scratch scratchpad tmp temp debug repro reproduce reproduction playground sandbox untitled nohup bak backup orig rej swp"
	if slices.Contains([]string{".log", ".out", ".patch", ".diff", ".old"}, path.Ext(rel)) || strings.HasSuffix(rel, "~") {
		return true
	}
	return slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(rel), func(r rune) bool { return !unicode.IsLetter(r) }), func(word string) bool {
		return slices.Contains(strings.Fields(words), word)
	})
}

// addUncheckedChanges is for a workspace without git. It lists what changed since each unit last passed or ran.
func (h *Handoff) addUncheckedChanges(s *engine.State) {
	seen := map[change]bool{}
	for _, u := range s.Units {
		for _, r := range u.Reasons {
			c := change{r.Input, r.Kind}
			if (r.Kind == depgraph.Changed || r.Kind == depgraph.Added || r.Kind == depgraph.Removed) && !seen[c] {
				seen[c], h.Changes = true, append(h.Changes, c)
			}
		}
	}
	slices.SortFunc(h.Changes, func(a, b change) int { return cmp.Compare(a.Address, b.Address) })
}
