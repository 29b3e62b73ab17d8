// Package project is a config made ready for use: each check has its checker, and the checks are in order.
//
// It reads ignore files, to tell which checks read the outputs of others, and specs with the tests that may cite them. It writes nothing.
package project

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"revalidate/checkers"
	"revalidate/checkers/builtin"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/inputs"
	"revalidate/internal/suggest"
	"revalidate/internal/testindex"
	"revalidate/internal/workspace"
)

// Project is the checks and commitments of a workspace.
type Project struct {
	Config *config.Config
	Checks map[string]*Check
	// Order names the checks so that each follows those that it waits for.
	Order []string
	// Specs has the requirements of each table with `from`. The config has a commitment for each.
	Specs []*Spec
	// Graph builds the graph on its first call.
	Graph func() *depgraph.Graph
}

// Empty returns the project that declares nothing.
func Empty() *Project {
	p, _ := New(config.Empty(), nil) // it has no check that could be wrong
	return p
}

// Load reads the config of a workspace.
func Load(ws *workspace.Workspace) (*Project, error) {
	c, err := config.Load(ws.Root())
	if err != nil {
		return nil, err
	}
	return New(c, ws.View())
}

// New makes the checkers of a config and puts its checks in order. The caller must Close the project.
func New(cfg *config.Config, view *workspace.View) (*Project, error) {
	p := &Project{Config: cfg, Checks: make(map[string]*Check, len(cfg.Checks))}
	p.Graph = sync.OnceValue(p.graph)
	names := make([]string, len(cfg.Checks))
	var commitments []checkers.Commitment
	for _, c := range cfg.Commitments {
		commitments = append(commitments, checkers.Commitment{About: c.About, Checks: c.Checks})
	}
	for i, c := range cfg.Checks {
		check, err := newCheck(c, commitments)
		if err != nil {
			return nil, err
		}
		names[i], p.Checks[c.Name] = c.Name, check
	}
	p.findProducers(view)
	after := map[string][]string{}
	for _, name := range names {
		c := p.Checks[name]
		for _, need := range slices.Concat(c.Needs, c.Producers) {
			needed := p.Checks[depgraph.ParseRef(need).Check]
			c.After, needed.Users = append(c.After, needed.Name), append(needed.Users, c)
			after[name] = c.After
		}
	}
	var cycle []string
	if p.Order, cycle = depgraph.Sort(names, after); cycle != nil {
		return nil, p.cycleError(cycle)
	}
	p.addRequirements(testindex.Files{View: view})
	return p, nil
}

// Close ends the processes that checkers keep running.
func (p *Project) Close() {
	for _, c := range p.Checks {
		if closer, ok := c.Checker.(io.Closer); ok {
			_ = closer.Close() // the command's work is done
		}
	}
}

func newCheck(c *config.Check, commitments []checkers.Commitment) (*Check, error) {
	i := slices.IndexFunc(builtin.Kinds, func(kind checkers.Kind) bool { return kind.Name == c.Use })
	if i < 0 {
		var names []string
		for _, kind := range builtin.Kinds {
			if kind.Name != "" {
				names = append(names, kind.Name)
			}
		}
		hint := "use one of " + strings.Join(suggest.Nearest(c.Use, names, len(names)), ", ") + `, or give a command instead: run = "..."`
		return nil, &config.Error{Line: c.Line("use"), Message: fmt.Sprintf("check %q uses unknown checker %q", c.Name, c.Use), Hint: hint}
	}
	kind := builtin.Kinds[i]
	checker, err := kind.New(checkers.Spec{
		Name: c.Name, Dir: c.Dir, Run: c.Run, Each: c.Each, HasInputs: len(c.Inputs)+len(c.OptionalInputs) > 0, Options: c.Options, Commitments: commitments,
	})
	if wrong, ok := errors.AsType[*checkers.OptionError](err); ok {
		return nil, &config.Error{Line: c.Line(wrong.Key), Message: fmt.Sprintf("check %q: %s", c.Name, wrong.Message), Hint: wrong.Hint}
	}
	return &Check{Check: c, Checker: checker, Kind: kind}, err
}

// findProducers gives each check those whose outputs it declares as inputs.
func (p *Project) findProducers(view *workspace.View) {
	for _, producer := range p.Config.Checks {
		for _, output := range producer.Outputs {
			for _, c := range p.Config.Checks {
				if consumer := p.Checks[c.Name]; c != producer && !slices.Contains(consumer.Producers, producer.Name) && inputs.MayRead(view, c, depgraph.ForAnyUnit(output)) {
					consumer.Producers = append(consumer.Producers, producer.Name)
				}
			}
		}
	}
}

func (p *Project) cycleError(cycle []string) error {
	steps := make([]string, len(cycle)-1)
	var line int
	for i := range slices.Backward(steps) {
		c, key, how := p.Checks[cycle[i]], "needs", "needs"
		if slices.Contains(c.Producers, cycle[i+1]) {
			key, how = "inputs", "reads the outputs of"
		}
		line = c.Line(key)
		steps[i] = fmt.Sprintf("%q %s %q (line %d)", c.Name, how, cycle[i+1], line)
	}
	return &config.Error{Line: line, Message: "checks form a cycle: " + strings.Join(cycle, " -> "), Hint: "remove one of these links: " + strings.Join(steps, ", ")}
}
