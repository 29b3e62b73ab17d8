package report

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/workspace"
)

// Watch shows a watch: as a stream of JSON events, as one report after another or, on a terminal, as a live view.
type Watch struct {
	printer *Printer
	size    Size // nil unless it is a live view

	mu       sync.Mutex
	result   *engine.Result
	problem  error
	changed  []string
	finished time.Time
	progress *Progress // nil between runs
}

// Watch returns a display that writes through p. With a size it takes over the terminal until Close.
func (p *Printer) Watch(size Size) *Watch {
	if size != nil {
		fmt.Fprint(p.Out, "\x1b[?1049h\x1b[?25l")
	}
	return &Watch{printer: p, size: size}
}

// Close gives the terminal back, with the last report on it.
func (w *Watch) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopProgress(); w.size != nil {
		fmt.Fprint(w.printer.Out, "\x1b[?25h\x1b[?1049l")
		if w.size = nil; w.result != nil {
			_ = w.printer.Result(w.result) // nobody is left to tell
		}
	}
}

type eventJSON struct {
	Schema int    `json:"schema"`
	Event  string `json:"event"`
}

// emit writes one event. A reader that has gone ends the process by its signal.
func (w *Watch) emit(event any) {
	_ = w.printer.print(func() any { return event }, func(*strings.Builder) {})
}

// Started begins a run.
func (w *Watch) Started(changed []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopProgress()
	w.changed, w.problem, w.printer.Notices = changed, nil, nil
	if w.printer.JSON {
		w.emit(struct {
			eventJSON
			Changed []string `json:"changed"`
		}{eventJSON{Schema, "started"}, orEmpty(changed)})
	} else if w.size != nil {
		w.progress = NewProgress(w.printer.Out, w.size)
		w.draw()
	}
}

// Progress takes in a step of the run.
func (w *Watch) Progress(e engine.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.progress != nil {
		w.progress.Update(e)
	} else if w.printer.JSON && e.Kind == engine.Started {
		ref := depgraph.ParseRef(e.Name)
		w.emit(struct {
			eventJSON
			Check string `json:"check"`
			Unit  string `json:"unit"`
			Units int    `json:"units"`
		}{eventJSON{Schema, "running"}, ref.Check, ref.Unit, e.Count})
	}
}

// Finished ends a run.
func (w *Watch) Finished(r *engine.Result, notices []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopProgress()
	w.result, w.finished, w.printer.Notices = r, time.Now(), notices
	switch {
	case w.size != nil:
		w.draw()
	case w.printer.JSON:
		w.emit(struct {
			Event string `json:"event"`
			resultJSON
		}{"result", w.printer.resultJSON(r)})
	default:
		_ = w.printer.Result(r) // as for emit
	}
}

// Failed says why there is no run.
func (w *Watch) Failed(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopProgress()
	switch w.problem = err; {
	case w.size != nil:
		w.draw()
	case w.printer.JSON:
		w.emit(struct {
			eventJSON
			Error problem `json:"error"`
		}{eventJSON{Schema, "error"}, problemOf(err)})
	default:
		_ = w.printer.Problem(err) // as for emit
	}
}

// Redraw fits the live view to the terminal's new size.
func (w *Watch) Redraw() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.size != nil {
		w.draw()
	}
}

func (w *Watch) stopProgress() {
	if w.progress != nil {
		w.progress.Stop()
		w.progress = nil
	}
}

// draw fills the screen, and leaves the cursor on the last line for the progress of a run.
func (w *Watch) draw() {
	p := w.printer
	columns, rows := w.size()
	footer := "watching since the run at " + w.finished.Format(time.TimeOnly) + "; Ctrl-C ends"
	var lines []string
	switch {
	case w.problem != nil:
		var b strings.Builder
		_ = (&Printer{Out: &b, Err: &b}).Problem(w.problem) // a strings.Builder takes all
		lines, footer = wrap(b.String(), columns-1), "waiting for a save; Ctrl-C ends"
	case w.result != nil:
		lines = w.overview(columns-1, rows-2)
	}
	if w.progress != nil {
		if footer = "running"; len(w.changed) > 0 {
			footer += " after " + p.line(some(w.changed, 3))
		}
	}
	var b strings.Builder
	b.WriteString("\x1b[H")
	for _, line := range lines[:min(len(lines), max(0, rows-2))] {
		b.WriteString(fit(line, columns-1) + "\x1b[K\r\n")
	}
	fmt.Fprint(p.Out, b.String()+"\x1b[J\r\n"+fit(footer, columns-1))
}

