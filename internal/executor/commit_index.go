package executor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"revalidate/checkers"
	"revalidate/internal/shell"
	"revalidate/internal/trace"
	"revalidate/internal/workspace"
)

// gitWrapper stands in for git on PATH. It gives git the index of the commit if it is about to work on
// the commit's repository. GIT_INDEX_FILE cannot simply be inherited: a check that makes a scratch
// repository would then write to that index. The commands that make a work tree would too.
const gitWrapper = `#!/bin/sh
path=:$PATH:
path=${path%%:"$folder":*}:${path#*:"$folder":}
path=${path%:}
PATH=${path#:}

# Prints the git folder that the options before the command lead to.
target() {
	state=options
	for arg do
		shift
		case $state:$arg in
		options:-C | options:-c | options:--git-dir | options:--work-tree | options:--namespace | options:--config-env) state=value ;;
		options:--git-dir=* | options:--work-tree=* | value:*) state=options ;;
		options:init | options:clone | options:worktree) return ;;
		options:-* | done:*) continue ;;
		*) state=done && continue ;;
		esac
		set -- "$@" "$arg"
	done
	git "$@" rev-parse --absolute-git-dir 2>&-
}

if [ -z "${GIT_INDEX_FILE+set}" ] && [ "$(target "$@")" -ef "$repository" ]; then
	export GIT_INDEX_FILE="$index"
fi
exec git "$@"
`

var errIndexUnseen = errors.New("it uses two repositories, and reads git's index other than through the git on PATH, so it cannot be shown " +
	"what is being committed; stage the changes with `git add`, and commit without -a or paths")

// runInCommit runs a job so that it sees the index of the commit that is being made.
func (l *Local) runInCommit(ctx context.Context, job Job, index workspace.CommitIndex) (*checkers.Process, error) {
	folder, err := os.MkdirTemp("", "revalidate-git-")
	if err != nil {
		return &checkers.Process{}, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	settings := "\nfolder=" + shell.Quote(folder) + " repository=" + shell.Quote(index.GitDir) + " index=" + shell.Quote(index.File) + "\n"
	if err := os.WriteFile(filepath.Join(folder, "git"), []byte(strings.Replace(gitWrapper, "\n", settings, 1)), 0o700); err != nil {
		return &checkers.Process{}, err
	}
	wrapped := job
	wrapped.Env = append(slices.Clip(job.Env), "PATH="+folder+string(filepath.ListSeparator)+l.workspace.Env().With(job.Env...).Get("PATH"))
	p, err := l.run(ctx, wrapped)
	if physical, err := filepath.EvalSymlinks(folder); err == nil {
		p.Trace = slices.DeleteFunc(p.Trace, func(a trace.Access) bool { return workspace.Within(a.Path, physical) })
	}

	// A library, or git by its full path, goes around the wrapper. The variable reaches those too, and is harmless if there is no other repository.
	readsUsualIndex := func(a trace.Access) bool {
		return a.Path == filepath.Join(index.GitDir, "index") && a.Looked&trace.Read != 0
	}
	usesOtherIndex := func(a trace.Access) bool {
		return filepath.Base(a.Path) == "index.lock" && a.Changed != 0 && filepath.Dir(a.Path) != index.GitDir
	}
	switch {
	case err != nil || job.Linger || !slices.ContainsFunc(p.Trace, readsUsualIndex):
		return p, err
	case slices.ContainsFunc(p.Trace, usesOtherIndex):
		return p, errIndexUnseen
	}
	job.Env = append(slices.Clip(job.Env), "GIT_INDEX_FILE="+index.File)
	return l.run(ctx, job)
}
