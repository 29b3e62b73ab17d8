package hook

import (
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/agent/host"
	"revalidate/internal/agent/notes"
	"revalidate/internal/report"
)

// A turn may end unverified after this many blocks without progress, or this many in total.
// Hosts end it themselves at eight, and the user would then hear nothing.
const (
	maxStalled = 3
	maxBlocks  = 7
)

// maxToCite bounds the receipts that a note must cite to end a turn.
const maxToCite = 5

// stopReport collects what is found at the end of a turn.
type stopReport struct {
	// open has the size of each problem that the agent has to fix, and causes describes them. A smaller size counts as progress.
	open   map[string]int
	causes string
	// receipts are the failures that a note must cite, and admissions the notes of a failure that were written in this turn.
	receipts   []string
	admissions []notes.Entry
	// once has messages that block the agent only once, and notices has those for the user.
	once, notices []string
	// weakened has a digest of each weakening.
	weakened []string
	// approvals are those that were made since the origin.
	approvals []depgraph.Approval
}

// receiptsToCite returns the receipts of the first few failures, with one of each check before a second of any.
func receiptsToCite(problems []problem) []string {
	var first, rest []string
	seen := map[string]bool{}
	for _, p := range problems {
		switch {
		case p.Unit == nil || p.Unit.State != depgraph.Failed:
		case seen[p.Unit.Check]:
			rest = append(rest, p.Receipt.String())
		default:
			first, seen[p.Unit.Check] = append(first, p.Receipt.String()), true
		}
	}
	first = append(first, rest...)
	return first[:min(len(first), maxToCite)]
}

func (r *stopReport) admits(id depgraph.ReceiptID) bool { return r.cites(id.String()) }

func (r *stopReport) cites(id string) bool {
	return slices.ContainsFunc(r.admissions, func(n notes.Entry) bool { return slices.Contains(n.Receipts, id) })
}

// admitted reports whether the agent has written down that it leaves these problems. A note cannot make a false citation true.
func (r *stopReport) admitted() bool {
	for name := range r.open {
		if strings.HasPrefix(name, ":rv:") {
			return false
		}
	}
	if len(r.receipts) == 0 { // an error has no receipt, and a note that cites one is about something else
		return len(r.open) > 0 && slices.ContainsFunc(r.admissions, func(n notes.Entry) bool { return len(n.Receipts) == 0 })
	}
	return !slices.ContainsFunc(r.receipts, func(id string) bool { return !r.cites(id) })
}

// wayOut tells the agent how to stop without a fix.
func (r *stopReport) wayOut() string {
	command := strings.Join(append([]string{"revalidate note --kind failure"}, r.receipts...), " --receipt ")
	return "If you cannot, you may stop: run `" + command + " 'what is wrong'`, and tell the user plainly that the work is unverified.\n"
}

// blockOrEnd counts a block and returns it, or lets the turn end.
func (m *memory) blockOrEnd(found *stopReport) host.Reply {
	for name, size := range m.Open {
		if found.open[name] < size {
			m.Stalled = 0
		}
	}
	// Problems that were left unresolved in the last turn do not block again until a tool is used or a new one appears.
	giveUp := m.Stalled >= maxStalled || m.Blocks >= maxBlocks || m.TurnEnded && len(m.Unresolved) > 0
	for name := range found.open {
		if m.TurnEnded && !m.Unresolved[name] {
			giveUp = false
		}
	}
	var reply host.Reply
	switch admitted := found.admitted(); {
	case len(found.open) > 0 && !giveUp && !admitted:
		m.Blocks, m.Stalled, m.Open, m.TurnEnded = m.Blocks+1, m.Stalled+1, found.open, false
		reply.Block = report.Clip("revalidate: the work is not verified.\n"+found.causes+strings.Join(found.once, ""), maxReply) + "Put this right before you finish. " + found.wayOut()
	case len(found.once) > 0 && m.Blocks < maxBlocks && !admitted:
		m.Blocks, m.TurnEnded = m.Blocks+1, false
		reply.Block = report.Clip("revalidate: "+strings.Join(found.once, ""), maxReply) + "Put this right before you finish. " + found.wayOut()
	default:
		m.Blocks, m.Stalled, m.Open, m.TurnEnded, m.Unresolved = 0, 0, nil, true, map[string]bool{}
		for name := range found.open {
			m.Unresolved[name] = true
		}
		if len(found.open) > 0 {
			notice := "revalidate let this turn end, but its work is unverified:\n" + strings.TrimSpace(found.causes)
			if admitted {
				notice += "\nThe agent's note: " + report.Clip(report.Plain(found.admissions[0].Text), 500)
			}
			found.notices = slices.Insert(found.notices, 0, notice)
		}
	}
	reply.Block, reply.Notice = strings.TrimSpace(reply.Block), report.Clip(strings.Join(found.notices, "\n"), 2*maxReply)
	return reply
}

// holdNotice keeps the notice of a block for the reply that ends the turn.
func (m *memory) holdNotice(reply host.Reply) host.Reply {
	if reply.Notice = strings.TrimSpace(reply.Notice + "\n" + m.Held); reply.Block != "" {
		m.Held, reply.Notice = reply.Notice, ""
	} else {
		m.Held = ""
	}
	return reply
}
