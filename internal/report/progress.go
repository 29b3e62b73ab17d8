package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/width"

	"revalidate/internal/engine"
)

// Progress keeps one line of a terminal up to date during a run.
type Progress struct {
	out     io.Writer
	columns func() int

	mu                  sync.Mutex
	total, done, failed int
	active              []activity
	timer               *time.Timer
	drawn, stopped      bool
}

type activity struct {
	engine.Event
	since time.Time
}

// redraw is also how long a run must take before anything is drawn.
const redraw = 100 * time.Millisecond

// NewProgress returns a Progress on a terminal whose width columns reports.
func NewProgress(out io.Writer, columns func() int) *Progress {
	return &Progress{out: out, columns: columns}
}

// Update takes in a step of the run.
func (p *Progress) Update(e engine.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e.Kind {
	case engine.Queued:
		p.total += e.Count
	case engine.Waiting, engine.Started:
		p.active = append(p.active, activity{e, time.Now()})
	case engine.Finished:
		p.done, p.failed = p.done+e.Count, p.failed+e.Failed
		p.active = slices.DeleteFunc(p.active, func(a activity) bool { return a.Name == e.Name })
	}
	if p.timer == nil {
		p.timer = time.AfterFunc(redraw, p.draw)
	}
}

func (p *Progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	line := fmt.Sprintf("[%d/%d]", p.done, max(p.total, p.done))
	if p.failed > 0 {
		line += fmt.Sprintf(" %d failed;", p.failed)
	}
	names := make([]string, len(p.active))
	for i, a := range p.active {
		if names[i] = plain(a.Name); a.Count > 1 {
			names[i] += fmt.Sprintf(" +%d", a.Count-1)
		}
		if a.Kind == engine.Waiting {
			names[i] += " (waiting for its lock)"
		}
		names[i] += " " + seconds(time.Since(a.since))
	}
	fmt.Fprintf(p.out, "\r%s\x1b[K", fit(line+" "+strings.Join(names, ", "), p.columns()-1))
	p.drawn = true
	p.timer.Reset(redraw)
}

// Stop erases the line.
func (p *Progress) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped = true; p.drawn {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}

// fit cuts a line to a number of columns, since one that wraps cannot be drawn over.
func fit(line string, columns int) string {
	line = strings.ReplaceAll(line, "\t", " ")
	for i, r := range line {
		columns--
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns--
		}
		if columns < 0 {
			return line[:i]
		}
	}
	return line
}
