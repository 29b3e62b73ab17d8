package hook

import (
	"encoding/json"

	"revalidate/depgraph"
)

// A conversation has four records in the store. The origin and its files are large, and are read only at the end of a turn.
const (
	memoryRecord = "memory"
	originRecord = "origin"
	termsRecord  = "terms"
	filesRecord  = "files"
)

// recordVersion is the version of the memory and the origin. A record of another version counts as missing.
const recordVersion = 1

// memory is what the hooks of one conversation pass on to each other. The tags keep the names that are stored.
type memory struct {
	Version int
	// HasOrigin says that the origin is recorded.
	HasOrigin bool `json:"Begun"`
	// TurnEnded says that a turn has ended and no tool was used since.
	TurnEnded bool `json:"Released"`
	// BeganBroken says that the config did not load at the origin.
	BeganBroken bool
	// HadStopHook says that the config at the origin asked for a run at the end of each turn.
	HadStopHook bool `json:"Guarded"`
	// UsedTool says that the agent has used a tool since the origin.
	UsedTool bool `json:"Worked"`
	// Redefined has the checks whose definition differed from their receipts', if the first hook came after an edit.
	Redefined []string
	// Compacted says that the agent's context was compacted, so that a handoff is due.
	Compacted bool
	// Files is the workspace's digest at the last run, and LeftStale has the units that this run left without a verdict.
	Files     string
	LeftStale map[string]bool `json:"Left"`
	// Reported has, by name, the signature of each problem that the agent has been told of.
	Reported map[string]string `json:"Told"`
	// Said has a digest of each message that is given only once.
	Said map[string]bool
	// Retried has the failures that were run again.
	Retried map[depgraph.ReceiptID]bool
	// Cited are the receipts in the agent's last message, for a host that sends it before the turn ends.
	Cited []citation
	// Blocks counts the blocks of this turn, and Stalled those since the last progress.
	Blocks, Stalled int
	// Open has the size of each problem that caused the last block.
	Open map[string]int
	// Unresolved has the problems that were left when the last turn ended.
	Unresolved map[string]bool `json:"LetGo"`
}

func decodeMemory(data []byte) memory {
	var m memory
	if json.Unmarshal(data, &m) != nil || m.Version != recordVersion {
		m = memory{Version: recordVersion, Reported: map[string]string{}, Said: map[string]bool{}, Retried: map[depgraph.ReceiptID]bool{}}
	}
	return m
}

func (m *memory) encode() []byte {
	data, _ := json.Marshal(m) // plain data always encodes
	return data
}

// firstTime records a message, and reports whether it had not been given before.
func (m *memory) firstTime(what string) bool {
	key := depgraph.SumFields(what).String()
	said := m.Said[key]
	m.Said[key] = true
	return !said
}
