package main

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"revalidate/bench/harness"
)

// A commit is what the gate said about a real change.
type commit struct {
	Project string `json:"project"`
	ID      string `json:"id"`
	Ours    answer `json:"ours"`
	// Before is the answer of the binary that -before names, if any.
	Before *answer `json:"before,omitempty"`
}

func (c commit) String() string {
	if c.Before == nil {
		return fmt.Sprintf("%s: %v", c.ID, c.Ours)
	}
	return fmt.Sprintf("%s: %v | before: %v", c.ID, c.Ours, c.Before)
}

// gateCommits takes each commit through the gate, on each side. The sides take turns in going first.
func gateCommits(commits []harness.Commit) {
	sides := []*harness.Copy{project.NewCopy("newer")}
	if *before != "" {
		older := *project
		older.Binary = harness.Must(filepath.Abs(harness.Must(exec.LookPath(*before))))
		sides = append(sides, older.NewCopy("older"))
	}
	at := commits[0].Parent
	project.SeparateCaches(at, sides...)
	for _, side := range sides {
		side.Adopt(at)
		fmt.Printf("first run at %s: %v\n", at, gate(side, "HEAD"))
	}
	for n, c := range commits {
		if !inTime() {
			return
		}
		answers := make([]answer, len(sides))
		for turn := range sides {
			i := (n + turn) % len(sides)
			// The commits in between touch no code, and belong to the base.
			if c.Parent != at {
				sides[i].Adopt(c.Parent)
			}
			sides[i].Adopt(c.ID)
			answers[i] = gate(sides[i], "HEAD~1")
		}
		result := &commit{Project: project.Name(), ID: c.ID, Ours: answers[0]}
		if len(answers) > 1 {
			result.Before = &answers[1]
		}
		keep(record{Commit: result}, result)
		at = c.ID
	}
}
