package hook

import (
	"bytes"
	"encoding/gob"
	"errors"
	"os"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/agent/host"
	"revalidate/internal/approval"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace"
)

// origin is the workspace before the agent's edits: at the start of the
// conversation, and again whenever the user speaks after a turn has ended.
type origin struct {
	Files fileDigests
	// Ignored has what git ignores in the folders of those files, if some check had no verdict.
	Ignored []string
	// Commit is what was checked out, if anything.
	Commit string
	// Failures are the failing receipts that held at the origin.
	Failures map[depgraph.ReceiptID]bool
	// Lacking has the units and commitments that did not hold.
	Lacking map[string]bool
	// If the first hook came after an edit, Edited has the files that this named
	// and Touched the units that it made stale. Blind says that it named none, so any file may have changed.
	Edited  []string
	Touched map[string]bool
	Blind   bool
}

// recordOrigin saves the origin and begins a turn. If late is set, the agent has been at work already.
func (h *hook) recordOrigin(late bool) error {
	t, ws := &h.turn, h.engine.Workspace
	*t = turn{
		Began: h.now(), Run: t.Run + 1, Stopped: t.Stopped, UsedTool: late, BeganLate: late,
		BeganBroken: h.configErr != nil && !late, HadStopHook: slices.Contains(h.hooks.On, config.OnStop),
	}
	o := origin{
		Files: digestFiles(ws), Failures: map[depgraph.ReceiptID]bool{}, Lacking: map[string]bool{}, Touched: map[string]bool{},
		Edited: h.namedFiles(), Blind: late && len(h.call.Edited) == 0,
	}
	if !late {
		t.Files = workspaceDigest(ws).String()
	}
	terms, _ := approval.Terms(ws, h.engine.Project.Config)
	// The commit is also noted outside the workspace, where it outlasts a command that removes the store.
	noted, ref := userRecord{h.id, "origin in " + ws.Root()}, "HEAD"
	earlier := noted.read()
	if late && len(earlier) > 0 {
		ref, o.Blind = earlier[0], true
	}
	base, _ := snapshot.OpenBase(ws, ref) // there need be no commit
	if base != nil && !slices.Contains(earlier, base.Commit.ID) {
		noted.write([]string{base.Commit.ID}, h.now())
	}
	if base != nil {
		defer base.Close()
		if o.Commit = base.Commit.ID; (o.Blind || slices.Contains(o.Edited, config.FileName)) && base.ConfigErr == nil {
			terms, _ = approval.TermsAt(base)
			t.HadStopHook = t.HadStopHook || len(base.Config.Checks) > 0 && slices.Contains(base.Config.Hooks.On, config.OnStop)
		}
	}
	st, mayBeTried := status{Run: t.Run, Done: true, Stale: map[string]bool{}, Former: map[string]former{}}, false
	var known baseline
	if s, err := h.engine.Status(h.ctx, engine.Options{Skip: h.hooks.Skip}); err == nil { // the next run reports any error
		known = h.recordStates(&o, &st, s, late)
		mayBeTried = slices.ContainsFunc(s.Units, func(u result.Unit) bool { return u.State == depgraph.Stale && !u.LeftOut })
	}
	if h.keepUncommitted(&o, base, mayBeTried); mayBeTried {
		o.Ignored = ignoredBeside(ws, o.Files)
	}
	var record bytes.Buffer
	err := gob.NewEncoder(&record).Encode(o)
	// If the store cannot be written, every call records the origin again.
	_ = errors.Join(h.records.Save(originRecord, record.Bytes()), save(h.records, termsRecord, terms), save(h.records, baselineRecord, known), save(h.records, statusRecord, st))
	return err
}

// recordStates enters what does not hold, and returns its symptoms.
func (h *hook) recordStates(o *origin, st *status, s *engine.State, late bool) baseline {
	known := baseline{}
	// A stored failure may come from the agent's own edits, if it has run the checks itself. Only git
	// can tell, so without git the failures found after its first tool are assumed to be older.
	mayBeAgents := o.Blind && (h.call.Event.Moment != host.AfterTool || o.Commit != "")
	for i := range s.Units {
		u := &s.Units[i]
		if u.State == depgraph.Passed {
			continue
		}
		o.Lacking[u.Name()] = true
		switch {
		case u.State == depgraph.Failed && !mayBeAgents && (!late || !o.editedInput(u.Receipt)):
			o.Failures[u.Receipt.ID], known[u.Name()] = true, keysOf(symptomsOf(u, h.isTest(u.Check), strings.NewReplacer()))
			st.Former[u.Name()] = former{Check: u.Check, FromOrigin: true}
		case u.State == depgraph.Errored && !late:
			known[u.Name()] = keysOf(symptomsOf(u, false, nil))
		case !late:
			st.Stale[u.Name()] = true
		case slices.ContainsFunc(u.Reasons, isEdit):
			o.Touched[u.Name()] = true
			redefined := slices.ContainsFunc(u.Reasons, func(r depgraph.Reason) bool { return strings.HasPrefix(r.Input, "definition:") })
			if redefined && o.Commit == "" && !slices.Contains(h.turn.Redefined, u.Check) {
				h.turn.Redefined = append(h.turn.Redefined, u.Check)
			}
		}
	}
	for i := range s.Commitments {
		if c := &s.Commitments[i]; c.State != depgraph.Verified && !c.Optional {
			if o.Lacking[c.Name] = true; !late {
				known[c.Name] = keysOf(symptomsOfCommitment(c))
			}
		}
	}
	return known
}

// ignoredBeside returns the files and folders that git ignores, in the folders that have any of some files.
func ignoredBeside(ws *workspace.Workspace, files fileDigests) (ignored []string) {
	view, listed := ws.View(), map[string]bool{}
	for file := range files {
		dir, _ := workspace.Split(file)
		if listed[dir] {
			continue
		}
		listed[dir] = true
		entries, _ := os.ReadDir(ws.Absolute(dir)) // no check could read them either
		for _, e := range entries {
			if rel := workspace.Join(dir, e.Name()); view.Ignored(rel, e.IsDir()) {
				ignored = append(ignored, rel)
			}
		}
	}
	return ignored
}

// editedInput reports whether a receipt has one of the files that the first hook named.
func (o *origin) editedInput(r *depgraph.Receipt) bool {
	for observed := range r.Observations() {
		if slices.Contains(o.Edited, observed.Input.Name) {
			return true
		}
	}
	return false
}

// isEdit reports whether a reason is a change to a file, and not to a variable, tool or program.
func isEdit(r depgraph.Reason) bool {
	for _, other := range []string{"env:", "tool:", "program:"} {
		if strings.HasPrefix(r.Input, other) {
			return false
		}
	}
	return r.Kind == depgraph.Changed || r.Kind == depgraph.Added || r.Kind == depgraph.Removed || r.Kind == depgraph.Unreadable
}

func (c *conversation) origin() *origin {
	var o origin
	if gob.NewDecoder(bytes.NewReader(c.records.Load(originRecord))).Decode(&o) != nil {
		o = origin{Blind: true, Commit: "HEAD"}
	}
	return &o
}

// originalTerms returns the terms at the origin, or nil if they are not known.
func (c *conversation) originalTerms() *depgraph.Terms {
	terms := load[*depgraph.Terms](c.records, termsRecord)
	if terms == nil || terms.Version != depgraph.TermsVersion {
		return nil
	}
	return terms
}
