package hook

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/agent/host"
	"revalidate/internal/approval"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/snapshot"
)

// origin is the workspace before the agent's edits: at the start of the
// conversation, and again whenever the user speaks after a turn has ended.
// It is stored with gob, so its field names must not change.
type origin struct {
	Version int
	Files   fileDigests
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

// recordOrigin saves the origin and starts the memory anew. If late is set, the agent has been at work already.
func (c *conversation) recordOrigin(late bool) error {
	m := &c.memory
	m.HasOrigin, m.TurnEnded, m.Blocks, m.Stalled, m.Open, m.Unresolved = true, false, 0, 0, nil, nil
	m.UsedTool, m.Redefined = late, nil
	m.BeganBroken, m.HadStopHook = c.configErr != nil && !late, slices.Contains(c.hooks.On, config.OnStop)
	o := origin{
		Version: recordVersion, Failures: map[depgraph.ReceiptID]bool{}, Lacking: map[string]bool{}, Touched: map[string]bool{},
		Blind: late && len(c.call.Edited) == 0,
	}
	ws := c.engine.Workspace
	o.Files = digestFiles(ws)
	if !late {
		m.Files = workspaceDigest(ws).String()
	}
	for _, file := range c.call.Edited {
		dir, _ := filepath.EvalSymlinks(filepath.Dir(file))
		if rel, inside := ws.Relative(filepath.Join(dir, filepath.Base(file))); inside {
			o.Edited = append(o.Edited, rel)
		}
	}
	terms, _ := approval.Terms(ws, c.engine.Project.Config)
	base, _ := snapshot.OpenBase(ws, "HEAD") // there need be no commit
	if c.keepUncommitted(&o, base); base != nil {
		if o.Commit = base.Commit.ID; (o.Blind || slices.Contains(o.Edited, config.FileName)) && base.ConfigErr == nil {
			terms, _ = approval.TermsAt(base)
			m.HadStopHook = m.HadStopHook || len(base.Config.Checks) > 0 && slices.Contains(base.Config.Hooks.On, config.OnStop)
		}
		base.Close()
	}
	if s, err := c.engine.Status(c.ctx, engine.Options{}); err == nil { // the next run reports any error
		c.recordStates(&o, s, late)
	}
	var record bytes.Buffer
	if err := gob.NewEncoder(&record).Encode(o); err != nil {
		return err
	}
	data, err := json.Marshal(terms)
	// If the store cannot be written, every call records the origin again.
	_, _ = c.records.Save(originRecord, record.Bytes()), c.records.Save(termsRecord, data)
	return err
}

func (c *conversation) recordStates(o *origin, s *engine.State, late bool) {
	// A stored failure may come from the agent's own edits, if it has run the checks itself. Only git
	// can tell, so without git the failures found after its first tool are assumed to be older.
	mayBeAgents := o.Blind && (c.call.Event.Moment != host.AfterTool || o.Commit != "")
	c.memory.LeftStale = map[string]bool{}
	for i := range s.Units {
		u := &s.Units[i]
		if u.State == depgraph.Passed {
			continue
		}
		o.Lacking[u.Name()] = true
		switch {
		case u.State == depgraph.Failed && !mayBeAgents && (!late || !o.editedInput(u.Receipt)):
			o.Failures[u.Receipt.ID], c.memory.Reported[u.Name()] = true, signature(u)
		case !late:
			c.memory.LeftStale[u.Name()] = true
		case slices.ContainsFunc(u.Reasons, isEdit):
			o.Touched[u.Name()] = true
			if o.Commit == "" && !slices.Contains(c.memory.Redefined, u.Check) && slices.ContainsFunc(u.Reasons, func(r depgraph.Reason) bool { return strings.HasPrefix(r.Input, "definition:") }) {
				c.memory.Redefined = append(c.memory.Redefined, u.Check)
			}
		}
	}
	for _, commitment := range s.Commitments {
		if commitment.State != depgraph.Verified && !commitment.Optional {
			o.Lacking[commitment.Name] = true
		}
	}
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
	if gob.NewDecoder(bytes.NewReader(c.records.Load(originRecord))).Decode(&o) != nil || o.Version != recordVersion {
		o = origin{Blind: true, Commit: "HEAD"}
	}
	return &o
}

// originalTerms returns the terms at the origin, or nil if they are not known.
func (c *conversation) originalTerms() *depgraph.Terms {
	var terms *depgraph.Terms
	if json.Unmarshal(c.records.Load(termsRecord), &terms) != nil || terms == nil || terms.Version != depgraph.TermsVersion {
		return nil
	}
	return terms
}
