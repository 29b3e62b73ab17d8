// Package hook answers the calls of an agent's host. At the start it gives a handoff, after an edit
// it reports new failures, and it blocks the end of a turn while the turn's work does not hold.
//
// The hook after an edit runs no check itself. It starts a worker, a process that runs what is stale, saves
// a status as results come in, and exits. Hooks read that status, and each agent hears what its own edits broke.
//
// It runs checks and git through the engine, keeps records in the store and in the user's cache folder,
// and uses the streams that it is given. Variables and the time come from the request.
package hook

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"revalidate/internal/agent/handoff"
	"revalidate/internal/agent/host"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/report"
)

// maxPayload bounds what is read of standard input. A payload can hold a whole file and a tool's output.
const maxPayload = 256 << 20

// maxReply is the most that a reply says to the agent.
const maxReply = 3500

// Invocation is the command line of a hook.
type Invocation struct {
	Host *host.Host
	// Event names the call if its payload does not.
	Event string
	// Async says that the host does not wait for the reply.
	Async bool
}

// Streams are those of the hook's process.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Answer reads one call and replies in its host's format, whatever goes wrong.
// The request's folder is where the process was started.
func Answer(ctx context.Context, in Invocation, request engine.Request, s Streams) error {
	call, called := &host.Call{Host: in.Host}, request.Now()
	reply := catchErrors(func() (host.Reply, error) {
		payload, err := io.ReadAll(io.LimitReader(s.In, maxPayload))
		if err != nil {
			return host.Reply{}, err
		}
		parsed, err := in.Host.Parse(payload, in.Event)
		if err != nil {
			if _, none := config.Find(request.Dir); none != nil {
				err = nil
			}
			return host.Reply{}, err
		}
		call = parsed
		return answer(ctx, hookCall{call, called, in.Async}, request), nil
	})
	return call.Answer(s.Out, s.Err, reply)
}

// catchErrors turns an error or a panic into a notice. It never blocks, since the agent could do nothing about it.
func catchErrors(work func() (host.Reply, error)) (reply host.Reply) {
	notice := func(cause any) host.Reply {
		return host.Reply{Notice: report.Clip(report.Plain(fmt.Sprint("revalidate could not work, so nothing was verified: ", cause)), maxReply)}
	}
	defer func() {
		if cause := recover(); cause != nil {
			reply = notice(cause)
		}
	}()
	reply, err := work()
	if err != nil {
		return notice(err)
	}
	return reply
}

// hookCall is a call with the way in which it came.
type hookCall struct {
	*host.Call
	time  time.Time
	async bool
}

// deadline is earlier than the host's timeout, after which that discards the reply.
func (c hookCall) deadline() time.Time { return c.time.Add(host.Timeout(c.Event.Moment) * 9 / 10) }

func answer(ctx context.Context, call hookCall, request engine.Request) host.Reply {
	var all host.Reply
	// A host that borrows the hook would wait for it, and a subagent's late news might reach another agent.
	if call.Event.Moment == host.Other || call.async && (call.Borrowed || call.Agent != "") {
		return all
	}
	roots, earlier := workspaces(call.Call, request)
	for i, root := range slices.Concat(roots, earlier) {
		if call.IsDuplicate(root) {
			continue
		}
		reply := catchErrors(func() (host.Reply, error) { return answerIn(ctx, call, request, root, i >= len(roots)) })
		add := func(to *string, text string) {
			if text != "" && (len(roots) > 1 || i >= len(roots)) {
				text = report.Clip("In "+report.Plain(root)+":\n"+text, 2*maxReply/(len(roots)+len(earlier)))
			}
			*to = strings.TrimSpace(*to + "\n" + text)
		}
		add(&all.Context, reply.Context)
		add(&all.Block, reply.Block)
		add(&all.Notice, reply.Notice)
	}
	return all
}

// hook is a call in one workspace, with the memory of the agent that made it.
type hook struct {
	*conversation
	call   hookCall
	memory memory
}

