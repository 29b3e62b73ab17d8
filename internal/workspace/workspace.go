// Package workspace gives the digest of an input: of the files in one folder, on disk or at
// a commit, and of the few things outside it that checks depend on.
//
// A [Workspace] caches listings and digests with the stamps that they were read
// under. A [View] checks that cache against the disk: it stats each path again the
// first time that it needs it, and reads only what has a new stamp.
//
// The package reads files and the clock, runs git and ffmpeg, and queries the daemon over its socket.
// It never changes the workspace: it writes only copies of it and ffmpeg's temporary files.
package workspace

import (
	"crypto/rand"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"revalidate/internal/environ"
	"revalidate/internal/stamp"
)

// StoreName is the folder that holds the store by default. It is never an input.
const StoreName = ".revalidate"

// Workspace is the folder that holds the config. It is safe for concurrent use.
type Workspace struct {
	// CommitIndex, if there is one, has to be set before the first view is taken.
	CommitIndex CommitIndex

	root  string
	store string // relative path of the store if it lies inside, else empty
	env   environ.Env
	// Salt returns the key under which short secrets are digested. It is called only if there is one.
	Salt func() string
	// owner is the stamp of the root, whose user and group are the usual ones for all in it.
	owner        stamp.Stamp
	variableSets sync.Map // input of kind Variables to Expansion

	// epoch counts the views made. What was confirmed on disk in the epoch of a view, or later, is current for that view.
	epoch   atomic.Uint32
	folders sync.Map // relative path to *folder
	parsed  sync.Map // relative path to *parsedFile
	recent  documentCache
	parsing *parsing
	index   func() *index
	// gitIndexes holds the latest *gitIndex with a settled stamp, by git folder.
	gitIndexes sync.Map
	// unsaved counts the files that were read, or found deleted, since the last call of Index.
	unsaved atomic.Int64
	// relisted counts the folders that were listed again since then. Listing one is far cheaper than saving the index.
	relisted atomic.Int64
	tooNew   sync.Map // relative path of a file too new to index, to the time from which it can be
	widened  sync.Map // relative path of a source file whose regions stand for the whole file, to the reason

	watch  func(dir string) bool
	onRead func(rel string, sum uint64)
	daemon *daemonClient
	// commit, if set, takes the place of the disk.
	commit *Commit
}

// Open returns the workspace at root, whose store is the folder store. Variables and programs are looked up in env.
// loadIndex is called once, when first needed, for what [Workspace.Index] last returned.
func Open(root, store string, env environ.Env, loadIndex func() string) (*Workspace, error) {
	root, err := filepath.Abs(root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the workspace: %w", err)
	}
	w := &Workspace{parsing: newParsing(), root: root, env: env, Salt: sync.OnceValue(rand.Text)}
	w.owner, _ = stamp.Of(root) // its links have just been resolved
	if physical, err := filepath.EvalSymlinks(store); err == nil {
		store = physical
	}
	w.store, _ = w.Relative(store)
	w.index = sync.OnceValue(func() *index { return decodeIndex(loadIndex()) })
	return w, nil
}

// Root returns the absolute path of the workspace, with links resolved.
func (w *Workspace) Root() string { return w.root }

// Env returns the variables that the workspace was opened with.
func (w *Workspace) Env() environ.Env { return w.env }

// Absolute returns the path on disk of a workspace-relative one.
func (w *Workspace) Absolute(rel string) string {
	if rel == "" {
		return w.root
	}
	return strings.TrimSuffix(w.root, separator) + separator + filepath.FromSlash(rel)
}

const separator = string(filepath.Separator)

// Relative returns the workspace-relative form of a clean absolute path, if it lies inside.
func (w *Workspace) Relative(abs string) (string, bool) {
	if abs == w.root {
		return "", true
	}
	rel, ok := strings.CutPrefix(abs, strings.TrimSuffix(w.root, separator)+separator)
	if !ok {
		return "", false
	}
	return filepath.ToSlash(rel), true
}

// InStore reports whether rel is, or lies in, this workspace's store or that of one inside it.
func (w *Workspace) InStore(rel string) bool {
	return w.store != "" && Within(rel, w.store) || strings.Contains("/"+rel+"/", "/"+StoreName+"/")
}

// hidden reports whether an entry is left out of every glob and listing.
func (w *Workspace) hidden(dir, name string) bool {
	return name == ".git" || name == StoreName || w.store != "" && strings.HasSuffix(w.store, name) && Join(dir, name) == w.store
}

// Within reports whether the relative path rel is dir or lies under it.
func Within(rel, dir string) bool {
	return dir == "" || strings.HasPrefix(rel, dir) && (len(rel) == len(dir) || rel[len(dir)] == '/')
}

// Split returns the folder and the name of a relative path. The root folder is "".
func Split(rel string) (dir, name string) {
	dir, name = path.Split(rel)
	return strings.TrimSuffix(dir, "/"), name
}

// Join undoes Split.
func Join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// Notices returns the files whose regions stand for the whole file, and the daemon's messages.
func (w *Workspace) Notices() (notices []string) {
	for rel, why := range w.widened.Range {
		notices = append(notices, rel.(string)+": "+why.(string))
	}
	if slices.Sort(notices); w.daemon == nil {
		return notices
	}
	w.daemon.mu.Lock()
	defer w.daemon.mu.Unlock()
	return append(notices, w.daemon.notices...)
}
