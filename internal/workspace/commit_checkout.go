package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/depgraph"
	"revalidate/internal/stamp"
	"revalidate/internal/workspace/git"
)

// The disk can differ from a commit although nobody has changed anything: a sparse checkout lacks files, filters
// and attributes convert them, and some file systems keep no modes or links. For what a check sees, the
// bytes on disk decide. This file answers the other question, of what a change does to the repository.

// DiffersOnlyByCheckout reports whether a file is not on disk as the commit has it, although git would record no change to it.
func (c *Commit) DiffersOnlyByCheckout(rel string, disk *View) bool {
	in := depgraph.Input{Kind: depgraph.File, Name: rel}
	was, wasErr := c.View.Digest(in)
	if is, err := disk.Digest(in); was == is || err != nil || wasErr != nil {
		return false
	}
	for path := rel; path != ""; path, _ = Split(path) {
		if link, _ := c.locate(c.top, Join(c.repo.Prefix, path), false); link.kind == stamp.Link {
			same := c.recordedAs(link.tree, link.tree.entries[link.index])
			if st, _ := stamp.Of(c.disk.Absolute(path)); !same || st.Kind != stamp.Link {
				return same
			}
		}
	}
	file, _ := c.follow(rel) // it has been read
	if file.kind != stamp.File || file.tree == nil {
		return false
	}
	e := file.tree.entries[file.index]
	physical, err := filepath.EvalSymlinks(c.disk.Absolute(rel))
	return (err != nil || physical == c.absolute(Join(file.tree.path, e.Name))) && c.recordedAs(file.tree, e)
}

// recordedAs reports whether git would record what is on disk as this entry of a tree.
func (c *Commit) recordedAs(t *tree, e git.Entry) bool {
	abs, path := c.absolute(Join(t.path, e.Name)), Join(t.inner, e.Name)
	st, _ := stamp.Of(abs)
	switch {
	case st.Kind == stamp.Absent:
		staged := t.repo.Staged()[path]
		return staged.Skipped && staged.ID == e.ID && staged.Mode == e.Mode
	case st.Kind == stamp.Link:
		target, _ := os.Readlink(abs)
		return e.Mode == git.Link && e.ID.IsBlobOf([]byte(filepath.ToSlash(target)))
	case st.Kind != stamp.File:
		return false
	}
	_, sameBytes := hashAsBlob(abs, e.ID)
	if e.Mode == git.Link {
		return sameBytes && !t.repo.Setting("core.symlinks", true) && t.repo.Staged()[path].Mode == git.Link
	}
	if st.Executable != (e.Mode == git.Executable) && t.repo.Setting("core.fileMode", true) {
		return false
	}
	// A change that makes a checkout convert a file does change it.
	return sameBytes || t.repo.WouldStore(path, e.ID) && t.repo.ConvertsAsIn(t.root().id, path)
}

// ModeChangedInIndex reports whether git's index gives a file another mode than the commit does, where git disregards the modes on disk.
func (c *Commit) ModeChangedInIndex(rel string) bool {
	if c.repo.Setting("core.fileMode", true) && c.repo.Setting("core.symlinks", true) {
		return false
	}
	file, _ := c.locate(c.top, Join(c.repo.Prefix, rel), false) // the error comes again when it is read
	if file.tree == nil || file.kind == stamp.Folder {
		return false
	}
	e := file.tree.entries[file.index]
	staged, tracked := file.tree.repo.Staged()[Join(file.tree.inner, e.Name)]
	return tracked && staged.Mode != e.Mode
}

