package hook

import (
	"os"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/approval"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
	"revalidate/internal/stamp"
	"revalidate/internal/testindex"
	"revalidate/internal/workspace"
)

// attribution separates the problems that a conversation's edits may have caused from those that were there before.
type attribution struct {
	origin *origin
	state  *engine.State
	impact *depgraph.Impact
	// base is the origin's commit, if it has one. uncommitted are the changes to files that were not as it has them.
	base                 *snapshot.Base
	changes, uncommitted []depgraph.Change
	// edits is set by the first call of that name.
	edits []testindex.Edit
	// terms are the checks and commitments at the origin, if they are known, and redefined names those that have changed.
	terms     *depgraph.Terms
	redefined map[string]bool
	// oldNames undoes the renaming of files in a text.
	oldNames *strings.Replacer
	// began is the time of the origin, and newIgnored remembers the answers of readsNewIgnored by file.
	began      time.Time
	newIgnored map[string]bool
	// anyEdit says that the conversation has changed something.
	anyEdit bool
}

// attribute compares a state with the origin. The caller must close the attribution.
func (c *conversation) attribute(s *engine.State) *attribution {
	ws, o := c.engine.Workspace, c.origin()
	var base *snapshot.Base
	if o.Commit != "" {
		base, _ = snapshot.OpenBase(ws, o.Commit) // without it, changes are known only by file and not by region
	}
	now := digestFiles(ws)
	changes := now.since(o.Files)
	for _, rel := range o.Edited {
		changes = append(changes, depgraph.Change{Path: rel, Kind: depgraph.Added})
	}
	switch {
	case o.Blind && base != nil && o.Files == nil:
		changes = base.Commit.Changes(ws.View())
	case o.Blind && base != nil:
		changes = append(changes, base.Commit.Changes(ws.View())...)
	case o.Blind:
		changes = append(changes, now.since(nil)...)
	}
	// The commit tells what an edited file held only if the file was as committed at the origin.
	var uncommitted []depgraph.Change
	for _, change := range changes {
		if base != nil && !o.Blind && !slices.Contains(o.Edited, change.Path) {
			if committed, err := base.Commit.View.Digest(depgraph.Input{Kind: depgraph.File, Name: change.Path}); err != nil || committed != o.Files[change.Path] {
				uncommitted = append(uncommitted, change)
			}
		}
	}
	a := &attribution{origin: o, state: s, base: base, changes: changes, uncommitted: uncommitted, terms: c.originalTerms(), anyEdit: len(changes)+len(o.Touched) > 0}
	a.oldNames, a.began, a.newIgnored = renames(changes, o.Files, now), c.turn.Began, map[string]bool{}
	a.redefined = c.redefined(a.terms)
	a.impact = a.impactOf(func(depgraph.Change) bool { return true })
	return a
}

func (a *attribution) close() {
	if a.base != nil {
		a.base.Close()
	}
}

// impactOf returns where some of the changes lead.
func (a *attribution) impactOf(keep func(depgraph.Change) bool) *depgraph.Impact {
	some := func(all []depgraph.Change) []depgraph.Change {
		return slices.DeleteFunc(slices.Clone(all), func(c depgraph.Change) bool { return !keep(c) })
	}
	s, withConfig := a.state, keep(depgraph.Change{Path: config.FileName})
	diff := s.Snapshot.Diff(func() []depgraph.Change { return some(a.changes) }, a.base, some(a.uncommitted))
	return s.Planner.Impact(s.Snapshot, s.Plan, diff, a.base, func(n depgraph.Node) bool { return withConfig && a.redefined[n.Name] })
}

// isInEdits reports whether a symptom names an edited file.
func (a *attribution) isInEdits(s symptom) bool {
	return slices.ContainsFunc(a.changes, func(c depgraph.Change) bool { return s.names(c.Path) })
}

// redefined returns the names of the checks and commitments that are new or changed since some terms.
func (c *conversation) redefined(before *depgraph.Terms) map[string]bool {
	after, err := approval.Terms(c.engine.Workspace, c.engine.Project.Config)
	if err != nil || before == nil {
		return nil
	}
	states, names := map[depgraph.Subject]string{}, map[string]bool{}
	for _, t := range before.Terms {
		states[t.Subject] = t.State()
	}
	for _, t := range after.Terms {
		names[t.Name] = names[t.Name] || states[t.Subject] != t.State()
	}
	return names
}

// reaches reports whether the edits are known to lead to a unit.
func (a *attribution) reaches(u *result.Unit) bool {
	return a.origin.Touched[u.Name()] || a.impact.Unit(a.state.Planned(u)).Touched()
}

