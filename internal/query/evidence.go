package query

import (
	"iter"
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/engine"
	"revalidate/internal/inputs"
	"revalidate/internal/record"
	"revalidate/internal/result"
	"revalidate/internal/snapshot"
)

// The evidence holds this much of a pass's log, and of all logs together.
const (
	maxPassLog = 2 << 10
	maxAllLogs = 8 << 20
)

// Evidence gathers the inputs and logs behind a state.
func Evidence(s *engine.State) *result.Evidence {
	e, source := &result.Evidence{Result: s.Result}, s.Snapshot.Source
	positions, room := map[any]int{}, maxAllLogs
	// group returns the position of a list of inputs, which many units may share under a key.
	group := func(key any, inputs iter.Seq[depgraph.Input]) int {
		if _, known := positions[key]; !known {
			positions[key], e.Groups = len(e.Groups), append(e.Groups, addresses(s.Snapshot, inputs))
		}
		return positions[key]
	}
	for i := range s.Units {
		u := &s.Units[i]
		check, planned := s.Planned(u)
		deps := s.Planner.Dependencies(s.Snapshot, check, planned)
		groups := []int{group(deps.Common, slices.Values(deps.Common.Inputs)), group(u, slices.Values(deps.Own))}
		if r := deps.Receipt; r != nil {
			groups = append(groups, group(r, depgraph.InputsOf(r.Inputs)))
			for _, m := range r.Shared {
				groups = append(groups, group(m.Digest, depgraph.InputsOf(m.Observations)))
			}
		}
		var log []byte
		if u.Failure != nil {
			log = u.Log
		} else if u.Receipt != nil && room > 0 {
			log, _ = record.Log(source, u.Receipt) // the verdict stands without it
			log = slices.Clone(log[max(0, len(log)-maxPassLog):])
		}
		e.DependsOn = append(e.DependsOn, slices.DeleteFunc(groups, func(g int) bool { return len(e.Groups[g]) == 0 }))
		e.Logs, room = append(e.Logs, log), room-len(log)
	}
	for _, status := range s.Commitments {
		c := source.Project.Config.Commitment(status.Name)
		var backing []int
		if c.Requirement != nil {
			for _, name := range status.Tests {
				if i, found := s.Index(depgraph.ParseRef(name)); found {
					backing = append(backing, i)
				}
			}
			e.About, e.Backing = append(e.About, s.Planner.About(s.Snapshot, s.Plan, c)), append(e.Backing, backing)
			continue
		}
		for i, u := range s.Units {
			if depgraph.AnySelects(c.Checks, u.Check, u.Unit) {
				backing = append(backing, i)
			}
		}
		e.About, e.Backing = append(e.About, addresses(s.Snapshot, slices.Values(inputs.Subjects(s.Snapshot.Files(), c)))), append(e.Backing, backing)
	}
	return e
}

// addresses returns the files and regions that exist among some inputs and their members.
func addresses(snap *snapshot.Snapshot, inputs iter.Seq[depgraph.Input]) (all []string) {
	for in := range inputs {
		switch in.Kind {
		case depgraph.Glob, depgraph.Facts:
			all = append(all, addresses(snap, depgraph.InputsOf(snap.Members(in)))...)
		case depgraph.File, depgraph.Region, depgraph.Symbol:
			if digest, err := snap.Digest(in); (err != nil || !digest.Absent()) && !snap.Ignored(in.Name, false) {
				all = append(all, in.Address())
			}
		default:
		}
	}
	return all
}
