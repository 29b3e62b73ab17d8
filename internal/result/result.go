// Package result holds the values that commands return and reports read. It touches nothing.
package result

import (
	"slices"
	"time"

	"revalidate/depgraph"
)

// Result is where the selected units and commitments stand. Its lists are sorted.
type Result struct {
	Units       []Unit
	Commitments []Commitment
	// LeftOut names the checks and commitments that do not count toward OK.
	LeftOut []string
	// Waivers are all that are in force.
	Waivers []depgraph.Waiver
	// Unapproved are the weakenings since a base that no approval covers, and Approvals those made since.
	Unapproved []depgraph.Weakening
	Approvals  []depgraph.Approval
	// Remarks are on the specs and, since a base, on the tests and the scripts. Untested has the changed functions that no passing test executed.
	Remarks  []depgraph.Remark
	Untested []Untested
	// Gate is set in the result of a gate.
	Gate *Gate
	// Shard is set if the command ran only one part of the stale units.
	Shard depgraph.Shard
	// Steps names the auxiliary units that are not among Units, and says whether each has passed.
	Steps map[string]bool
	// Retried has the stored failures that were run again.
	Retried []depgraph.ReceiptID
	// Executed says that stale units were to be run, and not only listed.
	Executed    bool
	Interrupted bool
}

// OK reports whether everything that counts holds.
func (r *Result) OK() bool {
	for i := range r.Units {
		if u := &r.Units[i]; !u.State.Holds() && !u.LeftOut && !u.Waived || r.FailsAsFlaky(u) {
			return false
		}
	}
	return !r.Interrupted && !r.Empty() && len(r.Unapproved) == 0 && !r.FailsAsUntested() && !slices.ContainsFunc(r.Commitments, Commitment.Open)
}

// Index returns the position of a unit among the Units, and whether it is there.
func (r *Result) Index(ref depgraph.Ref) (int, bool) {
	return slices.BinarySearchFunc(r.Units, ref, func(u Unit, ref depgraph.Ref) int { return u.Ref().Compare(ref) })
}

// FailsAsUntested reports whether functions that no test executed count against the result.
func (r *Result) FailsAsUntested() bool {
	return r.Gate != nil && r.Gate.RequireTested && len(r.Untested) > 0
}

// Untested is a function that a change adds or alters, and that no passing test executed.
type Untested struct {
	Address, File string
	Line          int
}

// Empty reports whether nothing counts: there is no check or commitment, or all are left out. That is no pass.
// A shard, though, may be left with nothing to do.
func (r *Result) Empty() bool {
	elsewhere := func(why depgraph.Reason) bool { return why.Kind == depgraph.OtherShard }
	return !slices.ContainsFunc(r.Units, func(u Unit) bool { return !u.LeftOut || slices.ContainsFunc(u.Reasons, elsewhere) }) &&
		!slices.ContainsFunc(r.Commitments, func(c Commitment) bool { return !c.LeftOut && !c.Optional })
}

// FailsAsFlaky reports whether a unit that passed counts against the result.
func (r *Result) FailsAsFlaky(u *Unit) bool {
	return r.Gate != nil && r.Gate.FailFlaky && u.State == depgraph.Passed && u.Receipt.Flaky && !depgraph.Excused(r.Waivers, u.Check, u.Unit)
}

// Gate is what a gate compared with, and how strict it was.
type Gate struct {
	// Base is the commit that was compared with. Warning says why there is none, or why its checks could not be compared.
	Base, Warning            string
	FailFlaky, RequireTested bool
}

// Unit is where one unit stands.
type Unit struct {
	Check, Unit string
	State       depgraph.State
	Ran         bool
	// Auxiliary marks a step that other units need. Line is that of its check in the config.
	Auxiliary bool
	Line      int
	// LeftOut marks a stale unit of a check that this command does not run, or one that it leaves to another shard.
	LeftOut bool
	// Waived marks a unit that is not passing, and that a waiver excuses.
	Waived bool
	// Receipt is set if the unit passed or failed.
	Receipt  *depgraph.Receipt
	Duration time.Duration
	// Reasons say why it ran, or why it is not passing; for a failure, what changed since it last passed.
	Reasons []depgraph.Reason
	// Failure is set if it failed or ended in an error.
	*Failure
}

// Skipped reports whether the unit is a test that chose not to run. Its state is that of a pass, since it fails nothing.
func (u *Unit) Skipped() bool {
	return u.State == depgraph.Passed && u.Receipt.Verdict == depgraph.Skip
}

// Shown returns the state as reports show it to people.
func (u *Unit) Shown() depgraph.State {
	switch {
	case u.Waived:
		return depgraph.Waived
	case u.Skipped():
		return depgraph.Skipped
	}
	return u.State
}

// Ref returns the reference that names the unit.
func (u *Unit) Ref() depgraph.Ref { return depgraph.Ref{Check: u.Check, Unit: u.Unit} }

// Name returns "check" or "check:unit".
func (u *Unit) Name() string { return u.Ref().String() }

// Failure has the details of a unit that failed or ended in an error.
type Failure struct {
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

// Commitment is where one commitment stands.
type Commitment struct {
	Statement
	depgraph.Status
	// Line is where it is written: in File for a requirement, and otherwise in the config.
	File string
	Line int
	// CitedAt has the places of a requirement's tests, and About the functions that those executed. Only `why` works that out.
	CitedAt, About []string
}

// OwnReasons returns what a commitment lacks other than passing units.
func (c *Commitment) OwnReasons() []depgraph.Reason {
	return slices.DeleteFunc(slices.Clone(c.Reasons), func(r depgraph.Reason) bool { return r.Kind == depgraph.NotPassing })
}

// Event is a step of a run, for a display of progress.
type Event struct {
	Kind EventKind
	// Name is the first unit that the step is about, and Count how many there are.
	Name  string
	Count int
	// Failed counts those that did not pass, when they have finished.
	Failed int
}

// EventKind says what happened.
type EventKind uint8

// The kinds of event.
const (
	Queued   EventKind = iota // more units of a check are expected to run, or with a negative count fewer
	Waiting                   // a check waits for another run or for its lock
	Started                   // a batch has a core
	Finished                  // a batch, or a wait, is over
	Saved                     // a check is over for this round, and its receipts are in the store
)
