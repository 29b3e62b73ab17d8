package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"revalidate/internal/workspace/git"
)

// These bound the ignored folders and files that are copied. A larger one is linked.
const (
	maxCopiedBytes = 64 << 20
	maxCopiedFiles = 5000
)

// CopyTo copies the workspace into dir, with its ignored files but without its store and caches, and returns the copy's root.
// Installed packages are linked. If the workspace is in a repository, the copy lies in a clone that shares that repository's
// objects, and in which all that is outside the workspace is linked.
func (w *Workspace) CopyTo(ctx context.Context, dir string) (root string, err error) {
	top, prefix := w.root, ""
	repo, err := git.Open(w.root)
	if err == nil {
		defer repo.Close()
		top, prefix = repo.Top, filepath.FromSlash(repo.Prefix)
	}
	clone := filepath.Join(dir, filepath.Base(top)) // the folder's name may be that of a package
	if err == nil {
		if err := repo.CloneShared(clone); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(filepath.Join(clone, prefix), 0o700); err != nil {
		return "", err
	}
	for above := prefix; above != "" && above != "."; {
		above = filepath.Dir(above)
		entries, _ := os.ReadDir(filepath.Join(top, above)) // a check that needs what cannot be listed says so
		for _, e := range entries {
			_ = makeLink(filepath.Join(top, above, e.Name()), filepath.Join(clone, above, e.Name())) // the way to the workspace is there already
		}
	}
	if root, err = filepath.EvalSymlinks(filepath.Join(clone, prefix)); err != nil {
		return "", err
	}
	scratch, _ := filepath.EvalSymlinks(filepath.Dir(dir))
	view := w.View()
	return root, filepath.WalkDir(w.root, func(from string, e fs.DirEntry, err error) error {
		rel, _ := w.Relative(from)
		to, skip := filepath.Join(root, filepath.FromSlash(rel)), error(nil)
		if e != nil && e.IsDir() {
			skip = filepath.SkipDir
		}
		switch above, _ := Split(rel); {
		case err != nil || ctx.Err() != nil:
			return cmp.Or(err, ctx.Err())
		case rel == "":
		case e.Name() == ".git" || w.InStore(rel) || from == scratch || e.IsDir() && (e.Name() == BytecodeFolder || view.isCache(rel)):
			return skip
		case e.Name() == "node_modules" && view.leadsToFolder(rel):
			return cmp.Or(w.linkPackages(from, to, root), skip)
		case e.Type()&fs.ModeSymlink != 0:
			return w.copyLink(from, to, root)
		case e.IsDir() && (pathExists(filepath.Join(from, "pyvenv.cfg")) || pathExists(filepath.Join(from, "conda-meta"))),
			view.Ignored(rel, e.IsDir()) && (above == "" || !view.Ignored(above, true)) && isLarge(from):
			return cmp.Or(makeLink(from, to), skip)
		case e.IsDir():
			return os.MkdirAll(to, 0o700)
		case e.Type().IsRegular():
			return copyFile(from, to)
		}
		return nil
	})
}

func isLarge(abs string) bool {
	size, files := int64(0), 0
	return filepath.WalkDir(abs, func(_ string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := e.Info(); err == nil {
			size, files = size+info.Size(), files+1
		}
		if size > maxCopiedBytes || files > maxCopiedFiles {
			return errors.New("too large")
		}
		return nil
	}) != nil
}

// linkPackages links each package in a node_modules, so that the runner's caches there are the copy's own.
// A package that is a folder of the workspace leads to that folder of the copy.
func (w *Workspace) linkPackages(from, to, root string) error {
	entries, err := os.ReadDir(from)
	err = errors.Join(err, os.Mkdir(to, 0o700))
	for _, e := range entries {
		source, link := filepath.Join(from, e.Name()), filepath.Join(to, e.Name())
		physical, _ := filepath.EvalSymlinks(source) // a link that leads nowhere stays so
		switch rel, inside := w.Relative(physical); {
		case strings.HasPrefix(e.Name(), ".vite") || e.Name() == ".cache" || e.Name() == ".tmp":
		case e.Name()[0] == '@' && e.IsDir():
			err = errors.Join(err, w.linkPackages(source, link, root))
		case inside && physical != "" && !strings.Contains("/"+rel, "/node_modules/"):
			err = errors.Join(err, makeLink(filepath.Join(root, filepath.FromSlash(rel)), link))
		default:
			err = errors.Join(err, makeLink(source, link))
		}
	}
	return err
}

// copyLink makes a link lead into the copy if it led into the workspace, and else to where it did.
func (w *Workspace) copyLink(from, to, root string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	abs := target
	if !filepath.IsAbs(target) {
		abs = filepath.Join(filepath.Dir(from), target)
	}
	if rel, inside := w.Relative(filepath.Clean(abs)); !inside {
		target = abs
	} else if filepath.IsAbs(target) {
		target = filepath.Join(root, filepath.FromSlash(rel))
	}
	return makeLink(target, to)
}

// copyFile keeps the time of a file, by which the checks' own tools tell what to build again.
func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o200)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}

// RemoveCopy removes a folder in which checks have run, and may have left folders that cannot be written.
func RemoveCopy(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(name string, e fs.DirEntry, _ error) error {
		if e != nil && e.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
