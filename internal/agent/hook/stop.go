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
	"revalidate/internal/workspace"
)

// A turn may end unverified after this many blocks without progress, or this many in total.
const (
	maxStalled = 3
	maxBlocks  = 10
)

// stopReport collects what is found at the end of a turn.
type stopReport struct {
	// open has the size of each problem that the agent has to fix, and causes describes them. A smaller size counts as progress.
	open   map[string]int
	causes string
	// once has messages that block the agent only once, and notices has those for the user.
	once, notices []string
	// approvals are those that were made since the origin.
	approvals []depgraph.Approval
}

// stop runs what is still stale, and blocks while the conversation's work does not hold.
func (c *conversation) stop() (host.Reply, error) {
	m, checked := &c.memory, slices.Contains(c.hooks.On, config.OnStop)
	if c.call.Paused || !checked && !m.HadStopHook {
		return host.Reply{}, nil
	}
	found, before := &stopReport{open: map[string]int{}}, c.originalTerms()
	gone := c.configGone()
	err := c.configErr
	if err == nil || gone {
		err = c.compareTerms(found, before)
	}
	if err == nil && checked && !gone {
		err = c.check(found, before)
	}
	_, inFile := errors.AsType[*workspace.FileError](err)
	switch {
	case err == nil:
	case c.configErr == nil && !inFile:
		return host.Reply{}, err
	case m.BeganBroken:
		c.configErr = err
		c.notify(found, "revalidate verified nothing: "+c.configProblem())
	default:
		c.configErr = err
		found.open[configKey] = 1
		found.causes += c.configProblem() + "\n"
	}
	return m.blockOrEnd(found), nil
}

// notify adds a notice that the user has not had yet.
func (c *conversation) notify(found *stopReport, notice string) {
	if c.memory.firstTime(notice) {
		found.notices = append(found.notices, notice)
	}
}

// compareTerms reports the checks and commitments that were weakened, approved or waived since the origin.
func (c *conversation) compareTerms(found *stopReport, before *depgraph.Terms) error {
	if before == nil {
		return nil
	}
	a, err := approval.Compare(c.engine.Workspace, c.engine.Project.Config, before)
	for _, name := range c.memory.Redefined {
		a.Unapproved = append(a.Unapproved, depgraph.Weakening{Subject: depgraph.Subject{Kind: depgraph.OfCheck, Name: name}, Change: depgraph.Changed})
	}
	c.reportWeakenings(found, a.Unapproved, "The checks themselves were changed in this conversation: ", "Undo that")
	found.approvals = a.Approvals
	for _, approved := range a.Approvals {
		c.notify(found, "revalidate: approved during this conversation: "+report.Clip(report.Plain(approved.String()), 300))
	}
	for _, waiver := range a.Waivers {
		c.notify(found, "revalidate: waived during this conversation: "+report.Clip(report.Plain(waiver.String()), 300))
	}
	return err
}

// reportWeakenings blocks once for those that are new, and tells the user of them.
func (c *conversation) reportWeakenings(found *stopReport, all []depgraph.Weakening, heading, advice string) {
	var weakened []string
	for _, w := range all {
		if c.memory.firstTime(w.String() + w.State) {
			weakened = append(weakened, report.Clip(report.Plain(w.String()), 250))
		}
	}
	if len(weakened) > 0 {
		list := report.JoinFirst(weakened, 4)
		found.once = append(found.once, heading+list+".\n"+advice+", or tell the user what you changed and why. The user is told of it in any case.\n")
		found.notices = append(found.notices, "revalidate: changed in this conversation, without an approval: "+list)
	}
}

// check runs what is stale, and reports what does not hold: to the agent if its edits may be the cause, and otherwise to the user.
func (c *conversation) check(found *stopReport, before *depgraph.Terms) error {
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
	m.describeChanges(s) // marks the problems as reported, so that the next edit does not repeat the block
	c.checkCitations(found, s)
	edits, done := c.attribute(s, before)
	defer done()
	if c.reviewEvidence(found, s, edits, before); s.OK() && len(s.LeftOut) == 0 {
		return nil
	}
	if why := report.Brief().NothingToCheck(s.Result); why != "" { // no edit of the agent's can put that right
		c.notify(found, "revalidate verified nothing, since there is "+why)
	}
	var touched result.Result
	var old, notRun, unapproved []string
	for i := range s.Units {
		switch u := &s.Units[i]; {
		case u.State == depgraph.Passed || u.Waived:
		case u.LeftOut:
			if name := report.Plain(u.Check); !slices.Contains(notRun, name) && edits.mayAffectUnit(u) {
				notRun = append(notRun, name)
			}
		case edits.mayAffectUnit(u) && !s.Plan.WaitsOnLeftOut(s.Plan.Checks[u.Check].Find(u.Unit)):
			touched.Units = append(touched.Units, *u)
			if found.open[u.Name()] = 1; u.Failure != nil {
				found.open[u.Name()] += len(u.Findings)
			}
		default:
			old = append(old, fmt.Sprintf("%s (%s)", report.Plain(u.Name()), u.State))
		}
	}
	for i := range s.Commitments {
		switch commitment := &s.Commitments[i]; {
		case !hasOwnProblem(commitment):
		case commitment.AwaitsApproval:
			unapproved = append(unapproved, report.ShellWord(commitment.Name))
		case edits.mayAffectCommitment(commitment):
			touched.Commitments = append(touched.Commitments, *commitment)
			found.open[commitment.Name] = len(commitment.OwnReasons())
		default:
			old = append(old, fmt.Sprintf("commitment %s (%s)", report.Plain(commitment.Name), commitment.State))
		}
	}
	found.causes += describe(&touched, maxReply/2+400)
	if len(found.open) == 0 { // while the turn is blocked, these lists may still change
		c.notifyOfNames(found, "not holding, and as far as is known not touched by this conversation: %s", old)
		c.notifyOfNames(found, "touched, but manual or skipped, and so not verified: %s", notRun)
		c.notifyOfNames(found, "waiting for your review and `revalidate approve`: %s", unapproved)
	}
	return nil
}

func (c *conversation) notifyOfNames(found *stopReport, format string, names []string) {
	if len(names) > 0 {
		c.notify(found, "revalidate: "+fmt.Sprintf(format, report.Clip(report.JoinFirst(names, 6), 600)))
	}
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
	switch {
	case len(found.open) > 0 && !giveUp:
		m.Blocks, m.Stalled, m.Open, m.TurnEnded = m.Blocks+1, m.Stalled+1, found.open, false
		advice := "Put this right before you finish."
		if m.Stalled == maxStalled || m.Blocks == maxBlocks {
			advice = "If you cannot put this right, tell the user plainly that it is unverified."
		}
		reply.Block = "revalidate: the work is not verified.\n" + found.causes + advice + "\n" + strings.Join(found.once, "")
	case len(found.once) > 0 && m.Blocks < maxBlocks:
		m.Blocks, m.TurnEnded, reply.Block = m.Blocks+1, false, "revalidate: "+strings.Join(found.once, "")
	default:
		m.Blocks, m.Stalled, m.Open, m.TurnEnded, m.Unresolved = 0, 0, nil, true, map[string]bool{}
		for name := range found.open {
			m.Unresolved[name] = true
		}
		if len(found.open) > 0 {
			found.notices = slices.Insert(found.notices, 0, "revalidate let this turn end, but its work is unverified:\n"+strings.TrimSpace(found.causes))
		}
	}
	reply.Block, reply.Notice = report.Clip(strings.TrimSpace(reply.Block), maxReply+400), report.Clip(strings.Join(found.notices, "\n"), 2*maxReply)
	return reply
}
