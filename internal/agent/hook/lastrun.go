package hook

import (
	"errors"
	"fmt"
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/report"
	"revalidate/internal/result"
)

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
		// Another agent may be editing the files that a subagent's checks read.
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
