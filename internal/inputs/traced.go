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
	// Reads lie in the workspace or in git's state, and Outside beyond both.
	Reads, Outside []Read
	// Left are the paths that the check looked at and then changed itself. They count as it left them.
	Left []Read
	// Replaced lists those of its own files whose whole content it wrote.
	Replaced []string
	// Opened holds the files that it opened to read or run. WrittenOnce holds those that it wrote
	// at most once, which therefore never held anything else if they end as they began.
	Opened, WrittenOnce map[string]bool

	// PicksFiles says that it looked at some of the files that it listed and passed over others, as a linter does and a search does not.
	PicksFiles bool

	// Announced says that it came from a runner's own recorder, and not from the tracer.
	Announced bool

	// own holds the paths that the check wrote before it read them. The value is true for a whole folder that it made.
	own map[string]bool
	// caches has the folders that are its tools' caches.
	caches map[string]bool
	// links says where each link that it passed through leads. A trace has
	// physical paths, while the config may name the same files through a link.
	links map[string]string
	// byPath has the Reads, once they are asked for in that way.
	byPath map[string][]Read
}

// Read is an input with the access that showed it.
type Read struct {
	depgraph.Input
	Access *trace.Access
}

// usesContent are the ways to look at a file that depend on its bytes.
const usesContent = trace.Read | trace.Exec

// FromTrace interprets the trace of a script. isOutput tells the paths that are the check's own whatever it did with them.
func FromTrace(view *workspace.View, script string, accesses []trace.Access, isOutput func(rel string) bool) *Traced {
	t := &Traced{own: map[string]bool{}, caches: map[string]bool{}, Opened: map[string]bool{}, WrittenOnce: map[string]bool{}, links: map[string]string{}}
	if len(accesses) == 0 {
		return t
	}
	places := placesOf(view, script)
	caches := findCaches(view, accesses, places)
	for dir := range caches {
		if rel, inside := view.Relative(dir); inside {
			t.caches[rel] = true
		}
	}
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
		case inside && isOutput(rel):
			t.markOwn(rel, a)
		case inside && within(caches, a.Path) && (caches[a.Path] || view.Ignored(rel, false)):
			if a.Replaced && !a.Removed {
				now, _ := stamp.Of(a.Path)
				t.addProduct(rel, a, now)
			}
		case inside && t.isOwn(view, rel, a):
			t.addOwn(view, rel, a)
		case inside:
			t.addRead(rel, a)
			fallthrough
		default:
			mayBePrograms = append(mayBePrograms, a)
		}
	}
	data := t.addPrograms(view, places, mayBePrograms)
	t.addOutside(places, slices.DeleteFunc(data, func(a *trace.Access) bool { return within(caches, a.Path) }), accesses)
	for _, r := range t.Reads {
		if r.Access.First.Kind == stamp.Link && r.Kind == depgraph.Stat {
			if target, inside := view.Physical(r.Name); inside {
				t.links[r.Name] = target
			}
		}
	}
	t.PicksFiles = t.picksFiles(view)
	return t
}

func (t *Traced) picksFiles(view *workspace.View) bool {
	const several = 3 // a script and what it sources say nothing
	looked := map[string]bool{}
	for _, r := range t.Reads {
		looked[r.Name] = true
	}
	picked, passedOver := 0, false
	for _, r := range t.Reads {
		for _, e := range r.Access.Entries {
			switch rel := workspace.Join(r.Name, e.Name); {
			case e.Kind != stamp.File:
			case looked[rel]:
				picked++
			case !passedOver:
				passedOver = !t.Owns(rel) && !view.Ignored(rel, false)
			}
		}
	}
	return picked >= several && passedOver
}

// isOwn reports whether the check put there what is now at rel. Accesses are sorted, so the folders above rel have been seen.
func (t *Traced) isOwn(view *workspace.View, rel string, a *trace.Access) bool {
	if a.Changed&trace.Write == 0 {
		// A file in a folder that was renamed into place has no write of its own.
		return a.First.Kind != stamp.Absent && t.inMadeFolder(rel)
	}
	if a.First.Kind != stamp.File || a.Looked&usesContent == 0 || t.inMadeFolder(rel) {
		return true
	}
	// It read a file that it might then write to. If it did write, an ignored
	// file is its state, and any other a source that it rewrote.
	now, _ := stamp.Of(a.Path)
	return now.Sum != a.First.Sum && view.Ignored(rel, false)
}

