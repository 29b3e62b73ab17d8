package hook

import (
	"errors"
	"fmt"
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/agent/host"
	"revalidate/internal/agent/notes"
	"revalidate/internal/approval"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/report"
	"revalidate/internal/result"
	"revalidate/internal/workspace"
)

// configKey stands for the config among the names of units and commitments, none of which begins with a colon.
const configKey = ":config"

// stop runs what is still stale, and blocks while the agent's work does not hold.
func (h *hook) stop() (host.Reply, error) {
	isMain := h.call.Event.Moment == host.Stop
	if h.call.Paused || !slices.Contains(h.hooks.On, config.OnStop) && !h.turn.HadStopHook {
		return host.Reply{}, h.updateTurn(h.leaveTurn)
	}
	h.logEdits(new(h.author()))
	edits := h.editsOfTurn()
	isOwn := h.ownFiles(edits)
	found := &stopReport{open: map[string]int{}, admissions: notes.FailuresSince(h.engine, h.turn.Began)}
	var err error
	if isMain || slices.ContainsFunc(edits, func(e edit) bool { return e.By == h.author() }) {
		err = h.examine(found, edits, isOwn)
	}
	h.memory.Weakened = found.weakened
	reply := h.memory.blockOrEnd(found)
	if h.call.Host == host.Copilot { // it takes one object, which is a block or a notice
		reply = h.memory.holdNotice(reply)
	}
	switch {
	case reply.Block != "":
	case isMain:
		h.stopWorkers()
	default:
		err = errors.Join(err, h.updateTurn(h.leaveTurn))
	}
	return reply, err
}

func (h *hook) leaveTurn() error {
	if h.call.Event.Moment == host.SubagentStop {
		h.turn.Subagents = max(0, h.turn.Subagents-1)
		delete(h.turn.Active, h.call.Agent)
	}
	return nil
}

// editsOfTurn returns the edits of all agents since the origin. Some hosts name a subagent only when it
// stops. If it was the only one at work, the edits since its start are taken for its own.
func (h *hook) editsOfTurn() []edit {
	edits, named := h.editsSince(h.turn.Began), h.namedFiles()
	if h.call.Event.Moment == host.SubagentStop && !h.call.Host.NamesSubagents && !h.turn.SubagentsOverlap {
		for i, e := range edits {
			if e.By == (author{Conversation: h.id}) && e.Time.After(h.turn.SubagentBegan) && (!h.call.ListsFiles || slices.Contains(named, e.Path)) {
				edits[i].By = h.author()
			}
		}
	}
	return edits
}

// ownFiles returns a function that reports whether the agent answers for the changes to a file.
func (h *hook) ownFiles(edits []edit) func(file string) bool {
	editors := map[string][]author{}
	for _, e := range edits {
		editors[e.Path] = append(editors[e.Path], e.By)
	}
	return func(file string) bool { return h.author().answersFor(editors[file]) }
}

// examine fills the report. It returns only the errors that no agent could put right.
func (h *hook) examine(found *stopReport, edits []edit, isOwn func(file string) bool) error {
	gone, err := h.configGone(), h.configErr
	if err == nil || gone {
		err = h.compareTerms(found, h.call.Agent == "" || isOwn(config.FileName))
	}
	if err == nil && slices.Contains(h.hooks.On, config.OnStop) && !gone {
		err = h.check(found, edits, isOwn)
	}
	if _, inFile := errors.AsType[*workspace.FileError](err); err == nil || h.configErr == nil && !inFile {
		return err
	}
	if h.configErr = err; h.turn.BeganBroken || !isOwn(config.FileName) {
		h.notify(found, "revalidate verified nothing: "+h.configProblem())
	} else {
		found.open[configKey] = 1
		found.causes += h.configProblem() + "\n"
	}
	return nil
}

// notify adds a notice that the user has not had yet.
func (h *hook) notify(found *stopReport, notice string) {
	if h.memory.firstTime(notice) {
		found.notices = append(found.notices, notice)
	}
}

func (h *hook) notifyOfNames(found *stopReport, format string, names []string) {
	if len(names) > 0 {
		h.notify(found, "revalidate: "+fmt.Sprintf(format, report.Clip(report.JoinFirst(names, 6), 600)))
	}
}

