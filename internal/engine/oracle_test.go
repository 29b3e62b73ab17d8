package engine_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/result"
	"revalidate/internal/trace"
)

var (
	oracleSeed  = flag.Uint64("oracle.seed", 1, "seed of the oracle's first workspace; each next one adds 1")
	oracleEdits = flag.Int("oracle.edits", 125, "how many edits the oracle makes")
)

// editsPerWorkspace stays below the number of receipts kept for a unit, so that none may be forgotten.
const editsPerWorkspace = 25

// TestOracle edits random workspaces. After each edit, a run must agree with one from an
// empty store and with a model, and must have run just the units whose inputs are new.
func TestOracle(t *testing.T) {
	requireTracing(t)
	o := oracle{}
	if err := o.run(t, *oracleSeed, *oracleEdits); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d edits from seed %d: %v", *oracleEdits, *oracleSeed, o.tally)
}

func requireTracing(t *testing.T) {
	t.Helper()
	switch why := trace.Unavailable(); {
	case why != "" && os.Getenv("CI") != "" && os.Getenv("REVALIDATE_NESTED") == "":
		t.Fatal("tracing is unavailable: " + why)
	case why != "":
		t.Skip("tracing is unavailable: " + why)
	}
}

// What the oracle can find.
var (
	errWrongState = errors.New("wrong state")
	errReused     = errors.New("reused too much")
	errReran      = errors.New("reran too much")
)

type oracle struct {
	// onWorkspace, if set, is called for each new workspace before its first run.
	// The cleanups that it registers with t run when the oracle is done with that workspace.
	onWorkspace func(t *testing.T, root string)
	// incremental is the run under test, by default the product's own.
	incremental func(t *testing.T, root string) *result.Result
	// kinds are the checks to choose from, by default all.
	kinds []checkKind
	// tally counts what was seen, to show that a run was not idle.
	tally map[string]int
}

// run returns the first fault, with the story that led to it.
func (o *oracle) run(t *testing.T, seed uint64, edits int) (fault error) {
	o.tally = map[string]int{}
	for ok := true; ok && fault == nil && edits > 0; seed, edits = seed+1, edits-editsPerWorkspace {
		ok = t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { fault = o.workspace(t, seed, min(edits, editsPerWorkspace)) })
	}
	return fault
}

func (o *oracle) workspace(t *testing.T, seed uint64, edits int) error {
	outside := t.TempDir()
	s := &sandbox{dice: dice{rand.New(rand.NewPCG(seed, 0))}, t: t, root: filepath.Join(outside, "w"), kinds: o.kinds}
	if s.kinds == nil {
		if s.kinds = checkKinds; s.oneIn(10) {
			s.kinds = []checkKind{wholeWorkspace, wholeFiles, eachFile, tracedListing}
		}
	}
	t.Setenv(logVariable, filepath.Join(outside, "log"))
	t.Setenv(declaredVariable, "aaa")
	t.Setenv("REVALIDATE_CACHE", "")
	s.populate()
	if o.onWorkspace != nil {
		o.onWorkspace(t, s.root)
	}
	m := &memory{ranOn: map[string]bool{}, heldOn: map[string]bool{}, tally: o.tally}
	story := []string{"create the workspace"}
	for {
		if err := o.step(s, m, filepath.Join(outside, "empty")); err != nil {
			files := maps.Clone(s.now.tree)
			delete(files, "revalidate.toml")
			return fmt.Errorf("%w\nto see it again: -oracle.seed=%d -oracle.edits=%d\n\n%s\n\n%s\n%#v",
				err, seed, editsPerWorkspace, strings.Join(story, "\n"), s.now.tree["revalidate.toml"].text, files)
		}
		if len(story) > edits {
			return nil
		}
		story = append(story, s.edit())
	}
}

// step runs the workspace from its store and from an empty one, and judges the first.
func (o *oracle) step(s *sandbox, m *memory, emptyStore string) error {
	before, log := readTree(s.root), os.Getenv(logVariable)
	check(os.WriteFile(log, nil, 0o600))
	var res *result.Result
	if o.incremental != nil {
		res = o.incremental(s.t, s.root)
	} else {
		res = runEngine(s.t, s.root, engine.Options{Jobs: 1 + s.IntN(3)})
	}
	ran := map[string]int{}
	for line := range strings.Lines(string(must(os.ReadFile(log)))) {
		ran[strings.TrimSpace(line)]++
	}
	s.now.tree = readTree(s.root)

	s.t.Setenv("REVALIDATE_CACHE", emptyStore)
	scratch := runEngine(s.t, s.root, engine.Options{})
	s.t.Setenv("REVALIDATE_CACHE", "")
	check(os.RemoveAll(emptyStore))

	got := states(res)
	if want := states(scratch); !maps.Equal(got, want) {
		return fmt.Errorf("%w:\nincremental  %v\nfrom scratch %v\n%s", errWrongState, got, want, reasons(res))
	}
	for _, c := range res.Commitments {
		o.tally["commitments "+string(c.State)]++
		delete(got, c.Name)
	}
	want, err := m.judge(s.now.checks, before, s.now.tree, ran)
	if !maps.Equal(got, want) {
		err = errors.Join(err, fmt.Errorf("%w:\nreported %v\nmodel    %v", errWrongState, got, want))
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, reasons(res))
	}
	return nil
}

