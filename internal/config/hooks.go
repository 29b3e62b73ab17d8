package config

import (
	"slices"
	"time"

	"revalidate/internal/suggest"
)

// The events of an agent's host at which checks can run.
const (
	OnEdit = "edit"
	OnStop = "stop"
)

// Hooks is the [hooks] table, with defaults applied.
type Hooks struct {
	// On lists the events at which checks run.
	On []string
	// Budget bounds the checks that run after an edit.
	Budget time.Duration
	// Skip has the names and tags of checks that hooks leave out.
	Skip []string

	table *node
}

// Line returns the line of key, or of the table if key is empty or not written. It is 0 without a table.
func (h *Hooks) Line(key string) int { return h.table.lineOf(key) }

var hookKeys = []key[Hooks]{
	{"on", none, func(h *Hooks, n *node) *Error { h.On = nil; return readList(n, &h.On, asEvent) }},
	{"budget", none, func(h *Hooks, n *node) *Error { return readDuration(n, &h.Budget) }},
	{"skip", none, func(h *Hooks, n *node) *Error { return readList(n, &h.Skip, asText) }},
}

func readHooks(c *Config, table *node) *Error {
	c.Hooks.table = table
	return readTable(table, &c.Hooks, hookKeys, `on = ["stop"]`, "`revalidate install HOST` adds the hooks to an agent's settings")
}

func asEvent(n *node) (string, *Error) {
	if n.text != OnEdit && n.text != OnStop {
		return "", errorAt(n, "on names unknown event %q", n.text).
			hint("the events are %q, after an edit or a shell command, and %q, at the end of a turn", OnEdit, OnStop)
	}
	return n.text, nil
}

// checkSkipped refuses an entry of skip that leaves nothing out.
func (c *Config) checkSkipped() *Error {
	if len(c.Hooks.Skip) == 0 {
		return nil
	}
	var labels []string
	for _, check := range c.Checks {
		labels = append(append(labels, check.Name), check.Tags...)
	}
	for n := range c.Hooks.table.get("skip").children {
		if slices.Contains(labels, n.text) {
			continue
		}
		err := errorAt(n, "skip names %q, but no check has that name or tag", n.text)
		if meant, ok := suggest.Typo(n.text, labels); ok {
			return err.hint("did you mean %q?", meant)
		}
		return err.hint("remove it, or give a check tags = [%q]", n.text)
	}
	return nil
}
