package hook

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/agent/host"
	"revalidate/internal/approval"
	"revalidate/internal/config"
	"revalidate/internal/report"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace"
)

// A turn is let go after this many blocks without progress, or in all.
const (
	maxStalled = 3
	maxBlocks  = 10
)

// verdict is what the end of a turn comes to.
type verdict struct {
	// open has a weight for each thing that the agent has to put right, and causes describes them.
	open   map[string]int
	causes []string
	// once is said to the agent one time only, and notices to the user.
	once, notices []string
}

func (v *verdict) object(name string, weight int) { v.open[name] = weight }

// stop runs the rest, and blocks while the conversation's work does not hold.
func (c *conversation) stop() (host.Reply, error) {
	m, checked := &c.memory, slices.Contains(c.hooks.On, config.OnStop)
	if c.call.Paused || !checked && !m.Guarded {
		return host.Reply{}, nil
	}
	v, before := &verdict{open: map[string]int{}}, c.originalTerms()
	gone := c.configGone()
	err := c.configErr
	if err == nil || gone {
		err = c.compareTerms(v, before)
	}
	if err == nil && checked && !gone {
		err = c.check(v, before)
	}
	_, inFile := errors.AsType[*workspace.FileError](err)
	switch {
	case err == nil:
	case c.configErr == nil && !inFile:
		return host.Reply{}, err
	case m.BeganBroken:
		c.configErr = err
		c.tell(v, "revalidate verified nothing: "+c.configProblem())
	default:
		c.configErr = err
		v.object(configKey, 1)
		v.causes = append(v.causes, c.configProblem()+"\n")
	}
	return c.conclude(v), nil
}

// tell adds a notice that the user has not had yet.
func (c *conversation) tell(v *verdict, notice string) {
	if c.memory.first(notice) {
		v.notices = append(v.notices, notice)
	}
}

// compareTerms finds what the conversation did to the checks themselves.
func (c *conversation) compareTerms(v *verdict, before *depgraph.Terms) error {
	if before == nil {
		return nil
	}
	var base *snapshot.Base
	if c.memory.Worked {
		if base, _ = snapshot.OpenBase(c.engine.Workspace, c.origin().Commit); base != nil { // there need be no repository
			defer base.Close()
		}
	}
	a, err := approval.Compare(c.engine.Workspace, c.engine.Project.Config, before, base)
	for _, name := range c.memory.Redefined {
		a.Unapproved = append(a.Unapproved, depgraph.Weakening{Subject: depgraph.Subject{Kind: depgraph.OfCheck, Name: name}, Change: depgraph.Changed})
	}
	var weakened []string
	for _, w := range a.Unapproved {
		if c.memory.first(w.String() + w.State) {
			weakened = append(weakened, report.Clip(report.Plain(w.String()), 250))
		}
	}
	if len(weakened) > 0 {
		list := report.Some(weakened, 4)
		v.once = append(v.once, "The checks themselves were changed in this conversation: "+list+
			".\nUndo that, or tell the user what you changed and why. The user is told of it in any case.\n")
		v.notices = append(v.notices, "revalidate: changed in this conversation, without an approval: "+list)
	}
	for _, approved := range a.Approvals {
		c.tell(v, "revalidate: approved during this conversation: "+report.Clip(report.Plain(approved.String()), 300))
	}
	for _, waiver := range a.Waivers {
		c.tell(v, "revalidate: waived during this conversation: "+report.Clip(report.Plain(waiver.String()), 300))
	}
	return err
}

