package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"revalidate/cache"
	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// inlineLimit is the most observations that a receipt holds itself. More go into a manifest, which is stored once.
const inlineLimit = 24

// maxFindings bounds what a receipt keeps of them. The log has the rest.
const maxFindings = 200

// conclude turns the attempt's results into receipts, or into the reasons why there are none.
func (a *attempt) conclude(fixtures map[string]bool) {
	a.fixtures = fixtures
	after, judged := a.now(), map[string]bool{}
	for _, result := range a.results {
		for _, u := range result.Units {
			judged[u.Name] = true
		}
		w := &witness{attempt: a, after: after, traces: map[*process]*reads{}, passed: result.Verdict == depgraph.Pass}
		w.conclude(result)
	}
	for _, u := range a.units {
		if judged[u.Name] {
			continue
		}
		flaws := slices.Concat(a.common.flaws, a.each[u.Name].flaws)
		if len(flaws) == 0 {
			a.noVerdict(a.task, a.task.find(u.Name), nil, depgraph.Reason{Kind: depgraph.NoVerdict, Message: "its checker gave no result for it"})
			continue
		}
		// Its inputs were in order when it was planned, so they have moved since.
		a.void(a.task.runs[u.Name], flaws)
	}
}

// void notes that a run counts for nothing, and that the unit should run again.
func (a *attempt) void(r *runs, why []depgraph.Reason) {
	r.state, r.problem = "", why
	a.writes.unknown.Store(true)
	a.task.mu.Lock()
	defer a.task.mu.Unlock()
	a.task.baseline = nil
}

// noVerdict makes a unit an error for this session, and keeps its output for `log`.
func (s *session) noVerdict(t *task, u *unit, log []byte, why ...depgraph.Reason) {
	u.runs.state, u.runs.problem, u.runs.log = depgraph.Errored, why, log
	s.journal.add(func(b *cache.Batch) {
		b.Attempts = append(b.Attempts, cache.Attempt{Check: t.Name, Unit: u.Name, Time: time.Now(), Message: why[0].Message, Log: log})
	})
}

func (w *witness) conclude(result checkers.Result) {
	if cause := context.Cause(w.ctx); cause != nil && result.Verdict == 0 {
		for _, u := range result.Units {
			w.task.runs[u.Name].cutShort(cause)
		}
		return
	}
	isOwn, blind := w.ownOutputs(result.Units), ""
	for _, ended := range result.Processes {
		if p := w.processes[ended]; p != nil {
			w.traces[p], blind = interpret(w.after.view, p.accesses, isOwn, false), cmp.Or(blind, p.blind)
		}
	}
	common := w.declared(w.common)
	seen, programs, undeclared := w.observed()
	for _, in := range result.Read {
		w.discovered(&seen, in)
	}
	widened := w.fallBack(&seen, blind)

	template := depgraph.Receipt{
		Check: w.task.Name, Verdict: result.Verdict, Widened: widened, Findings: w.nameRegions(result.Findings),
		Time: time.Now(), Duration: result.Duration,
	}
	var inline []depgraph.Observation
	for i, t := range []testimony{common, programs, seen} {
		alone := len(result.Units) == 1 && len(t.observations) <= inlineLimit
		if alone && (i == 0 && result.Units[0].Name == "" || i == 2) {
			inline = append(inline, t.observations...)
		} else if len(t.observations) > 0 {
			template.Shared = append(template.Shared, depgraph.NewManifest(t.observations))
		}
	}
	if len(result.Log) > 0 && result.Err == nil {
		template.Log = depgraph.Sum(result.Log)
		w.journal.add(func(b *cache.Batch) { b.Logs = append(b.Logs, result.Log) })
	}
	commonOutputs := w.outputs(w.common)

	for _, listed := range result.Units {
		u := w.task.find(listed.Name)
		own, outputs := w.declared(w.each[u.Name]), w.outputs(w.each[u.Name])
		u.runs.duration, u.runs.log, u.runs.blind = result.Duration, result.Log, blind != ""
		flaws := slices.Concat(seen.flaws, programs.flaws, commonOutputs.flaws, outputs.flaws, w.breaches(undeclared))
		switch moved := slices.Concat(common.moved, own.moved, seen.moved, programs.moved); {
		case len(moved) > 0:
			u.runs.suspects = append(u.runs.suspects, moved...)
			w.void(u.runs, movedReasons(moved))
		case result.Err != nil:
			w.noVerdict(w.task, u, result.Log, errorReason(result.Err))
		case len(flaws) > 0:
			w.noVerdict(w.task, u, result.Log, flaws...)
		default:
			r := template
			r.Unit, r.Inputs = u.Name, slices.Concat(own.observations, inline, commonOutputs.observations, outputs.observations)
			w.issue(u, &r)
			w.audit.add(w.task, u.Name, undeclared)
		}
	}
}

func movedReasons(moved []depgraph.Input) []depgraph.Reason {
	reasons := make([]depgraph.Reason, len(moved))
	for i, in := range moved {
		reasons[i] = depgraph.Reason{Kind: depgraph.Moved, Input: in.String()}
	}
	slices.SortFunc(reasons, func(a, b depgraph.Reason) int { return cmp.Compare(a.Input, b.Input) })
	return slices.Compact(reasons)
}

