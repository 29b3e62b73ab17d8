package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/width"

	"revalidate/internal/result"
)

// Progress keeps one line of a terminal up to date during a run.
type Progress struct {
	out  io.Writer
	size Size

	mu                  sync.Mutex
	total, done, failed int
	active              []activity
	timer               *time.Timer
	drawn, stopped      bool
}

type activity struct {
	result.Event
	since time.Time
}

// redraw is the time between two drawings, and also how long a run must take before anything is drawn.
const redraw = 100 * time.Millisecond

// Size reports the current size of a terminal.
type Size func() (columns, rows int)

// NewProgress returns a Progress on a terminal.
func NewProgress(out io.Writer, size Size) *Progress { return &Progress{out: out, size: size} }

// Update takes in a step of the run.
func (p *Progress) Update(e result.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e.Kind {
	case result.Queued:
		p.total += e.Count
	case result.Waiting, result.Started:
		p.active = append(p.active, activity{e, time.Now()})
	case result.Finished:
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
		if names[i] = Plain(a.Name); a.Count > 1 {
			names[i] += fmt.Sprintf(" +%d", a.Count-1)
		}
		if a.Kind == result.Waiting {
			names[i] += " (waiting for its lock)"
		}
		names[i] += " " + seconds(time.Since(a.since))
	}
	columns, _ := p.size()
	fmt.Fprintf(p.out, "\r%s\x1b[K", fit(line+" "+strings.Join(names, ", "), columns-1))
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
	colour := false // within the sequence that sets one, which takes no room
	for i, r := range line {
		if colour || r == '\x1b' {
			colour = r != 'm'
			continue
		}
		columns--
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns--
		}
		if columns < 0 {
			if strings.Contains(line[i:], "\x1b") {
				return line[:i] + "\x1b[0m"
			}
			return line[:i]
		}
	}
	return line
}
