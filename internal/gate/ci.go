package gate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"revalidate/internal/environ"
)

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

// pushRefs compares any other branch with the default one: its own last commit need not have passed.
func pushRefs(branch, defaultBranch, before string) []string {
	switch {
	case branch == "" || defaultBranch == "" || branch == defaultBranch:
		return []string{before}
	default:
		return []string{"origin/" + defaultBranch, defaultBranch}
	}
}
