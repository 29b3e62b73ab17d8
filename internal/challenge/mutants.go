package challenge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/evidence"
	"revalidate/internal/region"
	"revalidate/internal/result"
	"revalidate/internal/testindex"
)

// mutant is one damage to a changed line, with the tests that could notice it.
type mutant struct {
	region.Mutant
	file, address string
	original      []byte
	tests         []*depgraph.Receipt
	// turn counts the mutants of its region that come before it.
	turn int
}

// mutantsOf returns those of a change, with the regions taking turns so that a short budget reaches them all.
// It adds the changed functions that no test executes to the report.
func mutantsOf(e *engine.Engine, s *engine.State, change evidence.Request, report *result.Mutation) (mutants []mutant) {
	functions, files := evidence.ChangedFunctions(e, s, change)
	view, testsOf, turns := s.Snapshot.Files(), map[string][]*depgraph.Receipt{}, map[string]int{}
	for _, f := range functions {
		if testsOf[f.Address()] = f.ExecutedBy; len(f.ExecutedBy) == 0 {
			report.Untested = append(report.Untested, f.Address())
		}
	}
	for _, file := range files {
		was, _ := change.Edits[slices.IndexFunc(change.Edits, func(e testindex.Edit) bool { return e.Path == file })].Was() // then all its lines are new
		original, _ := view.Content(file)
		doc, changed := region.Open(file, original), changedLines(was, original)
		for _, m := range doc.Mutants(func(line int) bool { return changed[line] }) {
			at, _ := doc.At(m.Line)
			address := depgraph.Input{Name: file, Selector: strings.TrimSuffix(at.Selector, ":own")}.Address()
			// A function that is not among the changed ones has only moved, or has other comments or types.
			if _, known := testsOf[address]; !known && (at.Kind == "variable" || at.Kind == "constant") {
				testsOf[address] = reaching(s, file, address)
			}
			if len(testsOf[address]) > 0 {
				mutants = append(mutants, mutant{m, file, address, original, testsOf[address], turns[address]})
				turns[address]++
			}
		}
	}
	slices.SortStableFunc(mutants, func(a, b mutant) int { return cmp.Compare(a.turn, b.turn) })
	return mutants
}

// reaching returns the passes of the tests that rest on a region.
func reaching(s *engine.State, file, address string) (passes []*depgraph.Receipt) {
	change := []depgraph.Change{{Path: file, Kind: depgraph.Changed, Regions: []depgraph.Reason{{Kind: depgraph.Changed, Input: address}}}}
	impact := s.ImpactOf(change)
	for plan := range s.Plan.All() {
		_, isTester := s.Snapshot.Source.Project.Checks[plan.Name].Suite()
		for i := range plan.Units {
			if u := &plan.Units[i]; isTester && !u.Auxiliary && u.State() == depgraph.Passed && !u.Skipped() && impact.Unit(plan, u).Touched() {
				passes = append(passes, u.Decision.Receipt)
			}
		}
	}
	return passes
}

// diffLines returns the lines of a unified diff of two files' texts, after its heading.
func diffLines(before, after []byte) []string {
	text := func(data []byte) []byte {
		decoded, _ := region.Decode(data) // what is no text has no lines to damage
		return []byte(strings.ReplaceAll(string(decoded), "\r\n", "\n"))
	}
	lines := strings.Split(strings.TrimSuffix(string(diff.Diff("a", text(before), "b", text(after))), "\n"), "\n")
	return lines[min(3, len(lines)):]
}

// changedLines returns the numbers of the lines that a file has and an earlier version did not.
func changedLines(before, after []byte) map[int]bool {
	changed, next := map[int]bool{}, 0
	for _, line := range diffLines(before, after) {
		switch line[0] {
		case '@':
			_, _ = fmt.Sscanf(line[strings.IndexByte(line, '+'):], "+%d", &next) // every heading has it
		case '+':
			changed[next] = true
			next++
		case ' ':
			next++
		}
	}
	return changed
}

// smallDiff returns just the lines that a damage takes out and puts in.
func smallDiff(before, after []byte) string {
	return strings.Join(slices.DeleteFunc(diffLines(before, after), func(line string) bool { return line[0] != '-' && line[0] != '+' }), "\n")
}
