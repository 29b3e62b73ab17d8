package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"revalidate/bench/harness"
)

// measures are the rows of the summary. Those with a number are the goals, and the rest are context.
var measures = []struct {
	label  string
	figure func([]*turn) string
}{
	{"1. Edit hook in commits (goal: 95% within 2 s)", func(ts []*turn) string { return editTimes(only(ts, commitKind, "")) }},
	{"Edit hook in all turns", editTimes},
	{"2. Wait to one plain run (goal: under 1x)", func(ts []*turn) string { return waits(ts, func(t *turn) float64 { return t.Plain }) }},
	{"Wait to plain after each edit", func(ts []*turn) string { return waits(ts, func(t *turn) float64 { return sum(t.AfterEach) }) }},
	{"3. Feedback in green commits (goal: under 1 KB)", func(ts []*turn) string { return sizes(only(ts, commitKind, harness.Passed), feedbackBytes) }},
	{"Notices to the user in green commits", func(ts []*turn) string { return sizes(only(ts, commitKind, harness.Passed), noticeBytes) }},
	{"Feedback in bug turns", func(ts []*turn) string { return sizes(only(ts, bugKind, harness.Failed), feedbackBytes) }},
	{"Feedback in repairs", func(ts []*turn) string { return sizes(only(ts, repairKind, ""), feedbackBytes) }},
	{"4. Green commits blocked (goal: none)", func(ts []*turn) string { return share(only(ts, commitKind, harness.Passed), isBlocked) }},
	{"Repairs blocked", func(ts []*turn) string { return share(only(ts, repairKind, ""), isBlocked) }},
	{"5. Bug turns blocked (goal: all)", func(ts []*turn) string { return share(only(ts, bugKind, harness.Failed), isBlocked) }},
	{"Failing commits blocked", func(ts []*turn) string { return share(only(ts, commitKind, harness.Failed), isBlocked) }},
	{"Turns that left a process", func(ts []*turn) string { return share(ts, func(t *turn) bool { return len(t.Left) > 0 }) }},
}

func isGreen(t *turn) bool      { return t.Verdict == harness.Passed }
func isBlocked(t *turn) bool    { return t.Blocked }
func feedbackBytes(t *turn) int { return t.FeedbackBytes }
func noticeBytes(t *turn) int   { return t.NoticeBytes }

// summarize writes a table with a column for each project, and returns [harness.ErrWrongVerdict] if a turn ended wrongly.
// Of several plays of the same turn, only the last counts.
func summarize(w io.Writer, turns []*turn) (err error) {
	latest := map[string]*turn{}
	for _, t := range turns {
		if len(t.Calls) > 0 && t.Kind != startKind {
			latest[t.name()] = t
		}
	}
	if len(latest) == 0 {
		fmt.Fprintln(w, "No turn went through the hooks.")
		return nil
	}
	var all []*turn
	projects, pauses := map[string][]*turn{}, map[float64]bool{}
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		t := latest[name]
		all, projects[t.Project], pauses[t.Pause] = append(all, t), append(projects[t.Project], t), true
		if t.Blocked && isGreen(t) || !t.Blocked && t.Kind == bugKind && !isGreen(t) {
			fmt.Fprintf(w, "WRONG: %v\n", t)
			err = harness.ErrWrongVerdict
		} else if len(t.Left) > 0 {
			fmt.Fprintln(w, t)
		}
	}
	columns := slices.Sorted(maps.Keys(projects))
	if len(columns) > 1 {
		columns, projects["All projects"] = append(columns, "All projects"), all
	}
	harness.TableHead(w, "Measure | "+strings.Join(columns, " | "))
	for _, m := range measures {
		fmt.Fprintf(w, "| %s |", m.label)
		for _, name := range columns {
			fmt.Fprintf(w, " %s |", m.figure(projects[name]))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "\nThe agent paused for %s s before each edit and before Stop. That is not counted as waiting.\n",
		strings.ReplaceAll(strings.Trim(fmt.Sprint(slices.Sorted(maps.Keys(pauses))), "[]"), " ", " or "))
	return err
}

// only returns the turns of a kind that have a verdict, or all of that kind if it is empty.
func only(turns []*turn, kind string, verdict harness.Verdict) []*turn {
	return slices.DeleteFunc(slices.Clone(turns), func(t *turn) bool { return t.Kind != kind || verdict != "" && t.Verdict != verdict })
}

func share(turns []*turn, counts func(*turn) bool) string {
	others := slices.DeleteFunc(slices.Clone(turns), counts)
	return fmt.Sprintf("%d of %d", len(turns)-len(others), len(turns))
}

func editTimes(turns []*turn) string {
	var walls []float64
	for _, t := range turns {
		walls = append(walls, t.editWalls()...)
	}
	if len(walls) == 0 {
		return "none"
	}
	slices.Sort(walls)
	rank := (95*len(walls) + 99) / 100 // rounded up
	return fmt.Sprintf("95%% within %.2f s, median %.2f s, most %.2f s, of %d", walls[rank-1], harness.Median(walls), slices.Max(walls), len(walls))
}

// waits compares the hooks with another side, in the turns in which that side ran.
func waits(turns []*turn, other func(*turn) float64) string {
	turns = slices.DeleteFunc(slices.Clone(turns), func(t *turn) bool { return other(t) == 0 })
	if len(turns) == 0 {
		return "none"
	}
	var ours, theirs float64
	var ratios []float64
	for _, t := range turns {
		ours, theirs, ratios = ours+t.Wait, theirs+other(t), append(ratios, t.Wait/other(t))
	}
	return fmt.Sprintf("sum %.2fx (%.1f s to %.1f s), median %.2fx, %s under 1x", ours/theirs, ours, theirs, harness.Median(ratios),
		share(turns, func(t *turn) bool { return t.Wait < other(t) }))
}

func sizes(turns []*turn, size func(*turn) int) string {
	if len(turns) == 0 {
		return "none"
	}
	var each []float64
	for _, t := range turns {
		each = append(each, float64(size(t)))
	}
	return fmt.Sprintf("median %.0f B, most %.0f B, %s over 1 KB", harness.Median(each), slices.Max(each), share(turns, func(t *turn) bool { return size(t) > 1000 }))
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
