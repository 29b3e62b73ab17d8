package workspace

import (
	"path/filepath"
	"sync"
	"sync/atomic"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// daemonClient queries a daemon, which may or may not be running.
type daemonClient struct {
	folder   string
	answered atomic.Bool
	unusable atomic.Bool // it failed to answer, and is not queried again

	mu      sync.Mutex
	notices []string
	// instance identifies the daemon that answered first, to tell it from one that was started in its place.
	instance uint64
}

// daemonDigests holds the digests that a view has from the daemon.
type daemonDigests struct {
	mu      sync.RWMutex
	digests map[depgraph.Input]depgraph.Digest
}

func (a *daemonDigests) get(in depgraph.Input) (depgraph.Digest, bool) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	d, ok := a.digests[in]
	return d, ok
}

// add stores a digest, unless the view already has one for that input. expected is a hint for the size of the map.
func (a *daemonDigests) add(in depgraph.Input, d depgraph.Digest, expected int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.digests == nil {
		a.digests = make(map[depgraph.Input]depgraph.Digest, expected)
	}
	if _, known := a.digests[in]; !known {
		a.digests[in] = d
	}
}

// UseDaemon makes views query the daemon in folder, if there is one. Call it before making a view.
func (w *Workspace) UseDaemon(folder string) { w.daemon = &daemonClient{folder: folder} }

// HasDaemon reports whether a daemon has answered.
func (w *Workspace) HasDaemon() bool { return w.daemon != nil && w.daemon.answered.Load() }

// query sends a request whose body is written by body. It returns the reply, or false if there is no usable one.
func (w *Workspace) query(op string, body func(*wire.Writer)) (wire.Reader, bool) {
	d := w.daemon
	if d == nil || d.unusable.Load() {
		return wire.Reader{}, false
	}
	if !d.answered.Load() && !pathExists(filepath.Join(d.folder, SocketName)) {
		d.unusable.Store(true)
		return wire.Reader{}, false
	}
	var request wire.Writer
	request.String(op)
	request.Fixed(Build())
	request.String(w.root)
	body(&request)
	reply, _ := Call(d.folder, request, queryTimeout) // no reply reads as a refusal
	r := wire.NewReader(reply)
	if !r.Bool() {
		d.unusable.Store(true)
		return r, false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if instance := r.Fixed(); !d.answered.Swap(true) {
		d.instance = instance
	} else if instance != d.instance && op == opListed {
		return r, false // it does not know which folders the earlier one listed
	}
	d.notices = append(d.notices, r.Strings()...)
	return r, true
}

// Prefetch gets from the daemon, in one request, the digests of the inputs that list adds, and reports whether one differs
// from its observation. Without a daemon it does nothing. An input that the daemon cannot digest is read here when needed.
func (v *View) Prefetch(list func(add func(depgraph.Observation))) (changed bool) {
	var asked []depgraph.Observation
	r, ok := v.query(opDigests, func(request *wire.Writer) {
		seen := map[depgraph.Input]bool{}
		list(func(o depgraph.Observation) {
			in, sent := o.Input, o.Input
			switch in.Qualifier.(type) {
			case depgraph.Above, depgraph.Location, depgraph.SharedState: // these are more than one path's digest
				return
			}
			switch in.Kind {
			case depgraph.File, depgraph.Stat, depgraph.Region, depgraph.Glob, depgraph.Output, depgraph.Listing:
			case depgraph.Program, depgraph.Outside, depgraph.OutsideListing:
				sent.Name = v.programPath(in.Name) // the PATH and the HOME that count are ours
			default:
				return
			}
			if _, known := v.fromDaemon.get(in); !known && !seen[in] && (sent.Name != "" || in.Kind != depgraph.Program) {
				seen[in], asked = true, append(asked, o)
				request.Input(sent)
			}
		})
	})
	for i := 0; ok && i < len(asked); i++ {
		if known, d := r.Bool(), depgraph.Digest(r.Digest()); known && r.OK() {
			v.fromDaemon.add(asked[i].Input, d, len(asked))
			changed = changed || d != asked[i].Digest
		}
	}
	return changed
}

// daemonListed reports whether a digest from the daemon may depend on one of these paths.
func (w *Workspace) daemonListed(paths []string) bool {
	if len(paths) == 0 || !w.HasDaemon() {
		return false
	}
	r, ok := w.query(opListed, func(request *wire.Writer) { request.Strings(paths) })
	return !ok || r.Bool() || !r.OK()
}

func (v *View) queryMatches(in depgraph.Input) ([]depgraph.Input, bool) {
	if in.Kind != depgraph.Glob {
		return nil, false
	}
	r, ok := v.query(opMatches, func(request *wire.Writer) { request.Input(in) })
	if !ok || !r.Bool() {
		return nil, false
	}
	matches := make([]depgraph.Input, r.Count())
	for i := range matches {
		matches[i] = r.Input()
		if d := depgraph.Digest(r.Digest()); r.OK() {
			v.fromDaemon.add(matches[i], d, len(matches))
		}
	}
	return matches, r.OK()
}
