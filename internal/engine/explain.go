package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"revalidate/cache"
	"revalidate/depgraph"
)

// Explanation is the result for one name, with what its parts rest on.
type Explanation struct {
	*Result
	// Receipts has, by the full name of a unit, the receipt that holds or else its newest.
	Receipts map[string]*depgraph.Receipt
	// About is what a commitment is about, and Dependents what rests on a check.
	About      []string
	Dependents []depgraph.Node
}

// Why explains a check, some of its units or a commitment.
func (e *Engine) Why(ctx context.Context, name string) (*Explanation, error) {
	s, w, err := e.begin(ctx, Options{Names: []string{name}})
	if err != nil {
		return nil, err
	}
	defer s.end()
	x := &Explanation{Result: s.result(w), Receipts: map[string]*depgraph.Receipt{}}
	x.Units = slices.DeleteFunc(x.Units, func(u UnitResult) bool { return !s.namedBy(name, u) })
	for _, u := range x.Units {
		x.Receipts[u.Name()] = s.receiptOf(u)
	}
	if c := e.config.Commitment(name); c != nil {
		x.About = c.About
	} else {
		x.Dependents = e.Graph().RestingOn(depgraph.Node{Kind: checkNode, Name: depgraph.ParseRef(name).Check})
		x.Dependents = slices.DeleteFunc(x.Dependents, func(n depgraph.Node) bool { return n.Kind == inputNode })
	}
	return x, nil
}

// namedBy tells the units that a name stands for from those that they merely need.
func (s *session) namedBy(name string, u UnitResult) bool {
	refs := []string{name}
	if c := s.config.Commitment(name); c != nil {
		refs = c.Checks
	}
	return backs(refs, u.Check, u.Unit)
}

// receiptOf returns the receipt that holds for a unit, or else its newest, or nil.
func (s *session) receiptOf(r UnitResult) *depgraph.Receipt {
	t := s.byName[r.Check]
	u := t.find(r.Unit)
	if u.decision.Receipt != nil {
		return u.decision.Receipt
	}
	return newest(t.history(u))
}

// Log is the output of a unit's run.
type Log struct {
	UnitResult
	// From is the receipt of that run, which may no longer hold. It is nil if the run gave no verdict.
	From *depgraph.Receipt
	// Note says why the output is missing, or why the run gave no verdict.
	Note   string
	Output []byte
	Found  bool
}

// Logs returns the output behind each unit that a name stands for, failures first.
func (e *Engine) Logs(ctx context.Context, name string) ([]Log, error) {
	s, w, err := e.begin(ctx, Options{Names: []string{name}})
	if err != nil {
		return nil, err
	}
	defer s.end()
	var troubled, others []Log
	for _, u := range s.result(w).Units {
		if !s.namedBy(name, u) {
			continue
		}
		if l := s.logOf(u); u.State == depgraph.Passed {
			others = append(others, l)
		} else {
			troubled = append(troubled, l)
		}
	}
	return append(troubled, others...), nil
}

func (s *session) logOf(u UnitResult) Log {
	l := Log{UnitResult: u, From: s.receiptOf(u)}
	if attempt, found := s.store.LastAttempt(u.Check, u.Unit); found && u.Receipt == nil {
		return Log{u, nil, "its last run gave no verdict: " + attempt.Message, attempt.Log, true}
	}
	if l.From == nil {
		if l.Note = "it has not run"; u.State == depgraph.Errored {
			l.Note += ": " + u.Reasons[0].Message
		}
		return l
	}
	var err error
	if l.Output, err = s.outputOf(l.From); errors.Is(err, cache.ErrNoLog) {
		l.Note = err.Error()
	}
	l.Found = err == nil
	return l
}

// Inspection is a receipt and whether it stands.
type Inspection struct {
	*depgraph.Receipt
	// Holds says that its inputs are unchanged and that no newer run on them gave the other verdict.
	Holds   bool
	Reasons []depgraph.Reason
}

// OK reports whether the receipt is a pass that holds.
func (i *Inspection) OK() bool { return i.Holds && i.Verdict == depgraph.Pass }

// ErrNoReceipt says that the store has no receipt with the id that was asked for.
var ErrNoReceipt = errors.New("there is no such receipt")

func (e *Engine) findReceipt(id depgraph.ReceiptID) (*depgraph.Receipt, error) {
	if r := e.store.Find(id); r != nil && !strings.HasPrefix(r.Check, ":") {
		r.Findings = e.findingsOf(r)
		return r, nil
	}
	return nil, fmt.Errorf("%s: %w", id, ErrNoReceipt)
}

// Inspect finds a receipt and judges it.
func (e *Engine) Inspect(ctx context.Context, id depgraph.ReceiptID) (*Inspection, error) {
	r, err := e.findReceipt(id)
	if err != nil {
		return nil, err
	}
	if e.checks[r.Check] == nil {
		return orphaned(r), nil
	}
	s, w, err := e.begin(ctx, Options{Names: []string{r.Check}})
	if err != nil {
		return nil, err
	}
	defer s.end()
	return w.inspect(r), nil
}

func orphaned(r *depgraph.Receipt) *Inspection {
	return &Inspection{Receipt: r, Reasons: []depgraph.Reason{{Kind: depgraph.Removed, Input: r.Check, Message: "the config no longer has this check"}}}
}

// inspect judges a receipt of a check whose units the session has assessed.
func (w *world) inspect(r *depgraph.Receipt) *Inspection {
	i, t := &Inspection{Receipt: r}, w.byName[r.Check]
	for n := range t.units { // a portable receipt may stand for another unit by now
		if d := t.units[n].decision; d.State != depgraph.Stale && d.Receipt != nil && d.Receipt.ID == r.ID {
			i.Holds = true
			return i
		}
	}
	switch u := t.find(r.Unit); {
	case !w.judge.Holds(r):
		i.Reasons = w.judge.Changes(r)
	case u == nil:
		i.Reasons = []depgraph.Reason{{Kind: depgraph.Removed, Input: fullName(r.Check, r.Unit), Message: "the check no longer has this unit"}}
	case u.decision.State == depgraph.Stale || u.decision.Receipt == nil:
		i.Reasons = u.decision.Reasons
	case u.decision.Receipt.Verdict != r.Verdict:
		i.Reasons = []depgraph.Reason{{Kind: depgraph.Superseded, Input: u.decision.Receipt.ID.String(), Message: "a newer run on the same inputs gave the other verdict"}}
	default:
		i.Holds = true
	}
	return i
}

// Replay runs the unit of a receipt again, whether or not the receipt holds.
func (e *Engine) Replay(ctx context.Context, id depgraph.ReceiptID, o Options) (*Result, error) {
	r, err := e.findReceipt(id)
	if err != nil {
		return nil, err
	}
	o.Names, o.Force = []string{fullName(r.Check, r.Unit)}, true
	return e.Run(ctx, o)
}