// issue seals a receipt and makes it the unit's newest.
func (w *witness) issue(u *unit, r *depgraph.Receipt) {
	standing := u.decision.Receipt
	if len(u.runs.receipts) > 0 {
		standing = u.runs.receipts[0]
	}
	r.Flaky = w.task.Cache && w.after.judge.Contradicts(standing, r.Verdict)
	r.Seal()
	u.runs.receipts, u.runs.state, u.runs.problem = slices.Insert(u.runs.receipts, 0, r), "", nil
	w.journal.add(func(b *cache.Batch) { b.Receipts = append(b.Receipts, r) })
}

// ownOutputs returns a test of whether a path is declared as an output, or belongs to the fixture.
func (w *witness) ownOutputs(units []depgraph.Unit) func(string) bool {
	outputs := slices.Clone(w.common.outputs)
	for _, u := range units {
		outputs = append(outputs, w.each[u.Name].outputs...)
	}
	covers := workspace.CoversOutputs(outputs)
	return func(rel string) bool { return w.fixtures[rel] || covers(rel) }
}

// outputs digests what a passing run was to make. A failure stands without them.
func (w *witness) outputs(b *baseline) testimony {
	var t testimony
	for _, in := range b.outputs {
		if !w.passed {
			break
		}
		// A name that was not there before the run may have become a folder.
		in = w.after.view.ResolveOutput(in.Name)
		switch s, err := w.after.survey(in); {
		case err != nil:
			t.flaws = append(t.flaws, depgraph.Reason{Kind: depgraph.Unreadable, Input: in.String(), Message: err.Error()})
		case s.Digest.Absent():
			t.flaws = append(t.flaws, depgraph.Reason{Kind: depgraph.Missing, Input: in.String(), Message: "it passed, but its output " + w.after.view.Missing(in)})
		default:
			w.record(&t, in, s)
		}
	}
	return t
}

// observed vouches for what the processes read beyond what is declared. It also returns the files among that.
func (w *witness) observed() (seen, programs testimony, undeclaredFiles []string) {
	for p, r := range w.traces {
		declared, links := w.declaredFor(p), r.links()
		for _, read := range r.inputs {
			in := read.Input
			if in.Kind == depgraph.File || in.Kind == depgraph.Stat {
				if links.declared(in.Name, declared) {
					continue
				}
				if links.leadsToRead(in.Name) {
					in.Kind = depgraph.File
				}
			}
			if in.Kind == depgraph.Git || read.access.First.Kind == stamp.File {
				undeclaredFiles = append(undeclaredFiles, in.String())
			}
			switch {
			case !w.task.Trace: // traced for an audit only
			case in.Kind == depgraph.Listing:
				w.listed(&seen, r, in, read.access)
			default:
				w.traced(&seen, in, read.access)
			}
		}
		for _, read := range r.programs {
			if w.task.Trace {
				w.traced(&programs, read.Input, read.access)
			}
		}
	}
	slices.Sort(undeclaredFiles)
	return seen, programs, slices.Compact(undeclaredFiles)
}

// declaredFor returns a test of whether a file is declared, whole or by a region, for a process.
func (w *witness) declaredFor(p *process) func(rel string) bool {
	files := map[string]bool{}
	for _, u := range p.For {
		for rel := range w.each[u.Name].files {
			files[rel] = true
		}
	}
	return func(rel string) bool { return files[rel] || w.common.files[rel] }
}

// breaches returns why a hermetic check that read these files has no verdict.
func (w *witness) breaches(undeclared []string) []depgraph.Reason {
	var reasons []depgraph.Reason
	for _, name := range undeclared {
		if w.task.Hermetic {
			reasons = append(reasons, depgraph.Reason{Kind: depgraph.Undeclared, Input: name, Message: "it is hermetic, but read " + name + "; add that to its inputs"})
		}
	}
	return reasons
}

// fallBack makes up for a trace that cannot be relied on, and returns a note on that for the receipt.
func (w *witness) fallBack(t *testimony, blind string) []string {
	switch {
	case blind == "":
		return nil
	case w.task.declaresInputs():
		return []string{fmt.Sprintf("not fully traced (%s), so it rests on its declared inputs and what was seen", blind)}
	case w.whole != nil:
		whole := w.declared(w.whole)
		t.observations, t.moved = append(t.observations, whole.observations...), append(t.moved, whole.moved...)
		t.flaws = append(t.flaws, w.whole.flaws...)
	default:
		// Nothing was noted beforehand, so a file may have gone from any folder that changed.
		in := w.task.declareWhole().inputs[0].Input
		if w.discovered(t, in); w.after.view.FoldersChangedSince(w.start) {
			t.moved = append(t.moved, depgraph.Input{Kind: depgraph.Listing})
		}
	}
	return []string{fmt.Sprintf("not fully traced (%s) and it declares no inputs, so it rests on the whole workspace", blind)}
}

// nameRegions ties each finding to the region that it falls in.
func (w *witness) nameRegions(findings []depgraph.Finding) []depgraph.Finding {
	findings = findings[:min(len(findings), maxFindings)]
	for i, f := range findings {
		if doc, err := w.after.view.Document(f.File); err == nil {
			if r, ok := doc.At(f.Line); ok {
				findings[i].Region, findings[i].Offset = r.Selector, f.Line-r.StartLine
			}
		}
	}
	return findings
}
