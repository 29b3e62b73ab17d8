package report

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/failtext"
	"revalidate/internal/result"
)

// Result writes the report of `run` and `status`: one line when all holds, and otherwise failures first.
func (p *Printer) Result(r *result.Result) error {
	if p.JSON {
		return p.print(resultFields(r, Map(r.Units, unitToJSON)), nil)
	}
	return p.print(nil, func(b *strings.Builder) {
		start, end := p.baseLine(r.Gate), p.decisions(r)+p.summaryLine(r)
		b.WriteString(start + p.Entries(r, p.MaxBytes-len(start)-len(end)) + end)
	})
}

// Entries describes what does not hold in a result. If the printer is bounded, it takes at most room bytes.
func (p *Printer) Entries(r *result.Result, room int) string {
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
		// A commitment that fails only through its units is left to their entries and to the summary.
		if c.Open() && (c.State != depgraph.Failed || len(c.OwnReasons()) > 0) {
			blocks = append(blocks, func(int) string { return p.commitmentBlock(c) })
		}
	}
	remarks := Map(named(r), func(m depgraph.Remark) func(int) string { return func(int) string { return p.remarkBlock(m) } })
	if len(r.Untested) > 0 {
		blocks = append(blocks, func(int) string { return p.untestedBlock(r) })
	}
	detail := max(3, 20/max(1, len(blocks)))
	if blocks = append(blocks, remarks...); p.MaxBytes == 0 {
		return strings.Join(Map(blocks, func(block func(int) string) string { return block(0) }), "")
	}
	var b strings.Builder
	const lastLine = 80
	for i, block := range blocks {
		text := block(detail)
		if b.Len()+len(text) > room-lastLine {
			text = block(1)
		}
		if b.Len()+len(text) > room-lastLine {
			return b.String() + fmt.Sprintf(moreEntries, len(blocks)-i)
		}
		b.WriteString(text)
	}
	return b.String()
}

// sameCause reports whether two failures follow the same change and break the same commitments.
func sameCause(a, b *result.Unit) bool {
	return a.State == depgraph.Failed && len(a.SincePass) > 0 && slices.Equal(a.SincePass, b.SincePass) && slices.Equal(a.Breaks, b.Breaks)
}

// groups returns the units in a state. Neighbours of one check with the same reasons form one group, unless they failed.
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
	heading := p.heading(u, others)
	if u.Failure == nil {
		if reasons := p.Reasons(u.Reasons); len(reasons) > 0 {
			heading += "  " + strings.Join(reasons, "; ")
		}
		return heading + "\n"
	}
	var lines []string
	if u.State == depgraph.Errored {
		lines = p.Reasons(u.Reasons)
	}
	lines = append(lines, p.Evidence(u.Failure, detail)...)
	lines = append(lines, p.sincePass(u.SincePass)...)
	if len(u.Breaks) > 0 {
		verb := "holds up: "
		if u.State == depgraph.Failed {
			verb = "breaks: "
		}
		lines = append(lines, verb+JoinFirst(Map(u.Breaks, p.statement), p.few()))
	}
	return heading + "\n" + indented(lines)
}

func (p *Printer) heading(u *result.Unit, others int) string {
	s := p.label(u.State) + " " + p.line(u.Name())
	if u.Skipped() {
		s = p.label(depgraph.Skipped) + " " + p.line(u.Name())
	}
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
	if count := len(u.Receipt.SkippedCases()); count > 0 {
		s += fmt.Sprintf("  %d skipped within", count)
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
		if line = line[strings.LastIndexByte(line, '\r')+1:]; line != "" { // a progress bar overwrites its line
			lines = append(lines, line)
		}
	}
	// If no line near the end looks like an error, some earlier lines that do take the place of the first.
	end := lines[max(0, len(lines)-detail):]
	if i := slices.IndexFunc(lines, failtext.Matches); i >= 0 && !slices.ContainsFunc(end, failtext.Matches) {
		errorLines := slices.DeleteFunc(slices.Clone(lines[i:]), func(line string) bool { return !failtext.Matches(line) })
		errorLines = errorLines[:min(len(errorLines), (detail+1)/2)]
		end = append(errorLines, end[len(errorLines):]...)
	}
	return Map(end, func(line string) string { return "| " + p.line(line) })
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
	return []string{"changed since it passed: " + JoinFirst(inputs, p.few())}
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

// Reasons puts reasons into words, one phrase for each kind that lists inputs and one for each message.
func (p *Printer) Reasons(reasons []depgraph.Reason) []string {
	var phrases []string
	var kinds []depgraph.ReasonKind
	inputs := map[depgraph.ReasonKind][]string{}
	messages := 0
	for _, r := range reasons {
		if _, lists := listPhrase(r.Kind); lists {
			if inputs[r.Kind] == nil {
				kinds = append(kinds, r.Kind)
			}
			item := r.Input
			if r.Message != "" {
				item += " (" + r.Message + ")"
			}
			inputs[r.Kind] = append(inputs[r.Kind], p.line(item))
		} else if messages++; p.few() == 0 || messages <= p.few() {
			phrases = append(phrases, p.line(sentence(r)))
		} else if messages == p.few()+1 {
			phrases = append(phrases, "... and more")
		}
	}
	for _, kind := range kinds {
		phrase, _ := listPhrase(kind)
		phrases = append(phrases, strings.Replace(phrase, "%", JoinFirst(inputs[kind], p.few()), 1))
	}
	return phrases
}

// listPhrase returns the words for a kind of reason whose inputs are listed in place of the %.
func listPhrase(kind depgraph.ReasonKind) (string, bool) {
	switch kind {
	case depgraph.Changed, depgraph.Added, depgraph.Removed, depgraph.Needs:
		return string(kind) + ": %", true
	case depgraph.Moved:
		return "inputs changed while it ran: %; if the check writes them, list them in its outputs or in .gitignore; if they never stand still, set cache = false", true
	case depgraph.NotPassing:
		return "not passing: %", true
	case depgraph.NotCovered:
		return "its checks pass without looking at %; add a check that reads it, or has it in its inputs", true
	default:
		return "", false
	}
}

func sentence(r depgraph.Reason) string {
	switch r.Kind {
	case depgraph.NeverRan:
		return "no receipt yet"
	case depgraph.Forced:
		return "--force is set"
	case depgraph.Retried:
		return "it failed, and --retry is set"
	case depgraph.Unapproved:
		return r.Message + "; a reviewer accepts it with `revalidate approve " + ShellWord(r.Input) + "`"
	case depgraph.Uncached:
		return "it has cache = false"
	case depgraph.CutShort:
		return "no verdict: " + r.Message
	default:
		return r.Message
	}
}
