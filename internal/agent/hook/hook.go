// Package hook answers the calls of an agent's host. At the start it gives a handoff, after an edit
// it reports new failures, and it blocks the end of a turn while the turn's work does not hold.
//
// It runs checks and git through the engine, keeps records in the store and in the user's cache
// folder, and uses the streams that it is given. Variables and the time come from the request.
package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"revalidate/cache"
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

// Streams are those of the hook's process.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Answer reads one call and replies in its host's format, whatever goes wrong.
// event names the call if its payload does not, and the request's folder is where the process was started.
func Answer(ctx context.Context, h *host.Host, event string, request engine.Request, s Streams) error {
	call := &host.Call{Host: h}
	reply := catchErrors(func() (host.Reply, error) {
		payload, err := io.ReadAll(io.LimitReader(s.In, maxPayload))
		if err != nil {
			return host.Reply{}, err
		}
		parsed, err := h.Parse(payload, event)
		if err != nil {
			if _, none := config.Find(request.Dir); none != nil {
				err = nil
			}
			return host.Reply{}, err
		}
		call = parsed
		return answer(ctx, call, request)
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

func answer(ctx context.Context, call *host.Call, request engine.Request) (host.Reply, error) {
	var all host.Reply
	if call.Event.Moment == host.Other || call.Event.Moment == host.Stop && call.Aborted {
		return all, nil
	}
	roots, earlier := workspaces(call, request)
	// A host discards the reply of a hook that times out, so this one ends earlier.
	deadline := request.Now().Add(host.Timeout(call.Event.Moment) * 9 / 10)
	for i, root := range slices.Concat(roots, earlier) {
		reply, err := answerIn(ctx, call, request, root, deadline, i >= len(roots))
		if err != nil {
			return all, err
		}
		add := func(to *string, text string) {
			if text != "" && (len(roots) > 1 || i >= len(roots)) {
				text = report.Clip("In "+report.Plain(root)+":\n"+text, maxReply/(len(roots)+len(earlier))) + "\n"
			}
			*to += text
		}
		add(&all.Context, reply.Context)
		add(&all.Block, reply.Block)
		add(&all.Notice, reply.Notice)
	}
	return all, nil
}

// conversation is one call's view of one workspace.
type conversation struct {
	engine   *engine.Engine
	ctx      context.Context
	call     *host.Call
	deadline time.Time
	// configErr says why the workspace has no usable config. The engine then has no checks.
	configErr error
	hooks     config.Hooks
	records   cache.Conversation
	memory    memory
}

// answerIn answers a call for one workspace. With onlyIfUsed it does so only if the agent has used a tool there.
// A lock makes the calls of one conversation run one at a time.
func answerIn(ctx context.Context, call *host.Call, request engine.Request, root string, deadline time.Time, onlyIfUsed bool) (reply host.Reply, err error) {
	c := &conversation{ctx: ctx, call: call, deadline: deadline}
	if c.engine, err = engine.OpenAt(request, root); err != nil {
		return reply, err
	}
	defer func() {
		if notices := c.engine.Close(); len(notices) > 0 {
			reply.Notice = strings.TrimSpace(reply.Notice + "\nrevalidate: " + report.Plain(strings.Join(notices, "; ")))
		}
	}()
	c.configErr = c.engine.LoadConfig()
	c.hooks, c.records = c.engine.Project.Config.Hooks, c.engine.Store.Conversation(root+"\x00"+call.Conversation)
	waiting, cancel := context.WithTimeout(ctx, deadline.Sub(request.Now()))
	defer cancel()
	unlock, err := c.engine.Store.Lock(waiting, c.records.LockName(), func() {})
	if err != nil {
		return reply, errors.New("another of its hooks is still running")
	}
	defer unlock()
	stored := c.records.Load(memoryRecord)
	if c.memory = decodeMemory(stored); stored == nil && c.configGone() || onlyIfUsed && !c.memory.UsedTool {
		return reply, nil
	}
	if reply, err = c.respond(); err != nil {
		return reply, err
	}
	if now := c.memory.encode(); !bytes.Equal(now, stored) {
		// Without a count of its blocks, a hook could block for ever.
		if err := c.records.Save(memoryRecord, now); err != nil && reply.Block != "" && !call.FirstStop {
			reply = host.Reply{Notice: "revalidate cannot write to its store, and lets the turn end unverified.\n" + reply.Block}
		}
	}
	return reply, nil
}

func (c *conversation) respond() (host.Reply, error) {
	m := &c.memory
	if moment := c.call.Event.Moment; !m.HasOrigin || moment == host.Prompt && m.TurnEnded {
		if err := c.recordOrigin(!m.HasOrigin && (moment == host.AfterTool || moment == host.Stop || moment == host.Response)); err != nil {
			return host.Reply{}, err
		}
	}
	switch c.call.Event.Moment {
	case host.Start:
		return host.Reply{Context: c.handoff()}, nil
	case host.AfterTool:
		m.TurnEnded, m.UsedTool = false, true
		return c.afterTool()
	case host.Response:
		m.Cited = citations(c.call.Message())
	case host.Compacting:
		m.Compacted = true
	case host.Stop:
		return c.stop()
	default:
	}
	return host.Reply{}, nil
}

func (c *conversation) handoff() string {
	c.memory.Compacted = false
	if c.configErr != nil {
		c.memory.Reported[configKey] = c.configProblem()
		return "revalidate: " + c.configProblem()
	}
	h, err := handoff.Make(c.ctx, c.engine, "")
	if err != nil {
		return "revalidate has no handoff: " + report.Plain(err.Error())
	}
	return h.Markdown(handoff.Structured, handoff.DefaultMaxBytes)
}

func (c *conversation) configGone() bool {
	if c.configErr == nil {
		return false
	}
	_, err := os.Lstat(c.engine.Workspace.Absolute(config.FileName))
	return errors.Is(err, fs.ErrNotExist)
}

func (c *conversation) configProblem() string {
	if c.configGone() {
		return config.FileName + " is gone, so nothing can be checked"
	}
	return report.Clip("nothing can be checked until the config loads:\n"+report.ProblemText(c.configErr), maxReply/2)
}

// options returns the options of a run that ends within a budget, and before the host times out.
func (c *conversation) options(budget time.Duration) engine.Options {
	return engine.Options{Skip: c.hooks.Skip, Budget: max(time.Millisecond, min(budget, c.deadline.Sub(c.engine.Request.Now())))}
}