// overview lists commitments and checks, those that do not hold first, and then what is wrong.
func (w *Watch) overview(columns, rows int) []string {
	p, r := w.printer, w.result
	var b strings.Builder
	for _, notice := range p.Notices {
		b.WriteString(plain(notice) + "\n")
	}
	p.entries(&b, r, p.MaxBytes)
	summary, details := wrap(p.summary(r), columns), wrap(b.String(), columns)
	if len(details) > 0 {
		details = append(details, "")
	}
	rows -= len(summary)
	room := max(rows/2, rows-len(details))

	commitments, checks := p.commitmentRows(r), p.checkRows(r)
	lines := section("Commitments", commitments, max(room/2, room-len(checks)-2))
	lines = append(lines, section("Checks", checks, room-len(lines))...)
	lines = append(lines, details[:min(len(details), max(0, rows-len(lines)))]...)
	return append(lines, summary...)
}

type row struct {
	holds bool
	text  string
}

func (p *Printer) row(state depgraph.State, text string) row {
	return row{state == depgraph.Passed || state == depgraph.Verified, "  " + p.paint(state, fmt.Sprintf("%-10s", state)) + " " + text}
}

func (p *Printer) commitmentRows(r *engine.Result) []row {
	rows := make([]row, len(r.Commitments))
	for i, c := range r.Commitments {
		rows[i] = p.row(c.State, p.statement(c.Statement))
	}
	return rows
}

func (p *Printer) checkRows(r *engine.Result) []row {
	worstFirst := []depgraph.State{depgraph.Failed, depgraph.Errored, depgraph.Blocked, depgraph.Stale, depgraph.Passed}
	var rows []row
	for units := r.Units; len(units) > 0; {
		n, passed, ran, worst := 0, 0, 0, len(worstFirst)-1
		for ; n < len(units) && units[n].Check == units[0].Check; n++ {
			if worst = min(worst, slices.Index(worstFirst, units[n].State)); units[n].State == depgraph.Passed {
				passed++
			}
			if units[n].Ran {
				ran++
			}
		}
		text := p.line(units[0].Check)
		if units[0].Unit != "" {
			text += fmt.Sprintf("  %d/%d", passed, n)
		}
		if ran > 0 {
			text += fmt.Sprintf("  (%d ran)", ran)
		}
		rows, units = append(rows, p.row(worstFirst[worst], text)), units[n:]
	}
	return rows
}

// section returns a title, as many rows as fit in room with it, and a blank line.
func section(title string, rows []row, room int) []string {
	if room -= 2; len(rows) == 0 || room < 1 {
		return nil
	}
	lines := []string{title}
	for _, holds := range []bool{false, true} {
		for _, r := range rows {
			if r.holds == holds {
				lines = append(lines, r.text)
			}
		}
	}
	if len(rows) > room {
		lines = append(lines[:room], fmt.Sprintf("  ... and %d more", len(rows)-room+1))
	}
	return append(lines, "")
}

// wrap breaks text between words into lines that fit.
func wrap(text string, columns int) []string {
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", " ")) {
		for line = strings.TrimSuffix(line, "\n"); ; {
			const indent = "    "
			head := strings.TrimSuffix(fit(line, columns), "\x1b[0m")
			at := strings.LastIndexByte(head, ' ')
			if fit(line, columns) == line || at <= len(indent) {
				break
			}
			lines, line = append(lines, line[:at]), indent+strings.TrimLeft(line[at:], " ")
		}
		lines = append(lines, line)
	}
	return lines
}

// Daemon says whether a daemon is running, and what it watches.
func (p *Printer) Daemon(s workspace.DaemonStatus) error {
	object := func() any {
		return struct {
			header
			workspace.DaemonStatus
			Usable bool `json:"usable"`
		}{p.header(), s, s.Usable()}
	}
	return p.print(object, func(b *strings.Builder) {
		switch {
		case !s.Running:
			b.WriteString("no daemon is running\n")
		case !s.Usable():
			fmt.Fprintf(b, "daemon %d is of another build, and is not used; `revalidate daemon start` replaces it\n", s.PID)
		default:
			fmt.Fprintf(b, "daemon %d is running: %s watched, %d checked on disk\n", s.PID, count(s.Watched, "folder"), s.Scanned)
		}
	})
}
