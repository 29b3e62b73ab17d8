// Package trial runs checks on other versions of some files, in a copy of the workspace that has a store of its own.
//
// It writes only to a temporary folder, and runs checks through the engine.
package trial

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"revalidate/depgraph"
	"revalidate/internal/config"
	"revalidate/internal/engine"
	"revalidate/internal/environ"
	"revalidate/internal/project"
	"revalidate/internal/testindex"
	"revalidate/internal/workspace"
)

// Copy is a copy of a workspace.
type Copy struct {
	from      *engine.Engine
	dir, root string
	// files keeps a write from following a link out of the copy.
	files *os.Root
	// undone has the files that Undo has put back.
	undone []string
	// lock shows that the folder is in use.
	lock *flock.Flock
}

// Open copies an engine's workspace. The caller must Close the copy.
func Open(ctx context.Context, e *engine.Engine) (c *Copy, err error) {
	// The copy is at the same path each time, since Go finds a package in its build cache only there.
	sum := depgraph.SumFields(e.Workspace.Root())
	c = &Copy{from: e, dir: filepath.Join(os.TempDir(), fmt.Sprintf("revalidate-copy-%x", sum[:6]))}
	c.lock = flock.New(c.dir, flock.SetFlag(os.O_RDONLY))
	if abandoned, _ := c.lock.TryLock(); abandoned { // its command was killed
		c.Close()
	}
	if os.Mkdir(c.dir, 0o700) == nil {
		_, _ = c.lock.TryLock() // where a folder cannot be locked, none is taken for abandoned
	} else {
		c.dir, err = os.MkdirTemp("", "revalidate-copy-")
	}
	if err == nil {
		c.root, err = e.Workspace.CopyTo(ctx, filepath.Join(c.dir, "work"))
	}
	if err == nil {
		c.files, err = os.OpenRoot(c.root)
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot copy the workspace: %w\nTMPDIR chooses where the copy goes", err)
	}
	return c, nil
}

// Close removes the copy.
func (c *Copy) Close() {
	if c.files != nil {
		_ = c.files.Close() // it is open for reading
	}
	workspace.RemoveCopy(c.dir)
	_ = c.lock.Unlock() // the process ends soon in any case
}

// Write replaces a file of the copy, or makes it.
func (c *Copy) Write(rel string, data []byte) error {
	mode := fs.FileMode(0o700) // one that is put back may be a script
	if info, err := c.files.Stat(rel); err == nil {
		mode = info.Mode().Perm()
	}
	return errors.Join(c.files.RemoveAll(rel), c.files.MkdirAll(path.Dir(rel), 0o700), c.files.WriteFile(rel, data, mode))
}

// Remove removes a file of the copy, and the folders that this leaves empty.
func (c *Copy) Remove(rel string) error {
	err := c.files.RemoveAll(rel)
	for dir := path.Dir(rel); dir != "." && c.files.Remove(dir) == nil; {
		dir = path.Dir(dir)
	}
	return err
}

// Undo puts the files of some edits back as they were.
func (c *Copy) Undo(edits []testindex.Edit) (err error) {
	for _, e := range edits {
		if c.undone = append(c.undone, e.Path); e.Kind == depgraph.Added {
			err = errors.Join(err, c.Remove(e.Path))
			continue
		}
		data, unread := e.Was()
		err = errors.Join(err, unread, c.Write(e.Path, data))
	}
	return err
}

// Engine opens the copy, after adjust has had its say on the config. The caller must close the engine.
func (c *Copy) Engine(adjust func(*config.Config)) (*engine.Engine, error) {
	request := engine.Request{Dir: c.root, Env: c.variables(), Now: c.from.Request.Now}
	e, err := engine.OpenWithStore(request, c.root, filepath.Join(c.dir, "store"))
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(c.root)
	var p *project.Project
	if err == nil {
		cfg.Remote = config.Remote{}
		adjust(cfg)
		for _, check := range cfg.Checks {
			leavePackagesAlone(check)
		}
		p, err = project.New(cfg, e.Workspace.View())
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	e.Project, e.Secrets = p, c.from.Secrets
	return e, nil
}

var installer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\w./-]*\b(uv (sync|pip \w+)|(poetry|pipenv|pdm) (install|sync)|python[\d.]* setup\.py develop)\b`)
})

// leavePackagesAlone keeps a check from installing the copy into a Python environment, which is the user's own and has all that it needs.
func leavePackagesAlone(c *config.Check) {
	for _, script := range []*string{&c.Setup, &c.Run} {
		if *script = installer().ReplaceAllString(*script, "true"); strings.Contains(*script, "pip") || *script != "" && script == &c.Setup {
			*script = "export PIP_DRY_RUN=1\n" + *script
		}
	}
}

// variables returns the request's, with the paths in the workspace leading into the copy. Caches stay where they are.
func (c *Copy) variables() environ.Env {
	env := slices.Clone(c.from.Request.Env)
	inWorkspace := regexp.MustCompile(`([=:; ])` + regexp.QuoteMeta(c.from.Workspace.Root()) + `([/\\:; ]|$)`)
	for i, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); !strings.Contains(strings.ToUpper(name), "CACHE") && !slices.Contains([]string{"HOME", "GOPATH", "TMPDIR"}, name) {
			env[i] = inWorkspace.ReplaceAllString(entry, "${1}"+strings.ReplaceAll(c.root, "$", "$$")+"${2}")
		}
	}
	if roots := c.importRoots(); len(roots) > 0 { // an editable install would lead Python to the workspace's files
		env = env.With("PYTHONPATH=" + strings.Join(slices.Concat(filepath.SplitList(env.Get("PYTHONPATH")), roots), string(filepath.ListSeparator)))
	}
	// Cargo would take what the copy left in a shared target folder for the workspace's own.
	return env.Without("CARGO_TARGET_DIR").With("UV_NO_SYNC=1") // as leavePackagesAlone, for `uv run`
}

// importRoots returns the folders from which Python would import the modules that Undo has put back.
func (c *Copy) importRoots() (roots []string) {
	for _, file := range c.undone {
		dir := path.Dir(file)
		for ; dir != "."; dir = path.Dir(dir) {
			if _, err := c.files.Stat(dir + "/__init__.py"); err != nil {
				break
			}
		}
		if root := filepath.Join(c.root, dir); path.Ext(file) == ".py" && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// asInOriginal returns text with the workspace's path in place of the copy's.
func (c *Copy) asInOriginal(text string) string {
	return strings.ReplaceAll(text, c.root, c.from.Workspace.Root())
}
