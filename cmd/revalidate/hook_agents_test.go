//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"revalidate/internal/scripttest"
)

// event returns a payload of Claude Code's, from a subagent unless agent is empty.
func event(name, agent string, fields ...string) string {
	if agent != "" {
		fields = append(fields, fmt.Sprintf(`"agent_id":%q`, agent))
	}
	return "{" + strings.Join(append(fields, `"session_id":"s","cwd":"ROOT"`, fmt.Sprintf(`"hook_event_name":%q`, name)), ",") + "}"
}

func editOf(agent, file string) string {
	return event("PostToolUse", agent, fmt.Sprintf(`"tool_name":"Edit","tool_use_id":%[1]q,"tool_input":{"file_path":%[1]q}`, file))
}

// edit writes a file as an agent does, and returns the hook's reply.
func (s *sandbox) edit(agent, file, text string) string {
	s.Helper()
	s.write(file, text)
	return s.hook("claude", editOf(agent, file))
}

func (s *sandbox) saysNone(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			s.Fatalf("%q is in %s", part, text)
		}
	}
}

// twoFiles has a unit for each of two files, and a check of both together. All have passed, and a turn has begun.
func twoFiles(t *testing.T) *sandbox {
	s := newSandbox(t, `[checks.each]
each = "*.txt"
run = "! grep -q bad {file}"
[checks.all]
run = "! grep -Hn bad a.txt b.txt"`+patient)
	s.write("a.txt", "a")
	s.write("b.txt", "b")
	s.exits(0)
	s.hook("claude", claudeStart)
	return s
}

func TestEachSubagentHearsWhatItBroke(t *testing.T) {
	t.Parallel()
	s := twoFiles(t)
	s.says(s.edit("A", "a.txt", " bad"), "FAIL each:a.txt", "a.txt:1")
	s.saysNone(s.edit("B", "b.txt", "fine"), "FAIL")
	s.saysNone(s.hook("claude", claudeShell), "FAIL")
	for _, innocent := range []string{"B", "one that only read"} {
		s.json(s.hook("claude", event("SubagentStop", innocent)), "decision")
	}
	reply := s.edit("B", "b.txt", " bad")
	s.says(reply, "FAIL each:b.txt", "b.txt:1")
	s.saysNone(reply, "each:a.txt", "a.txt:1")

	waiting := `"background_tasks":[{"type":"subagent"}]`
	reply = s.hook("claude", event("SubagentStop", "A", waiting))
	s.says(reply, `"block"`, "FAIL each:a.txt", "a.txt:1")
	s.saysNone(reply, "each:b.txt", "b.txt:1")
	s.says(s.edit("A", "a.txt", "a"), "fixed: each:a.txt")
	s.json(s.hook("claude", event("SubagentStop", "A")), "decision")

	// The lead may wait for others, and answers for them in the end.
	s.json(s.hook("claude", event("Stop", "", `"background_tasks":[{"type":"teammate"}]`)), "decision")
	s.says(s.hook("claude", event("Stop", "")), `"block"`, "FAIL each:b.txt")
}

func TestEditsThatAreCheckedTogetherGoToTheirAuthors(t *testing.T) {
	t.Parallel()
	s := twoFiles(t)
	s.write("a.txt", " bad")
	s.saysNone(s.edit("B", "b.txt", "fine"), "each:a.txt")
	s.says(s.hook("claude", editOf("A", "a.txt")), "FAIL each:a.txt", "a.txt:1")
	s.json(s.hook("claude", event("SubagentStop", "B")), "decision")
	s.json(s.hook("claude", event("SubagentStop", "A")), "decision", "block")
}

func TestAnotherConversationsFailureBlocksOnlyThatOne(t *testing.T) {
	t.Parallel()
	s := twoFiles(t)
	other := func(payload string) string {
		return s.hook("claude", strings.Replace(payload, `"session_id":"s"`, `"session_id":"other"`, 1))
	}
	other(claudeStart)
	s.write("b.txt", " bad")
	s.says(other(claudeShell), "FAIL each:b.txt")
	s.saysNone(s.edit("", "a.txt", "fine"), "FAIL")
	reply := s.hook("claude", event("Stop", ""))
	s.json(reply, "decision")
	s.says(reply, "broken by another agent's edits: all, each:b.txt")
	s.json(other(event("Stop", "")), "decision", "block")
}

