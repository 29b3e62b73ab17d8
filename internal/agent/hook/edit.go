package hook

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"revalidate/internal/agent/host"
	"revalidate/internal/config"
	"revalidate/internal/report"
)

// editRoom bounds the failures in a reply after an edit. The next edit often mends them, and the end of the turn has more room.
const editRoom = 700

// afterTool starts a run if a file has changed, waits a little, and reports what is news to the agent.
func (h *hook) afterTool() (host.Reply, error) {
	files, logged := h.logEdits(new(h.author()))
	var st *status
	var edited bool
	if h.configErr == nil && slices.Contains(h.hooks.On, config.OnEdit) {
		if edited = logged || slices.ContainsFunc(h.namedFiles(), h.isIgnored) || h.needsRun(files); edited {
			if err := h.startRun(files); err != nil {
				return host.Reply{Context: "revalidate cannot check this edit before the end of the turn: " + report.Clip(report.Plain(err.Error()), 300)}, nil
			}
		}
		until := h.call.time
		if edited = edited || len(h.namedFiles()) > 0; edited {
			until = until.Add(max(h.shortestWait(), h.hooks.Budget*85/100-h.loadMemory().Waited/2))
		}
		st = h.awaitStatus(until, func(*status) bool { return false })
		if st.Done && edited {
			h.awaitWorkers(h.now().Add(workerPoll)) // it is about to exit, unless it has old tests to try
		}
	}
	return h.withMemory(func() (host.Reply, error) {
		m := &h.memory
		m.TurnEnded, m.Answered = false, h.call.Tool
		m.Waited += max(0, h.now().Sub(h.call.time)-h.shortestWait())
		text := h.configNews()
		if st != nil {
			if st.Error != "" && edited {
				return host.Reply{}, errors.New(st.Error)
			}
			text += m.news(st, h.author(), edited)
		}
		if m.Compacted {
			text += h.handoff()
		}
		return host.Reply{Context: strings.TrimSpace(text)}, nil
	})
}

func (h *hook) isIgnored(file string) bool { return h.engine.Workspace.View().Ignored(file, false) }

// shortestWait is what is left of the budget for an agent that has waited much in this turn. Each wait
// shortens the later ones, so that a change of many edits does not cost the whole budget for each.
func (h *hook) shortestWait() time.Duration { return h.hooks.Budget / 8 }

// laterNews waits, beside the agent, until the run that another hook left in the background has news or is over.
func (h *hook) laterNews() (host.Reply, error) {
	// The other hook for the same tool has the first word.
	for until := h.call.time.Add(h.hooks.Budget + workerStart); h.ctx.Err() == nil && h.now().Before(until); time.Sleep(workerPoll) {
		if h.turn = load[turn](h.records, turnRecord); h.call.Tool != "" && h.loadMemory().Answered == h.call.Tool {
			break
		}
	}
	answered := h.loadMemory().Answered
	replaced := func(m memory) bool { return !m.Awaits || m.Answered != answered }
	st := h.awaitStatus(h.deadline, func(st *status) bool {
		time.Sleep(workerPoll)
		m := h.loadMemory()
		return replaced(m) || len(m.untold(st, h.author())) > 0
	})
	return h.withMemory(func() (host.Reply, error) {
		if replaced(h.memory) {
			return host.Reply{}, nil
		}
		return host.Reply{Context: strings.TrimSpace(h.memory.news(st, h.author(), false))}, nil
	})
}

func (h *hook) configNews() string {
	m, problem := &h.memory, ""
	if h.configErr != nil {
		problem = h.configProblem()
	}
	if problem == m.ConfigProblem || !slices.Contains(h.hooks.On, config.OnEdit) {
		return ""
	}
	if m.ConfigProblem = problem; problem == "" {
		problem = string(fixed) + ": " + config.FileName
	}
	return "revalidate: " + problem + "\n"
}

// untold returns an agent's problems that have a symptom which it has not heard of, and records all as told.
func (m *memory) untold(st *status, agent author) (news []problem) {
	for i := range st.Problems {
		if p, own := st.Problems[i].only(agent.hears); own {
			if len(beyond(p.Symptoms, m.Told[p.Name])) > 0 {
				news = append(news, p)
			}
			m.Told[p.Name] = keysOf(p.Symptoms)
		}
	}
	// Steps, such as compiling, come first.
	return report.Partition(news, func(p problem) bool { return p.Unit == nil || !p.Unit.Auxiliary })
}

// withoutRepeats sets apart the names of the units that say the same as an earlier build step of their check, as many do after a compile error in a shared package.
func withoutRepeats(problems []problem) (distinct []problem, alike []string) {
	seen := map[string]bool{}
	for _, p := range problems {
		if key := p.check() + " " + p.Symptoms[0].Key; seen[key] {
			alike = append(alike, report.Plain(p.Name))
		} else {
			distinct, seen[key] = append(distinct, p), p.Unit != nil && p.Unit.Auxiliary
		}
	}
	return distinct, alike
}

// news describes what an agent has not heard of a status. After an edit, that includes what is still running.
func (m *memory) news(st *status, agent author, edited bool) string {
	var b strings.Builder
	problems := m.untold(st, agent)
	if len(problems) > 0 {
		heading := "revalidate:\n"
		if slices.ContainsFunc(problems, func(p problem) bool { return p.MayBeOld }) {
			heading = "revalidate (some of this may have failed before your edits):\n"
		}
		distinct, alike := withoutRepeats(problems)
		if b.WriteString(heading + describe(asResult(distinct), editRoom)); len(alike) > 0 {
			b.WriteString("Failing in the same way: " + report.Clip(report.JoinFirst(alike, 2), 200) + "\n")
		}
	}
	const rerun fate = "failed before this edit, and runs again"
	names := map[fate][]string{}
	for _, name := range slices.Sorted(maps.Keys(st.Former)) {
		f := st.Former[name]
		switch _, told := m.Told[name]; {
		case told && f.Fate != undecided:
			delete(m.Told, name)
			names[f.Fate] = append(names[f.Fate], report.Plain(name))
		case !told && f.Fate == undecided && f.Check != "" && !f.FromOrigin && !st.Done && agent.hears(f.Owners):
			m.Told[name] = nil
			names[rerun] = append(names[rerun], report.Plain(name))
		}
	}
	for _, f := range []fate{fixed, asBefore, skipped, gone, rerun} {
		// A new failure, such as a file that does not load, may only hide the others.
		if len(names[f]) > 0 && (f != gone || len(problems) == 0) {
			b.WriteString("revalidate: " + string(f) + ": " + report.Clip(report.JoinFirst(names[f], 3), 200) + "\n")
		}
	}
	switch {
	case st.Done && m.Awaits && b.Len() == 0 && st.Error == "":
		b.WriteString("revalidate: finished, with no new failure\n")
	case st.Done || !edited && b.Len() == 0:
	case len(st.Running) == 0:
		b.WriteString("revalidate: still running\n")
	default:
		b.WriteString("revalidate: still running: " + report.Clip(report.Plain(report.JoinFirst(st.Running, 4)), 200) + "\n")
	}
	m.Awaits = !st.Done && (m.Awaits || b.Len() > 0)
	return b.String()
}
