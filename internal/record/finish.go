package record

import (
	"errors"
	"slices"
	"strings"
	"time"

	"revalidate/cache"
	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/failtext"
	"revalidate/internal/inputs"
	"revalidate/internal/secret"
	"revalidate/internal/snapshot"
)

// maxFindings bounds what a receipt keeps of them. The log has the rest.
const maxFindings = 1000

// Ended is how the checker's call ended.
type Ended struct {
	Results []checkers.Result
	// Stopped is why the command is being stopped, if it is.
	Stopped error
	// Edited are the files for whose sake the call was stopped early, if any.
	Edited []depgraph.Input
	// Fixture is that of the round, once its teardown has run.
	Fixture Fixture
	// After, if set, is a snapshot from after the call that other attempts use too.
	After *snapshot.Snapshot
}

// Finish verifies the inputs against a new snapshot, stores a receipt for each unit
// whose inputs did not move, and returns the outcomes. A unit can be without one.
func (a *Attempt) Finish(ended Ended) (outcomes []depgraph.Outcome) {
	after := ended.After
	if after == nil {
		after = a.Before.Source.Take()
	}
	secrets := a.secrets()
	c := &collector{
		attempt: a, base: verifier{recorder: a.owner.recorder, after: after, start: a.Start, readFirst: a.readFirst, touched: &a.touched, fixture: ended.Fixture, secrets: secrets},
		unitsOf: map[*checkers.Process]int{}, byProcess: map[processKey]collected{},
		bySet: map[*depgraph.InputSet]collected{}, wholeTraces: map[*checkers.Process]*inputs.Traced{}, outside: map[*process]collected{},
	}
	inResults := map[string]bool{}
	for _, result := range ended.Results {
		for _, u := range result.Units {
			inResults[u.Name] = true
		}
		for _, p := range result.Processes {
			c.unitsOf[p] += len(result.Units)
		}
		// A checker's own inputs are digested before the guards are looked at, so that the guards cover those reads too.
		for _, in := range result.Read {
			_, _ = after.Digest(in) // any error comes again
		}
		for _, set := range result.Common {
			c.ofSet(set)
		}
	}
	guards := c.base
	guards.after = after.Source.Take()
	moved := append(guards.guarded(a.guards), ended.Edited...)

	for _, result := range ended.Results {
		switch result = Masked(result, secrets); {
		case errors.Is(result.Err, checkers.ErrGone):
		case result.Unstarted():
			outcomes = append(outcomes, a.stopped(result, checkers.ErrBudget)...)
		case ended.Stopped != nil && result.Verdict == 0:
			outcomes = append(outcomes, a.stopped(result, ended.Stopped)...)
		default:
			outcomes = append(outcomes, a.record(result, c.ofResult(result), moved)...)
		}
	}
	for _, u := range a.units {
		switch flaws := slices.Concat(a.common.flaws, a.each[u.Name].flaws); {
		case inResults[u.Name]:
		case len(flaws) > 0: // its inputs were in order when it was planned, so they have moved since
			outcomes = append(outcomes, depgraph.Outcome{Unit: u.Name, Ending: depgraph.EndedVoid, Problem: flaws})
		case len(moved) > 0:
			outcomes = append(outcomes, depgraph.Outcome{Unit: u.Name, Ending: depgraph.EndedVoid, Problem: depgraph.MovedReasons(moved)})
		case len(u.Needs) == 0 && ended.Stopped == nil:
			outcomes = append(outcomes, a.owner.NoVerdict(after.Source, u.Name, nil, depgraph.ErrorReason(errors.New("its checker gave no result for it"))))
		}
	}
	if slices.ContainsFunc(outcomes, func(o depgraph.Outcome) bool { return o.Ending == depgraph.EndedVoid }) {
		a.owner.inputsMoved()
	}
	return outcomes
}

