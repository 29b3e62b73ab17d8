package project

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/inputs"
	"revalidate/internal/workspace"
)

// Check is a check of the config with its checker.
type Check struct {
	*config.Check
	Checker checkers.Checker
	// Producers are the checks whose outputs it declares as inputs. After has those and the checks that it needs.
	Producers, After []string
	// Users are the checks that wait for it.
	Users []*Check

	// Kind is its checker's row in the table of checkers.
	Kind checkers.Kind
}

func (c *Check) reading() inputs.Reading {
	return inputs.Reading{UnitPerInput: c.Kind.UnitPerInput && c.Each == "", StartsNoProgram: c.Kind.StartsNoProgram}
}

// Declared returns what all the check's units depend on.
func (c *Check) Declared(view *workspace.View) inputs.Declared {
	return inputs.OfCheck(view, c.Check, c.reading())
}

// DeclaredFor returns what one unit depends on beyond that. After an error, the entries that could be resolved are still there.
func (c *Check) DeclaredFor(view *workspace.View, u depgraph.Unit) (inputs.Declared, error) {
	return inputs.OfUnit(view, c.Check, u, c.reading())
}

// DirFor returns the folder in which a unit's commands run.
func (c *Check) DirFor(u depgraph.Unit) string {
	if dir := path.Clean(u.Fill(c.Dir)); dir != "." {
		return dir
	}
	return ""
}

// CommonDir returns the folder in which its setup, its teardown and its tools run.
func (c *Check) CommonDir() string {
	if depgraph.IsTemplate(c.Dir) {
		return ""
	}
	return c.Dir
}

// UsesUnitNames reports whether a key other than the command has a placeholder, so that a unit's verdict may depend on its name.
func (c *Check) UsesUnitNames() bool {
	return depgraph.IsTemplate(c.Dir) || slices.ContainsFunc(slices.Concat(c.Inputs, c.OptionalInputs, c.Outputs), depgraph.IsTemplate)
}

// definitionKeys names the values of a Definition. Keys that only schedule a check are not among them.
var definitionKeys = [...]string{
	"run", "use", "options", "each", "dir", "inputs", "optional_inputs", "outputs",
	"env", "tools", "setup", "teardown", "trace", "hermetic", "cache", "system", "platform",
}

// Definition is all of a check's config that can change its verdicts. Receipts store its digest.
type Definition [len(definitionKeys)]string

// Definition returns the check's definition.
func (c *Check) Definition() Definition { return define(c.Check, c.Kind.Revision) }

// SameIn reports whether another config defines the check in the same way.
func (c *Check) SameIn(other *config.Config) bool {
	was := other.Check(c.Name)
	return was != nil && define(was, c.Kind.Revision) == c.Definition()
}

func define(c *config.Check, revision int) Definition {
	list := func(items []string) string { return strings.Join(items, "\x00") }
	set := func(items []string) string {
		if len(items) > 1 {
			items = slices.Sorted(slices.Values(items))
		}
		return list(items)
	}
	options := ""
	if len(c.Options) > 0 {
		options = fmt.Sprintf("%#v", c.Options) // maps are printed in key order
	}
	use := c.Use
	if revision > 0 {
		use += " " + strconv.Itoa(revision)
	}
	env := slices.Clone(c.Env)
	if c.Use != "" || c.Scripts() != "" && !c.Hermetic {
		for _, glob := range c.IgnoredVariables() {
			env = append(env, "!"+glob)
		}
	}
	tracing := append([]string{strconv.FormatBool(c.Trace)}, slices.Sorted(slices.Values(c.IgnoreUntraced))...)
	return Definition{
		c.Run, use, options, c.Each, c.Dir, list(c.Inputs), list(c.OptionalInputs), set(c.Outputs),
		set(env), set(c.Tools), c.Setup, c.Teardown,
		list(tracing), strconv.FormatBool(c.Hermetic), strconv.FormatBool(c.Cache), runtime.GOOS + "/" + runtime.GOARCH, list(c.Platform),
	}
}

// Digest returns the digest of the whole definition.
func (d Definition) Digest() depgraph.Digest { return depgraph.SumFields(d[:]...) }

// Members returns an observation for each key that is set, so that a change can be named by its key.
func (d Definition) Members() (members []depgraph.Observation) {
	add := func(key, value string) {
		if value != "" {
			members = append(members, depgraph.Observation{Input: depgraph.Input{Kind: depgraph.Key, Name: key}, Digest: depgraph.SumFields(value)})
		}
	}
	for i, value := range d {
		if definitionKeys[i] == "use" {
			var revision string
			value, revision, _ = strings.Cut(value, " ")
			add("revision", revision)
		}
		add(definitionKeys[i], value)
	}
	return members
}
