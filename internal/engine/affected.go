package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/parallel"
	"revalidate/internal/workspace"
)

// Impact is what some changes touch. Its lists are sorted.
type Impact struct {
	// Base is the commit that was compared with, if any. Everything says why all counts as touched, if it does.
	Base, Everything string
	Regions          []depgraph.Reason
	Units            []Touch
	Commitments      []Touch
}

// Touch is a unit or a commitment that a change leads to.
type Touch struct {
	Name string
	// Path leads from what changed to the unit or commitment, which is its last entry.
	Path []string
	// Unknown says that it may be touched only because nobody has yet seen what a check reads.
	Unknown bool
}

// follower follows changes through what units are known to rest on.
type follower struct {
	*world
	base  *Base
	reach *Reach
	// changed has, by file, the regions that changed. A file that changed as a whole has none.
	changed map[string][]depgraph.Input
	differs func(depgraph.Input) bool
	// removals says that a file or region of the base is gone.
	removals bool
	found    map[any][]string // by input or group
}

// Affected returns what the changes since a base touch, and changes to the addresses. It runs no check.
func (e *Engine) Affected(ctx context.Context, base *Base, addresses []string) (*Impact, error) {
	f, err := e.newTracer(ctx)
	if err != nil {
		return nil, err
	}
	defer f.end()
	impact := &Impact{}
	var changes []Change
	if f.base = base; base != nil {
		changes, impact.Base = base.changesIn(f.view), base.Commit
		past := f.at(base)
		f.differs = func(in depgraph.Input) bool {
			is, err := f.Digest(in)
			was, baseErr := past.Digest(in)
			return is != was || err != nil || baseErr != nil
		}
	} else if changes, err = f.supposed(addresses); err != nil {
		return nil, err
	}
	for _, c := range changes {
		if len(c.Regions) == 0 {
			impact.Regions = append(impact.Regions, depgraph.Reason{Kind: c.Kind, Input: c.Path})
		}
		for _, r := range c.Regions {
			impact.Regions = append(impact.Regions, r)
			f.changed[c.Path] = append(f.changed[c.Path], depgraph.Input{Kind: depgraph.Region, Name: c.Path, Selector: strings.TrimPrefix(r.Input, c.Path+"#")})
		}
	}
	f.removals = slices.ContainsFunc(impact.Regions, func(r depgraph.Reason) bool { return r.Kind == depgraph.Removed })
	if f.reach = f.world.reach(changes); len(changes) > 0 {
		f.follow(impact)
	}
	return impact, nil
}

// AllAffected returns every unit and commitment, for when it cannot be said what changed.
func (e *Engine) AllAffected(ctx context.Context, why string) (*Impact, error) {
	r, err := e.Status(ctx, Options{})
	if err != nil {
		return nil, err
	}
	impact := &Impact{Everything: why}
	for _, u := range r.Units {
		impact.Units = append(impact.Units, Touch{u.Name(), []string{u.Name()}, true})
	}
	for _, c := range r.Commitments {
		impact.Commitments = append(impact.Commitments, Touch{c.Name, []string{c.Name}, true})
	}
	return impact, nil
}

func (e *Engine) newTracer(ctx context.Context) (*follower, error) {
	s := e.newSession(ctx, Options{})
	w := s.now()
	if err := s.choose(w); err != nil {
		return nil, err
	}
	parallel.Each(len(s.chosen), 8, func(i int) { w.list(s.chosen[i]) })
	return &follower{world: w, changed: map[string][]depgraph.Input{}, found: map[any][]string{}}, nil
}

// supposed returns the changes that editing the addresses would be.
func (f *follower) supposed(addresses []string) ([]Change, error) {
	var changes []Change
	for _, address := range addresses {
		in := f.view.Resolve(address)
		matches, err := f.view.Matches(in)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			return nil, errors.New(f.view.Missing(in) + "\nfor a file that was removed, use --base")
		}
		for _, m := range matches {
			c := Change{Path: m.Name, Kind: depgraph.Changed}
			if m.Selector != "" {
				c.Regions = []depgraph.Reason{{Kind: depgraph.Changed, Input: m.Address()}}
			}
			changes = append(changes, c)
		}
	}
	whole := map[string]bool{}
	for _, c := range changes {
		whole[c.Path] = whole[c.Path] || len(c.Regions) == 0
	}
	f.differs = func(in depgraph.Input) bool {
		return in.Selector == "" || in.Kind.Composite() || !f.reach.files[in.Name] || whole[in.Name] || f.reach.drawnOnBy(in.Name) || f.overlapping(in) != ""
	}
	return changes, nil
}

// overlapping returns the address of a changed region that shares text with an input, or "".
func (f *follower) overlapping(in depgraph.Input) string {
	own, _ := f.Spans(depgraph.Input{Kind: depgraph.Region, Name: in.Name, Selector: in.Selector}) // one that is gone overlaps nothing
	for _, region := range f.changed[in.Name] {
		spans, _ := f.Spans(region)
		if in.Selector == "" || in.Selector == region.Selector || depgraph.Overlap(own, spans) {
			return region.Address()
		}
	}
	return ""
}

