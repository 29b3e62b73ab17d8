package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// reads is what a trace means: which of its paths are inputs, and which are the check's own.
type reads struct {
	view *workspace.View
	// inputs lie in the workspace or in git, and programs outside both.
	inputs, programs []read
	// own holds the paths that the check wrote before it read them. If the value
	// is true, it made a whole folder there.
	own map[string]bool
	// made lists the files that it looked for, did not find, and then made.
	made []string
	// replaced lists those of its own files whose whole content it wrote.
	replaced []string
	// read holds the files that it opened. touched holds those that it wrote at most
	// once, which therefore never held anything else if they end as they began.
	read, touched map[string]bool
	// targets says where the links that it passed through lead. A trace has
	// physical paths, while the config may name the same files through a link.
	targets map[string]string
}

// read is an input with the access that showed it.
type read struct {
	depgraph.Input
	access *trace.Access
}

const content = trace.Read | trace.Exec

// interpret reads a trace. isOwn marks paths that are the check's own whatever it did
// with them. With everything set, all that was looked at outside the workspace counts.
func interpret(view *workspace.View, accesses []trace.Access, isOwn func(rel string) bool, everything bool) *reads {
	r := &reads{view: view, own: map[string]bool{}, read: map[string]bool{}, touched: map[string]bool{}, targets: map[string]string{}}
	var outside []*trace.Access
	for i := range accesses {
		a := &accesses[i]
		rel, inside := view.Relative(a.Path)
		if inside && a.Changed != 0 && a.Writes <= 1 && !a.Unsteady {
			r.touched[rel] = true
		}
		switch in, means, inGit := view.GitInput(a.Path, a.Looked&trace.List != 0); {
		case inGit:
			if means && a.Looked != 0 && (a.Changed&trace.Write == 0 || a.First.Kind == stamp.File && a.Looked&content != 0) {
				r.inputs = append(r.inputs, read{in, a})
			}
		case inside && view.InStore(rel):
		case inside && (isOwn(rel) || r.writtenFirst(rel, a)):
			r.addOwn(rel, a, isOwn(rel))
		case inside:
			r.addInside(rel, a)
			fallthrough
		default:
			outside = append(outside, a)
		}
	}
	r.addPrograms(outside, everything)
	r.followLinks()
	return r
}

// writtenFirst reports whether what the check found at rel did not matter, since
// the check put it there. Accesses are sorted, so its folders have been seen.
func (r *reads) writtenFirst(rel string, a *trace.Access) bool {
	for dir, _ := workspace.Split(rel); dir != "" && len(r.own) > 0; dir, _ = workspace.Split(dir) {
		if r.own[dir] && (a.First.Kind != stamp.Absent || r.view.Ignored(dir, true)) {
			return true
		}
	}
	if a.Changed&trace.Write == 0 {
		return false
	}
	if a.First.Kind != stamp.File || a.Looked&content == 0 {
		return true
	}
	// It read a file that it might then write to. If it did write, an ignored
	// file is its cache, and any other a source that it rewrote.
	now, _ := stamp.Of(a.Path)
	return now.Sum != a.First.Sum && r.view.Ignored(rel, false)
}

// addOwn notes a path that the check wrote. That says nothing of what others may put there later.
func (r *reads) addOwn(rel string, a *trace.Access, declared bool) {
	now, _ := stamp.Of(a.Path)
	r.own[rel] = now.Kind == stamp.Folder && a.Looked&trace.Read == 0
	// A file in a folder that was renamed into place has no write of its own.
	if !declared && now.Kind == stamp.File && (a.Replaced || a.Changed == 0) {
		r.replaced = append(r.replaced, rel)
	}
	switch dir, _ := workspace.Split(rel); {
	case declared:
	case r.own[rel] && a.Looked&trace.List != 0:
		r.inputs = append(r.inputs, read{depgraph.Input{Kind: depgraph.Listing, Name: rel}, a})
	case now.Kind == stamp.File && a.First.Kind == stamp.Absent && a.Looked != 0 && !r.view.Ignored(dir, true):
		r.made = append(r.made, rel) // a golden file, say, which the next run would read
	}
}

func (r *reads) addInside(rel string, a *trace.Access) {
	kind := depgraph.Stat
	switch {
	case a.Looked == 0:
		return
	case a.First.Kind == stamp.Folder && a.Looked&trace.List != 0:
		kind = depgraph.Listing
	case rel == "":
		return
	case a.First.Kind == stamp.File && a.Looked&content != 0:
		kind, r.read[rel] = depgraph.File, true
	}
	r.inputs = append(r.inputs, read{depgraph.Input{Kind: kind, Name: rel}, a})
}

