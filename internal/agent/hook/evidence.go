package hook

import (
	"bytes"
	"encoding/gob"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/approval"
	"revalidate/internal/evidence"
	"revalidate/internal/report"
	"revalidate/internal/snapshot"
	"revalidate/internal/testindex"
)

// These bound what is kept of the files that no commit has.
const (
	maxKeptFile   = 1 << 20
	maxKeptFiles  = 32 << 20
	maxKeptOthers = 2 << 20
)

var (
	// plainText leaves out the formats in which settings, and so credentials, are kept.
	plainText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\.(txt|md|rst|html|s?css|[ch](pp)?|cc|java|kt|cs|rb|php|swift|vue|svelte)$`)
	})
	secretName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(^|/)\.|secret|credential|passw|token|key`) })
)

// keepUncommitted saves the source, tests, scripts and specs that differ from a base, or all of them if that is nil.
// The end of the turn can then run them as they were. Those that the agent may have edited already are left to the base.
// With others, it saves prose and the source of other languages too, as far as there is room, since a check without a verdict may have to be tried on them.
func (c *conversation) keepUncommitted(o *origin, base *snapshot.Base, others bool) {
	p, view := c.engine.Project, c.engine.Workspace.View()
	files := slices.Sorted(maps.Keys(o.Files))
	if base != nil {
		_, tracked, _ := base.Commit.ChangedPaths() // if git cannot say, the commit stands for them
		files = slices.Sorted(maps.Keys(base.Commit.Untracked()))
		for _, fromTop := range tracked {
			rel, _ := base.Commit.Rel(fromTop)
			files = append(files, rel)
		}
	}
	scripts, kept, size := map[string]bool{}, map[string][]byte{}, 0
	for _, check := range p.Checks {
		if len(files) > 0 {
			for _, s := range approval.Scripts(check, testindex.Files{View: view}) {
				scripts[s.File] = true
			}
		}
	}
	isOther := func(file string) bool { return !scripts[file] && !evidence.Matters(p, file) }
	for _, file := range report.Partition(files, isOther) {
		if o.Blind || slices.Contains(o.Edited, file) || isOther(file) && (!others || size > maxKeptOthers || !plainText().MatchString(file) || secretName().MatchString(file)) {
			continue
		}
		if data, err := view.Content(file); err == nil && len(data) <= maxKeptFile && size+len(data) <= maxKeptFiles && !c.mayBeSecret(file, data) {
			kept[file], size = data, size+len(data)
		}
	}
	var record bytes.Buffer
	if gob.NewEncoder(&record).Encode(kept) == nil {
		_ = c.records.Save(filesRecord, record.Bytes()) // without it, those files count as they are now
	}
}

func (c *conversation) mayBeSecret(file string, data []byte) bool {
	return strings.Contains(path.Base(file), ".env") || bytes.Contains(data, []byte("PRIVATE KEY-----")) || !bytes.Equal(c.engine.Secrets.Bytes(data), data)
}

// edits returns the changes whose files can be had as they were at the origin.
func (c *conversation) edits(a *attribution) (edits []testindex.Edit) {
	if a.edits != nil {
		return slices.Clone(a.edits)
	}
	var kept map[string][]byte
	_ = gob.NewDecoder(bytes.NewReader(c.records.Load(filesRecord))).Decode(&kept) // a missing record has none
	seen := map[string]bool{}
	for _, change := range a.changes {
		if seen[change.Path] {
			continue
		}
		seen[change.Path] = true
		data, isKept := kept[change.Path]
		switch isLate := a.origin.Blind || slices.Contains(a.origin.Edited, change.Path); {
		case isKept, !isLate && change.Kind == depgraph.Added:
			edits = append(edits, testindex.Edit{Path: change.Path, Kind: change.Kind, Was: func() ([]byte, error) { return data, nil }})
		case a.base != nil && !slices.ContainsFunc(a.uncommitted, func(other depgraph.Change) bool { return other.Path == change.Path }):
			_, existed, _ := a.base.File(change.Path)
			exists, _ := a.state.Snapshot.Files().Exists(change.Path)
			if change.Kind = depgraph.ChangeOf(existed, exists); existed || exists {
				edits = append(edits, evidence.EditSince(a.base, change))
			}
		}
	}
	slices.SortFunc(edits, func(a, b testindex.Edit) int { return strings.Compare(a.Path, b.Path) })
	a.edits = slices.Clone(edits)
	return edits
}

func (c *conversation) evidenceRequest(a *attribution) evidence.Request {
	return evidence.Request{Edits: c.edits(a), Diff: a.impact.Diff, Options: c.options(), Reuse: true, HadSpec: func(table string) bool {
		return a.terms != nil && slices.ContainsFunc(a.terms.Terms, func(t depgraph.Term) bool { return t.Name == table && t.Keys["from"] != nil })
	}}
}

// reviewEvidence asks of the agent's edits what the gate asks of a change. A silenced test blocks once, and the rest is for the user.
// The state's requirements that those edits have claimed count from here on.
func (h *hook) reviewEvidence(found *stopReport, a *attribution, isOwn func(file string) bool) {
	s, request := a.state, h.evidenceRequest(a)
	request.Edits = slices.DeleteFunc(request.Edits, func(e testindex.Edit) bool { return !isOwn(e.Path) })
	s.Approvals = found.approvals
	evidence.Review(h.ctx, h.engine, s, request)
	h.reportWeakenings(found, s.Unapproved, "What verifies the work was weakened in this conversation: ", "Fix the code and undo that")
	var named, mistakes, untested []string
	for _, m := range s.Remarks {
		// A mistake in a spec or a citation is the agent's to put right if it edited that file.
		isOnSpec := m.Check == "" && m.Kind != depgraph.Suppression
		if m.NeedsApproval || isOnSpec && !slices.ContainsFunc(request.Edits, func(e testindex.Edit) bool { return e.Path == m.File }) || !h.memory.firstInTurn(m.String()) {
			continue
		}
		if line := report.Clip(report.Plain(m.String()), 250); isOnSpec {
			mistakes = append(mistakes, line)
		} else {
			named = append(named, line)
		}
	}
	for _, u := range s.Untested {
		if h.memory.firstInTurn("untested " + u.Address) {
			untested = append(untested, report.Plain(u.Address))
		}
	}
	if len(mistakes) > 0 {
		found.once = append(found.once, report.JoinFirst(mistakes, 3)+"\n")
	}
	if len(named) > 0 {
		found.notices = append(found.notices, "revalidate: in this conversation: "+report.JoinFirst(named, 4))
	}
	h.notifyOfNames(found, "changed, and executed by no passing test: %s", untested)
	s.Remarks, s.Unapproved = nil, nil
}
