// Package command is the checker behind "run": a shell command whose exit code is the verdict.
// It runs processes through the job, looks up the paths that they print, and writes temporary files.
package command

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/command/internal/findings"
	"revalidate/checkers/command/internal/script"
	"revalidate/depgraph"
)

type checker struct {
	each, run string
	script    *script.Script
}

// New returns the checker for a check with "run".
func New(spec checkers.Spec) (checkers.Checker, error) {
	s, err := script.Parse(spec.Run)
	if err != nil {
		return nil, &checkers.OptionError{Key: "run", Message: err.Error()}
	}
	return &checker{spec.Each, spec.Run, s}, nil
}

func (c *checker) Units(_ context.Context, w checkers.Workspace) ([]depgraph.Unit, error) {
	if c.each == "" {
		return []depgraph.Unit{{}}, nil
	}
	units, err := checkers.Each(w, c.each)
	whole := c.script.Uses("file") || c.script.Uses("files")
	portable := c.wantsExcerpt() && !whole && !c.script.Uses("dir") && !c.script.Uses("address")
	for i, u := range units {
		if u.Subject.Kind == depgraph.Listing && c.wantsExcerpt() {
			return nil, fmt.Errorf("{text} and {part} need files or regions, but %s matches folders", c.each)
		}
		if units[i].Portable = portable; whole && u.Subject.Kind == depgraph.Region {
			units[i].Inputs = []depgraph.Input{{Kind: depgraph.File, Name: u.Subject.Name}}
		}
	}
	return units, err
}

func (c *checker) wantsExcerpt() bool { return c.script.Uses("text") || c.script.Uses("part") }

func (c *checker) Batches(units []depgraph.Unit) [][]depgraph.Unit {
	const perArgument = 32 // its pointer, its terminator and the way up from the working folder
	// room is how many bytes of names one process gets, well within the system's limit. That of a batch file on Windows is 8 KB.
	room := cmp.Or(map[string]int{"linux": 1 << 20, "windows": 6 << 10}[runtime.GOOS], 192<<10)
	var batches [][]depgraph.Unit
	start, size := 0, 0
	for i, u := range units {
		size += len(u.Subject.Name) + perArgument
		if !c.script.Uses("files") || size > room || i == len(units)-1 {
			batches, start, size = append(batches, units[start:i+1]), i+1, 0
		}
	}
	return batches
}

func (c *checker) Run(ctx context.Context, job checkers.Job) []checkers.Result {
	results := c.narrowFailure(ctx, job, c.runOnce(ctx, job, job.Units))
	for i, r := range results {
		results[i].Read = slices.Concat(r.Read, c.readAcross(ctx, job, r))
	}
	return results
}

// runOnce starts one process for the units.
func (c *checker) runOnce(ctx context.Context, job checkers.Job, units []depgraph.Unit) checkers.Result {
	result := checkers.Result{Units: units}
	values, files := names(job.Dir, units)
	var copies excerpts
	if c.wantsExcerpt() {
		if copies, result.Err = writeExcerpts(job, units[0].Subject); result.Err != nil {
			return result
		}
		defer copies.remove()
		values["text"], values["part"] = copies.text, copies.part
	}
	args, env := c.script.Command(values, files)
	p, err := job.Exec(ctx, checkers.Command{Args: args, Dir: job.Dir, Env: env, For: units, Scratch: copies.folder})
	result.Processes, result.Log = []*checkers.Process{p}, copies.rename(p.Output)
	result.Duration = p.Duration / time.Duration(len(units))
	if result.Err = err; err == nil {
		result.Verdict, result.Err = verdict(p)
	}
	if result.Verdict == depgraph.Fail {
		for _, f := range findings.Parse(p.Output) {
			f, ok := copies.place(f)
			if !ok {
				f.File, ok = locate(job.Files(), p, job.Dir, f.File)
			}
			if ok {
				result.Findings = append(result.Findings, f)
			}
		}
	}
	return result
}

// verdict reads an exit status. One that points to a problem of the machine gives no verdict.
func verdict(p *checkers.Process) (depgraph.Verdict, error) {
	if p.Signal != "" {
		return 0, fmt.Errorf("ended by %s", p.Signal)
	}
	var meaning string
	switch p.ExitCode {
	case 0:
		return depgraph.Pass, nil
	case 75:
		meaning = "the command asks to be tried later"
	case 126:
		meaning = "a command could not be executed"
	case 127:
		meaning = "a command was not found"
	case 130, 137, 143: // how a shell reports a child that was interrupted, killed or terminated
		meaning = fmt.Sprintf("a command was ended by signal %d", p.ExitCode-128)
	default:
		return depgraph.Fail, nil
	}
	return 0, fmt.Errorf("exit %d: %s", p.ExitCode, meaning)
}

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
	// No part fails alone, so the problem lies between files. They all fail, and each depends on all of them.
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
