package workspace

import (
	"cmp"
	"path"
	"slices"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/parallel"
	"revalidate/internal/region"
	"revalidate/internal/stamp"
)

// Changes lists how a view of the disk differs from the commit, sorted by path.
// An ignored file counts as absent, and one that a sparse checkout leaves out as unchanged.
func (c *Commit) Changes(now *View) []depgraph.Change {
	d := &diff{before: c.View, after: now}
	d.visit("", true, true)
	d.changes = slices.DeleteFunc(d.changes, func(change depgraph.Change) bool {
		return change.Kind == depgraph.Removed && c.repo.Setting("core.sparseCheckout", false) && c.DiffersOnlyByCheckout(change.Path, now)
	})
	slices.SortFunc(d.changes, func(a, b depgraph.Change) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind))
	})
	parallel.Each(len(d.changes), 4, func(i int) {
		if change := &d.changes[i]; change.Kind == depgraph.Changed {
			change.Regions = d.regions(change.Path)
		}
	})
	return d.changes
}

type diff struct {
	before, after *View

	mu      sync.Mutex
	changes []depgraph.Change
}

func (d *diff) add(rel string, kind depgraph.ReasonKind) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changes = append(d.changes, depgraph.Change{Path: rel, Kind: kind})
}

// visit compares a folder, which may be a folder on one side only. It follows no link.
func (d *diff) visit(dir string, was, is bool) {
	var before, after listing
	var errs [2]error
	if was {
		before, errs[0] = d.before.list(dir)
	}
	if is {
		after, errs[1] = d.after.list(dir)
	}
	if cmp.Or(errs[:]...) != nil {
		d.add(dir, depgraph.Changed)
		return
	}
	type branch struct {
		name    string
		was, is bool
	}
	var below []branch
	var old, current []int // the places of what is a file on both sides
	for i, n := 0, 0; i < len(before.entries) || n < len(after.entries); {
		var name string
		var from, to stamp.Kind
		if i < len(before.entries) && (n == len(after.entries) || before.entries[i].name <= after.entries[n].name) {
			name, from, i = before.entries[i].name, before.entries[i].kind, i+1
		}
		if n < len(after.entries) && (name == "" || after.entries[n].name == name) {
			name, to, n = after.entries[n].name, after.entries[n].kind, n+1
		}
		if d.after.hidden(dir, name) {
			continue
		}
		if to != stamp.Absent && d.after.Ignored(Join(dir, name), to == stamp.Folder) {
			to = stamp.Absent
		}
		switch wasFile, isFile := from == stamp.File || from == stamp.Link, to == stamp.File || to == stamp.Link; {
		case wasFile && isFile:
			old, current = append(old, i-1), append(current, n-1)
		case wasFile:
			d.add(Join(dir, name), depgraph.Removed)
		case isFile:
			d.add(Join(dir, name), depgraph.Added)
		}
		if from == stamp.Folder || to == stamp.Folder {
			below = append(below, branch{name, from == stamp.Folder, to == stamp.Folder})
		}
	}
	if len(old) > 0 {
		d.compare(before, after, old, current)
	}
	parallel.Each(len(below), 1, func(i int) { d.visit(Join(dir, below[i].name), below[i].was, below[i].is) })
}

func (d *diff) compare(before, after listing, old, current []int) {
	is, isErr := d.after.files(after, current)
	was, wasErr := d.before.files(before, old)
	switch {
	case isErr == nil && wasErr == nil && len(is) == len(was):
		for i := range was {
			if was[i].digest != is[i].digest {
				d.add(Join(before.path, was[i].name), depgraph.Changed)
			}
		}
	case len(old) == 1:
		d.add(Join(before.path, before.entries[old[0]].name), depgraph.Changed)
	default:
		for i := range old {
			d.compare(before, after, old[i:i+1], current[i:i+1])
		}
	}
}

func (d *diff) regions(rel string) []depgraph.Reason {
	if region.Costly(rel) {
		return nil
	}
	before, err := d.before.regionsOf(rel, "*", false)
	if err != nil {
		return nil
	}
	after, err := d.after.regionsOf(rel, "*", false)
	isNamed := func(r Stamped) bool { return r.Input.Selector != ":own" }
	// A file of no known format is one piece, which says no more than its name.
	if err != nil || len(before) <= 1 && len(after) <= 1 && !slices.ContainsFunc(slices.Concat(before, after), isNamed) {
		return nil
	}
	return depgraph.Compare(Expansion{Parts: before}.Members(), Expansion{Parts: after}.Members())
}

// Untracked returns the files on disk that git neither tracks nor ignores, or none if git cannot say.
func (c *Commit) Untracked() map[string]bool {
	files := map[string]bool{}
	listed, _ := c.repo.Paths("ls-files", "--others", "--exclude-standard", "-z")
	for _, fromTop := range listed {
		if rel, inside := c.Rel(fromTop); inside {
			files[rel] = true
		}
	}
	return files
}

// Removed returns the path from the repository's top of a file of this name that the commit has and the disk lacks, or "".
func (c *Commit) Removed(name string) string {
	listed, _ := c.repo.Paths("ls-tree", "-r", "-z", "--name-only", c.ID) // the commit has been read
	for _, fromTop := range listed {
		if path.Base(fromTop) == name && !pathExists(c.absolute(fromTop)) && !c.repo.Staged()[fromTop].Skipped {
			return fromTop
		}
	}
	return ""
}

// Above returns the path from the repository's top of the nearest file of this name that the commit has above the workspace, or "".
func (c *Commit) Above(name string) string {
	for dir := c.repo.Prefix; dir != ""; {
		dir, _ = Split(dir)
		if file, _ := c.locate(c.top, Join(dir, name), false); file.kind != stamp.Absent { // what cannot be reached is not there
			return Join(dir, name)
		}
	}
	return ""
}

// IgnoredByGit returns those of some files that are untracked, and that git ignores by any of its rules.
func (c *Commit) IgnoredByGit(files []string) map[string]bool {
	const perCommand = 200
	ignored := map[string]bool{}
	for some := range slices.Chunk(files, perCommand) {
		args := []string{"ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--"}
		for _, rel := range some {
			args = append(args, Join(c.repo.Prefix, rel))
		}
		listed, _ := c.repo.Paths(args...) // if git cannot say, none are
		for _, fromTop := range listed {
			rel, _ := c.Rel(fromTop)
			ignored[rel] = true
		}
	}
	return ignored
}
