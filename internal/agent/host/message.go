package host

import (
	"bytes"
	"io"
	"os"
	"slices"
)

// transcriptTail is how much of a transcript's end is searched for the final message.
const transcriptTail = 1 << 20

// Message returns the agent's final message, or "" if the host does not give it with this call.
func (c *Call) Message() string {
	if c.message != "" || c.Host != Copilot {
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
