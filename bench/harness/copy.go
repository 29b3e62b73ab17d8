package harness

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const configName = "revalidate.toml"

// A Copy is one side's own copy of a project, with its own temporary folder.
type Copy struct {
	Side
	*Project
	// Home is a folder outside the copy for files that only this side uses.
	Home string
	// stamp is the time that was last given to a file.
	stamp time.Time
}

// NewCopy copies the checkout as it stands, with its installed packages and without caches.
func (p *Project) NewCopy(name string) *Copy {
	c := &Copy{Project: p, Home: filepath.Join(p.scratch, name), stamp: time.Now().Add(-24 * time.Hour)}
	c.Dir = filepath.Join(c.Home, p.Name())
	Check(os.MkdirAll(filepath.Join(c.Home, "tmp"), 0o777))
	// With -trimpath, the copies of a Go package would be one entry in the build cache.
	c.Env = []string{"TMPDIR=" + filepath.Join(c.Home, "tmp"), "GOFLAGS=-trimpath=false", "GOTOOLCHAIN=local"}
	c.setEnv(p.env)
	repository := Exists(p.Checkout, ".git")
	if repository {
		Side{}.Output("git", "clone", "--quiet", "--shared", "--no-checkout", "--", p.Checkout, c.Dir)
	}
	Check(os.CopyFS(c.Dir, projectFiles{os.DirFS(p.Checkout).(fs.ReadLinkFS)}))
	c.Date(c.Files()...)
	if repository {
		c.Output("git", "reset", "--quiet")
	}
	return c
}

func (c *Copy) setEnv(settings []string) {
	for _, setting := range settings {
		c.Env = append(c.Env, strings.ReplaceAll(setting, "{dir}", c.Dir))
	}
}

// getEnv returns the value that the copy's commands see.
func (c *Copy) getEnv(name string) string {
	for _, setting := range slices.Backward(c.Env) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}

// Configure writes revalidate's config into the copy, and returns the copy.
func (c *Copy) Configure() *Copy {
	c.Write(configName, []byte(c.config()))
	return c
}

// Files lists the copy's regular files, apart from git's.
func (c *Copy) Files() (files []string) {
	Check(fs.WalkDir(os.DirFS(c.Dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && name == ".git" {
			return fs.SkipDir
		} else if err == nil && e.Type().IsRegular() {
			files = append(files, name)
		}
		return err
	}))
	return files
}

// Read returns the contents of a file of the copy.
func (c *Copy) Read(file string) []byte { return Must(os.ReadFile(filepath.Join(c.Dir, file))) }

// Write replaces a file of the copy.
func (c *Copy) Write(file string, data []byte) {
	Check(os.WriteFile(filepath.Join(c.Dir, file), data, 0o666))
	c.Date(file)
}

// Switch checks out a commit, and discards any changes to the files that git tracks.
func (c *Copy) Switch(commit string) {
	changed := c.differingFrom(commit)
	c.Output("git", "checkout", "--quiet", "--force", "--detach", commit)
	c.Date(changed...)
}

func (c *Copy) differingFrom(commit string) []string {
	return strings.FieldsFunc(c.Output("git", "diff", "--name-only", "--no-renames", "-z", commit, "--"), func(r rune) bool { return r == 0 })
}

// Restore makes some files as they were at a commit, and deletes those that it does not have.
func (c *Copy) Restore(commit string, files []string) {
	c.Output(append([]string{"git", "--literal-pathspecs", "restore", "--source=" + commit, "--staged", "--worktree", "--"}, files...)...)
	c.Date(files...)
}

// Date gives files a time in the past, later with each call. go test caches no result that rests on a file
// which is only seconds old, and Python trusts old bytecode after an edit of the same size in the same second.
func (c *Copy) Date(files ...string) {
	if c.IsRust() { // cargo compiles only what is newer than its artifacts
		return
	}
	c.stamp = c.stamp.Add(2 * time.Second)
	for _, file := range files {
		if info, err := os.Lstat(filepath.Join(c.Dir, file)); err == nil && info.Mode().IsRegular() {
			Check(os.Chtimes(filepath.Join(c.Dir, file), c.stamp, c.stamp))
		}
	}
}

// SeparateCaches gives each copy of a Go module a build cache of its own. All start from one that was filled
// in another copy at the commit, so it has the dependencies, while its entries for the project fit no other folder.
func (p *Project) SeparateCaches(commit string, copies ...*Copy) {
	if !p.IsGo() {
		return
	}
	primer := p.NewCopy("primer")
	if commit != "" {
		primer.Switch(commit)
	}
	primed := Must(filepath.Abs(cmp.Or(p.primed, filepath.Join(primer.Home, "cache"))))
	primer.Env = append(primer.Env, "GOCACHE="+primed)
	// A package that does not build is for the sides to report.
	primer.Run(io.Discard, slices.Concat([]string{"go", "test", "-run=^$", "./..."}, p.flags)...)
	for _, c := range copies {
		cache := filepath.Join(c.Home, "cache")
		Check(os.CopyFS(cache, os.DirFS(primed)))
		c.Env = append(c.Env, "GOCACHE="+cache)
	}
}

// projectFiles hides git's and revalidate's files, caches, virtual environments, and pipes, sockets and devices.
type projectFiles struct{ fs.ReadLinkFS }

func (p projectFiles) ReadDir(dir string) ([]fs.DirEntry, error) {
	hidden := []string{".git", ".revalidate", configName, "__pycache__", ".pytest_cache", ".testmondata", ".venv", "venv", ".vite", ".cache"}
	entries, err := fs.ReadDir(p.ReadLinkFS, dir)
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		_, untagged := fs.Stat(p.ReadLinkFS, filepath.Join(dir, e.Name(), "CACHEDIR.TAG"))
		return slices.Contains(hidden, e.Name()) || e.Name() == "target" && untagged == nil || e.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
	}), err
}
