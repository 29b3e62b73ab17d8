package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/alarm"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

type groundsKey struct {
	process         *checkers.Process
	passed, further bool
}

// grounds is what the check declares and what a result's processes read. Its observations go into the receipt itself.
type grounds struct {
	testimony
	witness    *witness
	shared     []*depgraph.Manifest
	widened    []string
	undeclared []string
}

func (c *conclusion) groundsOf(result checkers.Result) *grounds {
	var parts []*checkers.Process
	result.Processes, parts = c.furtherParts(result.Processes)
	g := *c.mainGrounds(result)
	for _, p := range parts {
		part := c.partGrounds(g.witness, p)
		g.moved, g.flaws = slices.Concat(g.moved, part.moved), slices.Concat(g.flaws, part.flaws)
		g.shared, g.undeclared = slices.Concat(g.shared, part.shared), slices.Concat(g.undeclared, part.undeclared)
	}
	g.undeclared = slices.Compact(slices.Sorted(slices.Values(g.undeclared)))
	g.flaws = slices.Concat(g.witness.breaches(g.undeclared), g.flaws)
	return &g
}

// partGrounds vouches for a further part of a trace of which w has seen the first.
func (c *conclusion) partGrounds(w *witness, part *checkers.Process) *grounds {
	key := groundsKey{process: part, passed: w.passed, further: true}
	if c.grounds[key] == nil {
		g, narrowed := &grounds{}, c.narrowed[part]
		p := c.processes[narrowed.whole]
		g.undeclared = w.observe(&g.testimony, p, c.readsOf(p, narrowed, nil))
		if len(g.observations) > 0 {
			g.shared, g.observations = []*depgraph.Manifest{depgraph.NewManifest(g.observations)}, nil
		}
		c.grounds[key] = g
	}
	return c.grounds[key]
}

func (c *conclusion) mainGrounds(result checkers.Result) *grounds {
	key := groundsKey{passed: result.Verdict == depgraph.Pass}
	if len(result.Processes) == 1 {
		if key.process = result.Processes[0]; c.grounds[key] != nil {
			return c.grounds[key]
		}
	}
	w := &witness{attempt: c.attempt, after: c.after, traces: map[*process]*reads{}, passed: key.passed}
	isOwn, blind, alone := w.ownOutputs(), "", len(result.Units) == 1
	for _, ended := range result.Processes {
		narrowed := c.narrowed[ended]
		if p := c.processes[cmp.Or(narrowed.whole, ended)]; p != nil {
			w.traces[p], blind = c.readsOf(p, narrowed, isOwn), cmp.Or(blind, p.blind)
			alone = alone && c.sharers[ended] == 1
		}
	}
	common, outputs := w.declared(c.common), w.outputs(c.common)
	seen, programs, undeclared := w.observed()
	g := &grounds{witness: w, widened: w.fallBack(&seen, blind), undeclared: undeclared}
	for _, part := range []struct {
		testimony
		inline bool
	}{{common, result.Units[0].Name == ""}, {programs, false}, {seen, alone}, {outputs, true}} {
		g.moved, g.flaws = append(g.moved, part.moved...), append(g.flaws, part.flaws...)
		if part.inline && len(part.observations) <= inlineLimit {
			g.observations = append(g.observations, part.observations...)
		} else if len(part.observations) > 0 {
			g.shared = append(g.shared, depgraph.NewManifest(part.observations))
		}
	}
	c.grounds[key] = g
	return g
}

// ownOutputs returns a test of whether a path is declared as an output, or belongs to the fixture.
func (w *witness) ownOutputs() func(string) bool {
	outputs := slices.Clone(w.common.outputs)
	for _, b := range w.each {
		outputs = append(outputs, b.outputs...)
	}
	covers := workspace.CoversOutputs(outputs)
	return func(rel string) bool { return w.fixtures[rel] == removed || covers(rel) }
}

// outputs digests what the run was to make. A failure need not have made it.
func (w *witness) outputs(b *baseline) testimony {
	var t testimony
	for _, in := range b.outputs {
		// A name that was not there before the run may have become a folder.
		in = w.after.view.ResolveOutput(in.Name)
		switch s, err := w.after.survey(in); {
		case err != nil:
			t.flaws = append(t.flaws, depgraph.Reason{Kind: depgraph.Unreadable, Input: in.String(), Message: err.Error()})
		case s.Digest.Absent() && w.passed:
			t.flaws = append(t.flaws, depgraph.Reason{Kind: depgraph.Missing, Input: in.String(), Message: "it passed, but its output " + w.after.view.Missing(in)})
		default:
			w.record(&t, in, s)
		}
	}
	return t
}

// observed vouches for what the processes read beyond what is declared. It also returns the files among that.
func (w *witness) observed() (seen, programs testimony, undeclaredFiles []string) {
	for p, r := range w.traces {
		undeclaredFiles = append(undeclaredFiles, w.observe(&seen, p, r)...)
		if !w.check.Trace {
			continue
		}
		for _, read := range r.programs {
			w.traced(&programs, read.Input, read.access)
		}
	}
	return seen, programs, undeclaredFiles
}

