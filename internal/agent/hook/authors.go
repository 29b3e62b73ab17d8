package hook

import (
	"bytes"
	"encoding/gob"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/record"
	"revalidate/internal/result"
)

// author names one of the agents in a workspace. Agent is empty for the main one of a conversation.
type author struct{ Conversation, Agent string }

// edit is a change to a file.
type edit struct {
	Path string
	// Made is when the file changed, and Time when a hook saw that.
	Made, Time time.Time
	By         author
	// Named says that the agent's tool or command named the file. Otherwise a shell command ended after it had changed.
	Named bool
}

// editLog is shared by all conversations in a workspace.
type editLog struct {
	// Files is the digest of the workspace, if all its changes are logged.
	Files string
	Edits []edit
	// Variables has the names of those that the last hook had.
	Variables []string
}

const (
	editsRecord   = "edits"
	digestsRecord = "digests"
	maxEdits      = 2000
	// hookDelay is how long after a tool its hook may come, and longCommand how long a command may have taken if the host does not say.
	hookDelay   = 5 * time.Second
	longCommand = 10 * time.Minute
)

func workspaceRecords(e *engine.Engine) cache.Conversation {
	return e.Store.Conversation(e.Workspace.Root() + "\x00\x00all")
}

// Variables returns the names of the variables that the last hook in a workspace had.
func Variables(e *engine.Engine) []string {
	return load[editLog](workspaceRecords(e), editsRecord).Variables
}

// namedFiles returns the files in the workspace that the call's tool named.
func (h *hook) namedFiles() (named []string) {
	for _, file := range h.call.Edited {
		dir, _ := filepath.EvalSymlinks(filepath.Dir(file))
		if rel, inside := h.engine.Workspace.Relative(filepath.Join(dir, filepath.Base(file))); inside {
			named = append(named, rel)
		}
	}
	return named
}

// logEdits enters the files that have changed since the last hook of any agent, and returns the workspace's digest and whether it found any.
// If the call's tool named files, it leaves the others for the agent whose command is changing them. A nil author is the user.
func (h *hook) logEdits(by *author) (digest depgraph.Digest, found bool) {
	ws, records, named := h.engine.Workspace, workspaceRecords(h.engine), h.namedFiles()
	unlock, err := h.lock(records.LockName("edits", ""))
	digest = workspaceDigest(ws)
	if err != nil {
		return digest, false // the next hook finds them
	}
	defer unlock()
	log, now := load[editLog](records, editsRecord), h.now()
	if by != nil {
		found = h.reclaim(&log, *by, named)
	}
	if digest.Absent() || digest.String() != log.Files {
		var before fileDigests
		files := digestFiles(ws)
		if gob.NewDecoder(bytes.NewReader(records.Load(digestsRecord))).Decode(&before) != nil {
			before = maps.Clone(files)
			for _, rel := range named {
				delete(before, rel)
			}
		}
		log.Files = digest.String()
		for _, change := range files.since(before) {
			made, exists := changeTime(ws.Absolute(change.Path))
			if !exists {
				made = now
			}
			isNamed := slices.Contains(named, change.Path) || h.commandWrites(change.Path)
			switch was, existed := before[change.Path]; {
			case by == nil:
			case isNamed || len(named) == 0 && (h.call.Took == 0 || h.ranAt(made)):
				log.Edits, found = append(log.Edits, edit{change.Path, made, now, *by, isNamed}), true
			case existed:
				files[change.Path], log.Files = was, ""
			default:
				delete(files, change.Path)
				log.Files = ""
			}
		}
		var data bytes.Buffer
		if gob.NewEncoder(&data).Encode(files) == nil {
			_ = records.Save(digestsRecord, data.Bytes()) // as below
		}
	}
	log.Edits, log.Variables = log.Edits[max(0, len(log.Edits)-maxEdits):], h.engine.Request.Env.Names()
	_ = save(records, editsRecord, log) // an edit without an author counts for the main agent of each conversation
	return digest, found
}

// reclaim corrects the edits that went to another agent only because its hook came first, and reports whether there was one.
func (h *hook) reclaim(log *editLog, by author, named []string) (found bool) {
	for i, e := range log.Edits {
		switch age := h.now().Sub(e.Time); {
		case e.Named || e.By == by:
		case slices.Contains(named, e.Path) && age < hookDelay, h.commandWrites(e.Path) && (h.ranAt(e.Made) || h.call.Took == 0 && age < longCommand):
			log.Edits[i].By, log.Edits[i].Named, found = by, true, true
		case len(named) == 0 && h.call.Took > 0 && h.ranAt(e.Made): // either command may have made it
			e.By = by
			log.Edits, found = append(log.Edits, e), true
		}
	}
	return found
}

// ranAt reports whether the call's tool may have been running at a time.
func (h *hook) ranAt(t time.Time) bool { return t.After(h.call.time.Add(-h.call.Took - time.Second)) }

var writingCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[^2&])>|\s-\w?[iw]\b|--(fix|write|in-place)\b|\b(mv|cp|rm|tee|touch|patch|chmod|format|checkout|restore)\s`)
})

// commandWrites reports whether the call's shell command names a file, and looks like one that changes files.
func (h *hook) commandWrites(file string) bool {
	return strings.Contains(h.call.Command, path.Base(file)) && writingCommand().MatchString(h.call.Command)
}

// editsSince returns the edits of all agents after a time.
func (c *conversation) editsSince(t time.Time) []edit {
	return slices.DeleteFunc(load[editLog](workspaceRecords(c.engine), editsRecord).Edits, func(e edit) bool { return !e.Time.After(t) })
}

// authorship tells which agents' edits may have caused a symptom.
type authorship struct {
	attribution *attribution
	edits       map[author][]edit
	impacts     map[author]*depgraph.Impact
}

// newAuthorship takes the changes that no hook has logged for edits of the main agent, at an unknown time.
func newAuthorship(a *attribution, edits []edit, main author) *authorship {
	s := &authorship{a, map[author][]edit{}, map[author]*depgraph.Impact{}}
	logged := map[string]bool{}
	for _, e := range edits {
		s.edits[e.By], logged[e.Path] = append(s.edits[e.By], e), true
	}
	for _, change := range a.changes {
		if !logged[change.Path] {
			s.edits[main] = append(s.edits[main], edit{Path: change.Path})
		}
	}
	for by, own := range s.edits {
		edited := map[string]bool{}
		for _, e := range own {
			edited[e.Path] = true
		}
		if s.impacts[by] = a.impact; len(s.edits) > 1 {
			s.impacts[by] = a.impactOf(func(c depgraph.Change) bool { return edited[c.Path] })
		}
	}
	return s
}

// touching returns the agents whose edits lead somewhere.
func (s *authorship) touching(touch func(*depgraph.Impact) depgraph.Touch) (found []author) {
	for by, impact := range s.impacts {
		if touch(impact).Path != nil {
			found = append(found, by)
		}
	}
	slices.SortFunc(found, func(a, b author) int { return strings.Compare(a.Conversation+a.Agent, b.Conversation+b.Agent) })
	return found
}

// narrow keeps the agents that made some edit, unless none did.
func (s *authorship) narrow(suspects []author, matches func(edit) bool) []author {
	if left := slices.DeleteFunc(slices.Clone(suspects), func(by author) bool { return !slices.ContainsFunc(s.edits[by], matches) }); len(left) > 0 {
		return left
	}
	return suspects
}

// assignUnit gives each symptom of a unit its owners: the agents whose edits reach the unit. Of several, those
// who edited just before the symptom appeared, and then, unless the unit is a test, those who edited the file that it names.
func (s *authorship) assignUnit(u *result.Unit, isTest bool, symptoms []symptom) {
	state := s.attribution.state
	suspects := s.touching(func(m *depgraph.Impact) depgraph.Touch { return m.Unit(state.Planned(u)) })
	for i := range symptoms {
		sym := &symptoms[i]
		if sym.Owners = suspects; len(suspects) < 2 {
			continue
		}
		absent, present := s.appearance(u, sym)
		sym.Owners = s.narrow(suspects, func(e edit) bool {
			return e.Made.IsZero() || e.Made.After(absent) && (present.IsZero() || e.Made.Before(present))
		})
		if !isTest {
			sym.Owners = s.narrow(sym.Owners, func(e edit) bool { return sym.names(e.Path) })
		}
	}
}

// appearance returns the time of the last receipt without a symptom, and for a finding that of the first with it. Either may be zero.
func (s *authorship) appearance(u *result.Unit, sym *symptom) (absent, present time.Time) {
	state := s.attribution.state
	for r := range state.Planner.History(state.Planned(u)) {
		if r.Verdict != depgraph.Fail {
			return r.Time, present
		}
		if sym.Finding == nil {
			continue
		}
		findings := record.Findings(r, state.Snapshot.Files().Root(), state.Snapshot.Source.Secrets)
		if !slices.ContainsFunc(findings, func(f depgraph.Finding) bool { return symptomKey(f.File, f.Message) == sym.Key }) {
			return r.Time, present
		}
		present = r.Time
	}
	return absent, present
}

// hears reports whether an agent is told of what some owners caused. What has none goes to the main agent.
func (a author) hears(owners []author) bool {
	return slices.Contains(owners, a) || len(owners) == 0 && a.Agent == ""
}

// answersFor is like hears, but the main agent also answers for its subagents.
func (a author) answersFor(owners []author) bool {
	return a.hears(owners) || a.Agent == "" && slices.ContainsFunc(owners, func(o author) bool { return o.Conversation == a.Conversation })
}
