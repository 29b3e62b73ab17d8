package watch

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/result"
	"revalidate/internal/workspace"
)

const (
	// A run starts once nothing was saved for debounce, and at the latest after longestWait.
	debounce    = 60 * time.Millisecond
	longestWait = time.Second
	// Some changes raise no event, so the status is also taken every pollInterval. Where all
	// folders are watched, that is stretched to keep it from taking over 1/pollShare of the time.
	pollInterval = 2 * time.Second
	pollShare    = 100
	// maxRepeats bounds the runs that follow one another with no cause but what changed during the one before.
	maxRepeats = 2
)

// await returns the changes that call for another run.
//
// A save always does. A change to an ignored file, or one made during the last run, may have
// been written by a check. It causes a run only if the status shows that a result is outdated,
// since otherwise a check that always runs would trigger itself without end.
func (w *watcher) await(ctx context.Context) ([]string, error) {
	for duringRun := true; ctx.Err() == nil; duringRun = false {
		if !duringRun && !w.waitForQuiet(ctx) {
			break
		}
		saves, others, err := w.changes()
		if err != nil {
			return nil, err
		}
		switch {
		case w.configChanged || w.readConfig() != w.config:
			w.repeats = 0
			return slices.Compact(slices.Sorted(slices.Values(append(saves, config.FileName)))), nil
		case duringRun:
			if w.shouldRepeat(ctx, saves, others) {
				return saves, nil
			}
		case len(saves) > 0, others && w.outdated(w.status(ctx)):
			w.repeats = 0
			return saves, nil
		case !others:
			if now := w.status(ctx); !w.outdated(now) {
				w.repeats = 0
			} else if w.repeatOrShow(now, true) {
				return nil, nil
			}
		}
	}
	return nil, nil
}

// changes returns the files that were saved since the last call, and whether anything else may have changed.
func (w *watcher) changes() (saves []string, others bool, err error) {
	if _, err := os.Stat(w.ws.Root()); err != nil {
		return nil, false, errors.New("the workspace is gone")
	}
	changes := w.monitor.Sync()
	if others = changes.Lost; changes.Lost {
		err = w.restartMonitor()
	}
	view := w.ws.View()
	for _, rel := range changes.Paths() {
		switch {
		case w.ws.InStore(rel):
		case rel == "" || workspace.Within(rel, ".git") || view.Ignored(rel, false) || view.Ignored(rel, true):
			others = true
		default:
			saves = append(saves, rel)
		}
	}
	return saves, others, err
}

// shouldRepeat reports whether what changed during the last run calls for another.
func (w *watcher) shouldRepeat(ctx context.Context, saves []string, others bool) bool {
	// A file that changes during two runs in a row is assumed to be written by a check.
	newlySaved := slices.ContainsFunc(saves, func(rel string) bool { _, found := slices.BinarySearch(w.written, rel); return !found })
	if w.written = saves; len(saves) == 0 && !others {
		return false
	}
	if _, duringLastTry := w.edits.Seen(); duringLastTry {
		w.repeats = 0
	}
	now := w.status(ctx)
	again := w.outdated(now) || w.last != nil && slices.ContainsFunc(w.last.Units, func(u result.Unit) bool {
		// An error has no receipt to say whether a save affects it.
		return u.State == depgraph.Errored && (newlySaved || u.Reasons[0].Kind == depgraph.Moved)
	})
	return w.repeatOrShow(now, again)
}

// repeatOrShow reports whether to run again, which is wanted for a change that a check itself may have made.
func (w *watcher) repeatOrShow(now *result.Result, wanted bool) bool {
	if wanted && w.repeats < maxRepeats {
		w.repeats++
		return true
	}
	if now != nil && w.last != nil && !slices.EqualFunc(w.last.Units, now.Units, func(was, now result.Unit) bool {
		return was.State != depgraph.Passed || stillTrue(was, now)
	}) { // what is left on display must not be a pass that no longer holds
		w.last = now
		w.display.Finished(now, nil)
	}
	return false
}

// waitForQuiet waits for a burst of changes to end or for the next poll, and reports false if ctx ends first.
func (w *watcher) waitForQuiet(ctx context.Context) bool {
	var limit <-chan time.Time
	quiet := time.After(max(pollInterval, pollShare*w.statusTook))
	if _, scanned := w.monitor.Count(); scanned > 0 {
		quiet = time.After(pollInterval)
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case <-w.monitor.Wake():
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

// status returns the current status, or nil after an error.
func (w *watcher) status(ctx context.Context) *result.Result {
	defer func(began time.Time) { w.statusTook = time.Since(began) }(time.Now())
	now, _, _ := w.withEngine(func(e *engine.Engine) (*engine.State, error) { return e.Status(ctx, w.options) }) // a run reports its error
	return now
}

// outdated reports whether a status shows that the last result is no longer true.
func (w *watcher) outdated(now *result.Result) bool {
	if now == nil || w.last == nil {
		return now != w.last
	}
	if !slices.EqualFunc(w.last.Units, now.Units, stillTrue) {
		return true
	}
	// While a unit is stale, a status cannot tell what state a run would give the commitments.
	return !slices.ContainsFunc(now.Units, func(u result.Unit) bool { return u.State == depgraph.Stale && !u.LeftOut }) &&
		!slices.EqualFunc(w.last.Commitments, now.Commitments, func(a, b result.Commitment) bool { return a.State == b.State })
}

// stillTrue reports whether a unit's state in the last result agrees with its state in a later status.
func stillTrue(was, now result.Unit) bool {
	switch {
	case was.Name() != now.Name():
		return false
	case was.State == now.State:
		return was.State != depgraph.Stale || slices.Equal(was.Reasons, now.Reasons)
	case was.State == depgraph.Blocked:
		return true // a change would show in the units that it needs
	case now.State != depgraph.Stale:
		return false
	case was.State == depgraph.Errored:
		// A status shows an error as stale, unless it can tell without running that an input is missing or unreadable.
		return was.Ran || len(was.Log) > 0 || was.Reasons[0].Kind == depgraph.NoVerdict || was.Reasons[0].Kind == depgraph.Moved
	}
	return now.Reasons[0].Kind == depgraph.Uncached
}
