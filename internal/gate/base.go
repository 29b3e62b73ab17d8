package gate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"revalidate/internal/engine"
	"revalidate/internal/environ"
	"revalidate/internal/snapshot"
	"revalidate/internal/workspace/git"
)

// foundBase is the outcome of looking for a base.
type foundBase struct {
	// Ref is what was asked for. It is empty if nothing was.
	Ref  string
	Base *snapshot.Base
	// Missing says why there is no merge base. Base is then nil, or the ref's own commit.
	Missing string
	// shallow is set if more history would provide one.
	shallow bool
}

// warning says what the gate does for lack of a merge base, if it lacks one.
func (f foundBase) warning() string {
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
func findBase(e *engine.Engine, ref string) (foundBase, error) {
	refs, err := []string{ref}, error(nil)
	if ref == "" {
		if refs, err = ciRefs(e.Request.Env); err != nil || len(refs) == 0 {
			return foundBase{}, err
		}
	}
	repo, err := git.Open(e.Workspace.Root())
	if err != nil && ref != "" {
		return foundBase{}, fmt.Errorf("--base needs git: %w", err)
	} else if err != nil {
		return foundBase{Ref: refs[0], Missing: err.Error()}, nil
	}
	defer repo.Close()
	if parent := mergedInto(repo, e.Request.Env); ref == "" && parent != "" {
		refs = slices.Insert(refs, 0, parent)
	}
	for _, candidate := range refs {
		if commit, err := repo.MergeBase(candidate); err == nil {
			if base, err := snapshot.OpenBase(e.Workspace, commit); err == nil {
				return foundBase{Ref: candidate, Base: base}, nil
			}
		}
	}
	for _, candidate := range refs {
		if commit, err := repo.Find(candidate); err == nil {
			base, err := snapshot.OpenBase(e.Workspace, commit)
			return foundBase{candidate, base, "the clone has no merge base with " + candidate, true}, err
		}
	}
	if shallow, _ := repo.Output("rev-parse", "--is-shallow-repository"); ref != "" && shallow != "true" {
		return foundBase{}, fmt.Errorf("the base %q is no commit or branch of this clone\nfetch it, or correct the name", ref)
	}
	return foundBase{Ref: refs[0], Missing: "the clone does not have the base " + refs[0], shallow: true}, nil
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

// event has what we read of GitHub's events.
type event struct {
	PullRequest struct {
		Base, Head struct{ SHA string }
	} `json:"pull_request"`
	MergeGroup struct {
		BaseSHA string `json:"base_sha"`
	} `json:"merge_group"`
	Ref, Before string
	Repository  struct {
		DefaultBranch string `json:"default_branch"`
	}
}

func githubEvent(env environ.Env) (e event, err error) {
	name := env.Get("GITHUB_EVENT_PATH")
	if env.Get("GITHUB_ACTIONS") != "true" || name == "" {
		return e, nil
	}
	data, err := os.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(data, &e)
	}
	if err != nil {
		err = fmt.Errorf("cannot read the event that GITHUB_EVENT_PATH names: %w\nname the base with --base", err)
	}
	return e, err
}

// ciRefs returns the refs that the CI system gives for the base, best first. Outside CI there are none.
func ciRefs(variables environ.Env) ([]string, error) {
	var refs []string
	switch env := variables.Get; {
	case env("GITHUB_ACTIONS") == "true":
		e, err := githubEvent(variables)
		if err != nil {
			return nil, err
		}
		refs = []string{e.PullRequest.Base.SHA, e.MergeGroup.BaseSHA, env("GITHUB_BASE_REF")}
		if env("GITHUB_EVENT_NAME") == "push" {
			refs = pushRefs(strings.TrimPrefix(e.Ref, "refs/heads/"), e.Repository.DefaultBranch, e.Before)
		}
	case env("GITLAB_CI") == "true":
		refs = []string{env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"), env("CI_MERGE_REQUEST_DIFF_BASE_SHA"), env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")}
		if cmp.Or(refs...) == "" && env("CI_PIPELINE_SOURCE") == "push" {
			refs = pushRefs(env("CI_COMMIT_BRANCH"), env("CI_DEFAULT_BRANCH"), env("CI_COMMIT_BEFORE_SHA"))
		}
	}
	return slices.DeleteFunc(refs, func(ref string) bool { return strings.Trim(ref, "0") == "" }), nil
}

// pushRefs returns the base of a push. For the default branch that is its previous commit. Any other
// branch is compared with the default one, since its own previous commit may not have passed.
func pushRefs(branch, defaultBranch, before string) []string {
	if branch == "" || defaultBranch == "" || branch == defaultBranch {
		return []string{before}
	}
	return []string{"origin/" + defaultBranch, defaultBranch}
}
