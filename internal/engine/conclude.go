package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"revalidate/cache"
	"revalidate/checkers"
	"revalidate/depgraph"
)

// inlineLimit is the most observations that a receipt holds itself. More go into a manifest, which is stored once.
const inlineLimit = 24

// maxFindings bounds what a receipt keeps of them. The log has the rest.
const maxFindings = 1000

// conclude turns the attempt's results into receipts, or into the reasons why there are none.
func (a *attempt) conclude(fixtures map[string]fate) {
	a.fixtures = fixtures
	c := &conclusion{attempt: a, after: a.now(), sharers: map[*checkers.Process]int{}, grounds: map[groundsKey]*grounds{}, sets: map[*checkers.InputSet]*vouchedSet{}}
	judged := map[string]bool{}
	for _, result := range a.results {
		for _, u := range result.Units {
			judged[u.Name], a.check.runs[u.Name].ran = true, a.check.runs[u.Name].ran || !unstarted(result)
		}
		for _, p := range result.Processes {
			c.sharers[p] += len(result.Units)
		}
		// A checker's own inputs are digested before the guards are looked at, so that the guards vouch for them.
		for _, in := range result.Read {
			_, _ = c.after.Digest(in) // any error comes again
		}
		for _, g := range result.Common {
			c.vouchFor(g)
		}
	}
	c.breached = append(a.breached(), a.exposure.edited()...)
	for _, result := range a.results {
		c.conclude(result)
	}
	for _, u := range a.units {
		switch flaws := slices.Concat(a.common.flaws, a.each[u.Name].flaws); {
		case judged[u.Name]:
		case len(flaws) > 0: // its inputs were in order when it was planned, so they have moved since
			a.void(a.check.runs[u.Name], flaws)
		case len(c.breached) > 0:
			a.void(a.check.runs[u.Name], movedReasons(c.breached))
		case len(u.Needs) == 0 && a.ctx.Err() == nil:
			a.noVerdict(a.check, a.check.find(u.Name), nil, depgraph.Reason{Kind: depgraph.NoVerdict, Message: "its checker gave no result for it"})
		}
	}
}

// conclusion holds what the results of one attempt have in common.
type conclusion struct {
	*attempt
	after    *world
	breached []depgraph.Input
	sharers  map[*checkers.Process]int
	grounds  map[groundsKey]*grounds
	sets     map[*checkers.InputSet]*vouchedSet
	// wholeReads are those of the processes that were narrowed.
	wholeReads map[*checkers.Process]*reads
}

// vouchedSet is a testimony as a manifest.
type vouchedSet struct {
	testimony
	manifest *depgraph.Manifest
}

func (c *conclusion) vouchFor(g *checkers.InputSet) *vouchedSet {
	if c.sets[g] == nil {
		w, found := &witness{attempt: c.attempt, after: c.after}, &vouchedSet{}
		for _, in := range g.Inputs {
			w.discovered(&found.testimony, in)
		}
		found.manifest = depgraph.NewManifest(found.observations)
		c.sets[g] = found
	}
	return c.sets[g]
}

// void notes that a run counts for nothing, and that the unit should run again.
func (a *attempt) void(r *runs, why []depgraph.Reason) {
	r.state, r.problem = "", why
	a.writes.unknown.Store(true)
	a.check.mu.Lock()
	defer a.check.mu.Unlock()
	a.check.baseline = nil
}

// noVerdict makes a unit an error for this session, and keeps its output for `log`.
func (s *session) noVerdict(t *checkRun, u *unit, log []byte, why ...depgraph.Reason) {
	u.runs.state, u.runs.problem, u.runs.log = depgraph.Errored, why, tailOf(log)
	s.journal.add(func(b *cache.Batch) {
		b.Attempts = append(b.Attempts, cache.Attempt{Check: t.Name, Unit: u.Name, Time: time.Now(), Message: why[0].Message, Log: log})
	})
}

