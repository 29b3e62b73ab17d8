package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"revalidate/depgraph"
	"revalidate/internal/alarm"
)

// Result is where the selected units and commitments stand. Its lists are sorted.
type Result struct {
	Units       []UnitResult
	Commitments []CommitmentResult
	// LeftOut names the checks and commitments that do not count toward OK.
	LeftOut []string
	// Waivers are all that are in force.
	Waivers []depgraph.Waiver
	// Unapproved are the weakenings since a base that no approval covers, and Approvals those made since.
	Unapproved []depgraph.Weakening
	Approvals  []depgraph.Approval
	// Gate is set in the result of a gate.
	Gate *GateResult
	// PassedSteps names the auxiliary units that pass, and so are not among Units.
	PassedSteps map[string]bool
	// Retried has the remembered failures that were run again.
	Retried []depgraph.ReceiptID
	// Executed says that stale units were to be run, and not only listed.
	Executed    bool
	Interrupted bool
}

// GateResult is what a gate compared with, and how strict it was.
type GateResult struct {
	// Ref is the base that was asked for, and Base its commit. Doubt says why that is missing or no merge base.
	Ref, Base, Doubt string
	FailFlaky        bool
}

// FailsAsFlaky reports whether a unit that passed counts against the result.
func (r *Result) FailsAsFlaky(u *UnitResult) bool {
	return r.Gate != nil && r.Gate.FailFlaky && u.State == depgraph.Passed && u.Receipt.Flaky &&
		!slices.ContainsFunc(r.Waivers, func(w depgraph.Waiver) bool { return w.Excuse(u.Check, u.Unit) })
}

// UnitResult is where one unit stands.
type UnitResult struct {
	Check, Unit string
	State       depgraph.State
	Ran         bool
	// Auxiliary marks a step that other units need. Line is that of its check in the config.
	Auxiliary bool
	Line      int
	// LeftOut marks a stale unit of a check that this command does not run.
	LeftOut bool
	// Waived marks a unit that is not passing, and that a waiver excuses.
	Waived bool
	// Receipt is set if the unit passed or failed.
	Receipt  *depgraph.Receipt
	Duration time.Duration
	// Reasons say why it ran, or why it is not passing; for a failure, what changed since it last passed.
	Reasons []depgraph.Reason
	// Trouble is set if it failed or has no verdict.
	*Trouble
}

// Trouble is what helps with a unit that failed or has no verdict.
type Trouble struct {
	// Findings are placed where their regions are now.
	Findings []depgraph.Finding
	// Log is the output, or its end.
	Log []byte
	// SincePass is what changed since a failed unit last passed, if it ever did.
	SincePass []depgraph.Reason
	// Breaks lists the commitments that it backs.
	Breaks []Statement
}

// Statement is a commitment by its name and its words.
type Statement struct{ Name, Text string }

// Name returns "check" or "check:unit".
func (u *UnitResult) Name() string { return fullName(u.Check, u.Unit) }

// CommitmentResult is where one commitment stands.
type CommitmentResult struct {
	Statement
	depgraph.Standing
	// Line is where the config has it.
	Line int
	// LeftOut marks one that lacks only units which are left out.
	LeftOut bool
	// AwaitsApproval marks one that lacks only a person's approval.
	AwaitsApproval bool
}

// OwnReasons returns what a commitment lacks other than passing units.
func (c *CommitmentResult) OwnReasons() []depgraph.Reason {
	return slices.DeleteFunc(slices.Clone(c.Reasons), func(r depgraph.Reason) bool { return r.Kind == depgraph.NotPassing })
}

// OK reports whether everything that counts holds.
func (r *Result) OK() bool {
	for i := range r.Units {
		if u := &r.Units[i]; !u.State.Holds() && !u.LeftOut && !u.Waived || r.FailsAsFlaky(u) {
			return false
		}
	}
	return !r.Interrupted && len(r.Unapproved) == 0 && !slices.ContainsFunc(r.Commitments, func(c CommitmentResult) bool {
		return !c.State.Holds() && !c.LeftOut
	})
}

// A result carries the end of each failure's log, up to a number that no reader gets through.
const (
	logTail      = 16 << 10
	logsInResult = 1000
)

// tailOf returns the end of a log, after the alarming lines of the rest.
func tailOf(log []byte) []byte {
	var before alarm.Sieve
	cut := max(0, len(log)-logTail)
	before.Add(log[:cut])
	return slices.Concat(before.Lines(), log[cut:])
}

