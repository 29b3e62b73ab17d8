package workspace

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
)

// repository is where git keeps its state for a folder.
type repository struct {
	top    string // the folder that holds .git
	dir    string // the state of this work tree
	common string // the state that all its work trees share
}

// repository returns the repository of a relative folder, looking upwards as git does.
func (v *View) repository(rel string) repository {
	if known, ok := v.git.Load(rel); ok {
		return known.(repository)
	}
	var r repository
	r.top, r.dir, r.common = FindRepository(v.Absolute(rel))
	v.git.Store(rel, r)
	return r
}

// FindRepository returns the folders of the repository around an absolute path, which are empty if there is none:
// the one that holds .git, the one with that work tree's state, and the one that all its work trees share.
func FindRepository(abs string) (top, dir, common string) {
	follow := func(from, file, prefix string) string {
		if st, _ := stamp.Follow(file); st.Kind != stamp.File {
			return ""
		}
		data, _ := os.ReadFile(file)
		to := strings.TrimSpace(strings.TrimPrefix(string(data), prefix))
		if !filepath.IsAbs(to) {
			to = filepath.Join(from, to)
		}
		to, _ = filepath.EvalSymlinks(to)
		return to
	}
	for top = abs; ; top = filepath.Dir(top) {
		if dotGit, err := filepath.EvalSymlinks(filepath.Join(top, ".git")); err == nil {
			dir = cmp.Or(follow(top, dotGit, "gitdir:"), dotGit)
			return top, dir, cmp.Or(follow(dir, filepath.Join(dir, "commondir"), ""), dir)
		}
		if top == filepath.Dir(top) {
			return "", "", ""
		}
	}
}

// OwnGitFolder is the folder in git's own where we keep notes. It is never an input.
const OwnGitFolder = "revalidate"

// CommitIndex is an index that takes the place of a repository's usual one, as while `git commit -a` runs its hooks.
// It is zero if there is none.
type CommitIndex struct{ GitDir, File string }

// FindCommitIndex interprets the value that GIT_INDEX_FILE has for a process in an absolute folder.
func FindCommitIndex(cwd, value string) CommitIndex {
	top, dir, _ := FindRepository(cwd)
	if !filepath.IsAbs(value) {
		value = filepath.Join(top, value)
	}
	if folder, err := filepath.EvalSymlinks(filepath.Dir(value)); err == nil {
		value = filepath.Join(folder, filepath.Base(value))
	}
	if dir == "" || value == filepath.Join(dir, "index") {
		return CommitIndex{}
	}
	return CommitIndex{dir, value}
}

// usualIndex names the input for a repository's usual index while a [CommitIndex] is the one called "index".
const usualIndex = "./index"

// GitPresence names the input for whether there is a repository, be it a work tree's file or a folder.
const GitPresence = ".git"

// GitInput reports whether abs lies in git's own state. If reading it can affect
// a check, matters is set and in is the input that stands for it.
func (v *View) GitInput(abs string, listed bool) (in depgraph.Input, matters, inGit bool) {
	owner := ""
	if rel, ok := v.Relative(abs); ok {
		if i := strings.Index("/"+rel+"/", "/.git/"); i >= 0 {
			owner, inGit = strings.TrimSuffix(rel[:i], "/"), true
		}
		if inGit && rel == Join(owner, ".git") {
			return gitInput(owner, GitPresence), true, true
		}
	}
	r := v.repository(owner)
	if c := v.CommitIndex; c.GitDir == r.dir && abs == c.File {
		return gitInput(owner, "index"), true, true
	} else if c.GitDir == r.dir && abs == filepath.Join(r.dir, "index") {
		return gitInput(owner, usualIndex), true, true
	} else if c.File != "" && abs == c.File+".lock" {
		return in, false, true
	}
	for _, dir := range []string{r.dir, r.common} {
		name, ok := strings.CutPrefix(filepath.ToSlash(abs), filepath.ToSlash(dir)+"/")
		if dir == "" || !ok {
			continue
		}
		// Objects never change, and packed refs are looked up after the loose ones that stand for them.
		if Within(name, "objects") || Within(name, OwnGitFolder) || name == "packed-refs" || name == "commondir" || strings.HasPrefix(name, "sharedindex.") {
			return in, false, true
		}
		if listed && Within(name, "refs") {
			name += "/"
		} else if st, _ := stamp.Of(abs); st.Kind == stamp.Folder && !listed {
			return in, false, true
		}
		return gitInput(owner, name), true, true
	}
	return in, false, inGit
}

