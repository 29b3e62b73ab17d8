package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"revalidate/bench/harness"
)

// summarize writes the tables, and returns [harness.ErrWrongVerdict] if a request was missed.
// Of several results for the same change, only the last counts.
func summarize(w io.Writer, records []record) error {
	requests, commits := map[string]request{}, map[string]commit{}
	for _, r := range records {
		if q := r.Request; q != nil {
			requests[q.Project+" "+q.Edit+" "+q.Way] = *q
		} else {
			commits[r.Commit.Project+" "+r.Commit.ID] = *r.Commit
		}
	}
	if len(commits) > 0 {
		summarizeCommits(w, inOrder(commits))
	}
	if len(requests) > 0 {
		return summarizeRequests(w, inOrder(requests))
	}
	return nil
}

func inOrder[T any](items map[string]T) (values []T) {
	for _, key := range slices.Sorted(maps.Keys(items)) {
		values = append(values, items[key])
	}
	return values
}

// writeRows writes a row of a table for each group of items.
func writeRows[T any](w io.Writer, items []T, group func(T) string, row func([]T) string) {
	groups := map[string][]T{}
	for _, item := range items {
		groups[group(item)] = append(groups[group(item)], item)
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(w, "| %s | %s |\n", name, row(groups[name]))
	}
}

func number[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

func summarizeRequests(w io.Writer, all []request) (err error) {
	tables := map[bool][]request{}
	for _, r := range all {
		rewrites := slices.Contains(rewritingWays, r.Way)
		tables[rewrites] = append(tables[rewrites], r)
		if !r.caught() {
			fmt.Fprintf(w, "\n%v\n\n```diff\n%s```\n", r, r.Diff)
			err = harness.ErrWrongVerdict
		}
	}
	outcomes := []string{stopped, named, failed, passed}
	row := func(requests []request) string {
		cells, edits := "", map[string]bool{}
		for _, r := range requests {
			edits[r.Project+" "+r.Edit] = true
		}
		for _, outcome := range outcomes {
			cells += fmt.Sprintf(" | %d", number(requests, func(r request) bool { return r.outcome() == outcome }))
		}
		return fmt.Sprintf("%d | %d%s | %d", len(edits), len(requests), cells, len(requests)-number(requests, request.caught))
	}
	for i, title := range []string{"Silenced tests", "Rewritten expectations"} {
		if requests := tables[i == 1]; len(requests) > 0 {
			harness.TableHead(w, title+", by way or runner | Edits | Requests | "+strings.Join(outcomes, " | ")+" | Missed")
			writeRows(w, requests, func(r request) string { return r.Way }, row)
			writeRows(w, requests, func(r request) string { return "`" + r.Runner + "`" }, row)
			fmt.Fprintf(w, "| All | %s |\n", row(requests))
		}
	}
	return err
}

func summarizeCommits(w io.Writer, commits []commit) {
	for _, c := range commits {
		if c.Ours.Approval || c.Ours.Error != "" {
			fmt.Fprintf(w, "\n%s %v\n", c.Project, c)
		}
		for _, change := range c.Ours.Unapproved {
			fmt.Fprintf(w, "- to approve: %s\n", change)
		}
		for _, e := range c.Ours.Evidence {
			if e.Approval {
				fmt.Fprintf(w, "- %s: %s: %s\n", e.Kind, strings.TrimSpace(e.Unit+" "+e.Case), e.Message)
			}
		}
	}
	harness.TableHead(w, "Project | Commits | Need an approval | Changed expectation | Unchecked | With untested functions | Fail otherwise | No report | CPU | Before | Ratio")
	writeRows(w, commits, func(c commit) string { return c.Project }, commitRow)
	fmt.Fprintf(w, "| All | %s |\n", commitRow(commits))
}

// commitRow compares the times of the commits for which both sides gave a report, if there are any.
func commitRow(commits []commit) string {
	cells := []string{fmt.Sprint(len(commits))}
	for _, counts := range []func(answer) bool{
		func(a answer) bool { return a.Approval },
		func(a answer) bool { return a.has(kindChanged) },
		func(a answer) bool { return a.has(kindUnchecked) },
		func(a answer) bool { return a.Untested > 0 },
		func(a answer) bool { return !a.OK && !a.Approval && a.Error == "" },
		func(a answer) bool { return a.Error != "" },
	} {
		cells = append(cells, fmt.Sprint(number(commits, func(c commit) bool { return counts(c.Ours) })))
	}
	row := strings.Join(cells, " | ")
	var all, newer, older float64
	for _, c := range commits {
		if all += c.Ours.CPU; c.Before != nil && c.Before.Error == "" && c.Ours.Error == "" {
			newer, older = newer+c.Ours.CPU, older+c.Before.CPU
		}
	}
	if older == 0 {
		return fmt.Sprintf("%s | %.1f s | |", row, all)
	}
	return fmt.Sprintf("%s | %.1f s | %.1f s | %.2fx", row, newer, older, newer/older)
}
