//go:build unix

package main

import (
	"revalidate/internal/scripttest"

	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// samples returns a page's code blocks in one language.
func samples(t *testing.T, page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(readManual(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// grepCheck fails each text file that says "bad".
const grepCheck = "[checks.c]\neach = '*.txt'\nrun = 'echo {file} >> $RAN; ! grep -Hn bad {file}'\n"

// newPullRequest has a branch that breaks one of two units, in a shallow clone of $ORIGIN.
func newPullRequest(t *testing.T, config string) *sandbox {
	scripttest.Requires(t, "git", "bash", "tracing")
	s := newSandbox(t, config)
	s.env = append(s.env, "ORIGIN="+s.root)
	s.env = append(s.env, "GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com")
	s.shell(`touch a.txt b.txt; git init -qb main; git add .; git commit -qm base; git checkout -qb work
		echo bad > a.txt; git commit -qam one; git commit -qm two --allow-empty
		git clone -q --depth 1 file://$PWD $OUTSIDE/clone`)
	s.root = filepath.Join(s.outside, "clone")
	return s
}

// copySource copies this module to $OUTSIDE/tool, and lets the sandbox build it with this machine's caches.
func (s *sandbox) copySource() {
	scripttest.Requires(s, "go")
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	s.must(err)
	top, err := filepath.Abs("../..")
	s.must(err)
	s.env = append(s.env, "GOCACHE="+strings.Fields(string(caches))[0], "GOMODCACHE="+strings.Fields(string(caches))[1], "TOP="+top)
	s.shell(`mkdir -p $OUTSIDE/tool; (cd "$TOP"; tar c --exclude=.git --exclude=.revalidate --exclude=testdata .) | tar xC $OUTSIDE/tool`)
}

func TestPreCommitHook(t *testing.T) {
	t.Parallel()
	scripttest.Requires(t, "pre-commit")
	s := newPullRequest(t, grepCheck+"hermetic = true\n")
	s.copySource()
	s.env = append(s.env, "PATH="+os.Getenv("PATH"))
	s.shell(`(cd $OUTSIDE/tool; git init -q; git add .; git commit -qm all)
		printf 'repos:\n- repo: %s\n  rev: %s\n  hooks:\n  - id: revalidate\n' $OUTSIDE/tool $(git -C $OUTSIDE/tool rev-parse HEAD) > .pre-commit-config.yaml; git add .`)
	install := exec.CommandContext(t.Context(), "pre-commit", "install", "--install-hooks") // which compiles, and may take long
	install.Dir, install.Env = s.root, s.env
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s.shell("ls $HOME/.cache/pre-commit/*/golangenv-*/bin > $OUTSIDE/installed")
	if got := s.read("installed"); got != "revalidate\n" {
		t.Errorf("pre-commit installed %q", got)
	}
	s.shell("! git commit -m broken 2> $OUTSIDE/said; echo good > a.txt; git commit -am fine")
	s.says(s.read("said"), "FAIL c:a.txt")
	s.ran("a.txt", "a.txt", "b.txt")
}

func TestPreCommitHookWithTheInstalledBinary(t *testing.T) {
	t.Parallel()
	scripttest.Requires(t, "pre-commit")
	s := newPullRequest(t, grepCheck)
	s.write("../tool/.pre-commit-hooks.yaml", readManual(t, ".pre-commit-hooks.yaml"))
	s.shell(`(cd ../tool; git init -q; git add .; git commit -qm all)
		! pre-commit try-repo ../tool revalidate-system > $OUTSIDE/said`)
	s.says(s.read("said"), "FAIL c:a.txt")
	s.ran("a.txt", "b.txt")
}
