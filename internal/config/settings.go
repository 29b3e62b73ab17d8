package config

import (
	"errors"
	"net/url"
	"slices"
	"strings"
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
	// Budget bounds how long the hook after an edit waits for the checks.
	Budget time.Duration
	// Skip has the names and tags of checks that hooks leave out.
	Skip []string

	table *node
}

// Line returns the line of key, or of the table if key is empty or not written. It is 0 without a table.
func (h *Hooks) Line(key string) int { return h.table.lineOf(key) }

var hookKeys = []key[Hooks]{
	{"on", notExpanded, func(h *Hooks, n *node) *Error { h.On = nil; return readList(n, &h.On, asEvent) }},
	{"budget", notExpanded, func(h *Hooks, n *node) *Error { return readDuration(n, &h.Budget) }},
	{"skip", notExpanded, func(h *Hooks, n *node) *Error { return readList(n, &h.Skip, asText) }},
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

// Remote is the [remote] table. Credentials have no place in it.
type Remote struct{ URL, Instance string }

var remoteKeys = []key[Remote]{
	{"url", notExpanded, func(r *Remote, n *node) *Error { return readString(n, &r.URL, asServer) }},
	{"instance", notExpanded, func(r *Remote, n *node) *Error { return readString(n, &r.Instance, asText) }},
}

func readRemote(c *Config, table *node) *Error {
	return readTable(table, &c.Remote, remoteKeys, `url = "grpcs://cache.example.com"`, "headers and certificates come from the environment")
}

func asServer(n *node) (string, *Error) {
	if err := CheckServer(n.text); err != nil {
		return "", errorAt(n, "url %v", err).hint(`write it like "grpcs://cache.example.com:443"`)
	}
	return n.text, nil
}

// CheckServer says what is wrong with the URL of a server, without repeating what may be a secret.
func CheckServer(text string) error {
	switch u, err := url.Parse(text); {
	case err != nil || u.Scheme != "grpc" && u.Scheme != "grpcs" || u.Hostname() == "":
		return errors.New("must be grpc://HOST:PORT or grpcs://HOST:PORT")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return errors.New("must hold no credentials; those go in REVALIDATE_REMOTE_HEADERS")
	case strings.Trim(u.Path, "/") != "":
		return errors.New("must have no path; that goes in the instance")
	}
	return nil
}

// readPlatform takes a table of properties, or a list of "name=value".
func readPlatform(c *Check, n *node) *Error {
	if n.kind == kindTable {
		for property := range n.children {
			var value string
			if err := readString(property, &value, asText); err != nil {
				return err
			}
			c.Platform = append(c.Platform, property.name+"="+value)
		}
	} else if err := readList(n, &c.Platform, asProperty); err != nil {
		return err.hint(`write it like platform = { OSFamily = "linux" }`)
	}
	slices.Sort(c.Platform)
	return nil
}

func asProperty(n *node) (string, *Error) {
	if strings.IndexByte(n.text, '=') < 1 {
		return "", errorAt(n, "%q is no property", n.text)
	}
	return n.text, nil
}

// checkRemote refuses a remote check that needs something of this machine.
func (c *Check) checkRemote() *Error {
	switch n := c.table.get("remote"); {
	case !c.Remote:
		return nil
	case c.Use != "":
		return errorAt(n, "only a command can run remotely").hint("remove remote, or give run in place of use")
	case !c.Hermetic:
		return errorAt(n, "a remote check must be hermetic, since only its declared inputs are sent").hint("add hermetic = true")
	case c.Setup != "" || c.Teardown != "":
		return errorAt(n, "a remote check cannot have a setup or teardown, which run on this machine").hint("make them part of run")
	}
	return nil
}