// pathTo returns the way from a change to an input, or nil.
func (f *follower) pathTo(in depgraph.Input) []string {
	path, known := f.found[in]
	if known || !f.reach.Has(in) {
		return path
	}
	switch {
	case !f.differs(in):
	case !in.Kind.Composite():
		path = slices.Compact([]string{cmp.Or(f.overlapping(in), in.String()), in.String()})
	default:
		for _, m := range f.Members(in) {
			if m.Input.Kind == depgraph.Fact || m.Input.Kind == depgraph.Entry { // it cannot be digested on its own
				file, selector, _ := strings.Cut(m.Input.Name, "#")
				m.Input = depgraph.Input{Kind: depgraph.File, Name: file}
				if selector != "" {
					m.Input.Kind, m.Input.Selector = depgraph.Region, selector
				}
			}
			if !f.reach.directly(m.Input) {
				continue
			}
			if path = f.pathTo(m.Input); path != nil {
				break
			}
		}
		if i := slices.IndexFunc(f.reach.removed, workspace.Covers(in.Name)); path == nil && i >= 0 {
			path = f.reach.removed[i : i+1]
		}
		if path != nil || f.base != nil || f.reach.throughLink(in) {
			path = append(slices.Clip(path), in.String())
		}
	}
	f.found[in] = path
	return path
}

// pathToAny is pathTo for a list that many units may have in common under a key.
func (f *follower) pathToAny(key any, inputs iter.Seq[depgraph.Input]) []string {
	path, known := f.found[key]
	if known {
		return path
	}
	for in := range inputs {
		if path = f.pathTo(in); path != nil {
			break
		}
	}
	f.found[key] = path
	return path
}

func (d declarations) all(yield func(depgraph.Input) bool) {
	for _, in := range d.inputs {
		if !yield(in.Input) {
			return
		}
	}
	slices.Values(d.outputs)(yield)
}

func inputsOf(observations []depgraph.Observation) iter.Seq[depgraph.Input] {
	return func(yield func(depgraph.Input) bool) {
		for _, o := range observations {
			if !yield(o.Input) {
				return
			}
		}
	}
}

// pathToUnit goes by what a unit declares, then by what it last read or else by what its checker foresees.
func (f *follower) pathToUnit(t *checkRun, u *unit) (path []string, unknown bool) {
	own, _ := t.declareUnit(f.view, u.Unit) // the rest of its entries still count
	if path = f.pathToAny(u, own.all); path != nil {
		return path, false
	}
	if last := newest(t.history(u)); last != nil {
		path = f.pathToAny(last, inputsOf(last.Inputs))
		for i := 0; path == nil && i < len(last.Shared); i++ {
			path = f.pathToAny(last.Shared[i].Digest, inputsOf(last.Shared[i].Observations))
		}
		return path, false
	}
	if foreseer, ok := t.checker.(checkers.Foreseer); ok && !t.unlisted {
		sets, err := foreseer.Foresee(f.ctx, f.world, u.Unit)
		for i := 0; path == nil && i < len(sets); i++ {
			path = f.pathToAny(sets[i], slices.Values(sets[i].Inputs))
		}
		return path, err != nil
	}
	return nil, !t.Hermetic
}

func (f *follower) follow(impact *Impact) {
	touched := map[string][]Touch{}
	for _, t := range f.chosen {
		common := Touch{Path: f.pathToAny(t, t.declareCheck(f.view).all)}
		if f.base != nil && !f.base.defines(t.check) || f.base == nil && f.redefines("checks", t.Name) {
			common.Path = []string{config.FileName}
		}
		for _, producer := range t.producers {
			if made := touched[producer]; common.Path == nil && len(made) > 0 {
				common = made[0]
			}
		}
		for i := range t.units {
			u, touch := &t.units[i], common
			if touch.Path == nil {
				touch.Path, touch.Unknown = f.pathToUnit(t, u)
			}
			if touch.Name = fullName(t.Name, u.Name); touch.Path != nil || touch.Unknown {
				touch.Path = append(slices.Clip(touch.Path), touch.Name)
				touched[t.Name] = append(touched[t.Name], touch)
			}
		}
		if f.removals && (t.Each != "" || t.Use != "") && f.base.defines(t.check) {
			gone, _ := f.unitsGone(t, f.base) // then it had none
			for _, u := range gone {
				name := fullName(t.Name, u.Name)
				touched[t.Name] = append(touched[t.Name], Touch{Name: name, Path: []string{"its removal", name}})
			}
		}
		impact.Units = append(impact.Units, touched[t.Name]...)
	}
	slices.SortFunc(impact.Units, func(a, b Touch) int { return cmp.Compare(a.Name, b.Name) })
	for _, c := range f.config.Commitments {
		touch := Touch{Path: f.pathToAny(c, slices.Values(f.subjects(c)))}
		if f.base != nil && !f.base.commits(c) || f.base == nil && f.redefines("commitments", c.Name) {
			touch.Path = []string{config.FileName}
		}
		for _, backing := range c.Checks {
			for _, unit := range touched[depgraph.ParseRef(backing).Check] {
				ref := depgraph.ParseRef(unit.Name)
				if (touch.Path == nil || touch.Unknown && !unit.Unknown) && backs([]string{backing}, ref.Check, ref.Unit) {
					touch = unit
				}
			}
		}
		if touch.Path != nil {
			impact.Commitments = append(impact.Commitments, Touch{c.Name, append(slices.Clip(touch.Path), c.Name), touch.Unknown})
		}
	}
}

// redefines reports whether the addresses take in a table of the config.
func (f *follower) redefines(table, name string) bool {
	pointer := "/" + table + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
	return f.pathTo(depgraph.Input{Kind: depgraph.Region, Name: config.FileName, Selector: pointer}) != nil
}
