package depgraph

import "errors"

// State is where a unit or a commitment stands.
type State string

// The states of a unit.
const (
	Passed  State = "passed"  // a passing receipt holds
	Failed  State = "failed"  // a failing receipt holds; also a commitment's state
	Stale   State = "stale"   // no receipt holds; for a commitment, it was verified and something changed
	Errored State = "error"   // no verdict could be reached
	Blocked State = "blocked" // something that it needs is not passing
	// Unaffected is what the gate assumes of a unit or commitment that is untouched since the base.
	Unaffected State = "unaffected"
	// Skipped is how reports show a passed unit whose verdict is Skip.
	Skipped State = "skipped"
)

// The states that only a commitment has.
const (
	Verified   State = "verified"   // passing receipts cover all that it is about
	Unverified State = "unverified" // there is no evidence
	Uncovered  State = "uncovered"  // its checks pass without looking at something that it is about
	Waived     State = "waived"     // it does not hold, and by a person's decision need not for now
)

// Holds reports whether the state counts toward success.
func (s State) Holds() bool { return s == Passed || s == Verified || s == Unaffected || s == Waived }

// ReasonKind classifies a reason. Programs read these words in the JSON output.
type ReasonKind string

// Why a receipt does not hold, or is not used.
const (
	NeverRan   ReasonKind = "new"
	Changed    ReasonKind = "changed"
	Added      ReasonKind = "added"
	Removed    ReasonKind = "removed"
	Unreadable ReasonKind = "unreadable"
	Forced     ReasonKind = "forced"
	Retried    ReasonKind = "retry"
	Uncached   ReasonKind = "uncached"
	Superseded ReasonKind = "superseded"
	Together   ReasonKind = "together"
)

// Why a unit has no verdict.
const (
	Missing    ReasonKind = "missing"
	Needs      ReasonKind = "needs"
	NoVerdict  ReasonKind = "error"
	Moved      ReasonKind = "moved"
	Undeclared ReasonKind = "undeclared"
	CutShort   ReasonKind = "cut-short"
	Manual     ReasonKind = "manual"
	OtherShard ReasonKind = "other-shard"
	Step       ReasonKind = "step"
)

// Why a commitment is not verified.
const (
	NoEvidence ReasonKind = "no-evidence"
	NotPassing ReasonKind = "not-passing"
	NotCovered ReasonKind = "uncovered"
	Assumed    ReasonKind = "assumed"
	Unapproved ReasonKind = "unapproved" // it lacks the review that it asks for
	Expired    ReasonKind = "expired"    // its waiver has ended
	Claimed    ReasonKind = "claimed"    // it is a requirement that a task says is met, or that was verified at the base
)

// Reason is one cause of a decision.
type Reason struct {
	Kind ReasonKind `json:"kind"`
	// Input names the input or unit that the reason is about, if any.
	Input string `json:"input,omitempty"`
	// Message says more, for people.
	Message string `json:"message,omitempty"`
}

// MissingError says that an address, a glob or a reference to units matches nothing.
type MissingError struct{ Input, Message string }

func (e *MissingError) Error() string { return e.Message }

// ErrorReason returns the reason for which an error leaves a unit or a commitment without a verdict.
func ErrorReason(err error) Reason {
	if missing, ok := errors.AsType[*MissingError](err); ok {
		return Reason{Kind: Missing, Input: missing.Input, Message: missing.Message}
	}
	return Reason{Kind: NoVerdict, Message: err.Error()}
}