// observe does so for one process, leaving aside the programs that it ran.
func (w *witness) observe(seen *testimony, p *process, r *reads) (undeclaredFiles []string) {
	declared := w.declaredFor(p)
	for _, read := range r.inputs {
		in := read.Input
		if in.Kind == depgraph.File || in.Kind == depgraph.Stat {
			// Even a file that ends as it began may have been another when the check looked.
			first := read.access.First
			if before := declared(in.Name); before != nil && (read.access.Unsteady || first.Kind == stamp.File && first.Sum != before.Sum) {
				seen.moved = append(seen.moved, in)
			}
			if r.anyName(in.Name, func(rel string) bool { return declared(rel) != nil }) {
				continue
			}
			if r.leadsToRead(in.Name) {
				in.Kind = depgraph.File
			}
		}
		if (w.check.Hermetic || w.audit != nil) && w.isRead(r, read) {
			undeclaredFiles = append(undeclaredFiles, in.String())
		}
		switch {
		case !w.check.Trace: // traced for an audit only
		case in.Kind == depgraph.Listing:
			w.listed(seen, r, in, read.access)
		default:
			w.traced(seen, in, read.access)
		}
	}
	if !w.check.Trace {
		return undeclaredFiles
	}
	w.products(seen, r)
	for _, rel := range r.made {
		if content, err := w.after.view.Digest(depgraph.Input{Kind: depgraph.File, Name: rel}); err == nil {
			seen.add(depgraph.Input{Kind: depgraph.Stat, Name: rel, Qualifier: depgraph.Written{Content: content}}, depgraph.Digest{})
		}
	}
	return undeclaredFiles
}

// declaredFor returns how a file stood before the run if it is declared, whole or by a region, for a process.
func (w *witness) declaredFor(p *process) func(rel string) *workspace.Reading {
	if p.declared == nil {
		p.declared = map[string]*workspace.Reading{}
		for _, u := range p.For {
			maps.Copy(p.declared, w.each[u.Name].files)
		}
	}
	return func(rel string) *workspace.Reading { return cmp.Or(p.declared[rel], w.common.files[rel]) }
}

// isRead tells what a check could have declared from what it only passes on the way there.
func (w *witness) isRead(r *reads, in read) bool {
	switch in.Kind {
	case depgraph.Git:
		return in.Name != workspace.GitPresence
	case depgraph.Listing:
		return !r.own[in.Name] && !w.leadsToDeclared(in.Name)
	default:
		return in.access.First.Kind == stamp.File
	}
}

// leadsToDeclared reports whether listing a folder may be no more than finding what is declared.
func (w *witness) leadsToDeclared(dir string) bool {
	for _, b := range w.baselines() {
		for _, d := range b.inputs {
			if d.Kind == depgraph.Glob && (workspace.Within(dir, workspace.Base(d.Name)) || workspace.Within(workspace.Base(d.Name), dir)) ||
				onDisk(d.Kind) && workspace.Within(d.Name, dir) {
				return true
			}
		}
	}
	return false
}

// breaches returns why a hermetic check that read these files has no verdict.
func (w *witness) breaches(undeclared []string) []depgraph.Reason {
	var reasons []depgraph.Reason
	for _, name := range undeclared {
		if w.check.Hermetic {
			reasons = append(reasons, depgraph.Reason{Kind: depgraph.Undeclared, Input: name, Message: "it is hermetic, but read " + name + "; add that to its inputs"})
		}
	}
	return reasons
}

// fallBack makes up for a trace that cannot be relied on, and returns a note on that for the receipt.
func (w *witness) fallBack(t *testimony, blind string) []string {
	switch {
	case blind == "":
		return nil
	case w.check.declaresInputs():
		return []string{fmt.Sprintf("not fully traced (%s), so it rests on its declared inputs and what was seen", blind)}
	case w.whole != nil:
		whole := w.declared(w.whole)
		t.observations, t.moved = append(t.observations, whole.observations...), append(t.moved, whole.moved...)
		t.flaws = append(t.flaws, w.whole.flaws...)
	default:
		// Nothing was noted beforehand, so a file may have gone from any folder that changed.
		in := w.check.declareWhole().inputs[0].Input
		if w.discovered(t, in); w.after.view.FoldersChangedSince(w.start) {
			t.moved = append(t.moved, depgraph.Input{Kind: depgraph.Listing})
		}
	}
	return []string{fmt.Sprintf("not fully traced (%s) and it declares no inputs, so it rests on the whole workspace", blind)}
}

// nameRegions ties each finding to the region that it falls in.
func (w *witness) nameRegions(findings []depgraph.Finding) []depgraph.Finding {
	findings = alarm.First(findings, maxFindings, func(f depgraph.Finding) string { return f.Message })
	for i, f := range findings {
		if f.Line == 0 {
			continue
		}
		if doc, err := w.after.view.Document(f.File); err == nil {
			if r, ok := doc.At(f.Line); ok {
				findings[i].Region, findings[i].Offset = r.Selector, f.Line-r.StartLine
			}
		}
	}
	return findings
}
