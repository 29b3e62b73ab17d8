//go:build unix

package main

import (
	"revalidate/internal/scripttest"

	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const portConfig = `[checks.port]
run = "echo port >> $RAN; grep -q 8080 port.txt || { echo 'port.txt:1: want 8080'; exit 1; }"
inputs = ["port.txt"]
` + patient

// patient has the hook after an edit wait for its checks, however busy the machine is.
const patient = "\n[hooks]\nbudget = '5m'\n"

// hook sends a payload, in which ROOT stands for the workspace, from a folder that is not in it.
func (s *sandbox) hook(command, payload string) (reply string) {
	s.Helper()
	cmd := s.command(scripttest.Binary, append([]string{"hook"}, strings.Fields(command)...)...)
	cmd.Dir, cmd.Stdin = s.outside, strings.NewReader(strings.ReplaceAll(payload, "ROOT", s.root))
	out, err := cmd.Output()
	if err != nil || !json.Valid(out) {
		s.Errorf("hook %s: %v\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}

func claudeStop(message string) string {
	return fmt.Sprintf(`{"session_id":"s","cwd":"ROOT","hook_event_name":"Stop","stop_hook_active":true,"last_assistant_message":%q}`, message)
}

const (
	claudeStart = `{"session_id":"s","cwd":"ROOT","hook_event_name":"SessionStart","source":"startup"}`
	claudeShell = `{"session_id":"s","cwd":"ROOT","hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"make"}}`
)

// testData returns a path among the outside test sets.
func testData(t *testing.T, name string) string {
	dir := os.Getenv("REVALIDATE_TEST_DATA")
	if _, err := os.Stat(filepath.Join(dir, name)); dir == "" || err != nil {
		t.Skipf("REVALIDATE_TEST_DATA does not name a folder with %s", name)
	}
	return filepath.Join(dir, name)
}

func validate(t *testing.T, schemaFile, document string) {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		t.Fatalf("%v\nin %.2000s", err, document)
	}
}

type hostScript struct {
	command, start, edit, stop string
	// context and reason are where the replies have their text, and fields all that a block has.
	context, reason string
	fields          []string
}

func hostScripts() map[string]hostScript {
	const nested = "hookSpecificOutput.additionalContext"
	cursor := hostScript{
		"cursor", `{"conversation_id":"c","hook_event_name":"sessionStart","cursor_version":"3.7","workspace_roots":["ROOT"]}`,
		`{"conversation_id":"c","hook_event_name":"postToolUse","cursor_version":"3.7","workspace_roots":["ROOT"],"tool_name":"Write","tool_input":{"file_path":"ROOT/port.txt"}}`,
		`{"conversation_id":"c","hook_event_name":"stop","cursor_version":"3.7","workspace_roots":["ROOT"],"status":"completed","loop_count":0}`,
		"additional_context", "followup_message", []string{"followup_message"},
	}
	borrowed := cursor
	borrowed.command = "claude"
	const fromVSCode = `{"session_id":"s","cwd":"ROOT","timestamp":"2026-01-01T00:00:00Z","transcript_path":"t","hook_event_name":`
	vscode := hostScript{
		"copilot", fromVSCode + `"SessionStart","source":"new"}`,
		fromVSCode + `"PostToolUse","tool_name":"replace_string_in_file","tool_input":{"filePath":"ROOT/port.txt"},"tool_response":""}`,
		fromVSCode + `"Stop","stop_hook_active":false}`, nested, "hookSpecificOutput.reason", []string{"hookSpecificOutput"},
	}
	vscodeBorrowing := vscode
	vscodeBorrowing.command = "claude"
	return map[string]hostScript{
		"VS Code": vscode, "VS Code with Claude Code's settings": vscodeBorrowing,
		"claude": {"claude", claudeStart, claudeShell, claudeStop("Done."), nested, "reason", []string{"decision", "reason"}},
		"codex": {
			"codex", `{"session_id":"s","transcript_path":null,"cwd":"ROOT","hook_event_name":"SessionStart","source":"startup"}`,
			`{"session_id":"s","turn_id":"u","cwd":"ROOT","hook_event_name":"PostToolUse","tool_name":"apply_patch","tool_input":{"command":"*** Begin Patch\n*** Update File: port.txt\n*** End Patch"}}`,
			`{"session_id":"s","turn_id":"u","cwd":"ROOT","hook_event_name":"Stop","stop_hook_active":false,"last_assistant_message":null}`,
			nested, "reason", []string{"decision", "reason"},
		},
		"gemini": {
			"gemini", `{"session_id":"s","cwd":"ROOT","hook_event_name":"SessionStart","timestamp":"2026-01-01T00:00:00Z","source":"startup"}`,
			`{"session_id":"s","cwd":"ROOT","hook_event_name":"AfterTool","tool_name":"replace","tool_input":{"file_path":"port.txt"}}`,
			`{"session_id":"s","cwd":"ROOT","hook_event_name":"AfterAgent","prompt_response":"Done.","stop_hook_active":false}`,
			nested, "reason", []string{"decision", "reason"},
		},
		"cursor": cursor, "cursor with Claude Code's settings": borrowed,
		"copilot": {
			"copilot", `{"sessionId":"s","timestamp":1,"cwd":"ROOT","source":"new"}`,
			`{"sessionId":"s","timestamp":1,"cwd":"ROOT","toolName":"edit","toolArgs":"{\"path\":\"port.txt\"}","toolResult":{"resultType":"success"}}`,
			`{"sessionId":"s","timestamp":1,"cwd":"ROOT","stopReason":"end_turn","stop_hook_active":false}`,
			"additionalContext", "reason", []string{"decision", "reason"},
		},
	}
}

// playConversation plays break, feedback, block, fix and release, and returns the replies.
func playConversation(t *testing.T, h hostScript) (start, feedback, block, release string) {
	s := newSandbox(t, portConfig)
	has := func(reply, path, part string) {
		t.Helper()
		if got, _ := scripttest.JSONValues(reply, path); len(got) != 1 || !strings.Contains(got[0], part) {
			t.Fatalf("no %q at %s of %s", part, path, reply)
		}
	}
	s.write("port.txt", "8080")
	start = s.hook(h.command, h.start)
	has(start, h.context, "Handoff")
	s.write("port.txt", "9090")
	feedback = s.hook(h.command, h.edit)
	has(feedback, h.context, "port.txt:1: want 8080")
	block = s.hook(h.command, h.stop)
	has(block, h.reason, "port.txt:1: want 8080")
	var fields map[string]any
	if s.must(json.Unmarshal([]byte(block), &fields)); !slices.Equal(slices.Sorted(maps.Keys(fields)), h.fields) {
		t.Fatalf("the block is %s, want just %q", block, h.fields)
	}
	s.ran("port")
	s.write("port.txt", "8080")
	has(s.hook(h.command, h.edit), h.context, "fixed: port")
	if release = s.hook(h.command, h.stop); release != "{}" {
		t.Fatalf("the release is %s", release)
	}
	s.ran("port")
	return start, feedback, block, release
}

func TestConversationWithEachHost(t *testing.T) {
	for name, h := range hostScripts() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			playConversation(t, h)
		})
	}
}

