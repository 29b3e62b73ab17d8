package report

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/failtext"
	"revalidate/internal/result"
)

// Result writes the report of `run` and `status`: one line when all holds, and otherwise failures first.
func (p *Printer) Result(r *result.Result) error {
	return p.print(func() any { return p.resultJSON(r) }, func(b *strings.Builder) {
		end := p.decisions(r) + p.summary(r)
		b.WriteString(p.baseLine(r.Gate))
		p.entries(b, r, p.MaxBytes-len(end))
		b.WriteString(end)
	})
}

// Entries describes what does not hold in a result, within the printer's bound.
func (p *Printer) Entries(r *result.Result) string {
	var b strings.Builder
	p.entries(&b, r, p.MaxBytes)
	return b.String()
}

// entries writes what does not hold, as far as there is room.
func (p *Printer) entries(b *strings.Builder, r *result.Result, room int) {
	var blocks []func(detail int) string
	for _, w := range r.Unapproved {
		blocks = append(blocks, func(int) string { return p.weakeningBlock(w) })
	}
	for _, state := range []depgraph.State{depgraph.Failed, depgraph.Errored, depgraph.Blocked, depgraph.Stale} {
		all := groups(r.Units, state)
		for i, group := range all {
			blocks = append(blocks, func(detail int) string {
				if u := *group[0]; i > 1 && p.MaxBytes > 0 && sameCause(&u, all[i-1][0]) && sameCause(&u, all[i-2][0]) {
					u.Failure = &result.Failure{Findings: u.Findings, Log: u.Log}
					return p.unitBlock(&u, len(group)-1, detail) + "  cause as above\n"
				}
				return p.unitBlock(group[0], len(group)-1, detail)
			})
		}
	}
	for _, c := range r.Commitments {
		// A commitment that only waits on the units above is said by them, or by the count.
		if !c.State.Holds() && !c.LeftOut && (c.State != depgraph.Failed || len(c.OwnReasons()) > 0) {
			blocks = append(blocks, func(int) string { return p.commitmentBlock(c) })
		}
	}
	if p.MaxBytes == 0 {
		for _, block := range blocks {
			b.WriteString(block(0))
		}
		return
	}
	const lastLine = 80
	for i, block := range blocks {
		text := block(max(3, 20/len(blocks)))
		if b.Len()+len(text) > room-lastLine {
			text = block(1)
		}
		if b.Len()+len(text) > room-lastLine {
			fmt.Fprintf(b, "... and %d more; --max-bytes 0 or --json shows all\n", len(blocks)-i)
			return
		}
		b.WriteString(text)
	}
}

// sameCause reports whether two failures follow the same change and break the same commitments.
func sameCause(a, b *result.Unit) bool {
	return a.State == depgraph.Failed && len(a.SincePass) > 0 && slices.Equal(a.SincePass, b.SincePass) && slices.Equal(a.Breaks, b.Breaks)
}

// groups returns the units in a state. Those of one check that have the same thing to say form one group.
func groups(units []result.Unit, state depgraph.State) [][]*result.Unit {
	var all [][]*result.Unit
	for i := range units {
		u := &units[i]
		if u.State != state || u.LeftOut || u.Waived {
			continue
		}
		if last := len(all) - 1; last >= 0 && state != depgraph.Failed && all[last][0].Check == u.Check && slices.Equal(all[last][0].Reasons, u.Reasons) {
			all[last] = append(all[last], u)
		} else {
			all = append(all, []*result.Unit{u})
		}
	}
	return all
}

// unitBlock describes a unit and the others like it, with up to detail lines of its output, or all if that is 0.
func (p *Printer) unitBlock(u *result.Unit, others, detail int) string {
	var b strings.Builder
	b.WriteString(p.heading(u, others))
	if u.Failure == nil {
		if reasons := p.Reasons(u.Reasons); len(reasons) > 0 {
			b.WriteString("  " + strings.Join(reasons, "; "))
		}
		return b.String() + "\n"
	}
	b.WriteByte('\n')
	var lines []string
	if u.State == depgraph.Errored {
		lines = p.Reasons(u.Reasons)
	}
	lines = append(lines, p.Evidence(u.Failure, detail)...)
	lines = append(lines, p.sincePass(u.SincePass)...)
	if len(u.Breaks) > 0 {
		breaks := make([]string, len(u.Breaks))
		for i, s := range u.Breaks {
			breaks[i] = p.statement(s)
		}
		verb := "holds up: "
		if u.State == depgraph.Failed {
			verb = "breaks: "
		}
		lines = append(lines, verb+Some(breaks, p.few()))
	}
	return b.String() + indented(lines)
}

