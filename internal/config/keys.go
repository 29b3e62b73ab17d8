package config

import (
	"cmp"
	"slices"
	"strings"

	"revalidate/internal/suggest"
)

// A key is something that may be written in the table of a T.
type key[T any] struct {
	name string
	// allowed has the placeholders that are expanded in the value. Any other is an error there.
	allowed placeholders
	read    func(into *T, value *node) *Error
}

var topKeys = []key[Config]{
	{"checks", notExpanded, readChecks},
	{"commitments", notExpanded, readCommitments},
	{"hooks", notExpanded, readHooks},
	{"ignore_env", none, readIgnoreEnv},
	{"protect", none, readProtect},
	{"remote", notExpanded, readRemote},
	{"version", notExpanded, func(_ *Config, n *node) *Error { return checkVersion(n) }},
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
	{"ignore_env", none, func(c *Check, n *node) *Error { return readList(n, &c.IgnoreEnv, asVariableGlob) }},
	{"tools", none, func(c *Check, n *node) *Error { return readList(n, &c.Tools, asText) }},
	{"setup", none, func(c *Check, n *node) *Error { return readString(n, &c.Setup, asText) }},
	{"teardown", none, func(c *Check, n *node) *Error { return readString(n, &c.Teardown, asText) }},
	{"lock", none, func(c *Check, n *node) *Error { return readString(n, &c.Lock, asText) }},
	{"tags", none, func(c *Check, n *node) *Error { return readList(n, &c.Tags, asText) }},
	{"trace", none, func(c *Check, n *node) *Error { return readBool(n, &c.Trace) }},
	{"ignore_untraced", none, func(c *Check, n *node) *Error { return readList(n, &c.IgnoreUntraced, asUnread) }},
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
	{"from", none, readFrom},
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
	return readKeys(table, into, keys, func(n *node) *Error {
		err := errorAt(n, "unknown key %q in [%s]", n.name, table.name)
		if meant, ok := intendedKey(n.name, keyNames(keys)); ok {
			return err.hint("did you mean %q?", meant)
		}
		return err.hint("the keys are: %s; %s", strings.Join(keyNames(keys), ", "), advice)
	})
}

// readKeys reads each key of a table in the order written. unknown returns the error for one that is not among keys.
func readKeys[T any](table *node, into *T, keys []key[T], unknown func(*node) *Error) *Error {
	for n := range table.children {
		k := findKey(keys, n.name)
		if k == nil {
			return unknown(n)
		}
		if err := cmp.Or(k.read(into, n), checkAllowedPlaceholders(n, k.allowed)); err != nil {
			return err
		}
	}
	return nil
}

// synonyms lists, for a key, what other tools call it.
var synonyms = [...]struct{ key, others string }{
	{"run", "command commands cmd cmds script exec shell"},
	{"use", "uses checker type kind builtin"},
	{"needs", "depends_on dependson depends deps dependencies requires after"},
	{"inputs", "sources source srcs src files paths watch"},
	{"optional_inputs", "optional"},
	{"outputs", "generates outs out artifacts targets"},
	{"dir", "cwd workdir working_directory working_dir directory folder"},
	{"env", "environment vars variables env_vars"},
	{"each", "for_each foreach matrix"},
	{"retries", "retry attempts tries"},
	{"tags", "labels groups"},
	{"lock", "mutex concurrency"},
	{"setup", "before pre"},
	{"teardown", "cleanup post"},
	{"statement", "description text claim title"},
	{"about", "inputs regions files paths covers"},
	{"checks", "tasks task jobs job steps targets tests needs evidence verified_by"},
	{"commitments", "claims requirements promises"},
}

// intendedKey returns the one of known that name was probably meant to be.
func intendedKey(name string, known []string) (string, bool) {
	plain := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	for _, s := range synonyms {
		if slices.Contains(known, s.key) && slices.Contains(strings.Fields(s.others), plain) {
			return s.key, true
		}
	}
	return suggest.Typo(name, known)
}

func unknownTopKey(n *node) *Error {
	err := errorAt(n, "unknown key %q", n.name)
	if n.kind == kindTable || n.origin == byHeader {
		err = errorAt(n, "unknown table [%s]", quoteKey(n.name))
	}
	meant, ok := intendedKey(n.name, keyNames(topKeys))
	switch {
	case n.kind == kindTable && (n.get("run") != nil || n.get("use") != nil) && !strings.HasPrefix(n.name, "check"):
		return err.hint("to declare a check, write [checks.%s]", quoteKey(n.name))
	case ok && meant != "checks" && meant != "commitments":
		return err.hint("did you mean %q?", meant)
	case ok && n.kind == kindTable && n.first != nil && n.first.kind == kindTable:
		return err.hint("did you mean [%s.%s]?", meant, quoteKey(n.first.name))
	case ok:
		return err.hint("did you mean [%s.NAME]?", meant)
	case findKey(checkKeys, n.name) != nil:
		return err.hint("it is a key of a check: put it below a line [checks.NAME]")
	}
	return err.hint("the top level has: %s", strings.Join(keyNames(topKeys), ", "))
}

// unknownKey reports one of table's keys that is not known. It prefers one with a likely correction,
// and most of all a misspelt "use", without which all the checker's options are unknown keys too.
func unknownKey(section string, table *node, known []string) *Error {
	var first *node
	var corrected *Error
	for n := range table.children {
		if slices.Contains(known, n.name) {
			continue
		}
		if n.kind == kindTable && table.origin == byPrefix {
			return errorAt(n, "unknown key %q", n.name).
				hint("a name with a dot needs quotes: [%s.%s]", section, quoteKey(table.name+"."+n.name))
		}
		if meant, ok := intendedKey(n.name, known); ok && (corrected == nil || meant == "use" && table.get("run") == nil) {
			corrected = errorAt(n, "unknown key %q", n.name).hint("did you mean %q?", meant)
		}
		if first == nil {
			first = n
		}
	}
	if corrected != nil {
		return corrected
	}
	err := errorAt(first, "unknown key %q", first.name)
	switch first.name {
	case "version", "protect":
		return err.hint("move it to the top of the file, above the first table")
	case "name":
		return err.hint("remove it: the name is the one in [%s.NAME]", section)
	case "exclude", "excludes", "ignore":
		if slices.Contains(known, "inputs") {
			return err.hint(`exclusions go in inputs: ["src/**", "!src/generated/**"]`)
		}
	}
	return err.hint("the keys are: %s", strings.Join(known, ", "))
}
