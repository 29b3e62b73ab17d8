// Package query answers the questions that only look: why, log, receipt, affected, regions and show.
//
// It reads files, commits and the store through the engine. It runs no check and writes no verdict.
package query

import (
	"context"
	"errors"
	"slices"

	"revalidate/cache"
	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/project"
	"revalidate/internal/record"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
)

// statusOf returns the status of a name, without the units that its own merely need.
func statusOf(ctx context.Context, e *engine.Engine, name string) (*engine.State, error) {
	s, err := e.Status(ctx, engine.Options{Names: []string{name}})
	if err != nil {
		return nil, err
	}
	s.Units = slices.DeleteFunc(s.Units, func(u result.Unit) bool {
		check, planned := s.Planned(&u)
		return len(check.Selected.Refs) == 0 || u.Unit != "" && !check.Selected.Has(u.Unit) && !check.Selected.MayBeHiddenBy(planned.Unit)
	})
	return s, nil
}

// receiptOf returns the receipt that holds for a unit, or else its newest, or nil.
func receiptOf(s *engine.State, u *result.Unit) *depgraph.Receipt {
	return s.Planner.Receipt(s.Planned(u))
}

// Why explains a check, some units or a commitment. Any other name is taken as an address.
func Why(ctx context.Context, e *engine.Engine, name string) (*result.Explanation, error) {
	s, err := statusOf(ctx, e, name)
	if _, unknown := errors.AsType[*project.UnknownNameError](err); unknown {
		return whyAddress(ctx, e, name, err)
	} else if err != nil {
		return nil, err
	}
	x := &result.Explanation{Result: s.Result, Receipts: map[string]*depgraph.Receipt{}, Code: map[string][]string{}}
	for _, u := range s.Units {
		x.Receipts[u.Name()] = record.Shown(receiptOf(s, &u), s.Snapshot.Source.Secrets)
		if u.Receipt != nil && len(x.Code) < maxTestsWithCode {
			x.Code[u.Name()] = codeOf(s.Snapshot, u.Receipt)
		}
	}
	if c := e.Project.Config.Commitment(name); c != nil {
		if x.About = s.Planner.About(s.Snapshot, s.Plan, c); c.Requirement != nil {
			x.Commitments[0].About = x.About
		}
		return x, nil
	}
	for check := range s.Plan.All() {
		if len(check.Named) == 0 {
			continue
		}
		for _, n := range e.Project.Graph().Dependents(depgraph.Node{Kind: depgraph.CheckNode, Name: check.Name}) {
			if n.Kind != depgraph.InputNode && !slices.Contains(x.Dependents, n) {
				x.Dependents = append(x.Dependents, n)
			}
		}
	}
	return x, nil
}

// maxTestsWithCode bounds the tests whose code `why` works out. A bounded report has no room for more.
const maxTestsWithCode = 40

// codeOf returns the addresses of the source that a test's receipt stands for, sorted. The receipt has to hold.
func codeOf(snap *snapshot.Snapshot, r *depgraph.Receipt) (code []string) {
	for o := range r.Observations() {
		if o.Input.Kind != depgraph.Facts {
			continue
		}
		for _, address := range addresses(snap, depgraph.InputsOf(snap.Members(o.Input))) {
			code = append(code, snap.Source.Secrets.Name(address))
		}
	}
	slices.Sort(code)
	return slices.Compact(code)
}

// Logs returns the output behind each unit that a name stands for, those that do not pass first.
func Logs(ctx context.Context, e *engine.Engine, name string) ([]result.Log, error) {
	s, err := statusOf(ctx, e, name)
	if err != nil {
		return nil, err
	}
	var passing, others []result.Log
	for _, u := range s.Units {
		if log := logOf(s.Snapshot.Source, u, receiptOf(s, &u)); u.State == depgraph.Passed {
			passing = append(passing, log)
		} else {
			others = append(others, log)
		}
	}
	return append(others, passing...), nil
}

func logOf(source *snapshot.Source, u result.Unit, from *depgraph.Receipt) result.Log {
	if attempt, found := record.LastInconclusiveRun(source, u.Check, u.Unit); found && u.Receipt == nil {
		return result.Log{Unit: u, Note: "its last run gave no verdict: " + attempt.Message, Output: attempt.Log, Found: true}
	}
	log := result.Log{Unit: u, From: from}
	if from == nil {
		if log.Note = "it has not run"; u.State == depgraph.Errored {
			log.Note += ": " + u.Reasons[0].Message
		}
		return log
	}
	var err error
	if log.Output, err = record.Log(source, from); errors.Is(err, cache.ErrNoLog) {
		log.Note = err.Error()
	}
	log.Found = err == nil
	return log
}
