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
