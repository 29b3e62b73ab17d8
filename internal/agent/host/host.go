// Package host describes the programs that run coding agents: where each keeps its hooks,
// what it sends them, and which reply it expects. The only file that it reads is a transcript that a payload names.
package host

import (
	"encoding/json"
	"io"
	"strings"
	"time"
)

// Moment is the point in a conversation at which a hook is called.
type Moment uint8

// The moments.
const (
	Other      Moment = iota // any event at which the hook does nothing
	Start                    // a conversation starts, resumes or has been compacted
	Prompt                   // the user has sent a message
	AfterTool                // an edit or a shell command is over
	Response                 // the agent has finished a message
	Compacting               // the context is about to be compacted
	Stop                     // the agent wants to end its turn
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
}

// The hosts.
var (
	Claude = &Host{"claude", "Claude Code", ".claude/settings.json", []Event{
		{"SessionStart", Start, ""},
		{"UserPromptSubmit", Prompt, ""},
		{"PostToolUse", AfterTool, "Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"},
		{"PostToolUseFailure", AfterTool, "Bash|PowerShell"},
		{"Stop", Stop, ""},
	}}
	Codex = &Host{"codex", "Codex", ".codex/hooks.json", []Event{
		{"SessionStart", Start, ""},
		{"UserPromptSubmit", Prompt, ""},
		{"PostToolUse", AfterTool, "apply_patch|Bash"},
		{"Stop", Stop, ""},
	}}
	Gemini = &Host{"gemini", "Gemini CLI", ".gemini/settings.json", []Event{
		{"SessionStart", Start, ""},
		{"BeforeAgent", Prompt, ""},
		{"AfterTool", AfterTool, "write_file|replace|run_shell_command"},
		// With the trigger "auto" it fires before every request, whether or not anything is then compressed.
		{"PreCompress", Compacting, "manual"},
		{"AfterAgent", Stop, ""},
	}}
	Cursor = &Host{"cursor", "Cursor", ".cursor/hooks.json", []Event{
		{"sessionStart", Start, ""},
		{"beforeSubmitPrompt", Prompt, ""},
		{"postToolUse", AfterTool, "Write|Delete|Shell"},
		{"afterAgentResponse", Response, ""},
		{"preCompact", Compacting, ""},
		{"stop", Stop, ""},
	}}
	Copilot = &Host{"copilot", "Copilot", ".github/hooks/revalidate.json", []Event{
		{"sessionStart", Start, ""},
		{"userPromptSubmitted", Prompt, ""},
		{"postToolUse", AfterTool, "edit|create|apply_patch|str_replace_editor|bash|powershell"},
		{"preCompact", Compacting, ""},
		{"agentStop", Stop, ""},
	}}
)

// All returns the hosts.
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
				return e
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
	if m == AfterTool || m == Stop {
		return 10 * time.Minute
	}
	return 30 * time.Second
}

// Reply is a hook's answer, in the same terms for all hosts. The zero Reply blocks nothing and says nothing.
type Reply struct {
	// Context is added to what the agent sees, at a Start or after a tool.
	Context string
	// Block keeps the agent working at a Stop, and tells it why.
	Block string
	// Notice is for the user.
	Notice string
}

// wireReply has the fields of all hosts. Each gets only its own: Codex drops a reply that has any other.
type wireReply struct {
	Decision      string        `json:"decision,omitempty"`
	Reason        string        `json:"reason,omitempty"`
	SystemMessage string        `json:"systemMessage,omitempty"`
	Specific      *wireSpecific `json:"hookSpecificOutput,omitempty"`

	Continue      bool   `json:"continue,omitempty"`
	Followup      string `json:"followup_message,omitempty"`
	CursorContext string `json:"additional_context,omitempty"`

	CopilotContext string `json:"additionalContext,omitempty"`
	Type           string `json:"type,omitempty"`
	Message        string `json:"message,omitempty"`
}

type wireSpecific struct {
	EventName string `json:"hookEventName"`
	Context   string `json:"additionalContext"`
}

// Answer writes a reply as the one JSON object that the host expects. A notice
// for which the object has no place goes to log, which hosts keep for the user.
func (c *Call) Answer(out, log io.Writer, r Reply) error {
	var w wireReply
	switch c.Host {
	case Cursor:
		w = wireReply{Followup: r.Block, CursorContext: r.Context, Continue: c.Event.Moment == Prompt}
	case Copilot:
		if w = (wireReply{Reason: r.Block, CopilotContext: r.Context}); r.Notice != "" && w == (wireReply{}) {
			w.Type, w.Message = "progress", r.Notice
		}
	default:
		if w = (wireReply{Reason: r.Block, SystemMessage: r.Notice}); r.Context != "" {
			w.Specific = &wireSpecific{c.Event.Name, r.Context}
		}
	}
	if w.Reason != "" {
		if w.Decision = "block"; c.Host == Gemini {
			w.Decision = "deny"
		}
	}
	if r.Notice != "" && w.SystemMessage == "" && w.Message == "" {
		_, _ = io.WriteString(log, r.Notice+"\n") // the reply matters more
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(w)
}
