package record

import (
	"cmp"
	"maps"
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/inputs"
	"revalidate/internal/snapshot"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace"
)

// inlineLimit is the most observations that a receipt holds itself. More go into a manifest, which is stored once.
const inlineLimit = 24

// collector gathers and verifies the inputs that the units of a result have in
// common: what their check declares, what their processes read, and what the
// checker names. What several results share, it verifies once.
type collector struct {
	attempt *Attempt
	// base has what every verifier of the attempt starts from.
	base verifier
	// unitsOf counts the units that depend on each process.
	unitsOf map[*checkers.Process]int

	byProcess map[processKey]collected
	bySet     map[*depgraph.InputSet]collected
	// wholeTraces are those of the processes that were narrowed.
	wholeTraces map[*checkers.Process]*inputs.Traced
	// notSource has what stands in for the reads that a test runner's recorder cannot see, once it is needed.
	notSource *collected
	// outside has what each process read outside the workspace, which counts for all its units.
	outside map[*process]collected
}

type processKey struct {
	process *checkers.Process
	// further marks a part of a trace that comes after another part of it in a result.
	passed, further bool
}

// collected is verified inputs. Its observations go into the receipt itself, and its manifests are shared.
type collected struct {
	verified
	manifests []*depgraph.Manifest
	// widened says why a trace was not enough, and undeclared lists the files that were read beyond the declared ones.
	widened, undeclared []string
	verifier            *verifier
}

// add takes in a further part. It is inlined if that is allowed and it is small.
func (c *collected) add(part verified, mayInline bool) {
	if c.addProblems(part); mayInline && len(part.observations) <= inlineLimit {
		c.observations = slices.Concat(c.observations, part.observations)
	} else if len(part.observations) > 0 {
		c.manifests = append(slices.Clip(c.manifests), depgraph.NewManifest(part.observations))
	}
}

func (c *collected) addShared(part collected) {
	c.addProblems(part.verified)
	c.manifests, c.undeclared = slices.Concat(c.manifests, part.manifests), slices.Concat(c.undeclared, part.undeclared)
}

// ofResult returns the inputs that a result's units have in common.
func (c *collector) ofResult(result checkers.Result) collected {
	// Each part of a trace after the first gets a manifest of its own, so that it is stored once.
	var first, further []*checkers.Process
	for _, p := range result.Processes {
		if p != nil && c.attempt.processes[p.Whole] != nil && slices.ContainsFunc(first, func(q *checkers.Process) bool { return q != nil && q.Whole == p.Whole }) {
			further = append(further, p)
		} else {
			first = append(first, p)
		}
	}
	all := c.ofProcesses(first, result)
	for _, part := range further {
		all.addShared(c.ofFurtherPart(all.verifier, part))
	}
	all.undeclared = slices.Compact(slices.Sorted(slices.Values(all.undeclared)))
	if c.attempt.owner.check.Hermetic {
		var breaches []depgraph.Reason
		for _, name := range all.undeclared {
			breaches = append(breaches, depgraph.Reason{Kind: depgraph.Undeclared, Input: name, Message: "it is hermetic, but read " + name + "; add that to its inputs"})
		}
		all.flaws = append(breaches, all.flaws...)
	}
	var read verified
	for _, in := range result.Read {
		all.verifier.discovered(&read, in)
	}
	all.add(read, true)
	for _, set := range result.Common {
		all.addShared(c.ofSet(set))
	}
	return all
}

func (c *collector) ofSet(set *depgraph.InputSet) collected {
	found, known := c.bySet[set]
	if !known {
		for _, in := range set.Inputs {
			if in, counts := inputs.LessIgnored(c.attempt.owner.check.Check, in); counts {
				c.base.discovered(&found.verified, in)
			}
		}
		found.manifests = []*depgraph.Manifest{depgraph.NewManifest(found.observations)}
		c.bySet[set] = found
	}
	return found
}

// ofProcesses returns what the check declares and what some processes read.
func (c *collector) ofProcesses(processes []*checkers.Process, result checkers.Result) collected {
	key := processKey{passed: result.Verdict == depgraph.Pass}
	if len(processes) == 1 {
		key.process = processes[0]
		if found, known := c.byProcess[key]; known {
			return found
		}
	}
	a, v := c.attempt, c.base
	v.passed = key.passed
	incomplete, unshared := "", len(result.Units) == 1
	var source []string
	if key.process != nil && a.owner.check.Scripts() == "" { // a setup may read any source
		source = key.process.Source
	}
	for _, cited := range processes {
		if p := a.processOf(cited); p != nil {
			v.traces = append(v.traces, tracedProcess{p, c.interpret(cited)})
			incomplete, unshared = cmp.Or(incomplete, p.Incomplete), unshared && c.unitsOf[cited] == 1
		}
	}
	found := collected{verifier: &v}
	found.add(v.declared(a.common), result.Units[0].Name == "")
	var reads verified
	for _, t := range v.traces {
		found.undeclared = append(found.undeclared, c.addReads(&v, &reads, t)...)
		found.addShared(c.outsideOf(t))
	}
	found.addShared(v.fixture.inputs)
	if incomplete = cmp.Or(incomplete, v.fixture.incomplete); incomplete != "" {
		c.widen(&v, &found, incomplete, source)
	}
	found.add(reads, unshared)
	found.add(v.outputs(a.common), true)
	c.byProcess[key] = found
	return found
}

func (c *collector) outsideOf(t tracedProcess) collected {
	found, known := c.outside[t.process]
	if check := c.attempt.owner.check; !known && (check.Trace || t.Announced) {
		var reads verified
		whole := cmp.Or(c.wholeTraces[t.process.Process], t.Traced)
		c.base.outside(&reads, check, whole)
		found.add(reads, false)
		c.outside[t.process] = found
	}
	return found
}

