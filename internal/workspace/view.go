package workspace

import (
	"fmt"
	"sync"
	"sync/atomic"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
)

// View is the workspace as it stands at the view's creation or later. It is safe for concurrent use.
type View struct {
	*Workspace
	since   uint32
	scopes  sync.Map // folder to scope
	git     sync.Map // folder to repository
	onPath  sync.Map // name to path
	digests sync.Map // depgraph.Input to func() (depgraph.Digest, error)
	tracked *trackedFiles
	// fromDaemon holds the digests that the daemon returned.
	fromDaemon daemonDigests
	// unwatched is non-nil only in the daemon's views, which rely on file system events. It becomes
	// true when the view uses something that raises no events, and so has to be checked on disk.
	unwatched *atomic.Bool
}

// View returns a view that sees every change made before the call.
func (w *Workspace) View() *View {
	return &View{Workspace: w, since: w.epoch.Add(1), tracked: new(trackedFiles)}
}

// After returns a view that stats only the given paths again, and keeps everything else that was read
// since v was made. It reports whether any of the paths lies in a folder that had been listed.
func (v *View) After(changed []string) (next *View, looked bool) {
	for _, rel := range changed {
		looked = v.invalidate(rel) || looked
	}
	return &View{Workspace: v.Workspace, since: v.since, tracked: new(trackedFiles)}, looked || v.daemonListed(changed)
}

// Stamped is an observation with the stamp of its file. The stamp reveals an edit even if that was undone.
type Stamped struct {
	depgraph.Observation
	Sum     uint64
	Changed stamp.Time
}

// Expansion is an input's digest with the parts that it was made from: the
// members of a composite input, or else the input itself.
type Expansion struct {
	Digest depgraph.Digest
	Parts  []Stamped
}

// Members returns the parts without their stamps.
func (s Expansion) Members() []depgraph.Observation {
	members := make([]depgraph.Observation, len(s.Parts))
	for i, r := range s.Parts {
		members[i] = r.Observation
	}
	return members
}

// Digest returns the digest of an input that lies on disk or in the environment.
func (v *View) Digest(in depgraph.Input) (depgraph.Digest, error) {
	if v.HasDaemon() {
		if d, ok := v.fromDaemon.get(in); ok {
			return d, nil
		}
	}
	switch in.Kind {
	case depgraph.File, depgraph.Stat, depgraph.Region, depgraph.Env:
		r, err := v.Read(in)
		return r.Digest, err
	}
	once, known := v.digests.Load(in)
	if !known {
		once, _ = v.digests.LoadOrStore(in, sync.OnceValues(func() (depgraph.Digest, error) {
			if (in.Kind == depgraph.Glob || in.Kind == depgraph.Output) && in.Selector == "" {
				found, err := v.glob(in)
				return sumMatches(found), err
			}
			s, err := v.Expand(in)
			return s.Digest, err
		}))
	}
	return once.(func() (depgraph.Digest, error))()
}

// Expand returns an input's digest and what it was made from, both from one pass over the files.
func (v *View) Expand(in depgraph.Input) (Expansion, error) {
	switch in.Kind {
	case depgraph.Glob, depgraph.Output:
		return v.expandGlob(in)
	case depgraph.Listing:
		return v.expandListing(in)
	case depgraph.Variables:
		return v.variables(in), nil
	}
	r, err := v.Read(in)
	return Expansion{r.Digest, []Stamped{r}}, err
}

// Read returns the digest and stamp of an input that is not composite.
func (v *View) Read(in depgraph.Input) (Stamped, error) {
	var e entry
	var err error
	if v.commit != nil && (in.Kind.ByPathOutside() || in.Kind == depgraph.Git || in.Kind == depgraph.Env) {
		e, err = v.commit.read(in)
		return e.stamped(in), err
	}
	switch in.Kind {
	case depgraph.File, depgraph.Stat:
		if e, err = v.file(in.Name); in.Qualifier == (depgraph.Permissions{}) {
			e.addPermissions()
		} else if in.Qualifier == (depgraph.Presence{}) && !e.digest.Absent() {
			e.digest = kindDigest(e.kind)
		}
	case depgraph.Outside, depgraph.OutsideListing:
		e, err = v.outside(in)
	case depgraph.Region:
		var p Place
		p, e, err = v.place(in.Name, in.Selector)
		e.digest = p.digestOf(in)
	case depgraph.Program:
		switch in.Qualifier.(type) {
		case depgraph.LinkTarget:
			e, err = linkOutside(v.programPath(in.Name))
		case depgraph.Location:
			e.digest = v.location(in.Name)
		default:
			e, err = v.program(in.Name)
		}
	case depgraph.Git:
		e, err = v.gitState(in)
	case depgraph.Env:
		e.digest = v.variable(in.Name)
	default:
		err = fmt.Errorf("%s is of a kind that this version does not know", in)
	}
	if written, ok := in.Qualifier.(depgraph.Written); ok && written.Content == e.digest {
		e = entry{}
	}
	return e.stamped(in), err
}

// expansionOf digests a list of parts.
func expansionOf(parts []Stamped) Expansion {
	s := Expansion{Parts: parts}
	if len(parts) > 0 {
		s.Digest = depgraph.NewManifest(s.Members()).Digest
	}
	return s
}

// markUnwatched records, in a view of the daemon's, that it used something that raises no events.
func (v *View) markUnwatched() {
	if v.unwatched != nil {
		v.unwatched.Store(true)
	}
}

// Name is an entry of a folder.
type Name struct {
	Name string
	Kind stamp.Kind
}

func (v *View) expandListing(in depgraph.Input) (Expansion, error) {
	l, err := v.list(in.Name)
	if err != nil || !l.exists {
		return Expansion{}, err
	}
	names := make([]Name, len(l.entries))
	for i := range l.entries {
		names[i] = Name{l.entries[i].name, l.entries[i].kind}
	}
	return v.ExpandNames(in, names), nil
}

// ExpandNames returns what a Listing would be if its folder held these names.
func (v *View) ExpandNames(in depgraph.Input, names []Name) Expansion {
	f, all, s := filterOf(in), v.allIgnored(in.Name), v.scope(in.Name)
	member := func(rel string, kind stamp.Kind) Stamped {
		return entry{digest: kindDigest(kind)}.stamped(depgraph.Input{Kind: depgraph.Entry, Name: rel})
	}
	// The folder is its own first member, so an empty one differs from one that is gone.
	parts := []Stamped{member(in.Name, stamp.Folder)}
	if f.permissions && in.Name != "" {
		self, _ := v.file(in.Name) // it has been listed
		self.digest = kindDigest(stamp.Folder)
		self.addPermissions()
		parts[0].Digest = self.digest
	}
	for _, n := range names {
		isFolder := n.Kind == stamp.Folder
		if v.hidden(in.Name, n.Name) || f.excludes(in.Name, n.Name) || !f.keeps(n.Name, isFolder, !all && v.ignores(s, in.Name, n.Name, isFolder)) ||
			f.noCaches && isFolder && v.isCache(Join(in.Name, n.Name)) {
			continue
		}
		parts = append(parts, member(Join(in.Name, n.Name), n.Kind))
	}
	return expansionOf(parts)
}
