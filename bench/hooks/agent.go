package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"revalidate/bench/harness"
	"revalidate/internal/shell"
)

const (
	sessionID = "bench"
	// mostStops is more than the hooks may block in one turn.
	mostStops = 12
)

type object = map[string]any

// An agent edits a copy and calls the hooks as Claude Code does. Each call is added to a turn.
type agent struct {
	*harness.Copy
	calls int
}

// newAgent configures a copy and runs its checks once.
func newAgent(c *harness.Copy) *agent {
	c.Env = append(c.Env, "CLAUDECODE=1", "CLAUDE_PROJECT_DIR="+c.Dir, "CLAUDE_CODE_SESSION_ID="+sessionID)
	if *config != "" {
		c.Write("revalidate.toml", harness.Must(os.ReadFile(*config)))
	} else if !harness.Exists(c.Dir, "revalidate.toml") {
		c.Output(c.Binary, "init")
	}
	c.Commit("Configure revalidate", "revalidate.toml")
	if report := c.Revalidate("run"); !report.OK {
		fmt.Printf("revalidate does not pass before the first commit; these failed: %.60q\n", report.With(harness.Failed))
	}
	a := &agent{Copy: c}
	harness.Check(os.WriteFile(a.transcript(), nil, 0o666))
	return a
}

func (a *agent) transcript() string { return filepath.Join(a.Home, "transcript.jsonl") }

func (a *agent) send(t *turn, event, file string, fields object) call {
	payload := object{"session_id": sessionID, "transcript_path": a.transcript(), "cwd": a.Dir, "permission_mode": "acceptEdits", "hook_event_name": event}
	maps.Copy(payload, fields)
	side := harness.Side{Dir: a.Dir, Env: a.Env, Limit: 10 * time.Minute, Input: harness.Must(json.Marshal(payload))}
	var stdout bytes.Buffer
	o := side.Run(&stdout, a.Binary, "hook", "claude")
	var reply struct {
		Decision, Reason, SystemMessage string
		HookSpecificOutput              struct{ AdditionalContext string }
	}
	if o.Code != 0 || json.Unmarshal(stdout.Bytes(), &reply) != nil {
		harness.Failf("%s gave exit code %d (timed out: %t), and has to give 0 and one JSON object\n%.2000s%.2000s", event, o.Code, o.TimedOut, o.Stderr, &stdout)
	}
	context := reply.HookSpecificOutput.AdditionalContext
	c := call{Event: event, File: file, Wall: o.Wall, Feedback: reply.Reason + context, Notice: reply.SystemMessage}
	// Context in the reply to Stop keeps the agent working, just as a block does.
	c.Blocks = event == stopEvent && (reply.Decision == "block" || context != "")
	a.calls++
	t.add(c)
	return c
}

func (a *agent) prompt(t *turn, text string) { a.send(t, promptEvent, "", object{"prompt": text}) }

// edit does not date files back as the other sides do: the hooks have to cope with files that are new.
func (a *agent) edit(t *turn, edits []edit) {
	for _, e := range edits {
		time.Sleep(*pause)
		e.apply(a.Dir)
		path := filepath.Join(a.Dir, e.file)
		tool, input := "Write", object{"file_path": path, "content": e.content}
		if e.mode == absent {
			tool, input = "Bash", object{"command": "rm " + shell.Quote(path)}
		} else if e.before != "" {
			tool, input = "Edit", object{"file_path": path, "old_string": e.before, "new_string": e.after}
		}
		a.send(t, editEvent, e.file, object{"tool_name": tool, "tool_input": input, "tool_response": object{}, "tool_use_id": fmt.Sprint("t", a.calls)})
	}
}

// stop tries to end the turn, and says whether that was blocked. again means that an earlier try was.
func (a *agent) stop(t *turn, again bool) bool {
	c := a.send(t, stopEvent, "", object{"stop_hook_active": again, "last_assistant_message": "I made the change.", "background_tasks": []any{}, "session_crons": []any{}})
	// A process that has just handed over its results gets a moment to exit.
	deadline := time.Now().Add(time.Second)
	for len(a.StillRunning()) > 0 && time.Now().Before(deadline) {
		time.Sleep(50 * time.Millisecond)
	}
	t.Left = append(t.Left, a.StillRunning()...)
	return c.Blocks
}

// finish stops until the hooks let the turn end.
func (a *agent) finish(t *turn, again bool) {
	time.Sleep(*pause)
	for range mostStops {
		if again = a.stop(t, again); !again {
			return
		}
	}
	harness.Failf("Stop was blocked %d times in a row, so the turn cannot end; the last reply was\n%s", mostStops, t.Calls[len(t.Calls)-1].Feedback)
}