// pathFolders holds the folders on PATH, with links resolved.
var pathFolders = sync.OnceValue(func() map[string]bool {
	folders := map[string]bool{}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if physical, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(dir) {
			dir = physical
		}
		folders[dir] = filepath.IsAbs(dir)
	}
	return folders
})

// addPrograms adds what was run. Whatever was looked for on PATH counts by name,
// found or not, so that another program of that name is a change.
func (r *reads) addPrograms(accesses []*trace.Access, everything bool) {
	byName, executed, running := map[string]bool{}, map[string]bool{}, []string{}
	for _, a := range accesses {
		dir, name := filepath.Dir(a.Path), filepath.Base(a.Path)
		executed[name] = executed[name] || a.Looked&trace.Exec != 0 || a.First.Kind == stamp.Link && pathFolders()[dir]
		if pathFolders()[dir] && a.Changed&trace.Write == 0 && a.First.Kind != stamp.Folder {
			byName[r.view.OnPath(name)] = true
			r.programs = append(r.programs, read{depgraph.Input{Kind: depgraph.Program, Name: name}, a})
		}
	}
	for _, a := range accesses {
		if isProgram(a) {
			running = append(running, a.Path)
		}
		if _, inside := r.view.Relative(a.Path); inside || a.First.Kind == stamp.Link || byName[a.Path] || a.Changed&trace.Write != 0 {
			continue
		}
		// A command with a PATH of its own looks for a program in folders that ours does not have.
		passedOver := a.First.Kind == stamp.Absent && executed[filepath.Base(a.Path)] && !pathFolders()[filepath.Dir(a.Path)] && !exists(a.Path)
		counts := isProgram(a) || passedOver || everything && (a.First.Kind != stamp.Folder || a.Looked&trace.List != 0)
		// What is gone by now was the check's own, in a temporary folder.
		if counts && (a.First.Kind == stamp.Absent || exists(a.Path)) {
			r.programs = append(r.programs, read{r.view.Program(a.Path), a})
		}
	}
	// A link such as /opt/current picks one of several versions that all stay installed.
	for _, a := range accesses {
		if _, inside := r.view.Relative(a.Path); inside || a.First.Kind != stamp.Link || a.Changed != 0 {
			continue
		}
		target, _ := filepath.EvalSymlinks(a.Path)
		if pathFolders()[filepath.Dir(a.Path)] && target == r.view.OnPath(filepath.Base(a.Path)) {
			continue
		}
		if target != "" && (everything || slices.ContainsFunc(running, func(abs string) bool { return workspace.Within(abs, target) })) {
			r.programs = append(r.programs, read{r.view.LinkTo(a.Path), a})
		}
	}
}

// isProgram reports whether an access outside the workspace is to a tool and not
// to data. A tool's launcher often stays the same across versions, so what shows
// the version behind it counts too: shared libraries, the manifests of Node
// packages, and the names of installed Python packages.
func isProgram(a *trace.Access) bool {
	name := filepath.Base(a.Path)
	switch a.First.Kind {
	case stamp.Folder:
		return a.Looked&trace.List != 0 && (name == "site-packages" || name == "dist-packages")
	case stamp.File:
		return a.Looked&trace.Exec != 0 || a.Looked&trace.Read != 0 && (strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.") && name != "ld.so.cache" ||
			name == "package.json" && strings.Contains(a.Path, "/node_modules/"))
	default:
		return false
	}
}

func exists(abs string) bool {
	st, _ := stamp.Of(abs)
	return st.Kind != stamp.Absent
}

func (r *reads) followLinks() {
	for _, in := range r.inputs {
		if in.access.First.Kind == stamp.Link && in.Kind == depgraph.Stat {
			if target, inside := r.view.Physical(in.Name); inside {
				r.targets[in.Name] = target
			}
		}
	}
}

// anyName reports whether a test holds for rel under any of its names.
func (r *reads) anyName(rel string, test func(string) bool) bool {
	for link, target := range r.targets {
		if target != "" && workspace.Within(rel, target) && test(link+rel[len(target):]) {
			return true
		}
	}
	return test(rel)
}

// leadsToRead reports whether rel is a link to a file that was read, and so was read itself.
func (r *reads) leadsToRead(rel string) bool {
	target, isLink := r.targets[rel]
	return isLink && r.read[target]
}
