package watch

import (
	"slices"
	"sync"
)

const (
	noticeNoWatches = "out of watches, so some folders are scanned instead; raise fs.inotify.max_user_watches"
	noticeNoEvents  = "this file system may not report every change, so its folders are scanned instead"
	noticeOverflow  = "too many changes at once for the system's event queue, so the workspace was scanned again"
)

// notices are what the user is told once in the life of a process. The zero value is ready for use.
type notices struct {
	mu    sync.Mutex
	all   []string
	taken int
}

func (n *notices) add(notice string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Contains(n.all, notice) {
		n.all = append(n.all, notice)
	}
}

// take returns those that have not been told yet, each after a prefix.
func (n *notices) take(prefix string) (fresh []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for ; n.taken < len(n.all); n.taken++ {
		fresh = append(fresh, prefix+n.all[n.taken])
	}
	return fresh
}
