package harness

import (
	"fmt"
	"io"
	"maps"
	"slices"
)

// A Trial is the comparison of verdicts after one change.
type Trial struct {
	Project string `json:"project"`
	// Kind is what trials are summed by, and Change tells this one from the others of its project.
	Kind   string `json:"kind"`
	Change string `json:"change"`
	// Outside means that the change is known to lie outside function bodies.
	Outside bool `json:"outside,omitempty"`
	Comparison
}

func (t Trial) String() string {
	ours := "revalidate not run"
	if t.Tests > 0 {
		ours = fmt.Sprintf("we ran %d of %d", t.Ran, t.Tests)
	}
	return fmt.Sprintf("%s, %s, %s: %d failed, %s", t.Project, t.Kind, t.Change, t.Failed, ours) +
		named(fmt.Sprintf("MISSED (%d not run)", t.Reused), t.Missed) + named("FALSE ALARM", t.Alarms) +
		named("PASSED ONLY ON A RETRY", t.Retried) + named("flaky", t.Flaky)
}

// Keep prints a trial and saves it. It returns the trial with the project's name.
func (p *Project) Keep(t Trial) Trial {
	t.Project = p.Name()
	fmt.Println(t)
	p.Save(Record{Trial: &t})
	return t
}

// SummarizeTrials writes a table by project and by kind, and returns [ErrWrongVerdict] if there was one.
// Of several trials of the same change, only the last counts.
func SummarizeTrials(w io.Writer, trials []Trial) (err error) {
	if len(trials) == 0 {
		return nil
	}
	latest := map[string]Trial{}
	for _, t := range trials {
		latest[t.Project+" "+t.Change] = t
	}
	projects, kinds, totals := map[string][]Trial{}, map[string][]Trial{}, map[string][]Trial{}
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		t := latest[key]
		projects[t.Project], kinds[t.Kind], totals["All"] = append(projects[t.Project], t), append(kinds[t.Kind], t), append(totals["All"], t)
		if t.Outside {
			totals["Outside function bodies"] = append(totals["Outside function bodies"], t)
		}
		if len(t.Missed)+len(t.Alarms) > 0 {
			fmt.Fprintf(w, "\n%v\n", t)
			err = ErrWrongVerdict
		}
	}
	TableHead(w, "Project or kind | Changes | Breaking | Failing tests | Missed | False alarms | Passed on a retry | Flaky | Cut short | Tests rerun")
	for _, section := range []map[string][]Trial{projects, kinds, totals} {
		for _, name := range slices.Sorted(maps.Keys(section)) {
			fmt.Fprintf(w, "| %s | %s |\n", name, trialRow(section[name]))
		}
	}
	return err
}

func trialRow(trials []Trial) string {
	var breaking, failing, missed, alarms, retried, flaky, cut, ran, tests int
	for _, t := range trials {
		breaking += min(t.Failed, 1)
		failing += t.Failed
		missed += len(t.Missed)
		alarms += len(t.Alarms)
		retried += len(t.Retried)
		flaky += len(t.Flaky)
		cut += min(t.Unfinished, 1)
		ran += t.Ran
		tests += t.Tests
	}
	return fmt.Sprintf("%d | %d | %d | %d | %d | %d | %d | %d | %d%%", len(trials), breaking, failing, missed, alarms, retried, flaky, cut, 100*ran/max(tests, 1))
}
