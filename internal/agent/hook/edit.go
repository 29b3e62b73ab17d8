package hook

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/agent/host"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/report"
	"revalidate/internal/result"
)

// afterTool runs what fits in the budget, and reports what has changed since the last report.
func (c *conversation) afterTool() (host.Reply, error) {
	var messages []string
	m := &c.memory
	switch {
	case !slices.Contains(c.hooks.On, config.OnEdit):
	case c.configErr != nil:
		if problem := c.configProblem(); m.Reported[configKey] != problem {
			m.Reported[configKey], messages = problem, append(messages, "revalidate: "+problem)
		}
	default:
		o := c.options(c.hooks.Budget)
		o.Proceed = c.anyFileChanged
		s, err := c.engine.Run(c.ctx, o)
		if err != nil {
			return host.Reply{}, err
		}
		if text := m.describeChanges(s); text != "" {
			messages = append(messages, text)
		}
	}
	if m.Compacted {
		messages = append(messages, c.handoff())
	}
	return host.Reply{Context: strings.Join(messages, "\n")}, nil
}

// configKey stands for the config among the names of units and commitments, none of which begins with a colon.
const configKey = ":config"

// anyFileChanged reports whether a file has changed since the last run. One that git ignores shows only in what it made stale.
func (c *conversation) anyFileChanged(r *result.Result) bool {
	files, was := workspaceDigest(c.engine.Workspace), c.memory.Files
	c.memory.Files = files.String()
	return files.Absent() || files.String() != was || slices.ContainsFunc(r.Units, func(u result.Unit) bool {
		return u.State == depgraph.Stale && !u.LeftOut && !c.memory.LeftStale[u.Name()] && slices.ContainsFunc(u.Reasons, isEdit)
	})
}

// describeChanges describes the problems that are new to the agent and those that are fixed, and records them as reported.
func (m *memory) describeChanges(s *engine.State) string {
	r, history := s.Result, func(u *result.Unit) depgraph.History { return s.Planner.History(s.Planned(u)) }
	var fresh result.Result
	var fixed, skipped []string
	// update records a problem's signature, and reports whether it is new. An empty signature marks the problem as fixed.
	update := func(name, signature string) bool {
		was, reported := m.Reported[name]
		if m.Reported[name] = signature; signature == "" {
			if delete(m.Reported, name); reported {
				fixed = append(fixed, report.Plain(name))
			}
		}
		return signature != "" && signature != was
	}
	m.LeftStale = map[string]bool{}
	for i := range r.Units {
		switch u := &r.Units[i]; {
		case u.State == depgraph.Passed && m.Reported[u.Name()] != "" && skipsFailure(u, history(u)):
			delete(m.Reported, u.Name())
			skipped = append(skipped, report.Plain(u.Name()))
		case u.State == depgraph.Passed:
			update(u.Name(), "")
		case u.Failure == nil:
			m.LeftStale[u.Name()] = true
		case !u.Waived && update(u.Name(), signature(u)):
			fresh.Units = append(fresh.Units, *u)
		}
	}
	for _, commitment := range r.Commitments {
		if commitment.State == depgraph.Verified {
			update(commitment.Name, "")
		} else if hasOwnProblem(&commitment) && update(commitment.Name, fmt.Sprint(commitment.OwnReasons())) {
			fresh.Commitments = append(fresh.Commitments, commitment)
		}
	}
	for name := range m.Reported {
		if r.Steps[name] {
			update(name, "")
		}
	}
	if _, reported := m.Reported[configKey]; reported {
		delete(m.Reported, configKey)
		fixed = append(fixed, config.FileName)
	}
	slices.Sort(fixed)
	gone := m.forgetGone(r)
	var b strings.Builder
	if len(fresh.Units)+len(fresh.Commitments) > 0 {
		b.WriteString("revalidate, after this change:\n" + describe(&fresh, maxReply-600))
	}
	if len(fixed) > 0 {
		b.WriteString("revalidate: fixed: " + report.Clip(report.JoinFirst(fixed, 6), 400) + "\n")
	}
	if len(skipped) > 0 {
		b.WriteString("revalidate: what failed no longer runs, which is no fix: " + report.Clip(report.JoinFirst(skipped, 6), 300) + "\n")
	}
	// A new failure, such as a file that does not load, may only hide the others.
	if len(gone) > 0 && len(fresh.Units) == 0 {
		b.WriteString("revalidate: fixed or removed: " + report.Clip(report.JoinFirst(gone, 6), 150) + "\n")
	}
	return b.String()
}

// skipsFailure reports whether a unit passes without running all that failed in it the last time that it did.
func skipsFailure(u *result.Unit, history depgraph.History) bool {
	for r := range history {
		if r.Verdict == depgraph.Fail {
			return u.Skipped() || slices.ContainsFunc(r.Cases, func(c depgraph.Case) bool {
				return c.Verdict == depgraph.Fail && !slices.Contains(u.Receipt.Cases, depgraph.Case{Name: c.Name, Verdict: depgraph.Pass})
			})
		}
	}
	return u.Skipped()
}

// forgetGone drops and returns the problems of units and commitments that no longer exist, so that they are reported if they come back.
// A test file that cannot be collected is such a unit: it exists only while it fails.
func (m *memory) forgetGone(r *result.Result) (gone []string) {
	absent := maps.Clone(m.Reported)
	for i := range r.Units {
		delete(absent, r.Units[i].Name())
	}
	for _, commitment := range r.Commitments {
		delete(absent, commitment.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(absent)) {
		if _, isStep := r.Steps[name]; !isStep {
			delete(m.Reported, name)
			gone = append(gone, report.Plain(name))
		}
	}
	return gone
}

// hasOwnProblem reports whether a commitment lacks something other than passing units.
func hasOwnProblem(c *result.Commitment) bool {
	return c.State != depgraph.Verified && c.State != depgraph.Waived && !c.LeftOut && !c.Optional && len(c.OwnReasons()) > 0
}

// describe returns the entries of a result in about room bytes, and the command that shows the first unit's output.
func describe(r *result.Result, room int) string {
	text := report.Brief().Entries(r, room)
	if len(r.Units) > 0 {
		text += "Full output: revalidate log " + report.Clip(report.ShellWord(r.Units[0].Check), 100) + "\n"
	}
	return text
}

// varying matches what differs between two runs that fail alike: durations, times, addresses and temporary names.
var varying = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\d.]+ ?[mµn]?s\b|\d\d:\d\d:\d\d\S*|0x[0-9a-f]+|\d{6,}|/tmp/\S+`)
})

// signature is the same for two failures of a unit that have the same messages, whatever their line numbers.
func signature(u *result.Unit) string {
	var messages []string
	for _, f := range u.Findings {
		messages = append(messages, f.File, f.Message)
	}
	if len(messages) == 0 {
		messages = (&report.Printer{}).Evidence(u.Failure, 5)
	}
	if u.State == depgraph.Errored {
		messages = append(messages, fmt.Sprint(u.Reasons))
	}
	return depgraph.SumFields(string(u.State), varying().ReplaceAllString(strings.Join(messages, "\n"), "")).String()
}