func (c *conclusion) conclude(result checkers.Result) {
	cause := context.Cause(c.ctx)
	if unstarted(result) {
		cause = errBudget
	}
	if cause != nil && result.Verdict == 0 {
		for _, u := range result.Units {
			c.check.runs[u.Name].cutShort(cause)
		}
		if errors.Is(cause, errBudget) {
			c.noteStopped(result)
		}
		return
	}
	g := c.groundsOf(result)
	w := g.witness
	template := depgraph.Receipt{
		Check: c.check.Name, Verdict: result.Verdict, Shared: slices.Clone(g.shared), Widened: slices.Concat(result.Widened, g.widened),
		Findings: w.nameRegions(result.Findings), Time: time.Now(), Duration: result.Duration, Apart: result.Apart,
	}
	for i := range template.Findings {
		template.Findings[i].Message = c.unrooted(template.Findings[i].Message)
	}
	if len(result.Processes) > 0 && c.processes[result.Processes[0]] != nil {
		template.Origin = c.processes[result.Processes[0]].origin
	}
	read := testimony{moved: slices.Concat(c.breached, g.moved), flaws: slices.Clone(g.flaws)}
	for _, in := range result.Read {
		w.discovered(&read, in)
	}
	if len(read.observations) > inlineLimit {
		template.Shared, read.observations = append(template.Shared, depgraph.NewManifest(read.observations)), nil
	}
	for _, common := range result.Common {
		found := c.vouchFor(common)
		template.Shared = append(template.Shared, found.manifest)
		read.moved, read.flaws = append(read.moved, found.moved...), append(read.flaws, found.flaws...)
	}
	if len(result.Log) > 0 && result.Err == nil {
		log := []byte(c.unrooted(string(result.Log)))
		template.Log = depgraph.Sum(log)
		c.journal.add(func(b *cache.Batch) { b.Logs = append(b.Logs, log) })
	}

	tail := tailOf(result.Log)
	for _, listed := range result.Units {
		u := c.check.find(listed.Name)
		own, outputs := w.declared(c.each[u.Name]), w.outputs(c.each[u.Name])
		u.runs.duration, u.runs.log, u.runs.blind = result.Duration, nil, len(g.widened) > 0
		if result.Verdict == depgraph.Fail {
			u.runs.log = tail
		}
		switch moved, flaws := slices.Concat(own.moved, read.moved), slices.Concat(outputs.flaws, read.flaws); {
		case len(moved) > 0:
			u.runs.suspects = append(u.runs.suspects, moved...)
			c.void(u.runs, movedReasons(moved))
		case result.Err != nil:
			c.noVerdict(c.check, u, result.Log, errorReason(result.Err))
		case len(flaws) > 0:
			c.noVerdict(c.check, u, result.Log, flaws...)
		default:
			r := template
			r.Unit, r.Inputs = u.Name, slices.Concat(own.observations, g.observations, read.observations, outputs.observations)
			w.issue(u, w.reaffirmed(u, &r))
			c.audit.add(c.check, u.Name, g.undeclared)
		}
	}
}

// noteStopped keeps how long units ran in vain, so that the next run on a like budget does not start them again.
func (c *conclusion) noteStopped(result checkers.Result) {
	var spent time.Duration
	for _, p := range result.Processes {
		spent = max(spent, p.Duration)
	}
	if spent == 0 {
		return
	}
	c.journal.add(func(b *cache.Batch) {
		for _, u := range result.Units {
			b.Attempts = append(b.Attempts, cache.Attempt{
				Check: c.check.Name, Unit: u.Name, Time: time.Now(), Stopped: spent, Message: errBudget.Error(), Log: tailOf(result.Log),
			})
		}
	})
}

func movedReasons(moved []depgraph.Input) []depgraph.Reason {
	reasons := make([]depgraph.Reason, len(moved))
	for i, in := range moved {
		reasons[i] = depgraph.Reason{Kind: depgraph.Moved, Input: in.String()}
	}
	slices.SortFunc(reasons, func(a, b depgraph.Reason) int { return cmp.Compare(a.Input, b.Input) })
	return slices.Compact(reasons)
}

// issue gives a receipt its id and makes it the unit's newest.
func (w *witness) issue(u *unit, r *depgraph.Receipt) {
	standing := u.decision.Receipt
	if len(u.runs.receipts) > 0 {
		standing = u.runs.receipts[0]
	}
	// To fail in company what passed in another is no chance.
	r.Flaky = w.check.Cache && w.after.judge.Contradicts(standing, r.Verdict) && (standing.Flaky || len(u.runs.receipts) > 0 || !u.runs.forCompany() || r.Verdict != depgraph.Fail)
	r.SetID()
	w.check.mu.Lock()
	u.runs.receipts, u.runs.state, u.runs.problem = append([]*depgraph.Receipt{r}, u.runs.receipts...), "", nil
	w.check.mu.Unlock()
	w.journal.add(func(b *cache.Batch) { b.Receipts = append(b.Receipts, r) })
}
