package engine

import (
	"maps"
	"path"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/region"
	"revalidate/internal/workspace"
)

// Reach finds the inputs that some changed files lie behind. It goes by files, and not by regions.
type Reach struct {
	world *world
	// files has the changed paths, and listings the folders that gained or lost an entry by them.
	files, listings map[string]bool
	removed         []string
	known           map[depgraph.Input]bool
}

// Reach returns the reach of some changes.
func (s *Snapshot) Reach(changes []Change) *Reach { return s.world.reach(changes) }

func (w *world) reach(changes []Change) *Reach {
	r := &Reach{world: w, files: map[string]bool{}, listings: map[string]bool{}, known: map[depgraph.Input]bool{}}
	for _, c := range changes {
		if r.files[c.Path] = true; c.Kind == depgraph.Removed {
			r.removed = append(r.removed, c.Path)
		}
		for dir := c.Path; dir != "" && c.Kind != depgraph.Changed; {
			dir, _ = workspace.Split(dir)
			r.listings[dir] = true
		}
	}
	return r
}

// Has reports whether the changes can have altered an input.
func (r *Reach) Has(in depgraph.Input) bool { return r.directly(in) || r.throughLink(in) }

// throughLink reports whether a file, or the folder that a glob begins with, is a changed one under another name.
func (r *Reach) throughLink(in depgraph.Input) bool {
	switch in.Kind {
	case depgraph.File, depgraph.Region:
		physical, inside := r.world.view.Physical(in.Name)
		return inside && physical != in.Name && r.files[physical]
	case depgraph.Glob:
		base := workspace.Base(in.Name)
		physical, inside := r.world.view.Physical(base)
		return inside && physical != base && slices.ContainsFunc(slices.Collect(maps.Keys(r.files)), func(rel string) bool { return workspace.Within(rel, physical) })
	default:
		return false
	}
}

func (r *Reach) directly(in depgraph.Input) bool {
	switch in.Kind {
	case depgraph.Region:
		return r.files[in.Name] || r.drawnOnBy(in.Name)
	case depgraph.File, depgraph.Stat, depgraph.Symbol, depgraph.Fact:
		file, _, _ := strings.Cut(in.Name, "#") // a checker may name a fact by its address
		return r.files[in.Name] || in.Kind == depgraph.Fact && r.files[file]
	case depgraph.Listing:
		return r.listings[in.Name]
	case depgraph.Glob, depgraph.Output, depgraph.Facts:
	default:
		return false
	}
	has, known := r.known[in]
	if !known {
		has = r.mayHave(in) && (slices.ContainsFunc(r.world.Members(in), func(m depgraph.Observation) bool { return r.directly(m.Input) }) || r.lostMember(in))
		r.known[in] = has
	}
	return has
}

// drawnOnBy reports whether the regions of a file take something from a changed one.
func (r *Reach) drawnOnBy(rel string) bool {
	return slices.ContainsFunc(r.world.DrawsOn(rel), func(in depgraph.Input) bool { return r.files[in.Name] })
}

// mayHave spares listing a glob that none of a few changes can be in.
func (r *Reach) mayHave(in depgraph.Input) bool {
	const few = 64
	return in.Kind == depgraph.Facts || len(r.files) > few || in.Selector != "" && region.MayDrawOnFiles(in.Name) ||
		slices.ContainsFunc(slices.Collect(maps.Keys(r.files)), workspace.Covers(in.Name))
}

// lostMember reports whether a removed file may have been a member. Of a checker's own input, only the neighbours of its members can tell.
func (r *Reach) lostMember(in depgraph.Input) bool {
	if in.Kind != depgraph.Facts {
		return slices.ContainsFunc(r.removed, workspace.Covers(in.Name))
	}
	return slices.ContainsFunc(r.removed, func(rel string) bool {
		return slices.ContainsFunc(r.world.Members(in), func(m depgraph.Observation) bool {
			return path.Dir(m.Input.Name) == path.Dir(rel) && path.Ext(m.Input.Name) == path.Ext(rel)
		})
	})
}
