package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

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
