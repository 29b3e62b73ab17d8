package main

import (
	"fmt"

	"revalidate/bench/harness"
)

const (
	startEvent  = "SessionStart"
	promptEvent = "UserPromptSubmit"
	editEvent   = "PostToolUse"
	stopEvent   = "Stop"
)

// The kinds of turn. A start has only the call that opens the conversation.
const (
	startKind  = "start"
	commitKind = "commit"
	bugKind    = "bug"
	repairKind = "repair"
)

// A turn is one line of a file of results. Times are in seconds, and a side that was left out has none.
type turn struct {
	Project string  `json:"project"`
	Kind    string  `json:"kind"`
	Commit  string  `json:"commit"`
	Pause   float64 `json:"pause"`
	// Verdict is that of the project's commands at the end of the turn. Failure is what the failing one said.
	Verdict   harness.Verdict `json:"verdict,omitempty"`
	Failure   string          `json:"failure,omitempty"`
	Plain     float64         `json:"plain,omitempty"`
	AfterEach []float64       `json:"after_each,omitempty"`
	// These four sum up the calls.
	Wait          float64 `json:"wait"`
	FeedbackBytes int     `json:"feedback_bytes"`
	NoticeBytes   int     `json:"notice_bytes"`
	Blocked       bool    `json:"blocked"`
	Calls         []call  `json:"calls,omitempty"`
	// Left lists the processes of the hooks that outlived a Stop.
	Left []string `json:"left,omitempty"`
}

// A call is one run of the hook. Its feedback is for the agent, and its notice for the user.
type call struct {
	Event    string  `json:"event"`
	File     string  `json:"file,omitempty"`
	Wall     float64 `json:"wall"`
	Blocks   bool    `json:"blocks,omitempty"`
	Feedback string  `json:"feedback,omitempty"`
	Notice   string  `json:"notice,omitempty"`
}

func newTurn(kind, commit string) *turn {
	return &turn{Project: project.Name(), Kind: kind, Commit: commit, Pause: pause.Seconds()}
}

func (t *turn) add(c call) {
	t.Calls = append(t.Calls, c)
	t.Wait += c.Wall
	t.FeedbackBytes += len(c.Feedback)
	t.NoticeBytes += len(c.Notice)
	t.Blocked = t.Blocked || c.Blocks
}

func (t *turn) editWalls() (walls []float64) {
	for _, c := range t.Calls {
		if c.Event == editEvent {
			walls = append(walls, c.Wall)
		}
	}
	return walls
}

func (t *turn) name() string { return t.Project + " " + t.Commit + " " + t.Kind }

func (t *turn) String() string {
	line := t.name()
	if t.Verdict != "" {
		line += ", " + string(t.Verdict)
	}
	if len(t.Calls) > 0 {
		line += fmt.Sprintf("; %d edits, waited %.1f s, %d bytes, blocked: %t", len(t.editWalls()), t.Wait, t.FeedbackBytes, t.Blocked)
	}
	if t.Plain > 0 {
		line += fmt.Sprintf("; plain %.1f s", t.Plain)
	}
	if len(t.AfterEach) > 0 {
		line += fmt.Sprintf("; after each edit %.1f s", sum(t.AfterEach))
	}
	if len(t.Left) > 0 {
		line += fmt.Sprintf("; LEFT RUNNING %.100q", t.Left)
	}
	return line
}