func TestAShellEditGoesToTheSubagentWhoseCommandMadeIt(t *testing.T) {
	t.Parallel()
	shell := func(agent, command string) string {
		return event("PostToolUse", agent, fmt.Sprintf(`"tool_name":"Bash","tool_input":{"command":%q}`, command))
	}
	s := twoFiles(t)
	s.write("a.txt", " bad")
	s.hook("claude", shell("B", "ls"))
	s.says(s.hook("claude", shell("A", "sed -i s/a/bad/ a.txt && make")), "FAIL each:a.txt")
	s.hook("claude", shell("B", "cat a.txt"))
	s.json(s.hook("claude", event("SubagentStop", "B")), "decision")
	s.json(s.hook("claude", event("SubagentStop", "A")), "decision", "block")

	// A command that does not show what it writes counts if it was running at the time.
	s.write("b.txt", " bad")
	s.hook("claude", shell("B", "ls"))
	s.says(s.hook("claude", event("PostToolUse", "C", `"tool_name":"Bash","tool_input":{"command":"make"},"duration_ms":600000`)), "FAIL each:b.txt")
}

func TestWhereATurnBegins(t *testing.T) {
	t.Parallel()
	s, prompt := twoFiles(t), event("UserPromptSubmit", "")
	s.write("old.txt", " bad") // by the user, before the first message
	s.exits(1)
	s.hook("claude", prompt)
	s.shell("mv old.txt renamed.txt")
	s.hook("claude", event("SubagentStart", "A"))
	s.json(s.hook("claude", event("Stop", "")), "decision")

	// A subagent that is still at work keeps its origin.
	s.edit("A", "b.txt", " bad")
	s.hook("claude", prompt)
	s.json(s.hook("claude", event("SubagentStop", "A")), "decision", "block")
}

func TestATimeoutIsNotRepeated(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "[checks.c]\nrun = 'echo c >> $RAN; test -s a.txt || sleep 60'\ninputs = ['a.txt']\ntimeout = '3s'"+patient)
	s.write("a.txt", "a")
	s.exits(0)
	s.hook("claude", claudeStart)
	s.says(s.edit("", "a.txt", ""), "ERROR c")
	s.hook("claude", claudeShell)
	s.says(s.hook("claude", claudeStop("")), `"block"`, "ERROR c")
	s.exits(0, "note", "--kind", "failure", "it hangs")
	s.says(s.hook("claude", claudeStop("")), "its work is unverified", "it hangs")
	s.ran("c", "c")
}

func TestASubagentIsCheckedWhereItsToolsHaveNoID(t *testing.T) {
	t.Parallel()
	s, h := twoFiles(t), hostScripts()["copilot"]
	const start, stop = `{"sessionId":"s","cwd":"ROOT"}`, `{"sessionId":"s","cwd":"ROOT","agentId":"a","stopReason":"end_turn","response":"Done."}`
	s.write("b.txt", " bad") // by the lead
	s.hook("copilot subagentStart", start)
	s.json(s.hook("copilot subagentStop", stop), "decision")
	s.hook("copilot subagentStart", start)
	s.write("a.txt", " bad")
	s.hook(h.command, strings.Replace(h.edit, "port.txt", "a.txt", 1))
	reply := s.hook("copilot subagentStop", stop)
	s.says(reply, `"decision":"block"`, "FAIL each:a.txt")
	s.saysNone(reply, "each:b.txt")
}

func TestANoteOfTheFailureEndsTheTurn(t *testing.T) {
	t.Parallel()
	s := twoFiles(t)
	s.edit("", "a.txt", " bad")
	block := s.hook("claude", claudeStop("Done."))
	command := regexp.MustCompile("`(revalidate note --kind failure --receipt (\\S+) --receipt .*)`").FindStringSubmatch(block)
	if command == nil {
		t.Fatalf("no way out in %s", block)
	}
	s.exits(0, "note", "--kind", "failure", "with no receipt")
	s.exits(0, "note", "--kind", "failure", "--receipt", command[2], "only one of the two")
	s.json(s.hook("claude", claudeStop("Done.")), "decision", "block")
	s.shell(strings.Replace(command[1], "revalidate", scripttest.Binary, 1))
	reply := s.hook("claude", claudeStop("I could not fix it."))
	s.json(reply, "decision")
	s.says(reply, "its work is unverified", "FAIL each:a.txt", "The agent's note: what is wrong")

	// It covers no later failure.
	s.edit("", "b.txt", " bad")
	s.json(s.hook("claude", claudeStop("Done.")), "decision", "block")
}

