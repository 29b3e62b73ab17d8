package host

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func parse(t *testing.T, h *Host, payload string) *Call {
	t.Helper()
	c, err := h.Parse([]byte(payload), "")
	if err != nil {
		t.Fatalf("%s: %v", payload, err)
	}
	return c
}

func TestHostAndMomentOfAPayload(t *testing.T) {
	for _, c := range []struct {
		named   *Host
		payload string
		sender  *Host
		moment  Moment
	}{
		{Claude, `{"hook_event_name": "Stop", "transcript_path": "t"}`, Claude, Stop},
		{Claude, `{"hook_event_name": "PostToolBatch"}`, Claude, AfterTool},
		{Claude, `{"hook_event_name": "Notification"}`, Claude, Other},
		{Claude, `{"hook_event_name": "stop", "cursor_version": "2"}`, Cursor, Stop},
		{Claude, `{"hook_event_name": "Stop", "timestamp": 1, "stop_reason": "end_turn"}`, Copilot, Stop},
		{Claude, `{"hook_event_name": "Stop", "timestamp": "t", "transcript_path": "t", "stop_hook_active": false}`, VSCode, Stop},
		{Copilot, `{"hook_event_name": "SessionStart", "timestamp": "t"}`, VSCode, Start},
		{Copilot, `{"stopReason": "end_turn", "agentId": "a"}`, Copilot, SubagentStop},
		{Gemini, `{"hook_event_name": "AfterAgent", "timestamp": 1}`, Gemini, Stop},
		{Copilot, `{"stopReason": "end_turn"}`, Copilot, Stop},
		{Copilot, `{"toolArgs": {}}`, Copilot, AfterTool},
		{Copilot, `{"source": "new"}`, Copilot, Start},
		{Codex, "\ufeff" + `{"session_id": 7, "hook_event_name": "SessionStart"}`, Codex, Start}, // a field of another type is skipped
	} {
		if got := parse(t, c.named, c.payload); got.Host != c.sender || got.Event.Moment != c.moment {
			t.Errorf("%s is from %s at moment %d, want %s at %d", c.payload, got.Host.Name, got.Event.Moment, c.sender.Name, c.moment)
		}
	}
}

func TestBadPayloads(t *testing.T) {
	for payload, want := range map[string]string{"": "not a JSON object", "[]": "not a JSON object", `{"a":`: "not valid JSON", "{}": "names no event"} {
		if _, err := Claude.Parse([]byte(payload), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", payload, err, want)
		}
	}
}

func TestStateOfATurn(t *testing.T) {
	type state struct{ first, paused, aborted bool }
	for fields, want := range map[string]state{
		`"stop_hook_active": false`:                  {first: true},
		`"stop_hook_active": true`:                   {},
		`"loop_count": 0`:                            {first: true},
		`"permission_mode": "plan"`:                  {paused: true},
		`"background_tasks": [{"type": "subagent"}]`: {paused: true},
		`"background_tasks": [{"type": "shell"}]`:    {},
		`"status": "aborted"`:                        {aborted: true},
	} {
		c := parse(t, Claude, `{"hook_event_name": "Stop", `+fields+`}`)
		if got := (state{c.FirstStop, c.Paused, c.Aborted}); got != want {
			t.Errorf("%s gives %+v, want %+v", fields, got, want)
		}
	}
}

func TestEditedFiles(t *testing.T) {
	const patch = `*** Begin Patch\n*** Update File: a\n*** Move to: b\n+text\n*** End Patch`
	for arguments, names := range map[string][]string{
		`{"file_path": "a"}`:           {"a"},
		`"{\"path\": \"a\"}"`:          {"a"},
		`{"command": "` + patch + `"}`: {"a", "b"},
		`"` + patch + `"`:              {"a", "b"},
		`{"command": "rm a"}`:          nil,
	} {
		var want []string
		for _, name := range names {
			want = append(want, filepath.Join("dir", name))
		}
		if got := parse(t, Codex, `{"hook_event_name": "PostToolUse", "cwd": "dir", "tool_input": `+arguments+`}`).Edited; !slices.Equal(got, want) {
			t.Errorf("%s names %q, want %q", arguments, got, want)
		}
	}
}

func TestFinalMessageFromATranscript(t *testing.T) {
	const agent, user = `{"type": "assistant.message", "data": {"content": "done"}}` + "\n", `{"type": "user.message"}` + "\n"
	file := filepath.Join(t.TempDir(), "events")
	quoted, _ := json.Marshal(file)
	for transcript, want := range map[string]string{user + agent: "done", agent + `{"type": "assis`: "done", agent + user: ""} {
		if err := os.WriteFile(file, []byte(transcript), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := parse(t, Copilot, `{"stopReason": "", "transcriptPath": `+string(quoted)+`}`).Message(); got != want {
			t.Errorf("%q ends with %q, want %q", transcript, got, want)
		}
	}
}

func TestEachHostGetsOnlyItsOwnFields(t *testing.T) {
	for _, c := range []struct {
		host     *Host
		event    string
		reply    Reply
		out, log string
	}{
		{Codex, "Stop", Reply{}, `{}`, ""},
		{Claude, "Stop", Reply{Block: "a < b", Notice: "n"}, `{"decision":"block","reason":"a < b","systemMessage":"n"}`, ""},
		{Claude, "PostToolUse", Reply{Context: "c"}, `{"hookSpecificOutput":{"hookEventName":"PostToolUse","additionalContext":"c"}}`, ""},
		{Gemini, "AfterAgent", Reply{Block: "b"}, `{"decision":"deny","reason":"b"}`, ""},
		{VSCode, "Stop", Reply{Block: "b", Notice: "n"}, `{"systemMessage":"n","hookSpecificOutput":{"hookEventName":"Stop","decision":"block","reason":"b"}}`, ""},
		{VSCode, "SubagentStop", Reply{Block: "b"}, `{"decision":"block","reason":"b"}`, ""},
		{Cursor, "stop", Reply{Block: "b", Notice: "n"}, `{"followup_message":"b"}`, "n\n"},
		{Cursor, "beforeSubmitPrompt", Reply{}, `{"continue":true}`, ""},
		{Copilot, "agentStop", Reply{Notice: "n"}, `{"type":"progress","message":"n"}`, ""},
		{Copilot, "postToolUse", Reply{Context: "c", Notice: "n"}, `{"additionalContext":"c"}`, "n\n"},
	} {
		var out, log strings.Builder
		err := parse(t, c.host, `{"hook_event_name": "`+c.event+`"}`).Answer(&out, &log, c.reply)
		if err != nil || out.String() != c.out+"\n" || log.String() != c.log {
			t.Errorf("%s gets %q and logs %q for %+v (error %v); want %q and %q", c.host.Name, &out, &log, c.reply, err, c.out, c.log)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"toolArgs": "*** Begin Patch\n*** Add File: a", "cwd": "/c:/d"}`)
	f.Add(`{"hook_event_name": "Stop", "loop_count": "x", "tool_input": null}`)
	f.Fuzz(func(t *testing.T, payload string) {
		c, err := Claude.Parse([]byte(payload), "")
		if err != nil {
			return
		}
		var out, log strings.Builder
		if err := c.Answer(&out, &log, Reply{Context: payload}); err != nil || !json.Valid([]byte(out.String())) {
			t.Errorf("the reply is %q, with the error %v", &out, err)
		}
	})
}