// gitInput returns the input for a name in the state of the repository in dir. The workspace's own has the empty dir.
func gitInput(dir, name string) depgraph.Input {
	in := depgraph.Input{Kind: depgraph.Git, Name: name}
	if dir != "" {
		in.Qualifier = depgraph.Repository{Dir: dir}
	}
	return in
}

// gitState digests what a path in git's state means: the index's entries but
// not its cached stamps, and the commits that refs name, loose or packed.
func (v *View) gitState(in depgraph.Input) (entry, error) {
	owner, _ := in.Qualifier.(depgraph.Repository)
	if in.Name == GitPresence {
		if !pathExists(v.Absolute(Join(owner.Dir, GitPresence))) {
			return entry{}, nil
		}
		return entry{digest: kindDigest(stamp.Folder)}, nil
	}
	r := v.repository(owner.Dir)
	if r.dir == "" {
		return entry{}, nil
	}
	if Within(in.Name, "refs") {
		return r.refs(in.Name), nil
	}
	abs := filepath.Join(r.dir, in.Name)
	if st, _ := stamp.Of(abs); st.Kind == stamp.Absent {
		abs = filepath.Join(r.common, in.Name)
	}
	if in.Name != "index" && in.Name != usualIndex {
		return v.program(abs)
	}
	if in.Name == "index" && v.CommitIndex.GitDir == r.dir {
		abs = v.CommitIndex.File
	}
	return v.cachedByStamp(outsidePrefix+"index", abs, func(e *entry, _ stamp.Stamp) error {
		cmd := exec.Command("git", "--git-dir", r.dir, "-c", "core.fsmonitor=", "ls-files", "--stage", "-v", "-z")
		cmd.Dir, cmd.Env = r.top, append(os.Environ(), "GIT_INDEX_FILE="+abs)
		out, err := cmd.Output()
		if err != nil {
			return fmt.Errorf("git ls-files: %w", err)
		}
		e.digest = depgraph.Sum(out)
		return nil
	})
}

// refs digests one ref or, if name ends in a slash, all under it.
func (r repository) refs(name string) entry {
	var e entry
	values := map[string]string{}
	wanted := func(ref string) bool {
		return ref == name || strings.HasSuffix(name, "/") && strings.HasPrefix(ref, name)
	}
	read := func(abs string) string {
		data, _ := os.ReadFile(abs)
		st, _ := stamp.Of(abs)
		e.changed = max(e.changed, st.Changed)
		return string(data)
	}
	for line := range strings.Lines(read(filepath.Join(r.common, "packed-refs"))) {
		if id, ref, _ := strings.Cut(strings.TrimSpace(line), " "); wanted(ref) {
			values[ref] = id
		}
	}
	for _, dir := range slices.Compact([]string{r.common, r.dir}) {
		_ = filepath.WalkDir(filepath.Join(dir, name), func(abs string, d fs.DirEntry, err error) error {
			ref := filepath.ToSlash(strings.TrimPrefix(abs, dir+separator))
			if err == nil && d.Type().IsRegular() && wanted(ref) && !strings.HasSuffix(ref, ".lock") {
				values[ref] = strings.TrimSpace(read(abs))
			}
			return nil
		})
	}
	var fields []string
	for _, ref := range slices.Sorted(maps.Keys(values)) {
		fields = append(fields, ref, values[ref])
	}
	if len(fields) > 0 {
		e.digest = depgraph.SumFields(fields...)
	}
	return e
}

// RepositoryTop returns the folder that holds the workspace's .git, or "".
func (v *View) RepositoryTop() string { return v.repository("").top }

// MainCheckout returns where the workspace lies in its repository's main checkout, if it is in another worktree.
func (w *Workspace) MainCheckout() (string, bool) {
	r := (&View{Workspace: w}).repository("")
	if r.dir == r.common || filepath.Base(r.common) != ".git" {
		return "", false
	}
	return filepath.Dir(r.common) + strings.TrimPrefix(w.root, r.top), true
}

// InRepository reports whether the workspace's folder, or one above it, has a .git, whether or not git can read it.
func (w *Workspace) InRepository() bool { return w.View().repository("").dir != "" }
