package workspace

import (
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"revalidate/depgraph"
	"revalidate/internal/wire"
)

// daemon is the client's side of a daemon that may or may not be there.
type daemon struct {
	folder   string
	answered atomic.Bool
	lost     atomic.Bool // it is not asked again

	mu      sync.Mutex
	notices []string
	// life tells the daemon that answered first from one that was started in its place.
	life uint64
}

// answers holds the digests that a view has from the daemon.
type answers struct {
	mu      sync.RWMutex
	digests map[depgraph.Input]depgraph.Digest
}

func (a *answers) get(in depgraph.Input) (depgraph.Digest, bool) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	d, ok := a.digests[in]
	return d, ok
}

// add takes in one of about expected answers. A view keeps to its first.
func (a *answers) add(in depgraph.Input, d depgraph.Digest, expected int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.digests == nil {
		a.digests = make(map[depgraph.Input]depgraph.Digest, expected)
	}
	if _, known := a.digests[in]; !known {
		a.digests[in] = d
	}
}

// UseDaemon has views ask the daemon in folder, if there is one. Call it before making a view.
func (w *Workspace) UseDaemon(folder string) { w.daemon = &daemon{folder: folder} }

// HasDaemon reports whether a daemon has answered.
func (w *Workspace) HasDaemon() bool { return w.daemon != nil && w.daemon.answered.Load() }

// Notices returns which files' regions were widened, and what the daemon had to say.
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

// ask returns the reply to a request whose body is written by body, or false if there is none to trust.
func (w *Workspace) ask(op string, body func(*wire.Writer)) (wire.Reader, bool) {
	d := w.daemon
	if d == nil || d.lost.Load() {
		return wire.Reader{}, false
	}
	if !d.answered.Load() && !pathExists(filepath.Join(d.folder, SocketName)) {
		d.lost.Store(true)
		return wire.Reader{}, false
	}
	var request wire.Writer
	request.String(op)
	request.Fixed(Build())
	request.String(w.root)
	body(&request)
	reply, _ := Call(d.folder, request, shortSilence) // no reply reads as a refusal
	r := wire.NewReader(reply)
	if !r.Bool() {
		d.lost.Store(true)
		return r, false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if life := r.Fixed(); !d.answered.Swap(true) {
		d.life = life
	} else if life != d.life && op == opLooked {
		return r, false // it knows nothing of what the earlier one looked at
	}
	d.notices = append(d.notices, r.Strings()...)
	return r, true
}

// Prefetch asks the daemon in one go for the digests of the inputs that list adds, and reports whether
// one is not as it was observed. Without a daemon it does nothing. Whatever goes unanswered is read here when needed.
func (v *View) Prefetch(list func(add func(depgraph.Observation))) (changed bool) {
	var asked []depgraph.Observation
	r, ok := v.ask(opDigests, func(request *wire.Writer) {
		seen := map[depgraph.Input]bool{}
		list(func(o depgraph.Observation) {
			in, sent := o.Input, o.Input
			switch in.Kind {
			case depgraph.File, depgraph.Stat, depgraph.Region, depgraph.Glob, depgraph.Output, depgraph.Listing:
			case depgraph.Program:
				sent.Name = v.programPath(in.Name) // the PATH that counts is ours
			default:
				return
			}
			if _, known := v.told.get(in); !known && !seen[in] && (sent.Name != "" || in.Kind != depgraph.Program) {
				seen[in], asked = true, append(asked, o)
				request.Input(sent)
			}
		})
	})
	for i := 0; ok && i < len(asked); i++ {
		if known, d := r.Bool(), depgraph.Digest(r.Digest()); known && r.OK() {
			v.told.add(asked[i].Input, d, len(asked))
			changed = changed || d != asked[i].Digest
		}
	}
	return changed
}

// daemonLooked reports whether an answer of the daemon may rest on one of these paths.
func (w *Workspace) daemonLooked(paths []string) bool {
	if len(paths) == 0 || !w.HasDaemon() {
		return false
	}
	r, ok := w.ask(opLooked, func(request *wire.Writer) { request.Strings(paths) })
	return !ok || r.Bool() || !r.OK()
}

func (v *View) askMatches(in depgraph.Input) ([]depgraph.Input, bool) {
	if in.Kind != depgraph.Glob {
		return nil, false
	}
	r, ok := v.ask(opMatches, func(request *wire.Writer) { request.Input(in) })
	if !ok || !r.Bool() {
		return nil, false
	}
	matches := make([]depgraph.Input, r.Count())
	for i := range matches {
		matches[i] = r.Input()
		if d := depgraph.Digest(r.Digest()); r.OK() {
			v.told.add(matches[i], d, len(matches))
		}
	}
	return matches, r.OK()
}