func TestCodexRepliesFitItsSchemas(t *testing.T) {
	schema := func(event string) string { return testData(t, "codex-hooks/"+event+".command.output.schema.json") }
	stop := schema("stop")
	start, feedback, block, release := playConversation(t, hostScripts()["codex"])
	validate(t, schema("session-start"), start)
	validate(t, schema("post-tool-use"), feedback)
	validate(t, stop, block)
	validate(t, stop, release)
	s := newSandbox(t, "[checks.old]\nrun = 'false'")
	s.hook("codex", claudeStart)
	notice := s.hook("codex", claudeStop(""))
	s.says(notice, "systemMessage")
	validate(t, stop, notice)
	s = newSandbox(t, portConfig)
	s.write("port.txt", "8080")
	validate(t, schema("user-prompt-submit"), s.hook("codex", event("UserPromptSubmit", "")))
	validate(t, schema("subagent-start"), s.hook("codex", event("SubagentStart", "a")))
	s.write("port.txt", "1")
	block = s.hook("codex", event("SubagentStop", "a"))
	s.json(block, "decision", "block")
	validate(t, schema("subagent-stop"), block)
}

func TestTenHooksAtOnceRunEachUnitOnce(t *testing.T) {
	s := newSandbox(t, "[hooks]\nbudget = '1m'\n[checks.c]\neach = '*.txt'\nrun = 'echo {file} >> $RAN; false'")
	s.write("a.txt", "")
	s.write("b.txt", "")
	replies := make([]string, 10)
	var wg sync.WaitGroup
	for i := range replies {
		wg.Go(func() { replies[i] = s.hook("claude", claudeShell) })
	}
	wg.Wait()
	s.ran("a.txt", "b.txt")
	if all := strings.Join(replies, ""); strings.Count(all, "FAIL c:a.txt") != 1 || strings.Count(all, "FAIL c:b.txt") != 1 {
		t.Fatalf("each failure should be told once: %q", replies)
	}
}