func (c *collector) ofFurtherPart(v *verifier, part *checkers.Process) collected {
	key := processKey{part, v.passed, true}
	found, known := c.byProcess[key]
	if !known {
		var reads verified
		found.undeclared = c.addReads(v, &reads, tracedProcess{c.attempt.processOf(part), c.interpret(part)})
		found.add(reads, false)
		c.byProcess[key] = found
	}
	return found
}

// processOf returns the attempt's record of a process that a result names, whole or narrowed. It is nil for any other.
func (a *Attempt) processOf(cited *checkers.Process) *process {
	if cited == nil {
		return nil
	}
	return a.processes[cmp.Or(cited.Whole, cited)]
}

// interpret returns what the trace of a process means. One that is narrowed in many ways is interpreted once.
func (c *collector) interpret(p *checkers.Process) *inputs.Traced {
	if p.Whole != nil {
		if c.wholeTraces[p.Whole] == nil {
			c.wholeTraces[p.Whole] = c.interpret(p.Whole)
		}
		return c.wholeTraces[p.Whole].Narrow(p.Keep, p.Among...)
	}
	view, isOutput := c.base.after.Files(), workspace.CoversOutputs(c.attempt.outputs())
	if p.Announced != nil {
		return inputs.FromAnnounced(view, p.Announced, c.attempt.Start, isOutput)
	}
	check := c.attempt.owner.check
	runner := check.Command()
	return c.base.fixture.interpret(view, check.Scripts()+"\n"+runner, p.Trace, isOutput)
}

// outputs returns those that the check and the attempt's units declare.
func (a *Attempt) outputs() []depgraph.Input {
	outputs := slices.Clone(a.common.Outputs)
	for _, b := range a.each {
		outputs = append(outputs, b.Outputs...)
	}
	return outputs
}

// addReads verifies what a process read in the workspace beyond what is declared. For a
// hermetic check or an audit, it also returns those that the check should have declared.
func (c *collector) addReads(v *verifier, found *verified, t tracedProcess) (undeclared []string) {
	check, declared := c.attempt.owner.check, c.attempt.declaredFor(t.process)
	for _, read := range t.Reads {
		if read.Kind == depgraph.File || read.Kind == depgraph.Stat {
			// Even a file that ends as it began may have been another when the check looked.
			first := read.Access.First
			if before := declared(read.Name); before != nil && (read.Access.ChangedByOthers || first.Kind == stamp.File && first.Sum != before.Sum) {
				found.moved = append(found.moved, read.Input)
			}
			if t.AnyName(read.Name, func(rel string) bool { return declared(rel) != nil }) {
				continue
			}
			if t.LinksToOpened(read.Name) {
				read.Kind = depgraph.File
			}
		}
		if (check.Hermetic || v.recorder.Audit) && !t.Announced && c.attempt.shouldDeclare(t.Traced, read) {
			undeclared = append(undeclared, read.String())
		}
		if check.Trace || t.Announced { // otherwise it was traced for an audit only
			v.traced(found, read)
		}
	}
	if check.Trace {
		c.addWritten(found, t.Traced)
	}
	return undeclared
}

// addWritten adds the files that a process wrote, as far as their later content can matter.
func (c *collector) addWritten(found *verified, t *inputs.Traced) {
	check := c.attempt.owner.check
	content := func(rel string) (depgraph.Digest, error) {
		return c.base.after.Digest(depgraph.Input{Kind: depgraph.File, Name: rel})
	}
	products := t.Replaced
	if len(check.Users) == 0 { // nobody waits for it, so its caches are of no use to others
		products = slices.DeleteFunc(slices.Clone(products), func(rel string) bool { return len(c.base.after.Source.Project.Checks) < 2 || t.InCache(rel) })
	}
	for _, rel := range products {
		if digest, err := content(rel); err == nil {
			found.add(depgraph.Input{Kind: depgraph.Product, Name: rel, Qualifier: depgraph.Built{Check: check.Name, Content: digest}}, snapshot.ProductIntact())
		}
	}
	for _, read := range t.Left {
		if read.Kind != depgraph.Outside {
			c.base.left(found, check, read)
		}
	}
}

// declaredFor returns a function that gives the reading from before the run of a file that is declared for a process, or nil.
func (a *Attempt) declaredFor(p *process) func(rel string) *workspace.Stamped {
	if p.declared == nil {
		p.declared = map[string]*workspace.Stamped{}
		for _, u := range p.units {
			maps.Copy(p.declared, a.each[u.Name].files)
		}
	}
	return func(rel string) *workspace.Stamped { return cmp.Or(p.declared[rel], a.common.files[rel]) }
}

// shouldDeclare tells what a check could have declared from what it only passes on the way to its inputs.
func (a *Attempt) shouldDeclare(t *inputs.Traced, read inputs.Read) bool {
	if read.Kind == depgraph.Git {
		return read.Name != workspace.GitPresence
	} else if read.Kind != depgraph.Listing {
		return read.Access.First.Kind == stamp.File
	}
	// Listing a folder may be no more than finding what is declared.
	leadsThere := func(d inputs.Declaration) bool {
		return d.Kind.OnDisk() && workspace.Within(d.Name, read.Name) ||
			d.Kind == depgraph.Glob && (workspace.Within(read.Name, workspace.Base(d.Name)) || workspace.Within(workspace.Base(d.Name), read.Name))
	}
	return !t.MadeFolder(read.Name) && !slices.ContainsFunc(a.baselines(), func(b *baseline) bool { return slices.ContainsFunc(b.Inputs, leadsThere) })
}
