package record

import (
	"fmt"
	"path"
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/inputs"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace"
)

// widen makes up for an incomplete trace, and notes that for the receipt. source has the globs of any files that cannot have been read unseen.
func (c *collector) widen(v *verifier, found *collected, why string, source []string) {
	a := c.attempt
	check, restsOn := a.owner.check.Check, "the whole workspace"
	if inputs.DeclaresAll(check) {
		found.widened = []string{fmt.Sprintf("not fully traced (%s), so it rests on its declared inputs and what was seen", why)}
		return
	}
	var more verified
	if len(source) > 0 {
		found.addShared(c.filesBesides(source))
		restsOn = "what its runner saw, and on every file that is not source"
	} else if a.whole != nil {
		more = v.declared(a.whole)
		more.flaws = a.whole.flaws
	} else if v.discovered(&more, inputs.Whole(check, a.common.Declared)); v.after.Files().FoldersChangedSince(v.start) {
		// Nothing was noted beforehand, so a file may have been removed from any folder that changed.
		more.moved = append(more.moved, depgraph.Input{Kind: depgraph.Listing})
	}
	found.add(more, true)
	found.widened = []string{fmt.Sprintf("not fully traced (%s), so it rests on %s", why, restsOn)}
	if !check.Trace || !check.Cache {
		return
	}
	// All the units that are recorded on one snapshot get the same.
	beyond, _ := snapshot.Once(v.after, a.owner, func() (beyond collected, _ error) {
		var all verified
		if c.addIgnored(v, &all); !slices.ContainsFunc(v.traces, func(t tracedProcess) bool { return len(t.process.Trace) > 0 }) {
			c.addUntraced(v, &all)
		}
		beyond.add(all, false)
		return beyond, nil
	})
	found.addShared(beyond)
}

// filesBesides returns the files that are not source. It also verifies that none at all has changed, since a recorder does not tell who wrote one.
func (c *collector) filesBesides(source []string) collected {
	if c.notSource != nil {
		return *c.notSource
	}
	a, v := c.attempt, c.base
	var found verified
	for _, in := range inputs.NotSource(a.owner.check.Check, a.common.Declared, source) {
		v.discovered(&found, in)
	}
	// A recorder names the module that a link leads to, and so would miss a link that is moved.
	for rel := range a.whole.files {
		if v.after.Files().IsLink(rel) {
			v.discovered(&found, depgraph.Input{Kind: depgraph.Stat, Name: rel})
		}
	}
	found.moved, found.flaws = append(found.moved, v.guarded([]*baseline{a.whole})...), append(found.flaws, a.whole.flaws...)
	c.notSource = &collected{}
	c.notSource.add(found, false)
	return *c.notSource
}

// addIgnored adds the ignored files, less the folders and files that checks write. No trace
// shows which those are, so they are the ones that changed during this command or an earlier run.
func (c *collector) addIgnored(v *verifier, found *verified) {
	a, view := c.attempt, v.after.Files()
	var written []string
	note := depgraph.VisitOnce(func(o depgraph.Observation) {
		if o.Input.Has(depgraph.OnlyIgnored) {
			for rule, rel := range o.Input.Rules() {
				if rule == depgraph.ExcludePath {
					written = append(written, rel)
				}
			}
		}
	})
	for _, u := range a.units {
		note(u.Last)
	}
	all := inputs.Ignored(a.owner.check.Check, a.common.Declared)
	now, _ := view.Expand(all.With(depgraph.ExcludePath, written...)) // an error comes again below
	since := v.recorder.began
	if slices.ContainsFunc(v.traces, func(t tracedProcess) bool { return t.Announced }) {
		since = v.start // what an earlier check built counts, since the source behind it may not
	}
	for _, r := range now.Parts {
		if r.Changed >= since {
			written = append(written, outermostIgnored(view, r.Input.Name))
		}
	}
	all = all.With(depgraph.ExcludePath, written...)
	if now, err := view.Expand(all); err != nil {
		found.unreadable(all, err)
	} else {
		v.observe(found, all, now)
	}
}

// outermostIgnored stops short of node_modules, where tools keep caches beside the packages.
func outermostIgnored(view *workspace.View, rel string) string {
	for dir, _ := workspace.Split(rel); dir != "" && view.Ignored(dir, true) && path.Base(dir) != "node_modules"; dir, _ = workspace.Split(dir) {
		rel = dir
	}
	return rel
}

// addUntraced adds what lies outside the workspace, as far as that can be told with no trace at all.
func (c *collector) addUntraced(v *verifier, found *verified) {
	check, view := c.attempt.owner.check, v.after.Files()
	for _, in := range slices.Concat(inputs.Installed(view), inputs.NamedInWorkspace(view, check.Check), inputs.NamedOutside(view, check.Check, check.CommonDir())) {
		// One that has changed during the command is taken for a check's own, such as a log.
		if now, err := view.Read(in); err == nil && (in.Kind != depgraph.Outside || now.Changed < v.recorder.began) {
			found.add(in, now.Digest)
		}
	}
}