// check runs what is stale, and sorts what then does not hold into the agent's and the user's.
func (c *conversation) check(v *verdict, before *depgraph.Terms) error {
	m, o := &c.memory, c.options(time.Hour)
	o.RetryIf = func(r *depgraph.Receipt) bool { return !m.Retried[r.ID] }
	s, err := c.engine.Run(c.ctx, o)
	if err != nil {
		return err
	}
	if s.Interrupted {
		return errors.New("it was interrupted")
	}
	for _, id := range s.Retried {
		m.Retried[id] = true
	}
	c.news(s.Result) // a block says it all, so the next edit need not
	c.checkCitations(v, s)
	if s.OK() && len(s.LeftOut) == 0 {
		return nil
	}
	b, done := c.blame(s, before)
	defer done()
	var touched result.Result
	var old, notRun, unapproved []string
	for i := range s.Units {
		switch u := &s.Units[i]; {
		case u.State == depgraph.Passed || u.Waived:
		case u.LeftOut:
			if name := report.Plain(u.Check); !slices.Contains(notRun, name) && b.unit(u) {
				notRun = append(notRun, name)
			}
		case b.unit(u) && !s.Plan.WaitsOnLeftOut(s.Plan.Checks[u.Check].Find(u.Unit)):
			touched.Units = append(touched.Units, *u)
			if v.object(u.Name(), 1); u.Failure != nil {
				v.object(u.Name(), 1+len(u.Findings))
			}
		default:
			old = append(old, fmt.Sprintf("%s (%s)", report.Plain(u.Name()), u.State))
		}
	}
	for i := range s.Commitments {
		switch commitment := &s.Commitments[i]; {
		case !fallsShort(commitment):
		case commitment.AwaitsApproval:
			unapproved = append(unapproved, report.Word(commitment.Name))
		case b.commitment(commitment):
			touched.Commitments = append(touched.Commitments, *commitment)
			v.object(commitment.Name, len(commitment.OwnReasons()))
		default:
			old = append(old, fmt.Sprintf("commitment %s (%s)", report.Plain(commitment.Name), commitment.State))
		}
	}
	if text := entries(&touched, maxReply/2+400); text != "" {
		v.causes = append(v.causes, text)
	}
	if len(touched.Units) > 0 {
		v.causes = append(v.causes, "Full output: revalidate log "+report.Clip(report.Word(touched.Units[0].Check), 100)+"\n")
	}
	if len(v.open) == 0 { // until the turn ends, these may yet change
		c.tellOf(v, "not holding, and as far as is known not touched by this conversation: %s", old)
		c.tellOf(v, "touched, but manual or skipped, and so not verified: %s", notRun)
		c.tellOf(v, "waiting for your review and `revalidate approve`: %s", unapproved)
	}
	return nil
}

func (c *conversation) tellOf(v *verdict, format string, names []string) {
	if len(names) > 0 {
		c.tell(v, "revalidate: "+fmt.Sprintf(format, report.Clip(report.Some(names, 6), 600)))
	}
}

// conclude counts a block, or lets the turn end.
func (c *conversation) conclude(v *verdict) host.Reply {
	m := &c.memory
	for name, weight := range m.Open {
		if v.open[name] < weight {
			m.Stalled = 0
		}
	}
	hopeless := m.Stalled >= maxStalled || m.Blocks >= maxBlocks || m.Released && len(m.LetGo) > 0
	for name := range v.open {
		if m.Released && !m.LetGo[name] {
			hopeless = false
		}
	}
	causes := strings.Join(v.causes, "")
	var reply host.Reply
	switch {
	case len(v.open) > 0 && !hopeless:
		m.Blocks, m.Stalled, m.Open, m.Released = m.Blocks+1, m.Stalled+1, v.open, false
		advice := "Put this right before you finish."
		if m.Stalled == maxStalled || m.Blocks == maxBlocks {
			advice = "If you cannot put this right, tell the user plainly that it is unverified."
		}
		reply.Block = "revalidate: the work is not verified.\n" + causes + advice + "\n" + strings.Join(v.once, "")
	case len(v.once) > 0 && m.Blocks < maxBlocks:
		m.Blocks, m.Released, reply.Block = m.Blocks+1, false, "revalidate: "+strings.Join(v.once, "")
	default:
		m.Blocks, m.Stalled, m.Open, m.Released, m.LetGo = 0, 0, nil, true, map[string]bool{}
		for name := range v.open {
			m.LetGo[name] = true
		}
		if len(v.open) > 0 {
			v.notices = slices.Insert(v.notices, 0, "revalidate let this turn end, but its work is unverified:\n"+strings.TrimSpace(causes))
		}
	}
	reply.Block, reply.Notice = report.Clip(strings.TrimSpace(reply.Block), maxReply+400), report.Clip(strings.Join(v.notices, "\n"), 2*maxReply)
	return reply
}
