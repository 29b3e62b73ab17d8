package harness

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// The sides of a race.
const (
	Plain = "plain"
	Peer  = "peer"
	Ours  = "ours"
)

// A Race times the plain runner, its peer and revalidate on the same changes, each in its own copy.
type Race struct {
	project *Project
	// sides are those that run, and copies has theirs.
	sides  []string
	copies map[string]*Copy
	// reused are the sides whose figures come from earlier.
	reused  []string
	earlier []Step
	Steps   []Step
}

// NewRace copies the project at a commit, or as it stands if that is empty. It leaves out the sides in skip.
// If reuse names a file of results, the plain runner and the peer do not run, and their figures come from there.
func (p *Project) NewRace(commit string, skip []string, reuse string) *Race {
	r := &Race{project: p, copies: map[string]*Copy{}}
	all := []string{Plain, Peer, Ours}
	for _, side := range skip {
		if !slices.Contains(all, side) {
			Failf("there is no side %q, only %s", side, strings.Join(all, ", "))
		}
	}
	if reuse != "" {
		_, r.earlier = ReadResults(reuse)
	}
	var copies []*Copy
	for _, side := range all {
		if slices.Contains(skip, side) || side == Peer && !slices.Contains([]string{"pytest", "vitest", "jest"}, p.Checker) {
			continue
		} else if reuse != "" && side != Ours {
			r.reused = append(r.reused, side)
			continue
		}
		c := p.NewCopy(side)
		if commit != "" {
			c.Switch(commit)
		}
		switch side {
		case Peer:
			c.setEnv(p.peerEnv)
		case Ours:
			c.Configure()
		}
		r.sides, r.copies[side], copies = append(r.sides, side), c, append(copies, c)
	}
	if len(copies) == 0 {
		Failf("no side is left to run")
	}
	p.SeparateCaches(commit, copies...)
	return r
}

// Copy returns a side's copy, or nil if the side does not run.
func (r *Race) Copy(side string) *Copy { return r.copies[side] }

// Run calls change on each copy and times its side. The sides take turns in going first.
// The step is called name, and follows the commit since, which is empty for the first run.
func (r *Race) Run(name, since string, change func(*Copy)) {
	step := Step{Project: r.project.Name(), Name: name, Since: since, Flags: r.project.flags, Sides: map[string]Result{}}
	r.reuse(&step)
	var report Report
	for i := range r.sides {
		side := r.sides[(i+len(r.Steps))%len(r.sides)]
		c := r.copies[side]
		change(c)
		if side == Ours {
			report = c.Revalidate("run")
			step.Sides[side] = Result{Cost: report.Cost, OK: report.OK, Ran: report.Ran()}
			continue
		}
		result := c.Test(Request{Cached: true, Peer: side == Peer, Since: since})
		if result.Hung {
			Failf("%s: %s was stopped at -timeout", name, side)
		} else if since == "" {
			result.MustHaveRun(side)
		}
		step.Sides[side] = result
	}
	step.compare(report)
	if text, err := os.ReadFile("/proc/loadavg"); err == nil {
		_, _ = fmt.Sscan(string(text), &step.Load)
	}
	r.keep(step)
}

// reuse fills in the figures of the latest earlier step that made the same change with the same flags.
func (r *Race) reuse(step *Step) {
	for _, side := range r.reused {
		for _, old := range r.earlier {
			if result, ok := old.Sides[side]; ok && old.Name == step.Name && old.Since == step.Since && slices.Equal(old.Flags, step.Flags) {
				step.Sides[side] = result
			}
		}
		if _, ok := step.Sides[side]; !ok {
			Failf("the earlier run has no figures of %s for %s; give the same commits and flags, or -skip %s", side, step.Name, side)
		}
	}
	step.Reused = r.reused
}

// NoOp times revalidate when nothing has changed.
func (r *Race) NoOp() {
	if c := r.copies[Ours]; c != nil {
		ran := c.Revalidate("run").Ran()
		r.keep(Step{Project: r.project.Name(), Name: "no-op", NoOp: &NoOp{c.Repeat(5, c.Binary, "run"), ran}})
	}
}

func (r *Race) keep(step Step) {
	fmt.Println(step)
	r.project.Save(Record{Step: &step})
	r.Steps = append(r.Steps, step)
}
