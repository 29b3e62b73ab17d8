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
