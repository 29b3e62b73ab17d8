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
	"revalidate/internal/report"
	"revalidate/internal/result"
)

// afterTool runs what fits in the budget, and says what is new.
func (c *conversation) afterTool() (host.Reply, error) {
	var news []string
	m := &c.memory
	switch {
	case !slices.Contains(c.hooks.On, config.OnEdit):
	case c.configErr != nil:
		if problem := c.configProblem(); m.Told[configKey] != problem {
			m.Told[configKey], news = problem, append(news, "revalidate: "+problem)
		}
	default:
		o := c.options(c.hooks.Budget)
		o.Proceed = c.worthRunning
		s, err := c.engine.Run(c.ctx, o)
		if err != nil {
			return host.Reply{}, err
		}
		if text := c.news(s.Result); text != "" {
			news = append(news, text)
		}
	}
	if m.Compacted {
		news = append(news, c.handoff())
	}
	return host.Reply{Context: strings.Join(news, "\n")}, nil
}

// configKey stands for the config among the names of units and commitments, none of which begins with a colon.
const configKey = ":config"

// worthRunning reports whether a file has changed since the last run. One that git ignores shows only in what it made stale.
func (c *conversation) worthRunning(r *result.Result) bool {
	files, was := fingerprint(c.engine.Workspace), c.memory.Files
	c.memory.Files = files.String()
	return files.Absent() || files.String() != was || slices.ContainsFunc(r.Units, func(u result.Unit) bool {
		return u.State == depgraph.Stale && !u.LeftOut && !c.memory.Left[u.Name()] && slices.ContainsFunc(u.Reasons, isEdit)
	})
}

// news describes the troubles that the agent has not been told of, and those that are over.
func (c *conversation) news(r *result.Result) string {
	m := &c.memory
	var fresh result.Result
	var fixed []string
	// note reports whether a trouble is news. An empty signature ends one.
	note := func(name, signature string) bool {
		was, told := m.Told[name]
		if m.Told[name] = signature; signature == "" {
			if delete(m.Told, name); told {
				fixed = append(fixed, report.Plain(name))
			}
		}
		return signature != "" && signature != was
	}
	m.Left = map[string]bool{}
	for i := range r.Units {
		switch u := &r.Units[i]; {
		case u.State == depgraph.Passed:
			note(u.Name(), "")
		case u.Failure == nil:
			m.Left[u.Name()] = true
		case !u.Waived && note(u.Name(), signature(u)):
			fresh.Units = append(fresh.Units, *u)
		}
	}
	for _, commitment := range r.Commitments {
		if commitment.State == depgraph.Verified {
			note(commitment.Name, "")
		} else if fallsShort(&commitment) && note(commitment.Name, fmt.Sprint(commitment.OwnReasons())) {
			fresh.Commitments = append(fresh.Commitments, commitment)
		}
	}
	for name := range m.Told {
		if r.Steps[name] {
			note(name, "")
		}
	}
	if _, told := m.Told[configKey]; told {
		delete(m.Told, configKey)
		fixed = append(fixed, config.FileName)
	}
	slices.Sort(fixed)
	gone := m.forgetGone(r)
	var b strings.Builder
	if len(fresh.Units)+len(fresh.Commitments) > 0 {
		b.WriteString("revalidate, after this change:\n" + entries(&fresh, maxReply-600))
	}
	if len(fresh.Units) > 0 {
		b.WriteString("Full output: revalidate log " + report.Clip(report.Word(fresh.Units[0].Check), 100) + "\n")
	}
	if len(fixed) > 0 {
		b.WriteString("revalidate: fixed: " + report.Clip(report.Some(fixed, 6), 400) + "\n")
	}
	// A new failure, such as a file that does not load, may only hide the others.
	if len(gone) > 0 && len(fresh.Units) == 0 {
		b.WriteString("revalidate: fixed or removed: " + report.Clip(report.Some(gone, 6), 150) + "\n")
	}
	return b.String()
}

// forgetGone drops and returns the troubles of what no longer exists, so that they are news if they come back.
// A test file that cannot be collected is such a unit: it exists only while it fails.
func (m *memory) forgetGone(r *result.Result) (gone []string) {
	absent := maps.Clone(m.Told)
	for i := range r.Units {
		delete(absent, r.Units[i].Name())
	}
	for _, commitment := range r.Commitments {
		delete(absent, commitment.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(absent)) {
		if _, isStep := r.Steps[name]; !isStep {
			delete(m.Told, name)
			gone = append(gone, report.Plain(name))
		}
	}
	return gone
}

// fallsShort reports whether a commitment lacks something other than passing units.
func fallsShort(c *result.Commitment) bool {
	return c.State != depgraph.Verified && c.State != depgraph.Waived && !c.LeftOut && len(c.OwnReasons()) > 0
}

func entries(r *result.Result, room int) string { return (&report.Printer{MaxBytes: room}).Entries(r) }

// varying matches what differs between two runs that fail alike: durations, times, addresses and temporary names.
var varying = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\d.]+ ?[mµn]?s\b|\d\d:\d\d:\d\d\S*|0x[0-9a-f]+|\d{6,}|/tmp/\S+`)
})

// signature is the same for two troubles of a unit that say the same, on whatever line.
func signature(u *result.Unit) string {
	var said []string
	for _, f := range u.Findings {
		said = append(said, f.File, f.Message)
	}
	if len(said) == 0 {
		said = (&report.Printer{}).Evidence(u.Failure, 5)
	}
	if u.State == depgraph.Errored {
		said = append(said, fmt.Sprint(u.Reasons))
	}
	return depgraph.SumFields(string(u.State), varying().ReplaceAllString(strings.Join(said, "\n"), "")).String()
}
