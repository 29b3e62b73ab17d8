package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/bench/harness"
)

const (
	stepFirst = "first run"
	stepNoOp  = "no-op"
	stepEdit  = "edit"
)

// A record is the result of one step, and one line of the output.
type record struct {
	Project string `json:"project"`
	Commit  string `json:"commit"`
	Mode    string `json:"mode"`
	Seed    uint64 `json:"seed"`
	Step    string `json:"step"`
	Number  int    `json:"number,omitempty"`
	Edit    *edit  `json:"edit,omitempty"`

	Plain harness.Cost `json:"plain"`
	Ours  harness.Cost `json:"ours"`
	// Peer is the cost of another tool that picks tests, and PeerRan counts those that it ran.
	Peer    harness.Cost `json:"peer,omitzero"`
	PeerRan int          `json:"peer_ran,omitempty"`
	// Load is the machine's load average over the last minute, where the system tells.
	Load float64 `json:"load"`
	// Ran counts the tests that revalidate ran, out of Tests.
	Ran   int `json:"ran"`
	Tests int `json:"tests"`
	comparison
	// Disagree means that, in a timed run, one side passed as a whole and the other did not.
	Disagree bool `json:"disagree,omitempty"`
	// Started lists the programs that a no-op was seen to start, beginning with revalidate itself.
	Started []string `json:"started,omitempty"`
}

func (r record) wrong() bool { return len(r.Misses) > 0 || len(r.Alarms) > 0 || r.Disagree }

func (r record) String() string {
	what := r.Step
	if r.Edit != nil {
		what = fmt.Sprintf("edit %d, %v", r.Number, r.Edit)
	}
	what += fmt.Sprintf("; plain %.1fs, %d failed; ours %.1fs, ran %d of %d", r.Plain.Wall, r.Failed, r.Ours.Wall, r.Ran, r.Tests)
	if r.Peer.Wall > 0 {
		what += fmt.Sprintf("; peer %.1fs, ran %d", r.Peer.Wall, r.PeerRan)
	}
	if len(r.Misses) > 0 {
		what += fmt.Sprintf("; MISSED %+v", r.Misses)
	}
	if len(r.Alarms) > 0 {
		what += fmt.Sprintf("; FALSE ALARM %q", r.Alarms)
	}
	if r.Disagree {
		what += "; THE SIDES DISAGREE"
	}
	return what
}

func (b *bench) save(r record) {
	r.Project, r.Commit, r.Mode, r.Seed, r.Tests = filepath.Base(b.checkout), b.commit, b.mode, b.seed, len(b.tests)
	if text, err := os.ReadFile("/proc/loadavg"); err == nil {
		_, _ = fmt.Sscan(string(text), &r.Load)
	}
	b.records = append(b.records, r)
	fmt.Fprintln(os.Stderr, r)
	if b.out != "" {
		f := harness.Must(os.OpenFile(b.out, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
		harness.Check(errors.Join(json.NewEncoder(f).Encode(r), f.Close()))
	}
}

// readRecords leaves out a last line that was cut short.
func readRecords(files []string) (records []record) {
	for _, file := range files {
		lines := bytes.Split(harness.Must(os.ReadFile(file)), []byte("\n"))
		for i, line := range lines[:len(lines)-1] {
			var r record
			if err := json.Unmarshal(line, &r); err != nil || r.Step == "" || r.Step == stepEdit && r.Edit == nil {
				harness.Failf("%s:%d: not a result; give a file that -out wrote", file, i+1)
			}
			records = append(records, r)
		}
	}
	return records
}

// summarize writes Markdown tables, and returns harness.ErrWrongVerdict if there was one.
func summarize(w io.Writer, records []record) error {
	projects, classes, all, speed, peers := groups{}, groups{}, groups{}, groups{}, groups{}
	for _, r := range records {
		project := strings.TrimSpace(r.Project + " " + r.Commit)
		switch {
		case r.Mode == "speed" && r.Edit != nil:
			speed.add(project+" | "+r.Edit.Class, r)
			if r.Peer.Wall > 0 {
				peers.add(project+" | "+r.Edit.Class, r)
			}
		case r.Mode == "speed":
			speed.add(project+" | "+r.Step, r)
		case r.Edit != nil:
			projects.add(project, r)
			classes.add(r.Edit.Class, r)
			all.add("All", r)
		}
	}
	table(w, "Project or class | Edits | Breaking | Failing tests | Missed | False alarms | Flaky | Edits cut short | Tests rerun", safetyRow, projects, classes, all)
	table(w, "Project | Step | Runs | Plain, median s | Ours, median s | Speed-up: median | total | worst | CPU speed-up: median | total | worst | Load", speedRow, speed)
	table(w, "Project | Step | Runs | Peer, median s | Peer against ours: median | total | worst | Run by the peer | by us | Edits where we ran more", peerRow, peers)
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

// groups has the records for each row of a table, by the row's name.
type groups map[string][]record

func (g groups) add(name string, r record) { g[name] = append(g[name], r) }

// table writes for each group its name, its size and the cells that row returns. It writes nothing without groups.
func table(w io.Writer, header string, row func([]record) string, sections ...groups) {
	if len(sections[0]) > 0 {
		fmt.Fprintf(w, "\n| %s |\n|%s\n", header, strings.Repeat("---|", strings.Count(header, "|")+1))
	}
	for _, g := range sections {
		for _, name := range slices.Sorted(maps.Keys(g)) {
			fmt.Fprintf(w, "| %s | %d | %s |\n", name, len(g[name]), row(g[name]))
		}
	}
}

func safetyRow(records []record) string {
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
	return fmt.Sprintf("%d | %d | %d | %d | %d | %d | %.0f%%", breaking, failing, missed, alarms, flaky, cut, 100*float64(ran)/float64(tests))
}

func speedRow(records []record) string {
	var plain, ours, plainCPU, ourCPU, load []float64
	for _, r := range records {
		plain, ours = append(plain, r.Plain.Wall), append(ours, r.Ours.Wall)
		plainCPU, ourCPU = append(plainCPU, r.Plain.CPU), append(ourCPU, r.Ours.CPU)
		load = append(load, r.Load)
	}
	return fmt.Sprintf("%.2f | %.2f | %s | %s | %.1f", median(plain), median(ours), speedUps(plain, ours), speedUps(plainCPU, ourCPU), median(load))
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

// peerRow compares with another tool that picks tests.
func peerRow(records []record) string {
	var peer, ours []float64
	var theirTests, ourTests, more int
	for _, r := range records {
		peer, ours = append(peer, r.Peer.Wall), append(ours, r.Ours.Wall)
		theirTests, ourTests, more = theirTests+r.PeerRan, ourTests+r.Ran, more+min(1, max(0, r.Ran-r.PeerRan))
	}
	return fmt.Sprintf("%.2f | %s | %d | %d | %d", median(peer), speedUps(peer, ours), theirTests, ourTests, more)
}
