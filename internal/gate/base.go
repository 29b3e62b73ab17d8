package gate

import (
	"fmt"
	"slices"

	"revalidate/internal/engine"
	"revalidate/internal/workspace/git"
)

// Found is the outcome of looking for a base.
type Found struct {
	// Ref is what was asked for. It is empty if nothing was.
	Ref  string
	Base *engine.Base
	// Lack says why there is no merge base. Base is then nil, or the ref's own commit.
	Lack string
	// shallow is set if more history would mend that.
	shallow bool
}

// doubt says what the gate does for lack of a merge base, if it lacks one.
func (f Found) doubt() string {
	if f.Lack == "" {
		return ""
	}
	doubt := f.Lack + "; everything is checked, and changes to the checks are not looked at"
	if f.Base != nil {
		doubt = f.Lack + "; everything is checked, and the checks are compared with its tip"
	}
	if f.shallow {
		doubt += "; fetch more history (fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab)"
	}
	return doubt
}

// findBase returns the merge base with a ref or, if that is empty, with what the CI system names.
func findBase(e *engine.Engine, ref string) (Found, error) {
	refs, err := []string{ref}, error(nil)
	if ref == "" {
		if refs, err = ciRefs(); err != nil || len(refs) == 0 {
			return Found{}, err
		}
	}
	repo, err := git.Open(e.Workspace().Root())
	if err != nil && ref != "" {
		return Found{}, fmt.Errorf("--base needs git: %w", err)
	} else if err != nil {
		return Found{Ref: refs[0], Lack: err.Error()}, nil
	}
	defer repo.Close()
	if parent := mergedInto(repo); ref == "" && parent != "" {
		refs = slices.Insert(refs, 0, parent)
	}
	for _, candidate := range refs {
		if commit, err := repo.MergeBase(candidate); err == nil {
			if base, err := e.OpenBase(commit); err == nil {
				return Found{Ref: candidate, Base: base}, nil
			}
		}
	}
	for _, candidate := range refs {
		if commit, err := repo.Find(candidate); err == nil {
			base, err := e.OpenBase(commit)
			return Found{candidate, base, "the clone has no merge base with " + candidate, true}, err
		}
	}
	if shallow, _ := repo.Output("rev-parse", "--is-shallow-repository"); ref != "" && shallow != "true" {
		return Found{}, fmt.Errorf("the base %q is no commit or branch of this clone\nfetch it, or correct the name", ref)
	}
	return Found{Ref: refs[0], Lack: "the clone does not have the base " + refs[0], shallow: true}, nil
}

// mergedInto returns the target's commit if HEAD is GitHub's trial merge of a
// pull request. The event's own base can be older than that.
func mergedInto(repo *git.Repository) string {
	event, _ := githubEvent() // ciRefs has reported any error
	head, _ := repo.Commit("HEAD")
	id, err := git.ParseID(head)
	if err != nil {
		return ""
	}
	if header, _ := repo.Header(id); len(header.Parents) == 2 && header.Parents[1].String() == event.PullRequest.Head.SHA {
		return header.Parents[0].String()
	}
	return ""
}
