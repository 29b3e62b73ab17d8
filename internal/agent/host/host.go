// Package host describes the programs that run coding agents: where each keeps its hooks,
// what it sends them, and which reply it expects. It reads a host's settings, and a transcript that a payload names.
package host

import (
	"strings"
	"time"
)

// Moment is the point in a conversation at which a hook is called.
type Moment uint8

// The moments.
const (
	Other         Moment = iota // any event at which the hook does nothing
	Start                       // a conversation starts, resumes or has been compacted
	Prompt                      // the user has sent a message
	AfterTool                   // an edit or a shell command is over
	Response                    // the agent has finished a message
	Compacting                  // the context is about to be compacted
	Stop                        // the agent wants to end its turn
	SubagentStart               // the agent has handed a task to another
	SubagentStop                // that one wants to end
	End                         // the conversation is closed
)

// Event is one of a host's events for which a hook is installed.
type Event struct {
	Name    string
	Moment  Moment
	Matcher string
}

// Host is a program that runs an agent.
type Host struct {
	// Name is the word on the command line, and Title the product's name.
	Name, Title string
	// Settings is the project's file of hooks.
	Settings string
	Events   []Event
	// Async says that it can run a hook beside the agent, and pass on the reply later.
	Async bool
	// NamesSubagents says that a subagent's id comes with each of its tools, and not only when it stops.
	NamesSubagents bool
}

// The hosts.
var (
	Claude = &Host{Name: "claude", Title: "Claude Code", Settings: ".claude/settings.json", Async: true, NamesSubagents: true, Events: []Event{
		{"SessionStart", Start, ""},
		{"UserPromptSubmit", Prompt, ""},
		{"PostToolUse", AfterTool, "Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"},
		{"PostToolUseFailure", AfterTool, "Bash|PowerShell"},
		{"SubagentStart", SubagentStart, ""},
		{"SubagentStop", SubagentStop, ""},
		{"SessionEnd", End, ""},
		{"Stop", Stop, ""},
	}}
	Codex = &Host{Name: "codex", Title: "Codex", Settings: ".codex/hooks.json", Async: true, NamesSubagents: true, Events: []Event{
		{"SessionStart", Start, ""},
		{"UserPromptSubmit", Prompt, ""},
		{"PostToolUse", AfterTool, "apply_patch|Bash"},
		{"SubagentStart", SubagentStart, ""},
		{"SubagentStop", SubagentStop, ""},
		{"Stop", Stop, ""},
	}}
	Gemini = &Host{Name: "gemini", Title: "Gemini CLI", Settings: ".gemini/settings.json", Events: []Event{
		{"SessionStart", Start, ""},
		{"BeforeAgent", Prompt, ""},
		{"AfterTool", AfterTool, "write_file|replace|run_shell_command"},
		// With the trigger "auto" it fires before every request, whether or not anything is then compressed.
		{"PreCompress", Compacting, "manual"},
		{"SessionEnd", End, ""},
		{"AfterAgent", Stop, ""},
	}}
	Cursor = &Host{Name: "cursor", Title: "Cursor", Settings: ".cursor/hooks.json", Events: []Event{
		{"sessionStart", Start, ""},
		{"beforeSubmitPrompt", Prompt, ""},
		{"postToolUse", AfterTool, "Write|Delete|Shell"},
		{"afterAgentResponse", Response, ""},
		{"preCompact", Compacting, ""},
		{"subagentStop", SubagentStop, ""},
		{"stop", Stop, ""},
	}}
	Copilot = &Host{Name: "copilot", Title: "Copilot", Settings: ".github/hooks/revalidate.json", Events: []Event{
		{"sessionStart", Start, ""},
		{"userPromptSubmitted", Prompt, ""},
		{"postToolUse", AfterTool, "edit|create|apply_patch|str_replace_editor|bash|powershell"},
		{"preCompact", Compacting, ""},
		{"subagentStart", SubagentStart, ""},
		{"subagentStop", SubagentStop, ""},
		{"sessionEnd", End, ""},
		{"agentStop", Stop, ""},
	}}
	// VSCode is Copilot in that editor. It has the same settings as Copilot elsewhere, but reads other fields of a reply.
	VSCode = &Host{Name: Copilot.Name, Title: "Copilot in VS Code", Settings: Copilot.Settings, Events: Copilot.Events}
)

// All returns the hosts that have settings of their own.
func All() []*Host { return []*Host{Claude, Codex, Gemini, Cursor, Copilot} }

// Named returns the host of that name, or nil.
func Named(name string) *Host {
	for _, h := range All() {
		if h.Name == name {
			return h
		}
	}
	return nil
}

// Names returns the words that Named knows.
func Names() []string {
	var names []string
	for _, h := range All() {
		names = append(names, h.Name)
	}
	return names
}

// Command returns the words that call the hook for a host.
func (h *Host) Command() string { return "revalidate hook " + h.Name }

// event finds an event by its name among those of all hosts, since some hosts also read the settings of others.
func (h *Host) event(name string) Event {
	for _, candidate := range append([]*Host{h}, All()...) {
		for _, e := range candidate.Events {
			if strings.EqualFold(e.Name, name) {
				return Event{Name: name, Moment: e.Moment}
			}
		}
	}
	if name == "PostToolBatch" { // not installed, as older clients lack it
		return Event{Name: name, Moment: AfterTool}
	}
	return Event{Name: name}
}

// Timeout returns how long an installed hook may take before its host gives up on it.
func Timeout(m Moment) time.Duration {
	if m == AfterTool || m == Stop || m == SubagentStop {
		return 10 * time.Minute
	}
	return 30 * time.Second
}
