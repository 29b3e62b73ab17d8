package trial

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/record"
	"revalidate/internal/result"
)

// only leaves in a config what one check needs in order to run. Nothing is traced or kept, since no receipt outlives the copy.
func only(name string) func(*config.Config) {
	return func(cfg *config.Config) {
		cfg.Commitments, cfg.Specs = nil, nil
		c := cfg.Check(name)
		if c == nil { // the run says so
			return
		}
		c.Trace, c.Hermetic, c.Cache = false, false, false
		// A check without outputs has judged the workspace itself, and has no say on other versions of its files.
		c.Needs = slices.DeleteFunc(c.Needs, func(need string) bool { return len(cfg.Check(depgraph.ParseRef(need).Check).Outputs) == 0 })
	}
}

// Check runs a check, and returns its first unit that does not pass, or nil. Of the options, the budget and the jobs count.
func (c *Copy) Check(ctx context.Context, name string, o engine.Options) (*result.Unit, error) {
	e, err := c.Engine(only(name))
	if err != nil {
		return nil, err
	}
	defer e.Close()
	return c.run(ctx, e, name, o)
}

// Units runs the named units of a check after an Undo, and returns where they stand.
// It leaves out those that were seen to read one of the edited files in the workspace itself, as by an absolute path.
func (c *Copy) Units(ctx context.Context, check string, names []string, budget time.Duration) ([]result.Unit, error) {
	e, err := c.Engine(func(cfg *config.Config) {
		if only(check)(cfg); cfg.Check(check) != nil {
			cfg.Check(check).Trace, cfg.Check(check).Cache = true, true
		}
	})
	if err != nil {
		return nil, err
	}
	defer e.Close()
	units, err := c.units(ctx, e, engine.Options{Names: names, ConfigNames: true, Budget: budget})
	return slices.DeleteFunc(units, func(u result.Unit) bool { return u.Receipt != nil && c.sawEdits(u.Receipt) }), err
}

func (c *Copy) sawEdits(r *depgraph.Receipt) bool {
	for o := range r.Observations() {
		if o.Input.Kind.ByPathOutside() && slices.ContainsFunc(c.undone, func(file string) bool {
			return strings.HasSuffix(o.Input.Name, "/"+filepath.Base(c.from.Workspace.Root())+"/"+file)
		}) {
			return true
		}
	}
	return false
}

// units returns the units after a run, with the workspace's path in their failures.
func (c *Copy) units(ctx context.Context, e *engine.Engine, o engine.Options) ([]result.Unit, error) {
	s, err := e.Run(ctx, o)
	if err != nil {
		return nil, err
	}
	for i := range s.Units {
		if u := &s.Units[i]; u.Failure != nil {
			u.Log = []byte(c.asInOriginal(string(u.Log)))
			for n := range u.Findings {
				u.Findings[n].Message = c.asInOriginal(u.Findings[n].Message)
			}
		}
	}
	return s.Units, nil
}

func (c *Copy) run(ctx context.Context, e *engine.Engine, name string, o engine.Options) (*result.Unit, error) {
	units, err := c.units(ctx, e, engine.Options{Names: []string{name}, ConfigNames: true, Jobs: o.Jobs, Budget: o.Budget, FailFast: true})
	for _, state := range []depgraph.State{depgraph.Failed, depgraph.Errored, depgraph.Blocked, depgraph.Stale} {
		if i := slices.IndexFunc(units, func(u result.Unit) bool { return u.State == state }); i >= 0 {
			return &units[i], nil
		}
	}
	return nil, err
}

// Tests tries some tests of a check, between its setup and its teardown. A result without a unit is an error of the run.
func (c *Copy) Tests(ctx context.Context, name string, t checkers.Trial, o engine.Options) []checkers.Result {
	e, err := c.Engine(only(name))
	if err != nil {
		return []checkers.Result{{Err: err}}
	}
	defer e.Close()
	t.Original = c.from.Workspace.Root()
	check := e.Project.Checks[name]
	trying := &tryingChecker{driver: check.Checker.(driver), trial: t}
	check.Checker = trying
	if u, err := c.run(ctx, e, name, o); !trying.ran {
		if u != nil && len(u.Reasons) > 0 {
			err = errors.New(cmp.Or(u.Reasons[0].Message, u.Name()+" is "+string(u.State)))
		}
		trying.results = []checkers.Result{{Err: cmp.Or(err, errors.New("a check that it needs does not pass"))}}
	}
	for i, r := range trying.results {
		r = record.Masked(r, e.Secrets)
		for n := range r.Findings {
			r.Findings[n].Message = c.asInOriginal(r.Findings[n].Message)
		}
		if r.Log = []byte(c.asInOriginal(string(r.Log))); r.Err != nil && !errors.Is(r.Err, checkers.ErrBudget) {
			r.Err = errors.New(c.asInOriginal(e.Secrets.String(r.Err.Error())))
		}
		trying.results[i] = r
	}
	return trying.results
}

type driver interface {
	checkers.Checker
	checkers.Tester
	checkers.Interpreter
	io.Closer
}

// tryingChecker stands in for a test checker. Its one unit is the trial, so that the engine does all that goes around a run.
type tryingChecker struct {
	driver
	trial   checkers.Trial
	ran     bool
	results []checkers.Result
}

func (*tryingChecker) Units(context.Context, checkers.Workspace) ([]depgraph.Unit, error) {
	return []depgraph.Unit{{}}, nil
}

func (*tryingChecker) Batches(units []depgraph.Unit) [][]depgraph.Unit {
	return [][]depgraph.Unit{units}
}

func (t *tryingChecker) Run(ctx context.Context, job checkers.Job) []checkers.Result {
	if !t.ran {
		t.ran, t.results = true, t.Try(ctx, job, t.trial)
	}
	return []checkers.Result{{Units: job.Units, Verdict: depgraph.Pass}}
}
