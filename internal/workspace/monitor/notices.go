package monitor

import (
	"slices"
	"sync"
)

const (
	noticeNoWatches = "out of watches, so some folders are scanned instead; raise fs.inotify.max_user_watches"
	noticeNoEvents  = "this file system may not report every change, so its folders are scanned instead"
	noticeOverflow  = "too many changes at once for the system's event queue, so the workspace was scanned again"
)

// Notices collects the messages that the user is shown once in the life of a process. The zero value is ready for use.
type Notices struct {
	mu    sync.Mutex
	all   []string
	taken int
}

func (n *Notices) add(notice string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Contains(n.all, notice) {
		n.all = append(n.all, notice)
	}
}

// Take returns the notices that no earlier call has returned, each after a prefix.
func (n *Notices) Take(prefix string) (fresh []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for ; n.taken < len(n.all); n.taken++ {
		fresh = append(fresh, prefix+n.all[n.taken])
	}
	return fresh
}
