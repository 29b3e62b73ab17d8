package config

import (
	"fmt"
	"slices"
	"strconv"

	"revalidate/depgraph"
)

// Term returns the keys of the check that affect what it proves or whether it runs, for approval.
// That leaves out only timeout and lock: neither can cause a pass.
// TestEveryKeyIsInTheTerms keeps the list complete.
func (c *Check) Term() depgraph.Term {
	t := newTerm(depgraph.OfCheck, c.Name, c.Line(""))
	t.text("run", c.Run)
	t.text("use", c.Use)
	t.text("each", c.Each)
	t.text("dir", c.Dir)
	t.text("setup", c.Setup)
	t.text("teardown", c.Teardown)
	t.text("inputs", c.Inputs...) // their order decides what an exclusion applies to
	t.text("optional_inputs", c.OptionalInputs...)
	t.set("outputs", c.Outputs)
	t.set("env", c.Env)
	t.set("ignore_env", c.IgnoreEnv)
	t.set("ignore_untraced", c.IgnoreUntraced)
	t.set("tools", c.Tools)
	t.set("needs", c.Needs)
	t.set("tags", c.Tags)
	t.set("platform", c.Platform)
	t.flag("remote", c.Remote, false)
	t.flag("trace", c.Trace, true)
	t.flag("hermetic", c.Hermetic, false)
	t.flag("manual", c.Manual, false)
	t.flag("cache", c.Cache, true)
	if c.Retries > 0 {
		t.text("retries", strconv.Itoa(c.Retries))
	}
	for key, value := range c.Options {
		t.option(key, value)
	}
	return t.Term
}

// Term returns the commitment with the given words, which are its statement or the text of its source.
func (c *Commitment) Term(words string) depgraph.Term {
	t := newTerm(depgraph.OfCommitment, c.Name, c.Line(""))
	t.text("statement", words)
	t.set("about", c.About)
	t.set("checks", c.Checks)
	t.set("from", c.From)
	t.flag("review", c.Review, false)
	return t.Term
}

// Settings returns a term for each top-level key whose change needs approval, whether or not the key is written.
func (c *Config) Settings() []depgraph.Term {
	protect := newTerm(depgraph.OfSetting, "protect", c.protectLine)
	protect.set("protect", c.Protect)
	hooks := newTerm(depgraph.OfSetting, "hooks", c.Hooks.Line(""))
	hooks.set("on", c.Hooks.On)
	hooks.set("skip", c.Hooks.Skip)
	ignoreEnv := newTerm(depgraph.OfSetting, "ignore_env", c.ignoreEnvLine)
	ignoreEnv.set("ignore_env", c.IgnoreEnv)
	return []depgraph.Term{protect.Term, hooks.Term, ignoreEnv.Term}
}

type term struct{ depgraph.Term }

func newTerm(kind depgraph.SubjectKind, name string, line int) term {
	return term{depgraph.Term{Subject: depgraph.Subject{Kind: kind, Name: name}, Keys: map[string][]string{}, File: FileName, Line: line}}
}

func (t term) text(key string, values ...string) {
	if len(values) > 0 && values[0] != "" {
		t.Keys[key] = values
	}
}

func (t term) set(key string, values []string) {
	t.text(key, slices.Compact(slices.Sorted(slices.Values(values)))...)
}

func (t term) flag(key string, value, byDefault bool) {
	if value != byDefault {
		t.text(key, strconv.FormatBool(value))
	}
}

// option adds a checker's option. Only the checker knows its default, so an empty value is a value too.
func (t term) option(key string, value any) {
	format := func(value any) string {
		if text, ok := value.(string); ok {
			return text
		}
		return fmt.Sprintf("%#v", value) // maps are printed in key order
	}
	list, isList := value.([]any)
	if !isList || len(list) == 0 {
		t.Keys[key] = []string{format(value)}
	}
	for _, item := range list {
		t.Keys[key] = append(t.Keys[key], format(item))
	}
}
