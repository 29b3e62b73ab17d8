package command

import (
	"context"
	"slices"
	"sync"

	"revalidate/checkers"
	"revalidate/depgraph"
)

// narrowFailure finds the files that make a batch fail, by running
// parts of the batch again. Findings only choose the parts: a file named in a
// warning is not thereby failing, so a file fails only in a run of its own.
func (c *checker) narrowFailure(ctx context.Context, job checkers.Job, batch checkers.Result) []checkers.Result {
	if batch.Verdict != depgraph.Fail {
		return []checkers.Result{batch}
	}
	parts := split(batch)
	if len(parts) < 2 {
		return []checkers.Result{batch}
	}
	narrowed := make([][]checkers.Result, len(parts))
	var wg sync.WaitGroup
	for i, part := range parts {
		release, ok := job.Core(ctx, checkers.Claim{})
		if !ok {
			narrowed[i] = []checkers.Result{{Units: part, Err: context.Cause(ctx)}}
			continue
		}
		wg.Go(func() {
			result := c.runOnce(ctx, job, part)
			release()
			narrowed[i] = c.narrowFailure(ctx, job, result)
		})
	}
	wg.Wait()
	results := slices.Concat(narrowed...)
	if slices.ContainsFunc(results, func(r checkers.Result) bool { return r.Verdict == depgraph.Fail }) {
		return results
	}
	// No part fails alone, so the fault lies between files. They all fail, and each depends on all of them.
	for _, r := range results {
		if r.Err != nil {
			batch.Verdict, batch.Err = 0, r.Err
		}
	}
	for _, u := range batch.Units {
		batch.Read = append(batch.Read, u.Inputs...)
	}
	return []checkers.Result{batch}
}

// split sets apart each file that has a finding. If none has, it halves the batch.
func split(batch checkers.Result) [][]depgraph.Unit {
	named := map[string]bool{}
	for _, f := range batch.Findings {
		named[f.File] = true
	}
	var suspects, others [][]depgraph.Unit
	for units := batch.Units; len(units) > 0; {
		file, n := units[0].Subject.Name, 1
		for n < len(units) && units[n].Subject.Name == file {
			n++
		}
		if named[file] {
			suspects = append(suspects, units[:n])
		} else {
			others = append(others, units[:n])
		}
		units = units[n:]
	}
	if len(suspects) == 0 && len(others) > 1 {
		return [][]depgraph.Unit{slices.Concat(others[:len(others)/2]...), slices.Concat(others[len(others)/2:]...)}
	}
	if len(others) > 0 {
		suspects = append(suspects, slices.Concat(others...))
	}
	return suspects
}
