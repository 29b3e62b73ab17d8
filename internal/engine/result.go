package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"revalidate/depgraph"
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
	// Executed says that stale units were to be run, and not only listed.
	Executed    bool
	Interrupted bool
}

// UnitResult is where one unit stands.
type UnitResult struct {
	Check, Unit string
	State       depgraph.State
	Ran         bool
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
	// LeftOut marks one that lacks only units which are left out.
	LeftOut bool
	// AwaitsApproval marks one that lacks only a person's approval.
	AwaitsApproval bool
}

// OK reports whether everything that counts holds.
func (r *Result) OK() bool {
	for i := range r.Units {
		if r.Units[i].State != depgraph.Passed && !r.Units[i].LeftOut && !r.Units[i].Waived {
			return false
		}
	}
	return !r.Interrupted && len(r.Unapproved) == 0 && !slices.ContainsFunc(r.Commitments, func(c CommitmentResult) bool {
		return c.State != depgraph.Verified && c.State != depgraph.Waived && !c.LeftOut
	})
}

// A result carries the end of each failure's log, up to a number that no reader gets through.
const (
	logTail      = 16 << 10
	logsInResult = 1000
)

func tailOf(log []byte) []byte { return slices.Clone(log[max(0, len(log)-logTail):]) }

func (s *session) result(w *world) *Result {
	r := &Result{LeftOut: s.skipped, Executed: s.executed, Interrupted: s.interrupted()}
	tasks := slices.SortedFunc(slices.Values(s.tasks), func(a, b *task) int { return cmp.Compare(a.Name, b.Name) })
	count, logs := 0, 0
	for _, t := range tasks {
		count += len(t.units)
	}
	r.Units = make([]UnitResult, 0, count)
	for _, t := range tasks {
		leftOut, implied := false, t.impliedSteps()
		for i := range t.units {
			if u := &t.units[i]; u.Auxiliary && (u.state() == depgraph.Passed || implied[u.Name]) && !slices.Contains(s.Names, fullName(t.Name, u.Name)) {
				continue
			}
			u := w.unitResult(t, &t.units[i])
			if u.Trouble != nil && u.Receipt != nil && u.Log == nil && logs < logsInResult {
				log, _ := s.store.Log(u.Receipt) // the findings stand without it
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
func (t *task) impliedSteps() map[string]bool {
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
func (s *session) leftOut(t *task, u *unit) bool {
	return t.idle && u.decision.State == depgraph.Stale
}

func (w *world) unitResult(t *task, u *unit) UnitResult {
	d := u.decision
	r := UnitResult{Check: t.Name, Unit: u.Name, State: u.state(), Reasons: d.Reasons, LeftOut: w.leftOut(t, u)}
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
			r.Trouble = &Trouble{Findings: w.place(d.Receipt.Findings), SincePass: d.Reasons, Breaks: w.backedBy(t, u)}
			if r.Ran && slices.Index(u.runs.receipts, d.Receipt) == 0 {
				r.Log = u.runs.log // the store may not have taken it
			}
		}
	}
	return r
}

func (w *world) whyNotRun(t *task, u *unit) []depgraph.Reason {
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
	findings = slices.Clone(findings)
	for i, f := range findings {
		if f.Region != "" {
			if p, err := w.view.Place(f.File, f.Region); err == nil && !p.Digest.Absent() {
				findings[i].Line = p.StartLine + f.Offset
			}
		}
	}
	return findings
}