// compareTerms finds the approvals since the origin. With tell, it reports what was weakened, approved or waived since.
func (h *hook) compareTerms(found *stopReport, tell bool) error {
	before := h.originalTerms()
	if before == nil {
		return nil
	}
	a, err := approval.Compare(h.engine.Workspace, h.engine.Project.Config, before)
	if found.approvals = a.Approvals; !tell {
		return err
	}
	for _, name := range h.turn.Redefined {
		a.Unapproved = append(a.Unapproved, depgraph.Weakening{Subject: depgraph.Subject{Kind: depgraph.OfCheck, Name: name}, Change: depgraph.Changed})
	}
	h.reportWeakenings(found, a.Unapproved, "The checks themselves were changed in this conversation: ", "Undo that")
	for _, approved := range a.Approvals {
		h.notify(found, "revalidate: approved during this conversation: "+report.Clip(report.Plain(approved.String()), 300))
	}
	for _, waiver := range a.Waivers {
		h.notify(found, "revalidate: waived during this conversation: "+report.Clip(report.Plain(waiver.String()), 300))
	}
	return err
}

// reportWeakenings blocks once for those that are new, and tells the user of them.
func (h *hook) reportWeakenings(found *stopReport, all []depgraph.Weakening, heading, advice string) {
	var weakened []string
	for _, w := range all {
		key := depgraph.SumFields(w.String(), w.State).String()
		if found.weakened = append(found.weakened, key); !slices.Contains(h.memory.Weakened, key) {
			weakened = append(weakened, report.Clip(report.Plain(w.String()), 250))
		}
	}
	if len(weakened) > 0 {
		list := report.JoinFirst(weakened, 4)
		found.once = append(found.once, heading+list+".\n"+advice+", or tell the user what you changed and why. The user is told of it in any case.\n")
		found.notices = append(found.notices, "revalidate: changed in this conversation, without an approval: "+list)
	}
}

// finishRun runs what the workers have left. The main agent waits for them all, and a subagent only for the checks that they hold.
func (h *hook) finishRun(found *stopReport) (*engine.State, error) {
	if h.call.Agent == "" {
		h.awaitWorkers(h.deadline)
	}
	m, o, old := &h.memory, h.options(), h.origin().Failures
	// A failure may have a cause that is no input, such as a server that was down. One from this turn has just run, unless it has blocked since.
	o.RetryIf = func(r *depgraph.Receipt) bool {
		return !m.Retried[r.ID] && !old[r.ID] && !found.admits(r.ID) && (m.Blocks > 0 || r.Time.Before(h.turn.Began))
	}
	// An error leaves no receipt, but one that took long, such as a timeout, is not repeated either.
	slow := map[string]result.Unit{}
	if st := load[status](h.records, statusRecord); st.Done && (m.Blocks == 0 || len(found.admissions) > 0) && workspaceDigest(h.engine.Workspace).String() == h.turn.Files {
		slow = st.SlowErrors
	}
	o.Proceed = func(s *engine.State) bool {
		return len(slow) == 0 || slices.ContainsFunc(s.Units, func(u result.Unit) bool {
			return u.State == depgraph.Stale && !u.LeftOut && slow[u.Name()].Failure == nil
		})
	}
	s, err := h.engine.Run(h.ctx, o)
	if err != nil {
		return nil, err
	}
	if s.Interrupted {
		return nil, errors.New("it was interrupted")
	}
	for i, u := range s.Units {
		if was := slow[u.Name()]; was.Failure != nil && u.State == depgraph.Stale {
			s.Units[i] = was
		}
	}
	for _, id := range s.Retried {
		m.Retried[id] = true
	}
	return s, nil
}