// record returns the outcomes of a result's units, and stores the receipts among them. moved are inputs that void them all.
func (a *Attempt) record(result checkers.Result, common collected, moved []depgraph.Input) (outcomes []depgraph.Outcome) {
	v, source := common.verifier, a.Before.Source
	template := depgraph.Receipt{
		Check: a.owner.check.Name, Verdict: result.Verdict, Apart: result.Apart, Coupling: result.Coupling,
		Shared: common.manifests, Widened: slices.Concat(result.Widened, common.widened),
		Findings: storedFindings(v.after, v.secrets, result.Findings), Cases: result.Cases, Time: source.Now(), Duration: result.Duration,
	}
	if len(result.Processes) > 0 && result.Processes[0] != nil {
		template.Origin = result.Processes[0].Origin
	}
	if shard := a.owner.recorder.Shard; shard != "" {
		template.Origin = strings.TrimSuffix(shard+", on "+template.Origin, ", on ")
	}
	var batch cache.Batch
	if len(result.Log) > 0 && result.Err == nil {
		log := []byte(markRoot(string(result.Log), source.Workspace.Root()))
		template.Log, batch.Logs = depgraph.Sum(log), [][]byte{log}
	}
	var failureLog []byte
	if result.Verdict == depgraph.Fail {
		failureLog = Tail(result.Log)
	}
	for _, u := range result.Units {
		own, outputs := v.declared(a.each[u.Name]), v.outputs(a.each[u.Name])
		o := depgraph.Outcome{Unit: u.Name, Log: failureLog, Moved: slices.Concat(own.moved, moved, common.moved)}
		switch flaws := slices.Concat(outputs.flaws, common.flaws); {
		case len(o.Moved) > 0:
			o.Ending, o.Problem = depgraph.EndedVoid, depgraph.MovedReasons(o.Moved)
		case result.Err != nil:
			o = a.owner.NoVerdict(source, u.Name, result.Log, depgraph.ErrorReason(result.Err))
		case len(flaws) > 0:
			o = a.owner.NoVerdict(source, u.Name, result.Log, flaws...)
		default:
			r := template
			r.Unit, r.Inputs = u.Name, slices.Concat(own.observations, common.observations, outputs.observations)
			o.Ending, o.Receipt = depgraph.EndedWithReceipt, v.after.Decider.Reconcile(a.owner.plan, a.plans[u.Name], r)
			if batch.Receipts = append(batch.Receipts, o.Receipt); inputs.AnyDeclared(a.owner.check.Check) {
				o.Undeclared = common.undeclared
			}
		}
		o.Ran, o.Duration, o.Untraced = true, result.Duration, len(common.widened) > 0
		outcomes = append(outcomes, o)
	}
	source.Journal.Add(batch)
	return outcomes
}

// NoVerdict returns the outcome of a unit that ended in an error, and stores its output for `log`.
func (c *Check) NoVerdict(source *snapshot.Source, unit string, log []byte, why ...depgraph.Reason) depgraph.Outcome {
	var planned depgraph.Unit
	if u := c.plan.Find(unit); u != nil {
		planned = u.Unit
	}
	secrets := secretsFor(source, c.check.DirFor(planned))
	log, why = secrets.Bytes(log), MaskErrors(why, secrets)
	source.Journal.Add(cache.Batch{Inconclusive: []cache.InconclusiveRun{{Check: c.check.Name, Unit: unit, Time: source.Now(), Message: why[0].Message, Log: log}}})
	return depgraph.Outcome{Unit: unit, Ending: depgraph.EndedInError, Problem: why, Log: Tail(log)}
}

// stopped returns the outcomes of a result that was cut short. If the budget did that, it
// stores how long the units ran in vain, so that the next run on a like budget does not start them.
func (a *Attempt) stopped(result checkers.Result, cause error) (outcomes []depgraph.Outcome) {
	var spent time.Duration
	for _, p := range result.Processes {
		spent = max(spent, p.Duration)
	}
	source, log := a.Before.Source, Tail(result.Log)
	for _, u := range result.Units {
		o := depgraph.Stopped(u.Name, cause)
		o.Ran = !result.Unstarted()
		if outcomes = append(outcomes, o); spent > 0 && errors.Is(cause, checkers.ErrBudget) {
			source.Journal.Add(cache.Batch{Inconclusive: []cache.InconclusiveRun{
				{Check: a.owner.check.Name, Unit: u.Name, Time: source.Now(), Stopped: spent, Message: checkers.ErrBudget.Error(), Log: log},
			}})
		}
	}
	return outcomes
}

// storedFindings ties each finding to the region that it falls in, so that it can be placed again after that has moved.
// A region whose name would give away a secret is left out.
func storedFindings(snap *snapshot.Snapshot, secrets *secret.Masker, findings []depgraph.Finding) []depgraph.Finding {
	findings = failtext.Prefer(findings, maxFindings, func(f depgraph.Finding) string { return f.Message })
	for i, f := range findings {
		if findings[i].Message, findings[i].Unsaid = markRoot(f.Message, snap.Files().Root()), ""; f.Line == 0 {
			continue
		}
		if doc, err := snap.Files().Document(f.File); err == nil {
			if r, ok := doc.At(f.Line); ok && secrets.IndexInName(r.Selector) < 0 && (f.Unsaid == "" || !strings.Contains(r.Selector, f.Unsaid)) {
				findings[i].Region, findings[i].Offset = r.Selector, f.Line-r.StartLine
			}
		}
	}
	return findings
}
