// Package inspect is what the checkers that read files themselves have in common: their units, their options and their findings.
package inspect

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/region"
)

// Checker has a unit for each file or region of its check's `each`, or else of its inputs.
type Checker struct {
	Spec checkers.Spec
	// Judge looks at one unit. It fails if it has findings, and has no verdict if there is an error.
	Judge func(*Case) error
	// Reads, if set, returns what Judge would read beyond the unit's subject.
	Reads func(checkers.Workspace, depgraph.Unit) ([]depgraph.Input, error)
}

// Units implements [checkers.Checker].
func (c *Checker) Units(_ context.Context, w checkers.Workspace) ([]depgraph.Unit, error) {
	if c.Spec.Each != "" {
		units, err := checkers.Each(w, c.Spec.Each)
		if err == nil && units[0].Subject.Kind == depgraph.Listing {
			return nil, fmt.Errorf("%s matches folders, and this checker takes files or regions", c.Spec.Each)
		}
		return units, err
	}
	subjects, err := w.Declared(c.Spec.Name, depgraph.Unit{})
	if err == nil && len(subjects) == 0 {
		return nil, fmt.Errorf("its inputs match nothing, so there is nothing to check")
	}
	return checkers.UnitsOf(subjects), err
}

// Batches keeps the regions of a file together, so that it is parsed once.
func (c *Checker) Batches(units []depgraph.Unit) (batches [][]depgraph.Unit) {
	const enough = 64
	start := 0
	for i := range units {
		if i+1 == len(units) || i+1-start >= enough && units[i+1].Subject.Name != units[i].Subject.Name {
			batches, start = append(batches, units[start:i+1]), i+1
		}
	}
	return batches
}

// Run implements [checkers.Checker].
func (c *Checker) Run(ctx context.Context, job checkers.Job) (results []checkers.Result) {
	guarded := map[depgraph.Input]bool{}
	for i, u := range job.Units {
		began := time.Now()
		k := &Case{Workspace: job.Workspace, Unit: u, host: job.Host, guarded: guarded}
		result := checkers.Result{Units: job.Units[i : i+1], Err: context.Cause(ctx)}
		if result.Err == nil {
			result.Err = c.Judge(k)
		}
		if result.Read, result.Duration = k.read, time.Since(began); result.Err == nil {
			result.Verdict, result.Findings, result.Log = depgraph.Pass, k.findings, k.log
			if len(k.findings) > 0 {
				result.Verdict = depgraph.Fail
			}
		}
		results = append(results, result)
	}
	return results
}

// Predict implements [checkers.Predictor].
func (c *Checker) Predict(_ context.Context, w checkers.Workspace, u depgraph.Unit) ([]*depgraph.InputSet, error) {
	if c.Reads == nil {
		return nil, nil
	}
	inputs, err := c.Reads(w, u)
	return []*depgraph.InputSet{{Inputs: inputs}}, err
}

// Case is one unit being judged.
type Case struct {
	checkers.Workspace
	Unit depgraph.Unit

	host     checkers.Host
	guarded  map[depgraph.Input]bool
	read     []depgraph.Input
	findings []depgraph.Finding
	log      []byte
}

// Guard voids the run if a file changes from now on. Call it before looking at the file.
func (k *Case) Guard(path string) {
	if in := (depgraph.Input{Kind: depgraph.File, Name: path}); !k.guarded[in] {
		k.guarded[in] = true
		k.host.Guard(in)
		k.host.Guard(k.Files().ReferencedFiles(path)...)
	}
}

// Rest makes the verdict rest on an input, which is named by a file. Call it before looking at that.
func (k *Case) Rest(in depgraph.Input) {
	k.Guard(in.Name)
	k.read = append(k.read, in)
}

// Failf adds a finding at a line of a region's file, which is 0 if there is none to give.
func (k *Case) Failf(at depgraph.Input, line int, format string, args ...any) {
	f := depgraph.Finding{File: at.Name, Line: line, Message: fmt.Sprintf(format, args...)}
	if line == 0 {
		f.Region = at.Selector
		k.log = fmt.Appendf(k.log, "%s: %s\n", at.Address(), f.Message)
	} else {
		k.log = fmt.Appendf(k.log, "%s:%d: %s\n", at.Name, line, f.Message)
	}
	k.findings = append(k.findings, f)
}

// Passage is the text of a file or region.
type Passage struct {
	depgraph.Input
	Text []byte
	// first is the line on which it begins, and verbatim says that its lines are those of the file.
	first    int
	verbatim bool
}

// Line returns the line of the file that an offset in the text comes from, as nearly as can be said, or 0.
func (p Passage) Line(offset int) int {
	if !p.verbatim {
		return p.first
	}
	return p.first + bytes.Count(p.Text[:offset], []byte("\n"))
}

// Passage returns the text of a file or region. What has none is an error, lest a search of it pass.
func (k *Case) Passage(in depgraph.Input) (p Passage, err error) {
	p = Passage{Input: in, first: 1, verbatim: true}
	if region.IsBinary(in.Name) && !region.IsOffice(in.Name) {
		return p, fmt.Errorf("%s has no text; leave it out of the check", in.Name)
	}
	if in.Selector != "" || region.IsOffice(in.Name) {
		doc, r, err := k.Files().Find(in)
		if err == nil {
			p.Text, p.first, p.verbatim = doc.Text(r), r.StartLine, r.Verbatim()
		}
		return p, err
	}
	if p.Text, err = k.Files().Text(in); bytes.IndexByte(p.Text, 0) >= 0 || bytes.HasPrefix(p.Text, []byte("%PDF-")) {
		return p, fmt.Errorf("%s is not text; leave it out of the check", in.Name)
	}
	return p, err
}

// Quote shows some of a user's text in a message.
func Quote(text string) string {
	const longest = 80
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "..."
	}
	return fmt.Sprintf("%q", text)
}
