package hook

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/internal/agent/host"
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
	// A host that lets the agent change its folder also says where it began.
	if home = own; request.Env.Get("CLAUDE_PROJECT_DIR") != "" {
		home = addRoot(nil, request.Env.Get("CLAUDE_PROJECT_DIR"))
	}
	for _, file := range call.Edited {
		roots = addRoot(roots, filepath.Dir(file))
	}
	if len(roots) == 0 {
		roots = own
	}
	for _, root := range roots {
		if call.Event.Moment == host.AfterTool && !slices.Contains(home, root) {
			recordVisit(call, root, request.Now())
		}
	}
	if call.Event.Moment == host.Stop {
		for _, root := range slices.Concat(home, visited(call)) {
			if !slices.Contains(roots, root) {
				earlier = addRoot(earlier, root)
			}
		}
	}
	return roots, earlier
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

// visitsFile names the file that lists the workspaces in which a conversation edited files from
// outside, as from the top of a monorepo, where there is no store.
func visitsFile(call *host.Call) (string, bool) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "revalidate", "conversations", fmt.Sprintf("%x", sha256.Sum256([]byte(call.Conversation)))[:32]), err == nil && call.Conversation != ""
}

func visited(call *host.Call) []string {
	name, ok := visitsFile(call)
	if !ok {
		return nil
	}
	data, _ := os.ReadFile(name) // most conversations have none
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

// recordVisit adds a workspace to the list, and removes the lists of old conversations. It ignores
// errors, after which that workspace gets feedback but is not checked at the end of the turn.
func recordVisit(call *host.Call, root string, now time.Time) {
	name, ok := visitsFile(call)
	if !ok || slices.Contains(visited(call), root) || os.MkdirAll(filepath.Dir(name), 0o700) != nil {
		return
	}
	others, _ := os.ReadDir(filepath.Dir(name))
	for _, other := range others {
		if info, err := other.Info(); err == nil && now.Sub(info.ModTime()) > 30*24*time.Hour {
			_ = os.Remove(filepath.Join(filepath.Dir(name), other.Name()))
		}
	}
	if f, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = f.WriteString(root + "\x00")
		_ = f.Close()
	}
}
