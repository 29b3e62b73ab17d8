package gate

import (
	"fmt"
	"slices"

	"revalidate/internal/engine"
	"revalidate/internal/environ"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace/git"
)

// Found is the outcome of looking for a base.
type Found struct {
	// Ref is what was asked for. It is empty if nothing was.
	Ref  string
	Base *snapshot.Base
	// Missing says why there is no merge base. Base is then nil, or the ref's own commit.
	Missing string
	// shallow is set if more history would mend that.
	shallow bool
}

// warning says what the gate does for lack of a merge base, if it lacks one.
func (f Found) warning() string {
	if f.Missing == "" {
		return ""
	}
	warning := f.Missing + "; everything is checked, and changes to the checks are not looked at"
	if f.Base != nil {
		warning = f.Missing + "; everything is checked, and the checks are compared with its tip"
	}
	if f.shallow {
		warning += "; fetch more history (fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab)"
	}
	return warning
}

// findBase returns the merge base with a ref or, if that is empty, with what the CI system names.
func findBase(e *engine.Engine, ref string) (Found, error) {
	refs, err := []string{ref}, error(nil)
	if ref == "" {
		if refs, err = ciRefs(e.Request.Env); err != nil || len(refs) == 0 {
			return Found{}, err
		}
	}
	repo, err := git.Open(e.Workspace.Root())
	if err != nil && ref != "" {
		return Found{}, fmt.Errorf("--base needs git: %w", err)
	} else if err != nil {
		return Found{Ref: refs[0], Missing: err.Error()}, nil
	}
	defer repo.Close()
	if parent := mergedInto(repo, e.Request.Env); ref == "" && parent != "" {
		refs = slices.Insert(refs, 0, parent)
	}
	for _, candidate := range refs {
		if commit, err := repo.MergeBase(candidate); err == nil {
			if base, err := snapshot.OpenBase(e.Workspace, commit); err == nil {
				return Found{Ref: candidate, Base: base}, nil
			}
		}
	}
	for _, candidate := range refs {
		if commit, err := repo.Find(candidate); err == nil {
			base, err := snapshot.OpenBase(e.Workspace, commit)
			return Found{candidate, base, "the clone has no merge base with " + candidate, true}, err
		}
	}
	if shallow, _ := repo.Output("rev-parse", "--is-shallow-repository"); ref != "" && shallow != "true" {
		return Found{}, fmt.Errorf("the base %q is no commit or branch of this clone\nfetch it, or correct the name", ref)
	}
	return Found{Ref: refs[0], Missing: "the clone does not have the base " + refs[0], shallow: true}, nil
}

// mergedInto returns the target's commit if HEAD is GitHub's trial merge of a
// pull request. The event's own base can be older than that.
func mergedInto(repo *git.Repository, env environ.Env) string {
	event, _ := githubEvent(env) // ciRefs has reported any error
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
