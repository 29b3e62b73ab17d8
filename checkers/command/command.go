// Package command is the checker behind "run": a shell command whose exit code is the verdict.
package command

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"revalidate/checkers"
	"revalidate/checkers/command/internal/findings"
	"revalidate/checkers/command/internal/script"
	"revalidate/depgraph"
)

type checker struct {
	each   string
	script *script.Script
}

// New returns the checker for a check with "run".
func New(spec checkers.Spec) (checkers.Checker, error) {
	s, err := script.Parse(spec.Run)
	if err != nil {
		return nil, &checkers.OptionError{Key: "run", Message: err.Error()}
	}
	return &checker{spec.Each, s}, nil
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

// argumentRoom is how many bytes of names one process gets, well within the system's limit.
func argumentRoom() int {
	switch runtime.GOOS {
	case "linux":
		return 1 << 20
	case "windows":
		return 24 << 10
	}
	return 192 << 10
}

func (c *checker) Batches(units []depgraph.Unit) [][]depgraph.Unit {
	const perArgument = 32 // its pointer, its terminator and the way up from the working folder
	var batches [][]depgraph.Unit
	start, size := 0, 0
	for i, u := range units {
		size += len(u.Subject.Name) + perArgument
		if !c.script.Uses("files") || size > argumentRoom() || i == len(units)-1 {
			batches, start, size = append(batches, units[start:i+1]), i+1, 0
		}
	}
	return batches
}

func (c *checker) Run(ctx context.Context, job checkers.Job) []checkers.Result {
	return c.narrowFailure(ctx, job, c.runOnce(ctx, job, job.Units))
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
			file, line, ok := copies.place(f.File, f.Line)
			if !ok {
				file, ok = locate(job.Files(), p, job.Dir, f.File)
			}
			if ok {
				result.Findings = append(result.Findings, depgraph.Finding{File: file, Line: line, Column: f.Column, Message: f.Message})
			}
		}
	}
	return result
}

// verdict reads an exit status. Those that speak of the machine and not of the work give no verdict.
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
