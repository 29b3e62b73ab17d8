//go:build linux

package oracle

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	suiteEdits    = flag.Int("oracle.suite-edits", 0, "how many edits to make for each test runner; by default a few")
	scenarioNames = flag.String("oracle.scenarios", "", "the scenarios from which to make projects of tests, with commas between them; by default all")
)

// editsPerSuite bounds the edits to one project, so that a long run sees many layouts.
const editsPerSuite = 25

// TestSuiteOracle holds the test checkers to their plain runners. It makes random projects
// and edits them, and after each edit every test must have the verdict that the plain runner gives it.
func TestSuiteOracle(t *testing.T) {
	requireTracing(t)
	program := *binary
	if program == "" {
		program = filepath.Join(t.TempDir(), "revalidate")
		if out, err := exec.Command("go", "build", "-o", program, "revalidate/cmd/revalidate").CombinedOutput(); err != nil {
			t.Fatalf("go build: %v\n%s", err, out)
		}
	}
	slots := make(chan struct{}, *workerCount)
	var runners sync.WaitGroup
	for _, runner := range testRunners {
		runners.Go(func() {
			t.Run(runner.name, func(t *testing.T) {
				probe := exec.Command("sh", "-c", runner.probe)
				if probe.Env = toolVariables(); probe.Run() != nil {
					lacks(t, runner.name+" is not installed: `"+runner.probe+"` fails")
				}
				o := &suiteOracle{runner: runner, program: program, tally: tally{}, told: map[string]bool{}}
				o.run(t, slots)
			})
		})
	}
	runners.Wait()
}

// suiteOracle judges one test checker.
type suiteOracle struct {
	runner  *testRunner
	program string

	mu    sync.Mutex
	tally tally
	// told has the faults that have been reported in full, by their kind and unit.
	told map[string]bool
}

func (o *suiteOracle) count(what string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tally[what]++
}

func (o *suiteOracle) run(t *testing.T, slots chan struct{}) {
	all := readScenarios(filepath.Join("testdata", o.runner.name+".scenarios"))
	if o.runner.shared != "" {
		all = append(all, readScenarios(filepath.Join("testdata", o.runner.shared+".scenarios"))...)
	}
	var projects sync.WaitGroup
	for seed, left := *firstSeed, cmp.Or(*suiteEdits, o.runner.edits); left > 0; seed, left = seed+1, left-editsPerSuite {
		slots <- struct{}{}
		projects.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				d := dice{rand.New(rand.NewPCG(seed, 0))}
				o.edit(t, d, newSuiteProject(d, o.runner, o.choose(t, d, all, seed)), min(left, editsPerSuite))
			})
		})
	}
	projects.Wait()
	t.Logf("from seed %d:%v", *firstSeed, o.tally)
}

// choose returns the scenarios of a project. Consecutive seeds go through all of them before they repeat one.
func (o *suiteOracle) choose(t *testing.T, d dice, all []*scenario, seed uint64) (chosen []*scenario) {
	var fixed, others []*scenario
	for _, s := range all {
		if s.name == baseScenario || s.name == quietScenario {
			fixed = append(fixed, s)
		} else if *scenarioNames == "" || slices.Contains(strings.Split(*scenarioNames, ","), s.name) {
			others = append(others, s)
		}
	}
	if others == nil {
		t.Skip("it has none of the scenarios " + *scenarioNames)
	}
	each := o.runner.scenarios
	perRound := uint64((len(others) + each - 1) / each)
	rand.New(rand.NewPCG(seed/perRound, 1)).Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	for i := range min(each, len(others)) {
		chosen = append(chosen, others[(int(seed%perRound)*each+i)%len(others)])
	}
	chosen = append(chosen, fixed[1:]...)
	d.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	return append(fixed[:1], chosen...)
}

// edit makes edits to a project, and reports each new fault.
func (o *suiteOracle) edit(t *testing.T, d dice, p suiteProject, edits int) {
	trial, editor := o.newTrial(t, p), newSuiteEditor(d, p)
	var standing []suiteFault
	for {
		faults := trial.step(editor.history[len(editor.history)-1])
		if len(editor.history) == 1 && (!trial.plain.ok || len(trial.plain.verdicts) == 0 || trial.ours.ran == 0) {
			t.Fatalf("a new project has to run and pass:\n%s\n%s\n%v", describeEdit(nil, p.render(nil)), trial.plain.output, trial.ours)
		}
		for _, u := range trial.ours.Units {
			o.count(fmt.Sprintf("verdicts: %s, ran=%v", u.verdict(), u.Ran))
		}
		// A fault that stands over several edits counts once, and so do all that one edit brings.
		if i := slices.IndexFunc(faults, func(f suiteFault) bool { return !slices.Contains(standing, f) }); i >= 0 {
			o.count("FAULT " + faults[i].kind)
			t.Errorf("edit %d: %v%s", len(editor.history)-1, faults[i], o.explain(t, trial, faults[i]))
		}
		if standing = faults; len(editor.history) > edits {
			return
		}
		o.count("edits: " + editor.edit(trial.plain.broken))
		o.count("edits")
	}
}

