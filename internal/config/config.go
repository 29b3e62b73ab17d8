// Package config reads and validates revalidate.toml. It looks for that file and reads it, and touches nothing else.
//
// The file is parsed on every call of the tool, so the work is linear in its size and a message is
// only built once something is wrong. Whatever can be checked from the text alone is checked here.
// Other packages check whether paths exist, whether a built-in checker accepts its options, and whether checks form a cycle.
package config

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/environ"
)

// FileName is the name of the file that marks a workspace and declares its checks.
const FileName = "revalidate.toml"

const (
	formatVersion     = 1
	defaultTimeout    = 10 * time.Minute
	defaultHookBudget = 2 * time.Second
)

// Config is a valid revalidate.toml. Both lists are sorted by name.
type Config struct {
	Checks      []*Check
	Commitments []*Commitment
	// Specs are the tables with `from`. They are no commitments, until a project adds one for each of their requirements.
	Specs  []*Commitment
	Hooks  Hooks
	Remote Remote
	// Protect has addresses, globs and exclusions, as a check's inputs do.
	Protect     []string
	protectLine int
	// IgnoreEnv has globs of the variables that count for no check, unless it has them in Env.
	IgnoreEnv     []string
	ignoreEnvLine int
	// Digest is that of the bytes that it was parsed from.
	Digest depgraph.Digest
}

// Empty returns the config that declares nothing.
func Empty() *Config {
	return &Config{Hooks: Hooks{On: []string{OnEdit, OnStop}, Budget: defaultHookBudget}}
}

// Check returns the check of that name, or nil.
func (c *Config) Check(name string) *Check {
	return findSorted(c.Checks, func(c *Check) int { return strings.Compare(name, c.Name) })
}

// Commitment returns the commitment of that name, or nil.
func (c *Config) Commitment(name string) *Commitment {
	return findSorted(c.Commitments, func(c *Commitment) int { return strings.Compare(name, c.Name) })
}

func findSorted[T any](sorted []*T, compare func(*T) int) *T {
	if i, found := sort.Find(len(sorted), func(i int) int { return compare(sorted[i]) }); found {
		return sorted[i]
	}
	return nil
}

// Check is one [checks.NAME] table, with defaults applied.
//
// Paths are clean and relative to the workspace, and keep their escapes and selectors. A path that
// holds a placeholder may still hold "..": whoever fills it in has to clean and confine the result.
type Check struct {
	Name string
	// Exactly one of Run and Use is set.
	Run, Use string
	// Each ends in "/" if its matches are folders.
	Each string
	// Dir is empty for the workspace's root.
	Dir             string
	Setup, Teardown string
	Lock            string

	Inputs, OptionalInputs, Outputs []string
	Env, Tools, Needs, Tags         []string

	// IgnoreEnv has the check's own globs of variables, and ignoredByAll those of the top level.
	IgnoreEnv, ignoredByAll []string

	// IgnoreUntraced has globs of the files that do not count merely because a read of them could have gone unseen.
	IgnoreUntraced []string

	// Platform has entries of the form "name=value", sorted.
	Platform []string

	Trace, Hermetic, Manual, Cache, Remote bool
	Timeout                                time.Duration
	Retries                                int

	// Options holds the keys beside Use that are not common to all checks, for the checker to
	// validate. Values are string, int64, float64, bool, []any, map[string]any or a date or time.
	Options map[string]any

	table *node
}

// Line returns the line of key, or of the check's table if key is empty or not written.
func (c *Check) Line(key string) int { return c.table.lineOf(key) }

// Command returns the option that says how to start a test runner, or "".
func (c *Check) Command() string {
	command, _ := c.Options["command"].(string) // the checker refuses another type
	return command
}

// Scripts returns the shell scripts of the check as one text, which is empty if it has none.
func (c *Check) Scripts() string {
	return strings.TrimSpace(c.Run + "\n" + c.Setup + "\n" + c.Teardown)
}

// IgnoredVariables returns the globs of ignore_env that apply to the check.
func (c *Check) IgnoredVariables() []string { return slices.Concat(c.ignoredByAll, c.IgnoreEnv) }

// IgnoresVariable reports whether one of those globs matches a name.
func (c *Check) IgnoresVariable(name string) bool {
	return slices.ContainsFunc(c.IgnoredVariables(), func(glob string) bool { return environ.Matches(glob, name) })
}

// Commitment is one [commitments.NAME] table.
type Commitment struct {
	Name string
	// Exactly one of Statement and Source is set.
	Statement, Source string
	About             []string
	// Checks has entries of the form "name" or "name:unit-glob".
	Checks []string
	Review bool
	// From has the globs of a table among the Specs, and Requirement is set for a commitment that was made from one.
	From        []string
	Requirement *Requirement

	table *node
}

// Line returns the line of key, or of the commitment's table if key is empty or not written.
func (c *Commitment) Line(key string) int { return c.table.lineOf(key) }

// Error says where the config is wrong, how, and what to do about it.
type Error struct {
	// Line counts from 1. It is 0 when the file as a whole is at fault.
	Line          int
	Message, Hint string
}

func (e *Error) Error() string {
	text := FileName
	if e.Line > 0 {
		text += fmt.Sprintf(":%d", e.Line)
	}
	text += ": " + e.Message
	if e.Hint != "" {
		text += "\n  " + e.Hint
	}
	return text
}

func errorAt(n *node, format string, args ...any) *Error {
	return &Error{Line: int(n.line), Message: fmt.Sprintf(format, args...)}
}

func (e *Error) hint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// within prefixes the message with the check or commitment whose table holds the mistake.
func (e *Error) within(what, name string) *Error {
	e.Message = fmt.Sprintf("%s %q: %s", what, name, e.Message)
	return e
}
