package hook

import (
	"encoding/json"

	"revalidate/depgraph"
)

// The records of a conversation. The origin is large, and read only when something does not hold.
const (
	memoryRecord = "memory"
	originRecord = "origin"
	termsRecord  = "terms"
)

// recordVersion is that of all three. A record of another version counts as missing.
const recordVersion = 1

// memory is what the hooks of one conversation pass on to each other.
type memory struct {
	Version int
	// Begun says that the origin is recorded, and Released that a turn has ended and nothing was edited since.
	Begun, Released bool
	// BeganBroken says that the config did not load at the origin, and Guarded that it had turns checked.
	BeganBroken, Guarded bool
	// Worked says that a tool was used since the origin.
	Worked bool
	// Redefined has the checks whose receipts showed another definition, at a first hook that came late.
	Redefined []string
	// Compacted says that a handoff is due.
	Compacted bool
	// Files is the workspace's fingerprint at the last run, and Left the units that this left stale.
	Files string
	Left  map[string]bool
	// Told has, by name, a digest of each trouble that the agent knows of.
	Told map[string]string
	// Said has what is said only once: to the user, or as a block.
	Said map[string]bool
	// Retried has the failures that were run again.
	Retried map[depgraph.ReceiptID]bool
	// Cited are the receipts in the agent's last message, for a host that sends it beforehand.
	Cited []citation
	// Blocks counts those of this turn, and Stalled those since the last progress.
	Blocks, Stalled int
	// Open has the weight of each cause of the last block, and LetGo the causes that were given up on.
	Open  map[string]int
	LetGo map[string]bool
}

func decodeMemory(data []byte) memory {
	var m memory
	if json.Unmarshal(data, &m) != nil || m.Version != recordVersion {
		m = memory{Version: recordVersion, Told: map[string]string{}, Said: map[string]bool{}, Retried: map[depgraph.ReceiptID]bool{}}
	}
	return m
}

func (m *memory) encode() []byte {
	data, _ := json.Marshal(m) // it is plain data
	return data
}

// first reports whether something is being said for the first time.
func (m *memory) first(what string) bool {
	key := depgraph.SumFields(what).String()
	said := m.Said[key]
	m.Said[key] = true
	return !said
}
