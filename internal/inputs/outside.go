package inputs

import (
	"path/filepath"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// outsideTrace works out the inputs among the paths outside the workspace that are neither programs nor in a cache.
type outsideTrace struct {
	*places
	// written has, for each folder, the names that the process wrote in it, and opened the folders where it read a file that it did not write.
	written map[string][]string
	opened  map[string]bool
	// scratch has the folders of scratch space in which it wrote, and made those that it made.
	scratch, made map[string]bool
	// searched has the relative paths that it looked for both in the workspace and in the folder above.
	searched map[string]bool
	// listsUpwards says that it listed every folder above the workspace, as some tools do to find their config.
	listsUpwards bool
}

// addOutside adds the inputs for some accesses, which are sorted. all are those of the whole trace.
func (t *Traced) addOutside(p *places, accesses []*trace.Access, all []trace.Access) {
	o := outsideTrace{places: p, written: map[string][]string{}, opened: map[string]bool{}, scratch: map[string]bool{}, made: map[string]bool{}, searched: map[string]bool{}}
	for _, a := range accesses {
		o.note(a, all)
	}
	for rel := range o.searched {
		t.Outside = append(t.Outside, Read{depgraph.Input{Kind: depgraph.Outside, Name: rel, Qualifier: depgraph.Above{}}, &trace.Access{}})
	}
	for _, a := range accesses {
		in, counts := o.inputFor(a)
		if !counts {
			continue
		}
		for _, in.Name = range o.namesOf(a, in) {
			if a.Changed&trace.Write != 0 && in.Kind == depgraph.Outside {
				t.Left = append(t.Left, Read{in, a})
			} else {
				t.Outside = append(t.Outside, Read{in, a})
			}
		}
	}
}

func (o *outsideTrace) note(a *trace.Access, all []trace.Access) {
	dir := filepath.Dir(a.Path)
	switch {
	case a.Changed&trace.Write != 0:
		o.written[dir] = append(o.written[dir], filepath.Base(a.Path))
		if !o.isShared(dir) && o.isScratchSpace(dir) {
			o.scratch[dir] = true
		}
		if a.First.Kind == stamp.Absent && (a.Removed || o.isScratchSpace(a.Path)) {
			o.made[a.Path] = true
		}
	case a.First.Kind == stamp.File && a.Looked&usesContent != 0:
		o.opened[dir] = true
	case a.Path == "/" && a.Looked&trace.List != 0:
		o.listsUpwards = true
	}
	if rel, ok := strings.CutPrefix(a.Path, strings.TrimSuffix(filepath.Dir(o.root), "/")+"/"); ok && a.Changed == 0 {
		if accessTo(all, o.root+"/"+rel) != nil {
			o.searched[rel] = true
		}
	}
}

// inputFor returns the input for an access, without its name, and whether there is one.
func (o *outsideTrace) inputFor(a *trace.Access) (in depgraph.Input, counts bool) {
	in.Kind = depgraph.Outside
	switch dir := filepath.Dir(a.Path); {
	case a.Looked == 0, within(o.made, dir), isNetworkSetting(a.Path):
		return in, false
	case a.Changed&trace.Write != 0 && o.isScratchSpace(a.Path) && !wasOnlyRead(a):
		// A lock with a fixed name has to be free.
		return in, a.Removed && a.First.Kind == stamp.Absent && !isMadeUp(filepath.Base(a.Path))
	case a.Changed&trace.Write != 0 && a.First.Kind != stamp.Folder:
		// A file that it only adds to or overwrites, such as a log, may hold anything.
		return in, a.Looked&usesContent != 0 || a.Removed || a.First.Kind == stamp.Absent && a.Replaced
	case a.Looked&usesContent != 0 && a.First.Kind == stamp.File:
		return in, true
	case a.First.Kind != stamp.Absent && !o.opened[a.Path] && (o.scratch[a.Path] || within(o.scratch, a.Path) && !strings.HasPrefix(a.Path, o.home+"/.")):
		return in, false // it looks around among what its earlier runs left
	case a.First.Kind == stamp.Link:
		in.Qualifier = depgraph.LinkTarget{}
		return in, true
	case a.First.Kind != stamp.Folder:
		return in, true
	case a.Looked&trace.List == 0 || o.temporary[a.Path]:
		return in, !o.isAboveRoot(a.Path)
	}
	in.Kind = depgraph.OutsideListing
	if o.listsUpwards && o.isAboveRoot(a.Path) {
		return in.With(depgraph.ExcludeFolders, ""), !o.isShared(a.Path)
	}
	return in.With(depgraph.ExcludePath, o.written[a.Path]...), true
}

// namesOf is [places.names], less what another input says already or what would only tie the receipt to this checkout.
func (o *outsideTrace) namesOf(a *trace.Access, in depgraph.Input) []string {
	names := o.names(a)
	if in.Kind == depgraph.OutsideListing && o.listsUpwards && o.isAboveRoot(a.Path) {
		return names[:1]
	}
	for dir := o.root; dir != "/" && a.First.Kind == stamp.Absent && len(o.searched) > 0; {
		dir = filepath.Dir(dir)
		// What is in the home folder may have been meant as such.
		if rel, ok := strings.CutPrefix(a.Path, strings.TrimSuffix(dir, "/")+"/"); ok && o.searched[rel] && dir != o.home {
			return nil
		}
	}
	return names
}

// wasOnlyRead reports whether a file that was opened to be written too is as it was, as a database is after a query. An empty one is a lock.
func wasOnlyRead(a *trace.Access) bool {
	now, _ := stamp.Of(a.Path)
	return a.Looked&usesContent != 0 && a.First.Size > 0 && now.Sum == a.First.Sum
}

// isNetworkSetting reports whether a file says how to reach the network. Each container has its own.
func isNetworkSetting(abs string) bool {
	return abs == "/etc/hosts" || abs == "/etc/hostname" || abs == "/etc/resolv.conf" || workspace.Within(abs, "/run/systemd/resolve")
}

// isMadeUp reports whether a name has a random part, as one from mktemp does: six letters
// or digits in a row, with a digit or a capital after the first. No other file will take such a name.
func isMadeUp(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' })
	return slices.ContainsFunc(words, func(word string) bool {
		return len(word) >= 6 && strings.ContainsFunc(word[1:], func(r rune) bool { return r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' })
	})
}
