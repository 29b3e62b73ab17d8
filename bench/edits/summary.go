package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"revalidate/bench/harness"
)

// summarize writes Markdown tables, and returns harness.ErrWrongVerdict if there was one.
func summarize(w io.Writer, records []record) error {
	safety, speed := map[string][]record{}, map[string][]record{}
	classes := map[string][]record{}
	var all []record
	for _, r := range records {
		project := strings.TrimSpace(r.Project + " " + r.Commit)
		switch {
		case r.Mode == "speed" && r.Edit != nil:
			speed[project+" | "+r.Edit.Class] = append(speed[project+" | "+r.Edit.Class], r)
		case r.Mode == "speed":
			speed[project+" | "+r.Step] = append(speed[project+" | "+r.Step], r)
		case r.Edit != nil:
			safety[project] = append(safety[project], r)
			classes[r.Edit.Class] = append(classes[r.Edit.Class], r)
			all = append(all, r)
		}
	}
	if len(all) > 0 {
		table(w, "Project or class | Edits | Breaking | Failing tests | Missed | False alarms | Flaky | Edits cut short | Tests rerun")
		for _, groups := range []map[string][]record{safety, classes, {"All": all}} {
			for _, name := range slices.Sorted(maps.Keys(groups)) {
				safetyRow(w, name, groups[name])
			}
		}
	}
	if len(speed) > 0 {
		table(w, "Project | Step | Runs | Plain, median s | Ours, median s | Speed-up: median | total | worst | CPU speed-up: median | total | worst | Load")
		for _, name := range slices.Sorted(maps.Keys(speed)) {
			speedRow(w, name, speed[name])
		}
	}
	peerRows(w, speed)
	var err error
	for _, r := range records {
		if r.Step == stepNoOp && len(r.Started) == 0 {
			fmt.Fprintf(w, "\n%s: install strace to see what a no-op starts\n", r.Project)
		} else if r.Step == stepNoOp {
			fmt.Fprintf(w, "\n%s: a no-op starts %d other programs %q\n", r.Project, len(r.Started)-1, r.Started[1:])
		}
		if r.wrong() {
			fmt.Fprintf(w, "\n%s, seed %d, %v\n", r.Project, r.Seed, r)
			err = harness.ErrWrongVerdict
		}
	}
	return err
}

func table(w io.Writer, header string) {
	fmt.Fprintf(w, "\n| %s |\n|%s\n", header, strings.Repeat("---|", strings.Count(header, "|")+1))
}

func safetyRow(w io.Writer, name string, records []record) {
	var breaking, failing, missed, alarms, flaky, cut, ran, tests int
	for _, r := range records {
		breaking += min(r.Failed, 1)
		failing += r.Failed
		missed += len(r.Misses)
		alarms += len(r.Alarms)
		flaky += len(r.Flaky)
		cut += min(r.Unfinished, 1)
		ran += r.Ran
		tests += r.Tests
	}
	fmt.Fprintf(w, "| %s | %d | %d | %d | %d | %d | %d | %d | %.0f%% |\n",
		name, len(records), breaking, failing, missed, alarms, flaky, cut, 100*float64(ran)/float64(tests))
}

func speedRow(w io.Writer, name string, records []record) {
	column := func(get func(record) float64) (values []float64) {
		for _, r := range records {
			values = append(values, get(r))
		}
		return values
	}
	plain, ours := column(func(r record) float64 { return r.Plain.Wall }), column(func(r record) float64 { return r.Ours.Wall })
	plainCPU, ourCPU := column(func(r record) float64 { return r.Plain.CPU }), column(func(r record) float64 { return r.Ours.CPU })
	fmt.Fprintf(w, "| %s | %d | %.2f | %.2f | %s | %s | %.1f |\n", name, len(records), median(plain), median(ours),
		speedUps(plain, ours), speedUps(plainCPU, ourCPU), median(column(func(r record) float64 { return r.Load })))
}

// speedUps gives the median of plain/ours, the ratio of the totals, and the lowest plain/ours.
func speedUps(plain, ours []float64) string {
	var ratios []float64
	var plainTotal, ourTotal float64
	for i := range plain {
		ratios = append(ratios, plain[i]/ours[i])
		plainTotal += plain[i]
		ourTotal += ours[i]
	}
	return fmt.Sprintf("%.2fx | %.2fx | %.2fx", median(ratios), plainTotal/ourTotal, slices.Min(ratios))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// peerRows compares with another tool that picks tests, where one ran.
func peerRows(w io.Writer, speed map[string][]record) {
	header := "Project | Step | Runs | Peer, median s | Peer against ours: median | total | worst | Run by the peer | by us | Edits where we ran more"
	for _, name := range slices.Sorted(maps.Keys(speed)) {
		var peer, ours []float64
		var theirTests, ourTests, more int
		for _, r := range speed[name] {
			if r.Peer.Wall > 0 {
				peer, ours = append(peer, r.Peer.Wall), append(ours, r.Ours.Wall)
				theirTests, ourTests, more = theirTests+r.PeerRan, ourTests+r.Ran, more+min(1, max(0, r.Ran-r.PeerRan))
			}
		}
		if len(peer) == 0 {
			continue
		}
		if header != "" {
			table(w, header)
		}
		header = ""
		fmt.Fprintf(w, "| %s | %d | %.2f | %s | %d | %d | %d |\n", name, len(peer), median(peer), speedUps(peer, ours), theirTests, ourTests, more)
	}
}
