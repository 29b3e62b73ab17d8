package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/config/approvals"
	"revalidate/internal/result"
)

// summaryLine is the last line: the counts, what was left out, and the next command.
func (p *Printer) summaryLine(r *result.Result) string {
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
	ran, reused, skippedCases, elsewhere, manual := 0, 0, 0, 0, ""
	var flaky []string
	for i := range r.Units {
		u := &r.Units[i]
		if u.LeftOut {
			if kind := u.Reasons[0].Kind; kind == depgraph.OtherShard {
				elsewhere++
			} else if kind == depgraph.Manual {
				manual = u.Check
			}
			continue
		}
		state := u.Shown()
		if u.Receipt != nil {
			skippedCases += len(u.Receipt.SkippedCases())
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
	states[depgraph.Skipped] += skippedCases
	for _, state := range []depgraph.State{depgraph.Skipped, depgraph.Unaffected, depgraph.Waived} {
		if states[state] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", states[state], state))
		}
	}
	s := strings.Join(counts, ", ")
	switch {
	case r.Interrupted:
		s = p.paint(depgraph.Stale, "interrupted") + ": " + s
	case r.Empty() && len(r.Unapproved) == 0:
		if manual != "" {
			next = "revalidate run " + ShellWord(manual)
		}
		return p.NothingToCheck(r), next
	default:
		s = p.okPrefix(r.OK()) + s
	}
	commitments, open := map[depgraph.State]int{}, ""
	for _, c := range slices.Backward(r.Commitments) {
		if commitments[c.State]++; c.Open() {
			open = c.Name
		}
	}
	if len(r.Commitments) > 0 {
		s += fmt.Sprintf("; %d of %s verified", commitments[depgraph.Verified], Count(len(r.Commitments), "commitment"))
	}
	for _, state := range []depgraph.State{depgraph.Unaffected, depgraph.Waived} {
		if commitments[state] > 0 {
			s += fmt.Sprintf(", %d %s", commitments[state], state)
		}
	}
	if counts := remarkCounts(r); len(counts) > 0 {
		s += "; " + strings.Join(counts, ", ")
	}
	if r.Gate != nil && r.Gate.Base != "" {
		s += fmt.Sprintf("; base %.12s", r.Gate.Base)
	}
	if len(flaky) > 0 {
		s += "; flaky: " + JoinFirst(flaky, p.few())
	}
	if r.Shard.Count > 0 {
		s += fmt.Sprintf("; shard %s, which leaves %d to the others", r.Shard, elsewhere)
	} else if len(r.LeftOut) > 0 {
		s += "; left out: " + p.line(JoinFirst(r.LeftOut, p.few()))
	}
	switch failed, errored := first[depgraph.Failed], first[depgraph.Errored]; {
	case failed != nil:
		next = "revalidate log " + ShellWord(failed.Check)
	case errored != nil && len(errored.Log) > 0:
		next = "revalidate log " + ShellWord(errored.Check)
	case first[depgraph.Stale] != nil:
		next = "revalidate run"
	case manual != "" && !r.OK() && errored == nil:
		next = "revalidate run " + ShellWord(manual)
	case open != "" && errored == nil:
		next = "revalidate why " + ShellWord(open)
	}
	return s, next
}

// NothingToCheck says why a result is empty and what to do about it, or returns "" if it is not empty.
func (p *Printer) NothingToCheck(r *result.Result) string {
	switch {
	case !r.Empty():
		return ""
	case len(r.LeftOut) == 0:
		return "nothing to check: " + config.FileName + " declares no checks; add one, such as [checks.tests] with run = \"make test\""
	}
	return "nothing to check: name a manual check, or skip fewer; left out: " + p.line(JoinFirst(r.LeftOut, p.few()))
}

// baseLine says why the gate has no merge base, if it looked for one.
func (p *Printer) baseLine(g *result.Gate) string {
	if g == nil || g.Warning == "" {
		return ""
	}
	return p.paint(depgraph.Stale, "NO BASE") + " " + Plain(g.Warning) + "\n"
}

// weakeningAdvice is the command that accepts a weakening.
func weakeningAdvice(w depgraph.Weakening) string { return "revalidate approve " + ShellWord(w.Name) }

func (p *Printer) weakeningBlock(w depgraph.Weakening) string {
	return p.paint(depgraph.Failed, "UNAPPROVED") + " " + p.line(w.String()) + "\n  undo it, or have a reviewer run: " + p.line(weakeningAdvice(w)) + "\n"
}

// decisionLines has a line for each waiver in force and each new approval.
func decisionLines(r *result.Result) []string {
	waivers := Map(r.Waivers, func(w depgraph.Waiver) string { return "WAIVED " + w.String() })
	return append(waivers, Map(r.Approvals, func(a depgraph.Approval) string { return "APPROVED " + a.String() })...)
}

// decisions returns those lines, within a quarter of the report.
func (p *Printer) decisions(r *result.Result) string {
	var b strings.Builder
	if omitted := p.writeUntil(&b, Map(decisionLines(r), p.line), p.MaxBytes/4); omitted > 0 {
		fmt.Fprintf(&b, "... and %d more decisions in %s\n", omitted, approvals.FileName)
	}
	return b.String()
}

// timeSaved is what the units that were reused took when they ran.
func timeSaved(r *result.Result) (saved time.Duration) {
	for i := range r.Units {
		if u := &r.Units[i]; u.Receipt != nil && !u.Ran {
			saved += u.Duration
		}
	}
	return saved
}
