package handoff

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/inputs"
	"revalidate/internal/snapshot"
)

type change struct {
	Address string              `json:"address"`
	Kind    depgraph.ReasonKind `json:"kind"`
}

// addChanges lists the regions that differ from the base, and sets new files that look like scratch apart.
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

// isScratch goes by the words in a path, such as "repro" in "repro_crash.py".
func isScratch(rel string) bool {
	const words = "scratch scratchpad tmp temp debug repro reproduce reproduction playground sandbox untitled nohup bak backup orig rej swp"
	if ext := path.Ext(rel); ext == ".log" || ext == ".out" || ext == ".patch" || ext == ".diff" || ext == ".old" || strings.HasSuffix(rel, "~") {
		return true
	}
	return slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(rel), func(r rune) bool { return !unicode.IsLetter(r) }), func(word string) bool {
		return slices.Contains(strings.Fields(words), word)
	})
}

// addUncheckedChanges makes do without git: it lists what changed since each unit last passed or ran.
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
