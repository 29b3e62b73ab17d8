package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

// draw fills the screen, and leaves the cursor on the last line for the progress of a run.
func (w *Watch) draw() {
	if !w.onScreen {
		return
	}
	p := w.printer
	columns, rows := w.size()
	columns, rows = columns-1, rows-1
	var lines []string
	footer := ""
	switch {
	case w.problem != nil:
		lines, footer = append(wrap(ProblemText(w.problem), columns), ""), "waiting for a save; Ctrl-C ends"
	case w.run != nil:
		status := "running"
		if len(w.run.changed) > 0 {
			status += " after " + p.line(JoinFirst(w.run.changed, 3))
		}
		lines = w.overview(cmp.Or(w.result, &result.Result{}), status, columns, rows)
	case w.result != nil:
		lines, footer = w.overview(w.result, p.summaryLine(w.result), columns, rows), "watching since "+w.finished.Format(time.TimeOnly)+"; Ctrl-C ends"
	}
	var b strings.Builder
	b.WriteString("\x1b[H")
	for _, line := range lines[:min(len(lines), rows)] {
		b.WriteString(shorten(line, columns) + "\x1b[K\r\n")
	}
	fmt.Fprint(p.Out, b.String()+shorten(footer, columns)+"\x1b[J")
	if w.run != nil && len(w.run.left) > 0 {
		w.run.progress.draw() // its line was just erased
	}
}

// overview lists commitments and checks, those that do not hold first, then what is wrong, and last the status.
func (w *Watch) overview(r *result.Result, status string, columns, rows int) []string {
	p := w.printer
	var b strings.Builder
	for _, notice := range p.Notices {
		b.WriteString(Plain(notice) + "\n")
	}
	b.WriteString(p.Entries(r, p.MaxBytes-b.Len()))
	summary, details := wrap(status, columns), wrap(b.String(), columns)
	rows -= len(summary)
	room := max(rows/2, rows-len(details)-min(len(details), 1))

	title := "Commitments"
	if w.run != nil {
		title += ", before this run"
	}
	commitments, checks := p.commitmentRows(r), p.checkRows(r, w.run)
	lines := section(title, commitments, max(room/2, room-len(checks)-2))
	lines = append(lines, section("Checks", checks, room-len(lines))...)
	if room = rows - len(lines) - 1; len(details) > room && room > 0 {
		details = append(details[:room-1], "... `revalidate status` shows the rest")
	}
	if len(details) > 0 && room > 0 {
		lines = append(append(lines, details...), "")
	}
	return append(lines, summary...)
}

// row is a line of a list, with the state that the list is sorted by.
type row struct {
	state depgraph.State
	text  string
}

// The states that a check has only in the live view, during a run.
const (
	stateRunning depgraph.State = "running"
	stateWaiting depgraph.State = "waiting"
	stateRan     depgraph.State = "ran"
	stateLeftOut depgraph.State = "left out"
)

var worstFirst = []depgraph.State{
	stateRunning, depgraph.Failed, depgraph.Errored, depgraph.Blocked, stateWaiting, depgraph.Stale, depgraph.Uncovered,
	depgraph.Unverified, stateRan, stateLeftOut, depgraph.Waived, depgraph.Passed, depgraph.Verified,
}

func (p *Printer) row(state depgraph.State, text string) row {
	return row{state, "  " + p.paint(state, fmt.Sprintf("%-10s", state)) + " " + text}
}

func (p *Printer) commitmentRows(r *result.Result) []row {
	return Map(r.Commitments, func(c result.Commitment) row {
		if c.LeftOut {
			c.State = stateLeftOut
		}
		return p.row(c.State, p.statement(c.Statement))
	})
}

// checkRows has a row for each check of a result, or of the run that is under way, if any.
func (p *Printer) checkRows(r *result.Result, run *liveRun) []row {
	rows := map[string]row{}
	for units := r.Units; len(units) > 0; {
		n, passed, ran, worst := 0, 0, 0, len(worstFirst)-1
		for ; n < len(units) && units[n].Check == units[0].Check; n++ {
			state := units[n].State
			if units[n].LeftOut {
				state = stateLeftOut
			}
			if worst = min(worst, max(0, slices.Index(worstFirst, state))); state == depgraph.Passed && !units[n].Skipped() {
				passed++
			}
			if units[n].Ran {
				ran++
			}
		}
		text := p.line(units[0].Check)
		switch {
		case units[0].Unit != "" && ran > 0 && run == nil:
			text += fmt.Sprintf("  %d/%d  (%d ran)", passed, n, ran)
		case units[0].Unit != "":
			text += fmt.Sprintf("  %d/%d", passed, n)
		case ran > 0 && run == nil:
			text += "  (ran)"
		}
		rows[units[0].Check], units = p.row(worstFirst[worst], text), units[n:]
	}
	if run != nil {
		for check, left := range run.left {
			state := stateRan
			if run.active[check] > 0 {
				state = stateRunning
			} else if left > 0 {
				state = stateWaiting
			}
			rows[check] = p.row(state, p.line(check))
		}
	}
	return Map(slices.Sorted(maps.Keys(rows)), func(check string) row { return rows[check] })
}

// section returns a title, as many rows as fit in room with it, and a blank line.
func section(title string, rows []row, room int) []string {
	if room -= 2; len(rows) == 0 || room < 1 {
		return nil
	}
	slices.SortStableFunc(rows, func(a, b row) int { return slices.Index(worstFirst, a.state) - slices.Index(worstFirst, b.state) })
	lines := []string{title}
	for i, r := range rows {
		if rest := rows[i:]; i == room-1 && len(rest) > 1 {
			more := fmt.Sprintf("  ... and %d more", len(rest))
			if r.state == rest[len(rest)-1].state {
				more += ", all " + string(r.state)
			}
			return append(lines, more, "")
		}
		lines = append(lines, r.text)
	}
	return append(lines, "")
}

// shorten is fit with a sign that something was cut.
func shorten(line string, columns int) string {
	if whole := fit(line, columns); whole == strings.ReplaceAll(line, "\t", " ") {
		return whole
	}
	return fit(line, columns-3) + "..."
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
