package hook

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/result"
	"revalidate/internal/testindex"
	"revalidate/internal/trial"
)

// baseline has, by name, the keys of the symptoms at the origin. An empty entry means that all symptoms are news.
type baseline map[string][]string

const (
	// maxTrialNames bounds the units that are tried by name. Past it, their whole check is.
	maxTrialNames = 200
	// quickTrial is how long a unit may take for its failure to be held back until it has been tried.
	quickTrial = time.Second / 2
)

// learnBaseline runs the unsure units on the files of the origin, in a copy of the workspace, and saves how they fail there.
// Whatever keeps it from knowing makes their failures news.
func (c *conversation) learnBaseline(a *attribution, unsure map[string][]*result.Unit) {
	edits, learned := c.edits(a), baseline{}
	undone := map[string]bool{}
	for _, e := range edits {
		was, err := e.Was()
		now, _ := a.state.Snapshot.Files().Content(e.Path)
		undone[e.Path] = err == nil && (e.Kind != depgraph.Changed || !bytes.Equal(was, now)) // or else its mode has changed
	}
	stays := func(change depgraph.Change) bool { return !undone[change.Path] }
	lasting, anyStays := a.impactOf(stays), slices.ContainsFunc(a.changes, stays)
	canTry := func(u *result.Unit) bool {
		// The copy has ignored files as they are now, unless a check makes them again.
		return len(edits) > 0 && !a.redefined[u.Check] && (!anyStays || lasting.Unit(a.state.Planned(u)).Path == nil) && (c.needsOnlyOutputs(u.Check) || !a.readsNewIgnored(u))
	}
	var workspace *trial.Copy
	var err error
	for _, check := range slices.Sorted(maps.Keys(unsure)) {
		var names []string
		budget := time.Minute
		for _, u := range unsure[check] {
			if learned[u.Name()] = nil; canTry(u) {
				names, budget = append(names, u.Name()), budget+3*u.Duration
			}
		}
		if len(names) > 0 && workspace == nil && err == nil {
			if workspace, err = trial.Open(c.ctx, c.engine); err == nil {
				defer workspace.Close()
				err = workspace.Undo(edits)
			}
		}
		if len(names) == 0 || err != nil {
			continue
		}
		selection := names
		if len(names) > maxTrialNames || strings.ContainsAny(strings.Join(names, ""), "*?[{") {
			selection = []string{check}
		}
		units, _ := workspace.Units(c.ctx, check, selection, min(budget, c.options().Budget))
		for i := range units {
			if u := &units[i]; u.Failure != nil && slices.Contains(names, u.Name()) {
				learned[u.Name()] = keysOf(symptomsOf(u, c.isTest(check), strings.NewReplacer()))
			}
		}
	}
	began := c.turn.Began
	_ = c.updateTurn(func() error { // what is not saved counts as news
		if c.ctx.Err() != nil || !c.turn.Began.Equal(began) {
			return nil
		}
		maps.Copy(learned, load[baseline](c.records, baselineRecord))
		return save(c.records, baselineRecord, learned)
	})
}

// needsOnlyOutputs reports whether a check needs others, and all of those declare outputs.
func (c *conversation) needsOnlyOutputs(name string) bool {
	checks := c.engine.Project.Checks
	return len(checks[name].Needs) > 0 && !slices.ContainsFunc(checks[name].Needs, func(need string) bool { return len(checks[depgraph.ParseRef(need).Check].Outputs) == 0 })
}

func (c *conversation) passedInTurn(s *engine.State, u *result.Unit) bool {
	pass := depgraph.LastPass(s.Planner.History(s.Planned(u)))
	return pass != nil && pass.Time.After(c.turn.Began)
}

// failsOnNewLines reports whether all of a unit's findings are on lines that their files did not have at the origin.
func (c *conversation) failsOnNewLines(a *attribution, u *result.Unit) bool {
	edits := c.edits(a)
	return len(u.Findings) > 0 && !slices.ContainsFunc(u.Findings, func(f depgraph.Finding) bool {
		i := slices.IndexFunc(edits, func(e testindex.Edit) bool { return e.Path == f.File })
		if i < 0 || edits[i].Kind == depgraph.Added { // an added file may be an old one under a new name
			return true
		}
		was, err := edits[i].Was()
		now, _ := a.state.Snapshot.Files().Content(f.File) // one that cannot be read has no lines
		lines := bytes.Split(now, []byte("\n"))
		return err != nil || f.Line < 1 || f.Line > len(lines) || bytes.Contains(was, bytes.TrimSpace(lines[f.Line-1]))
	})
}
