package hook

import (
	"errors"
	"fmt"
	"slices"

	"revalidate/internal/agent/host"
	"revalidate/internal/agent/notes"
	"revalidate/internal/config"
	"revalidate/internal/report"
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
