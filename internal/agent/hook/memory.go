package hook

import (
	"fmt"
	"time"

	"revalidate/depgraph"
)

// memory is what the hooks of one agent pass on to each other.
type memory struct {
	// These outlast a turn. Compacted says that the agent's context was compacted, so that a handoff is due.
	Compacted bool
	// ConfigProblem is the one that the agent was last told of.
	ConfigProblem string
	// Said has a digest of each message that is given only once.
	Said map[string]bool

	// Turn is when the turn began that the rest belongs to.
	Turn time.Time
	// TurnEnded says that it has ended, and that no tool was used since.
	TurnEnded bool
	// Told has, by name, the problems that the agent has heard of, with the keys of their symptoms.
	Told map[string][]string
	// Awaits says that it has heard of checks that were still running, and nothing since.
	Awaits bool
	// Waited is how long the hooks after its edits have kept it waiting, and Answered the last use of a tool that they answered.
	Waited   time.Duration
	Answered string
	// Weakened has a digest of each weakening that the last attempt to stop found.
	Weakened []string
	// Retried has the failures that were run again.
	Retried map[depgraph.ReceiptID]bool
	// Cited are the receipts in the agent's last message, for a host that sends it before the turn ends.
	Cited []citation
	// Blocks counts the blocks of this turn, and Stalled those since the last progress.
	Blocks, Stalled int
	// Open has the size of each problem that caused the last block.
	Open map[string]int
	// Unresolved has the problems that were left when the turn ended.
	Unresolved map[string]bool
	// Held has the notices that a host could not show beside a block.
	Held string
}

func (h *hook) memoryRecord() string {
	sum := depgraph.SumFields(h.call.Agent)
	return fmt.Sprintf("agent-%x", sum[:8])
}

func (h *hook) loadMemory() memory {
	m := load[memory](h.records, h.memoryRecord())
	if m.Said == nil {
		m.Said = map[string]bool{}
	}
	if m.Told == nil || !m.Turn.Equal(h.turn.Began) {
		m = memory{
			Compacted: m.Compacted, ConfigProblem: m.ConfigProblem, Said: m.Said,
			Turn: h.turn.Began, Told: map[string][]string{}, Retried: map[depgraph.ReceiptID]bool{},
		}
		// The main agent has these from the handoff or the last turn, and hears when it has fixed one.
		for name, f := range load[status](h.records, statusRecord).Former {
			if f.FromOrigin && h.call.Agent == "" {
				m.Told[name] = nil
			}
		}
	}
	return m
}

// firstInTurn is like firstTime for a message that is given again in a later turn.
func (m *memory) firstInTurn(what string) bool { return m.firstTime(m.Turn.UTC().String() + what) }

// firstTime records a message, and reports whether it had not been given before.
func (m *memory) firstTime(what string) bool {
	key := depgraph.SumFields(what).String()
	said := m.Said[key]
	m.Said[key] = true
	return !said
}