func TestATurnEndsAfterRepeatedBlocks(t *testing.T) {
	for name, want := range map[string]int{"without progress": 3, "with progress": 7} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, "[checks.c]\neach = '*.txt'\nrun = 'grep -q good {file}'")
			s.hook("claude", claudeStart)
			for i := range 12 {
				s.write(fmt.Sprint(i, ".txt"), "bad")
			}
			for i := range want {
				s.json(s.hook("claude", claudeStop("Done.")), "decision", "block")
				if want == 7 {
					s.write(fmt.Sprint(i, ".txt"), "good")
				}
			}
			for range 2 {
				reply := s.hook("claude", claudeStop("Done."))
				s.json(reply, "decision")
				s.says(reply, "systemMessage", "its work is unverified", "c:11.txt")
			}
			s.write("new.txt", "bad")
			s.json(s.hook("claude", claudeStop("Done.")), "decision", "block")
		})
	}
}

func TestCitedReceiptsAreChecked(t *testing.T) {
	s := newSandbox(t, portConfig)
	receipt := func(port string, code int) string {
		s.write("port.txt", port)
		ids, err := scripttest.JSONValues(s.exits(code, "--json"), "units.0.receipt")
		s.must(err)
		return ids[0]
	}
	outdated, failed, good := receipt("8080 ", 0), receipt("1", 1), receipt("8080", 0)
	for message, want := range map[string]string{
		"It passes: " + good: "",
		"It failed at first (" + failed + "), and passes: " + good: "",
		"It passes: rv:0123456789ab":                               "rv:0123456789ab does not exist",
		"It failed: rv:0123456789ab":                               "rv:0123456789ab does not exist",
		"All green (" + failed + ").":                              failed + " is a failure of port",
		"Verified by " + outdated:                                  outdated + " no longer holds (changed: port.txt)",
	} {
		s.hook("claude", claudeStop(""))
		if reply := s.hook("claude", claudeStop(message)); want == "" && reply != "{}" {
			t.Errorf("%q: %s", message, reply)
		} else if want != "" {
			s.says(reply, `"decision":"block"`, want)
		}
	}
	// Cursor sends the message ahead, and Copilot only names its transcript.
	s.hook("cursor", `{"conversation_id":"c","hook_event_name":"afterAgentResponse","workspace_roots":["ROOT"],"text":"See rv:0123456789ab"}`)
	s.says(s.hook("cursor", hostScripts()["cursor"].stop), "followup_message", "does not exist")
	s.write(".events", `{"type":"assistant.message","data":{"content":"See rv:0123456789ab"}}`+"\n")
	s.says(s.hook("copilot agentStop", `{"sessionId":"p","cwd":"ROOT","transcriptPath":"ROOT/.events"}`), "block", "does not exist")
}

func TestAPausedOrAbortedTurnIsNotBlocked(t *testing.T) {
	s := newSandbox(t, portConfig)
	s.write("port.txt", "1")
	for command, payload := range map[string]string{
		"claude": `{"session_id":"s","cwd":"ROOT","hook_event_name":"Stop","permission_mode":"plan"}`,
		"cursor": `{"conversation_id":"c","hook_event_name":"stop","workspace_roots":["ROOT"],"status":"aborted"}`,
	} {
		if reply := s.hook(command, payload); reply != "{}" {
			t.Errorf("%s: %s", command, reply)
		}
	}
	s.ran()
}

func TestHandoffFollowsACompaction(t *testing.T) {
	s, h := newSandbox(t, portConfig), hostScripts()["copilot"]
	s.write("port.txt", "8080")
	s.says(s.hook("claude", strings.Replace(claudeStart, "startup", "compact", 1)), "Handoff")
	s.hook("copilot preCompact", `{"sessionId":"s","cwd":"ROOT","trigger":"auto"}`)
	s.says(s.hook(h.command, h.edit), "Handoff")
	if again := s.hook(h.command, h.edit); again != "{}" {
		t.Fatal(again)
	}
}
