package hook

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/internal/agent/host"
	"revalidate/internal/atomicfile"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/workspace"
)

// workspaces returns the roots of the workspaces that a call is about: those of the
// edited files or else the agent's own. At the end of a turn, earlier has those where it may have worked.
func workspaces(call *host.Call, request engine.Request) (roots, earlier []string) {
	var own, home []string
	dirs := call.Dirs
	if len(dirs) == 0 {
		dirs = []string{request.Dir}
	}
	for _, dir := range dirs {
		own = addRoot(own, dir)
	}
	// A host that lets the agent change its folder may say where it began.
	if dir := request.Env.Get("CLAUDE_PROJECT_DIR"); dir != "" {
		home = addRoot(nil, dir)
	}
	visits, place := userRecord{call.Conversation, "visits"}, userRecord{call.Conversation, "place of " + call.Agent}
	last := place.read()
	if last == nil && call.Agent == "" {
		last = home
	}
	if len(own) > 0 && !slices.Equal(own, last) {
		place.write(own, request.Now())
	}
	for _, file := range call.Edited {
		roots = addRoot(roots, filepath.Dir(file))
	}
	if len(roots) == 0 {
		roots = slices.Clone(own)
	}
	switch call.Event.Moment {
	case host.AfterTool:
		if len(call.Edited) == 0 { // a shell command may have edited files before it left their workspace
			roots = append(roots, without(last, roots)...)
		}
		if visited := visits.read(); len(without(roots, slices.Concat(home, visited))) > 0 {
			visits.write(append(visited, without(roots, visited)...), request.Now())
		}
	case host.Stop, host.SubagentStop, host.End:
		for _, root := range without(slices.Concat(home, last, visits.read()), roots) {
			earlier = addRoot(earlier, root)
		}
	default:
	}
	return roots, earlier
}

func without(roots, others []string) []string {
	return slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return slices.Contains(others, root) })
}

// addRoot adds the workspace at or above dir. A store counts too, so that a deleted config is noticed.
func addRoot(roots []string, dir string) []string {
	dir, err := filepath.Abs(dir)
	for err == nil {
		if _, err := os.Stat(dir); err == nil || filepath.Dir(dir) == dir {
			break
		}
		dir = filepath.Dir(dir) // the tool may have removed it
	}
	root, err := config.Find(dir)
	for ; err != nil && filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		if _, err = os.Stat(filepath.Join(dir, workspace.StoreName)); err == nil {
			root, err = filepath.EvalSymlinks(dir)
		}
	}
	if err != nil || slices.Contains(roots, root) {
		return roots
	}
	return append(roots, root)
}

// userRecord is a list, as of workspaces, that belongs to a conversation. It is kept in the user's
// cache folder, since the agent may be where there is no store, as at the top of a monorepo.
type userRecord struct{ conversation, name string }

func (l userRecord) file() (string, bool) {
	dir, err := os.UserCacheDir()
	sum := sha256.Sum256([]byte(l.conversation + "\x00" + l.name))
	return filepath.Join(dir, "revalidate", "conversations", hex.EncodeToString(sum[:16])), err == nil && l.conversation != ""
}

func (l userRecord) read() []string {
	name, ok := l.file()
	data, err := os.ReadFile(name)
	if !ok || err != nil {
		return nil
	}
	return strings.Split(string(data), "\x00")
}

// write saves the list, and removes those of old conversations. It ignores
// errors, after which a workspace that the agent has left is not checked at the end of the turn.
func (l userRecord) write(items []string, now time.Time) {
	name, ok := l.file()
	if !ok || os.MkdirAll(filepath.Dir(name), 0o700) != nil {
		return
	}
	others, _ := os.ReadDir(filepath.Dir(name))
	for _, other := range others {
		if info, err := other.Info(); err == nil && now.Sub(info.ModTime()) > 30*24*time.Hour {
			_ = os.Remove(filepath.Join(filepath.Dir(name), other.Name()))
		}
	}
	_ = atomicfile.Write(name, []byte(strings.Join(items, "\x00")), 0o600)
}