func TestWhatGeminiSaidEarlierInTheTurnIsNoTrap(t *testing.T) {
	t.Parallel()
	s, h := newSandbox(t, portConfig), hostScripts()["gemini"]
	s.write("port.txt", "8080")
	s.hook(h.command, h.start)
	early, err := scripttest.JSONValues(s.exits(0, "--json"), "units.0.receipt")
	s.must(err)
	s.write("port.txt", "8080 ")
	stop := func(text string) string { return s.hook(h.command, strings.Replace(h.stop, "Done.", text, 1)) }
	s.json(stop("It passes: "+early[0]+". Now I edit it. Done."), "decision")
	s.json(stop("It passes: rv:0123456789ab."), "decision", "deny")
	reply := stop("It passes: rv:0123456789ab. Sorry, I made that up.")
	s.json(reply, "decision")
	s.says(reply, "systemMessage", "rv:0123456789ab does not exist")
}

func TestAHostWithItsOwnHooksIgnoresBorrowedOnes(t *testing.T) {
	t.Parallel()
	s, h := newSandbox(t, portConfig), hostScripts()["VS Code"]
	s.write("port.txt", "8080")
	s.exits(0, "install", "claude", "copilot")
	for _, payload := range []string{h.start, h.edit, h.stop, event("Stop", "", `"timestamp":"t","stop_reason":"end_turn"`)} {
		if reply := s.hook("claude", payload); reply != "{}" {
			t.Errorf("%s gets %s", payload, reply)
		}
		s.write("port.txt", "1")
	}
	s.ran()
	s.json(s.hook("copilot agentStop", h.stop), "hookSpecificOutput.decision", "block")
	s.json(s.hook("claude", claudeStop("")), "decision", "block")
}

func TestCopilotsUserIsToldWhatCameWithABlock(t *testing.T) {
	t.Parallel()
	s, h := newSandbox(t, portConfig), hostScripts()["copilot"]
	s.write("port.txt", "8080")
	s.hook(h.command, h.start)
	s.write("revalidate.toml", strings.Replace(portConfig, "exit 1", "exit 0", 1))
	s.json(s.hook(h.command, h.stop), "decision", "block")
	s.says(s.hook(h.command, h.stop), `"progress"`, "check port was changed")
}

func TestACommandThatLeavesTheWorkspaceCountsThere(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, portConfig)
	s.write("port.txt", "8080")
	s.hook("codex", claudeStart)
	s.write("port.txt", "1")
	s.says(s.hook("codex", strings.Replace(claudeShell, "ROOT", s.outside, 1)), "FAIL port")
	s.json(s.hook("codex", strings.Replace(claudeStop(""), "ROOT", s.outside, 1)), "decision", "block")
}

func TestCodexPassesTheServerWhatChecksNeed(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "[checks.c]\nrun = 'sh check.sh $FROM_THE_SCRIPT'\nenv = ['DECLARED']"+patient)
	s.write("check.sh", `test "$APP_MODE" = on`)
	s.env = append(s.env, "APP_MODE=on", "API_TOKEN=k7Qp2xVw9LmZ4tRb")
	s.exits(0, "install", "codex", "mcp")
	var installed struct {
		Servers map[string]struct {
			Passed []string `toml:"env_vars"`
		} `toml:"mcp_servers"`
	}
	text, err := os.ReadFile(filepath.Join(s.root, ".codex/config.toml"))
	s.must(err)
	s.must(toml.Unmarshal(text, &installed))
	s.says(string(text), `"FROM_THE_SCRIPT"`, `"DECLARED"`)
	s.saysNone(string(text), "API_TOKEN")

	run := func(passed ...string) string {
		cmd := s.command(scripttest.Binary, "mcp")
		all := cmd.Env
		cmd.Env = []string{}
		for _, name := range append(passed, "HOME", "PATH", "TMPDIR") {
			for _, entry := range all {
				if strings.HasPrefix(entry, name+"=") {
					cmd.Env = append(cmd.Env, entry)
				}
			}
		}
		in, _ := cmd.StdinPipe()
		out, _ := cmd.StdoutPipe()
		s.must(cmd.Start())
		replies := json.NewDecoder(out)
		var reply json.RawMessage
		for _, request := range []string{
			`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`,
			`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run","arguments":{}}}`,
		} {
			_, err := fmt.Fprintln(in, request)
			s.must(err)
			s.must(replies.Decode(&reply))
		}
		s.must(in.Close())
		s.must(cmd.Wait())
		return string(reply)
	}
	s.json(run(installed.Servers["revalidate"].Passed...), "result.structuredContent.ok", "true")
	s.hook("codex", claudeStart)
	s.says(run(), `"ok":false`, "fewer variables than its hooks", "APP_MODE")
}
