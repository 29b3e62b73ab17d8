package inputs

import (
	"slices"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// Traced is what a trace means: which of its paths are inputs, and which the check wrote itself.
type Traced struct {
	// Reads lie in the workspace or in git's state, and Programs outside both.
	Reads, Programs []Read
	// Created lists the files that the check looked for, did not find, and then wrote.
	Created []string
	// Replaced lists those of its own files whose whole content it wrote.
	Replaced []string
	// Opened holds the files that it opened to read or run. WrittenOnce holds those that it wrote
	// at most once, which therefore never held anything else if they end as they began.
	Opened, WrittenOnce map[string]bool

	// own holds the paths that the check wrote before it read them. The value is true for a whole folder that it made.
	own map[string]bool
	// links says where each link that it passed through leads. A trace has
	// physical paths, while the config may name the same files through a link.
	links map[string]string
}

// Read is an input with the access that showed it.
type Read struct {
	depgraph.Input
	Access *trace.Access
}

// usesContent are the ways to look at a file that depend on its bytes.
const usesContent = trace.Read | trace.Exec

// FromTrace interprets the trace of a check. isOutput tells the paths that are the check's own whatever it did with them.
func FromTrace(view *workspace.View, accesses []trace.Access, isOutput func(rel string) bool) *Traced {
	return interpret(view, accesses, isOutput, false)
}

// FromToolTrace interprets the trace of a command of `tools`. All that it looked at outside the workspace counts.
func FromToolTrace(view *workspace.View, accesses []trace.Access) *Traced {
	return interpret(view, accesses, func(string) bool { return false }, true)
}

func interpret(view *workspace.View, accesses []trace.Access, isOutput func(rel string) bool, allOutside bool) *Traced {
	t := &Traced{own: map[string]bool{}, Opened: map[string]bool{}, WrittenOnce: map[string]bool{}, links: map[string]string{}}
	var mayBePrograms []*trace.Access
	for i := range accesses {
		a := &accesses[i]
		rel, inside := view.Relative(a.Path)
		if inside && a.Changed != 0 && a.Writes <= 1 && !a.ChangedByOthers {
			t.WrittenOnce[rel] = true
		}
		switch in, matters, inGit := view.GitInput(a.Path, a.Looked&trace.List != 0); {
		case inGit:
			if matters && a.Looked != 0 && (a.Changed&trace.Write == 0 || a.First.Kind == stamp.File && a.Looked&usesContent != 0) {
				t.Reads = append(t.Reads, Read{in, a})
			}
		case inside && view.InStore(rel):
		case inside && (isOutput(rel) || t.writtenFirst(view, rel, a)):
			t.addOwn(view, rel, a, isOutput(rel))
		case inside:
			t.addRead(rel, a)
			fallthrough
		default:
			mayBePrograms = append(mayBePrograms, a)
		}
	}
	t.Programs = programs(view, mayBePrograms, allOutside)
	for _, r := range t.Reads {
		if r.Access.First.Kind == stamp.Link && r.Kind == depgraph.Stat {
			if target, inside := view.Physical(r.Name); inside {
				t.links[r.Name] = target
			}
		}
	}
	return t
}

// writtenFirst reports whether what the check found at rel did not matter, since
// the check put it there. Accesses are sorted, so the folders above rel have been seen.
func (t *Traced) writtenFirst(view *workspace.View, rel string, a *trace.Access) bool {
	for dir, _ := workspace.Split(rel); dir != "" && len(t.own) > 0; dir, _ = workspace.Split(dir) {
		if t.own[dir] && (a.First.Kind != stamp.Absent || view.Ignored(dir, true)) {
			return true
		}
	}
	if a.Changed&trace.Write == 0 {
		return false
	}
	if a.First.Kind != stamp.File || a.Looked&usesContent == 0 {
		return true
	}
	// It read a file that it might then write to. If it did write, an ignored
	// file is its cache, and any other a source that it rewrote.
	now, _ := stamp.Of(a.Path)
	return now.Sum != a.First.Sum && view.Ignored(rel, false)
}

// addOwn notes a path that the check wrote. What others put there later can still matter to it.
func (t *Traced) addOwn(view *workspace.View, rel string, a *trace.Access, isOutput bool) {
	now, _ := stamp.Of(a.Path)
	if t.own[rel] = now.Kind == stamp.Folder && a.Looked&trace.Read == 0; isOutput {
		return
	}
	// A file in a folder that was renamed into place has no write of its own.
	if now.Kind == stamp.File && (a.Replaced || a.Changed == 0) {
		t.Replaced = append(t.Replaced, rel)
	}
	switch dir, _ := workspace.Split(rel); {
	case t.own[rel] && a.Looked&trace.List != 0:
		t.Reads = append(t.Reads, Read{depgraph.Input{Kind: depgraph.Listing, Name: rel}, a})
	case now.Kind == stamp.File && a.First.Kind == stamp.Absent && a.Looked != 0 && !view.Ignored(dir, true):
		t.Created = append(t.Created, rel) // a golden file, say, which the next run would read
	}
}

func (t *Traced) addRead(rel string, a *trace.Access) {
	kind := depgraph.Stat
	switch {
	case a.Looked == 0:
		return
	case a.First.Kind == stamp.Folder && a.Looked&trace.List != 0:
		kind = depgraph.Listing
	case rel == "":
		return
	case a.First.Kind == stamp.File && a.Looked&usesContent != 0:
		kind, t.Opened[rel] = depgraph.File, true
	}
	t.Reads = append(t.Reads, Read{depgraph.Input{Kind: kind, Name: rel}, a})
}

// Narrow returns the part of the trace that keep chooses. keep returns the kind that a path is to count as, or 0.
func (t *Traced) Narrow(keep func(rel string, kind depgraph.Kind) depgraph.Kind) *Traced {
	part := *t
	part.Reads = nil
	for _, r := range t.Reads {
		if r.Kind != depgraph.Git {
			r.Kind = keep(r.Name, r.Kind)
		}
		// Neither the root nor a folder that the process made has to be there beforehand.
		if r.Kind != 0 && (r.Kind != depgraph.Stat || r.Name != "" && !t.own[r.Name]) {
			part.Reads = append(part.Reads, r)
		}
	}
	dropped := func(rel string) bool { return keep(rel, depgraph.File) == 0 }
	part.Created, part.Replaced = slices.DeleteFunc(slices.Clone(t.Created), dropped), slices.DeleteFunc(slices.Clone(t.Replaced), dropped)
	return &part
}

// MadeFolder reports whether the check made the folder at rel.
func (t *Traced) MadeFolder(rel string) bool { return t.own[rel] }

// Owns reports whether the check wrote a path before it read it, or made a folder above it.
func (t *Traced) Owns(rel string) bool {
	if _, own := t.own[rel]; own {
		return true
	}
	for dir, _ := workspace.Split(rel); dir != ""; dir, _ = workspace.Split(dir) {
		if t.own[dir] {
			return true
		}
	}
	return false
}

// AnyName reports whether a test holds for a path, or for its name through one of the links that the check used.
func (t *Traced) AnyName(rel string, test func(string) bool) bool {
	for link, target := range t.links {
		if target != "" && workspace.Within(rel, target) && test(link+rel[len(target):]) {
			return true
		}
	}
	return test(rel)
}

// LinksToOpened reports whether rel is a link to a file that the check opened.
func (t *Traced) LinksToOpened(rel string) bool {
	target, isLink := t.links[rel]
	return isLink && t.Opened[target]
}
