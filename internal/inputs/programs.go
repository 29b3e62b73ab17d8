package inputs

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// pathFolders remembers, for each value of PATH, its absolute folders with links resolved.
var pathFolders sync.Map

func foldersOn(path string) map[string]bool {
	if known, ok := pathFolders.Load(path); ok {
		return known.(map[string]bool)
	}
	folders := map[string]bool{}
	for _, dir := range filepath.SplitList(path) {
		if physical, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(dir) {
			dir = physical
		}
		folders[dir] = filepath.IsAbs(dir)
	}
	pathFolders.Store(path, folders)
	return folders
}

// programs returns the inputs for what a process ran or, with allOutside, for all that it looked at outside the workspace.
func programs(view *workspace.View, accesses []*trace.Access, allOutside bool) (found []Read) {
	onPath := foldersOn(view.Env().Get("PATH"))
	// Whatever was looked for on PATH counts by name, found or not, so that another program of that name is a change.
	countedByName, executed := map[string]bool{}, map[string]bool{}
	for _, a := range accesses {
		dir, name := filepath.Dir(a.Path), filepath.Base(a.Path)
		executed[name] = executed[name] || a.Looked&trace.Exec != 0 || a.First.Kind == stamp.Link && onPath[dir]
		if onPath[dir] && a.Changed&trace.Write == 0 && a.First.Kind != stamp.Folder {
			countedByName[view.OnPath(name)] = true
			found = append(found, Read{depgraph.Input{Kind: depgraph.Program, Name: name}, a})
		}
	}
	var used []string
	for _, a := range accesses {
		if isProgram(a) {
			used = append(used, a.Path)
		}
		if _, inside := view.Relative(a.Path); inside || a.First.Kind == stamp.Link || countedByName[a.Path] || a.Changed&trace.Write != 0 {
			continue
		}
		// A command with a PATH of its own looks for a program in folders that ours does not have.
		notFoundThere := a.First.Kind == stamp.Absent && executed[filepath.Base(a.Path)] && !onPath[filepath.Dir(a.Path)] && !exists(a.Path)
		counts := isProgram(a) || notFoundThere || allOutside && (a.First.Kind != stamp.Folder || a.Looked&trace.List != 0)
		// What is gone by now was the check's own, in a temporary folder.
		if counts && (a.First.Kind == stamp.Absent || exists(a.Path)) {
			found = append(found, Read{view.Program(a.Path), a})
		}
	}
	// A link such as /opt/current picks one of several versions that all stay installed.
	for _, a := range accesses {
		if _, inside := view.Relative(a.Path); inside || a.First.Kind != stamp.Link || a.Changed != 0 {
			continue
		}
		target, _ := filepath.EvalSymlinks(a.Path)
		if onPath[filepath.Dir(a.Path)] && target == view.OnPath(filepath.Base(a.Path)) {
			continue
		}
		if target != "" && (allOutside || slices.ContainsFunc(used, func(abs string) bool { return workspace.Within(abs, target) })) {
			found = append(found, Read{view.LinkTo(a.Path), a})
		}
	}
	return found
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
		isLibrary := strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.") && name != "ld.so.cache"
		isManifest := name == "package.json" && strings.Contains(a.Path, "/node_modules/")
		return a.Looked&trace.Exec != 0 || a.Looked&trace.Read != 0 && (isLibrary || isManifest)
	default:
		return false
	}
}

func exists(abs string) bool {
	st, _ := stamp.Of(abs)
	return st.Kind != stamp.Absent
}
