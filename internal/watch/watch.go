package watch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/workspace"
)

// Display is told what a watch does.
type Display interface {
	// Started begins a run, for the given changes if it is not the first.
	Started(changed []string)
	Progress(engine.Event)
	Finished(result *engine.Result, notices []string)
	// Failed says why there was no run, such as a broken config.
	Failed(err error)
}

const (
	// A run starts once nothing was saved for debounce, and at the latest after longestWait.
	debounce    = 60 * time.Millisecond
	longestWait = time.Second
	// poll is the time between looks when some folders cannot be watched.
	poll = 2 * time.Second
)

var errConfigChanged = errors.New("the config changed")

// watcher is the state of one watch.
type watcher struct {
	options engine.Options
	display Display
	ws      *workspace.Workspace
	markers string
	tree    *tree
	last    *engine.Result
	// unsettled counts the runs in a row that ended with inputs moving.
	unsettled int
	said      []string

	mu    sync.Mutex
	abort context.CancelCauseFunc
}

// Watch runs what is stale, and again after each save, until ctx ends.
func Watch(ctx context.Context, dir string, o engine.Options, display Display) error {
	e, err := engine.OpenStore(dir)
	if err != nil {
		return err
	}
	markers, err := os.MkdirTemp("", "revalidate-watch-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(markers) }()
	o.Edits, o.Progress = &engine.Edits{}, display.Progress
	w := &watcher{options: o, display: display, ws: e.Workspace(), markers: markers}
	if err := w.startOver(); err != nil {
		return err
	}
	defer func() { w.tree.close() }()

	for changed, first := []string(nil), true; ; first = false {
		if err := w.run(ctx, changed); err != nil {
			if _, broken := errors.AsType[*config.Error](err); first && !broken {
				return err // a wrong name on the command line, which no save will mend
			}
			display.Failed(err)
		}
		if changed, err = w.await(ctx); err != nil || ctx.Err() != nil {
			return err
		}
	}
}

func (w *watcher) startOver() error {
	if w.tree != nil {
		w.tree.close()
	}
	tree, err := newTree(w.ws, w.markers, w.saved)
	if err == nil {
		w.tree = tree
		tree.add("")
		tree.add(".git")
	}
	return err
}

func (w *watcher) saved(rel string) {
	w.options.Edits.Saved(rel)
	w.mu.Lock()
	defer w.mu.Unlock()
	if rel == config.FileName && w.abort != nil {
		w.abort(errConfigChanged)
	}
}

// ask reads the config afresh and puts a question to the engine, watching each folder that the answer takes in.
func (w *watcher) ask(question func(*engine.Engine) (*engine.Result, error)) (*engine.Result, []string, error) {
	if _, err := os.Stat(filepath.Join(w.ws.Root(), config.FileName)); err != nil {
		return nil, nil, err // and not the config of a folder above
	}
	e, err := engine.Open(w.ws.Root())
	if err != nil {
		return nil, nil, err
	}
	e.Workspace().Watch(w.tree.add)
	result, err := question(e)
	return result, e.Close(), err
}

func (w *watcher) run(ctx context.Context, changed []string) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	w.mu.Lock()
	w.abort = abort
	w.mu.Unlock()
	result, notices, err := w.ask(func(e *engine.Engine) (*engine.Result, error) {
		w.display.Started(changed)
		return e.Run(ctx, w.options)
	})
	if w.last = result; err != nil || result.Interrupted {
		return err
	}
	if w.unsettled++; !slices.ContainsFunc(result.Units, keptMoving) {
		w.unsettled = 0
	}
	for _, notice := range w.tree.takeNotices() {
		if !slices.Contains(w.said, notice) {
			w.said, notices = append(w.said, notice), append(notices, notice)
		}
	}
	w.display.Finished(result, notices)
	return nil
}

func keptMoving(u engine.UnitResult) bool {
	return u.State == depgraph.Errored && u.Reasons[0].Kind == depgraph.Moved
}

// await returns the changes that call for another run.
//
// A save does. A change to an ignored file, or one made during the last run,
// may be a check's own doing. It calls for a run only if the status shows that
// something has come of it, or else a check that always runs would do so without end.
func (w *watcher) await(ctx context.Context) ([]string, error) {
	for duringRun := true; ; duringRun = false {
		if !duringRun && !w.pause(ctx) {
			return nil, nil
		}
		if _, err := os.Stat(w.ws.Root()); err != nil {
			return nil, errors.New("the workspace is gone")
		}
		news := w.tree.sync()
		if news.lost {
			if err := w.startOver(); err != nil {
				return nil, err
			}
		}
		w.tree.mu.Lock()
		w.tree.news.notices = append(w.tree.news.notices, news.notices...)
		w.tree.mu.Unlock()

		var saves []string
		others, view := false, w.ws.View()
		for rel := range news.changed {
			switch {
			case w.ws.InStore(rel):
			case workspace.Within(rel, ".git") || view.Ignored(rel, false) || view.Ignored(rel, true):
				others = true
			default:
				saves = append(saves, rel)
			}
		}
		slices.Sort(saves)
		_, scanned := w.tree.count()
		switch {
		case news.changed[config.FileName], len(saves) > 0 && !duringRun:
			return saves, nil
		case (len(saves) > 0 || others || news.lost || scanned > 0 && !duringRun) && w.outdated(ctx):
			return saves, nil
		}
	}
}

// pause waits for a burst of changes to end, and reports false if ctx ends first.
func (w *watcher) pause(ctx context.Context) bool {
	var quiet, limit <-chan time.Time
	if _, scanned := w.tree.count(); scanned > 0 {
		quiet = time.After(poll)
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case <-w.tree.wake:
			if quiet = time.After(debounce); limit == nil {
				limit = time.After(longestWait)
			}
		case <-quiet:
			return true
		case <-limit:
			return true
		}
	}
}

// outdated reports whether a run now would end otherwise than the last one did.
func (w *watcher) outdated(ctx context.Context) bool {
	now, _, err := w.ask(func(e *engine.Engine) (*engine.Result, error) { return e.Status(ctx, w.options) })
	if err != nil || w.last == nil {
		return (err != nil) != (w.last == nil)
	}
	if len(now.Units) != len(w.last.Units) {
		return true
	}
	for i, u := range now.Units {
		was := w.last.Units[i]
		switch {
		case u.Name() != was.Name():
			return true
		case u.LeftOut && was.LeftOut, u.State == was.State && u.State != depgraph.Stale, was.State == depgraph.Blocked:
		case u.State != depgraph.Stale:
			return true
		case keptMoving(was):
			if w.unsettled < 2 {
				return true
			}
		case u.Reasons[0].Kind == depgraph.Uncached:
		case was.State != depgraph.Errored || !was.Ran && len(was.Log) == 0 && was.Reasons[0].Kind != depgraph.NoVerdict:
			return true
		}
	}
	return false
}
