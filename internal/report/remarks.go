package report

import (
	"fmt"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/result"
)

// named returns the remarks that are only named. The others are reported as unapproved changes.
func named(r *result.Result) []depgraph.Remark {
	return slices.DeleteFunc(slices.Clone(r.Remarks), func(m depgraph.Remark) bool { return m.NeedsApproval })
}

func (p *Printer) remarkBlock(m depgraph.Remark) string {
	return p.paint(depgraph.Stale, strings.ToUpper(string(m.Kind))) + " " + p.line(m.Name()) + "\n  " + p.line(m.Message) + "\n"
}

const notExecuted = "no passing test executed"

func addresses(untested []result.Untested) []string {
	return Map(untested, func(u result.Untested) string { return u.Address })
}

func (p *Printer) untestedBlock(r *result.Result) string {
	state, advice := depgraph.Stale, ""
	if r.FailsAsUntested() {
		state, advice = depgraph.Failed, "  add a test, or have a reviewer run: revalidate approve "+p.line(ShellWord(r.Untested[0].Address))+"\n"
	}
	return fmt.Sprintf("%s %s %s\n  %s\n%s", p.paint(state, "UNTESTED"), notExecuted, Count(len(r.Untested), "changed function"),
		JoinFirst(Map(addresses(r.Untested), p.line), 3*p.few()), advice)
}

// remarkCounts returns how many remarks of each kind are only named, as in "2 changed expectations", and how many functions are untested.
func remarkCounts(r *result.Result) (counts []string) {
	nouns := map[depgraph.RemarkKind]string{
		depgraph.Silenced: "approved silencing", depgraph.ChangedExpectation: "changed expectation", depgraph.RemovedTest: "removed test",
		depgraph.SkippedTest: "newly skipped test", depgraph.Unchecked: "unchecked change", depgraph.Suppression: "new suppression",
	}
	var order []string
	count := map[string]int{}
	for _, m := range named(r) {
		noun, known := nouns[m.Kind]
		if !known {
			noun = "spec problem"
		}
		if count[noun]++; count[noun] == 1 {
			order = append(order, noun)
		}
	}
	counts = Map(order, func(noun string) string { return Count(count[noun], noun) })
	if len(r.Untested) > 0 {
		counts = append(counts, Count(len(r.Untested), "untested function"))
	}
	return counts
}

// Mutation writes the damage to changed lines that no test noticed.
func (p *Printer) Mutation(m *result.Mutation) error {
	fields := object{
		{"ok", m.OK()}, {"base", m.Base}, {"noticed", m.Noticed}, {"untried", m.Untried}, {"untested", m.Untested}, {"survivors", Map(m.Survivors, func(s result.Survivor) object {
			return object{{"address", s.Address}, {"file", s.File}, {"line", s.Line}, {"damage", s.What}, {"diff", s.Diff}, {"tests", s.Tests}}
		})},
	}
	return p.print(fields, func(b *strings.Builder) {
		entries := Map(m.Survivors, func(s result.Survivor) string {
			return fmt.Sprintf("%s %s  %s  (%s)\n%s", p.paint(depgraph.Failed, "UNNOTICED"), position(s.File, s.Line, 0), p.line(s.Address), Count(s.Tests, "test"),
				indented(Map(strings.Split(s.Diff, "\n"), p.line)))
		})
		for _, address := range m.Untested {
			entries = append(entries, fmt.Sprintf("%s %s  %s it\n", p.paint(depgraph.Failed, "UNTESTED"), p.line(address), notExecuted))
		}
		p.asManyAsFit(b, entries, p.MaxBytes-200)
		if tried := m.Noticed + len(m.Survivors); tried+m.Untried == 0 {
			fmt.Fprintf(b, "%sno changed line that a test executes can be damaged", p.okPrefix(m.OK()))
		} else {
			fmt.Fprintf(b, "%sthe tests noticed %d of %s to changed lines", p.okPrefix(m.OK()), m.Noticed, Count(tried, "damage"))
		}
		if m.Untried > 0 {
			fmt.Fprintf(b, "; %d more did not fit in --budget", m.Untried)
		}
		fmt.Fprintf(b, "; base %.12s\n", m.Base)
	})
}