// trial takes a project through some states, in one copy for us and one for the plain runner.
type trial struct {
	program            string
	project            suiteProject
	ourCopy, plainCopy *suiteCopy
	// known has what the plain runner said of each state so far.
	known map[string]plainRun
	// history has those states, and plain and ours the runs of the last.
	history []choices
	plain   plainRun
	ours    ourRun
}

func (o *suiteOracle) newTrial(t *testing.T, p suiteProject) *trial {
	var env []string
	if p.sleeps {
		env = []string{sleepVariable + "=1"}
	}
	return &trial{program: o.program, project: p, ourCopy: newSuiteCopy(t, env...), plainCopy: newSuiteCopy(t), known: map[string]plainRun{}}
}

func (tr *trial) step(state choices) []suiteFault {
	// A unit without a verdict is tried again by every run.
	quiet := tr.history != nil && isQuiet(tr.history[len(tr.history)-1], state) &&
		!slices.ContainsFunc(tr.ours.Units, func(u ourUnit) bool { return u.State != passed && u.State != failed })
	files, key := tr.project.render(state), fmt.Sprint(state)
	if _, known := tr.known[key]; !known {
		tr.plainCopy.write(files)
		tr.known[key] = tr.plainCopy.runPlain(tr.project.runner)
	}
	tr.ourCopy.write(files)
	tr.history, tr.plain, tr.ours = append(tr.history, state), tr.known[key], tr.ourCopy.runOurs(tr.program)
	return judgeSuite(tr.plain, tr.ours, quiet)
}

// explain returns the files and edits that lead to a fault, with as few scenarios and edits as it can find in a few tries.
func (o *suiteOracle) explain(t *testing.T, found *trial, fault suiteFault) string {
	history := found.history
	last := history[max(0, len(history)-2):]
	edited := last[0].scenariosThatDiffer(last[len(last)-1])
	o.mu.Lock()
	key := fmt.Sprint(fault.kind, fault.unit)
	told := o.told[key]
	o.told[key] = true
	o.mu.Unlock()
	if told || *countFaults {
		return fmt.Sprint(" after an edit in ", edited)
	}
	// The scenario that has the faulty test comes first, since the edit is most often in it too.
	var owners []string
	name, _, _ := strings.Cut(fault.unit[strings.LastIndexAny(fault.unit, ":/")+1:], "[")
	for _, s := range found.project.scenarios {
		if name != "" && strings.HasPrefix(name, s.name) || slices.ContainsFunc(s.sections, func(section scenarioSection) bool { return strings.Contains(section.text, " "+name+"(") }) {
			owners = append(owners, s.name)
		}
	}
	p, involved := found.project, slices.Concat(owners, edited, last[0].scenariosThatDiffer(nil))
	for _, try := range []struct {
		project suiteProject
		history []choices
	}{{p.only(owners), last}, {p.only(involved), last}, {p.only(involved), history}, {p, last}} {
		if smaller := o.replay(t, try.project, try.history); slices.Contains(judgeSuite(smaller.plain, smaller.ours, fault.kind == needlessRun), fault) {
			return smaller.story()
		}
	}
	return found.story()
}

// replay takes a new copy of a project through the states that differ in its scenarios.
func (o *suiteOracle) replay(t *testing.T, p suiteProject, history []choices) *trial {
	tr := o.newTrial(t, p)
	for _, state := range history {
		if !maps.Equal(p.render(state), tr.ourCopy.files) {
			tr.step(state)
		}
	}
	if len(tr.history) == 1 { // a first run has to run the tests
		tr.ours.ran = 0
	}
	return tr
}

func (tr *trial) story() string {
	var b strings.Builder
	var before projectFiles
	b.WriteString("\nscenarios:")
	for _, s := range tr.project.scenarios {
		b.WriteString(" " + s.name)
	}
	fmt.Fprintf(&b, "\n%s is set for us: %v\n", sleepVariable, tr.project.sleeps)
	for i, state := range tr.history {
		files := tr.project.render(state)
		fmt.Fprintf(&b, "======== files that are new or changed before run %d\n%s", i+1, describeEdit(before, files))
		before = files
	}
	fmt.Fprintf(&b, "======== the plain runner: ok=%v\n", tr.plain.ok)
	for _, unit := range slices.Sorted(maps.Keys(tr.plain.verdicts)) {
		fmt.Fprintf(&b, "  %s %s\n", unit, tr.plain.verdicts[unit])
	}
	fmt.Fprintf(&b, "======== ours: ok=%v\n%v", tr.ours.OK, tr.ours)
	return b.String()
}