func requestIn(root string) engine.Request {
	return engine.Request{Dir: root, Env: os.Environ(), Now: time.Now}
}

func runEngine(t *testing.T, root string, options engine.Options) *result.Result {
	t.Helper()
	e, err := engine.Open(requestIn(root))
	if err != nil {
		t.Fatal(err)
	}
	s, err := e.Run(t.Context(), options)
	if notices := e.Close(); err != nil || len(notices) > 0 {
		t.Fatalf("error %v, notices %q", err, notices)
	}
	return s.Result
}

// states returns those of units and commitments by name. Only a store with a
// past can know that a commitment was once verified, so stale reads as unverified.
func states(r *result.Result) map[string]depgraph.State {
	all := map[string]depgraph.State{}
	for _, u := range r.Units {
		all[u.Check+":"+u.Unit] = u.State
	}
	for _, c := range r.Commitments {
		if all[c.Name] = c.State; c.State == depgraph.Stale {
			all[c.Name] = depgraph.Unverified
		}
	}
	return all
}

func reasons(r *result.Result) string {
	var b strings.Builder
	for _, u := range r.Units {
		fmt.Fprintf(&b, "  %s %s ran=%v %v\n", u.Name(), u.State, u.Ran, u.Reasons)
	}
	return b.String()
}

// memory is the oracle's own record of what units ran on.
type memory struct {
	// ranOn holds the inputs of each run. heldOn holds them with their leeway, whenever a unit had a verdict.
	ranOn, heldOn map[string]bool
	tally         map[string]int
}

// judge returns the state that each unit should have, and an error if the wrong ones ran.
func (m *memory) judge(checks []modelCheck, before, after tree, ran map[string]int) (map[string]depgraph.State, error) {
	want, unsound := map[string]depgraph.State{}, map[string]bool{}
	mayRun := map[string]int{}
	var faults []error
	for _, c := range checks {
		units := c.units(after)
		if len(units) == 0 {
			units = []modelUnit{{missing: true}}
		}
		blocked := slices.ContainsFunc(checks, func(other modelCheck) bool {
			return unsound[other.name] && (slices.Contains(c.needs, other.name) || other.name == c.after && other.output != "")
		})
		// Units with the same content stand in for each other, so what one learns counts only from the next run.
		var learn []func()
		for _, u := range units {
			state := u.state(blocked)
			want[c.name+":"+u.name], unsound[c.name] = state, unsound[c.name] || state != depgraph.Passed
			if m.tally["units "+string(state)]++; blocked || u.missing {
				continue
			}
			line := c.name + ":" + cmp.Or(u.logged, u.name)
			key := func(t tree) string {
				if c.output != "" {
					return line + c.definition() + u.inputs + t.file(c.output)
				}
				return line + c.definition() + u.inputs
			}
			if !m.ranOn[key(before)] && ran[line] == 0 {
				faults = append(faults, fmt.Errorf("%w: %s did not run, and its inputs are new", errReused, line))
			}
			if !m.heldOn[key(before)+u.leeway] {
				if mayRun[line]++; c.batched {
					mayRun[line] += len(units)
				}
			}
			learn = append(learn, func() {
				if ran[line] > 0 {
					m.ranOn[key(after)] = true
					m.tally["units run"]++
				}
				// What a batch's receipt rests on depends on which units were in the batch.
				if ran[line] > 0 || !c.batched {
					m.heldOn[key(after)+u.leeway] = true
				}
			})
		}
		for _, f := range learn {
			f()
		}
	}
	for line, times := range ran {
		if times > mayRun[line] {
			faults = append(faults, fmt.Errorf("%w: %s ran %d times, and had cause for %d", errReran, line, times, mayRun[line]))
		}
	}
	return want, errors.Join(faults...)
}

func (u modelUnit) state(blocked bool) depgraph.State {
	switch {
	case blocked:
		return depgraph.Blocked
	case u.missing:
		return depgraph.Errored
	case u.fails:
		return depgraph.Failed
	}
	return depgraph.Passed
}