// mayAffectUnit reports whether the edits may be why a unit is not passing. heldBefore says that it has passed since the origin, or then.
func (a *attribution) mayAffectUnit(u *result.Unit, heldBefore bool) bool {
	switch {
	case u.State == depgraph.Failed && a.origin.Failures[u.Receipt.ID]:
		return false
	case a.reaches(u):
		return true
	case u.State == depgraph.Failed && heldBefore: // what has changed may be a file that git ignores
		return slices.ContainsFunc(u.SincePass, isEdit)
	case u.State == depgraph.Failed:
		return a.origin.Blind && a.base == nil || a.readsNewIgnored(u)
	}
	// A unit that reaches no verdict may have read anything on the way.
	return a.anyEdit && (u.State == depgraph.Errored || heldBefore && u.State != depgraph.Blocked)
}

// readsNewIgnored reports whether a unit's receipt has a file that git ignores, and that was written or removed since the origin.
func (a *attribution) readsNewIgnored(u *result.Unit) bool {
	if u.Receipt == nil {
		return false
	}
	view := a.state.Snapshot.Files()
	for o := range u.Receipt.Observations() {
		if in := o.Input; in.Kind == depgraph.File || in.Kind == depgraph.Stat || in.Kind == depgraph.Region || in.Kind == depgraph.Product {
			isNew, known := a.newIgnored[in.Name]
			if !known {
				changed, exists := changeTime(view.Absolute(in.Name))
				isNew = view.Ignored(in.Name, false) && (exists && changed.After(a.began) || slices.Contains(a.origin.Edited, in.Name))
				isNew = isNew || !exists && slices.ContainsFunc(a.origin.Ignored, func(was string) bool {
					if !workspace.Within(in.Name, was) {
						return false
					}
					_, gone := os.Lstat(view.Absolute(was))
					return gone != nil
				})
				a.newIgnored[in.Name] = isNew
			}
			if isNew {
				return true
			}
		}
	}
	return false
}

// changeTime returns when a regular file last changed.
func changeTime(abs string) (time.Time, bool) {
	st, err := stamp.Of(abs)
	return time.Unix(0, int64(st.Changed)), err == nil && st.Kind == stamp.File
}

// renames returns a replacer of each file's name by the one that its content had at the origin.
func renames(changes []depgraph.Change, before, now fileDigests) *strings.Replacer {
	removed := map[depgraph.Digest]string{}
	for _, c := range changes {
		if c.Kind == depgraph.Removed {
			removed[before[c.Path]] = c.Path
		}
	}
	var pairs []string
	for _, c := range changes {
		if was := removed[now[c.Path]]; c.Kind == depgraph.Added && was != "" {
			pairs = append(pairs, c.Path, was)
		}
	}
	return strings.NewReplacer(pairs...)
}

// mayAffectCommitment reports whether the edits may be why a commitment has a problem other than its units.
func (a *attribution) mayAffectCommitment(c *result.Commitment) bool {
	return a.anyEdit && !a.origin.Lacking[c.Name] || a.impact.Directly(c.Name).Touched()
}

// fileDigests has the digest of each file of a workspace at one moment.
type fileDigests map[string]depgraph.Digest

// digestFiles lists the whole workspace, as far as it can be read.
func digestFiles(ws *workspace.Workspace) fileDigests {
	expansion, _ := ws.View().Expand(depgraph.WholeWorkspace()) // what is left out counts as added or removed
	files := make(fileDigests, len(expansion.Parts))
	for _, r := range expansion.Parts {
		files[r.Input.Name] = r.Digest
	}
	return files
}

// workspaceDigest returns a digest of the whole workspace. One that cannot be read has the absent digest.
func workspaceDigest(ws *workspace.Workspace) depgraph.Digest {
	digest, err := ws.View().Digest(depgraph.WholeWorkspace())
	if err != nil {
		return depgraph.Digest{}
	}
	return digest
}

// since lists the files that are not as they were, in no order.
func (now fileDigests) since(before fileDigests) (changes []depgraph.Change) {
	for rel, digest := range now {
		if was, existed := before[rel]; !existed {
			changes = append(changes, depgraph.Change{Path: rel, Kind: depgraph.Added})
		} else if was != digest {
			changes = append(changes, depgraph.Change{Path: rel, Kind: depgraph.Changed})
		}
	}
	for rel := range before {
		if _, exists := now[rel]; !exists {
			changes = append(changes, depgraph.Change{Path: rel, Kind: depgraph.Removed})
		}
	}
	return changes
}
