package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"revalidate/internal/snapshot"
)

func TestCIRefs(t *testing.T) {
	const github, gitlab, onMain = "GITHUB_ACTIONS=true ", "GITLAB_CI=true ", `"repository": {"default_branch": "main"}`
	for _, c := range []struct{ name, env, event, want string }{
		{"outside CI", "GITHUB_BASE_REF=main", "", ""},
		{"pull request", github + "GITHUB_BASE_REF=main", `{"pull_request": {"base": {"sha": "abc"}}}`, "abc main"},
		{"merge queue", github, `{"merge_group": {"base_sha": "abc"}}`, "abc"},
		{"push to the default branch", github + "GITHUB_EVENT_NAME=push", `{"ref": "refs/heads/main", "before": "abc", ` + onMain + `}`, "abc"},
		{"push to another branch", github + "GITHUB_EVENT_NAME=push", `{"ref": "refs/heads/fix", "before": "abc", ` + onMain + `}`, "origin/main main"},
		{"merge request", gitlab + "CI_MERGE_REQUEST_DIFF_BASE_SHA=abc CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main", "", "abc main"},
		{"first push", gitlab + "CI_PIPELINE_SOURCE=push CI_COMMIT_BEFORE_SHA=00000000", "", ""},
	} {
		event := filepath.Join(t.TempDir(), "event.json")
		if err := os.WriteFile(event, []byte(c.event), 0o600); err != nil {
			t.Fatal(err)
		}
		refs, err := ciRefs(append(strings.Fields(c.env), "GITHUB_EVENT_PATH="+event))
		if got := strings.Join(refs, " "); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestWarning(t *testing.T) {
	for want, found := range map[string]foundBase{
		"": {Ref: "main", Base: &snapshot.Base{}},
		"no git; everything is checked, and changes to the checks are not looked at": {Missing: "no git"},
		"no merge base; everything is checked, and the checks are compared with its tip; fetch more history (fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab)": {
			Missing: "no merge base", Base: &snapshot.Base{}, shallow: true,
		},
	} {
		if got := found.warning(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
