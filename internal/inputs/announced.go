package inputs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// FromAnnounced interprets the paths that a test runner's own recorder saw, on any system. A recorder does not say who changed
// a file, so one that has changed since start is taken for the run's own. The caller guards the workspace against other changes.
func FromAnnounced(view *workspace.View, accesses []trace.Access, start stamp.Time, isOutput func(rel string) bool) *Traced {
	t := &Traced{Announced: true, PicksFiles: true, Opened: map[string]bool{}}
	temporary := []string{filepath.Clean(os.TempDir()), physical(os.TempDir()), "/tmp"}
	for _, a := range accesses {
		if a.First, _ = stamp.Of(a.Path); a.First.Kind == stamp.Special || a.First.Kind != stamp.Folder && a.First.Changed.Latest() >= start {
			continue
		}
		rel, inside := view.Relative(a.Path)
		switch in, matters, inGit := view.GitInput(a.Path, a.Looked&trace.List != 0); {
		case inGit && matters:
			t.Reads = append(t.Reads, Read{in, &a})
		case inGit, inside && (view.InStore(rel) || isOutput(rel)):
		case inside:
			t.addAnnounced(rel, &a)
		default:
			t.addAnnouncedOutside(view, &a, start, temporary)
		}
	}
	return t
}

func (t *Traced) addAnnounced(rel string, a *trace.Access) {
	if a.Looked&trace.List != 0 {
		entries, _ := os.ReadDir(a.Path) // the listing is verified later, with any error
		for _, e := range entries {
			a.Entries = append(a.Entries, trace.Entry{Name: e.Name(), Kind: stamp.KindOf(e.Type())})
		}
		a.First, _ = stamp.Follow(a.Path)
	}
	t.addRead(rel, a)
}

func (t *Traced) addAnnouncedOutside(view *workspace.View, a *trace.Access, start stamp.Time, temporary []string) {
	under := func(dir string) bool { return workspace.Within(filepath.ToSlash(a.Path), filepath.ToSlash(dir)) }
	if slices.ContainsFunc(systemFolders, under) || isNetworkSetting(a.Path) {
		return
	}
	// A path near the workspace may have been worked out from there, and is then another one in another checkout.
	common := view.Root()
	for common != filepath.Dir(common) && !under(common) {
		common = filepath.Dir(common)
	}
	near := common != filepath.Dir(common) && !slices.Contains(temporary, common) && !strings.HasPrefix(a.Path, common+string(filepath.Separator)+".")
	in := depgraph.Input{Kind: depgraph.Outside}
	switch behind, _ := stamp.Follow(a.Path); {
	case behind.Kind == stamp.Absent && !near && slices.ContainsFunc(temporary, under):
		return
	case behind.Kind != stamp.Folder:
	case a.Looked&trace.List == 0, behind.Changed.Latest() >= start, slices.Contains(temporary, a.Path):
		return
	default:
		in.Kind = depgraph.OutsideListing
	}
	in.Name = a.Path
	if t.Outside = append(t.Outside, Read{in, a}); near {
		rel, _ := filepath.Rel(view.Root(), a.Path) // both lie in one folder
		in.Name = filepath.ToSlash(rel)
		t.Outside = append(t.Outside, Read{in, a})
	}
}