func (p *Printer) heading(u *result.Unit, others int) string {
	s := p.label(u.State) + " " + p.line(u.Name())
	if others > 0 {
		s += fmt.Sprintf(" and %d more", others)
	}
	if u.Receipt == nil {
		return s
	}
	s += "  " + seconds(u.Duration) + "  " + u.Receipt.ID.String()
	if u.Receipt.Flaky {
		s += "  flaky"
	}
	if u.Receipt.Verdict == depgraph.Skip {
		s += "  skipped"
	}
	if u.State == depgraph.Failed && !u.Ran {
		s += "  (remembered; --retry reruns it)"
	}
	return s
}

// Evidence returns the findings or, if there are none, the end of the log.
func (p *Printer) Evidence(t *result.Failure, detail int) []string {
	var lines []string
	shown := t.Findings
	if detail > 0 && len(shown) > detail+1 {
		shown = failtext.Prefer(shown, detail, func(f depgraph.Finding) string { return f.Message })
	}
	for _, f := range shown {
		line := position(f.File, f.Line, f.Column) + ": " + p.line(f.Message)
		if f.Region != "" {
			line += "  [#" + p.line(f.Region) + "]"
		}
		lines = append(lines, line)
	}
	if more := len(t.Findings) - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("... and %d more findings", more))
	}
	if len(lines) > 0 {
		return lines
	}
	const tailBytes, tailLines = 64 << 10, 20
	if detail == 0 {
		detail = tailLines
	}
	for line := range strings.Lines(string(t.Log[max(0, len(t.Log)-tailBytes):])) {
		line = strings.TrimRight(line, " \t\r\n")
		if line = line[strings.LastIndexByte(line, '\r')+1:]; line != "" { // what a progress bar left last
			lines = append(lines, line)
		}
	}
	// The end, unless it is noise after the line that matters.
	end := lines[max(0, len(lines)-detail):]
	if i := slices.IndexFunc(lines, failtext.Matches); i >= 0 && !slices.ContainsFunc(end, failtext.Matches) {
		alarming := slices.DeleteFunc(slices.Clone(lines[i:]), func(line string) bool { return !failtext.Matches(line) })
		alarming = alarming[:min(len(alarming), (detail+1)/2)]
		end = append(alarming, end[len(alarming):]...)
	}
	lines = end
	for i, line := range lines {
		lines[i] = "| " + p.line(line)
	}
	return lines
}

func (p *Printer) sincePass(reasons []depgraph.Reason) []string {
	var inputs []string
	for _, r := range reasons {
		switch r.Kind {
		case depgraph.Changed:
			inputs = append(inputs, p.line(r.Input))
		case depgraph.Added, depgraph.Removed, depgraph.Unreadable:
			inputs = append(inputs, p.line(r.Input)+" ("+string(r.Kind)+")")
		default:
		}
	}
	if len(inputs) == 0 {
		return nil
	}
	return []string{"changed since it passed: " + Some(inputs, p.few())}
}

func (p *Printer) statement(s result.Statement) string {
	text := strings.Join(strings.Fields(s.Text), " ")
	if p.MaxBytes > 0 {
		text = Clip(text, 100)
	}
	if text == "" {
		return p.line(s.Name)
	}
	return p.line(s.Name) + ` ("` + Plain(text) + `")`
}

func (p *Printer) commitmentBlock(c result.Commitment) string {
	return p.label(c.State) + " commitment " + p.statement(c.Statement) + "\n" + indented(p.Reasons(c.Reasons))
}

