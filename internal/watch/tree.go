// Package watch follows a workspace through file system events: as a daemon
// that keeps the file index hot, and as a loop that reruns checks on save.
package watch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// tree watches the folders of a workspace that something has looked into, and
// no others, so an ignored folder that no check reads costs nothing.
type tree struct {
	ws      *workspace.Workspace
	watcher *fsnotify.Watcher
	// markers is a watched folder of our own, in which sync writes.
	markers string
	// wake has a value when there is news.
	wake   chan struct{}
	marked chan string
	syncs  int
	// onSave, if set, is told of each change as it arrives, unless it is only to a mode or a time.
	onSave func(rel string)
	// limit, if set, stands in for the system's limit on watches.
	limit   int
	notices *notices
	mounts  mounts // as they were when the tree was made

	addMu   sync.Mutex // orders additions, and guards watches
	watches int

	mu sync.Mutex
	// folders says of each that was asked for whether a change to its entries raises an event.
	folders map[string]bool
	news    news
}

// mounts has the ids of mounts by the folder that each is on or, for a file, in. Such
// a folder is not watched: what is mounted has another name, which gets the events.
type mounts map[string]string

// news is what has happened since it was last taken.
type news struct {
	// changed numbers each path by its latest event.
	changed map[string]int
	events  int
	// lost says that the watches cannot be relied on any more, and the tree must be made anew.
	lost bool
}

// paths returns those that changed, the latest last.
func (n news) paths() []string {
	return slices.SortedFunc(maps.Keys(n.changed), func(a, b string) int { return cmp.Compare(n.changed[a], n.changed[b]) })
}

// maxChanged bounds the memory that changes take while nobody asks. Past it, starting over is cheaper anyway.
const maxChanged = 200_000

func newTree(ws *workspace.Workspace, markers string, notices *notices, onSave func(rel string)) (*tree, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("cannot watch files: %w", err)
	}
	if err := watcher.Add(markers); err != nil {
		_ = watcher.Close()
		return nil, fmt.Errorf("cannot watch files: %w", err)
	}
	t := &tree{
		ws: ws, watcher: watcher, markers: markers, notices: notices, onSave: onSave, mounts: mountsIn(ws),
		wake: make(chan struct{}, 1), marked: make(chan string, 16), folders: map[string]bool{},
	}
	t.limit, _ = strconv.Atoi(os.Getenv("REVALIDATE_MAX_WATCHES"))
	go t.receive()
	return t, nil
}

func (t *tree) close() { _ = t.watcher.Close() }

// add watches a folder and those above it, and reports whether all changes to
// its entries will raise events. That is so for a folder that does not exist
// too, since its appearance is an event in the one above.
func (t *tree) add(dir string) bool {
	t.addMu.Lock()
	defer t.addMu.Unlock()
	return t.addLocked(dir)
}

func (t *tree) addLocked(dir string) bool {
	t.mu.Lock()
	watched, known := t.folders[dir]
	t.mu.Unlock()
	if known {
		return watched
	}
	parent, _ := workspace.Split(dir)
	watched = dir == "" || t.addLocked(parent)
	t.mu.Lock()
	t.folders[dir] = false // from here on, an event for the folder itself starts everything over
	t.mu.Unlock()

	abs := t.ws.Absolute(dir)
	switch st, err := stamp.Of(abs); {
	case err != nil || st.Kind == stamp.Link || t.ws.InStore(dir) || t.mounts[dir] != "":
		watched = false
	case st.Kind == stamp.Folder && watched:
		if err = syscall.ENOSPC; t.limit == 0 || t.watches < t.limit {
			err = t.watcher.Add(abs)
		}
		if watched = err == nil; watched {
			t.watches++
		} else if errors.Is(err, syscall.ENOSPC) {
			t.notices.add(noticeNoWatches)
		}
		if watched && !raisesEvents(abs) {
			watched = false
			t.notices.add(noticeNoEvents)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.folders[dir] = watched
	return watched
}

func (t *tree) receive() {
	for {
		select {
		case event, open := <-t.watcher.Events:
			if !open {
				return
			}
			t.note(event)
		case err, open := <-t.watcher.Errors:
			if !open {
				return
			}
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				t.notices.add(noticeOverflow)
			}
			t.mu.Lock()
			t.news.lost = true
			t.mu.Unlock()
			t.mark("") // the marker's event may be among the lost
			t.alert()
		}
	}
}

func (t *tree) mark(name string) {
	select {
	case t.marked <- name:
	default:
	}
}

func (t *tree) alert() {
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

func (t *tree) note(event fsnotify.Event) {
	abs := filepath.Clean(event.Name)
	if filepath.Dir(abs) == t.markers || abs == t.markers {
		if event.Has(fsnotify.Create) {
			t.mark(filepath.Base(abs))
		} else if filepath.Base(abs) == workspace.SocketName || abs == t.markers {
			t.alert()
		}
		return
	}
	rel, inside := t.ws.Relative(abs)
	if !inside {
		return
	}
	// A new hard link lets an old file change under a name that is not its own.
	aliased := false
	if event.Has(fsnotify.Create) {
		st, _ := stamp.Of(abs)
		aliased = st.Aliased
	}
	t.mu.Lock()
	// Watches follow a folder that moves, under its old name, so such a change is not mended in place.
	_, isFolder := t.folders[rel]
	full := len(t.news.changed) >= maxChanged
	t.news.lost = t.news.lost || isFolder && !event.Has(fsnotify.Write) || aliased || full
	if t.news.changed == nil {
		t.news.changed = map[string]int{}
	}
	if t.news.events++; !full {
		t.news.changed[rel] = t.news.events
	}
	t.mu.Unlock()
	if t.onSave != nil && event.Op != fsnotify.Chmod {
		t.onSave(rel)
	}
	t.alert()
}

// syncTimeout bounds the wait for a marker's event.
const syncTimeout = 2 * time.Second

// sync returns the news of every change made before the call. Events arrive in
// order, so it makes a marker file and waits for the event that this raises.
func (t *tree) sync() news {
	t.syncs++
	name := fmt.Sprintf("marker-%d-%p-%d", os.Getpid(), t, t.syncs)
	for len(t.marked) > 0 {
		<-t.marked
	}
	seen := false
	if f, err := os.OpenFile(filepath.Join(t.markers, name), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_ = f.Close()
		seen = t.await(name)
		_ = os.Remove(f.Name())
	}
	n := t.take()
	n.lost = n.lost || !seen || !maps.Equal(t.mounts, mountsIn(t.ws))
	return n
}

func (t *tree) await(name string) bool {
	timeout := time.NewTimer(syncTimeout)
	defer timeout.Stop()
	for {
		select {
		case got := <-t.marked:
			if got == name || got == "" {
				return got == name
			}
		case <-timeout.C:
			return false
		}
	}
}

func (t *tree) take() news {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := t.news
	t.news = news{}
	return n
}

// count returns how many folders are watched, and how many of those asked for are not.
func (t *tree) count() (watched, scanned int) {
	t.addMu.Lock()
	defer t.addMu.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, ok := range t.folders {
		if !ok {
			scanned++
		}
	}
	return t.watches, scanned
}
