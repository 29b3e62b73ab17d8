package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"revalidate/internal/agent/install"
	"revalidate/internal/workspace"
)

// leaveGitHook unsets the variables that git sets for the hooks of a commit, since they would lead a
// check that uses another repository back to this one. It returns the index that they named.
func leaveGitHook() (index workspace.CommitIndex) {
	file := os.Getenv("GIT_INDEX_FILE")
	if file == "" && os.Getenv("PRE_COMMIT") != "1" {
		return index
	}
	if cwd, err := os.Getwd(); err == nil && file != "" {
		index = workspace.FindCommitIndex(cwd, file)
	}
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"} {
		_ = os.Unsetenv(name)
	}
	return index
}

// leaveGitAlias undoes what git did if it started us as an alias, as hooks have it do: checks must not inherit its variables.
func leaveGitAlias() {
	settings, _, isAlias := strings.Cut(os.Getenv("GIT_CONFIG_PARAMETERS"), "'"+install.GitAlias)
	if !isAlias {
		return
	}
	_ = os.Chdir("./" + os.Getenv("GIT_PREFIX")) // if that folder is gone, the top will do
	for _, name := range []string{"GIT_CONFIG_PARAMETERS", "GIT_DIR", "GIT_WORK_TREE", "GIT_PREFIX"} {
		_ = os.Unsetenv(name)
	}
	if settings != "" {
		_ = os.Setenv("GIT_CONFIG_PARAMETERS", strings.TrimSpace(settings))
	}
}

var errNoCommitIndex = errors.New("git is making a commit from an index of its own, but GIT_INDEX_FILE was unset, so checks cannot see what is being committed\n" +
	"run `revalidate install git` to renew the pre-commit hook, and take any `unset GIT_INDEX_FILE` out of your own")

// lacksCommitIndex reports whether a hook of `git commit -a` or the like has hidden that commit's index.
// Git gives the hooks of every commit the author's date, and holds the index's lock only if the commit has its own.
func (a *app) lacksCommitIndex() bool {
	if a.commitIndex.File != "" || a.env.Get("GIT_AUTHOR_DATE") == "" || a.env.Get("GIT_EXEC_PATH") == "" {
		return false
	}
	dir, _ := filepath.Abs(a.dir)
	_, gitDir, _ := workspace.FindRepository(dir)
	_, err := os.Lstat(filepath.Join(gitDir, "index.lock"))
	return gitDir != "" && err == nil
}
