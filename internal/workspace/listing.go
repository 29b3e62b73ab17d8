package workspace

import (
	"revalidate/depgraph"
	"revalidate/internal/stamp"
)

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
	for _, n := range names {
		isFolder := n.Kind == stamp.Folder
		if v.hidden(in.Name, n.Name) || f.excludes(in.Name, n.Name) ||
			!all && s.rules.Ignores(in.Name, n.Name, isFolder) && (isFolder || !f.includesIgnored(n.Name)) {
			continue
		}
		parts = append(parts, member(Join(in.Name, n.Name), n.Kind))
	}
	return expansionOf(parts)
}

// ListingIncludes reports whether an entry of this name would show in a listing.
func (v *View) ListingIncludes(in depgraph.Input, name string, isFolder bool) bool {
	f := filterOf(in)
	return v.allIgnored(in.Name) || !v.Ignored(Join(in.Name, name), isFolder) || !isFolder && f.includesIgnored(name)
}