// summary is the last line: the counts, what was left out, and the next command.
func (p *Printer) summary(r *result.Result) string {
	switch counts, next := p.Summary(r); {
	case next == "":
		return counts + "\n"
	case strings.HasPrefix(next, "revalidate log "):
		return counts + ". Full output: " + next + "\n"
	default:
		return counts + ". Next: " + next + "\n"
	}
}

// Summary returns the counts of a result, and the command to run next, if any.
func (p *Printer) Summary(r *result.Result) (text, next string) {
	states, first := map[depgraph.State]int{}, map[depgraph.State]*result.Unit{}
	ran, reused, manual := 0, 0, ""
	var flaky []string
	for i := range r.Units {
		u := &r.Units[i]
		if u.LeftOut {
			if u.Reasons[0].Kind == depgraph.Manual {
				manual = u.Check
			}
			continue
		}
		state := u.State
		if u.Waived {
			state = depgraph.Waived
		}
		if states[state]++; states[state] == 1 {
			first[state] = u
		}
		if u.Ran {
			ran++
		} else if u.Receipt != nil {
			reused++
		}
		if u.State == depgraph.Passed && u.Receipt.Flaky {
			flaky = append(flaky, p.line(u.Name()))
		}
	}
	var counts []string
	if len(r.Unapproved) > 0 {
		counts = append(counts, p.paint(depgraph.Failed, Count(len(r.Unapproved), "unapproved change")))
	}
	for _, state := range []depgraph.State{depgraph.Failed, depgraph.Errored, depgraph.Blocked, depgraph.Stale} {
		if n := states[state]; state == depgraph.Errored && n > 0 {
			counts = append(counts, p.paint(state, Count(n, "error")))
		} else if n > 0 {
			counts = append(counts, p.paint(state, fmt.Sprintf("%d %s", n, state)))
		}
	}
	if r.Executed {
		counts = append(counts, fmt.Sprintf("%d ran, %d reused", ran, reused))
	} else {
		counts = append(counts, fmt.Sprintf("%d passed", states[depgraph.Passed]))
	}
	for _, state := range []depgraph.State{depgraph.Unaffected, depgraph.Waived} {
		if states[state] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", states[state], state))
		}
	}
	s := strings.Join(counts, ", ")
	switch {
	case r.Interrupted:
		s = p.paint(depgraph.Stale, "interrupted") + ": " + s
	case len(r.Units)+len(r.Commitments)+len(r.LeftOut)+len(r.Unapproved) == 0:
		return "nothing to check: " + config.FileName + " declares no checks", ""
	case r.OK():
		s = p.paint(depgraph.Passed, "ok") + ": " + s
	}
	standings, open := map[depgraph.State]int{}, ""
	for _, c := range slices.Backward(r.Commitments) {
		if standings[c.State]++; !c.State.Holds() && !c.LeftOut {
			open = c.Name
		}
	}
	if len(r.Commitments) > 0 {
		s += fmt.Sprintf("; %d of %s verified", standings[depgraph.Verified], Count(len(r.Commitments), "commitment"))
	}
	for _, state := range []depgraph.State{depgraph.Unaffected, depgraph.Waived} {
		if standings[state] > 0 {
			s += fmt.Sprintf(", %d %s", standings[state], state)
		}
	}
	if r.Gate != nil && r.Gate.Base != "" {
		s += fmt.Sprintf("; base %.12s", r.Gate.Base)
	}
	if len(flaky) > 0 {
		s += "; flaky: " + Some(flaky, p.few())
	}
	if len(r.LeftOut) > 0 {
		s += "; left out: " + p.line(Some(r.LeftOut, p.few()))
	}
	switch failed, errored := first[depgraph.Failed], first[depgraph.Errored]; {
	case failed != nil:
		next = "revalidate log " + Word(failed.Check)
	case errored != nil && len(errored.Log) > 0:
		next = "revalidate log " + Word(errored.Check)
	case first[depgraph.Stale] != nil:
		next = "revalidate run"
	case manual != "" && !r.OK() && errored == nil:
		next = "revalidate run " + Word(manual)
	case open != "" && errored == nil:
		next = "revalidate why " + Word(open)
	}
	return s, next
}
