package host

import (
	"encoding/json"
	"io"
)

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
	Context   string `json:"additionalContext,omitempty"`
	Decision  string `json:"decision,omitempty"`
	Reason    string `json:"reason,omitempty"`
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
		if c.mayBeVSCode && r.Context != "" {
			w.Specific = &wireSpecific{EventName: c.Event.Name, Context: r.Context}
		}
	default:
		if w = (wireReply{Reason: r.Block, SystemMessage: r.Notice}); r.Context != "" {
			w.Specific = &wireSpecific{EventName: c.Event.Name, Context: r.Context}
		}
		if c.Host == VSCode && c.Event.Moment == Stop && r.Block != "" { // for a subagent it reads the top level
			w.Reason, w.Specific = "", &wireSpecific{EventName: c.Event.Name, Decision: "block", Reason: r.Block}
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