// markOwn notes a path that the check wrote, and returns its stamp.
func (t *Traced) markOwn(rel string, a *trace.Access) stamp.Stamp {
	now, _ := stamp.Of(a.Path)
	t.own[rel] = now.Kind == stamp.Folder && a.Looked&trace.Read == 0
	return now
}

func (t *Traced) addProduct(rel string, a *trace.Access, now stamp.Stamp) {
	if now.Kind == stamp.File && (a.Replaced || a.Changed == 0) {
		t.Replaced = append(t.Replaced, rel)
	}
}

// addOwn notes a path that the check wrote. What others put there later can still matter to it.
func (t *Traced) addOwn(view *workspace.View, rel string, a *trace.Access) {
	now := t.markOwn(rel, a)
	t.addProduct(rel, a, now)
	dir, name := workspace.Split(rel)
	_, wroteFolder := t.own[dir]
	switch {
	case a.Looked == 0 || a.Changed == 0:
		return
	case t.own[rel] && a.Looked&trace.List != 0:
		t.Reads = append(t.Reads, Read{depgraph.Input{Kind: depgraph.Listing, Name: rel}, a})
		return
	case a.Removed:
		// It may have needed the name to be free, or the folder to be empty.
		if wroteFolder && !t.own[dir] || view.Ignored(rel, false) && (a.First.Kind != stamp.Absent || isMadeUp(name)) {
			return
		}
	case a.First.Kind != stamp.Absent && (a.Looked&usesContent == 0 || now.Kind != stamp.File):
		return
	}
	t.Left = append(t.Left, Read{depgraph.Input{Kind: depgraph.Stat, Name: rel}, a})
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
	t.Reads = append(t.Reads, Read{depgraph.Input{Kind: kind, Name: rel}.WithPermissions(), a})
}

// Narrow returns the part of the trace that keep chooses. keep returns the kind that a path is to count as, or 0.
// If any paths are given, the part has no others.
func (t *Traced) Narrow(keep func(rel string, kind depgraph.Kind) depgraph.Kind, among ...string) *Traced {
	reads := t.Reads
	if len(among) > 0 {
		reads = t.readsOf(among)
	}
	part := *t
	part.Reads = nil
	for _, r := range reads {
		if r.Kind != depgraph.Git {
			r.Input = depgraph.Input{Kind: keep(r.Name, r.Kind), Name: r.Name}.WithPermissions()
		}
		// Neither the root nor a folder that the process made has to be there beforehand.
		if r.Kind != 0 && (r.Kind != depgraph.Stat || r.Name != "" && !t.own[r.Name]) {
			part.Reads = append(part.Reads, r)
		}
	}
	dropped := func(rel string) bool { return keep(rel, depgraph.File) == 0 }
	part.Replaced = slices.DeleteFunc(slices.Clone(t.Replaced), dropped)
	part.Left = slices.DeleteFunc(slices.Clone(t.Left), func(r Read) bool { return r.Kind == depgraph.Stat && dropped(r.Name) })
	return &part
}

func (t *Traced) readsOf(paths []string) (reads []Read) {
	if t.byPath == nil {
		t.byPath = map[string][]Read{}
		for _, r := range t.Reads {
			if r.Kind != depgraph.Git {
				t.byPath[r.Name] = append(t.byPath[r.Name], r)
			}
		}
	}
	for _, rel := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		reads = append(reads, t.byPath[rel]...)
	}
	return reads
}

// InCache reports whether a path lies in the cache of one of the check's tools.
func (t *Traced) InCache(rel string) bool { return within(t.caches, rel) }

// MadeFolder reports whether the check made the folder at rel.
func (t *Traced) MadeFolder(rel string) bool { return t.own[rel] }

// Owns reports whether the check wrote a path before it read it, made a folder above it, or keeps a cache there.
func (t *Traced) Owns(rel string) bool {
	_, own := t.own[rel]
	return own || t.inMadeFolder(rel) || t.InCache(rel)
}

func (t *Traced) inMadeFolder(rel string) bool {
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