// check reports what does not hold: to the agent if it is news and its edits may be the cause, and otherwise to the user.
func (h *hook) check(found *stopReport, edits []edit, isOwn func(file string) bool) error {
	s, err := h.finishRun(found)
	if err != nil {
		return err
	}
	h.checkCitations(found, s)
	a := h.attribute(s)
	defer a.close()
	h.reviewEvidence(found, a, isOwn)
	sorted := h.assess(a, edits, false)
	if len(sorted.unsure) > 0 {
		h.learnBaseline(a, sorted.unsure)
		sorted = h.assess(a, edits, false)
	}
	var own []problem
	var others []string
	for i := range sorted.problems {
		// The files that a subagent's checks read may be under another's hands.
		if p, answers := sorted.problems[i].only(h.author().answersFor); answers && (h.call.Agent == "" || p.Unit == nil || !wasEdited(p.Unit)) {
			own, found.open[p.Name], h.memory.Told[p.Name] = append(own, p), len(p.Symptoms), keysOf(p.Symptoms)
		} else {
			others = append(others, report.Plain(p.Name))
		}
	}
	open := asResult(own)
	h.memory.Awaits, found.receipts = false, receiptsToCite(own)
	notRun, blocked, waiting := h.addUnfinished(found, open, a)
	if found.causes += describe(open, maxReply/2+400); h.call.Agent != "" {
		return nil // the rest is told when the main agent stops
	}
	if why := report.Brief().NothingToCheck(s.Result); why != "" { // no edit of the agent's can put that right
		h.notify(found, "revalidate verified nothing, since there is "+why)
	}
	if len(found.open) == 0 || found.admitted() { // while the turn is blocked, these lists may still change
		h.notifyOfNames(found, "not holding, and as far as is known not touched by this conversation: %s", append(sorted.untouched, waiting...))
		h.notifyOfNames(found, "broken by another agent's edits: %s", others)
		h.notifyOfNames(found, "touched, but manual or skipped, and so not verified: %s", notRun)
		h.notifyOfNames(found, "not verified, since a check that they need does not pass: %s", blocked)
		h.notifyOfNames(found, "waiting for your review and `revalidate approve`: %s", awaitingApproval(s))
		if len(sorted.asBefore) > 0 && h.memory.firstInTurn(fmt.Sprint(sorted.asBefore)) {
			found.notices = append(found.notices, "revalidate: touched, and still failing as before this turn: "+report.Clip(report.JoinFirst(sorted.asBefore, 6), 600))
		}
	}
	return h.saveStatus(s, sorted.problems)
}

// addUnfinished adds the touched units that the run did not get to. It returns the touched
// checks that hooks leave out, the units that may be touched and wait for another, and the other units that have no verdict.
func (h *hook) addUnfinished(found *stopReport, open *result.Result, a *attribution) (notRun, blocked, waiting []string) {
	s := a.state
	for i := range s.Units {
		switch u := &s.Units[i]; {
		case u.State == depgraph.Passed || u.Waived || isProblem(u):
		case u.LeftOut:
			if name := report.Plain(u.Check); !slices.Contains(notRun, name) && a.mayAffectUnit(u, !a.origin.Lacking[u.Name()]) {
				notRun = append(notRun, name)
			}
		case u.State == depgraph.Stale && h.call.Agent == "" && a.mayAffectUnit(u, !a.origin.Lacking[u.Name()]) && !s.Plan.WaitsOnLeftOut(s.Plan.Checks[u.Check].Find(u.Unit)):
			open.Units, found.open[u.Name()] = append(open.Units, *u), 1
		case u.State == depgraph.Blocked && a.anyEdit && a.impact.Unit(s.Planned(u)).Path != nil:
			blocked = append(blocked, report.Plain(u.Name()))
		default:
			waiting = append(waiting, fmt.Sprintf("%s (%s)", report.Plain(u.Name()), u.State))
		}
	}
	return notRun, blocked, waiting
}

func awaitingApproval(s *engine.State) (names []string) {
	for i := range s.Commitments {
		if c := &s.Commitments[i]; hasOwnProblem(c) && c.AwaitsApproval {
			names = append(names, report.ShellWord(c.Name))
		}
	}
	return names
}

// saveStatus makes the run at the end of the turn the latest, so that the next edit is compared with it.
func (h *hook) saveStatus(s *engine.State, problems []problem) error {
	return h.updateTurn(func() error {
		st := load[status](h.records, statusRecord)
		files, _ := s.Snapshot.Files().Digest(depgraph.WholeWorkspace()) // one that cannot be read counts as changed
		h.turn.Run, h.turn.Files = h.turn.Run+1, files.String()
		st.Run, st.Done, st.Error, st.Running = h.turn.Run, true, "", nil
		st.update(s, problems, true)
		_ = save(h.records, statusRecord, st) // the next edit then starts a run
		return nil
	})
}
