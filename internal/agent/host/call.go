package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"revalidate/internal/region"
)

// Call is what a host tells a hook, in the same terms for all hosts.
type Call struct {
	// Host is the one that called, which need not be the one that the command line names.
	Host  *Host
	Event Event
	// Conversation is empty if the host gave none.
	Conversation string
	// Agent is the id of a subagent, and empty for the main one.
	Agent string
	// Tool is the id of the use of a tool, if the host gives one.
	Tool string
	// Command is that of a shell tool, and Took how long the tool ran, if the host says so.
	Command string
	Took    time.Duration
	// Borrowed says that the hook was found in another host's settings.
	Borrowed bool
	// Dirs are the agent's working folder and the folders that the host has open.
	Dirs []string
	// Edited lists the files that an editing tool named. It is empty for a shell command.
	Edited []string
	// ListsFiles says that the host gives all the files that a subagent edited, in Edited.
	ListsFiles bool
	// Aborted says that a turn was ended by the user or by an error.
	Aborted bool
	// Paused says that the agent cannot edit now, or waits for others that are still editing.
	Paused bool
	// FirstStop says that no hook has blocked this turn yet, as far as the host tells.
	FirstStop bool
	// WholeTurn says that Message has all that the agent said in the turn.
	WholeTurn bool

	message, transcript string
	// mayBeVSCode is set for a call that Copilot would send alike from the terminal and from VS Code.
	mayBeVSCode bool
}

// payload has the fields that we read, of all hosts together.
type payload struct {
	EventName      string          `json:"hook_event_name"`
	SessionID      string          `json:"session_id"`
	SessionIDCamel string          `json:"sessionId"`
	ConversationID string          `json:"conversation_id"`
	AgentID        string          `json:"agent_id"`
	AgentIDCamel   string          `json:"agentId"`
	ToolUseID      string          `json:"tool_use_id"`
	ToolName       string          `json:"tool_name"`
	DurationMS     float64         `json:"duration_ms"`
	Duration       float64         `json:"duration"`
	Cwd            string          `json:"cwd"`
	Roots          []string        `json:"workspace_roots"`
	Source         string          `json:"source"`
	ToolInput      json.RawMessage `json:"tool_input"`
	ToolArgs       json.RawMessage `json:"toolArgs"`

	PermissionMode string                  `json:"permission_mode"`
	Status         string                  `json:"status"`
	StopHookActive *bool                   `json:"stop_hook_active"`
	LoopCount      *int                    `json:"loop_count"`
	Background     []struct{ Type string } `json:"background_tasks"`

	LastMessage     string   `json:"last_assistant_message"`
	PromptResponse  string   `json:"prompt_response"`
	Text            string   `json:"text"`
	Response        string   `json:"response"`
	Summary         string   `json:"summary"`
	ModifiedFiles   []string `json:"modified_files"`
	Transcript      string   `json:"transcript_path"`
	TranscriptCamel string   `json:"transcriptPath"`

	CursorVersion   present `json:"cursor_version"`
	Timestamp       present `json:"timestamp"`
	StopReason      present `json:"stop_reason"`
	StopReasonCamel present `json:"stopReason"`
	ToolResult      present `json:"tool_result"`
	ToolResponse    present `json:"tool_response"`
}

// present records that a field is there, without keeping what may be megabytes.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// Parse reads a payload. If it does not name its event, event does. Unknown
// fields and fields of an unexpected type are passed over, since hosts change often.
func (h *Host) Parse(data []byte, event string) (*Call, error) {
	data, err := region.Decode(data) // PowerShell pipes add a byte order mark
	if err != nil {
		return nil, fmt.Errorf("the payload is not text: %w", err)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return nil, errors.New("the payload on standard input is not a JSON object")
	}
	var p payload
	if err := unmarshalLeniently(data, &p); err != nil {
		return nil, fmt.Errorf("the payload on standard input is not valid JSON: %w", err)
	}
	name := cmp.Or(p.EventName, event, p.impliedEvent())
	if name == "" {
		return nil, fmt.Errorf("the payload names no event; name it in the command: %s EVENT", h.Command())
	}
	c := &Call{
		Host:         p.detectHost(h),
		Conversation: cmp.Or(p.ConversationID, p.SessionID, p.SessionIDCamel),
		Agent:        cmp.Or(p.AgentID, p.AgentIDCamel),
		Tool:         p.ToolUseID,
		ListsFiles:   p.ModifiedFiles != nil,
		Aborted:      p.Status == "aborted" || p.Status == "error",
		Paused:       p.PermissionMode == "plan",
		FirstStop:    p.StopHookActive != nil && !*p.StopHookActive || p.LoopCount != nil && *p.LoopCount == 0,
		message:      cmp.Or(p.LastMessage, p.PromptResponse, p.Text, p.Response, p.Summary),
		WholeTurn:    p.PromptResponse != "",
		transcript:   cmp.Or(p.TranscriptCamel, p.Transcript),
	}
	c.Event, c.Borrowed = c.Host.event(name), c.Host.Name != h.Name
	c.mayBeVSCode = c.Borrowed && c.Event.Moment == Start
	if c.Event.Moment == SubagentStop { // the tasks in its payload are those of the main agent
		c.Agent, p.Background = cmp.Or(c.Agent, "subagent"), nil
	}
	for _, task := range p.Background { // a shell in the background may be a server, which never ends
		c.Paused = c.Paused || task.Type == "subagent" || task.Type == "workflow" || task.Type == "teammate"
	}
	if c.Host == VSCode && !editingTool.MatchString(p.ToolName) { // it ignores matchers, and a tool that reads names files too
		p.ToolInput = nil
	}
	c.Took = time.Duration(cmp.Or(p.DurationMS, p.Duration)) * time.Millisecond
	for _, dir := range append([]string{p.Cwd}, p.Roots...) {
		if dir != "" {
			c.Dirs = append(c.Dirs, nativePath(dir))
		}
	}
	if p.ToolInput == nil {
		p.ToolInput = p.ToolArgs
	}
	files, command := readArguments(p.ToolInput)
	c.Command = command
	for _, file := range append(files, p.ModifiedFiles...) {
		if file = nativePath(file); !filepath.IsAbs(file) && len(c.Dirs) > 0 {
			file = filepath.Join(c.Dirs[0], file)
		}
		c.Edited = append(c.Edited, file)
	}
	return c, nil
}

