package engine

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// writeLog knows what the checks of a session write in the workspace, as they do so.
type writeLog struct {
	// unknown says that something ran whose writes were not seen.
	unknown atomic.Bool

	mu       sync.Mutex
	changed  map[string]bool
	creators map[string]*process
}

// add notes that p is about to write to abs.
func (l *writeLog) add(ws *workspace.Workspace, abs string, p *process) {
	rel, _ := ws.Relative(abs)
	if st, _ := stamp.Of(abs); st.Kind == stamp.Absent {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.creators == nil {
			l.creators = map[string]*process{}
		}
		l.creators[rel] = p
	}
}

func (l *writeLog) note(rel string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = map[string]bool{}
	}
	l.changed[rel] = true
}

// scratch reports whether rel was created by a process that ran beside p.
func (l *writeLog) scratch(rel string, p *process) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	creator := l.creators[rel]
	if creator == nil || creator == p {
		return false
	}
	ended := creator.endedAt.Load()
	return ended == 0 || ended >= p.began.UnixNano()
}

// drain returns what was changed since the last call, and whether there may be more.
func (l *writeLog) drain() (changed []string, unknown bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed = slices.Collect(maps.Keys(l.changed))
	l.changed, l.creators = nil, nil
	return changed, l.unknown.Swap(false)
}