// RequireChangesOnDisk returns an error if git's index changes a file of the workspace that the disk does not
// show, such as one outside a sparse checkout. No check could see that change.
func (c *Commit) RequireChangesOnDisk() error {
	changed, err := c.repo.Paths("diff-index", "--cached", "--name-only", "--no-renames", "-z", c.ID, "--")
	if err != nil {
		return err
	}
	var hidden, absent []string
	var sparse map[string]bool
	for _, path := range changed {
		if !Within(path, c.repo.Prefix) {
			continue
		}
		staged, tracked := c.repo.Staged()[path]
		st, _ := stamp.Of(c.absolute(path))
		switch {
		case !tracked:
			if sparse == nil {
				sparse = c.sparseFolders()
			}
			for dir, _ := Split(path); dir != ""; dir, _ = Split(dir) {
				if sparse[dir] {
					hidden = append(hidden, path)
					break
				}
			}
		case !staged.Unwatched:
		case st.Kind == stamp.Absent:
			hidden, absent = append(hidden, path), append(absent, path)
		case st.Kind != stamp.File || !c.repo.WouldStore(path, staged.ID):
			hidden = append(hidden, path)
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	return fmt.Errorf("the change to %s is not in this checkout, so no check can see it\nget it with: %s", git.Quote(hidden[0]), c.revealCommand(hidden, absent))
}

// revealCommand returns the command after which git shows some hidden paths. absent are those that the disk lacks.
func (c *Commit) revealCommand(hidden, absent []string) string {
	if c.repo.Setting("core.sparseCheckout", false) && (len(absent) > 0 || !c.repo.Staged()[hidden[0]].Unwatched) {
		return c.repo.CommandLine("sparse-checkout", "disable")
	}
	var steps []string
	for _, flag := range []string{"--no-skip-worktree", "--no-assume-unchanged"} {
		steps = append(steps, c.repo.CommandLine(append([]string{"update-index", flag, "--"}, hidden...)...))
	}
	if len(absent) > 0 {
		steps = append(steps, c.repo.CommandLine(append([]string{"checkout-index", "--"}, absent...)...))
	}
	return strings.Join(steps, " && ")
}

// sparseFolders returns the folders, from the top of the work tree, that a sparse checkout leaves out or takes only some files from.
func (c *Commit) sparseFolders() map[string]bool {
	folders := map[string]bool{}
	if !c.repo.Setting("core.sparseCheckout", false) {
		return folders
	}
	for path, staged := range c.repo.Staged() {
		for dir, _ := Split(path); staged.Skipped && dir != "" && !folders[dir]; {
			folders[dir] = true
			if dir, _ = Split(dir); pathExists(c.absolute(dir)) {
				break
			}
		}
	}
	return folders
}

// ChangedPaths returns the tracked files that git sees as changed since the commit, by their paths from the top of the work tree.
// inWorkspace has those of them that lie in the workspace.
func (c *Commit) ChangedPaths() (all, inWorkspace []string, err error) {
	all, err = c.repo.Paths("diff", "--name-only", "--no-renames", "--no-ext-diff", "--ignore-submodules=untracked", "-z", c.ID, "--")
	return all, slices.DeleteFunc(slices.Clone(all), func(path string) bool { return !Within(path, c.repo.Prefix) }), err
}

// IsHead reports whether the commit is the one that is checked out.
func (c *Commit) IsHead() bool {
	head, _ := c.repo.Commit("HEAD") // there need be none
	return head == c.ID
}

// Hidden returns the tracked files of the workspace that the checkout leaves out, sorted.
func (c *Commit) Hidden() []string {
	var hidden []string
	for path, staged := range c.repo.Staged() {
		if !staged.Unwatched {
			continue
		}
		if rel, inside := c.Rel(path); inside && !pathExists(c.absolute(path)) {
			hidden = append(hidden, rel)
		}
	}
	slices.Sort(hidden)
	return hidden
}

// RestoreCommand returns the command that brings hidden files of the workspace to the disk.
func (c *Commit) RestoreCommand(files []string) string {
	paths := make([]string, len(files))
	for i, rel := range files {
		paths[i] = Join(c.repo.Prefix, rel)
	}
	return c.revealCommand(paths, paths)
}

// Linked returns a test of whether a tracked link leads to a path of the workspace, into it or to a folder above it.
func (c *Commit) Linked() func(rel string) bool {
	var targets []string
	for path, staged := range c.repo.Staged() {
		if staged.Mode != git.Link {
			continue
		}
		target, _ := c.repo.Text(staged.ID, longestPath) // without one, it stands for its whole folder
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(c.absolute(path)), target)
		}
		physical, _ := filepath.EvalSymlinks(c.absolute(path)) // it may lead nowhere
		for _, abs := range []string{target, physical} {
			if fromTop, inside := c.fromTop(abs); inside {
				targets = append(targets, fromTop)
			}
		}
	}
	return func(rel string) bool {
		path := Join(c.repo.Prefix, rel)
		return slices.ContainsFunc(targets, func(target string) bool { return Within(path, target) || Within(target, path) })
	}
}