var editingTool = regexp.MustCompile(`(?i)edit|create|replace|insert|patch|write|terminal`)

func unmarshalLeniently(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return nil // the other fields are filled
	}
	return err
}

// detectHost returns the host that sent the payload. Cursor and Copilot also run the hooks in Claude Code's settings.
func (p *payload) detectHost(named *Host) *Host {
	switch {
	case named == Claude && bool(p.CursorVersion):
		return Cursor
	case named != Claude && named != Copilot, p.EventName == "", !bool(p.Timestamp):
		return named
	case bool(p.StopReason || p.ToolResult), named == Claude && p.Transcript == "" && !bool(p.ToolResponse) && p.StopHookActive == nil:
		return Copilot
	}
	return VSCode
}

// impliedEvent names the event of a payload of Copilot's, which has no field for it.
func (p *payload) impliedEvent() string {
	switch {
	case bool(p.StopReasonCamel) && p.AgentIDCamel != "":
		return "subagentStop"
	case bool(p.StopReasonCamel):
		return "agentStop"
	case p.ToolArgs != nil:
		return "postToolUse"
	case p.Source != "":
		return "sessionStart"
	}
	return ""
}

// nativePath undoes the spelling /c:/dir, which editors on Windows take from file URLs.
func nativePath(path string) string {
	if runtime.GOOS == "windows" && len(path) > 2 && path[0] == '/' && path[2] == ':' {
		return path[1:]
	}
	return path
}

// readArguments returns the files or else the shell command in a tool's arguments, which are an object, an object in a string, or a patch.
func readArguments(arguments []byte) (files []string, command string) {
	if len(arguments) == 0 {
		return nil, ""
	}
	var text string
	if arguments[0] == '"' && json.Unmarshal(arguments, &text) == nil {
		arguments = []byte(text)
	}
	var in struct {
		FilePath              string `json:"file_path"`
		NotebookPath          string `json:"notebook_path"`
		Path                  string
		CamelPath             string `json:"filePath"`
		Files                 []string
		Replacements          []struct{ FilePath string }
		Command, Input, Patch string
	}
	if unmarshalLeniently(arguments, &in) == nil {
		text = cmp.Or(in.Patch, in.Input, in.Command)
	}
	if file := cmp.Or(in.FilePath, in.NotebookPath, in.Path, in.CamelPath); file != "" {
		return []string{file}, ""
	}
	files = in.Files
	for _, r := range in.Replacements {
		files = append(files, r.FilePath)
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "*** Begin Patch") {
		return slices.DeleteFunc(files, func(file string) bool { return file == "" }), in.Command
	}
	for line := range strings.Lines(text) {
		for _, marker := range []string{"*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "} {
			if file, ok := strings.CutPrefix(line, marker); ok {
				files = append(files, strings.TrimSpace(file))
			}
		}
	}
	return files, ""
}

// transcriptTail is how much of a transcript's end is searched for the final message.
const transcriptTail = 1 << 20

// Message returns the agent's final message, or "" if the host does not give it with this call.
func (c *Call) Message() string {
	if c.message != "" || c.Host.Name != Copilot.Name || c.Agent != "" {
		return c.message
	}
	// Copilot only names its transcript, whose format is not documented.
	info, err := os.Stat(c.transcript)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(c.transcript)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	tail, _ := io.ReadAll(io.NewSectionReader(f, max(0, info.Size()-transcriptTail), transcriptTail))
	return lastMessage(tail)
}

// lastMessage returns what the agent last said in a log of events, unless the user has spoken since.
func lastMessage(events []byte) string {
	for _, line := range slices.Backward(bytes.Split(events, []byte("\n"))) {
		var event struct {
			Type string
			Data struct{ Content string }
		}
		switch _ = unmarshalLeniently(line, &event); event.Type { // a line that is cut short has no type
		case "user.message":
			return ""
		case "assistant.message":
			return event.Data.Content
		}
	}
	return ""
}
