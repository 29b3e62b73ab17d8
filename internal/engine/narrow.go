package engine

import (
	"slices"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
)

// narrowing is the part of a process's trace that some units rest on. The zero value is all of it.
type narrowing struct {
	whole *checkers.Process
	keep  func(path string, kind depgraph.Kind) depgraph.Kind
}

func (a *attempt) Looks(ended *checkers.Process) (looks []checkers.Look) {
	a.mu.Lock()
	p := a.processes[ended]
	a.mu.Unlock()
	for _, access := range p.accesses {
		if rel, inside := a.ws.Relative(access.Path); inside && access.Looked != 0 && !a.view.InStore(rel) {
			look := checkers.Look{Path: rel, IsFile: access.First.Kind == stamp.File, Written: access.Changed != 0, Opens: access.Opens, Threads: access.Threads}
			if access.Looked&trace.Exec != 0 {
				look.Opens++
			}
			looks = append(looks, look)
		}
	}
	return looks
}

func (a *attempt) Narrow(whole *checkers.Process, keep func(string, depgraph.Kind) depgraph.Kind) *checkers.Process {
	part := *whole
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.narrowed == nil {
		a.narrowed = map[*checkers.Process]narrowing{}
	}
	a.narrowed[&part] = narrowing{whole, keep}
	return &part
}

// furtherParts sets apart the processes that narrow the same one as an earlier one does.
func (c *conclusion) furtherParts(cited []*checkers.Process) (first, further []*checkers.Process) {
	for _, p := range cited {
		whole := c.narrowed[p].whole
		if whole != nil && c.processes[whole] != nil && slices.ContainsFunc(first, func(q *checkers.Process) bool { return c.narrowed[q].whole == whole }) {
			further = append(further, p)
		} else {
			first = append(first, p)
		}
	}
	return first, further
}

// readsOf interprets a trace. One that is narrowed in many ways is interpreted once.
func (c *conclusion) readsOf(p *process, n narrowing, isOwn func(string) bool) *reads {
	if n.whole == nil {
		return interpret(c.after.view, p.accesses, isOwn, false)
	}
	if c.wholeReads == nil {
		c.wholeReads = map[*checkers.Process]*reads{}
	}
	if c.wholeReads[n.whole] == nil {
		c.wholeReads[n.whole] = interpret(c.after.view, p.accesses, isOwn, false)
	}
	r := *c.wholeReads[n.whole]
	r.inputs = nil
	for _, in := range c.wholeReads[n.whole].inputs {
		if in.Kind != depgraph.Git {
			in.Kind = n.keep(in.Name, in.Kind)
		}
		// Neither the root nor a folder that the process made has to be there beforehand.
		if in.Kind != 0 && (in.Kind != depgraph.Stat || in.Name != "" && !r.own[in.Name]) {
			r.inputs = append(r.inputs, in)
		}
	}
	dropped := func(rel string) bool { return n.keep(rel, depgraph.File) == 0 }
	r.made, r.replaced = slices.DeleteFunc(slices.Clone(r.made), dropped), slices.DeleteFunc(slices.Clone(r.replaced), dropped)
	return &r
}
