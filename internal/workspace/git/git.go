// Package git reads a repository by running the git command. It changes nothing there,
// and writes only the clones that it is asked for.
package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Why there is no commit to read.
var (
	ErrNoRepository = errors.New("no git repository")
	ErrNoCommit     = errors.New("no such commit")
)

// Repository is one work tree. It is safe for concurrent use.
type Repository struct {
	// Top is the absolute path of the work tree, and Prefix the way from there to the folder that was opened.
	Top, Prefix string

	objects, attributes batchProcess
	lineEndings         func() lineEndings
}

// Open returns the repository whose work tree holds dir. The caller must Close it.
func Open(dir string) (*Repository, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoRepository, err)
	}
	top, err := (&Repository{Top: dir}).Output("rev-parse", "--show-toplevel")
	if err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoRepository, err)
	}
	prefix, err := filepath.Rel(top, dir)
	if err != nil || !filepath.IsLocal(prefix) {
		return nil, fmt.Errorf("%w: %s lies outside the work tree, %s", ErrNoRepository, dir, top)
	}
	r := &Repository{Top: top}
	if prefix != "." {
		r.Prefix = filepath.ToSlash(prefix)
	}
	r.objects.cmd = r.command("cat-file", "--batch")
	r.attributes.cmd = r.command(append([]string{"check-attr", "--stdin", "-z"}, attributeNames...)...)
	r.lineEndings = sync.OnceValue(r.readLineEndings)
	return r, nil
}

// Close ends the processes that reading has started.
func (r *Repository) Close() {
	r.objects.close()
	r.attributes.close()
}

// command prepares a run of git that finds the repository by its folder alone. The
// variables that git exports to its hooks would make every submodule the outer repository.
func (r *Repository) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"--no-replace-objects", "--literal-pathspecs", "--no-optional-locks", "-c", "core.fsmonitor="}, args...)...)
	cmd.Dir = r.Top
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE" || name == "GIT_COMMON_DIR" || strings.HasSuffix(name, "_PATHSPECS")
	}), "GIT_FLUSH=1", "GIT_TERMINAL_PROMPT=0")
	return cmd
}

// Output runs git at the top of the work tree, and returns what it prints less the last line ending.
func (r *Repository) Output(args ...string) (string, error) {
	out, err := r.command(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		line, _, _ := bytes.Cut(exit.Stderr, []byte("\n"))
		err = fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimPrefix(string(line), "fatal: "), exit.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// Commit returns the id of the commit that rev names.
func (r *Repository) Commit(rev string) (string, error) {
	// The suffix goes on in a second step, since it would become part of a search such as ":/text".
	id, err := r.Output("rev-parse", "--verify", "--quiet", "--end-of-options", rev)
	if err == nil && !strings.HasPrefix(id, "^") {
		if id, err = r.Output("rev-parse", "--verify", "--quiet", id+"^{commit}"); err == nil {
			return id, nil
		}
	}
	return "", fmt.Errorf("%w: %s", ErrNoCommit, rev)
}