func (s *session) result(w *world) *Result {
	r := &Result{LeftOut: slices.Clone(s.skipped), PassedSteps: map[string]bool{}, Executed: s.executed, Interrupted: s.interrupted()}
	chosen := slices.SortedFunc(slices.Values(s.chosen), func(a, b *checkRun) int { return cmp.Compare(a.Name, b.Name) })
	count, logs := 0, 0
	for _, t := range chosen {
		count += len(t.units)
	}
	r.Units = make([]UnitResult, 0, count)
	for _, t := range chosen {
		leftOut, implied := false, t.impliedSteps()
		for i := range t.units {
			if u := &t.units[i]; u.runs != nil && u.runs.ran && u.runs.retried != nil {
				r.Retried = append(r.Retried, u.runs.retried.ID)
			}
			if u := &t.units[i]; u.Auxiliary && (u.state().Holds() || implied[u.Name]) && !slices.Contains(s.Names, fullName(t.Name, u.Name)) {
				r.PassedSteps[fullName(t.Name, u.Name)] = u.state() == depgraph.Passed
				continue
			}
			u := w.unitResult(t, &t.units[i])
			if u.Trouble != nil && u.Receipt != nil && u.Log == nil && logs < logsInResult {
				log, _ := s.outputOf(u.Receipt) // the findings stand without it
				u.Log, logs = tailOf(log), logs+1
			}
			r.Units, leftOut = append(r.Units, u), leftOut || u.LeftOut
		}
		if leftOut {
			r.LeftOut = append(r.LeftOut, t.Name)
		}
	}
	for _, name := range s.claims {
		r.Commitments = append(r.Commitments, w.weigh(s.config.Commitment(name)))
	}
	w.applyDecisions(r)
	for _, c := range r.Commitments {
		if c.LeftOut {
			r.LeftOut = append(r.LeftOut, c.Name)
		}
	}
	slices.Sort(r.LeftOut)
	return r
}

// impliedSteps returns the stale auxiliary units that go without saying, since a unit that needs them is stale too.
func (t *checkRun) impliedSteps() map[string]bool {
	if !t.staged {
		return nil
	}
	implied := map[string]bool{}
	for i := range t.units {
		if u := &t.units[i]; u.state() == depgraph.Stale {
			for _, name := range u.Needs {
				implied[name] = t.find(name).state() == depgraph.Stale
			}
		}
	}
	return implied
}

func (s *session) interrupted() bool {
	cause := context.Cause(s.ctx)
	return cause != nil && !errors.Is(cause, errFailFast) && !errors.Is(cause, errBudget)
}

// leftOut reports whether a unit has no verdict only because this command does not run its check.
func (s *session) leftOut(t *checkRun, u *unit) bool {
	return t.idle && u.decision.State == depgraph.Stale
}

func (w *world) unitResult(t *checkRun, u *unit) UnitResult {
	d := u.decision
	r := UnitResult{Check: t.Name, Unit: u.Name, State: u.state(), Reasons: d.Reasons, LeftOut: w.leftOut(t, u), Auxiliary: u.Auxiliary}
	if !r.State.Holds() || d.Receipt != nil && d.Receipt.Flaky {
		r.Line = t.Line("")
	}
	if u.runs != nil {
		r.Ran, r.Duration = u.runs.ran, u.runs.duration
	}
	switch r.State {
	case depgraph.Blocked:
		if r.Reasons = u.blockers; r.LeftOut {
			r.Reasons = slices.Concat(w.whyNotRun(t, u), u.blockers)
		}
	case depgraph.Stale:
		if r.Reasons = slices.Concat(w.whyNotRun(t, u), d.Reasons); u.Purpose != "" {
			r.Reasons = append(r.Reasons, depgraph.Reason{Kind: depgraph.Step, Message: u.Purpose})
		}
	case depgraph.Unaffected:
	case depgraph.Errored:
		if r.Trouble = (&Trouble{Breaks: w.backedBy(t, u)}); u.runs != nil {
			r.Log = u.runs.log
		}
	default:
		r.Receipt, r.Duration = d.Receipt, d.Receipt.Duration
		if r.Ran && len(r.Reasons) == 0 {
			r.Reasons = u.runs.why
		}
		if r.State == depgraph.Failed {
			r.Trouble = &Trouble{Findings: w.place(w.findingsOf(d.Receipt)), SincePass: d.Reasons, Breaks: w.backedBy(t, u)}
			if r.Ran && slices.Index(u.runs.receipts, d.Receipt) == 0 {
				r.Log = u.runs.log // the store may not have taken it
			}
		}
	}
	return r
}

func (w *world) whyNotRun(t *checkRun, u *unit) []depgraph.Reason {
	switch {
	case t.idle && t.Manual:
		return []depgraph.Reason{{Kind: depgraph.Manual, Message: "it runs only when named"}}
	case u.runs != nil && len(u.runs.problem) > 0:
		return u.runs.problem
	case w.ctx.Err() != nil && !t.idle:
		return []depgraph.Reason{{Kind: depgraph.CutShort, Message: context.Cause(w.ctx).Error()}}
	}
	return nil
}

// place moves findings to where their regions are now.
func (w *world) place(findings []depgraph.Finding) []depgraph.Finding {
	for i, f := range findings {
		if f.Region != "" {
			if p, err := w.view.Place(f.File, f.Region); err == nil && !p.Digest.Absent() {
				findings[i].Line = p.StartLine + f.Offset
			}
		}
	}
	return findings
}