// answerIn answers a call for one workspace. With onlyIfUsed it does so only if the agent has used a tool there.
func answerIn(ctx context.Context, call hookCall, request engine.Request, root string, onlyIfUsed bool) (reply host.Reply, err error) {
	c, err := open(ctx, request, root, call.Conversation, call.deadline())
	if err != nil {
		return reply, err
	}
	defer func() {
		if notices := c.engine.Close(); len(notices) > 0 {
			reply.Notice = strings.TrimSpace(reply.Notice + "\nrevalidate: " + report.Plain(strings.Join(notices, "; ")))
		}
	}()
	h, moment := &hook{conversation: c, call: call}, call.Event.Moment
	switch {
	case c.turn.Began.IsZero() && c.configGone(), onlyIfUsed && !c.turn.UsedTool:
		return reply, nil
	case call.async:
		return h.laterNews()
	case moment == host.End || call.Aborted:
		if moment != host.SubagentStop {
			c.stopWorkers()
		}
		return reply, nil
	}
	if err := c.updateTurn(h.enterTurn); err != nil {
		return reply, err
	}
	if moment == host.AfterTool {
		return h.afterTool()
	}
	return h.withMemory(h.respond)
}

// enterTurn records the origin if this call begins a turn, and the edits that were made since the last call.
func (h *hook) enterTurn() error {
	t, moment := &h.turn, h.call.Event.Moment
	if first := t.Began.IsZero(); first || moment == host.Prompt && h.beginsTurn() {
		late := moment == host.AfterTool || moment == host.Stop || moment == host.SubagentStop || moment == host.Response
		if err := h.recordOrigin(late); err != nil {
			return err
		}
		if !late {
			h.logEdits(nil)
		}
	}
	if h.call.Agent != "" {
		if t.Active == nil {
			t.Active = map[string]time.Time{}
		}
		t.Active[h.call.Agent] = h.now()
	}
	switch moment {
	case host.AfterTool:
		t.UsedTool = true
	case host.SubagentStart:
		h.logEdits(&author{Conversation: h.id})
		if t.SubagentsOverlap = t.Subagents > 0; !t.SubagentsOverlap {
			t.SubagentBegan = h.now()
		}
		t.Subagents++
	default:
	}
	return nil
}

// subagentSilence is how long a subagent may go unheard before it is taken to have been interrupted.
const subagentSilence = 15 * time.Minute

// beginsTurn reports whether a message of the user's leaves no work of an agent's behind that is still to be checked.
func (h *hook) beginsTurn() bool {
	for _, heard := range h.turn.Active {
		if h.now().Sub(heard) < subagentSilence {
			return false
		}
	}
	m := h.loadMemory()
	if m.TurnEnded {
		return true
	}
	edited := slices.ContainsFunc(h.editsSince(h.turn.Began), func(e edit) bool { return e.By.Conversation == h.id })
	return !edited && !h.turn.BeganLate && m.Blocks == 0 && workspaceDigest(h.engine.Workspace).String() != h.turn.Files
}

func (h *hook) author() author { return author{h.id, h.call.Agent} }

// withMemory calls respond with the agent's memory, and saves that. A lock makes one agent's calls do so one at a time.
func (h *hook) withMemory(respond func() (host.Reply, error)) (host.Reply, error) {
	unlock, err := h.lock(h.records.LockName("agent", h.call.Agent))
	if err != nil {
		return host.Reply{}, err
	}
	defer unlock()
	h.memory = h.loadMemory()
	reply, err := respond()
	// Without a count of its blocks, a hook could block for ever.
	if err == nil && save(h.records, h.memoryRecord(), h.memory) != nil && reply.Block != "" && !h.call.FirstStop {
		reply = host.Reply{Notice: "revalidate cannot write to its store, and lets the turn end unverified.\n" + reply.Block}
	}
	return reply, err
}

func (h *hook) respond() (host.Reply, error) {
	switch h.call.Event.Moment {
	case host.Start:
		return host.Reply{Context: h.handoff()}, nil
	case host.Response:
		h.memory.Cited = citations(h.call.Message())
	case host.Compacting:
		h.memory.Compacted = true
	case host.Stop, host.SubagentStop:
		return h.stop()
	default:
	}
	return host.Reply{}, nil
}

func (h *hook) handoff() string {
	h.memory.Compacted = false
	if h.configErr != nil {
		h.memory.ConfigProblem = h.configProblem()
		return "revalidate: " + h.configProblem()
	}
	made, err := handoff.Make(h.ctx, h.engine, "")
	if err != nil {
		return "revalidate has no handoff: " + report.Plain(err.Error())
	}
	return made.Markdown(handoff.Structured, handoff.DefaultMaxBytes)
}
