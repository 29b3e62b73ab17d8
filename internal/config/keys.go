package config

import "strings"

// A key is something that may be written in the table of a T.
type key[T any] struct {
	name string
	// allowed has the placeholders that are expanded in the value. Any other is an error there.
	allowed placeholders
	read    func(into *T, value *node) *Error
}

var topKeys = []key[Config]{
	{"checks", none, readChecks},
	{"commitments", none, readCommitments},
	{"hooks", none, readHooks},
	{"protect", none, readProtect},
	{"remote", none, readRemote},
	{"version", none, func(_ *Config, n *node) *Error { return checkVersion(n) }},
}

var checkKeys = []key[Check]{
	{"run", inCommands, func(c *Check, n *node) *Error { return readString(n, &c.Run, asText) }},
	{"use", none, func(c *Check, n *node) *Error { return readString(n, &c.Use, asText) }},
	{"dir", inPaths, func(c *Check, n *node) *Error { return readString(n, &c.Dir, asFolder) }},
	{"inputs", inPaths, func(c *Check, n *node) *Error { return readInputs(n, &c.Inputs) }},
	{"optional_inputs", inPaths, func(c *Check, n *node) *Error { return readInputs(n, &c.OptionalInputs) }},
	{"outputs", inPaths, func(c *Check, n *node) *Error { return readList(n, &c.Outputs, asOutput) }},
	{"each", none, func(c *Check, n *node) *Error { return readString(n, &c.Each, asEach) }},
	{"needs", inPaths, func(c *Check, n *node) *Error { return readList(n, &c.Needs, asText) }},
	{"env", none, func(c *Check, n *node) *Error { return readList(n, &c.Env, asVariable) }},
	{"tools", none, func(c *Check, n *node) *Error { return readList(n, &c.Tools, asText) }},
	{"setup", none, func(c *Check, n *node) *Error { return readString(n, &c.Setup, asText) }},
	{"teardown", none, func(c *Check, n *node) *Error { return readString(n, &c.Teardown, asText) }},
	{"lock", none, func(c *Check, n *node) *Error { return readString(n, &c.Lock, asText) }},
	{"tags", none, func(c *Check, n *node) *Error { return readList(n, &c.Tags, asText) }},
	{"trace", none, func(c *Check, n *node) *Error { return readBool(n, &c.Trace) }},
	{"hermetic", none, func(c *Check, n *node) *Error { return readBool(n, &c.Hermetic) }},
	{"manual", none, func(c *Check, n *node) *Error { return readBool(n, &c.Manual) }},
	{"cache", none, func(c *Check, n *node) *Error { return readBool(n, &c.Cache) }},
	{"remote", none, func(c *Check, n *node) *Error { return readBool(n, &c.Remote) }},
	{"platform", none, readPlatform},
	{"timeout", none, func(c *Check, n *node) *Error { return readDuration(n, &c.Timeout) }},
	{"retries", none, func(c *Check, n *node) *Error { return readCount(n, &c.Retries) }},
}

var commitmentKeys = []key[Commitment]{
	{"statement", notExpanded, func(c *Commitment, n *node) *Error { return readString(n, &c.Statement, asText) }},
	{"source", none, func(c *Commitment, n *node) *Error { return readString(n, &c.Source, asRegions) }},
	{"about", none, func(c *Commitment, n *node) *Error { return readList(n, &c.About, asRegions) }},
	{"checks", none, func(c *Commitment, n *node) *Error { return readList(n, &c.Checks, asText) }},
	{"review", none, func(c *Commitment, n *node) *Error { return readBool(n, &c.Review) }},
}

func findKey[T any](keys []key[T], name string) *key[T] {
	for i := range keys {
		if keys[i].name == name {
			return &keys[i]
		}
	}
	return nil
}

func keyNames[T any](keys []key[T]) []string {
	all := make([]string, len(keys))
	for i, k := range keys {
		all[i] = k.name
	}
	return all
}

// readTable reads a top-level table that has fixed keys.
func readTable[T any](table *node, into *T, keys []key[T], example, advice string) *Error {
	if table.kind != kindTable {
		return errorAt(table, "%s must be a table, not %s", table.name, table.kind).
			hint("write [%s], in single brackets, and below it keys such as %s", table.name, example)
	}
	for n := range table.children {
		k := findKey(keys, n.name)
		if k == nil {
			err := errorAt(n, "unknown key %q in [%s]", n.name, table.name)
			if meant, ok := intendedKey(n.name, keyNames(keys)); ok {
				return err.hint("did you mean %q?", meant)
			}
			return err.hint("the keys are: %s; %s", strings.Join(keyNames(keys), ", "), advice)
		}
		if err := k.read(into, n); err != nil {
			return err
		}
	}
	return nil
}
