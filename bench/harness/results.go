package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// A Record is one line of a file of results. It has one of its fields.
type Record struct {
	Trial *Trial `json:"trial,omitempty"`
	Step  *Step  `json:"step,omitempty"`
}

// Save appends a record to the file that -out names, so that a run which is cut short still gives figures.
func (p *Project) Save(record any) {
	if p.Out != "" {
		f := Must(os.OpenFile(p.Out, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
		Check(errors.Join(json.NewEncoder(f).Encode(record), f.Close()))
	}
}

// ReadRecords reads files that -out wrote. It leaves out a last line that was cut short.
func ReadRecords[R comparable](files ...string) (records []R) {
	for _, file := range files {
		lines := bytes.Split(Must(os.ReadFile(file)), []byte("\n"))
		for i, line := range lines[:len(lines)-1] {
			var r, empty R
			if json.Unmarshal(line, &r) != nil || r == empty {
				Failf("%s:%d: not a result; give a file that -out wrote", file, i+1)
			}
			records = append(records, r)
		}
	}
	return records
}

// ReadResults reads files of [Record] lines.
func ReadResults(files ...string) (trials []Trial, steps []Step) {
	for _, r := range ReadRecords[Record](files...) {
		if r.Trial != nil {
			trials = append(trials, *r.Trial)
		} else {
			steps = append(steps, *r.Step)
		}
	}
	return trials, steps
}

// Summarize prints the tables for files that -out wrote.
func Summarize(files []string) {
	if len(files) == 0 {
		Failf("give the files that -out wrote, after the flags")
	}
	trials, steps := ReadResults(files...)
	Check(errors.Join(SummarizeTrials(os.Stdout, trials), SummarizeSteps(os.Stdout, steps)))
}

// TableHead begins a Markdown table.
func TableHead(w io.Writer, columns string) {
	fmt.Fprintf(w, "\n| %s |\n|%s\n", columns, strings.Repeat("---|", strings.Count(columns, "|")+1))
}

// named describes a list of tests for the end of a line, or is empty if there are none.
func named(label string, tests []string) string {
	const most = 10
	if len(tests) == 0 {
		return ""
	} else if len(tests) > most {
		return fmt.Sprintf("; %s %q and %d more", label, tests[:most], len(tests)-most)
	}
	return fmt.Sprintf("; %s %q", label, tests)
}
