package engine

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"revalidate/checkers"
	"revalidate/checkers/command"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/suggest"
	"revalidate/internal/workspace"
)

// check is a check of the config with its checker.
type check struct {
	*config.Check
	checker checkers.Checker
	// producers are the checks whose outputs it declares as inputs.
	producers []string
	// users are the checks that wait for it.
	users []*check
	// divided says that its inputs only choose its units. See [checkers.Divider].
	divided bool
}

// link makes the checkers and puts the checks in order.
func (e *Engine) link() error {
	e.checks, e.after = make(map[string]*check, len(e.config.Checks)), map[string][]string{}
	names := make([]string, len(e.config.Checks))
	for i, c := range e.config.Checks {
		checker, err := newChecker(c)
		if err != nil {
			return err
		}
		divider, divides := checker.(checkers.Divider)
		names[i], e.checks[c.Name] = c.Name, &check{Check: c, checker: checker, divided: divides && divider.Divides()}
		for _, need := range c.Needs {
			e.after[c.Name] = append(e.after[c.Name], depgraph.ParseRef(need).Check)
		}
	}
	e.linkOutputs()
	for _, name := range names {
		for _, need := range e.after[name] {
			e.checks[need].users = append(e.checks[need].users, e.checks[name])
		}
	}
	var cycle []string
	if e.order, cycle = depgraph.Sort(names, e.after); cycle != nil {
		return e.cycleError(cycle)
	}
	return nil
}

func newChecker(c *config.Check) (checkers.Checker, error) {
	construct := command.New
	if c.Use != "" {
		if construct = builtins[c.Use]; construct == nil {
			hint := `give a command instead: run = "..."`
			if near := suggest.Nearest(c.Use, slices.Collect(maps.Keys(builtins)), len(builtins)); len(near) > 0 {
				hint = "use one of " + strings.Join(near, ", ") + ", or " + hint
			}
			return nil, &config.Error{Line: c.Line("use"), Message: fmt.Sprintf("check %q uses unknown checker %q", c.Name, c.Use), Hint: hint}
		}
	}
	checker, err := construct(checkers.Spec{Name: c.Name, Dir: c.Dir, Run: c.Run, Each: c.Each, HasInputs: len(c.Inputs)+len(c.OptionalInputs) > 0, Options: c.Options})
	if wrong, ok := errors.AsType[*checkers.OptionError](err); ok {
		return nil, &config.Error{Line: c.Line(wrong.Key), Message: fmt.Sprintf("check %q: %s", c.Name, wrong.Message), Hint: wrong.Hint}
	}
	return checker, err
}

// linkOutputs makes each check wait for those that make what it declares.
func (e *Engine) linkOutputs() {
	view := e.ws.View()
	for _, producer := range e.config.Checks {
		for _, output := range producer.Outputs {
			output = anyUnit(output)
			for _, c := range e.config.Checks {
				if consumer := e.checks[c.Name]; c != producer && !slices.Contains(consumer.producers, producer.Name) && consumer.declares(view, output) {
					consumer.producers = append(consumer.producers, producer.Name)
					e.after[c.Name] = append(e.after[c.Name], producer.Name)
				}
			}
		}
	}
}

// declares reports whether the check names something that an entry of outputs may hold.
func (c *check) declares(view *workspace.View, output string) bool {
	addresses, exclusions := c.addresses()
	return slices.ContainsFunc(addresses, func(address string) bool {
		glob, _, _ := strings.Cut(anyUnit(address), "#")
		if strings.HasSuffix(glob, "/") {
			glob += "**"
		}
		if !workspace.Overlap(glob, output) {
			return false
		}
		if !strings.ContainsAny(glob, "*?") {
			return true
		}
		sample := strings.ReplaceAll(output, "*", "x")
		excluded := slices.ContainsFunc(exclusions, func(glob string) bool { return workspace.Covers(anyUnit(glob))(sample) })
		return !excluded && view.Reaches(glob, sample)
	})
}

// addresses returns all that the check declares, and what it excludes.
func (c *check) addresses() (addresses, exclusions []string) {
	for _, address := range slices.Concat(c.Inputs, c.OptionalInputs, []string{c.Each}) {
		if glob, excluded := strings.CutPrefix(address, "!"); excluded {
			exclusions = append(exclusions, glob)
		} else if address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses, exclusions
}

// declaresInputs reports whether there is anything to fall back on, short of the whole workspace.
func (c *check) declaresInputs() bool {
	return len(c.Inputs)+len(c.OptionalInputs) > 0 || c.Each != "" || c.Hermetic
}

func (e *Engine) cycleError(cycle []string) error {
	steps := make([]string, len(cycle)-1)
	key := "needs"
	for i := range slices.Backward(steps) {
		c, how := e.checks[cycle[i]], "needs"
		if key = "needs"; slices.Contains(c.producers, cycle[i+1]) {
			key, how = "inputs", "reads the outputs of"
		}
		steps[i] = fmt.Sprintf("%q %s %q (line %d)", c.Name, how, cycle[i+1], c.Line(key))
	}
	return &config.Error{
		Line:    e.checks[cycle[0]].Line(key),
		Message: "checks form a cycle: " + strings.Join(cycle, " -> "),
		Hint:    "remove one of these links: " + strings.Join(steps, ", "),
	}
}

// definitionKeys names the values that definition returns. Keys that only schedule are not among them.
var definitionKeys = [...]string{
	"run", "use", "options", "each", "dir", "inputs", "optional_inputs", "outputs",
	"env", "tools", "setup", "teardown", "trace", "hermetic", "cache", "system", "platform",
}

func (c *check) definition() [len(definitionKeys)]string {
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
	if revised, ok := c.checker.(checkers.Revised); ok {
		use += " " + strconv.Itoa(revised.Revision())
	}
	return [...]string{
		c.Run, use, options, c.Each, c.Dir, list(c.Inputs), list(c.OptionalInputs), set(c.Outputs),
		set(c.Env), set(c.Tools), c.Setup, c.Teardown,
		strconv.FormatBool(c.Trace), strconv.FormatBool(c.Hermetic), strconv.FormatBool(c.Cache), runtime.GOOS + "/" + runtime.GOARCH, list(c.Platform),
	}
}

func (c *check) definitionDigest() depgraph.Digest {
	values := c.definition()
	return depgraph.SumFields(values[:]...)
}

func (c *check) definitionMembers() []depgraph.Observation {
	var members []depgraph.Observation
	for i, value := range c.definition() {
		if value != "" {
			members = append(members, depgraph.Observation{Input: depgraph.Input{Kind: depgraph.Key, Name: definitionKeys[i]}, Digest: depgraph.SumFields(value)})
		}
	}
	return members
}
