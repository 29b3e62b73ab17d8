package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Find returns the commit that a ref names. A branch that the clone has only as a remote's is found too.
func (r *Repository) Find(ref string) (string, error) {
	commit, err := r.Commit(ref)
	if err == nil {
		return commit, nil
	}
	remotes, _ := r.Output("remote") // without any, the first error stands
	for _, remote := range append([]string{"origin"}, strings.Fields(remotes)...) {
		if commit, err := r.Commit("refs/remotes/" + remote + "/" + strings.TrimPrefix(ref, "refs/heads/")); err == nil {
			return commit, nil
		}
	}
	return "", err
}

// MergeBase returns the newest commit that HEAD has in common with a ref.
func (r *Repository) MergeBase(ref string) (string, error) {
	commit, err := r.Find(ref)
	if err != nil {
		return "", err
	}
	if base, err := r.Output("merge-base", "HEAD", commit); err == nil {
		return base, nil
	}
	// A shallow clone hides the parents of its oldest commits, but each commit still names them.
	head, err := r.Commit("HEAD")
	if err != nil {
		return "", err
	}
	id, _ := ParseID(head) // git wrote it
	if header, _ := r.Header(id); slices.ContainsFunc(header.Parents, func(parent ID) bool { return parent.String() == commit }) {
		return commit, nil
	}
	return "", fmt.Errorf("no merge base of HEAD and %s", ref)
}

// DefaultBranch returns the branch that work is likely to be merged into, or "HEAD" if there is none.
func (r *Repository) DefaultBranch() string {
	likely := []string{"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master", "refs/heads/main", "refs/heads/master"}
	present, _ := r.Output(append([]string{"for-each-ref", "--format=%(refname)"}, likely...)...)
	for _, ref := range likely {
		if slices.Contains(strings.Fields(present), ref) {
			return ref
		}
	}
	return "HEAD"
}

// CloneShared makes at dir a repository with the same commits and index, and no files. It shares this repository's objects.
func (r *Repository) CloneShared(dir string) error {
	if _, err := r.Output("clone", "--quiet", "--shared", "--no-checkout", "--", ".", dir); err != nil {
		return err
	}
	index, err := r.Output("rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return err
	}
	data, err := os.ReadFile(index)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, ".git", "index"), data, 0o600))
}
