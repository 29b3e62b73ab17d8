package report

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

// Watch shows a watch: as a stream of JSON events, as one report after another or, on a terminal, as a live view.
type Watch struct {
	printer *Printer
	size    Size // nil unless it is a live view

	mu sync.Mutex
	// onScreen says that the live view has the terminal, and closed that nothing more is shown.
	onScreen, closed bool
	result           *result.Result
	problem          error
	finished         time.Time
	run              *liveRun // nil between runs
}

// liveRun is what the live view knows of the run that is under way.
type liveRun struct {
	changed  []string
	progress *Progress
	// left counts for each check the units that are yet to finish, and active its running batches.
	left, active map[string]int
	timer        *time.Timer
}

// Watch returns a display that writes through p. With a size it takes over the terminal until Close.
func (p *Printer) Watch(size Size) *Watch {
	w := &Watch{printer: p, size: size}
	w.Resume()
	return w
}

// Resume takes over the terminal, or fits the live view to its new size.
func (w *Watch) Resume() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.size != nil && !w.closed && !w.onScreen {
		fmt.Fprint(w.printer.Out, "\x1b[?1049h\x1b[?25l")
		w.onScreen = true
	}
	w.draw()
}

// Suspend gives the terminal back until Resume.
func (w *Watch) Suspend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leave()
}

func (w *Watch) leave() {
	if w.onScreen {
		fmt.Fprint(w.printer.Out, "\x1b[?25h\x1b[?1049l")
		w.onScreen = false
	}
}

// Close gives the terminal back, with the last report on it unless a run is under way.
func (w *Watch) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed || w.size == nil {
		return
	}
	running := w.run != nil
	w.endRun()
	w.leave()
	switch w.closed = true; { // the command is ending, so a failed write cannot be reported
	case running:
		fmt.Fprintln(w.printer.Out, w.printer.paint(depgraph.Stale, "interrupted")+" during a run. Next: revalidate run")
	case w.problem != nil:
		_ = w.printer.Problem(w.problem)
	case w.result != nil:
		_ = w.printer.Result(w.result)
	}
}

// emit writes one event. It ignores errors: if the reader has gone, SIGPIPE ends the process.
func (w *Watch) emit(event string, fields object) {
	_ = append(object{{"schema", schemaVersion}, {"event", event}}, fields...).writeLine(w.printer.Out)
}

// Started begins a run.
func (w *Watch) Started(changed []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endRun()
	w.problem, w.printer.Notices = nil, nil
	if w.printer.JSON {
		w.emit("started", object{{"changed", changed}})
	} else if w.size != nil && !w.closed {
		w.run = &liveRun{changed: changed, progress: NewProgress(w.printer.Out, w.size), left: map[string]int{}, active: map[string]int{}}
		w.draw()
	}
}

// Progress takes in a step of the run.
func (w *Watch) Progress(e result.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	ref := depgraph.ParseRef(e.Name)
	if w.printer.JSON && e.Kind == result.Started {
		w.emit("running", object{{"check", ref.Check}, {"unit", ref.Unit}, {"units", e.Count}})
	}
	r := w.run
	if r == nil {
		return
	}
	switch r.progress.Update(e); {
	case e.Count == 0:
		return
	case e.Kind == result.Queued:
		r.left[ref.Check] += e.Count
	case e.Kind == result.Started:
		r.active[ref.Check]++
	case e.Kind == result.Finished:
		r.left[ref.Check] -= e.Count
		r.active[ref.Check]--
	}
	if r.timer == nil {
		r.timer = time.AfterFunc(redraw/2, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			r.timer = nil
			w.draw()
		})
	}
}

// Finished ends a run.
func (w *Watch) Finished(r *result.Result, notices []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endRun()
	w.result, w.finished, w.printer.Notices = r, time.Now(), notices
	switch {
	case w.size != nil:
		w.draw()
	case w.printer.JSON:
		_ = slices.Concat(object{{"event", "result"}}, w.printer.header(), resultFields(r, Map(r.Units, unitToJSON))).writeLine(w.printer.Out) // see emit
	default:
		_ = w.printer.Result(r) // see emit
	}
}

// Failed says why there is no run.
func (w *Watch) Failed(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endRun()
	switch w.problem = err; {
	case w.size != nil:
		w.draw()
	case w.printer.JSON:
		w.emit("error", object{{"error", problemOf(err)}})
	default:
		_ = w.printer.Problem(err) // see emit
	}
}

func (w *Watch) endRun() {
	if w.run != nil {
		w.run.progress.Stop()
		w.run = nil
	}
}
