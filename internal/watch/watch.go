// Package watch reruns checks whenever a file is saved.
//
// It watches the workspace, reads the config, keeps a temporary folder, sets timers and handles the
// terminal's signals. It runs checks through the engine, and shows results only through a [Display].
package watch

import (
	"context"
	"errors"
	"os"
	"time"

	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/follow"
	"revalidate/internal/result"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
	"revalidate/internal/workspace/monitor"
)

// Display is told what a watch does.
type Display interface {
	// Started begins a run, for the given changes if it is not the first.
	Started(changed []string)
	Progress(result.Event)
	Finished(r *result.Result, notices []string)
	// Failed says why there was no run, such as a broken config.
	Failed(err error)
}

// watcher is the state of one watch.
type watcher struct {
	request engine.Request
	options engine.Options
	edits   *follow.Edits
	display Display
	ws      *workspace.Workspace
	markers string
	monitor *monitor.Monitor
	notices monitor.Notices

	// config is the config's text at the start of the last run, and last is that run's result, if it had one.
	config string
	last   *result.Result
	// configChanged says that the config changed during that run, so its result was not shown and another run is due.
	configChanged bool
	// repeats counts the runs in a row for which there may be no cause but the checks' own writes.
	repeats int
	// written has the files that were saved during the run before the last.
	written    []string
	statusTook time.Duration
}

// Watch runs what is stale, and again after each save, until ctx ends.
func Watch(ctx context.Context, request engine.Request, o engine.Options, display Display) error {
	e, err := engine.OpenStore(request)
	if err != nil {
		return err
	}
	markers, err := os.MkdirTemp("", "revalidate-watch-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(markers) }()
	request.Dir = e.Workspace.Root()
	w := &watcher{request: request, options: o, display: display, ws: e.Workspace, markers: markers}
	w.edits = follow.New(w.ws, func(dir string) { w.monitor.Add(dir) })
	w.options.Progress, w.options.Follow = display.Progress, w.edits.Follow
	if err := w.restartMonitor(); err != nil {
		return err
	}
	defer func() { w.monitor.Close() }()

	for changed, first := []string(nil), true; ; first = false {
		if err := w.run(ctx, changed); err != nil && ctx.Err() == nil {
			if _, broken := errors.AsType[*config.Error](err); first && !broken {
				return err // a wrong name on the command line, which no edit can correct
			}
			display.Failed(err)
		}
		if changed, err = w.await(ctx); err != nil || ctx.Err() != nil {
			return err
		}
	}
}

func (w *watcher) restartMonitor() error {
	if w.monitor != nil {
		w.monitor.Close()
	}
	m, err := monitor.New(w.ws, w.markers, &w.notices, w.edits.Saved)
	if err == nil {
		w.monitor = m
		m.Add(".git")
	}
	return err
}

// readConfig returns the config's text. One that cannot be read is empty here, and reported by withEngine.
func (w *watcher) readConfig() string {
	abs := w.ws.Absolute(config.FileName)
	if st, _ := stamp.Follow(abs); st.Kind != stamp.File {
		return ""
	}
	data, _ := os.ReadFile(abs)
	return string(data)
}

// withEngine opens the workspace with its current config and calls get. Each folder that get reads is watched from then on.
func (w *watcher) withEngine(get func(*engine.Engine) (*engine.State, error)) (*result.Result, []string, error) {
	if _, err := os.Lstat(w.ws.Absolute(config.FileName)); err != nil { // else the config of a folder above would be found
		return nil, nil, errors.New(config.FileName + " is gone")
	}
	e, err := engine.Open(w.request)
	if err != nil {
		return nil, nil, err
	}
	e.Workspace.Watch(w.monitor.Add)
	s, err := get(e)
	if notices := e.Close(); err == nil {
		return s.Result, notices, nil
	}
	return nil, nil, err
}

func (w *watcher) run(ctx context.Context, changed []string) error {
	w.config = w.readConfig()
	w.edits.Reset()
	r, notices, err := w.withEngine(func(e *engine.Engine) (*engine.State, error) {
		w.display.Started(changed)
		return e.Run(ctx, w.options)
	})
	// A result for an outdated config is not shown.
	redefined, _ := w.edits.Seen()
	w.last, w.configChanged = r, redefined || w.readConfig() != w.config
	if err == nil && !r.Interrupted && !w.configChanged {
		w.display.Finished(r, append(notices, w.notices.Take("")...))
	}
	return err
}
